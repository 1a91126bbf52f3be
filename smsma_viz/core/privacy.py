"""The one rule for what may be shared: no figure describes fewer people than `LEAST_GROUP`.

`people` below has a code from 0 for each row, which one person's visits share.
"""

import numpy as np

from smsma_viz.core.indexable import Indexable

LEAST_GROUP = 5
NEARLY_ALL = 0.9
MOST_VISITS = 12
CHUNK = 1_000_000  # values compared at a time


def people_of(groups: np.ndarray) -> np.ndarray:
    """From the codes of the rows that stay together. A group too large for one person's visits is many people."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    own = len(sizes) + np.arange(len(codes))
    return np.unique(np.where(sizes[codes] > MOST_VISITS, own, codes), return_inverse=True)[1]


def is_small(people: np.ndarray) -> bool:
    """Whether these rows are of somebody, but of too few."""
    return 0 < len(np.unique(people)) < LEAST_GROUP


def rests_on_few(deviations: np.ndarray, people: np.ndarray) -> bool:
    """Whether too few people hold nearly all of the sum of squares."""
    squares = np.sort(np.bincount(people, deviations**2))[::-1]
    return bool(squares[: LEAST_GROUP - 1].sum() > NEARLY_ALL * squares.sum())


def rare_features(values: Indexable, rows: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For features x subjects: whether too few of `rows` have a value, or have any but the commonest value."""
    # Where at most four people differ, most of any nine agree, so nearly every feature is settled by a glance.
    glance = values[:, rows[np.unique(people, return_index=True)[1][: 2 * LEAST_GROUP - 1]]]
    middle = np.sort(glance, axis=1)[:, glance.shape[1] // 2, None]
    doubtful = np.isnan(glance).any(axis=1) | ((glance != middle).sum(axis=1) < LEAST_GROUP)
    candidates, rare = np.flatnonzero(doubtful), np.zeros(len(values), bool)
    by_person = np.argsort(people, kind="stable")
    starts = np.unique(people[by_person], return_index=True)[1]
    for features in np.array_split(candidates, len(candidates) * len(rows) // CHUNK + 1):
        part = values[np.ix_(features, rows[by_person])]
        known = ~np.isnan(part)
        commonest = middle[features]
        gaps = known.any(axis=1) & np.isnan(glance[features]).any(axis=1)
        commonest[gaps, 0] = np.nanquantile(part[gaps], 0.5, axis=1, method="lower")
        n_known, n_other = (
            np.logical_or.reduceat(has, starts, axis=1).sum(axis=1) for has in (known, known & (part != commonest))
        )
        rare[features] = ((n_known > 0) & (n_known < LEAST_GROUP)) | ((n_other > 0) & (n_other < LEAST_GROUP))
    return rare


def singled_out(columns: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For rows x columns: the rows to leave out, so that no slope on the columns, or sum of slopes, rests on few."""
    from scipy.linalg import orth

    kept = np.arange(len(people))
    while len(kept):
        centred = columns[kept] - columns[kept].mean(axis=0)
        varying = centred[:, np.ptp(centred, axis=0) > 0]
        terms = np.column_stack([np.ones(len(kept)), varying / varying.std(axis=0)])
        few = _fitted_alone(orth(terms, 1e-7), people[kept])
        if not few.any():
            break
        kept = kept[~few]
    return ~np.isin(np.arange(len(people)), kept)


def _fitted_alone(basis: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The rows of each small group on which some vector in the span of the orthonormal `basis` nearly all lies."""
    found = np.zeros(len(people), bool)
    leverage = np.bincount(people, (basis**2).sum(axis=1))
    for person in np.flatnonzero(leverage > NEARLY_ALL / (LEAST_GROUP - 1)):
        pull = np.bincount(people, ((basis @ basis[people == person].T) ** 2).sum(axis=1))
        nearest = np.argsort(-pull, kind="stable")
        for size in range(1, LEAST_GROUP):
            group = np.isin(people, nearest[:size])
            if np.linalg.norm(basis[group], 2) ** 2 > NEARLY_ALL:
                found |= group
                break
    return found


def runs_of(counts: np.ndarray, least: int) -> list[np.ndarray]:
    """Neighbouring places, in runs whose counts each reach `least`."""
    ends, total = [], 0.0
    for place, count in enumerate(counts, 1):
        total += count
        if total >= least:
            ends.append(place)
            total = 0
    return np.split(np.arange(len(counts)), ends[:-1])
