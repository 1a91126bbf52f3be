"""Held-out predictions: everything learned from the subjects is learned again in each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from smsma_viz.evaluation.metrics import Curve, Estimate, correlation, estimate_correlation, roc_curve
from smsma_viz.evaluation.readout import Readout, side_scores
from smsma_viz.evaluation.resampling import without
from smsma_viz.model.fit import Fit
from smsma_viz.model.logistic import Logistic, inverse_sd
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.settings import Settings

LEAST_PER_CLASS = 3
LEAST_PER_BIN = 8


@dataclass(frozen=True)
class Predictions:
    """For one fold's held-out rows. The dicts are by side, or by baseline."""

    evidence: dict[str, np.ndarray] = field(default_factory=dict)
    """Log odds of being a case, less the training subjects' log odds, which would differ between folds."""
    outcome: dict[str, np.ndarray] = field(default_factory=dict)
    actual: np.ndarray | None = None
    """The outcome, adjusted and scaled as in training."""
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    """Rows x components, in training standard deviations, turned to rise with the outcome in training."""


@dataclass(frozen=True)
class Performance:
    """Held-out results, by side or by baseline."""

    curves: dict[str, Curve]
    outcome: dict[str, Estimate]
    """The correlation of the predicted with the actual outcome."""
    link: np.ndarray
    """By component: the correlation of t with u. Empty for a study with one side."""
    score_outcome: dict[str, np.ndarray]
    """By component: the correlation of the score with the outcome."""
    trends: dict[str, np.ndarray]
    """See `trend`."""


def has_two_classes(diagnosis: np.ndarray | None) -> bool:
    return diagnosis is not None and min((diagnosis == 0).sum(), (diagnosis == 1).sum()) >= LEAST_PER_CLASS


def log_odds(diagnosis: np.ndarray) -> float:
    return float(np.log(max((diagnosis == 1).sum(), 0.5) / max((diagnosis == 0).sum(), 0.5)))


def evidence_for_case(logistic: Logistic, standardised: np.ndarray, diagnosis: np.ndarray) -> np.ndarray:
    shift = logistic.intercept - log_odds(diagnosis) if logistic.coefficients.any() else 0
    return standardised @ logistic.coefficients + shift


def actual_outcome(problem: Problem, sample: Sample, rows: np.ndarray) -> np.ndarray | None:
    if problem.outcome is None or sample.outcome_scaler is None:
        return None
    return sample.outcome_scaler.apply(problem.outcome[rows], sample.design.columns(problem.covariates[rows]))


def predict_fold(problem: Problem, plan: tuple[np.ndarray, Settings]) -> Predictions:
    held_out, settings = plan
    fit = Fit(without(problem, held_out).whole(settings.scale), settings)
    return predict_rows(problem, fit, held_out, [fit.model.n_components])[0]


def predict_rows(problem: Problem, fit: Fit, rows: np.ndarray, sizes: Sequence[int]) -> list[Predictions]:
    """Predictions from the first k components, for each k in `sizes`. Each side uses only its own blocks."""
    model, sample = fit.model, fit.sample
    projections = model.project(problem.stores(model.blocks), problem.covariates, rows)
    trained = {side: side_scores(model, fit.projections, model.names(side)) for side in model.sides}
    tested = {side: side_scores(model, projections, model.names(side)) for side in model.sides}
    standardised = {side: tested[side] * inverse_sd(trained[side]) for side in model.sides}
    turn = np.where(sample.z @ trained[model.main_side] < 0, -1, 1)
    actual = actual_outcome(problem, sample, rows)
    found = []
    for k in sizes:
        readouts = {
            side: Readout.learn(trained[side][:, :k], sample.diagnosis if side == model.main_side else None, sample.z)
            for side in model.sides
        }
        predictions = Predictions(actual=actual)
        for side in model.sides:
            predictions.outcome[side] = tested[side][:, :k] @ readouts[side].outcome_slopes
            predictions.scores[side] = (standardised[side] * turn)[:, :k]
            if (logistic := readouts[model.main_side].diagnosis) and sample.diagnosis is not None:
                predictions.evidence[side] = evidence_for_case(logistic, standardised[side][:, :k], sample.diagnosis)
        found.append(predictions)
    return found


def measure(problem: Problem, repeats: list[list[np.ndarray]], predictions: list[Predictions]) -> Performance:
    """Pool the folds. `repeats` holds each repeat's held-out rows by fold, and `predictions` follows it."""
    rows = np.sort(np.concatenate(repeats[0]))
    orders = np.array([np.concatenate(folds).argsort() for folds in repeats])
    groups = rows if problem.groups is None else problem.groups[rows]

    def pooled(pick: Callable[[Predictions], np.ndarray]) -> np.ndarray:
        """Repeats x rows."""
        return np.take_along_axis(np.concatenate(list(map(pick, predictions))).reshape(orders.shape), orders, axis=1)

    def component(name: str, k: int) -> np.ndarray:
        # A fold that found fewer components scores 0 on the rest.
        return pooled(lambda each: each.scores[name][:, k : k + 1].sum(axis=1)).ravel()

    first, curves, outcome, score_outcome, trends = predictions[0], {}, {}, {}, {}
    ks = range(max((scores.shape[1] for each in predictions for scores in each.scores.values()), default=0))
    if problem.diagnosis is not None and has_two_classes(problem.diagnosis[rows]):
        for name in first.evidence:
            logit = pooled(lambda each: each.evidence[name]) + log_odds(problem.diagnosis[problem.rows])  # noqa: B023
            curves[name] = roc_curve(logit, problem.diagnosis[rows], groups, len(repeats[0]) > 1)
    if first.actual is not None:
        actual = pooled(lambda each: np.asarray(each.actual))
        for name in first.outcome:
            predicted = pooled(lambda each: each.outcome[name])  # noqa: B023
            outcome[name] = estimate_correlation(predicted, actual, groups, len(repeats[0]) > 1)
            trends[name] = trend(predicted.mean(axis=0), actual.mean(axis=0))
        for name in first.scores:
            score_outcome[name] = np.array([correlation(component(name, k), actual.ravel())[0] for k in ks])
    link = [correlation(component("x", k), component("y", k))[0] for k in ks] if len(first.scores) == 2 else []
    return Performance(curves, outcome, np.array(link), score_outcome, trends)


def trend(predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Rows of mean prediction, mean outcome and its standard error, in up to ten bins, so that nobody stands alone."""
    bins = np.array_split(predicted.argsort(), np.clip(len(actual) // LEAST_PER_BIN, 1, 10))
    return np.array(
        [(predicted[b].mean(), actual[b].mean(), actual[b].std() / max(len(b) - 1, 1) ** 0.5) for b in bins]
    )
