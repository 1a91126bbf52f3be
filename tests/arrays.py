"""Small synthetic arrays for the model's and the evaluation's tests."""

import numpy as np

from smsma_viz.model.problem import Problem
from smsma_viz.model.stores.store import Store
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.continuous import Continuous


def as_problem(x, y, z=None, diagnosis=None, covariates=None, groups=None):
    n = len(next(iter((x | y).values())))
    x, y = ({name: Store(values.T) for name, values in side.items()} for side in (x, y))
    covariates = np.zeros((n, 0)) if covariates is None else covariates
    targets = {} if diagnosis is None else {"diagnosis": Binary(diagnosis)}
    if z is not None:
        targets["outcome"] = Continuous(z, weighted_by=targets.get("diagnosis"))
    return Problem(x, y, np.arange(n), covariates, targets, groups)


def as_if_large(patch):
    """Make small blocks take every path of a large cohort's, with a sketch that soon overflows."""
    values = {
        "model.stores.store": {"LARGE_FROM": 0, "SMALL_COHORT": 0, "GRAM_UP_TO": 0, "MOST_KNOWN": 8},
        "model.stores.step": {"LEAST_ALLOWED": 0},
        "model.side": {"DENSE_START_UP_TO": 0},
        "core.threads": {"PART": 20_000},
    }
    for module, constants in values.items():
        for name, value in constants.items():
            patch.setattr(f"smsma_viz.{module}.{name}", value)


def factor_blocks(seed, n=60, widths=(40, 25, 90, 30), strength=1.0):
    """Two blocks a side and an outcome that share two factors."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, 2)) * [1.5, 1] * strength
    blocks = [
        factors @ (rng.standard_normal((2, width)) * (rng.random((2, width)) < 0.3)) + rng.standard_normal((n, width))
        for width in widths
    ]
    z = factors @ [0.5, 1] + 0.5 * rng.standard_normal(n)
    return {"a": blocks[0], "b": blocks[1]}, {"c": blocks[2], "d": blocks[3]}, z
