"""Columns that are the outcome or the diagnosis under another name or coding."""

from math import inf, lgamma, log

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.tables.grid import name_key

FALSE_ALARMS = 1e-3
"""The most that chance may make of a refusal, over all the columns of a block."""
FEWEST_FOR_A_COPY = 20
"""Rows over which the very same numbers are a copy, however rare the cases."""
MOST_GROUPS = 10
SCREENED_ROWS = 200


def refuse_leak(answers: pd.DataFrame, frame: pd.DataFrame, where: str) -> None:
    """Stop if `frame` holds a column of `answers`, which has the same rows, by its name or however recoded."""
    keys = set(map(name_key, answers.columns))
    leaks = {name: name for name in frame if name_key(name) in keys}
    for answer, truth in answers.items():
        for name in recodings(truth, frame):
            leaks.setdefault(name, f"{name} (which follows {answer} without exception)")
    if leaks:
        raise InputError(
            f"{listing(leaks.values())} is the outcome or the diagnosis, so it cannot also be in {where}: the model "
            "would be given the answer. Leave it out there."
        )


def recodings(answer: pd.Series, frame: pd.DataFrame) -> list[str]:
    """The columns that follow from `answer` in every row, beyond what chance would give among this many columns.

    A measurement that merely separates the groups is not among them: it varies within a group.
    """
    ranks = pd.factorize(answer, sort=True)[0]
    rows = np.flatnonzero(ranks >= 0)
    rows = rows[np.argsort(ranks[rows])]
    ranks = ranks[rows]
    if not len(rows):
        return []
    are_groups = answer.dtype.kind != "f" or ranks[-1] < MOST_GROUPS
    is_number = np.array([dtype.kind == "f" for dtype in frame.dtypes], dtype=bool)

    # A look at a few rows clears nearly every column of a wide block.
    sample = slice(None, None, 1 + len(rows) // SCREENED_ROWS)
    steps = np.diff(frame.iloc[rows[sample]].loc[:, is_number].to_numpy(dtype=float), axis=0)
    cleared = (np.abs(steps[np.diff(ranks[sample]) == 0]) > 0).any(axis=0)
    if not are_groups:
        cleared |= (steps > 0).any(axis=0) & (steps < 0).any(axis=0)
    suspects = [*frame.columns[is_number][~cleared], *frame.columns[~is_number]]
    limit = log(FALSE_ALARMS / max(frame.shape[1], 1))
    truth = answer.to_numpy()[rows]
    can_be_copied = len(rows) >= FEWEST_FOR_A_COPY and ranks[-1] > 0
    columns = {name: frame[name].to_numpy()[rows] for name in suspects}
    return [
        name
        for name, column in columns.items()
        if (can_be_copied and (column == truth).all()) or _log_chance(ranks, column, are_groups) < limit
    ]


def _log_chance(ranks: np.ndarray, column: np.ndarray, are_groups: bool) -> float:
    """A bound on the chance that a shuffled column follows the sorted answer as this one does."""
    levels = pd.factorize(column, sort=True)[0]
    ranks, levels = ranks[levels >= 0], levels[levels >= 0]
    n_answers, n_levels = len(np.unique(ranks)), len(np.unique(levels))
    if min(n_answers, n_levels) < 2:
        return inf
    n_pairs = len(np.unique(ranks * n_levels + levels))
    is_text, steps = column.dtype.kind != "f", np.diff(levels)
    if n_pairs > n_answers:  # only text may be finer than the answer, as subtypes are
        is_finer = is_text and are_groups and n_pairs == n_levels <= MOST_GROUPS
        return n_levels * log(n_answers) - _log_orders(ranks) if is_finer else inf
    if (steps >= 0).all() or (steps <= 0).all():
        codings = log(2)
    elif is_text and np.count_nonzero(steps) == n_levels - 1:
        codings = lgamma(n_levels + 1)
    else:
        codings = n_answers * log(n_levels) if are_groups else inf
    return codings - _log_orders(levels)


def _log_orders(codes: np.ndarray) -> float:
    """The logarithm of the number of different orders that these codes can stand in."""
    return lgamma(len(codes) + 1) - sum(lgamma(count + 1) for count in np.bincount(codes).tolist())
