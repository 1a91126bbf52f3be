"""The search for settings: one coordinate at a time, so that its cost grows in step with the number of blocks."""

from dataclasses import dataclass, replace

import numpy as np

from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.evaluation.criteria import LABELS, LOWER_IS_BETTER, PREDICTIVE, CriterionValues, score, tuned_target
from smsma_viz.evaluation.resampling import folds
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import Settings

SEARCHABLE = ("lambda", "n_components", "mu")
MU_GRID = (0.0, 0.2, 0.5, 0.8)
GRID_SIZE = 7
ROUNDS = 2
CLEARLY = 2  # standard errors, as the best of many trials is lucky by about one
WIDE_FROM, MOST_KEPT_OF_WIDE = 30_000, 3_000  # nobody reads more loci than this, and fitting them is slow


@dataclass(frozen=True)
class Search:
    """How to tune. `start.n_components` is the most that are tried."""

    start: Settings
    criterion: str
    vary: tuple[str, ...]
    mu_grid: tuple[float, ...]
    n_folds: int
    seed: int


@dataclass(frozen=True)
class Trial:
    settings: Settings
    varied: str
    """``"mu"``, a block's name, or ``"start"``."""
    level: float
    """The value of what was varied."""
    scored: CriterionValues
    log_kept: dict[str, float]


@dataclass(frozen=True)
class Searched:
    search: Search
    settings: Settings
    value: float
    trials: list[Trial]


def search_settings(problem: Problem, search: Search, progress: Progress) -> Searched:
    _check(problem, search)
    criterion = search.criterion
    default = chosen_again(problem, search.start) if criterion in PREDICTIVE and search.start.chosen else None
    start = replace(default or search.start, n_components=search.start.n_components, chosen=None)
    held_out = [] if criterion == "bic" else folds(problem, search.n_folds, np.random.default_rng(search.seed))
    fit = Fit(problem.whole(start.scale), start)
    grids = {name: _lambda_grid(fit, name) for name in fit.blocks} if "lambda" in search.vary else {}
    kept = {
        name: np.log(max(np.count_nonzero(each.weights) / fit.model.n_components, 1))
        for name, each in fit.model.blocks.items()
    }
    (scored,) = score(criterion, problem, [start], held_out, "Tuning: the start", progress)
    trials = [Trial(start, "start", np.nan, scored, kept)]
    current, n_components = _choose(trials, search, default)

    def neighbours(varied: str | None, around: Trial) -> list[Trial]:
        """Along one block's lambda, or for None along mu."""
        if varied is None:
            name, room = f"mu_{problem.main_side}z", 1 - start.mu("x") if problem.y else 1
            return [
                replace(around, settings=replace(around.settings, **{name: mu}), varied="mu", level=mu)  # type: ignore[arg-type]
                for mu in search.mu_grid
                if mu <= room
            ]
        side = fit.blocks[varied].side
        return [
            replace(
                around,
                settings=around.settings.with_sparsity(side, problem.side(side), varied, "lambda", lam),
                varied=varied,
                level=lam,
                log_kept=around.log_kept | {varied: np.log(count)},
            )
            for count, lam in grids[varied].items()
        ]

    coordinates: list[str | None] = [None, *grids] if "mu" in search.vary else [*grids]
    for number in range(1, ROUNDS + 1):
        for varied in coordinates:
            fresh = [new for new in neighbours(varied, current) if all(new.settings != old.settings for old in trials)]
            if fresh:
                step = f"Tuning, round {number}: {fresh[0].varied}"
                scores = score(criterion, problem, [each.settings for each in fresh], held_out, step, progress)
                trials += [replace(each, scored=found) for each, found in zip(fresh, scores, strict=True)]
                current, n_components = _choose(trials, search, default)
    settings = replace(current.settings, n_components=n_components)
    return Searched(search, settings, float(current.scored.value[n_components - 1]), trials)


def _check(problem: Problem, search: Search) -> None:
    if search.criterion not in LABELS:
        raise InputError(unknown("criterion", search.criterion, LABELS))
    for name in search.vary:
        if name not in SEARCHABLE:
            raise InputError(unknown("setting to vary:", name, SEARCHABLE))
    if not all(0 <= mu <= 1 for mu in search.mu_grid):
        raise InputError(f"mu_grid takes values from 0 to 1, not {list(search.mu_grid)}.")
    if (kind := PREDICTIVE.get(search.criterion)) and not tuned_target(problem, kind):
        raise InputError(f"Tuning by {kind.metrics.heading} needs {kind.needs}.")
    if not problem.targets and "mu" in search.vary:
        raise InputError("Tuning mu needs an outcome.")
    if search.criterion == "q2" and not (problem.x and problem.y):
        raise InputError("Q2 measures how well X predicts Y, so it needs blocks on both sides.")


def _lambda_grid(fit: Fit, name: str) -> dict[int, float]:
    """Lambdas by the number of features that they would keep in a typical component of this fit."""
    scaled = fit.blocks[name].scaled
    counts = np.geomspace(1, scaled.n_features if scaled.n_features < WIDE_FROM else MOST_KEPT_OF_WIDE, GRID_SIZE + 1)
    directions = [step.direction for step in fit.blocks[name].steps if step.direction.any()]
    if not directions:
        return {}
    gradients = np.abs(scaled.gradients(np.column_stack(directions)))
    ranked = np.sort(gradients / np.linalg.norm(gradients, axis=0), axis=0)[::-1]
    return {
        count: float(f"{np.median(ranked[count]):.3g}") if count < len(ranked) else 0.0
        for count in map(round, counts[1:])
    }


def _choose(trials: list[Trial], search: Search, default: Settings | None) -> tuple[Trial, int]:
    """The sparsest trial and size within one standard error of the best, paired over the folds.

    The `default` choice, which is the first trial, stands unless the best is clearly better.
    """
    sign = 1 if search.criterion in LOWER_IS_BETTER else -1
    most = search.start.n_components
    options = [(trial, k) for trial in trials for k in range(0 if "n_components" in search.vary else most - 1, most)]
    losses = sign * np.array([trial.scored.value[k] for trial, k in options])
    by_fold = np.array([trial.scored.by_fold[:, k] for trial, k in options])
    by_fold = by_fold[:, ~np.isnan(by_fold).any(axis=0)]
    best, n_folds = int(losses.argmin()), by_fold.shape[1]
    noise = (by_fold - by_fold[best]).std(axis=1) / np.sqrt(max(n_folds - 1, 1)) if n_folds else 0 * losses
    if default:
        place = default.n_components - 1 if "n_components" in search.vary else 0
        if losses[place] <= losses[best] + CLEARLY * noise[place]:
            return trials[0], options[place][1] + 1

    def size_then_loss(number: int) -> tuple[float, float]:
        trial, k = options[number]
        return round(np.mean(list(trial.log_kept.values())) + np.log(k + 1), 9), losses[number]

    trial, k = options[min(np.flatnonzero(losses <= losses[best] + noise + 1e-12).tolist(), key=size_then_loss)]
    return trial, k + 1
