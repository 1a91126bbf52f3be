"""A block that is harmonised between sites, from the training subjects alone."""

from dataclasses import dataclass, replace

import numpy as np

from smsma_viz.core.privacy import LEAST_GROUP, people_of
from smsma_viz.model.harmony import Harmony, site_gains
from smsma_viz.model.scaler import Scaler
from smsma_viz.model.stores.store import CHUNK, ScaledBlock, Store

CODES = (0, 1, 2)  # A feature with no other value is a category or an allele count, which no scanner stretches.


@dataclass(frozen=True)
class Sites:
    columns: np.ndarray
    """The places among the covariates of each site's indicator."""
    blocks: list[str]
    """Those to harmonise."""


class HarmonisedBlock(ScaledBlock):
    """It scales a harmonised copy of the store, and its scaler harmonises whoever it is applied to."""

    def __init__(self, store: Store, rows: np.ndarray, design: np.ndarray, scale: bool, harmony: Harmony) -> None:
        self.harmony, values = harmony, np.empty((store.n_features, store.n_subjects), store.dtype)
        for part in _parts(store):
            values[part] = harmony.of_features(part).apply(store[part], design)
        super().__init__(Store(values), rows, design, scale)

    def scaler(self, features: np.ndarray | None = None) -> Scaler:
        scaler = super().scaler(features)
        return replace(scaler, harmony=self.harmony.of_features(scaler.features))


def learn_harmony(
    store: Store, rows: np.ndarray, design: np.ndarray, indicators: np.ndarray, groups: np.ndarray
) -> Harmony:
    """`design` is by stored subject; `indicators` (rows x sites) and `groups` are by row."""
    fitted, shape = store.scaled(rows, design, scale=False), (store.n_features, indicators.shape[1])
    harmony = Harmony(
        fitted.centre,
        fitted.slopes,
        np.zeros(store.n_features),
        np.ones(shape),
        indicators.mean(axis=0),
        design[rows].T @ indicators,
    )
    # Someone who was given average covariates counts in the largest site, or the total less the sites' would be theirs.
    is_at = np.eye(shape[1], dtype=store.dtype)[indicators.argmax(axis=1)]
    firsts = np.unique(people_of(groups), return_index=True)[1]
    squares, counts, people = np.empty((3, *shape))
    for part in _parts(store):
        values = store[part].take(rows, axis=1)
        is_known, left = ~np.isnan(values), harmony.of_features(part).residuals(values, design[rows])
        left = np.where(is_known, left * left, 0)
        squares[part], counts[part], people[part] = left @ is_at, is_known @ is_at, is_known[:, firsts] @ is_at[firsts]
        is_measure = (is_known & ~np.isin(values, CODES)).any(axis=1) & (fitted.squares[part] > 0)
        harmony.deviation[part] = np.where(is_measure, np.sqrt(left.sum(axis=1) / is_known.sum(axis=1).clip(1)), 0)
    for site in range(shape[1]):
        is_enough = people[:, site] >= LEAST_GROUP
        harmony.gains[:, site] = site_gains(squares[:, site], counts[:, site], harmony.deviation, is_enough)
    return harmony


def _parts(store: Store) -> list[slice]:
    height = max(CHUNK // store.n_subjects, 1)
    return [slice(first, first + height) for first in range(0, store.n_features, height)]
