"""Fits whose sizes fall on and around the kernels' group, tile and unrolling edges. Run with bounds checked."""

import numpy as np
import pytest

from smsma_viz.model.deflation import Deflation
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings
from smsma_viz.model.stores import store
from tests.arrays import as_if_large, as_problem, factor_blocks

SETTINGS = [
    {},
    {"keep_x": 1, "keep_y": 5},
    {"lambda_x": 0.08, "lambda_y": 1, "penalty": "scad", "forced_x": [0]},
    {"keep_x": 0.9, "lambda_y_super": 0.7, "screen_y": 2, "n_nested": 2},
]

if __name__ == "__main__":
    with pytest.raises(IndexError):  # The check is on.
        Deflation(np.ones((1, 3)), np.ones((1, 3))).of_score(np.ones(3), out=np.ones(2))
    store.LARGE_FROM = 0
    for n_subjects, widths in [(7, (1, 31, 3, 33)), (12, (256, 32, 255, 2)), (21, (257, 600, 4, 129))]:
        x, y, z = factor_blocks(0, n=n_subjects, widths=widths)
        x["a"][0, 0] = np.nan
        sample = as_problem(x, y, z).whole(scale=True)
        for settings in SETTINGS:
            fit = Fit(sample, Settings(3, mu_yz=0.3, **settings))
            assert all(np.isfinite(scores).all() for scores in fit.nested_scores().values())
    as_if_large(pytest.MonkeyPatch())
    for n_subjects in (7, 21):
        x, y, z = factor_blocks(0, n=n_subjects, widths=(33, 31, 66, 5))
        for settings in SETTINGS:
            Fit(as_problem(x, y, z).whole(scale=True), Settings(3, mu_yz=0.3, **settings))
