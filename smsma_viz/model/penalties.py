"""Thresholds and shrinkage, for features and for super weights alike."""

from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.model.settings import PENALTIES, Settings

LASSO, SCAD, MCP = map(PENALTIES.index, ("lasso", "scad", "mcp"))
NOTHING_FORCED = np.zeros(0, np.intp)
LEAST_TIE = 1e-8


class Shrinkage(NamedTuple):
    """The method's `shrink` and its lambda, for one block or for one side's super weights."""

    penalty: int
    eta: float
    lam: float
    keep: int
    """0 where lambda decides."""
    forced: np.ndarray
    """Indices of the features that are never shrunk."""
    is_forced: np.ndarray
    """The same as a mask over all features."""
    tie: float
    """Sizes this close to the largest, relatively, count as equal to it."""


def make_rule(
    settings: Settings, size: int, lam: float = 0, keep: int = 0, forced: np.ndarray = NOTHING_FORCED, noise: float = 0
) -> Shrinkage:
    """The rule for `size` features whose gradients carry `noise`, relatively."""
    is_forced = np.zeros(size, bool)
    is_forced[forced] = True
    keep = int(keep) if keep + len(forced) < size else 0
    penalty, tie = PENALTIES.index(settings.penalty), max(noise / 10, LEAST_TIE)
    return Shrinkage(penalty, settings.penalty_shape, float(lam), keep, forced, is_forced, tie)


def sparse_unit(rule: Shrinkage, gradient: np.ndarray) -> np.ndarray:
    """``unit(shrink(unit(gradient), lambda))``, for a whole gradient that is not 0."""
    size = len(gradient)
    numbers, packed, weights = np.arange(size, dtype=np.uint32), gradient.copy(), np.zeros(size)
    threshold, _, _ = find_threshold(rule, numbers, packed, size, float(np.linalg.norm(gradient)))
    count = shrink(rule, numbers, packed, size, threshold)
    weights[numbers[:count]] = packed[:count]
    return weights


@inner(fastmath=True)
def nth_largest(sizes: np.ndarray, count: int, rank: int) -> float:
    """Quickselect among the first `count` sizes, which it overwrites; `rank` counts from 0.

    No loop branches on a size: the processor would guess wrong half of the time.
    """
    while True:
        first, middle, last = sizes[0], sizes[count // 2], sizes[count - 1]
        split = max(min(first, middle), min(max(first, middle), last))
        n_above = n_below = 0
        for i in range(count):
            n_above += sizes[i] > split
            n_below += sizes[i] < split
        if n_above <= rank < count - n_below:
            return split
        side, kept = 1.0 if rank < n_above else -1.0, np.uint64(0)
        for i in range(count):
            sizes[kept] = size = sizes[i]
            kept += np.uint64(side * size > side * split)
        if rank >= n_above:
            rank -= count - n_below
        count = np.int64(kept)  # type: ignore[assignment]


@compiled(fastmath=True)
def find_threshold(
    rule: Shrinkage, features: np.ndarray, gradient: np.ndarray, count: int, norm: float
) -> tuple[float, float, float]:
    """The threshold for part of a gradient whose whole length is `norm`, its pivot, and the largest size.

    The threshold is that of the whole gradient if the part holds every entry as large as the pivot.
    """
    largest = 0.0
    for i in range(count):
        largest = max(largest, abs(gradient[i]))
    pivot = rule.lam * norm
    if rule.keep:
        sizes = np.empty(count)
        free = 0
        for i in range(count):
            sizes[np.uint64(free)] = abs(gradient[i])
            free += not (len(rule.forced) > 0 and rule.is_forced[features[i]])
        pivot = nth_largest(sizes, free, rule.keep) if free > rule.keep else 0.0
    tied = largest * (1 - rule.tie)
    if pivot < tied:
        return pivot, pivot, largest
    second = 0.0
    for i in range(count):
        if second < abs(gradient[i]) < tied:
            second = abs(gradient[i])
    return (largest + second) / 2, second, largest


@compiled(fastmath=True)
def shrink(rule: Shrinkage, features: np.ndarray, gradient: np.ndarray, count: int, threshold: float) -> int:
    """Turn a gradient, in place, into unit-length weights with the zeros packed away; return how many remain."""
    kept, squares, forces = 0, 0.0, len(rule.forced) > 0
    for i in range(count):
        feature, value = features[i], gradient[i]
        features[np.uint64(kept)], gradient[np.uint64(kept)] = feature, value
        kept += abs(value) > (0.0 if forces and rule.is_forced[feature] else threshold)
    for i in range(kept):
        size = abs(gradient[i])
        limit = 0.0 if forces and rule.is_forced[features[i]] else threshold
        if rule.penalty == LASSO or (rule.penalty == SCAD and size <= 2 * limit):
            size -= limit
        elif rule.penalty == SCAD and size <= rule.eta * limit:
            size = ((rule.eta - 1) * size - rule.eta * limit) / (rule.eta - 2)
        elif rule.penalty == MCP and size <= rule.eta * limit:
            size = (size - limit) / (1 - 1 / rule.eta)
        gradient[i] = np.copysign(size, gradient[i])
        squares += size * size
    shorten = 1 / np.sqrt(squares)
    for i in range(kept):
        gradient[i] *= shorten
    return kept
