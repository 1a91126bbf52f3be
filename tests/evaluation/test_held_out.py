from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from smsma_viz.evaluation.baselines import predict_baselines, ridge
from smsma_viz.evaluation.held_out import measure, predict_fold
from smsma_viz.evaluation.ladder import predict_ladder
from smsma_viz.evaluation.resampling import folds, without
from smsma_viz.model.settings import Settings
from smsma_viz.targets.newton import PRIOR_SD
from tests.arrays import as_problem, factor_blocks

HELD_OUT, TRAINING = np.arange(48, 60), np.arange(48)
SPARSE = Settings(n_components=3, mu_xz=0.1, mu_yz=0.6, keep_x=8, lambda_y=0.1, screen_x=20)


def arrays(seed=0):
    x, y, z = factor_blocks(seed)
    covariates = np.random.default_rng(seed + 1).standard_normal((60, 2)) + 0.3 * z[:, None]
    return {"x": x, "y": y, "z": z, "diagnosis": (z > 0).astype(float), "covariates": covariates}


def predict_rungs(problem, plan):
    return predict_ladder(problem, plan)[1]


@pytest.mark.parametrize("predict", [predict_fold, predict_baselines, predict_rungs])
@pytest.mark.parametrize("deflation", ["canonical", "regression"])
def test_a_prediction_owes_nothing_to_held_out_labels_or_other_held_out_rows(predict, deflation):
    plan, data = (HELD_OUT, replace(SPARSE, deflation=deflation)), arrays()
    data["y"]["c"][::7, 3] = np.nan
    before = predict(as_problem(**data), plan)
    data = arrays()
    data["y"]["c"][::7, 3] = np.nan
    data["z"][HELD_OUT] *= -50
    data["diagnosis"][HELD_OUT] = 1 - data["diagnosis"][HELD_OUT]
    for values in (*data["x"].values(), *data["y"].values(), data["covariates"]):
        values[HELD_OUT[1:]] = 30 - 9 * values[HELD_OUT[1:]]
    after = predict(as_problem(**data), plan)
    assert len(before.evidence) >= 2
    pairs = [
        (before.scores, after.scores),
        *((before.evidence[name], after.evidence[name]) for name in before.evidence),
    ]
    for old, new in pairs:
        for name, values in old.items():
            np.testing.assert_allclose(new[name][0], values[0], atol=1e-7)
            assert not np.allclose(new[name][1:], values[1:])


def test_the_image_prediction_owes_nothing_to_held_out_genotypes():
    data = arrays()
    before = predict_fold(as_problem(**data), (HELD_OUT, SPARSE))
    data["x"] = {name: np.vstack([values[TRAINING], -values[HELD_OUT]]) for name, values in data["x"].items()}
    after = predict_fold(as_problem(**data), (HELD_OUT, SPARSE))
    np.testing.assert_allclose(after.evidence["diagnosis"]["y"], before.evidence["diagnosis"]["y"], atol=1e-7)


def test_full_supervision_gives_the_scores_of_scikit_learns_pls_and_predicts_from_them_alone():
    x, y, z = factor_blocks(0)
    found = predict_fold(as_problem({"a": x["a"]}, {"c": y["c"]}, z), (HELD_OUT, Settings(n_components=3, mu_yz=1)))
    standard = (z - z[TRAINING].mean()) / z[TRAINING].std(ddof=1)
    scores = PLSRegression(3).fit(y["c"][TRAINING], standard[TRAINING]).transform(y["c"][HELD_OUT])
    predicted = found.evidence["outcome"]["y"]
    np.testing.assert_allclose(predicted, scores @ np.linalg.lstsq(scores, predicted)[0], atol=1e-6)
    assert np.corrcoef(predicted, z[HELD_OUT])[0, 1] > 0.7
    np.testing.assert_allclose(found.actual["outcome"], standard[HELD_OUT])


def test_ridge_equals_scikit_learn_at_the_penalty_that_minimises_gcv():
    data = arrays()
    problem, covariates = as_problem(**data), data["covariates"]
    sample = without(problem, HELD_OUT).whole(scale=True)
    features = np.hstack(list(data["y"].values()))
    features -= LinearRegression().fit(covariates[TRAINING], features[TRAINING]).predict(covariates)
    features /= features[TRAINING].std(axis=0, ddof=1)
    training, free = features[TRAINING], len(TRAINING) - 3

    def gcv(penalty):
        hat = Ridge(penalty, fit_intercept=False).fit(training, np.eye(len(training))).predict(training)
        return np.sum((sample.z - hat @ sample.z) ** 2) / (free - hat.trace()) ** 2

    best = min(np.sum(training**2) / free * np.logspace(-3, 3, 25), key=gcv)
    expected = Ridge(best, fit_intercept=False).fit(training, sample.z).predict(features[HELD_OUT])
    np.testing.assert_allclose(ridge(problem, sample, HELD_OUT, sample.z[:, None])[:, 0], expected, atol=1e-8)


def test_the_covariate_baseline_equals_scikit_learns_logistic_regression():
    data = arrays()
    found = predict_rungs(as_problem(**data), (HELD_OUT, SPARSE)).evidence["diagnosis"]["covariates"]
    covariates, cases = data["covariates"], data["diagnosis"][TRAINING]
    standard = PCA(whiten=True).fit(covariates[TRAINING]).transform(covariates)
    model = LogisticRegression(C=PRIOR_SD**2, tol=1e-10).fit(standard[TRAINING], cases)
    expected = model.decision_function(standard[HELD_OUT]) - np.log(cases.mean() / (1 - cases.mean()))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_pooled_folds_line_up_with_their_subjects():
    problem, rng = as_problem(**arrays()), np.random.default_rng(0)
    repeats = [folds(problem, 5, rng) for _ in range(2)]
    found = measure(problem, repeats, [predict_fold(problem, (rows, SPARSE)) for each in repeats for rows in each])
    assert found.curves["y"].auc.low > 0.6
    assert found.outcome["y"].low > 0.5
    assert found.link[0] > 0.7
