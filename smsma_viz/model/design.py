"""The intercept and covariates, learned from the subjects being fitted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

NOTHING_NEW = 1e-7  # of a column's length


@dataclass(frozen=True)
class Design:
    """A map from covariates to columns that are centred and orthonormal on the training subjects."""

    mean: np.ndarray
    rotation: np.ndarray
    """Covariates x rank."""
    overall: list[str] = field(default_factory=list)
    """The blocks whose overall measures, such as a lesion's volume, are the last covariates and the last columns.

    They are removed from the features but not from the outcome, and predict beside their blocks.
    """

    @classmethod
    def learn(cls, covariates: np.ndarray, overall: Sequence[str] = ()) -> Self:
        if overall:
            return cls.learn(covariates[:, :-1], overall[:-1])._extended(covariates, overall[-1])
        mean = covariates.mean(axis=0)
        varies = np.ptp(covariates, axis=0) > 0
        # With indicators in these units, a row that has none of a site's levels lands on the training average.
        is_indicator = np.isin(covariates, (0, 1)).all(axis=0)
        lengths = np.where(is_indicator, np.sqrt(np.abs(mean)), covariates.std(axis=0))
        units = np.divide(1, lengths, out=np.zeros(len(mean)), where=varies)
        _, sizes, axes = np.linalg.svd((covariates - mean) * units, full_matrices=False)
        real = sizes > NOTHING_NEW * sizes.max(initial=0)
        return cls(mean, units[:, None] * axes[real].T / sizes[real])

    @property
    def rank(self) -> int:
        return self.rotation.shape[1]

    @property
    def is_covariate(self) -> np.ndarray:
        """For each column, whether it stands for the covariates proper."""
        return ~self.of_blocks(self.overall)

    def of_blocks(self, names: Collection[str]) -> np.ndarray:
        """For each column, whether it is the overall measure of one of these blocks."""
        return np.r_[np.zeros(self.rank - len(self.overall)), [name in names for name in self.overall]].astype(bool)

    def known_from(self, columns: np.ndarray, names: Collection[str]) -> np.ndarray:
        """With the overall measures of all other blocks as expected."""
        return columns * (self.is_covariate | self.of_blocks(names))

    def columns(self, covariates: np.ndarray) -> np.ndarray:
        """Subjects x rank. An overall measure that is NaN is taken to be as the covariates lead one to expect."""
        columns = np.nan_to_num(covariates - self.mean) @ self.rotation
        if count := len(self.overall):
            columns[:, -count:][np.isnan(covariates[:, -count:])] = 0
        return columns

    def _extended(self, covariates: np.ndarray, name: str) -> Self:
        """With a column for what the last of these covariates adds to the others."""
        earlier, mean = self.columns(covariates[:, :-1]), covariates[:, -1].mean()
        centred = covariates[:, -1] - mean
        length = np.linalg.norm(centred - earlier @ (along := earlier.T @ centred))
        unit = 1 / length if length > NOTHING_NEW * np.linalg.norm(covariates[:, -1]) else 0.0
        last = unit * np.r_[-self.rotation @ along, 1]
        rotation = np.column_stack([np.pad(self.rotation, ((0, 1), (0, 0))), last])
        return type(self)(np.r_[self.mean, mean], rotation, [*self.overall, name])
