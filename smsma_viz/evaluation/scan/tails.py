"""P-values from null draws: counted where there are enough, and from a fitted tail beyond."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr

LEVEL = 0.05
FEWEST_COUNTED, COUNTED_SHARE = 25, 0.1
"""The null values, and their share of those fitted, that must lie above a statistic for its p to be counted."""
SCALES = (0.5, 1000.0)
"""The limits of a tail's scale, which is 1 for an exact -log p."""
ROUNDING = 1e-4
NEAREST_TO_1 = 1 - 1e-6


def surprise(explained: np.ndarray, df: int, n_patterns: int = 1) -> np.ndarray:
    """About -log p, for the share of variance that so many patterns explain in independent, normal subjects.

    The shuffles give the true p. This is the scale on which their tail is close to a straight line.
    """
    explained = np.clip(explained.astype(float), 1 - NEAREST_TO_1, NEAREST_TO_1)
    if n_patterns == 1:
        return -log_ndtr(-np.sqrt(-df * np.log1p(-explained)))
    usual = n_patterns / df
    deviance = n_patterns * np.log(usual / explained) + (df - n_patterns) * np.log((1 - usual) / (1 - explained))
    return -log_ndtr(np.sign(usual - explained) * np.sqrt(np.abs(deviance)))


@dataclass(frozen=True)
class Tail:
    """The null distribution of a statistic whose far tail is exponential."""

    values: np.ndarray
    """Sorted."""
    scale: float
    n_fitted: int

    @classmethod
    def fit(cls, maxima: np.ndarray) -> Self:
        """Gumbel's scale by maximum likelihood, from the upper half of these maxima."""
        values = np.sort(maxima).astype(float)
        middle = len(values) // 2
        excess = np.maximum(values - values[middle], 0)

        def slope(scale: float) -> float:
            return excess[middle:].mean() - np.average(excess, weights=np.exp(-excess / scale)) - scale

        scale = brentq(slope, *SCALES) if slope(SCALES[0]) > 0 else SCALES[0]
        return cls(values, scale, len(values) - middle)

    def of(self, values: np.ndarray) -> Self:
        """For the single values whose maxima this was fitted to."""
        return replace(self, values=np.sort(values))

    @property
    def start(self) -> float:
        """Where counting ends."""
        return float(self.values[-max(FEWEST_COUNTED, int(COUNTED_SHARE * self.n_fitted))])

    def log_p(self, statistics: np.ndarray) -> np.ndarray:
        """The natural logarithm of p."""
        n_below = self.values.searchsorted(np.minimum(statistics, self.start) - ROUNDING)
        counted = np.log((len(self.values) - n_below + 1) / (len(self.values) + 1))
        # The exponential, averaged over the error of its scale; without that, extrapolated p would be too small.
        beyond = np.maximum(statistics - self.start, 0) / self.scale
        return counted - self.n_fitted * np.log1p(beyond / self.n_fitted)

    def corrected(self, statistics: np.ndarray, n_tests: np.ndarray | int) -> np.ndarray:
        """Bonferroni's p, where each of `n_tests` has this distribution."""
        return np.minimum(np.exp(self.log_p(statistics)) * n_tests, 1)

    def threshold(self, n_tests: int) -> float:
        """The statistic whose corrected p is `LEVEL`."""
        highest = self.start + self.scale * self.n_fitted**2
        return brentq(lambda at: self.log_p(np.array(at)) - np.log(LEVEL / n_tests), self.values[0] - 1, highest)
