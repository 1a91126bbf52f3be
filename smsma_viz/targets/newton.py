"""Newton's method under a weak normal prior, which keeps coefficients finite under separation."""

from collections.abc import Callable

import numpy as np

PRIOR_SD = 2.5  # on a standardised predictor's coefficient: weak beside data, decisive under separation
INTERCEPT_PRECISION = 1e-3  # it matters only where the training rows lack a group
MOST_STEPS, MOST_HALVINGS, SETTLED = 100, 30, 1e-6

Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""From coefficients to the log likelihood, its gradient and the information matrix."""


def most_probable(likelihood: Likelihood, precision: np.ndarray) -> np.ndarray:
    """The posterior mode, for a prior with mean 0 and this precision on each coefficient."""
    coefficients = np.zeros(len(precision))
    best, gradient, information = likelihood(coefficients)
    for _ in range(MOST_STEPS):
        step = np.linalg.solve(information + np.diag(precision), gradient - precision * coefficients)
        if np.abs(step).max(initial=0) < SETTLED:
            break
        for _ in range(MOST_HALVINGS):
            trial = coefficients + step
            value, gradient, information = likelihood(trial)
            value -= precision @ trial**2 / 2
            if value >= best - 1e-9:
                break
            step /= 2
        coefficients, best = trial, value
    return coefficients
