"""What tuning optimises. Each criterion scores candidate settings for every number of components at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.held_out import is_predicted, predict_rows
from smsma_viz.evaluation.readouts import targets_at
from smsma_viz.evaluation.resampling import resample, without
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import Settings, Side
from smsma_viz.model.summary import orthonormal, summarise
from smsma_viz.targets.registry import KINDS
from smsma_viz.targets.target import Target

PREDICTIVE = {kind.criterion[0]: kind for kind in KINDS.values()}
LABELS = {
    "bic": "BIC",
    "reconstruction": "Held-out reconstruction error",
    "q2": "Cumulative Q2",
    **dict(kind.criterion for kind in KINDS.values()),
}
LOWER_IS_BETTER = ("bic", "reconstruction")


@dataclass(frozen=True)
class CriterionValues:
    value: np.ndarray
    """By number of components."""
    by_fold: np.ndarray
    """Folds x components, on the value's scale; only its spread is used."""


def score(
    criterion: str, problem: Problem, candidates: list[Settings], folds: list[np.ndarray], step: str, progress: Progress
) -> list[CriterionValues]:
    if criterion == "bic":
        return [CriterionValues(bic, bic[None]) for bic in resample(_bic, problem, candidates, step, progress)]
    measure = {"reconstruction": _reconstruction, "q2": _prediction_squares}.get(criterion)
    task = partial(_in_fold, measure or partial(_prediction_quality, criterion), candidates)
    by_candidate = np.array(list(resample(task, problem, folds, step, progress))).swapaxes(0, 1)
    if criterion != "q2":
        return [CriterionValues(np.nanmean(each, axis=0), each) for each in by_candidate]
    residuals = resample(_fitted_squares, problem, candidates, step, progress)
    return [_cumulative_q2(press, rss) for press, rss in zip(by_candidate, list(residuals), strict=True)]


def tuned_target(problem: Problem, kind: type[Target]) -> str:
    """The name of the target of this kind; empty if the problem has none, or too little of it."""
    fitting = (name for name, target in problem.targets.items() if isinstance(target, kind))
    return next((name for name in fitting if problem.targets[name].take(problem.rows).is_enough()), "")


def held_out_q2(
    problem: Problem, settings: Settings, plans: list[tuple[np.ndarray, Settings]], progress: Progress
) -> np.ndarray:
    """Cumulative Q2 for each of `settings`' numbers of components, with every fold fitted by its own plan."""
    plans = [(rows, replace(own, n_components=settings.n_components)) for rows, own in plans]
    press = np.array(list(resample(_fold_squares, problem, plans, "Q2", progress)))
    (rss,) = resample(_fitted_squares, problem, [settings], "Q2", progress)
    return _cumulative_q2(press, rss).value


def _fold_squares(problem: Problem, plan: tuple[np.ndarray, Settings]) -> np.ndarray:
    return _in_fold(_prediction_squares, [plan[1]], problem, plan[0])[0]


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    """Components that were not found change nothing."""
    return np.pad(values, (0, length - len(values)), mode="edge")


def _bic(problem: Problem, settings: Settings) -> np.ndarray:
    by_side = summarise(Fit(problem.whole(settings.scale), settings)).bic
    return _padded(np.sum(list(by_side.values()), axis=0), settings.n_components)


def _in_fold(
    measure: Callable[[Problem, Fit, np.ndarray], np.ndarray],
    candidates: list[Settings],
    problem: Problem,
    held_out: np.ndarray,
) -> list[np.ndarray]:
    training = without(problem, held_out)
    return [measure(problem, Fit(training.whole(settings.scale), settings), held_out) for settings in candidates]


def _prediction_quality(criterion: str, problem: Problem, fit: Fit, held_out: np.ndarray) -> np.ndarray:
    """The mean over the sides, as the 2017 paper chose its mu."""
    name = tuned_target(problem, PREDICTIVE[criterion])
    target = targets_at(fit.sample, held_out)[name]
    by_size = predict_rows(problem, fit, held_out, range(1, fit.settings.n_components + 1))

    def statistic(linear: np.ndarray) -> float:
        return target.take(known).statistic(linear[known]) if (known := is_predicted(linear)).any() else np.nan

    return np.array([np.mean(list(map(statistic, found.evidence[name].values()))) for found in by_size])


def _squares_left(problem: Problem, fit: Fit, rows: np.ndarray, source: Side, target: Side) -> np.ndarray:
    """The sum of squares of the target's rows after regression on the source's first 0, 1, ... scores."""
    model, sample = fit.model, fit.sample
    values = problem.stores(model.blocks)
    trained, tested = fit.scores(source), model.scores(model.project(values, problem.covariates, rows))[source]
    axes = orthonormal(trained.T).T
    along = tested @ np.linalg.pinv(axes.T @ trained)
    design = sample.design.columns(problem.covariates[rows])
    total, cross, overlap = 0.0, np.zeros(along.shape[1]), np.zeros((along.shape[1],) * 2)
    for name, scaled in sample.side(target).items():
        loadings = scaled.gradients(axes)
        overlap += (along.T @ along) * (loadings.T @ loadings)
        for part, chunk in scaled.scaler().chunks(values[name], rows, design):
            total += np.vdot(chunk, chunk)
            cross += (along * (chunk.T @ loadings[part])).sum(axis=0)
    left = np.r_[total, total - 2 * cross.cumsum() + overlap.cumsum(axis=0).cumsum(axis=1).diagonal()]
    return _padded(np.maximum(left, 1e-12 * total + 1e-300), fit.settings.n_components + 1)


def _reconstruction(problem: Problem, fit: Fit, held_out: np.ndarray) -> np.ndarray:
    left = [_squares_left(problem, fit, held_out, side, side) for side in fit.model.sides]
    return np.mean([each[1:] / each[0] for each in left], axis=0)


def _prediction_squares(problem: Problem, fit: Fit, rows: np.ndarray) -> np.ndarray:
    return _squares_left(problem, fit, rows, "x", "y")


def _fitted_squares(problem: Problem, settings: Settings) -> np.ndarray:
    return _prediction_squares(problem, Fit(problem.whole(settings.scale), settings), problem.rows)


def _cumulative_q2(press_by_fold: np.ndarray, rss: np.ndarray) -> CriterionValues:
    press = press_by_fold.sum(axis=0)
    unexplained = (press[1:] / rss[:-1]).cumprod()
    # Each fold's first-order effect on the product, net of how much variance the fold had to begin with.
    shares = press_by_fold / press
    return CriterionValues(1 - unexplained, 1 - unexplained * (1 + (shares[:, 1:] / shares[:, :1] - 1).cumsum(axis=1)))
