"""The options of a genotype block, new people, and ancestry."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from smsma_viz.study.study import Study
from tests.genotype_files import OTHER_STRAND, project, reduce, simulate, write_bed, write_vcf

PANEL = simulate()
APOE = {"NCBI36": 50_103_781, "GRCh37": 45_411_941, "GRCh38": 44_908_684}


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    return write_bed(PANEL, tmp_path_factory.mktemp("training") / "cohort")


@pytest.fixture(scope="module")
def trained(bed):
    return reduce(bed)


def around_apoe(build, folder):
    """rs429358 at its place in this build, among SNPs 10 kb apart."""
    panel = PANEL.with_snps(chromosome="19", position=APOE[build] + 10_000 * (np.arange(300) - 150))
    panel = replace(panel, calls=np.where(np.arange(300)[:, None] == 150, [0, 1, 1, 2, 0] * 12, panel.calls))
    return write_bed(panel.with_snps(snp=panel.snps.snp.mask(panel.snps.index == 150, "rs429358")), folder / build)


@pytest.mark.parametrize("build", APOE)
def test_the_build_is_verified(tmp_path, build):
    path = around_apoe(build, tmp_path)
    space = reduce(path).space
    assert space.build == build and (space.genes is None) == (build == "NCBI36")
    with pytest.raises(InputError, match=f"rs429358 is at its {build} position"):
        reduce(path, build="hg38" if build != "GRCh38" else 37)


def test_no_gene_names_without_a_build(bed, trained):
    assert trained.space.build is None and trained.space.genes is None
    assert "APOE" in set(reduce(bed, build="GRCh38").space.genes.gene)
    for options in ({"ld_blocks": "gene"}, {"restrict": ["APOE"]}):
        with pytest.raises(InputError, match="et build, or give a table"):
            reduce(bed, **options)


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_restriction_to_a_shipped_gene(tmp_path, build):
    assert list(reduce(around_apoe(build, tmp_path), restrict=["apoe"]).space.snp) == ["rs429358"]


def test_blocks_by_a_users_genes(tmp_path, bed, trained):
    genes = tmp_path / "genes.csv"
    genes.write_text("gene,chromosome,start,end\nOUTER,1,1,200000\nINNER,chr1,50000,90000\nELSEWHERE,5,1,9999999\n")
    ours, snps = reduce(bed, ld_blocks="gene", genes=genes), trained.space.ld_blocks()
    inside = snps[(snps.chromosome == 1) & (snps.position <= 200_000)]
    assert list(ours.space.snp) == list(inside.snp)
    assert list(ours.space.ld_block) == list(inside.position.between(50_000, 90_000).astype(int))
    assert ours.counts["SNPs outside every gene"] == len(snps) - len(inside)


def test_restriction_to_snps_and_regions(tmp_path, bed, trained):
    snps, listed = trained.space.ld_blocks(), tmp_path / "wanted.txt"
    items = [snps.snp[3].upper(), "rs5", "chr2:500,000-600,000", "2:550000-700000", "10"]
    listed.write_text("SNP\r\n" + ", ".join(items) + "  # a note\r\n", "utf-16")
    in_region = (snps.chromosome == 2) & snps.position.between(500_000, 700_000)
    for restrict in (items, listed):
        ours = reduce(bed, restrict=restrict)
        assert list(ours.space.snp) == list(snps.snp[(snps.index == 3) | in_region | (snps.chromosome == 10)])
        assert ours.counts["SNPs asked for but not in the file: rs5"] == 1
    with pytest.raises(InputError, match="is called APOX"):
        reduce(bed, restrict=["10", "APOX"], build="GRCh37")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_maf": 5, "min_hwe_p": "low"}, "min_maf must be .* 0.5, not 5. min_hwe_p must"),
        ({"ld_features": "means"}, "Did you mean 'mean'"),
        ({"ld_blocks": "gabrial"}, "Did you mean 'gabriel'"),
        ({"build": "GRCh3"}, "Unknown genome build"),
        ({"restrict": []}, "lists nothing"),
        ({"restrict": ["22"]}, "SNPs not asked for: 300"),
    ],
)
def test_bad_options(bed, options, message):
    with pytest.raises(InputError, match=message):
        reduce(bed, **options)


def test_a_block_too_large_for_memory_is_refused(bed, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: pd.Series({"available": 1000}))
    with pytest.raises(InputError, match="LD features by 60 subjects need"):
        reduce(bed)


@pytest.mark.parametrize("at_step", ["Reading genotypes", "Finding LD blocks"])
@pytest.mark.filterwarnings("error")
def test_cancelling(bed, at_step):
    def cancel(step, done, total):
        if step == at_step and done:
            raise Cancelled

    with pytest.raises(Cancelled):
        Genotypes(bed).reduce(PANEL.people, cancel)


def test_options_survive_study_toml(tmp_path, bed):
    source = Genotypes(
        [bed],
        ld_blocks="snp",
        build=37,
        restrict=["1", "rs5"],
        min_maf=0.1,
        autosomes_only=False,
        always_keep=["rs7"],
        min_imputation_r2=0.8,
        passed_filter_only=False,
    )
    Study(x={"snps": source}).to_toml(tmp_path / "study.toml")
    study = Study.from_toml(tmp_path / "study.toml")
    assert study.x["snps"].options() | {"genotypes": bed} == source.options()
    assert set(study.ld_blocks("snps").chromosome) == {1}


@pytest.mark.parametrize("strand", ["same", "opposite"])
def test_new_people_are_aligned(tmp_path, trained, strand):
    rng = np.random.default_rng(0)
    panel = PANEL.recoded(rng.random(300) < 0.5).restranded(np.full(300, strand == "opposite"))
    moved, unnamed = panel.with_snps(position=panel.snps.position + 777), panel.with_snps(snp=".")
    for path in (write_bed(moved, tmp_path / "a"), write_vcf(unnamed.rows(rng.permutation(300)), tmp_path / "a.vcf")):
        np.testing.assert_array_equal(project(path, trained.space).values, trained.values)


def test_one_person_whose_file_names_only_their_alleles(tmp_path, trained):
    person = PANEL.columns([7])
    calls, snps = person.calls[:, 0], person.snps
    person = person.with_snps(alt=snps.alt.where(calls > 0, "0"), ref=snps.ref.where((calls == 0) | (calls == 1), "0"))
    np.testing.assert_array_equal(
        project(write_bed(person, tmp_path / "a"), trained.space).values, trained.values[:, [7]]
    )


def test_snps_of_uncertain_strand_are_filled(tmp_path):
    ambiguous = np.arange(300) % 10 == 0
    panel = PANEL.with_snps(alt="A", ref=np.where(ambiguous, "T", "G"))
    training = reduce(write_bed(panel, tmp_path / "a"), ld_blocks="snp")
    space, mixed = replace(training.space, frequency=None), panel.restranded(np.arange(300) % 4 == 0)
    ours, unsure = project(write_bed(mixed, tmp_path / "b"), space), space.minor_allele + space.major_allele
    unsure = np.array([pair[0].translate(OTHER_STRAND) == pair[1] for pair in unsure])
    np.testing.assert_array_equal(ours.values, np.where(unsure[:, None], space.fill[:, None], training.values))
    assert ours.counts["A/T and C/G SNPs of uncertain strand, and filled"] == unsure.sum() > 0


def test_absent_snps_are_filled_counted_and_limited(tmp_path, bed):
    training = reduce(bed, ld_blocks="snp")
    space, names = training.space, PANEL.snps.snp
    panel = PANEL.with_snps(alt=PANEL.snps.alt.mask(names == space.snp[20], "TTG"))
    ours = project(write_bed(panel.rows(~names.isin(space.snp[:20]).to_numpy()), tmp_path / "a"), space)
    assert (ours.values[:21] == space.fill[:21, None]).all() and (ours.values[21:] == training.values[21:]).all()
    assert (ours.counts["SNPs absent, and filled"], ours.counts["SNPs with other alleles, and filled"]) == (20, 1)
    for few in (PANEL.rows(slice(100)), PANEL.with_snps(snp=".", chromosome="5")):
        with pytest.raises(InputError, match="of the model's SNPs, and 70% are needed"):
            project(write_bed(few, tmp_path / "b"), space)


def test_a_poorly_called_new_person_is_not_scored(tmp_path, trained):
    panel = PANEL.columns([0, 1, 2])
    panel.calls[::5, 1] = -1
    ours = project(write_bed(panel, tmp_path / "a"), trained.space)
    assert list(ours.dropped) == ["001"]
    np.testing.assert_array_equal(ours.values, trained.values[:, [0, 2]])
