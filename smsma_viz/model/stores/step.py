"""The step ``w = unit(shrink(unit(X'v), lambda))``, ``t = X w`` of one block, reading as little of X as it can."""

from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.model.deflation import dot
from smsma_viz.model.penalties import Shrinkage, find_threshold, shrink
from smsma_viz.model.stores.rows import add_rows
from smsma_viz.model.stores.screening import ScaledValues, Screening, evaluate, new_screen

IMPLICIT = -1  # the count of weights where the Gram matrix gave the score and no weight was formed
GRAM_ROUND_OFF = 1e-3  # of the longest feature's square; under it, only the features can tell the gradient's length
FIRST_DROP = 0.03  # the most by which a step expects the threshold to have fallen
LOWER_FLOOR = 0.85  # the factor by which a floor falls when it proves too high
LEAST_FLOOR = 0.01  # of the longest feature; from there a floor falls to 0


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

    def __init__(self, block: ScaledValues, rule: Shrinkage) -> None:
        self._block, self._rule, self._screen = block, rule, new_screen(len(block.values), len(block.rows))
        self._count, self._score = 0, np.zeros(len(block.rows))

    def step(self, target: np.ndarray) -> np.ndarray:
        """``X w``, for a target that is free of the intercept and covariates. The caller removes those from it."""
        self._score = np.zeros(len(target))
        self._count = _step(self._block, self._screen, self._rule, target, self._score)
        return self._score

    def snapshot(self, deflated_score: np.ndarray) -> BlockStep:
        screen, count = self._screen, self._count
        features = None if count == IMPLICIT else screen.features[:count].astype(np.intp)
        weights, sizes = screen.gradient[: max(count, 0)].copy(), (screen.ledger["threshold"], screen.ledger["largest"])
        return BlockStep(features, weights, screen.direction.copy(), self._score, deflated_score, *sizes)


@compiled(fastmath=True)
def _step(block: ScaledValues, screen: Screening, rule: Shrinkage, target: np.ndarray, score: np.ndarray) -> int:
    """Write the score, and return the number of weights left in the screen."""
    rows, n_subjects = block.rows, block.values.shape[1]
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

    combined = np.zeros(n_subjects)
    for i in range(len(block.gram)):
        combined[i] = dot(block.gram[i], by_subject)
    squares = dot(combined, by_subject)
    norm = np.sqrt(squares) if squares > GRAM_ROUND_OFF * block.longest**2 else 0.0
    if norm > 0 and rule.lam == 0 and not rule.keep:
        for i in range(len(rows)):
            score[i] = combined[rows[i]] / norm
        return IMPLICIT

    narrow = np.empty(n_subjects, block.values.dtype)
    for i in range(n_subjects):
        narrow[i], combined[i] = by_subject[i], 0.0
    count = _select(block, screen, rule, narrow, norm, moved)
    add_rows(block.values, block.centre, block.inverse_scale, screen.features, count, screen.gradient, combined)
    for i in range(len(rows)):
        score[i] = combined[rows[i]]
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
