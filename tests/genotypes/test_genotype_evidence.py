"""What is inferred from the genotypes themselves: the build, the strand, and the fate of SNPs that matter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.modalities.genotypes.build import BUILDS, LANDMARKS, LENGTHS, BuildEvidence
from smsma_viz.modalities.genotypes.formats.variants import Variants
from smsma_viz.modalities.genotypes.genes import gene_table
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from tests.genotype_files import Panel, project, reduce, run, simulate, write_bed, write_vcf

PANEL = simulate()
GRCH38 = ["##contig=<ID=1,length=248956422>"]


def independent(frequencies, n_people, seed=0, **columns):
    n_snps = len(frequencies)
    calls = np.random.default_rng(seed).binomial(2, np.array(frequencies)[:, None], (n_snps, n_people))
    snps = {"chromosome": "1", "position": 1 + np.arange(n_snps), "snp": [f"rs9{row:08}" for row in range(n_snps)]}
    return Panel(pd.DataFrame(snps | {"alt": "C", "ref": "T"} | columns), calls, [f"p{i}" for i in range(n_people)])


def imputed_apoe(build, e2=0.3):
    """The four landmarks of chromosome 19, named by position. The last is rs7412."""
    positions = [places[BUILDS.index(build)] for chromosome, *places in LANDMARKS.values() if chromosome == 19]
    names = [f"chr19:{at}:T:C" for at in positions]
    return independent([0.3, 0.3, 0.3, e2], 200, chromosome="chr19", position=positions, snp=names)


@pytest.mark.parametrize("build", BUILDS)
def test_positions_show_the_build_whatever_the_header_says(tmp_path, build):
    path = write_vcf(imputed_apoe(build), tmp_path / "a.vcf", header=["##reference=hg19.fa"])
    assert reduce(path).space.build == build
    ours = reduce(path, restrict=["rs7412", "rs429358"], ld_blocks="snp")
    assert ours.space.find(["rs7412", "rs429358"]).tolist() == [1, 0]
    assert not any("not in the file" in phrase for phrase in ours.counts)
    with pytest.raises(InputError, match=f"rs429358 is at its {build} position"):
        reduce(path, build=BUILDS[BUILDS.index(build) - 1])


@pytest.mark.parametrize(
    ("header", "build"),
    [
        (GRCH38, "GRCh38"),
        (["##contig=<ID=1,assembly=b37>"], "GRCh37"),
        (["##reference=file:///was_hg19/Homo_sapiens_assembly38.fasta"], "GRCh38"),
        (["##reference=hs37d5.fa", *GRCH38], None),
        (["##reference=GRCm38.fa", "##contig=<ID=1,length=195471971>"], None),
        (["##source=lifted from hg19"], None),
    ],
)
def test_the_header_shows_the_build(tmp_path, header, build):
    assert reduce(write_vcf(PANEL, tmp_path / "a.vcf", header=header)).space.build == build


def test_a_header_that_the_snps_contradict_is_not_believed(tmp_path):
    beyond = PANEL.with_snps(position=PANEL.snps.position + 249_000_000)
    elsewhere = PANEL.with_snps(snp=PANEL.snps.snp.mask(PANEL.snps.index == 0, "rs3094315"))
    for panel in (beyond, elsewhere):
        assert reduce(write_vcf(panel, tmp_path / "a.vcf", header=GRCH38)).space.build is None


@pytest.mark.parametrize("spacing", [3, 200, 3000])
def test_chance_never_shows_a_build(spacing):
    rng = np.random.default_rng(0)
    for _ in range(20):
        position = np.unique(rng.integers(45_380_000, 45_425_000, 45_000 // spacing))
        texts = [np.full(len(position), text, object) for text in ("19", ".", "C", "T")]
        evidence = BuildEvidence([])
        evidence.note(Variants.parse(texts[0], position, *texts[1:]), np.ones((len(position), 5), np.int8))
        assert evidence.settle(None, "a") == (None, None)


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_chromosome_lengths_hold_ensembls_genes(build):
    last = gene_table(build).groupby("chromosome").end.max().loc[:22].to_numpy()
    assert (last < LENGTHS[build]).all() and (last > 0.98 * np.array(LENGTHS[build])).all()


def test_the_build_of_real_headers(public_data):
    for name in ("chr21_phase3_start", "1kg_phase3_chr21_start.vcf.gz"):
        assert reduce(public_data / "format_tests/plink2" / name, min_hwe_p=0).space.build == "GRCh37"


@pytest.mark.parametrize("by_id", [True, False])
def test_a_rare_apoe_snp_is_kept_and_a_poorly_called_one_is_named(tmp_path, by_id):
    panel = imputed_apoe("GRCh38", e2=0.02)
    panel = panel.with_snps(snp=["rs6859", "rs2075650", "rs429358", "rs7412"]) if by_id else panel
    panel.calls[2, :20] = -1
    ours = reduce(write_vcf(panel, tmp_path / "a.vcf"), ld_blocks="snp", min_subject_call_rate=0)
    np.testing.assert_array_equal(ours.values, panel.calls[[0, 1, 3]])
    assert ours.counts["SNPs with minor allele frequency < 0.05, but kept by name: rs7412"] == 1
    assert ours.counts["SNPs with call rate < 0.95, and so left out: rs429358"] == 1


def test_a_rare_snp_at_apoes_place_in_another_build_is_not_apoe(tmp_path):
    panel = imputed_apoe("GRCh38", e2=0.02)
    panel.snps.loc[3, "position"] = LANDMARKS["rs7412"][2]
    assert reduce(write_vcf(panel, tmp_path / "a.vcf")).counts["SNPs kept"] == 3


def test_named_snps_are_kept_if_only_rare(tmp_path):
    panel = independent([0.3, 0.02, 0.02, 0.02, 0.02, 0], 200, snp=list("abcdef"))
    panel.calls[4, :6] = 2
    path = write_bed(panel, tmp_path / "a")
    ours = reduce(path, restrict=["1", "b", "1:3", "e", "f"])
    assert list(ours.space.snp) == list("abc")
    assert ours.counts["SNPs with Hardy-Weinberg p < 0.001, and so left out: e"] == 1
    assert ours.counts["SNPs that do not vary, and so left out: f"] == 1
    assert list(Genotypes(path).keeping(["d"]).reduce(panel.people, silent).space.snp) == list("ad")
    assert list(reduce(path, restrict=["b", *(f"rs{number}" for number in range(1000)), "a"]).space.snp) == ["a"]


def without_frequencies(space):
    return GenotypeSpace.from_record({key: value for key, value in space.to_record().items() if key != "frequency"})


@pytest.fixture(scope="module")
def stranded(tmp_path_factory):
    """A panel in which every fifth SNP is A/T, and its features."""
    frequencies = np.random.default_rng(1).uniform(0.08, 0.5, 2000)
    panel = independent(frequencies, 200, alt="A", ref=np.where(np.arange(2000) % 5 == 0, "T", "G"))
    path = write_bed(panel, tmp_path_factory.mktemp("stranded") / "a")
    return panel, reduce(path, ld_blocks="snp")


@pytest.mark.parametrize("medians_only", [False, True])
@pytest.mark.parametrize("n_people", [1, 200])
def test_after_plink_flip_no_snp_is_reversed(tmp_path, stranded, n_people, medians_only):
    panel, trained = stranded
    other = np.arange(2000) % 2 == 0
    write_bed(panel.restranded(other).columns(range(n_people)), tmp_path / "raw")
    (tmp_path / "flip").write_text("\n".join(panel.snps.snp[other & (panel.snps.ref == "G")]))
    run("plink1.9", "--bfile", tmp_path / "raw", "--flip", tmp_path / "flip", "--make-bed", "--out", tmp_path / "b")
    ours = project(tmp_path / "b.bed", without_frequencies(trained.space) if medians_only else trained.space)
    right = (ours.values == trained.values[:, :n_people]).all(axis=1)
    assert (right | (ours.values == trained.space.fill[:, None]).all(axis=1)).all()
    assert ours.counts["A/T and C/G SNPs of uncertain strand, and filled"] < (250 if n_people > 1 else 401)


@pytest.mark.parametrize("n_people", [1, 5, 200])
def test_another_ancestry_is_not_taken_for_another_strand(tmp_path, stranded, n_people):
    panel, trained = stranded
    frequency, fst = panel.calls.mean(axis=1) / 2, 0.15
    drifted = np.random.default_rng(2).beta(frequency * (1 - fst) / fst, (1 - frequency) * (1 - fst) / fst)
    path = write_bed(replace(independent(drifted, n_people), snps=panel.snps), tmp_path / "a")
    for space in (trained.space, without_frequencies(trained.space)):
        assert set(project(path, space).counts) == {"SNPs of the model", "SNPs found"}


def test_new_peoples_poor_sites_are_filled_unless_the_model_is_older(tmp_path, stranded):
    panel, trained = stranded
    poor = panel.snps.snp == trained.space.snp[0]
    path = write_vcf(panel.with_snps(info=np.where(poor, "R2=0.1", "R2=1")), tmp_path / "a.vcf")
    ours = project(path, trained.space)
    assert ours.counts["SNPs with imputation R2 < 0.3, and filled"] == 1
    assert (ours.values[0] == trained.space.fill[0]).all() and (ours.values[1:] == trained.values[1:]).all()
    np.testing.assert_array_equal(project(path, without_frequencies(trained.space)).values, trained.values)
