"""The training centres and scales, applied to anyone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smsma_viz.core.indexable import Indexable
from smsma_viz.model.harmony import Harmony

CHUNK = 1_000_000  # values standardised at a time


@dataclass(frozen=True)
class Scaler:
    """Covers some of a block's features. `values` below is the whole block, features x stored subjects."""

    features: np.ndarray
    centre: np.ndarray
    slopes: np.ndarray
    """Features x design columns."""
    inverse_scale: np.ndarray
    harmony: Harmony | None = None
    """In a study with sites, it is applied first."""

    def of_features(self, places: np.ndarray) -> Self:
        arrays = {name: each[places] for name, each in vars(self).items() if name != "harmony"}
        return replace(self, **arrays, harmony=self.harmony and self.harmony.of_features(places))

    def chunks(self, values: Indexable, subjects: np.ndarray, design: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Parts of the features x `subjects`, standardised, with missing values at 0. `design` is those subjects'."""
        height = max(CHUNK // max(len(subjects), 1), 1)
        for first in range(0, len(self.features), height):
            part = slice(first, first + height)
            chunk = values[np.ix_(self.features[part], subjects)]
            if self.harmony:
                chunk = self.harmony.of_features(part).apply(chunk, design)
            chunk = chunk - self.centre[part, None]
            if self.slopes.shape[1]:
                chunk -= self.slopes[part] @ design.T
            chunk *= self.inverse_scale[part, None]
            chunk[np.isnan(chunk)] = 0
            yield part, chunk

    def project(self, values: Indexable, subjects: np.ndarray, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Standardised values times weights (features x k): subjects x k."""
        products = (chunk.T @ weights[part] for part, chunk in self.chunks(values, subjects, design))
        return sum(products, np.zeros((len(subjects), weights.shape[1])))
