"""Cases against controls: logistic regression, judged by the ROC curve."""

from dataclasses import dataclass

import numpy as np

from smsma_viz.core.privacy import LEAST_GROUP, is_small
from smsma_viz.targets.logistic import Logistic, fit_logistic
from smsma_viz.targets.roc import Curve, auc, roc_curve
from smsma_viz.targets.target import Target

LEAST_PER_CLASS = 3
LOGIT_SLOPE = 4  # at one half
NEITHER = 2  # the stratum of those who are neither case nor control


@dataclass(frozen=True, eq=False)
class Binary(Target):
    """`values` are 1 for a case, 0 for a control, and NaN for a subject who is fitted but left out of the ROC."""

    readout, metrics, criterion = Logistic, Curve, ("auc", "Held-out AUC")
    needs = f"a diagnosis with at least {LEAST_PER_CLASS} cases and {LEAST_PER_CLASS} controls"

    case_name: str = "case"
    control_name: str = "control"

    @property
    def n_cases(self) -> int:
        return int((self.values == 1).sum())

    @property
    def n_controls(self) -> int:
        return int((self.values == 0).sum())

    @property
    def listed_groups(self) -> dict[str, int]:
        return {self.case_name: 1, self.control_name: 0}

    def in_words(self) -> str:
        n_neither = np.isnan(self.values).sum()
        neither = f"; {n_neither:,} neither, fitted but left out of the ROC" if n_neither else ""
        cases, controls = f"{self.n_cases:,} cases ({self.case_name})", f"{self.n_controls:,} controls"
        return f"Diagnosis: {cases}, {controls} ({self.control_name}){neither}."

    def strata(self) -> np.ndarray:
        return np.nan_to_num(self.values, nan=NEITHER)

    def is_enough(self) -> bool:
        return min(self.n_cases, self.n_controls) >= LEAST_PER_CLASS

    def prior(self) -> float:
        return float(np.log(max(self.n_cases, 0.5) / max(self.n_controls, 0.5)))

    def learn(self, predictors: np.ndarray) -> Logistic:
        return fit_logistic(predictors, self.values, name=self.name)

    def calibrated(self, scores: np.ndarray, slopes: np.ndarray, held_out: np.ndarray) -> Logistic:
        return self.learn(held_out).of_scores(scores, slopes[:, 0], self.values)

    def working_response(self) -> np.ndarray:
        return LOGIT_SLOPE * np.nan_to_num(self.values - np.nanmean(self.values))

    def statistics(self, linear: np.ndarray, counts: np.ndarray) -> np.ndarray:
        known = ~np.isnan(self.values)
        return auc(linear[known], self.values[known], counts[:, known]) if known.any() else np.full(len(counts), np.nan)

    def measure(self, linear: np.ndarray, actual: np.ndarray, groups: np.ndarray, cross_validated: bool) -> Curve:
        return roc_curve(linear, self.values, groups, cross_validated)

    def too_few(self, people: np.ndarray) -> str | None:
        if any(is_small(people[self.values == each]) for each in (0, 1)):
            return f"its cases or its controls are fewer than {LEAST_GROUP} people"
        return None
