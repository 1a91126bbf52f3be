"""Supervision by several columns, in the solver and in the inner folds."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

from smsma_viz.evaluation.cross_fit import CrossFit, InnerFolds
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem, Supervisor
from smsma_viz.model.settings import Settings
from smsma_viz.model.stores.store import Store

GROUP = np.arange(60) % 4
FEATURES = np.random.default_rng(0).normal(size=(60, 30)) + np.eye(4, 30)[GROUP] * np.arange(1, 31)


class Coded(Supervisor):
    def further_supervision(self, rows):
        return np.eye(4)[self.values[rows].astype(int)]


def problem_of(codes):
    return Problem({}, {"y": Store(FEATURES.T.copy())}, np.arange(60), np.zeros((60, 0)), {"group": Coded(codes * 1.0)})


def scores_of(problem, **settings):
    return Fit(problem.whole(True), Settings(4, mu_yz=1, deflation="joint", **settings)).scores("y")


def test_without_sparsity_it_is_pls_regression_on_all_contrasts():
    problem = problem_of(GROUP)
    contrasts = problem.whole(True).contrasts
    assert_allclose(contrasts.T @ contrasts, 59 * np.eye(3), atol=1e-9)
    expected = PLSRegression(4, tol=1e-20, max_iter=10_000).fit(FEATURES, contrasts).x_scores_
    assert_allclose(abs(scores_of(problem)), abs(expected), atol=1e-6)


@pytest.mark.parametrize("settings", [{"keep_y": 5}, {"screen_y": 6}])
def test_the_order_of_the_groups_changes_only_signs(settings):
    reordered = problem_of(np.array([2, 0, 3, 1])[GROUP])
    assert_allclose(abs(scores_of(reordered, **settings)), abs(scores_of(problem_of(GROUP), **settings)), atol=1e-8)


def test_the_inner_folds_follow_the_solver():
    problem = problem_of(GROUP)
    sample = problem.whole(True)
    cross_fit = CrossFit(sample.y, sample.contrasts, [{"y": 5}], InnerFolds(replace(problem, targets={}), sample))
    for _ in range(4):
        cross_fit.add()
    assert_allclose(cross_fit.scores().scores[-1], scores_of(problem, keep_y=5), atol=1e-6)
