"""Cox regression, with Efron's handling of tied times."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.records import Record
from smsma_viz.model.problem import OutcomeScaler
from smsma_viz.targets.follow_up import span
from smsma_viz.targets.logistic import inverse_sd
from smsma_viz.targets.newton import PRIOR_SD, most_probable
from smsma_viz.targets.target import Leaning, Readout, array_in

LARGEST_LOG_RATIO = 50.0  # keeps exponentials finite


@dataclass(frozen=True)
class Cox(Readout):
    """Its linear predictor is the log hazard ratio against someone with average scores."""

    kind = "survival"
    method = (
        "The fit was supervised by the martingale residuals of the time to the event. Hazard ratios came from Cox "
        f"regression on that prediction's cross-fitted values (Efron's ties; normal prior, SD {PRIOR_SD}). Accuracy is "
        "Harrell's concordance; ROC curves at a time weight the cases by the inverse chance of censoring."
    )

    intercept: float
    coefficients: np.ndarray
    unit: str
    horizons: np.ndarray
    hazards: np.ndarray
    """Cumulative, by each horizon, at a hazard ratio of 1."""

    @property
    def slopes(self) -> np.ndarray:
        return self.coefficients

    @property
    def title(self) -> str:
        return "Kaplan-Meier, by held-out risk"

    @property
    def horizon_columns(self) -> list[str]:
        return [f"probability_within_{span(each, self.unit).replace(' ', '_')}" for each in self.horizons]

    def linear(self, scores: np.ndarray) -> np.ndarray:
        return self.intercept + scores @ self.coefficients

    def columns(self, scores: np.ndarray, scaler: OutcomeScaler, design: np.ndarray) -> dict[str, np.ndarray]:
        risk = _hazard_ratio(self.linear(scores))
        return {"risk": risk} | dict(zip(self.horizon_columns, -np.expm1(-np.outer(self.hazards, risk)), strict=True))

    def leaning(self, scores: np.ndarray) -> Leaning:
        return Leaning(self.intercept, self.slopes, "Log hazard ratio", "higher risk", "lower risk")

    @classmethod
    def from_record(cls, record: Record) -> Self:
        times = [array_in(record, key, len(record["horizons"])) for key in ("horizons", "hazards")]
        slopes = array_in(record, "coefficients", -1)
        return cls(str(record["name"]), float(record["intercept"]), slopes, str(record["unit"]), *times)


class RiskSets:
    """Who was still being followed at each event."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.event = event
        self._times, self._place = np.unique(time, return_inverse=True)
        self._at = np.sort(self._place[event > 0])
        first = np.searchsorted(self._at, self._at)
        # Each of several tied events leaves the risk set a little at a time.
        self._gone = (np.arange(len(first)) - first) / np.bincount(self._at)[self._at]

    def expected(self, linear: np.ndarray) -> np.ndarray:
        """Each row's expected number of events; ``event - expected`` is its martingale residual."""
        risk = _hazard_ratio(linear)
        steps = 1 / self._totals(risk[:, None])[:, 0]
        spared = np.bincount(self._at, steps * self._gone, len(self._times))
        return risk * (self._cumulative(steps)[self._place] - self.event * spared[self._place])

    def hazards(self, linear: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The cumulative hazard by these times, where `linear` is 0."""
        cumulative = self._cumulative(1 / self._totals(_hazard_ratio(linear)[:, None])[:, 0])
        return np.r_[0, cumulative][np.searchsorted(self._times, times, "right")]

    def fit(self, predictors: np.ndarray) -> np.ndarray:
        """The log hazard ratio of each predictor."""
        inverse_scale = inverse_sd(predictors)
        terms = (predictors - predictors.mean(axis=0)) * inverse_scale
        with_ones = np.column_stack([np.ones(len(terms)), terms])

        def likelihood(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            linear = terms @ coefficients
            totals, expected = self._totals(with_ones * _hazard_ratio(linear)[:, None]), self.expected(linear)
            means = totals[:, 1:] / totals[:, :1]
            value = self.event @ linear - np.log(totals[:, 0]).sum()
            return value, (self.event - expected) @ terms, (terms.T * expected) @ terms - means.T @ means

        return most_probable(likelihood, np.full(terms.shape[1], PRIOR_SD**-2)) * inverse_scale

    def _cumulative(self, steps: np.ndarray) -> np.ndarray:
        return np.bincount(self._at, steps, len(self._times)).cumsum()

    def _totals(self, values: np.ndarray) -> np.ndarray:
        """Events x columns: the sum of rows x columns over each event's risk set."""
        leaving, tied = np.zeros((2, len(self._times), values.shape[1]))
        np.add.at(leaving, self._place, values)
        np.add.at(tied, self._place, values * self.event[:, None])
        return leaving[::-1].cumsum(axis=0)[::-1][self._at] - self._gone[:, None] * tied[self._at]


def _hazard_ratio(linear: np.ndarray) -> np.ndarray:
    return np.exp(linear.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))
