"""Maps show where damage matters beyond its volume, and predictions use both."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from smsma_viz.model.design import Design
from smsma_viz.views.methods import methods
from smsma_viz.views.patient import drivers
from tests.images import SHAPE, write

N, ELOQUENT = 90, (5, 7, 8)
SETTINGS = {"n_components": 2, "keep_y": 0.1}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng, ids, grid = np.random.default_rng(0), [f"s{n:03}" for n in range(N)], np.indices(SHAPE).T
    maps = [rng.uniform(2, 6) > np.linalg.norm(grid - rng.integers(4, 13, 3), axis=-1).T for _ in ids]
    size, hit = np.cbrt(np.sum(maps, axis=(1, 2, 3))), np.array([each[ELOQUENT] for each in maps])
    age, score = rng.normal(70, 8, N), size + 4 * hit + rng.normal(size=N)
    columns = {"age": age, "size": size, "score": score + age / 10, "bulk": size + rng.normal(size=N)}
    clinical = pd.DataFrame({"group": np.where(score > np.median(score), "poor", "good")} | columns, ids)
    blood = pd.DataFrame(score[:, None] + rng.normal(0, 2, (N, 3)), ids, list("abc"))
    pattern = write(tmp_path_factory.mktemp("lesions"), dict(zip(ids, np.uint8(maps), strict=True)), "{subject}.nii")
    return pattern, clinical, blood


def study_of(data, blocks=("lesions",), x=None, outcome="score", adjust_volume=True, **roles):
    pattern, clinical, blood = data
    sources = {"lesions": sv.Images(pattern, spacing=2, adjust_volume=adjust_volume), "blood": blood}
    x, y = ({name: sources[name] for name in names} or None for names in (x or (), blocks))
    return sv.Study(x, y, clinical, outcome=outcome, **roles)


@settings(max_examples=20)
@given(n_plain=st.integers(0, 3), seed=st.integers(0, 999))
def test_overall_columns_come_last_and_change_no_others(n_plain, seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(30, n_plain + 2)) @ rng.normal(size=(n_plain + 2, n_plain + 2))
    terms = np.column_stack([terms, 3 * terms[:, 0] + 1])
    columns = Design.learn(terms, ["a", "b", "a copy"]).columns(terms)
    assert_allclose(columns.T @ columns, np.diag([1] * (n_plain + 2) + [0]), atol=1e-6)
    assert_allclose(columns[:, :n_plain], Design.learn(terms[:, :n_plain]).columns(terms[:, :n_plain]), atol=1e-9)


def test_the_prediction_is_a_regression_on_volume_plus_the_components(data):
    study, clinical = study_of(data, covariates=["age"]), data[1]
    result = sv.fit(study, **SETTINGS)
    scores, terms = result.people.scores["y"], clinical[["age", "size"]]
    assert_allclose(scores.T @ terms, 0, atol=1e-3 * np.abs(scores).max())
    predictors = np.column_stack([terms, scores])
    predicted = result.predict(study).outcome
    assert LinearRegression().fit(predictors, predicted).score(predictors, predicted) == pytest.approx(1)
    assert_allclose(*(LinearRegression().fit(terms, each).coef_ for each in (predicted, clinical.score)), rtol=0.05)
    image = result.brain_map("lesions", "outcome").get_fdata()
    assert np.linalg.norm(np.subtract(np.unravel_index(image.argmax(), SHAPE), ELOQUENT)) < 4
    assert all("Lesion volume was removed" in text for text in (methods(result), study.account().text()))


def test_volume_is_a_baseline(data):
    result = sv.fit(study_of(data), **SETTINGS)
    r = sv.evaluate(result, 5, baselines=True).table.r
    assert r["lesion volume"] == pytest.approx(np.corrcoef(data[1]["size"], data[1].score)[0, 1], abs=0.04)
    assert min(r["y"], r["ridge"]) > r["lesion volume"] and "with lesion volume alone" in str(judge(result))
    assert not sv.fit(study_of(data, adjust_volume=False), **SETTINGS).model.design.overall


def test_where_only_volume_matters_it_predicts_and_the_map_is_empty(data):
    result = sv.fit(study_of(data, outcome="bulk"), **SETTINGS)
    assert sv.evaluate(result, 5).outcome_r["y"] > 0.75
    assert not result.feature_values("lesions", "outcome").any()
    sv.permutation_test(result, 39)
    assert "No evidence that more than lesion volume matters" in judge(result).headline


@pytest.mark.parametrize("scores", [True, False])
def test_contributions_add_up_also_from_a_file(data, scores, tmp_path):
    study = study_of(data, ["lesions", "blood"], diagnosis="group", case="poor", covariates=["age"])
    result = sv.fit(study, **SETTINGS)
    loaded, largest = sv.load(sv.save(result, tmp_path / "a.smsma", scores)), data[1]["size"].idxmax()
    found, predicted = loaded.contributions(study, largest), loaded.predict(study)
    parts = found.baseline + found.others["lesion volume"] + sum(each.sum() for each in found.features.values())
    assert parts == pytest.approx(found.logit) and found.others["lesion volume"] > 0
    assert found.probability == pytest.approx(predicted.probability[largest])
    assert "Lesion volume" in repr(drivers(loaded, found))
    if scores:
        pd.testing.assert_frame_equal(predicted, result.predict(study))


def test_other_blocks_predict_the_same_with_or_without_the_lesions(data):
    roles = {"diagnosis": "group", "case": "poor", "covariates": ["age"]}
    both = study_of(data, ["blood"], ["lesions"], **roles)
    result, alone = sv.fit(both, n_components=1), study_of(data, ["blood"], **roles)
    columns = ["outcome", "probability"]
    assert_allclose(result.predict(alone)[columns], result.predict(both)[columns], rtol=1e-6)
    assert np.corrcoef(result.predict(alone).outcome, data[1]["size"])[0, 1] > 0.5
    assert not result.contributions(both, "s001").others


def test_a_predicted_lesion_owes_nothing_to_the_true_one(data):
    both = study_of(data, ["lesions"], ["blood"])
    result = sv.fit(both, n_components=1)
    predicted = [result.predict_features(study, "lesions") for study in (both, study_of(data, [], ["blood"]))]
    assert_allclose(*predicted)
