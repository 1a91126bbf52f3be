"""A score, or a composite of several: least squares, judged by correlation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smsma_viz.core.privacy import LEAST_GROUP, rare_features, runs_of
from smsma_viz.core.records import Record
from smsma_viz.model.fit import ratio
from smsma_viz.model.problem import OutcomeScaler
from smsma_viz.targets.intervals import Estimate, bootstrap_draws, relative_variance, t_quantile
from smsma_viz.targets.target import Leaning, Metrics, Readout, Target, array_in

LEAST_PER_BIN, MOST_BINS = 8, 10


@dataclass(frozen=True)
class LeastSquares(Readout):
    """It predicts the outcome as the fit saw it: adjusted and scaled."""

    kind, phrase = "continuous", "the outcome"

    coefficients: np.ndarray

    @property
    def slopes(self) -> np.ndarray:
        return self.coefficients

    def columns(self, scores: np.ndarray, scaler: OutcomeScaler, design: np.ndarray) -> dict[str, np.ndarray]:
        if not np.isfinite(scaler.scale):
            return {}
        return {"outcome": self.linear(scores) * scaler.scale + scaler.centre + design @ scaler.slopes}

    def leaning(self, scores: np.ndarray) -> Leaning:
        return Leaning(0.0, self.slopes, "Predicted outcome (SD)", "a higher outcome", "a lower outcome")

    def to_record(self) -> Record:
        return {"kind": self.kind, "name": self.name, "slopes": self.slopes}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(str(record["name"]), array_in(record, "slopes", -1))


@dataclass(frozen=True)
class Trend(Metrics):
    """The correlation of the predicted with the actual outcome."""

    kind, label, heading, chance, chart = "continuous", "r", "r with the outcome", 0.0, "trend"

    bins: np.ndarray
    """Rows of mean prediction, mean outcome and its standard error."""

    def coarse(self, least: int, n_subjects: int) -> Self:
        runs = runs_of(np.full(len(self.bins), n_subjects // len(self.bins)), least)
        bins = [(*self.bins[run, :2].mean(axis=0), np.linalg.norm(self.bins[run, 2]) / len(run)) for run in runs]
        return replace(self, bins=np.array(bins))

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(Estimate.from_record(record["estimate"]), array_in(record, "bins", -1, 3))


@dataclass(frozen=True, eq=False)
class Continuous(Target):
    """`values` are by subject, or for a composite subjects x items, and none is missing. It must supervise the fit."""

    readout, metrics, is_adjusted = LeastSquares, Trend, True
    criterion, needs = ("outcome_r", "Held-out correlation with the outcome"), "an outcome"

    weighted_by: Target | None = None
    """Several items are weighted, in each fit, as they predict this: of several groups, its last against its first."""

    def supervision(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        items, weights = super().supervision(rows)
        if self.weighted_by and items.shape[1] > 1:
            weights = next(iter(self.weighted_by.take(rows).learn(items).maps("").values()))
        return items, weights

    def adjusted(self, scaler: OutcomeScaler, design: np.ndarray) -> Self:
        return replace(self, values=scaler.apply(self.values.reshape(len(design), -1), design))

    def is_predicted_by(self, readout: Readout, scaler: OutcomeScaler) -> bool:
        # A composite whose weights were fixed in one study and learned in the other is not the same outcome.
        is_same = readout.name == self.name and self.values[0].size == len(scaler.item_weights)
        return is_same and super().is_predicted_by(readout, scaler)

    def learn(self, predictors: np.ndarray) -> LeastSquares:
        return LeastSquares(
            self.name, np.linalg.lstsq(predictors - predictors.mean(axis=0), self.values, rcond=1e-8)[0]
        )

    def calibrated(self, scores: np.ndarray, slopes: np.ndarray, held_out: np.ndarray) -> LeastSquares:
        return LeastSquares(self.name, slopes[:, 0])  # the ridge's penalty has set their scale already

    def working_response(self) -> np.ndarray:
        return self.values

    def statistics(self, linear: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return correlation(linear, self.values, counts)

    def measure(self, linear: np.ndarray, actual: np.ndarray, groups: np.ndarray, cross_validated: bool) -> Trend:
        x, y = linear.mean(axis=0), actual.mean(axis=0)
        parts = np.array_split(x.argsort(), np.clip(len(y) // LEAST_PER_BIN, 1, MOST_BINS))
        bins = [(x[part].mean(), y[part].mean(), y[part].std() / max(len(part) - 1, 1) ** 0.5) for part in parts]
        return Trend(estimate_correlation(linear, actual, groups, cross_validated), np.array(bins))

    def too_few(self, people: np.ndarray) -> str | None:
        if rare_features(np.atleast_2d(self.values.T), np.arange(len(people)), people).all():
            return f"fewer than {LEAST_GROUP} people differ from the rest in the outcome, so the weights are their data"
        return None


def correlation(a: np.ndarray, b: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Pearson's r under each row of `counts`; 0 where either is constant."""
    counts = np.ones((1, len(a))) if counts is None else counts
    a, b = a - a.mean(), b - b.mean()
    means = counts @ np.column_stack([a, b, a * a, b * b, a * b]) / counts.sum(axis=1, keepdims=True)
    mean_a, mean_b, aa, bb, ab = means.T
    return ratio(ab - mean_a * mean_b, np.sqrt(np.maximum((aa - mean_a**2) * (bb - mean_b**2), 0)))


def estimate_correlation(
    predicted: np.ndarray, actual: np.ndarray, groups: np.ndarray, cross_validated: bool = True
) -> Estimate:
    """From repeats x subjects, with Fisher's interval. A test set is not `cross_validated`."""
    draws = bootstrap_draws(groups)
    values = np.mean([correlation(a, b, draws) for a, b in zip(predicted, actual, strict=True)], axis=0)
    r = values[0].clip(-1 + 1e-9, 1 - 1e-9)
    margin = t_quantile(groups) * np.sqrt(relative_variance(values, cross_validated) / (1 - r**2))
    low, high = np.tanh(np.arctanh(r) + [-margin, margin])
    return Estimate(float(r), float(low), float(high))
