"""Which components of two fits to the same features are the same pattern."""

import numpy as np

from smsma_viz.model.fitted import Model


def arrangement(reference: Model, model: Model) -> np.ndarray:
    """The model's components x the reference's: 1 for a pair, -1 for a pair of opposite signs, and otherwise 0."""
    from scipy.optimize import linear_sum_assignment

    likeness = np.zeros((reference.n_components, model.n_components))
    for name, block in model.blocks.items():
        original = reference.blocks[name]
        _, ours, theirs = np.intersect1d(block.scaler.features, original.scaler.features, True, return_indices=True)
        likeness += (original.weights[theirs] * original.super_weights).T @ (block.weights[ours] * block.super_weights)
    targets, sources = linear_sum_assignment(np.abs(likeness), maximize=True)
    arrange = np.zeros(likeness.T.shape)
    arrange[sources, targets] = np.where(likeness[targets, sources] < 0, -1, 1)
    return arrange
