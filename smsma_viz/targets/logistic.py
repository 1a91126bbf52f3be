"""Logistic regression that stays finite under separation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from smsma_viz.core.records import Record
from smsma_viz.model.fit import ratio
from smsma_viz.model.problem import OutcomeScaler
from smsma_viz.targets.newton import INTERCEPT_PRECISION, PRIOR_SD, most_probable
from smsma_viz.targets.target import AGAINST, Leaning, Readout, array_in


@dataclass(frozen=True)
class Logistic(Readout):
    """Coefficients are per standard deviation, and 0 for the predictors left out."""

    kind = "binary"
    method = (
        "Probabilities came from logistic regression of the diagnosis on that prediction's cross-fitted values, "
        f"with a weak normal prior (SD {PRIOR_SD})."
    )

    intercept: float
    coefficients: np.ndarray
    standard_errors: np.ndarray
    """NaN for the predictors left out."""
    centre: np.ndarray
    inverse_scale: np.ndarray

    @property
    def slopes(self) -> np.ndarray:
        return self.coefficients * self.inverse_scale

    @property
    def title(self) -> str:
        return f"ROC: {self.name}"

    def linear(self, scores: np.ndarray) -> np.ndarray:
        return self.intercept + (scores - self.centre) @ self.slopes

    def shifted(self, offset: np.ndarray | float) -> Self:
        return replace(self, intercept=self.intercept + float(offset))

    def columns(self, scores: np.ndarray, scaler: OutcomeScaler, design: np.ndarray) -> dict[str, np.ndarray]:
        return {"probability": probability(self.linear(scores))}

    def leaning(self, scores: np.ndarray) -> Leaning:
        case, _, control = self.name.partition(AGAINST)
        return Leaning(float(self.linear(np.zeros_like(scores))), self.slopes, f"Log odds of {case}", case, control)

    def component_columns(self) -> dict[str, np.ndarray]:
        errors = self.standard_errors
        estimates = np.where(np.isnan(errors), np.nan, self.coefficients)
        return {"estimate": estimates, "standard_error": errors, "p_descriptive": 2 * ndtr(-abs(estimates / errors))}

    def of_scores(self, scores: np.ndarray, slopes: np.ndarray, diagnosis: np.ndarray) -> Self:
        """This model, whose one predictor is ``scores @ slopes``, as a model of the scores."""
        centre, inverse_scale, (slope,) = scores.mean(axis=0), inverse_sd(scores), np.maximum(self.slopes, 0)
        intercept = self.intercept + slope * (centre @ slopes - self.centre[0])
        coefficients = ratio(slope * slopes, inverse_scale)
        used, known = coefficients != 0, ~np.isnan(diagnosis)
        terms = ((scores - centre) * inverse_scale)[np.ix_(known, used)]
        fitted = probability(intercept + terms @ coefficients[used])
        information = (terms.T * fitted * (1 - fitted)) @ terms + np.eye(used.sum()) / PRIOR_SD**2
        errors = np.full(len(slopes), np.nan)
        errors[used] = np.sqrt(np.linalg.inv(information).diagonal())
        return type(self)(self.name, float(intercept), coefficients, errors, centre, inverse_scale)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        keys = "coefficients", "standard_errors", "centre", "inverse_scale"
        arrays = [array_in(record, key, len(record["coefficients"])) for key in keys]
        return cls(str(record["name"]), float(record["intercept"]), *arrays)


def probability(logit: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logit / 2)


def inverse_sd(columns: np.ndarray) -> np.ndarray:
    """1 over each column's standard deviation; 0 for a constant column."""
    sd = columns.std(axis=0, ddof=1)
    return np.divide(1, sd, out=np.zeros(len(sd)), where=sd > 1e-12 * np.abs(columns).max(axis=0))


def fit_logistic(predictors: np.ndarray, diagnosis: np.ndarray, name: str = "") -> Logistic:
    """Fit on the rows whose diagnosis (0 or 1) is not NaN. A constant predictor is left out."""
    known = ~np.isnan(diagnosis)
    centre, inverse_scale = predictors.mean(axis=0), inverse_sd(predictors)
    terms = np.column_stack([np.ones(known.sum()), (predictors[known] - centre) * inverse_scale])
    cases = diagnosis[known]

    def likelihood(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        logit = terms @ coefficients
        fitted = probability(logit)
        return log_likelihood(logit, cases), (cases - fitted) @ terms, (terms.T * (fitted * (1 - fitted))) @ terms

    precision = np.r_[INTERCEPT_PRECISION, np.full(len(centre), PRIOR_SD**-2)]
    found = most_probable(likelihood, precision)
    variances = np.linalg.inv(likelihood(found)[2] + np.diag(precision)).diagonal()
    errors = np.where(inverse_scale > 0, np.sqrt(variances[1:]), np.nan)
    return Logistic(name, float(found[0]), found[1:], errors, centre, inverse_scale)


def log_likelihood(logit: np.ndarray, cases: np.ndarray) -> float:
    return float(cases @ logit - np.logaddexp(0, logit).sum())
