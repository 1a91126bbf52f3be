"""The options of a genotype block, new people, and ancestry."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, silent
from smsma_viz.core.records import read_record, write_record
from smsma_viz.modalities.columns.column_space import ColumnSpace
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from smsma_viz.modalities.genotypes.population import learn_ancestry, project_ancestry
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
        assert ours.counts["SNPs asked for but not in the file"] == 1
    with pytest.raises(InputError, match="is called APOX"):
        reduce(bed, restrict=["10", "APOX"], build="GRCh37")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_maf": 5, "min_hwe_p": "low"}, "min_maf must be .* 0.5, not 5. min_hwe_p must"),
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
    with pytest.raises(InputError, match="LD blocks by 60 subjects need"):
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
    source = Genotypes([bed], ld_blocks="snp", build=37, restrict=["1", "rs5"], min_maf=0.1, autosomes_only=False)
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
    space, mixed = training.space, panel.restranded(np.arange(300) % 4 == 0)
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


def test_ancestry_is_the_pca_of_pruned_snps(tmp_path):
    panel = simulate(80, 900, missing=0)
    source = Genotypes(write_bed(panel, tmp_path / "a"))
    scores, axes = learn_ancestry(source, panel.people, 3, silent)
    calls = pd.DataFrame(panel.calls, panel.snps.snp).loc[axes.snps.snp].to_numpy(float)
    neighbours = np.diff(axes.snps.chromosome) == 0
    assert len(calls) < 450 and (np.diag(np.corrcoef(calls), 1)[neighbours] ** 2 <= 0.2).all()
    mean = calls.mean(axis=1)
    expected = PCA(3, whiten=True, svd_solver="full").fit_transform((calls.T - mean) / np.sqrt(mean * (1 - mean / 2)))
    np.testing.assert_allclose(scores, expected * np.sign((scores * expected).sum(axis=0)), atol=1e-3)

    write_record(tmp_path / "axes", axes.to_record())
    axes = AncestryAxes.from_record(read_record(tmp_path / "axes"))
    recoded = Genotypes(write_bed(panel.recoded(np.ones(900, bool)), tmp_path / "b"))
    np.testing.assert_allclose(project_ancestry(recoded, panel.people[5:6], axes, silent), scores[5:6], atol=1e-4)
    np.testing.assert_allclose(learn_ancestry(recoded, panel.people, 3, silent)[0], scores, atol=1e-4)
    with pytest.raises(InputError, match="damaged"):
        AncestryAxes.from_record(axes.to_record() | {"loadings": axes.loadings[1:]})
    with pytest.raises(InputError, match="at most 9 ancestry components"):
        learn_ancestry(source, panel.people[:10], 10, silent)


def test_new_people_get_the_ancestry_covariates_of_a_saved_study(tmp_path):
    panel = simulate(n_snps=900)
    clinical = pd.DataFrame({"age": np.arange(60.0), "volume": np.arange(60.0) % 7}, index=panel.people)
    blocks = {"x": {"snps": Genotypes(write_bed(panel, tmp_path / "all"))}, "y": {"sizes": ["volume"]}}
    trained = Study(**blocks, clinical=clinical, covariates="age", ancestry=2).cohort()
    write_record(tmp_path / "saved", trained.covariate_space.to_record())
    covariates = ColumnSpace.from_record(read_record(tmp_path / "saved"))

    few = panel.columns([7, 3]).recoded(np.arange(900) % 2 == 0)
    new = Study(x={"snps": Genotypes(write_bed(few, tmp_path / "few"))}, y=blocks["y"], clinical=clinical)
    for names in (["sizes"], ["snps", "sizes"]):
        spaces = {name: trained.blocks[name].space for name in names}
        cohort = new.project(spaces, covariates)
        assert list(cohort.blocks) == names
        pd.testing.assert_frame_equal(cohort.covariates, trained.covariates.loc[["003", "007"]], atol=1e-4)
    with pytest.raises(InputError, match="needs a block of genotypes"):
        Study(y=blocks["y"], clinical=clinical).project(spaces, covariates)
    few.calls[::2, 0] = -1
    write_bed(few, tmp_path / "few")
    with pytest.raises(InputError, match="too few calls to tell the ancestry of 007"):
        new.project({"sizes": spaces["sizes"]}, covariates)


def test_ancestry_separates_real_populations_across_builds(public_data):
    folder = public_data / "kg_hapmap3_genomewide"
    population = pd.read_csv(folder / "relationships_w_pops_121708.txt", sep="\t", index_col="IID").population
    population = population.replace({"CHD": "CHB"})  # both are Han Chinese
    hapmap, thousand = Genotypes(folder / "hapmap3.bed"), Genotypes(folder / "kg_phase1.bed")
    scores, axes = learn_ancestry(hapmap, hapmap.labels(), 8, silent)
    nearest, known = KNeighborsClassifier(), population[hapmap.labels()].to_numpy(str)
    assert cross_val_score(nearest, scores, known).mean() > 0.9
    both = [label for label in thousand.labels() if label in set(hapmap.labels())]
    placed = nearest.fit(scores, known).predict(project_ancestry(thousand, both, axes, silent))
    assert len(both) > 100 and (placed == population[both]).mean() > 0.9
    assert [reduce(source.paths, ld_blocks="snp").space.build for source in (hapmap, thousand)] == ["NCBI36", "GRCh37"]
