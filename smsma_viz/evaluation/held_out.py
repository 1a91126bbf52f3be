"""Held-out predictions: everything learned from the subjects is learned again in each fold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.evaluation.combination import by_blocks_had
from smsma_viz.evaluation.direct import Chains
from smsma_viz.evaluation.readouts import side_scores, targets_at
from smsma_viz.evaluation.resampling import without
from smsma_viz.evaluation.stacking import Combiner
from smsma_viz.evaluation.variables import held_out_sums
from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings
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
    """By target, then by side or baseline: see `Target.evidence`. NaN for those who have none of a side's blocks."""
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    """By side, rows x components: in training standard deviations, turned to rise with the outcome in training."""
    columns: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """By side or rung: what `predict` would return."""
    variables: dict[str, np.ndarray] = field(default_factory=dict)
    """By table of Y: see `held_out_sums`."""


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


class Unseen:
    """Rows that a fit has not seen, each predicted from the blocks that it has."""

    def __init__(self, problem: Problem, fit: Fit, rows: np.ndarray) -> None:
        self.problem, self.fit, self.rows = problem, fit, rows
        self.projections = self._projected(fit.model)

    def _projected(self, model: Model) -> dict[str, np.ndarray]:
        return model.project(self.problem.stores(model.blocks), self.problem.covariates, self.rows)

    def predictions(self, combiner: Combiner, choices: Mapping[str, Sequence[str]], covariates: bool) -> Predictions:
        """From each of these named choices of blocks, with or without the covariates."""
        model, sample, n_rows = combiner.direct.model if covariates else self.fit.model, self.fit.sample, len(self.rows)
        everyone = self._projected(model) if covariates else self.projections
        removed = np.full(model.design.rank, not covariates)
        trained = targets_at(sample, sample.rows, removed)
        shapes = {name: (n_rows, *target.working_response().shape[1:]) for name, target in trained.items()}
        priors = {name: target.take(self.problem.rows).prior() for name, target in self.problem.targets.items()}
        found = Predictions(
            {name: target.values for name, target in targets_at(sample, self.rows, removed).items()},
            {name: {key: np.full(shapes[name], np.nan) for key in choices} for name in trained},
        )
        for key, names in choices.items():
            columns = found.columns[key] = {}
            for places, had in by_blocks_had(self.problem.has(names)[self.rows], names):
                projections = {name: everyone[name][places] for name in had}
                design = sample.columns[self.rows[places]]
                for name, each in combiner.predictors(had, covariates).items() if had or covariates else ():
                    assert model.outcome
                    terms = each.terms(model, projections, design)
                    found.evidence[name][key][places] = trained[name].evidence(each.readout, terms)
                    readout = trained[name].rebased(each.readout, priors[name])
                    for column, values in readout.columns(terms, model.outcome, each.removed(design)).items():
                        columns.setdefault(column, np.full(n_rows, np.nan, object))[places] = values
        return found

    def by_side(self, combiner: Combiner, size: int) -> Predictions:
        """From each side's own blocks, and the first so many components."""
        model, fit = self.fit.model, self.fit
        sides = {str(side): model.names(side) for side in model.sides}
        trained = {side: side_scores(model, fit.projections, names) for side, names in sides.items()}
        turn = np.where(fit.sample.z @ trained[model.main_side] < 0, -1, 1)
        scores = {
            side: (side_scores(model, self.projections, names) * inverse_sd(trained[side]) * turn)[:, :size]
            for side, names in sides.items()
        }
        return replace(self.predictions(combiner, sides, covariates=False), scores=scores)

    def in_full(self, combiner: Combiner) -> Predictions:
        """`by_side` from all components, and each variable of Y's tables."""
        sums = partial(held_out_sums, self.problem, self.fit, self.rows, self.projections)
        variables = {name: sums(name) for name in self.problem.tables}
        return replace(self.by_side(combiner, self.fit.model.n_components), variables=variables)


def fit_fold(problem: Problem, plan: tuple[np.ndarray, Settings]) -> Combiner:
    """The fit without the plan's held-out rows."""
    held_out, settings = plan
    training = without(problem, held_out)
    chains = Chains(training, training.whole(settings.scale))
    return Combiner(chains, Fit(chains.sample, chosen_again(training, settings, chains)))


def predict_fold(problem: Problem, plan: tuple[np.ndarray, Settings]) -> Predictions:
    combiner = fit_fold(problem, plan)
    return Unseen(problem, combiner.fit, plan[0]).in_full(combiner)


def predict_rows(problem: Problem, fit: Fit, rows: np.ndarray, sizes: Sequence[int]) -> list[Predictions]:
    """Predictions from the first k components, for each k in `sizes`. Each side uses only its own blocks."""
    tested, chains = Unseen(problem, fit, rows), Chains(replace(problem, rows=fit.sample.rows), fit.sample)
    return [tested.by_side(Combiner(chains, fit, k), k) for k in sizes]


class Pool:
    """Joins the folds. `repeats` holds each repeat's held-out rows by fold, and lists of predictions follow it."""

    def __init__(self, problem: Problem, repeats: list[list[np.ndarray]]) -> None:
        self.problem, self.rows = problem, np.sort(np.concatenate(repeats[0]))
        self.groups = self.rows if problem.groups is None else problem.groups[self.rows]
        self.is_cross_validated = len(repeats[0]) > 1
        self._orders = np.array([np.concatenate(each).argsort() + n * len(self.rows) for n, each in enumerate(repeats)])

    def __call__(self, by_fold: Iterable[np.ndarray]) -> np.ndarray:
        """Repeats x rows, and any further axes."""
        return np.concatenate(list(by_fold))[self._orders]

    def linear(self, predictions: list[Predictions], target: str) -> dict[str, np.ndarray]:
        """By side, baseline or rung: its linear predictor of this target."""
        prior = self.problem.targets[target].take(self.problem.rows).prior()
        predictors = predictions[0].evidence[target]
        return {key: self(each.evidence[target][key] for each in predictions) + prior for key in predictors}


def measure(problem: Problem, repeats: list[list[np.ndarray]], predictions: list[Predictions]) -> Performance:
    """Each predictor among those whom it predicts. The arguments are those of `Pool`."""
    pooled = Pool(problem, repeats)

    def component(side: str, k: int, *needed: str) -> np.ndarray:
        # A fold that found fewer components scores 0 on the rest.
        return among(pooled(each.scores[side][:, k : k + 1].sum(axis=1) for each in predictions), side, *needed)

    def among(values: np.ndarray, *sides: Any) -> np.ndarray:
        """Without those who lack one of these sides."""
        has = [problem.has(problem.side(side))[pooled.rows].any(axis=1) for side in sides if problem.lacking]
        return (values[:, np.all(has, axis=0)] if has else values).ravel()

    first, score_outcome = predictions[0], {}
    metrics: dict[str, dict[str, Metrics]] = {}
    for name in first.evidence:
        actual = pooled(each.actual[name] for each in predictions)
        for predictor, linear in pooled.linear(predictions, name).items():
            known = is_predicted(linear[0])
            if known.any() and (target := problem.targets[name].take(pooled.rows[known])).is_enough():
                found = target.measure(
                    linear[:, known], actual[:, known], pooled.groups[known], pooled.is_cross_validated
                )
                metrics.setdefault(name, {})[predictor] = found
    ks = range(max((scores.shape[1] for each in predictions for scores in each.scores.values()), default=0))
    if "outcome" in first.actual:
        z = pooled(each.actual["outcome"] for each in predictions)
        score_outcome = {
            side: np.array([correlation(component(side, k), among(z, side))[0] for k in ks]) for side in first.scores
        }
    is_linked = len(first.scores) == 2 and among(pooled.rows[None], *SIDES).size
    link = [correlation(component("x", k, "y"), component("y", k, "x"))[0] for k in ks] if is_linked else []
    return Performance(metrics, np.array(link), score_outcome)


def is_predicted(linear: np.ndarray) -> np.ndarray:
    """For each row."""
    return ~np.isnan(linear).reshape(len(linear), -1).any(axis=1)
