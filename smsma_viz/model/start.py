"""The start of each component: the leading left singular vector of a side's deflated blocks, side by side."""

from collections.abc import Sequence

import numpy as np

from smsma_viz.model.deflation import Deflation
from smsma_viz.model.krylov import Outer, Subspace

AT_ONCE = 3  # vectors, which cost a pass little more than one does
ACCURACY = 1e-4  # the angle by which the start may be off
MOST_VECTORS, VECTORS_KEPT = 45, 12
MOST_PASSES = 300


def first_search(outers: Sequence[Outer], n_rows: int, round_off: float) -> Subspace:
    """The space that holds the start of the first component."""
    noise = np.random.default_rng(0).standard_normal((AT_ONCE, n_rows))
    nothing = Deflation(np.zeros((0, n_rows)), np.zeros((0, n_rows)))
    space = Subspace.empty(n_rows, len(outers)).extended(noise, outers)
    return leading_vector(space, outers, [nothing] * len(outers), round_off)[1]


def leading_vector(
    space: Subspace, outers: Sequence[Outer], deflations: Sequence[Deflation], round_off: float
) -> tuple[np.ndarray, Subspace]:
    """By Davidson's method; and the space that was searched, from which the next component's needs few passes.

    `outers` are of the blocks before `deflations`. With the removed directions in the space, it holds what they do.
    """
    removed = np.vstack([each.removed for each in deflations])
    space = space.extended(removed, outers)
    for _ in range(MOST_PASSES):
        basis, blocks = space.basis, list(zip(space.products, deflations, strict=True))
        lefts = [np.eye(len(basis)) - (basis @ each.removed.T) @ (each.dual @ basis.T) for each in deflations]
        wholes = [basis @ products.T for products in space.products]
        sizes, blends = np.linalg.eigh(sum(left @ whole @ left.T for left, whole in zip(lefts, wholes, strict=True)))
        sizes, blends = sizes[::-1], blends.T[::-1]
        vectors = blends[:AT_ONCE] @ basis
        residuals = -sizes[:AT_ONCE, None] * vectors
        for left, (products, deflation) in zip(lefts, blocks, strict=True):
            product = blends[:AT_ONCE] @ left @ products
            residuals += product - product @ deflation.dual.T @ deflation.removed
        enough = max(ACCURACY * (sizes[0] - sizes[1]), round_off * np.sum(wholes, axis=0).diagonal().max())
        if np.linalg.norm(residuals[0]) <= enough:
            break
        if len(basis) >= MOST_VECTORS + len(removed):
            space = space.blended(np.vstack([blends[:VECTORS_KEPT], removed[removed.any(axis=1)] @ basis.T]))
        space = space.extended(residuals, outers)
    return vectors[0], space
