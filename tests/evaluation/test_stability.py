from dataclasses import replace

import numpy as np

from smsma_viz.core.progress import silent
from smsma_viz.evaluation.stability import bootstrap
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings
from smsma_viz.targets.intervals import bootstrap_counts
from tests.arrays import as_problem, factor_blocks

SETTINGS = Settings(n_components=2, keep_x=5, keep_y=5)


def test_components_that_trade_places_and_signs_are_matched():
    rng = np.random.default_rng(0)
    # Two equally strong factors, with features of both signs, so order and sign vary between bootstraps.
    signal = np.pad(rng.standard_normal((150, 2)).repeat(5, axis=1) * np.resize([2, -2], 10), [(0, 0), (0, 20)])
    problem = as_problem(*({name: signal + rng.standard_normal((150, 30))} for name in "xy"))
    fit = Fit(problem.whole(scale=True), SETTINGS)
    found = bootstrap(problem, fit, 40, 0, silent)
    for name, block in fit.model.blocks.items():
        weights = block.full(block.weights)
        np.testing.assert_allclose(found.frequency[name], weights != 0, atol=0.1)
        np.testing.assert_allclose(found.sign[name], np.sign(weights), atol=0.1)
        np.testing.assert_allclose(found.in_any[name], np.arange(30) < 10, atol=0.1)


def test_noise_is_unstable():
    problem = as_problem(*factor_blocks(0, widths=[300] * 4, strength=0))
    found = bootstrap(problem, Fit(problem.whole(scale=True), SETTINGS), 40, 0, silent)
    assert max(frequency.max() for frequency in found.frequency.values()) < 0.5


def test_frequencies_equal_those_of_refits_on_copied_families():
    (x, y, z), families = factor_blocks(0), np.arange(60) // 3
    problem, settings = as_problem(x, y, z, groups=families), replace(SETTINGS, mu_yz=0.5)
    found = bootstrap(problem, Fit(problem.whole(scale=True), settings), 6, 4, silent)
    selected = []
    for counts in bootstrap_counts(families, 6, np.random.default_rng(4)):
        sides = [{name: values.repeat(counts, axis=0) for name, values in side.items()} for side in (x, y)]
        block = Fit(as_problem(*sides, z.repeat(counts)).whole(scale=True), settings).model.blocks["c"]
        selected.append(block.full(block.weights).any(axis=1))
    np.testing.assert_allclose(found.in_any["c"], np.mean(selected, axis=0), atol=1e-6)
