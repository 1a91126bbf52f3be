"""The step ``w = unit(shrink(unit(X'v), lambda))``, ``t = X w`` of one block, reading as little of X as it can."""

from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.model.deflation import dot
from smsma_viz.model.penalties import Shrinkage, find_threshold, shrink
from smsma_viz.model.stores.rows import add_rows
from smsma_viz.model.stores.screening import Coarse, ScaledValues, Screening, evaluate, new_screen

IMPLICIT = -1  # the count of weights where the Gram matrix gave the score and no weight was formed
GRAM_ROUND_OFF = 1e-3  # of the longest feature's square; under it, only the features can tell the gradient's length
FIRST_DROP = 0.03  # the most by which a step expects the threshold to have fallen
LOWER_FLOOR = 0.85  # the factor by which a floor falls when it proves too high
LEAST_FLOOR = 0.01  # of the longest feature; from there a floor falls to 0


class SparseWeights(NamedTuple):
    """The w of a step, and how it came about."""

    features: np.ndarray | None
    """Indices of the non-zero weights; None for dense weights, which are ``unit(X' direction)``."""
    weights: np.ndarray
    direction: np.ndarray
    """The unit target."""
    threshold: float
    largest: float
    """The largest size in ``X' direction``."""


class Stepper:
    """Takes one fit's steps in one block. What it remembers saves reading, and changes no answer."""

    def __init__(self, block: ScaledValues, coarse: Coarse, gram: np.ndarray, rule: Shrinkage) -> None:
        self._screen = new_screen(len(block.values), len(block.rows))
        self._arguments = block, coarse, gram, rule, self._screen
        self._count = 0

    def step(self, target: np.ndarray) -> np.ndarray:
        """``X w``, for a target that is free of the intercept and covariates. The caller removes those from it."""
        score = np.zeros(len(target))
        self._count = _step(*self._arguments, target, score)
        return score

    def weights(self) -> SparseWeights:
        """Those of the last step."""
        screen, count = self._screen, self._count
        features = None if count == IMPLICIT else screen.features[:count].astype(np.intp)
        weights = screen.gradient[: max(count, 0)].copy()
        threshold, largest = screen.ledger["threshold"], screen.ledger["largest"]
        return SparseWeights(features, weights, screen.direction.copy(), threshold, largest)


@compiled(fastmath=True)
def _step(
    block: ScaledValues,
    coarse: Coarse,
    gram: np.ndarray,
    rule: Shrinkage,
    screen: Screening,
    target: np.ndarray,
    score: np.ndarray,
) -> int:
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
    for i in range(len(gram)):
        combined[i] = dot(gram[i], by_subject)
    squares = dot(combined, by_subject)
    norm = np.sqrt(squares) if squares > GRAM_ROUND_OFF * block.longest**2 else 0.0
    if norm > 0 and rule.lam == 0 and not rule.keep:
        for i in range(len(rows)):
            score[i] = combined[rows[i]] / norm
        return IMPLICIT

    narrow = np.empty(n_subjects, block.values.dtype)
    for i in range(n_subjects):
        narrow[i], combined[i] = by_subject[i], 0.0
    count = _select(block, coarse, screen, rule, narrow, norm, moved)
    add_rows(block.values, block.centre, block.inverse_scale, screen.features, count, screen.gradient, combined)
    for i in range(len(rows)):
        score[i] = combined[rows[i]]
    return count


@inner(fastmath=True)
def _select(
    block: ScaledValues,
    coarse: Coarse,
    screen: Screening,
    rule: Shrinkage,
    target: np.ndarray,
    norm: float,
    moved: float,
) -> int:
    """Leave the weights in the screen. `norm` is the gradient's length, or 0 where it is not known."""
    ledger = screen.ledger
    floor = min(ledger["pivot"], block.longest)
    floor -= min(moved * block.longest, FIRST_DROP * floor)
    if not rule.keep:
        was_capped = ledger["threshold"] > ledger["pivot"]
        floor = min(floor, rule.lam * norm) if was_capped else rule.lam * norm
    while True:
        count = evaluate(block, coarse, screen, rule.forced, target, floor)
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
