"""Each site's variance, brought to that of all sites as in ComBat (Johnson and others 2007).

ComBat also shrinks each site's shift. Here the design removes the shift whole, which the permutation tests rely on.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Harmony:
    """Rescales what the covariates and sites leave of each feature. It knows no outcome."""

    centre: np.ndarray
    slopes: np.ndarray
    """Features x design columns."""
    deviation: np.ndarray
    """Of each feature's residuals, over all sites; 0 for one that is constant or counts alleles or a category."""
    gains: np.ndarray
    """Features x sites: the factor on the residuals."""
    shares: np.ndarray
    membership: np.ndarray
    """Design columns x sites. ``shares + design @ membership`` is 1 at one's site, or the shares at an unknown one."""

    def of_features(self, places: np.ndarray | slice) -> Self:
        by_feature = ("centre", "slopes", "deviation", "gains")
        return replace(self, **{name: getattr(self, name)[places] for name in by_feature})

    def residuals(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        """`values` is features x subjects, here and below, and `design` is those subjects'."""
        kind = values.dtype
        return values - self.centre[:, None].astype(kind) - self.slopes.astype(kind) @ design.T.astype(kind)

    def apply(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        return values + self.residuals(values, design) * self._excess(design, values.dtype)

    def adopt(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        """The subjects of one new site, moved so that `apply` gives them the training sites' mean and variance."""
        residuals = np.ma.masked_invalid(self.residuals(values, design))
        centred, counts = residuals - residuals.mean(axis=1, keepdims=True), residuals.count(axis=1)
        gains = site_gains((centred**2).sum(axis=1).filled(0), counts, self.deviation, counts > 1)
        moved = centred * gains[:, None] / (1 + self._excess(design, values.dtype))
        return values + (moved - residuals).filled(0)

    def _excess(self, design: np.ndarray, kind: np.dtype) -> np.ndarray:
        """Each subject's gain, less 1."""
        return (self.gains - 1).astype(kind) @ (self.shares + design @ self.membership).T.astype(kind)


def site_gains(squares: np.ndarray, counts: np.ndarray, deviation: np.ndarray, is_enough: np.ndarray) -> np.ndarray:
    """One site's gain for each feature, from its residuals' sum of squares; 1 where it has too few people.

    Each variance is the posterior mean under an inverse gamma prior, whose moments are those of all the features'.
    """
    gains, known = np.ones(len(squares)), is_enough & (deviation > 0)
    relative, n = squares[known] / deviation[known] ** 2, counts[known]
    variances = relative / (n - 1)
    if variances.any():
        mean, scatter = variances.mean(), variances.var(ddof=1) if len(n) > 1 else 0.0
        own = n * scatter / ((n + 2) * scatter + 2 * mean**2)
        gains[known] = (own * relative / n + (1 - own) * mean) ** -0.5
    return gains
