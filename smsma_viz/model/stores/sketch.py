"""Whole gradients that are already known, from which the gradients of nearby targets follow.

A gradient is linear in its target, and the targets of a fit, and of the fits at neighbouring settings, span few
directions. So each pass over a block is kept. A new target is a blend of the known directions and a rest, and the
rest moves a feature's gradient by no more than its length times the feature's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled

FADING = 0.95  # of a direction's use, with each estimate
NEGLIGIBLE = 0.1  # a direction that would shorten the rest by less than this share, in squares, is not read


class Known(NamedTuple):
    """Never changed, so that fits on several threads can start from the same."""

    directions: np.ndarray
    """Orthonormal rows."""
    gradients: tuple[np.ndarray, ...]
    use: np.ndarray
    """Each direction's part in the latest targets. The least used one makes room for a new one."""


class Sketch:
    """One fit's knowledge of one block. `gradient` makes a pass, and `keep` is told of all that is learned."""

    def __init__(
        self,
        known: Known,
        room: int,
        gradient: Callable[[np.ndarray], np.ndarray],
        keep: Callable[[Known], None] | None,
    ) -> None:
        self._known, self._room, self._gradient, self._keep = known, room, gradient, keep
        self._products = np.zeros((0, 0))

    def unknown_part(self, target: np.ndarray) -> float:
        """The length of the rest, for a unit target; infinite where nothing is known."""
        return float(np.linalg.norm(self._split(target)[1])) if self._known.gradients else np.inf

    def estimate(self, target: np.ndarray) -> tuple[np.ndarray, float]:
        """The gradient of the known part of a unit target, and the length of the rest."""
        known, (parts, rest) = self._known, self._split(target)
        self._hold(known._replace(use=FADING * known.use + parts**2))
        order = np.argsort(parts**2)
        left_out = np.cumsum(parts[order] ** 2)
        is_read = left_out > NEGLIGIBLE * (rest @ rest)
        total = np.zeros_like(known.gradients[0])
        for number in order[is_read]:
            _add(known.gradients[number], total.dtype.type(parts[number]), total)
        return total, float(np.sqrt(rest @ rest + left_out[~is_read].max(initial=0)))

    def learn(self, target: np.ndarray, round_off: float) -> None:
        """Make a pass, unless the unit target is known but for `round_off`."""
        if self.unknown_part(target) <= round_off:
            return
        if len(self._known.use) >= self._room:
            known = self._known
            kept = np.delete(np.arange(len(known.use)), (known.use + self._split(target)[0] ** 2).argmin())
            self._known = Known(known.directions[kept], tuple(known.gradients[k] for k in kept), known.use[kept])
            self._products = self._products[np.ix_(kept, kept)] if len(self._products) else self._products
        rest = self._split(self._split(target)[1])[1]  # twice, as a short rest is left with round-off
        known, direction = self._known, rest / np.linalg.norm(rest)
        directions, use = np.vstack([known.directions, direction]), np.r_[known.use, rest @ rest]
        self._hold(Known(directions, (*known.gradients, self._gradient(direction)), use))

    def length(self, target: np.ndarray, round_off: float) -> float:
        """Of a unit target's whole gradient, but for `round_off`. The sketch must have started empty."""
        self.learn(target, round_off)
        gradients = self._known.gradients
        for new in range(len(self._products), len(gradients)):
            self._products = np.pad(self._products, (0, 1))
            self._products[new] = self._products[:, new] = [each @ gradients[new] for each in gradients[: new + 1]]
        parts = self._known.directions @ target
        return float(np.sqrt(max(parts @ self._products @ parts, 0)))

    def _split(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = self._known.directions @ target
        return parts, target - parts @ self._known.directions

    def _hold(self, known: Known) -> None:
        self._known = known
        if self._keep:
            self._keep(known)


def nothing_known(n_rows: int) -> Known:
    return Known(np.zeros((0, n_rows)), (), np.zeros(0))


@compiled(fastmath=True)
def _add(gradient: np.ndarray, factor: float, total: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += factor * gradient[j]
