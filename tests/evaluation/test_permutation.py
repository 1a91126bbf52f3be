from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space

from smsma_viz.core.progress import silent
from smsma_viz.evaluation.permutation import Permutations, p_value, permute
from smsma_viz.evaluation.shuffling import ShuffledSide, Shuffler
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings
from smsma_viz.model.solver import Solver
from tests.arrays import as_problem, factor_blocks

SETTINGS = Settings(n_components=2, mu_yz=0.5, keep_x=8, keep_y=0.2)
seeds = st.integers(0, 10_000)


def run_tests(problem, settings=SETTINGS, n_permutations=39, seed=0):
    return permute(problem, Fit(problem.whole(settings.scale), settings), n_permutations, 2, seed, silent)


def as_matrix(shuffle):
    return np.column_stack([shuffle.apply(column) for column in np.eye(len(shuffle.order))])


@given(seeds)
def test_a_shuffle_is_orthogonal_and_leaves_the_covariates_alone(seed):
    rng = np.random.default_rng(seed)
    nuisance = np.vstack([np.ones(40), rng.standard_normal(40), rng.integers(2, size=40), np.zeros(40)])
    shuffle = Shuffler(nuisance, np.arange(40), nuisance.T).draw((seed,))
    matrix, residuals = as_matrix(shuffle), null_space(nuisance)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(40), atol=1e-10)
    np.testing.assert_allclose(nuisance @ matrix, nuisance, atol=1e-10)
    np.testing.assert_allclose(shuffle.undo(shuffle.apply(residuals[:, 0])), residuals[:, 0], atol=1e-10)
    assert np.trace(residuals.T @ matrix @ residuals) < 15


@given(seeds)
def test_groups_move_whole(seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(30), np.arange(30) % 3 + 1))
    order = Shuffler(np.ones((1, len(groups))), groups).draw((seed,)).order
    assert sorted(order) == list(range(len(groups)))
    assert (groups[order] != groups).any()
    # The one row given up to the intercept stays put, and may leave its group.
    moved = order != np.arange(len(groups))
    assert all(len(set(groups[order[moved & (groups == group)]])) <= 1 for group in range(30))


def test_shuffles_stay_within_large_sites_and_pool_small_ones():
    sites = np.repeat(np.arange(12), [20, 20, *[3] * 10])
    dummies = np.eye(12)[sites]
    order = Shuffler(dummies.T, np.arange(70), dummies).draw((0,)).order
    np.testing.assert_array_equal(sites[order][:40], sites[:40])
    assert (sites[order][40:] != sites[40:]).sum() > 10


def test_a_shuffled_side_fits_as_shuffled_data_would():
    x, y, z = factor_blocks(0)
    sample = as_problem(x, y, z).whole(scale=True)
    shuffle, solver = Shuffler(sample.nuisance, np.arange(60)).draw((1,)), Solver(sample, SETTINGS)
    found = solver.search(ShuffledSide(solver.x, shuffle), solver.y, sample.z, solver.y.leading_direction())
    moved = {name: as_matrix(shuffle) @ values for name, values in x.items()}
    expected = Fit(as_problem(moved, y, z).whole(scale=True), SETTINGS).components[0]
    np.testing.assert_allclose(found.x.score, expected.x.score, atol=1e-5)
    np.testing.assert_allclose(found.y.score, expected.y.score, atol=1e-5)


def test_p_counts_the_observed_statistic_and_ties():
    assert p_value(np.array([[3.0], [1], [3], [5], [2]])) == 3 / 5
    assert p_value(np.array([[9.0], [1], [3], [5], [2]])) == 1 / 5
    assert p_value(np.zeros((5, 2))) == 1


@given(seeds)
def test_p_is_uniform_over_which_row_is_observed(seed):
    statistics = np.random.default_rng(seed).standard_normal((20, 3)) * [1, 10, 100]
    found = sorted(p_value(np.roll(statistics, shift, axis=0)) for shift in range(20))
    np.testing.assert_allclose(found, np.arange(1, 21) / 20)


def test_holms_correction():
    found = Permutations(999, 0, None, np.array([0.04, 0.01, 0.03, 0.6])).association_adjusted
    np.testing.assert_allclose(found, [0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    "changes",
    [{}, {"mu_yz": 0, "deflation": "regression"}, {"screen_x": 15}, {"keep_x": None, "keep_y": None}, {"n_starts": 2}],
    ids=str,
)
def test_shared_factors_are_found(changes):
    found = run_tests(as_problem(*factor_blocks(0, strength=1.5)), replace(SETTINGS, **changes))
    assert found.outcome == 1 / 40
    assert found.association[0] == 1 / 40


def test_the_seed_alone_decides_the_p_values():
    problem = as_problem(*factor_blocks(0, strength=0))
    first, again, other = (run_tests(problem, seed=seed) for seed in (0, 0, 1))
    assert [first.outcome, *first.association] == [again.outcome, *again.association]
    assert [first.outcome, *first.association] != [other.outcome, *other.association]


def test_only_the_questions_that_a_study_can_pose_are_answered():
    x, y, z = factor_blocks(0)
    assert run_tests(as_problem(x, y), replace(SETTINGS, mu_yz=0)).outcome is None
    one_side = run_tests(as_problem(x, {}, z), Settings(mu_xz=0.5, keep_x=8))
    assert one_side.outcome == 1 / 40
    assert not len(one_side.association)


def test_a_link_that_a_covariate_explains_is_not_found():
    x, y, z = factor_blocks(1, strength=0)
    age = np.random.default_rng(0).standard_normal((60, 1))
    aged = [{name: values + age for name, values in side.items()} for side in (x, y)] + [z + age[:, 0]]
    assert run_tests(as_problem(*aged)).association[0] == 1 / 40
    adjusted, unaffected = run_tests(as_problem(*aged, covariates=age)), run_tests(as_problem(x, y, z, covariates=age))
    assert [adjusted.outcome, *adjusted.association] == [unaffected.outcome, *unaffected.association]


def test_stopping_early_changes_only_the_hopeless_p_values():
    problem = as_problem(*factor_blocks(3))
    fit = Fit(problem.whole(True), replace(SETTINGS, n_components=4))
    full, first, early = (
        permute(problem, fit, n, 4, 0, silent, stop) for n, stop in [(139, False), (99, False), (139, True)]
    )
    hopeless = first.association >= 0.2
    assert hopeless.any() and not hopeless.all()
    np.testing.assert_array_equal(early.association, np.where(hopeless, first.association, full.association))
