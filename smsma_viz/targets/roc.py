"""How well held-out log odds tell cases from controls."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.privacy import runs_of
from smsma_viz.core.records import Record
from smsma_viz.targets.intervals import Estimate, bootstrap_draws, estimate_share
from smsma_viz.targets.logistic import probability
from smsma_viz.targets.target import Metrics, array_in

CUTOFF_STEPS = 20


@dataclass(frozen=True)
class Confusion:
    true_positive: float
    false_negative: float
    false_positive: float
    true_negative: float

    @property
    def sensitivity(self) -> float:
        return self.true_positive / (self.true_positive + self.false_negative)

    @property
    def specificity(self) -> float:
        return self.true_negative / (self.true_negative + self.false_positive)


@dataclass(frozen=True)
class Curve(Metrics):
    """An ROC curve, and all that follows from it, with no row for any one subject.

    Counts are of those whose probability is at least each cut-off; with repeated folds, they are means.
    """

    kind, label, heading, chance, chart = "binary", "AUC", "AUC", 0.5, "roc"

    cutoffs: np.ndarray
    cases: np.ndarray
    controls: np.ndarray
    calibration: np.ndarray
    """Rows of mean probability, share of cases and number of subjects, in up to five bins."""

    @property
    def auc(self) -> Estimate:
        return self.estimate

    @property
    def sensitivity(self) -> np.ndarray:
        return np.r_[0, self.cases / self.cases[-1]]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return np.r_[0, self.controls / self.controls[-1]]

    def confusion(self, cutoff: float = 0.5) -> Confusion:
        called = int((self.cutoffs >= cutoff).sum())
        cases, controls = (float(np.r_[0, counts][called]) for counts in (self.cases, self.controls))
        return Confusion(cases, float(self.cases[-1]) - cases, controls, float(self.controls[-1]) - controls)

    def coarse(self, least: int, n_subjects: int) -> Self | None:
        """At full detail, the cut-offs are people's probabilities, and the steps their diagnoses."""
        called = self.cases + self.controls
        if round(called[-1]) < least:
            return None
        cutoffs = np.floor(self.cutoffs * CUTOFF_STEPS) / CUTOFF_STEPS
        steps = np.flatnonzero(np.r_[np.diff(cutoffs) < 0, True])
        kept = [steps[run[-1]] for run in runs_of(np.diff(called[steps], prepend=0), least)]
        means, counts = self.calibration[:, :2], self.calibration[:, 2]
        bins = [(*np.average(means[run], 0, counts[run]), counts[run].sum()) for run in runs_of(counts, least)]
        return type(self)(self.estimate, cutoffs[kept], self.cases[kept], self.controls[kept], np.array(bins))

    @classmethod
    def from_record(cls, record: Record) -> Self:
        cutoffs, cases, controls = (
            array_in(record, key, len(record["cutoffs"])) for key in ("cutoffs", "cases", "controls")
        )
        if not (len(cutoffs) and cases[-1] > 0 < controls[-1]):
            raise ValueError("an ROC curve lacks cases or controls.")
        calibration = array_in(record, "calibration", -1, 3)
        return cls(Estimate.from_record(record["estimate"]), cutoffs, cases, controls, calibration)


def auc(risk: np.ndarray, is_case: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The AUC under each row of `counts` (draws x subjects), with ties as halves; NaN where a class is absent."""
    counts = np.ones((1, len(risk))) if counts is None else counts
    order = risk.argsort()
    starts = np.flatnonzero(np.r_[True, np.diff(risk[order]) > 0])
    cases, controls = (np.add.reduceat((counts * each)[:, order], starts, axis=1) for each in (is_case, 1 - is_case))
    with np.errstate(invalid="ignore"):
        return (cases * (controls.cumsum(axis=1) - controls / 2)).sum(axis=1) / cases.sum(axis=1) / controls.sum(axis=1)


def roc_curve(logit: np.ndarray, diagnosis: np.ndarray, groups: np.ndarray, cross_validated: bool = True) -> Curve:
    """From held-out logits, repeats x subjects; subjects whose diagnosis is NaN are left out.

    A test set or a second cohort is not `cross_validated`, and gets a narrower interval.
    """
    known = ~np.isnan(diagnosis)
    logit, is_case = logit[:, known], diagnosis[known]
    draws = bootstrap_draws(groups[known])
    area = estimate_share(
        np.mean([auc(each, is_case, draws) for each in logit], axis=0), groups[known], cross_validated
    )
    levels, level = np.unique(-logit.ravel(), return_inverse=True)
    cutoffs, pooled = probability(-levels), np.tile(is_case, len(logit))
    cases, controls = (np.bincount(level, each).cumsum() / len(logit) for each in (pooled, 1 - pooled))
    risk = cutoffs[level]
    bins = np.searchsorted(np.quantile(risk, [0.2, 0.4, 0.6, 0.8]), risk)
    calibration = [
        (risk[inside].mean(), pooled[inside].mean(), inside.sum() / len(logit))
        for inside in (bins == number for number in np.unique(bins))
    ]
    return Curve(area, cutoffs, cases, controls, np.array(calibration))
