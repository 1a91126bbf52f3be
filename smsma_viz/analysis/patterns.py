"""The activation pattern of a summed map (Haufe and others 2014): cov(feature, predicted score) / var(that score)."""

import numpy as np

from smsma_viz.model.fit import Fit, ratio
from smsma_viz.model.fitted import Model
from smsma_viz.model.summary import Summary


def pattern(fit: Fit, block: str, mix: np.ndarray) -> np.ndarray:
    """By feature. It takes the data: where a side has several blocks, no sum of loadings gives it."""
    fitted = fit.blocks[block]
    predicted = fit.scores(fitted.side) @ mix
    return fitted.scaled.gradients(ratio(predicted, predicted @ predicted)[:, None])[:, 0]


def pattern_from_loadings(
    model: Model, summary: Summary, loadings: dict[str, np.ndarray], block: str, mix: np.ndarray
) -> np.ndarray:
    """For a file that holds no patterns: each loading, weighted by its slope and its score's variance.

    Exact for a side of one block under canonical deflation, whose scores are orthogonal.
    """
    covariances, variance = {}, 0.0
    for name in model.names(model.blocks[block].side):
        explained = -np.diff(summary.blocks[name].residual_squares, prepend=summary.blocks[name].total_squares)
        slopes = mix * model.blocks[name].super_weights
        covariances[name] = slopes * ratio(explained, np.square(loadings[name]).sum(axis=0, dtype=float))
        variance += slopes @ covariances[name]
    return loadings[block] @ ratio(covariances[block], variance)
