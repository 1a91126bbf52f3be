"""Sites, ancestry and relatives, found and allowed for with nothing stated."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from smsma_viz.core.progress import silent
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes
from smsma_viz.modalities.genotypes.population import find_population, project_ancestry
from smsma_viz.simulate import confounded
from smsma_viz.simulate.confounded import FOUNDER, inherited_calls, subject_ids, write_calls
from smsma_viz.tables.families import families_of
from smsma_viz.tables.sites import site_columns
from tests.genotype_files import simulate, write_bed


def at_sites(site, /, **roles):
    rng, ids = np.random.default_rng(0), subject_ids(len(site))
    shift = 5 * pd.factorize(pd.Series(site))[0][:, None]
    clinical = pd.DataFrame({"site": site, "score": rng.normal(size=len(ids)), "ill": np.arange(len(ids)) % 2}, ids)
    block = pd.DataFrame(rng.normal(size=(len(ids), 6)) + shift, ids).add_prefix("v")
    return sv.Study(y={"b": block}, clinical=clinical, **({"outcome": "score"} | roles)), block, clinical


@pytest.mark.parametrize(
    ("name", "values", "is_site"),
    [
        *((name, [1.0, 2.0, 7.0], True) for name in ("SITE_ID", "SITEID", "site_id_l", "Center", "Study centre")),
        *((name, ["a", "b"], True) for name in ("scanner", "ManufacturersModelName", "mri_info_deviceserialnumber")),
        *((name, ["a", "b"], False) for name in ("onset_site", "tumour site", "lesionSite", "composite", "clinical")),
        ("site", ["bulbar", "limb"], False),
        ("Site", ["left MCA", "right MCA", "brainstem"], False),
        ("centre", [0.13, 2.71], False),
    ],
)
def test_a_site_is_told_from_its_namesakes(name, values, is_site):
    assert site_columns(pd.DataFrame({name: values * 4})) == ([name] if is_site else [])


@pytest.mark.parametrize(
    "roles", [{}, {"covariates": ["site"]}, {"site": "site"}, {"site": False, "covariates": "site"}]
)
def test_numbered_sites_are_levels(roles):
    study = at_sites([1] * 8 + [3] * 12 + [2] * 10, **roles)[0]
    means = sv.fit(study).scores.groupby(study.cohort().clinical["site"]).mean()
    np.testing.assert_allclose(means, 0, atol=1e-8)
    assert "site (site, as categories)" in study.account().text()


def test_site_can_be_switched_off_in_a_file(tmp_path):
    _, block, clinical = at_sites(["a", "b"] * 10)
    clinical.join(block).to_csv(tmp_path / "all.csv", index_label="id")
    sv.Study(y=["v*"], clinical=tmp_path / "all.csv", outcome="score", site=False).to_toml(tmp_path / "study.toml")
    assert sv.Study.from_toml(tmp_path / "study.toml").cohort().covariates is None


def test_an_unknown_site_is_scored_at_the_training_average(tmp_path):
    study, block, _ = at_sites(["a"] * 6 + ["b"] * 20 + ["c"] * 9)
    result = sv.load(sv.save(sv.fit(study), tmp_path / "run.smsma"))
    average = block.mean().to_frame("new").T
    for clinical in (None, pd.DataFrame({"site": ["z"]}, ["new"])):
        new = sv.Study(y={"b": average}, clinical=clinical)
        cohort = new.project(result.spaces, result.covariate_space)
        np.testing.assert_allclose(result.model.design.columns(cohort.covariates.to_numpy()), 0, atol=1e-10)
        assert "training sites' average" in cohort.remarks[0]


def test_small_sites_are_pooled_and_kept_together_and_nobody_is_lost():
    cohort = at_sites(["big"] * 20 + ["p"] * 3 + ["q"] * 2 + [None] * 2)[0].cohort()
    assert cohort.covariates.sum().to_dict() == {"site=(small sites)": 7, "site=big": 20}
    assert sorted(np.bincount(cohort.groups))[-3:] == [1, 2, 3]


def test_a_site_that_decides_the_diagnosis_is_the_headline():
    study = at_sites(["a", "b"] * 15, diagnosis="ill", outcome=None)[0]
    assert "cannot be told apart" in judge(sv.fit(study)).headline
    assert "cannot be told apart" in study.account().text()
    assert not at_sites(["a", "a", "b", "b"] * 8, diagnosis="ill")[0].cohort().confounding.inseparable


def test_ancestry_follows_the_genotypes_and_new_people_need_none(tmp_path):
    rng = np.random.default_rng(0)
    mixed = confounded.mixed_ancestry(tmp_path, 80, rng)
    result = sv.load(sv.save(sv.fit(mixed), tmp_path / "run.smsma"))
    assert result.about.covariates == ["ancestry_1", "ancestry_2"] and mixed.cohort().groups is None
    again = sv.Study(mixed.x, mixed.y).project(result.spaces, result.covariate_space)
    pd.testing.assert_frame_equal(again.covariates, mixed.cohort().covariates, atol=1e-4)
    scans_only = sv.Study(y=mixed.y).project(result.spaces, result.covariate_space)
    assert not scans_only.covariates.any(axis=None) and "ancestry of 80 people" in scans_only.remarks[0]
    assert sv.Study(mixed.x, mixed.y, ancestry=0).cohort().covariates is None
    assert confounded.siblings(tmp_path, 80, rng).cohort().covariates is None


def test_few_snps_leave_ancestry_unchecked(tmp_path):
    source = write_calls(tmp_path, np.random.default_rng(0).binomial(2, 0.4, (40, 500)))
    study = sv.Study({"snps": source}, outcome=pd.Series(np.arange(40.0), subject_ids(40), name="z"))
    assert "Ancestry is unchecked" in str(judge(sv.fit(study))) and study.cohort().groups is None


def test_relatives_to_the_second_degree_and_duplicates_are_found(tmp_path):
    parents = np.array([(FOUNDER, FOUNDER)] * 60 + [(0, 1), (0, 1), (2, 3), (2, 4)])
    calls = inherited_calls(parents, np.random.default_rng(0))[5:]
    cohort = sv.Study({"snps": write_calls(tmp_path, np.vstack([calls, calls[:1]]))}).cohort()
    pairs = {(int(one[1:]), int(other[1:])): kinship for one, other, kinship in cohort.relatives}
    assert pairs == pytest.approx({(56, 55): 0.25, (58, 57): 0.125, (59, 0): 0.5}, abs=0.05)
    assert cohort.groups.max() + 1 == 57


def test_one_pedigree_can_be_cross_validated_and_tested(tmp_path):
    study = confounded.pedigree(tmp_path, 80, np.random.default_rng(0))
    clinical = study.clinical.origin.set_index("scan").assign(score=study.y["y"].origin.iloc[:, :3].sum(axis=1))
    result = sv.fit(sv.Study(study.x, study.y, clinical, outcome="score"), n_components=1)
    assert sv.evaluate(result).protocol.n_folds == 10
    assert sv.permutation_test(result, 39, n_components=0).outcome <= 0.05


@given(st.data())
def test_families_keep_groups_whole_and_part_only_large_pedigrees(data):
    groups = np.array(data.draw(st.lists(st.integers(0, 25), min_size=2, max_size=40)))
    row = st.integers(0, len(groups) - 1)
    pairs = np.array(data.draw(st.lists(st.tuples(row, row, st.sampled_from([0.125, 0.25, 0.5]))))).reshape(-1, 3)
    families = families_of(groups, pairs)
    assert (pd.Series(families).groupby(groups).nunique() == 1).all()
    parted = families[pairs[:, 0].astype(int)] != families[pairs[:, 1].astype(int)]
    assert not (parted & (pairs[:, 2] == 0.5)).any() and not (parted.any() and len(groups) <= 8)


def test_stated_ancestry_is_the_pca_of_pruned_snps(tmp_path):
    panel = simulate(80, 900, missing=0)
    source = sv.Genotypes(write_bed(panel, tmp_path / "a"))
    found = find_population(source, panel.people, 3, silent)
    axes = AncestryAxes.from_record(found.axes)
    calls = pd.DataFrame(panel.calls, panel.snps.snp).loc[axes.snps.snp].to_numpy(float)
    neighbours = np.diff(axes.snps.chromosome) == 0
    assert len(calls) < 450 and (np.diag(np.corrcoef(calls), 1)[neighbours] ** 2 <= 0.2).all()
    mean = calls.mean(axis=1)
    expected = PCA(3, whiten=True, svd_solver="full").fit_transform((calls.T - mean) / np.sqrt(mean * (1 - mean / 2)))
    np.testing.assert_allclose(found.scores, expected * np.sign((found.scores * expected).sum(axis=0)), atol=1e-3)

    recoded = sv.Genotypes(write_bed(panel.recoded(np.ones(900, bool)), tmp_path / "b"))
    np.testing.assert_allclose(project_ancestry(recoded, panel.people[5:6], axes, silent), found.scores[5:6], atol=1e-4)
    with pytest.raises(sv.InputError, match="damaged"):
        AncestryAxes.from_record(found.axes | {"loadings": axes.loadings[1:]})
    with pytest.raises(sv.InputError, match="at most 9 ancestry components"):
        find_population(source, panel.people[:10], 10, silent)


@pytest.fixture(scope="module")
def hapmap(public_data):
    folder = public_data / "kg_hapmap3_genomewide"
    population = pd.read_csv(folder / "relationships_w_pops_121708.txt", sep="\t", index_col="IID").population
    source = sv.Genotypes(folder / "hapmap3.bed")
    return source, population[source.labels()], find_population(source, source.labels(), None, silent)


@pytest.mark.parametrize("names", [["TSI"], ["YRI"], ["CHB", "JPT"], ["CEU", "YRI", "JPT"]])
def test_real_populations_give_one_component_fewer_than_there_are(hapmap, names):
    source, population, _ = hapmap
    labels = list(population.index[population.isin(names)])
    assert find_population(source, labels, None, silent).scores.shape[1] == len(names) - 1


def test_ancestry_places_real_people_across_builds(hapmap):
    source, population, found = hapmap
    population = population.replace({"CHD": "CHB"})  # both are Han Chinese
    nearest, thousand = KNeighborsClassifier(), sv.Genotypes(source.paths[0].with_name("kg_phase1.bed"))
    assert cross_val_score(nearest, found.scores, population.to_numpy(str)).mean() > 0.9
    both = [label for label in thousand.labels() if label in population.index]
    scores = project_ancestry(thousand, both, AncestryAxes.from_record(found.axes), silent)
    assert (nearest.fit(found.scores, population.to_numpy(str)).predict(scores) == population[both]).mean() > 0.9


@pytest.mark.skipif(not shutil.which("plink2"), reason="PLINK 2 is not installed")
def test_kinship_agrees_with_plink(hapmap, tmp_path):
    source, population, found = hapmap
    command = ["plink2", "--bfile", source.paths[0].with_suffix(""), "--make-king-table", "--out", tmp_path / "king"]
    subprocess.run([*command, "--king-table-filter", "0.07"], check=True, capture_output=True)
    theirs = pd.read_csv(tmp_path / "king.kin0", sep="\t", index_col=["IID1", "IID2"])["KINSHIP"]
    ours = {tuple(population.index[[int(one), int(other)]]): kinship for one, other, kinship in found.relatives}
    assert set(theirs.index[theirs > 0.1]) <= set(ours)
    np.testing.assert_allclose(list(ours.values()), theirs[list(ours)], atol=0.015)
