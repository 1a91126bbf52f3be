"""Estimates, and the bootstrap behind their intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from smsma_viz.core.records import Record

N_BOOTSTRAPS = 1000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(float(record["value"]), float(record["low"]), float(record["high"]))

    def __str__(self) -> str:
        return f"{self.value:.2f} (95% CI {self.low:.2f} to {self.high:.2f})"


def bootstrap_counts(codes: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Draws x rows: how often each row is drawn when whole groups are drawn with replacement."""
    n_groups = codes.max() + 1
    return rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), n_draws)[:, codes]


def bootstrap_draws(groups: np.ndarray) -> np.ndarray:
    """The sample itself, then its bootstraps."""
    codes = np.unique(groups, return_inverse=True)[1]
    return np.vstack([np.ones(len(codes)), bootstrap_counts(codes, N_BOOTSTRAPS, np.random.default_rng(0))])


def relative_variance(values: np.ndarray, cross_validated: bool) -> float:
    """The variance of ``values[0]``, a statistic from -1 to 1, over ``1 - values[0] ** 2``; the rest are bootstraps.

    In cross-validation each subject also trains the others' predictions, which a bootstrap of fixed predictions
    cannot see. At chance level every pair of subjects thus counts twice, and the variance doubles; the excess is
    taken to fade as the signal grows.
    """
    room = max(1 - values[0] ** 2, 1e-9)
    return float(np.nanvar(values[1:]) / room * (1 + room * cross_validated))


def t_quantile(groups: np.ndarray) -> float:
    return float(stdtrit(max(len(np.unique(groups)) - 1, 1), 0.975))


def estimate_share(values: np.ndarray, groups: np.ndarray, cross_validated: bool) -> Estimate:
    """From a share of pairs, such as an AUC, and its bootstraps. Wilson's interval keeps a width at 0 and 1."""
    share = float(values[0])
    q = t_quantile(groups) ** 2 * max(relative_variance(2 * values - 1, cross_validated), 1 / len(groups))
    centre, margin = (share + q / 2) / (1 + q), (q * share * (1 - share) + q**2 / 4) ** 0.5 / (1 + q)
    return Estimate(share, float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1)))
