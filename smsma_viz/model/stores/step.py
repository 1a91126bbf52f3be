"""The step ``w = unit(shrink(unit(X'v), lambda))``, ``t = X w`` of one block, reading as little of X as it can."""

from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.model.deflation import dot
from smsma_viz.model.penalties import Shrinkage, find_threshold, shrink
from smsma_viz.model.stores.rows import add_rows, lay_out
from smsma_viz.model.stores.screening import STALE, SWEEP_SHARE, ScaledValues, Screening, evaluate, new_screen, tighten
from smsma_viz.model.stores.sketch import Sketch

IMPLICIT = -1  # the count of weights where the Gram matrix gave the score and no weight was formed
GRAM_ROUND_OFF = 1e-3  # of the longest feature's square; under it, only the features can tell the gradient's length
FIRST_DROP = 0.03  # the most by which a step expects the threshold to have fallen
LOWER_FLOOR = 0.85  # the factor by which a floor falls when it proves too high
LEAST_FLOOR = 0.01  # of the longest feature; from there a floor falls to 0
# With a sketch, as shares of the features:
BEFORE_ESTIMATE = 1 / 50  # the evaluations that are spent before it is asked
BEFORE_PASS = 1 / 16  # those that its estimate may leave, before a pass is made
UNLIMITED = 1e9
LEAST_ALLOWED = 4_000_000  # values; reading them takes no longer than asking the sketch
NEARLY_KEPT = 1.25  # the features that are usually due, for each one kept


class BlockStep(NamedTuple):
    """One block's part in one component."""

    features: np.ndarray | None
    """Indices of the non-zero weights; None for dense weights, which are ``unit(X' direction)``."""
    weights: np.ndarray
    direction: np.ndarray
    """The deflated unit target that gave the weights."""
    undeflated: np.ndarray
    score: np.ndarray
    threshold: float
    largest: float
    """The largest size in ``X' direction``."""


class Stepper:
    """Takes one fit's steps in one block. What it remembers saves reading, and changes no answer."""

    def __init__(self, block: ScaledValues, rule: Shrinkage, sketch: Sketch | None = None) -> None:
        self._block, self._rule, self._screen = block, rule, new_screen(block)
        self._count, self._score, self._sketch = 0, np.zeros(len(block.rows)), sketch
        if len(block.coarse.tiles):
            self._screen.ledger["allowed"] = SWEEP_SHARE * len(block.centre)

    def step(self, target: np.ndarray) -> np.ndarray:
        """``X w``, for a target that is free of the intercept and covariates. The caller removes those from it."""
        self._score = np.zeros(len(target))
        if self._sketch and target.any():
            self._count = self._sketched_step(self._sketch, target)
        else:
            self._count = _step(self._block, self._screen, self._rule, target, 0.0, self._score)
        return self._score

    def _sketched_step(self, sketch: Sketch, target: np.ndarray) -> int:
        """With the bounds as they are; if they are stale, with the sketch's; if those are too loose, after a pass."""
        block, screen, rule = self._block, self._screen, self._rule
        direction = target / np.linalg.norm(target)
        norm = 0.0 if rule.keep or len(block.gram) else sketch.length(direction, block.noise)
        screen.ledger["usual"] = NEARLY_KEPT * max(rule.keep, self._count)

        def attempt(share: float) -> int:
            screen.ledger["allowed"] = max(share * len(block.centre), LEAST_ALLOWED / len(target))
            return _step(block, screen, rule, target, norm, self._score)

        def renew() -> None:
            gradient, error = sketch.estimate(direction)
            tighten(screen, gradient, 1 / block.longest, error)

        if (count := attempt(BEFORE_ESTIMATE)) != STALE:
            return count
        if sketch.unknown_part(direction) < screen.ledger["pivot"] / block.longest:
            renew()
            if (count := attempt(BEFORE_PASS)) != STALE:
                return count
        sketch.learn(direction, block.noise)
        renew()
        return attempt(UNLIMITED)

    def snapshot(self, deflated_score: np.ndarray) -> BlockStep:
        screen, count = self._screen, self._count
        features = None if count == IMPLICIT else screen.features[:count].astype(np.intp)
        weights, sizes = screen.gradient[: max(count, 0)].copy(), (screen.ledger["threshold"], screen.ledger["largest"])
        return BlockStep(features, weights, screen.direction.copy(), self._score, deflated_score, *sizes)


@compiled(fastmath=True)
def _step(
    block: ScaledValues, screen: Screening, rule: Shrinkage, target: np.ndarray, known_norm: float, score: np.ndarray
) -> int:
    """Write the score, and return the number of weights left in the screen. `known_norm` is as in `_select`."""
    rows, n_subjects = block.rows, block.stored.values.shape[1]
    length = np.sqrt(dot(target, target))
    if block.longest == 0 or length == 0:
        return 0
    by_subject, moved = np.zeros(n_subjects), 0.0
    for i in range(len(rows)):
        entry = target[i] / length
        moved += (entry - screen.direction[i]) ** 2
        screen.direction[i] = entry
        by_subject[rows[i]] += entry
    moved = np.sqrt(moved)
    screen.ledger["path"] += moved

    combined = np.zeros((1, n_subjects))
    for i in range(len(block.gram)):
        combined[0, i] = dot(block.gram[i], by_subject)
    squares = dot(combined[0], by_subject)
    norm = np.sqrt(squares) if squares > GRAM_ROUND_OFF * block.longest**2 else known_norm
    count = IMPLICIT
    if norm == 0 or rule.lam or rule.keep:
        lay_out(block.stored, by_subject, screen.room[-1])
        count = _select(block, screen, rule, screen.room[-1], norm, moved)
        for i in range(n_subjects):
            combined[0, i] = 0
        weights, norm = screen.gradient.reshape(1, -1), 1.0
        add_rows(
            block.stored, block.centre, block.inverse_scale, screen.features, count, weights, screen.room, combined
        )
    for i in range(len(rows)):
        score[i] = combined[0, rows[i]] / norm
    return count


@inner(fastmath=True)
def _select(
    block: ScaledValues, screen: Screening, rule: Shrinkage, target: np.ndarray, norm: float, moved: float
) -> int:
    """Leave the weights in the screen. `norm` is the gradient's length, or 0 where it is not known."""
    ledger = screen.ledger
    floor = min(ledger["pivot"], block.longest)
    floor -= min(moved * block.longest, FIRST_DROP * floor)
    if not rule.keep:
        was_capped = ledger["threshold"] > ledger["pivot"]
        floor = min(floor, rule.lam * norm) if was_capped else rule.lam * norm
    while True:
        count = evaluate(block, screen, rule.forced, target, floor)
        if count == STALE:
            return STALE
        if norm == 0 and not rule.keep:
            norm = np.sqrt(dot(screen.gradient[:count], screen.gradient))
        threshold, pivot, largest = find_threshold(rule, screen.features, screen.gradient, count, norm)
        if pivot >= floor:
            break
        floor = max(pivot, LOWER_FLOOR * floor if floor > LEAST_FLOOR * block.longest else 0.0)
    ledger["threshold"], ledger["pivot"], ledger["largest"] = threshold, pivot, largest
    if largest <= block.noise * block.longest:
        return 0
    return shrink(rule, screen.features, screen.gradient, count, threshold)
