"""Choosing subjects and terms: `where`, squares and products, a named reference region, and people with visits."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.views.breakdown import variable_grid
from smsma_viz.views.components import study_line
from tests.images import reduce, write

N = 60


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N, 4)), columns=["score", "v1", "v2", "v3"])
    frame = frame.assign(AGE=rng.normal(70, 8, N), SEX=rng.choice(["F", "M"], N), APOE4=np.arange(N) % 2)
    frame.insert(0, "id", [f"S{n}" for n in range(N)])
    frame["DX"] = ["CN", "MCI", "AD"] * (N // 3 - 1) + ["CN", "MCI", "rare"]
    frame.to_csv(path := tmp_path_factory.mktemp("terms") / "clinical.csv", index=False)
    return frame.set_index("id"), path


def study_of(path, **roles):
    return sv.Study(y={"b": ["v*"]}, clinical=path, outcome="score", **roles)


def test_where_keeps_a_subgroup_through_study_toml(table, tmp_path):
    frame, path = table
    study = sv.Study.from_toml(study_of(path, where={"dx": ["mci", "AD"], "APOE4": 1}).to_toml(tmp_path / "s.toml"))
    assert study.subjects == list(frame.query("DX in ['MCI', 'AD'] and APOE4 == 1").index)
    assert study.matching().dropped["S3"] == "DX is not MCI or AD"
    assert "whose DX was MCI or AD" in study.cohort().confounding.done[0]
    assert "rare" not in study_of(path, where={"DX": ["MCI", "rare"]}).cohort().confounding.done[0]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"where": {"DX": ["MIC"]}}, "MCI"),
        ({"where": {"DX": []}}, "Choose the values"),
        ({"where": {"stage": 1}}, "stage"),
        ({"where": "DX == MCI"}, "by column"),
        ({"covariates": ["SEX^2"]}, "A square takes"),
        ({"covariates": ["AGE:DX"]}, "two values"),
        ({"covariates": ["AGE:SXE"]}, "SXE"),
        ({"covariates": ["AGE:APOE4"], "site": "APOE4"}, "is the site"),
    ],
)
def test_a_wrong_choice_is_named(table, roles, message):
    with pytest.raises(sv.InputError, match=message):
        study_of(table[1], **roles).matching()


def test_squares_and_products_are_removed_as_by_regression_and_saved(table, tmp_path):
    frame, path = table
    result = sv.fit(study_of(path, covariates=["age^2", "AGE*SEX"]), n_components=1, keep_y=3, progress=silent)
    assert result.about.covariates == ["AGE", "SEX", "AGE^2", "AGE:SEX"]
    male = frame.SEX == "M"
    terms = np.column_stack([frame.AGE, male, frame.AGE**2, frame.AGE * male])
    left = frame.score - LinearRegression().fit(terms, frame.score).predict(terms)
    np.testing.assert_allclose(result.people.outcome, left / left.std(), atol=1e-7)
    sv.save(result, tmp_path / "r.smsma")
    scored = sv.load(tmp_path / "r.smsma").predict(sv.Study(y={"b": ["v*"]}, clinical=frame[:3]), progress=silent)
    np.testing.assert_allclose(scored.iloc[:, 0], result.scores.iloc[:3, 0], atol=1e-7)


def test_people_and_visits_are_counted_apart(table):
    frame = table[0].reset_index().assign(patient=[f"P{n // 3}" for n in range(N)])
    result = sv.fit(study_of(sv.Table(frame, id="id")), n_components=1, keep_y=3, progress=silent)
    assert study_line(result) == "60 visits of 20 people"


def test_a_reference_region_is_named_from_the_atlas(tmp_path):
    affine = nib.affines.from_matvec(6 * np.eye(3), [-90, -126, -72])
    x, y, z = nib.affines.apply_affine(affine, np.moveaxis(np.indices((31, 37, 31)), 0, -1)).transpose(3, 0, 1, 2)
    brain = ((x / 75) ** 2 + ((y + 18) / 100) ** 2 + ((z - 5) / 85) ** 2 < 1.2) * np.where(z < 10, 1.0, 2.0)
    path = write(tmp_path, {f"s{dose}": dose * brain for dose in range(1, 7)}, affine=affine)
    block = reduce(path, normalise="Cerebellum", spacing=0)
    assert np.ptp(block.values, axis=1).max() < 1e-5 and block.values.max() == pytest.approx(2, rel=0.02)
    assert y[block.space.region].mean() < -50 and z[block.space.region].mean() < -25
    with pytest.raises(sv.InputError, match="only in MNI"):
        reduce(path, normalise="cerebellum", mni=False)
    with pytest.raises(sv.InputError, match="a region of the atlas"):
        reduce(path, normalise="cerebelum")


def test_each_variables_held_out_accuracy_is_scikit_learns(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(N, 5))
    y = rng.normal(size=(N, 3)) + x[:, :1] * [2, 1, 0]
    result = sv.fit(sv.Study(x, y), n_components=1, keep_x=5, keep_y=3, progress=silent)
    evaluation = sv.evaluate(result, n_folds=3, progress=silent)
    fold, (actual, predicted) = evaluation.predictions.fold.to_numpy(), np.zeros((2, N, 3))
    for held_out in (fold == number for number in (1, 2, 3)):
        mean, sd = y[~held_out].mean(axis=0), y[~held_out].std(axis=0, ddof=1)
        peer = PLSRegression(1, tol=1e-14).fit(x[~held_out], y[~held_out])
        actual[held_out], predicted[held_out] = (y[held_out] - mean) / sd, (peer.predict(x[held_out]) - mean) / sd
    saved = sv.load(sv.save(result, tmp_path / "r.smsma", scores=False)).findings.evaluation
    np.testing.assert_allclose(saved.variables.r, np.corrcoef(actual.T, predicted.T).diagonal(3), atol=1e-4)
    q2 = 1 - ((actual - predicted) ** 2).sum(axis=0) / (actual**2).sum(axis=0)
    np.testing.assert_allclose(saved.variables.q2, q2, atol=1e-4)
    assert variable_grid(saved).rows[0][2] == "60"


def test_a_covariate_that_the_subgroup_holds_constant_does_not_shift_the_sites(table):
    frame = table[0].assign(SITE=np.resize(["north", "south", "west"], N))
    space = study_of(frame, covariates=["SEX", "AGE"], where={"SEX": "F"}).cohort().covariate_space
    assert space.is_site.tolist() == [name.startswith("SITE=") for name in space.names]


def test_a_subgroup_that_lists_people_is_in_no_file_without_scores(table, tmp_path):
    numbers = [f"record-{n}" for n in range(N)]
    table[0].assign(MRN=numbers).to_csv(path := tmp_path / "clinical.csv")
    result = sv.fit(study_of(sv.Table(path, id="id"), where={"MRN": numbers[:40]}), progress=silent)
    folder = sv.export(result, tmp_path / "results", scores=False, progress=silent)
    assert [file.name for file in folder.rglob("*.*") if b"record-" in file.read_bytes()] == []
