"""Harmonisation between sites."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import smsma_viz as sv
from smsma_viz.analysis.anonymity import anonymous
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.resampling import without
from smsma_viz.views.breakdown import subgroup_grid

STATED = {"n_components": 1, "keep_y": 30, "mu_yz": 1, "progress": silent}
# delta.star of neuroCombat 0.2.12 for `made()` with age as a covariate: by site, the first four features.
NEUROCOMBAT = [[0.1399, 0.1142, 0.1713, 0.4057], [0.6439, 0.4915, 0.4151, 0.4521], [1.8438, 1.8927, 1.9015, 1.8404]]


def made(sizes=(30, 40, 50), stretch=(0.6, 1, 1.8), seed=0, signal=0):
    rng, n = np.random.default_rng(seed), sum(sizes)
    site, age = np.repeat(np.arange(len(sizes)), sizes), rng.normal(70, 8, n)
    values = rng.normal(size=(n, 30)) * (np.array(stretch)[:, None] * rng.lognormal(0, 0.2, (len(sizes), 30)))[site]
    values += 2 * rng.normal(size=(len(sizes), 30))[site] + 0.05 * age[:, None]
    score, ids = rng.normal(size=n), [f"S{seed}-{number}" for number in range(n)]
    values += signal * (np.array(stretch)[site] * score)[:, None]
    clinical = pd.DataFrame({"site": [f"site {seed}{each}" for each in site], "age": age, "score": score}, ids)
    return pd.DataFrame(values, ids).add_prefix("v"), clinical


def study_of(values, clinical):
    return sv.Study(y={"b": values}, clinical=clinical, outcome="score", covariates=["age"])


def problem_of(values, clinical):
    return Workspace.of(study_of(values, clinical).cohort(silent)).everyone


def test_the_variances_are_neurocombats():
    harmony = problem_of(*made()).whole(True).y["b"].harmony
    # They differ a little, as neuroCombat measures the variance about a shrunken shift.
    np.testing.assert_allclose(harmony.gains[:4].T ** -2, NEUROCOMBAT, rtol=0.002)


def test_held_out_people_teach_nothing_and_come_out_with_one_variance():
    values, clinical = made((90, 90, 90))
    held_out = np.arange(0, 270, 3)
    sample = without(problem := problem_of(values, clinical), held_out).whole(True)
    ((_, tested),) = sample.y["b"].scaler().chunks(problem.y["b"], held_out, sample.columns[held_out])
    np.testing.assert_allclose([part.std() for part in np.hsplit(tested, 3)], 1, atol=0.12)
    values.iloc[held_out] *= 9
    clinical.iloc[held_out, 2] *= -1
    again = without(problem_of(values, clinical), held_out).whole(True)
    np.testing.assert_allclose(again.y["b"].harmony.gains, sample.y["b"].harmony.gains, rtol=1e-9)


def test_codes_and_sites_with_few_values_keep_their_variance():
    values, clinical = made()
    values["v0"] = np.arange(120) % 3
    values.iloc[4:30, 1] = np.nan
    gains = problem_of(values, clinical).whole(True).y["b"].harmony.gains
    assert (gains[0] == 1).all() and gains[1, 0] == 1 and (gains[1, 1:] != 1).all() and (gains[2:, 0] > 1).all()


@pytest.mark.parametrize("scores", [True, False])
def test_a_saved_model_harmonises_and_describes_no_small_site(tmp_path, scores):
    values, clinical = made((30, 40, 50, 3), (0.6, 1, 1.8, 1), signal=0.3)
    result = sv.fit(study_of(values, clinical), **STATED)
    loaded = sv.load(sv.save(result, tmp_path / "r.smsma", scores=scores))
    predicted = loaded.predict(study_of(values[:120], clinical[:120]), progress=silent)
    np.testing.assert_allclose(predicted.iloc[:, 0], result.scores.iloc[:120, 0], atol=1e-6)
    assert loaded.model.blocks["b"].scaler.harmony.gains.shape == (30, 3)
    assert ("site 03" in loaded.covariate_space.sites["site"]) == scores


def test_a_new_site_is_harmonised_from_its_own_data_if_it_has_enough():
    result = sv.fit(study_of(*made(signal=0.5)), **STATED)
    values, clinical = made((60,), (0.4,), seed=1, signal=0.5)
    table = result.predict(study := study_of(values, clinical), progress=silent)
    assert "harmonised from their own" in table.attrs["notes"][0]
    assert abs(table.iloc[:, 0].mean()) < 0.2 and 0.8 < table.iloc[:, 0].std() / result.scores.iloc[:, 0].std() < 1.25
    blind = result.predict(study_of(values, clinical.assign(score=clinical.score[::-1].to_numpy())), progress=silent)
    pd.testing.assert_frame_equal(blind, table)
    assert sv.validate(result, study, progress=silent).outcome_r["y"] > 0.85
    few = result.predict(study_of(values[:19], clinical[:19]), progress=silent)
    assert "training sites' average" in few.attrs["notes"][0]
    assert few.iloc[:, 0].std() < 0.6 * table.iloc[:19, 0].std()


def test_performance_by_site_and_sex_is_that_of_the_held_out_predictions(tmp_path):
    values, clinical = made((12, 40, 50), signal=0.25)
    clinical = clinical.assign(ill=(clinical.pop("score") > 0).astype(int), Sex=["F", "M"] * 51)
    result = sv.fit(sv.Study(y={"b": values}, clinical=clinical, diagnosis="ill"), **STATED)
    evaluation = sv.evaluate(result, n_folds=3, progress=silent)
    table, predictions = evaluation.subgroups, evaluation.predictions
    assert list(table.level) == ["F", "M", "site 01", "site 02"]
    for row in table.itertuples():
        among = clinical[row.column] == row.level
        assert row.value == pytest.approx(roc_auc_score(clinical.ill[among], predictions.probability[among]))
    saved = sv.load(sv.save(result, tmp_path / "r.smsma", scores=False)).findings.evaluation
    pd.testing.assert_frame_equal(saved.subgroups, table)
    assert subgroup_grid(saved).rows[0][:2] == ["Sex: F", "51"]


def test_a_sites_only_man_cannot_be_read_from_a_file_without_scores():
    values, clinical = made((40, 40), (0.5, 2))
    clinical["sex"] = np.r_[1, np.zeros(39), np.arange(40) % 2]
    result = sv.fit(sv.Study(y={"b": values}, clinical=clinical, outcome="score", covariates=["sex"]), **STATED)
    full, shared = (each.model.blocks["b"].scaler for each in (result, anonymous(result)))
    design = result.model.design.columns(covariates := result.origin.problem.covariates)
    read = (full.slopes - full.harmony.slopes) @ design.T @ covariates[:, 0] / -np.diff(full.harmony.gains)[:, 0]
    np.testing.assert_allclose(read, full.harmony.residuals(values.to_numpy().T, design)[:, 0], atol=1e-8)
    np.testing.assert_allclose(shared.slopes, shared.harmony.slopes, atol=1e-12)
    study = result.origin.study
    before, after = (each.predict(study, progress=silent).iloc[:, 0] for each in (result, anonymous(result)))
    assert before.corr(after) > 0.99
