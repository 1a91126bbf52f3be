"""Exact screening: find every feature whose gradient can reach a floor, without touching the others.

A feature's gradient at a unit target moves no further than the target does, times the feature's length. So each
feature keeps a bound from its last evaluation, and is due again only when the path that the target has since
travelled could have lifted it to the floor. When many fall due, all bounds are renewed: in a small cohort by a sweep
of an 8-bit copy, and in a large one from a `Sketch`.
"""

from typing import NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.model.stores.rows import TOGETHER, StoredValues, dots, room_for

GROUP = 32  # features that share one summary bound
TILE = 256  # features swept side by side
UNROLL = 4  # subjects swept at once
ROUNDING = 2e-5  # allowance for float32 sums, in units of the longest feature
SWEEP_SHARE = 1 / 24  # evaluating about this share of the features, scattered in memory, costs as much as a sweep
UNKNOWN = 1e9
STALE = -2  # in place of a count: too many features are due, and the caller is to renew the bounds
LEVELS = 252  # steps of the 8-bit copy between a feature's least and greatest value
LEVEL_ROUNDING = 0.01  # allowance, in such steps

# Since the last renewal: the path that the target has travelled, the usual number of features due, the evaluations
# spent beyond that, and those allowed. Then what `find_threshold` gave at the last step.
LEDGER = np.dtype([(name, float) for name in ("path", "usual", "spent", "allowed", "threshold", "pivot", "largest")])


class Coarse(NamedTuple):
    """An 8-bit copy of a block; empty where the block is small enough to read in full."""

    tiles: np.ndarray
    """Tiles x subjects (padded to UNROLL) x TILE."""
    step: np.ndarray
    error: np.ndarray
    """The length of what rounding took from each feature."""


NO_COARSE = Coarse(np.zeros((0, 0, TILE), np.int8), np.zeros(0, np.float32), np.zeros(0, np.float32))


class ScaledValues(NamedTuple):
    """A block as one set of subjects sees it. Feature j is ``(stored[j, rows] - centre[j]) * inverse_scale[j]``."""

    stored: StoredValues
    centre: np.ndarray
    inverse_scale: np.ndarray
    rows: np.ndarray
    longest: float
    """The length of the longest feature."""
    noise: float
    """Gradients below this share of `longest` are round-off."""
    coarse: Coarse = NO_COARSE
    gram: np.ndarray = np.zeros((0, 0))


class Screening(NamedTuple):
    """What one fit remembers of one block between steps."""

    bounds: np.ndarray
    """|gradient| / longest at the last evaluation, less the path travelled by then; padded to whole groups."""
    group_bounds: np.ndarray
    direction: np.ndarray
    """The last target, of unit length."""
    room: np.ndarray
    """For `add_rows`; and last, for the target as `dots` takes it."""
    ledger: np.void
    """A `LEDGER` record."""
    features: np.ndarray
    gradient: np.ndarray


def new_screen(block: ScaledValues) -> Screening:
    n_features, direction, room = len(block.centre), np.zeros(len(block.rows)), room_for(block.stored, TOGETHER + 2)
    n_groups = -(-n_features // GROUP)
    bounds = np.full(n_groups * GROUP, UNKNOWN, np.float32)
    bounds[n_features:] = -UNKNOWN
    ledger = np.zeros(1, LEDGER)[0]
    ledger["pivot"] = ledger["allowed"] = np.finfo(float).max
    features, gradient = np.empty(len(bounds) + 1, np.uint32), np.empty(len(bounds))
    return Screening(bounds, np.full(n_groups, UNKNOWN, np.float32), direction, room, ledger, features, gradient)


def make_coarse(values: np.ndarray) -> Coarse:
    n_features, n_subjects = values.shape
    tiles = np.zeros((-(-n_features // TILE), -(-n_subjects // UNROLL) * UNROLL, TILE), np.int8)
    coarse = Coarse(tiles, np.empty(n_features, np.float32), np.empty(n_features, np.float32))
    _quantise(values, coarse, np.empty(n_subjects, np.int8))
    return coarse


@compiled(fastmath=True)
def _quantise(values: np.ndarray, coarse: Coarse, levels: np.ndarray) -> None:
    # Targets sum to zero, so each feature's offset can be dropped.
    for j in range(len(values)):
        row = values[j]
        low, high = row[0], row[0]
        for i in range(len(row)):
            low, high = min(low, row[i]), max(high, row[i])
        middle, step = (np.float64(high) + low) / 2, (np.float64(high) - low) / LEVELS
        per_step = 1 / step if step > 0 else 0.0
        lost = 0.0
        for i in range(len(row)):
            exact = (row[i] - middle) * per_step
            level = np.rint(exact)
            lost += (exact - level) ** 2
            levels[i] = np.int8(np.int32(level))
        tile, column = coarse.tiles[j // TILE], j % TILE
        for i in range(len(row)):
            tile[i, column] = levels[i]
        coarse.step[j], coarse.error[j] = step, step * (np.sqrt(lost) + LEVEL_ROUNDING)


@inner(fastmath=True, _nrt=False)
def _summarise(screen: Screening, group: int) -> None:
    members = screen.bounds[group * GROUP :]
    highest = members[0]
    for i in range(GROUP):
        highest = max(highest, members[i])
    screen.group_bounds[group] = highest


@inner(fastmath=True)
def _sweep(block: ScaledValues, screen: Screening, target: np.ndarray) -> None:
    coarse = block.coarse
    # A fold or a bootstrap gives many subjects no weight, and their part of each tile is not read.
    weights, subjects = np.zeros(coarse.tiles.shape[1], np.float32), np.zeros(coarse.tiles.shape[1], np.uint32)
    squares, count = 0.0, 0
    for i in range(len(target)):
        weights[count], subjects[count] = target[i] / block.longest, i
        squares += target[i] ** 2
        count += target[i] != 0
    slack = np.float32(np.sqrt(squares) / block.longest)
    sums = np.empty(TILE, np.float32)
    for number in range(len(coarse.tiles)):
        tile = coarse.tiles[number]
        for j in range(TILE):
            sums[j] = 0
        for i in range(0, count, UNROLL):
            a, b, c, d = tile[subjects[i]], tile[subjects[i + 1]], tile[subjects[i + 2]], tile[subjects[i + 3]]
            wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for j in range(TILE):
                sums[j] += wa * np.float32(a[j]) + wb * np.float32(b[j]) + wc * np.float32(c[j]) + wd * np.float32(d[j])
        first = number * TILE
        bounds, step, error = screen.bounds[first:], coarse.step[first:], coarse.error[first:]
        inverse_scale = block.inverse_scale[first:]
        for j in range(min(TILE, len(step))):
            bounds[j] = (abs(sums[j]) * step[j] + slack * error[j]) * inverse_scale[j]
    _start_anew(screen)


@compiled(fastmath=True)
def tighten(screen: Screening, gradient: np.ndarray, per_length: float, error: float) -> None:
    """Renew the bounds from an estimate of the whole gradient, which is off by at most `error` times the length."""
    path, factor, slack = np.float32(screen.ledger["path"]), np.float32(per_length), np.float32(error)
    for j in range(len(gradient)):
        screen.bounds[j] = min(screen.bounds[j] + path, abs(gradient[j]) * factor + slack)
    _start_anew(screen)


@inner(fastmath=True, _nrt=False)
def _start_anew(screen: Screening) -> None:
    for group in range(len(screen.group_bounds)):
        _summarise(screen, group)
    screen.ledger["path"] = screen.ledger["spent"] = 0


@inner(fastmath=True, _nrt=False)
def _list_due(screen: Screening, forced: np.ndarray, floor: float, most: float) -> int:
    """List the features whose bound reaches the floor, giving up once there are more than `most`."""
    for j in forced:
        screen.bounds[j] = screen.group_bounds[j // GROUP] = UNKNOWN
    path = screen.ledger["path"]
    cut = np.float32(floor - path - ROUNDING * (1 + path))
    count = np.uint64(0)
    for group in range(len(screen.group_bounds)):
        if screen.group_bounds[group] >= cut:
            members = screen.bounds[group * GROUP :]
            for i in range(GROUP):
                screen.features[count] = group * GROUP + i
                count += np.uint64(members[i] >= cut)
            if count > most:
                break
    return np.int64(count)  # type: ignore[return-value]


@inner(fastmath=True)
def evaluate(block: ScaledValues, screen: Screening, forced: np.ndarray, target: np.ndarray, floor: float) -> int:
    """Put the exact gradient of every feature that may reach `floor` in the screen; return how many there are."""
    ledger, n_features = screen.ledger, len(block.centre)
    budget = np.float64(n_features)
    if floor > 0:
        budget = ledger["usual"] + max(ledger["allowed"] - ledger["spent"], 0.0)
    count = _list_due(screen, forced, floor / block.longest, budget)
    if count > budget:
        if not len(block.coarse.tiles):
            return STALE
        _sweep(block, screen, target)
        count = _list_due(screen, forced, floor / block.longest, np.float64(n_features))
        ledger["usual"] = count
    ledger["spent"] += max(count - ledger["usual"], 0.0)

    per_length, path = 1 / block.longest, ledger["path"]
    dots(block.stored, block.centre, screen.features, count, target, screen.gradient)
    for k in range(count):
        j = screen.features[k]
        screen.gradient[k] *= block.inverse_scale[j]
        screen.bounds[j] = abs(screen.gradient[k]) * per_length - path
    if count > len(screen.group_bounds):
        for group in range(len(screen.group_bounds)):
            _summarise(screen, group)
    else:
        for k in range(count):
            _summarise(screen, np.int64(screen.features[k]) // GROUP)
    return count
