"""The devices for large cohorts, made to work on small ones and compared with plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from smsma_viz.evaluation.baselines import ridge
from smsma_viz.evaluation.resampling import without
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.model.design import Design
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Sample
from smsma_viz.model.settings import DEFLATIONS, Settings
from smsma_viz.model.solver import Solver
from smsma_viz.model.stores.gaps import filled
from smsma_viz.model.stores.store import Store
from smsma_viz.model.summary import summarise
from tests.arrays import as_if_large, as_problem, factor_blocks

seeds = st.integers(0, 10_000)
SETTINGS = Settings(3, mu_yz=0.5, keep_x=12, keep_y=0.2)


def ld_features(seed, n):
    """Packed, and as plain means. Some take two or three digits, and some have a half as a fill."""
    rng = np.random.default_rng(seed)
    block = rng.permutation(np.r_[np.arange(401), np.repeat([3, 4, 90], [9, 140, 2])])
    copies, fill = rng.integers(-1, 3, (len(block), n), np.int8), rng.integers(0, 5, len(block)) / 2
    values = np.where(copies < 0, fill[:, None], copies)
    means = np.array([values[block == each].mean(axis=0) for each in range(401)], np.float32)
    return Calls.pack(copies).block_means(block, fill), means


@settings(max_examples=10)
@given(seeds, st.sampled_from([1, 7, 64, 128, 129, 300]))
def test_packed_features_read_as_the_array_of_means(seed, n):
    packed, means = ld_features(seed, n)
    subjects = np.random.default_rng(seed).integers(0, n, 5)
    for index in (slice(None), 4, slice(2, 9), [90, 3], np.ix_([4, 0], subjects), (slice(None), 0), means[:, 0] > 1):
        assert_array_equal(packed[index], means[index])
    assert_array_equal(packed.of_subjects(subjects), means[:, subjects])


@pytest.mark.parametrize("changes", [{}, {"keep_x": None, "lambda_x": 0.09}, {"keep_x": None}, {"screen_x": 99}])
def test_a_bootstrap_of_packed_features_fits_as_the_array_does(monkeypatch, changes):
    (packed, means), (_, y, z), rng = ld_features(0, 150), factor_blocks(0, n=150), np.random.default_rng(0)
    problem = as_problem({"a": means.T.astype(float)}, y, z, covariates=rng.standard_normal((150, 2)))
    rows, chosen = np.sort(rng.integers(0, 150, 150)), replace(SETTINGS, **changes)
    expected = Fit(Sample(problem, rows, True), chosen)
    summary = summarise(expected).blocks["a"]
    as_if_large(monkeypatch)
    found = Fit(Sample(replace(problem, x={"a": Store(packed)}), rows, True), chosen)
    assert_allclose(found.scores("x"), expected.scores("x"), atol=2e-3)
    assert_allclose(found.model.blocks["a"].scaler.slopes, expected.model.blocks["a"].scaler.slopes, atol=1e-5)
    for name, value in vars(summarise(found).blocks["a"]).items():
        assert_allclose(value, getattr(summary, name), rtol=1e-3)


@pytest.mark.parametrize("gram_up_to", [0, 3000])
@pytest.mark.parametrize("changes", [{}, {"keep_x": None, "lambda_x": 0.07}], ids=["keep", "lambda"])
def test_earlier_fits_change_no_bit_of_a_later_one(monkeypatch, changes, gram_up_to):
    as_if_large(monkeypatch)
    monkeypatch.setattr("smsma_viz.model.stores.store.GRAM_UP_TO", gram_up_to)
    (_, y, z), chosen = factor_blocks(1, n=150), replace(SETTINGS, **changes)
    problem = replace(as_problem({}, y, z), x={"a": Store(ld_features(1, 150)[0])})
    first, used = Fit(Sample(problem, problem.rows, True), chosen), problem.whole(True)
    for moved in ({"mu_yz": 0.4}, {"keep_x": 30}, {"keep_y": None}, {"keep_y": 0.3}):
        Fit(used, replace(SETTINGS, **moved))
    later = Fit(used, chosen)
    for side in "xy":
        assert_array_equal(later.scores(side), first.scores(side))


@settings(max_examples=10)
@given(seeds, st.sampled_from(DEFLATIONS), st.sampled_from([0, 1]))
def test_each_start_is_the_leading_singular_vector(seed, deflation, strength):
    x, y, z = factor_blocks(seed, n=210, strength=strength)
    sample = as_problem(x, y, z, covariates=x["b"][:, :2]).whole(True)
    solver = Solver(sample, replace(SETTINGS, deflation=deflation))
    for _ in solver.components():
        expected = np.linalg.eigh(sum(block.outer(np.eye(210)) for block in solver.y.blocks))[1][:, -1]
        assert abs(solver.y.leading_direction() @ expected) > 1 - 1e-7


@settings(max_examples=10)
@given(seeds)
def test_missing_cells_get_the_least_squares_fit_even_where_a_site_has_no_value(seed):
    rng = np.random.default_rng(seed)
    site, counts = np.arange(80) % 8, rng.integers(1, 3, 80) * (np.arange(80) < 70.0)
    covariates = np.column_stack([np.eye(8)[site][:, 1:], rng.standard_normal(80)])
    design = Design.learn(covariates.repeat(counts, axis=0)).columns(covariates)
    values = np.where(rng.random((5, 80)) < np.linspace(0.05, 0.7, 5)[:, None], np.nan, rng.normal(9, 1, (5, 80)))
    values[0, site == 3] = np.nan
    terms = np.column_stack([np.full(80, counts.sum() ** -0.5), design])
    for row, found in zip(values, filled(values, np.arange(5), counts.astype(float), design), strict=True):
        known = np.arange(80).repeat(counts * ~np.isnan(row))
        fit = terms @ np.linalg.lstsq(terms[known], row[known], rcond=1e-6)[0]
        assert_allclose(found, np.where(np.isnan(row), fit, row), atol=1e-6)


@pytest.mark.parametrize("width", [30, 900])
def test_ridge_without_a_gram_matrix_predicts_as_the_exact_one(monkeypatch, width):
    x, y, z = factor_blocks(0, n=600, widths=(2, 2, width, 20), strength=0.3)
    problem, held_out = as_problem({}, y, z, covariates=x["a"]), np.arange(60)
    sample = without(problem, held_out).whole(True)
    exact = ridge(problem, sample, held_out, sample.z[:, None])[:, 0]
    monkeypatch.setattr("smsma_viz.evaluation.spectrum.EXACT_UP_TO", 0)
    assert np.corrcoef(ridge(problem, sample, held_out, sample.z[:, None])[:, 0], exact)[0, 1] > 0.995
