"""What has been removed from a block. It is applied to targets and scores, so the block itself never changes."""

from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner

NOTHING_LEFT = 1e-18  # of a vector's sum of squares


class Deflation(NamedTuple):
    """The unit directions removed, as rows: the deflated block is ``(I - removed' dual) X``."""

    removed: np.ndarray
    dual: np.ndarray

    def of_target(self, target: np.ndarray) -> np.ndarray:
        """The target that gives X the gradient which `target` gives the deflated block."""
        _subtract(self.dual, self.removed, target, left := np.empty(len(target)))
        return left

    def of_score(self, score: np.ndarray, out: np.ndarray) -> None:
        """Write the deflated block's score, from X's score with the same weights."""
        _subtract(self.removed, self.dual, score, out)

    def then(self, direction: np.ndarray) -> "Deflation":
        """With one more unit direction removed. A zero one removes nothing, but keeps one row per component."""
        dual = direction - (self.removed @ direction) @ self.dual
        return Deflation(np.vstack([self.removed, direction]), np.vstack([self.dual, dual]))


@inner(fastmath=True)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled(fastmath=True)
def _subtract(along: np.ndarray, measure: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """``out = vector - along' (measure vector)``, or 0 where that is only round-off."""
    for i in range(len(vector)):
        out[i] = vector[i]
    for k in range(len(along)):
        size, row = dot(measure[k], vector), along[k]
        for i in range(len(vector)):
            out[i] -= size * row[i]
    if dot(out, out) <= NOTHING_LEFT * dot(vector, vector):
        for i in range(len(vector)):
            out[i] = 0
