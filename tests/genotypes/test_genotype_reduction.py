"""QC, LD blocks and features, against PLINK and against the definitions."""

from dataclasses import replace
from fractions import Fraction
from math import factorial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import read_record, write_record
from smsma_viz.modalities.genotypes import ld_pairs
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.modalities.genotypes.qc import hardy_weinberg_p
from tests.genotype_files import assert_same, reduce, run, simulate, write_bed

PLINK_QC = ["--mind", 0.05, "--geno", 0.05, "--maf", 0.05, "--hwe", 0.001]


def blocks_of(space):
    return {frozenset(snps) for snps in pd.Series(space.snp).groupby(space.ld_block).agg(list) if len(snps) > 1}


def agreement(space, listed):
    ours, theirs = blocks_of(space), {frozenset(snps.split("|")) for snps in pd.read_csv(listed, sep=r"\s+").SNPS}
    assert len(theirs) > 100
    return len(ours & theirs) / max(len(ours), len(theirs))


def test_qc_and_blocks_of_real_genotypes(public_data, tmp_path):
    bed, listed = (public_data / "kg_eur_chr17_22" / name for name in ("EUR_subset.bed", "plink19.blocks.det"))
    ours = reduce(bed)
    assert (len(ours.space.snp), ours.space.build) == (37_885, "GRCh37")
    assert agreement(ours.space, listed) >= 0.99
    assert agreement(reduce(bed, ld_blocks=listed).space, listed) == 1
    run("plink1.9", "--bfile", bed.with_suffix(""), *PLINK_QC, "--write-snplist", "--out", tmp_path / "a")
    assert set(ours.space.snp) == set((tmp_path / "a.snplist").read_text().split())


@pytest.mark.parametrize(("n_people", "missing"), [(30, 0), (100, 0.025), (700, 0.04), (3000, 0.01)])
def test_qc_and_blocks_equal_plinks(tmp_path, n_people, missing):
    panel, prefix = simulate(n_people, 3000, seed=n_people, missing=missing), tmp_path / "a"
    panel.calls[::9, 3] = -1
    panel.calls[::40] = np.where(panel.calls[::40] == 1, 2, panel.calls[::40])
    ours = reduce(write_bed(panel, prefix))
    run("plink1.9", "--bfile", prefix, *PLINK_QC, "--write-snplist", "--blocks", "no-pheno-req", "--out", prefix)
    assert list(ours.dropped) == prefix.with_suffix(".irem").read_text().split()[1::2]
    assert list(ours.space.snp) == prefix.with_suffix(".snplist").read_text().split()
    assert agreement(ours.space, prefix.with_suffix(".blocks.det")) >= 0.99


def test_rare_snps_stay_out_of_blocks_as_in_plink(tmp_path):
    prefix = tmp_path / "a"
    ours = reduce(write_bed(simulate(200, 3000), prefix), min_maf=0, min_hwe_p=0)
    run("plink1.9", "--bfile", prefix, "--blocks", "no-pheno-req", "--out", prefix)
    assert agreement(ours.space, prefix.with_suffix(".blocks.det")) >= 0.99


lower_bound = njit(lambda *arguments: ld_pairs.lower_bound(*arguments))
plainly_recombined = njit(lambda *arguments: ld_pairs.plainly_recombined(*arguments))


def plain_lower_bound(a, b):
    """The interval for D' by its definition, with no shortcut."""
    a, b = a[(a >= 0) & (b >= 0)], b[(a >= 0) & (b >= 0)]
    p, q = a.mean() / 2, b.mean() / 2
    if p in (0, 1) or q in (0, 1):
        return ld_pairs.UNINFORMATIVE
    curves = []
    for limit in (min(p * (1 - q), (1 - p) * q), -min(p * q, (1 - p) * (1 - q))):
        d = np.linspace(0, limit, 101)
        f = np.maximum([[(1 - p) * (1 - q) + d, (1 - p) * q - d], [p * (1 - q) - d, p * q + d]], 1e-10)
        chance = np.zeros((3, 3, 101))
        for i, j, k, m in np.ndindex(2, 2, 2, 2):
            chance[i + k, j + m] += f[i, j] * f[k, m]
        curves.append(np.log(chance)[a, b].sum(axis=0))
    if abs(curves[0].max() - curves[1].max()) < 1e-9:
        return None
    curve = max(curves, key=np.max)
    mass = np.exp(curve - curve.max()) / np.exp(curve - curve.max()).sum()
    low, high = np.argmax(mass.cumsum() > 0.05) - 1, 101 - np.argmax(mass[::-1].cumsum() > 0.05)
    if high < 90:
        return ld_pairs.RECOMBINED
    return ld_pairs.UNINFORMATIVE if high < 98 else low


@settings(max_examples=15)
@given(n_people=st.sampled_from([8, 40, 64, 130, 2000, 20_000]), seed=st.integers(0, 999))
def test_shortcuts_leave_the_interval_unchanged(n_people, seed):
    copies = simulate(n_people, 12 if n_people < 1000 else 4, seed, missing=0.05).calls
    bits, workspace = Calls.pack(copies).bits, np.empty(ld_pairs.WORKSPACE)
    for a, b in zip(*np.triu_indices(len(copies), 1), strict=True):
        low = lower_bound(bits, a, b, n_people, workspace)
        assert plain_lower_bound(copies[a], copies[b]) in (None, low)
        assert low == ld_pairs.RECOMBINED or not plainly_recombined(bits, a, b, n_people)


@given(st.tuples(*[st.integers(0, 120)] * 3))
def test_hardy_weinberg_equals_exact_arithmetic(tally):
    def ways(hets):
        none, two = tally[0] + (tally[1] - hets) // 2, tally[2] + (tally[1] - hets) // 2
        return Fraction(2**hets, factorial(none) * factorial(hets) * factorial(two))

    every = [ways(hets) for hets in range(tally[1] % 2, tally[1] + 2 * min(tally[0], tally[2]) + 1, 2)]
    expected = float(sum(each for each in every if each <= ways(tally[1])) / sum(every))
    assert hardy_weinberg_p(np.array(tally, np.int32)[:, None])[0] == pytest.approx(expected, rel=1e-9)


def test_a_plain_feature_is_the_mean_of_median_filled_minor_counts(tmp_path):
    panel = simulate(70, missing=0.015)
    ours = reduce(write_bed(panel, tmp_path / "a"), ld_features="mean")
    calls = pd.DataFrame(panel.calls, panel.snps.snp).loc[ours.space.snp].where(lambda calls: calls >= 0)
    is_alt = panel.snps.set_index("snp").alt[ours.space.snp] == ours.space.minor_allele
    calls = calls.where(is_alt, 2 - calls, axis=0)
    assert calls.isna().any(axis=None) and (calls.mean(axis=1) <= 1).all() and not is_alt.all()
    expected = calls.T.fillna(calls.median(axis=1)).T.groupby(ours.space.ld_block).mean()
    np.testing.assert_allclose(ours.values, expected, rtol=1e-6)
    assert ours.values.dtype == np.float32


@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_allele_coding_and_row_order_change_nothing(tmp_path_factory, seed):
    folder, rng, panel = tmp_path_factory.mktemp("coding"), np.random.default_rng(seed), simulate(seed=seed)
    panel.calls[::10] = rng.permuted(np.tile([0, 1, 1, 2], (30, 15)), axis=1)  # a frequency of exactly one half
    other = panel.recoded(rng.random(300) < 0.5).rows(rng.permutation(300))
    assert_same(reduce(write_bed(other, folder / "b")), reduce(write_bed(panel, folder / "a")))


def test_poorly_called_people_leave_before_snps_are_judged(tmp_path):
    panel = simulate(missing=0)
    panel.calls[:100, :4] = -1
    panel.calls[:15, 4] = -1  # a call rate of exactly 0.95 passes
    ours = reduce(write_bed(panel, tmp_path / "a"))
    assert ours.dropped == dict.fromkeys(panel.people[:4], "call rate 0.6667, below 0.95")
    assert ours.quality["call_rate"][:2] == pytest.approx([0.95, 1])
    assert_same(ours, reduce(write_bed(panel.columns(range(4, 60)), tmp_path / "b")))
    with pytest.raises(InputError, match="No one in .* has enough calls"):
        reduce(write_bed(panel.columns(range(4)), tmp_path / "c"))


def test_listed_blocks_with_ids_that_repeat_and_from_another_build(tmp_path):
    panel, prefix = simulate().with_snps(snp="."), tmp_path / "a"
    bed, listed = write_bed(panel, prefix), prefix.with_suffix(".blocks.det")
    run("plink1.9", "--bfile", prefix, *PLINK_QC, "--blocks", "no-pheno-req", "--out", prefix)
    assert_same(reduce(bed, ld_blocks=listed), reduce(bed))
    with pytest.raises(InputError, match="not the .blocks file"):
        reduce(bed, ld_blocks=prefix.with_suffix(".blocks"))
    with pytest.raises(InputError, match="does not fit these genotypes"):
        reduce(write_bed(simulate(), tmp_path / "b"), ld_blocks=listed)
    run("plink1.9", "--bfile", tmp_path / "b", "--blocks", "no-pheno-req", "--out", prefix)
    with pytest.raises(InputError, match="at other positions"):
        reduce(write_bed(simulate().with_snps(position=panel.snps.position + 40_000), prefix), ld_blocks=listed)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = reduce(write_bed(simulate(), tmp_path_factory.mktemp("space") / "a"), build="hg19").space
    return replace(space, own_genes=pd.DataFrame({"gene": ["Gène"], "chromosome": [1], "start": [5], "end": [9]}))


def test_weights_go_back_to_snps(space):
    weights = np.arange(space.n_features, dtype=float)[:, None]
    table = space.describe(weights, ["component_1"])
    assert list(table.snp) == list(space.snp) and (table.component_1 == space.feature * space.sign).all()
    assert list(space.find([space.snp[-1], space.snp[0]])) == [space.feature[-1], 0]
    with pytest.raises(InputError, match="rs1, rs2"):
        space.find(["rs1", space.snp[0], "rs2"])


def test_a_space_survives_a_file(space, tmp_path):
    write_record(tmp_path / "space", space.to_record())
    loaded, weights = GenotypeSpace.from_record(read_record(tmp_path / "space")), np.ones((space.n_features, 1))
    pd.testing.assert_frame_equal(loaded.describe(weights, ["w"]), space.describe(weights, ["w"]))
    pd.testing.assert_frame_equal(loaded.genes, space.genes)
    assert loaded.build == "GRCh37"


@pytest.mark.parametrize(
    "name", ["chromosome", "position", "ld_block", "feature", "sign", "fill", "snp", "minor_allele"]
)
def test_a_damaged_record_is_refused(space, name):
    record = space.to_record()
    values = record[name]
    for damaged in (None, "text", [[1], []], values[:-3], values[None], values.astype(np.float64), ~values.view("u1")):
        with pytest.raises(InputError, match="damaged"):
            GenotypeSpace.from_record(record | {name: damaged})
    for change in ({"ld_block": 2 * space.ld_block}, {"build": "GRCh99"}, {"genes": {"start": np.ones(1)}}):
        with pytest.raises(InputError, match="damaged"):
            GenotypeSpace.from_record(record | change)
