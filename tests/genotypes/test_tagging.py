"""Every SNP is tagged by its feature, and gets that feature's weight back with its own sign."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import smsma_viz as sv
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.qc import medians
from smsma_viz.modalities.genotypes.tagging import tagging_features
from tests.genotype_files import project, reduce, simulate, write_bed


def correlations(snps, features):
    snps, features = (each - each.mean(axis=1, keepdims=True, dtype=float) for each in (snps, features))
    return (snps * features).sum(axis=1) / np.sqrt((snps**2).sum(axis=1) * (features**2).sum(axis=1))


@settings(max_examples=25, deadline=None)
@given(n_people=st.sampled_from([12, 64, 150]), n_blocks=st.sampled_from([1, 3, 40]), seed=st.integers(0, 999))
def test_the_bound_holds_for_any_blocks(n_people, n_blocks, seed):
    copies = simulate(n_people, 120, seed, missing=0.1).calls
    copies = copies[[len(set(row[row >= 0])) > 1 for row in copies]]
    calls, block = Calls.pack(copies), np.random.default_rng(seed).integers(n_blocks, size=len(copies))
    feature, sign = tagging_features(calls, block, medians(calls))
    aligned = np.where(copies < 0, medians(calls)[:, None], copies) * sign[:, None]
    means = pd.DataFrame(aligned).groupby(feature).transform("mean").to_numpy()
    assert correlations(aligned, means).min() >= np.sqrt(0.5) - 1e-9
    assert (pd.Series(block).groupby(feature).nunique() == 1).all()


def test_mirror_images_share_a_feature_and_strangers_do_not(monkeypatch):
    one, other = np.random.default_rng(0).binomial(2, 0.5, (2, 500)).astype(np.int8)
    calls, block = Calls.pack(np.array([one, other, 2 - one, other, one])), np.zeros(5, int)
    feature, sign = tagging_features(calls, block, medians(calls))
    assert (list(feature), list(sign)) == ([0, 1, 0, 1, 0], [1, 1, -1, 1, 1])
    monkeypatch.setattr("smsma_viz.modalities.genotypes.tagging.MOST_COMPARED", 3)
    assert list(tagging_features(calls, block, medians(calls))[0]) == [0, 1, 0, 2, 3]


def test_a_snp_that_the_plain_mean_cancels_leads_with_its_own_sign(tmp_path):
    panel, rng = simulate(300, missing=0.005), np.random.default_rng(0)
    haplotypes = rng.permutation(np.repeat([0, 1, 2], [296, 296, 8])).reshape(2, 300)
    panel.calls[100], panel.calls[101] = (haplotypes == 0).sum(axis=0), (haplotypes == 1).sum(axis=0)
    panel.snps.loc[101, "position"] = panel.snps.position[100] + 1
    bed, (first, second) = write_bed(panel, tmp_path / "a"), panel.snps.snp[[100, 101]]
    clinical = pd.DataFrame({"score": panel.calls[101] + rng.normal(size=300)}, panel.people)

    def fit(**options):
        study = sv.Study(x={"snps": sv.Genotypes(bed, **options)}, clinical=clinical, outcome="score")
        return sv.fit(study, n_components=1, keep_x=3, mu_xz=1)

    assert fit(ld_features="mean").weights("snps").set_index("snp").outcome[second] == 0
    result = fit()
    weights, lead = result.weights("snps").set_index("snp").outcome, sv.loci(result, "snps", "outcome").iloc[0]
    assert weights[second] == -weights[first] == weights.abs().max()
    assert lead.snp in (first, second) and lead.weight == pytest.approx(weights[lead.snp])
    trained = reduce(bed)
    recoded = write_bed(panel.recoded(rng.random(300) < 0.5), tmp_path / "b")
    np.testing.assert_array_equal(project(recoded, trained.space).values, trained.values)


def test_every_real_snp_is_tagged(public_data):
    bed = public_data / "kg_eur_chr17_22" / "EUR_subset.bed"
    snps = reduce(bed, ld_blocks="snp", restrict=["22"])
    for blocks in ("gabriel", "gene"):
        ours = reduce(bed, ld_blocks=blocks, restrict=["22"])
        own = snps.values[np.isin(snps.space.position, ours.space.position)]
        assert (ours.space.sign * correlations(own, ours.values[ours.space.feature])).min() >= np.sqrt(0.5) - 1e-6
