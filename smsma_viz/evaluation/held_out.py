"""Held-out predictions: everything learned from the subjects is learned again in each fold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.evaluation.combination import Combiner
from smsma_viz.evaluation.direct import Chains
from smsma_viz.evaluation.readouts import side_scores, targets_at
from smsma_viz.evaluation.resampling import without
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import Settings
from smsma_viz.targets.continuous import Trend, correlation
from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.logistic import inverse_sd
from smsma_viz.targets.roc import Curve
from smsma_viz.targets.target import Metrics


@dataclass(frozen=True)
class Predictions:
    """For one fold's held-out rows."""

    actual: dict[str, np.ndarray]
    """By target: its values, adjusted as in training."""
    evidence: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """By target, then by side or baseline: see `Target.evidence`."""
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    """By side, rows x components: in training standard deviations, turned to rise with the outcome in training."""


@dataclass(frozen=True)
class Performance:
    """Held-out results."""

    metrics: dict[str, dict[str, Metrics]]
    """By target, then by side or baseline. A target that could not be measured is absent."""
    link: np.ndarray
    """By component: the correlation of t with u. Empty for a study with one side."""
    score_outcome: dict[str, np.ndarray]
    """By component: the correlation of the score with the outcome."""

    @property
    def headline(self) -> dict[str, Metrics]:
        """By side or baseline: the metrics of the first target."""
        return next(iter(self.metrics.values()), {})

    @property
    def curves(self) -> dict[str, Curve]:
        return {name: each for name, each in self.metrics.get("diagnosis", {}).items() if isinstance(each, Curve)}

    @property
    def outcome(self) -> dict[str, Estimate]:
        """The correlation of the predicted with the actual outcome."""
        return {name: each.estimate for name, each in self.metrics.get("outcome", {}).items()}

    @property
    def trends(self) -> dict[str, np.ndarray]:
        return {name: each.bins for name, each in self.metrics.get("outcome", {}).items() if isinstance(each, Trend)}


def predict_fold(problem: Problem, plan: tuple[np.ndarray, Settings]) -> Predictions:
    held_out, settings = plan
    training = without(problem, held_out)
    chains = Chains(training, training.whole(settings.scale))
    fit = Fit(chains.sample, chosen_again(training, settings, chains))
    return predict_rows(problem, fit, held_out, [fit.model.n_components], chains)[0]


def predict_rows(
    problem: Problem, fit: Fit, rows: np.ndarray, sizes: Sequence[int], chains: Chains | None = None
) -> list[Predictions]:
    """Predictions from the first k components, for each k in `sizes`. Each side uses only its own blocks."""
    model, sample = fit.model, fit.sample
    projections = model.project(problem.stores(model.blocks), problem.covariates, rows)
    trained = {side: side_scores(model, fit.projections, model.names(side)) for side in model.sides}
    tested = {side: side_scores(model, projections, model.names(side)) for side in model.sides}
    standardised = {side: tested[side] * inverse_sd(trained[side]) for side in model.sides}
    turn = np.where(sample.z @ trained[model.main_side] < 0, -1, 1)
    actual = {name: target.values for name, target in targets_at(sample, rows).items()}
    targets, chains = targets_at(sample, sample.rows), chains or Chains(replace(problem, rows=sample.rows), sample)
    found = []
    for k in sizes:
        combiner, evidence = Combiner(chains, fit, k), {name: dict[str, np.ndarray]() for name in targets}
        for side in model.sides:
            for name, predictor in combiner.predictors(model.names(side)).items():
                terms = predictor.terms(model, projections, sample.columns[rows])
                evidence[name][side] = targets[name].evidence(predictor.readout, terms)
        found.append(Predictions(actual, evidence, {side: (standardised[side] * turn)[:, :k] for side in model.sides}))
    return found


def measure(problem: Problem, repeats: list[list[np.ndarray]], predictions: list[Predictions]) -> Performance:
    """Pool the folds. `repeats` holds each repeat's held-out rows by fold, and `predictions` follows it."""
    rows = np.sort(np.concatenate(repeats[0]))
    orders = np.array([np.concatenate(folds).argsort() + n * len(rows) for n, folds in enumerate(repeats)])
    groups = rows if problem.groups is None else problem.groups[rows]

    def pooled(by_fold: Iterable[np.ndarray]) -> np.ndarray:
        """Repeats x rows, and any further axes."""
        return np.concatenate(list(by_fold))[orders]

    def component(side: str, k: int) -> np.ndarray:
        # A fold that found fewer components scores 0 on the rest.
        return pooled(each.scores[side][:, k : k + 1].sum(axis=1) for each in predictions).ravel()

    first, score_outcome = predictions[0], {}
    metrics: dict[str, dict[str, Metrics]] = {}
    for name, predictors in first.evidence.items():
        if (target := problem.targets[name].take(rows)).is_enough():
            actual, prior = (
                pooled(each.actual[name] for each in predictions),
                problem.targets[name].take(problem.rows).prior(),
            )
            for predictor in predictors:
                linear = pooled(each.evidence[name][predictor] for each in predictions) + prior
                metrics.setdefault(name, {})[predictor] = target.measure(linear, actual, groups, len(repeats[0]) > 1)
    ks = range(max((scores.shape[1] for each in predictions for scores in each.scores.values()), default=0))
    if "outcome" in first.actual:
        z = pooled(each.actual["outcome"] for each in predictions).ravel()
        score_outcome = {side: np.array([correlation(component(side, k), z)[0] for k in ks]) for side in first.scores}
    link = [correlation(component("x", k), component("y", k))[0] for k in ks] if len(first.scores) == 2 else []
    return Performance(metrics, np.array(link), score_outcome)
