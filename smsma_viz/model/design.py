"""The intercept and covariates, learned from the subjects being fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Design:
    """A map from covariates to columns that are centred and orthonormal on the training subjects."""

    mean: np.ndarray
    rotation: np.ndarray
    """Covariates x rank."""

    @classmethod
    def learn(cls, covariates: np.ndarray) -> Self:
        mean = covariates.mean(axis=0)
        varies = np.ptp(covariates, axis=0) > 0
        # With indicators in these units, a row that has none of a site's levels lands on the training average.
        is_indicator = np.isin(covariates, (0, 1)).all(axis=0)
        lengths = np.where(is_indicator, np.sqrt(np.abs(mean)), covariates.std(axis=0))
        units = np.divide(1, lengths, out=np.zeros(len(mean)), where=varies)
        _, sizes, axes = np.linalg.svd((covariates - mean) * units, full_matrices=False)
        real = sizes > 1e-7 * sizes.max(initial=0)
        return cls(mean, units[:, None] * axes[real].T / sizes[real])

    @property
    def rank(self) -> int:
        return self.rotation.shape[1]

    def columns(self, covariates: np.ndarray) -> np.ndarray:
        """Subjects x rank."""
        return (covariates - self.mean) @ self.rotation
