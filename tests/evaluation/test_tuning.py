from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.criteria import LABELS, score
from smsma_viz.evaluation.held_out import predict_fold
from smsma_viz.evaluation.tuning import GRID_SIZE, MU_GRID, ROUNDS, SEARCHABLE, Search, search_settings
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings
from smsma_viz.targets.groups import Groups
from smsma_viz.targets.survival import Survival
from tests.arrays import as_problem, factor_blocks

FOLDS = [np.arange(first, 60, 5) for first in range(5)]
X, Y, Z = factor_blocks(0)
OTHER_TARGETS = {
    "mean_auc": {"diagnosis": Groups(np.digitize(Z, [-0.5, 0.5]) * 1.0, "stage", ("CN", "MCI", "AD"))},
    "concordance": {"risk": Survival(np.c_[np.exp(-Z), np.arange(60) % 4 > 0])},
}


def criterion(name, problem, settings):
    return score(name, problem, [settings], FOLDS, "", silent)[0].value


def standard(values, training):
    return (values - values[training].mean(axis=0)) / values[training].std(axis=0, ddof=1)


def rest(rows):
    return np.setdiff1d(np.arange(60), rows)


def test_q2_equals_a_direct_computation_with_scikit_learns_pls():
    def squares_left(k, training, rows):
        x, y = standard(X["a"], training), standard(Y["c"], training)
        model = PLSRegression(k, scale=False, tol=1e-16, max_iter=5000)
        return np.sum((y[rows] - (model.fit(x[training], y[training]).predict(x[rows]) if k else 0)) ** 2)

    press = np.array([sum(squares_left(k, rest(rows), rows) for rows in FOLDS) for k in (1, 2, 3)])
    rss = np.array([squares_left(k, np.arange(60), np.arange(60)) for k in (0, 1, 2)])
    found = criterion("q2", as_problem({"a": X["a"]}, {"c": Y["c"]}), Settings(n_components=3, deflation="regression"))
    np.testing.assert_allclose(found, 1 - np.cumprod(press / rss), atol=1e-5)


def test_reconstruction_error_equals_that_of_scikit_learns_pca():
    def error(k, rows):
        x = standard(X["a"], rest(rows))
        model = PCA(k).fit(x[rest(rows)])
        return np.sum((x[rows] - model.inverse_transform(model.transform(x[rows]))) ** 2) / np.sum(x[rows] ** 2)

    expected = [np.mean([error(k, rows) for rows in FOLDS]) for k in (1, 2, 3)]
    found = criterion("reconstruction", as_problem({"a": X["a"]}, {}), Settings(n_components=3))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_bic_equals_a_direct_computation():
    problem, settings = as_problem({"a": X["a"]}, {"c": Y["c"]}), Settings(n_components=2, keep_x=7, keep_y=11)
    fit, expected = Fit(problem.whole(scale=True), settings), np.zeros(2)
    for side, values, kept in (("x", X["a"], 7), ("y", Y["c"], 11)):
        for k in (1, 2):
            residual = np.linalg.lstsq(fit.scores(side)[:, :k], standard(values, slice(None)))[1].sum()
            expected[k - 1] += np.log(residual / values.size) + np.log(values.size) / values.size * kept * k
    np.testing.assert_allclose(criterion("bic", problem, settings), expected)


def test_auc_and_correlation_are_means_over_folds_and_sides():
    problem = as_problem(X, Y, Z, (Z > 0).astype(float))
    found = [criterion(name, problem, Settings(n_components=3, mu_yz=0.5, keep_x=5)) for name in ("auc", "outcome_r")]
    for k in (1, 2, 3):
        by_fold = [(rows, predict_fold(problem, (rows, Settings(k, mu_yz=0.5, keep_x=5)))) for rows in FOLDS]
        areas = [
            roc_auc_score(Z[rows] > 0, each.evidence["diagnosis"][side]) for rows, each in by_fold for side in "xy"
        ]
        rs = [np.corrcoef(Z[rows], each.evidence["outcome"][side])[0, 1] for rows, each in by_fold for side in "xy"]
        assert [each[k - 1] for each in found] == pytest.approx([np.mean(areas), np.mean(rs)])


@pytest.mark.parametrize("name", LABELS)
def test_the_search_grows_in_step_with_the_blocks_and_reports_its_choices_value(name):
    problem = as_problem(X, Y, Z, (Z > 0).astype(float))
    problem = replace(problem, targets=OTHER_TARGETS.get(name, problem.targets))
    found = search_settings(problem, Search(Settings(n_components=2), name, SEARCHABLE, MU_GRID, 3, 0), silent)
    assert GRID_SIZE < len(found.trials) <= 1 + ROUNDS * (len(MU_GRID) + 4 * GRID_SIZE)
    again = search_settings(problem, Search(found.settings, name, (), MU_GRID, 3, 0), silent)
    assert again.value == pytest.approx(found.value)


@pytest.mark.parametrize("name", ["bic", "q2"])
def test_two_factors_get_two_components(name):
    search = Search(Settings(n_components=5, deflation="regression"), name, ("n_components",), MU_GRID, 10, 0)
    problem = as_problem(*factor_blocks(0, n=100, strength=2)[:2])
    assert search_settings(problem, search, silent).settings.n_components == 2


def test_a_criterion_that_the_study_cannot_support_is_named():
    with pytest.raises(InputError, match="needs a diagnosis"):
        search_settings(as_problem(X, Y, Z), Search(Settings(), "auc", SEARCHABLE, MU_GRID, 5, 0), silent)
