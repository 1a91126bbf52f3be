"""Eigenvectors of ``X X'`` from a few passes over X, with nothing stored that is subjects x subjects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

Outer = Callable[[np.ndarray], np.ndarray]
"""Multiplies vectors (rows x k) by one block's ``X X'``."""

NOTHING_NEW = 1e-8  # of a vector's length


@dataclass(frozen=True)
class Subspace:
    """Orthonormal vectors, and each block's products with them, so that any blend's are known without a pass."""

    basis: np.ndarray
    """Vectors x rows."""
    products: tuple[np.ndarray, ...]

    @classmethod
    def empty(cls, n_rows: int, n_blocks: int) -> Self:
        return cls(np.zeros((0, n_rows)), (np.zeros((0, n_rows)),) * n_blocks)

    def extended(self, vectors: np.ndarray, outers: Sequence[Outer]) -> Self:
        """With what these vectors (k x rows) add, at one pass over each block. Itself, where they add nothing."""
        lengths = np.linalg.norm(vectors, axis=1)
        new = vectors[lengths > 0] / lengths[lengths > 0, None]
        for _ in range(2):  # A short rest is left with round-off.
            _, sizes, axes = np.linalg.svd(new - new @ self.basis.T @ self.basis, full_matrices=False)
            new = axes[sizes > NOTHING_NEW]
        if not len(new):
            return self
        products = (np.vstack([known, outer(new.T).T]) for known, outer in zip(self.products, outers, strict=True))
        return type(self)(np.vstack([self.basis, new]), tuple(products))

    def blended(self, blends: np.ndarray) -> Self:
        """The smaller space of these blends (k x vectors)."""
        axes = np.linalg.qr(blends.T)[0].T
        return type(self)(axes @ self.basis, tuple(axes @ each for each in self.products))
