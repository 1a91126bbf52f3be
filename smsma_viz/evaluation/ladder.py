"""Added value: the covariates, then with each block and each side, then all together, compared on the same subjects."""

from dataclasses import dataclass, replace

import numpy as np

from smsma_viz.evaluation.held_out import Performance, Pool, Predictions, Unseen, fit_fold
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings
from smsma_viz.targets.intervals import Estimate, bootstrap_draws, t_quantile

COMBINED, COVARIATES = "combined", "covariates"
REFITTING = 2.0
"""Times the variance of a difference: in cross-validation each subject also trains the others' predictions."""

Blocks = tuple[str, ...]


@dataclass(frozen=True)
class Gain:
    """How much better one predictor does than another, in the same held-out subjects."""

    target: str
    predictor: str
    against: str
    adds: list[str]
    """The blocks that the first has and the second lacks; none where it is the methods that differ."""
    n_subjects: int
    """Those who have any of these blocks."""
    difference: Estimate


@dataclass(frozen=True)
class Ladder:
    """Every rung has the covariates among its predictors, so no target is adjusted for them."""

    rungs: dict[str, dict[str, Estimate]]
    """By target, then by rung, from the fewest blocks to all."""
    gains: list[Gain]


def steps(problem: Problem) -> list[tuple[Blocks, Blocks]]:
    """Pairs of rungs: each block, each side and everything over the covariates; and everything over all but each."""
    everything = (*problem.y, *problem.x)
    parts = [*((name,) for name in everything), *(tuple(problem.side(side)) for side in SIDES[::-1]), everything]
    pairs: list[tuple[Blocks, Blocks]] = [(part, ()) for part in parts if part]
    pairs += [(everything, tuple(name for name in everything if name not in part)) for part in parts if part]
    return [(upper, lower) for upper, lower in dict.fromkeys(pairs) if lower or _has_covariates(problem)]


def rungs(problem: Problem) -> dict[Blocks, str]:
    """The name of each choice of blocks that is tried."""
    everything = (*problem.y, *problem.x)
    found = dict.fromkeys([*((name,) for name in everything), *(each for pair in steps(problem) for each in pair)])
    names = {}
    for blocks in sorted(found, key=len):
        listed = " + ".join([COVARIATES, *blocks]) if _has_covariates(problem) else f"only {' + '.join(blocks)}"
        names[blocks] = COMBINED if blocks == everything else listed
    return names


def _has_covariates(problem: Problem) -> bool:
    return problem.covariates.shape[1] > len(problem.overall)


def predict_ladder(problem: Problem, plan: tuple[np.ndarray, Settings]) -> tuple[Predictions, Predictions]:
    """From one fit of a fold: by side, and by rung."""
    combiner = fit_fold(problem, plan)
    tested, choices = Unseen(problem, combiner.fit, plan[0]), {name: each for each, name in rungs(problem).items()}
    return tested.in_full(combiner), tested.predictions(combiner, choices, True)


def climb(pool: Pool, measured: Performance, by_rung: list[Predictions], *by_method: list[Predictions]) -> Ladder:
    """`by_rung` gave what is `measured`. `by_method` holds the sides' predictions, then the baselines'."""
    problem, names, gains = pool.problem, rungs(pool.problem), list[Gain | None]()
    for target in measured.metrics:
        contest = Contest(pool, target, by_rung)
        for upper, lower in steps(problem):
            gains.append(contest.gain(names[upper], names[lower], [name for name in upper if name not in lower]))
        contest = Contest(pool, target, *by_method)
        gains += [contest.gain(problem.main_side, baseline, []) for baseline in by_method[-1][0].evidence[target]]
    estimates = {
        target: {rung: each.estimate for rung, each in found.items()} for target, found in measured.metrics.items()
    }
    return Ladder(estimates, list(filter(None, gains)))


class Contest:
    """One target's held-out predictions, each judged under the same bootstraps of people or families."""

    def __init__(self, pool: Pool, target: str, *predictions: list[Predictions]) -> None:
        self._pool, self._name = pool, target
        actual = pool(each.actual[target] for each in predictions[0])
        self._repeats = [replace(pool.problem.targets[target], values=each) for each in actual]
        self._linear = {key: linear for each in predictions for key, linear in pool.linear(each, target).items()}
        self._found: dict[tuple[str, bytes], np.ndarray] = {}

    def gain(self, predictor: str, against: str, adds: list[str]) -> Gain | None:
        """None if too few have the blocks that it `adds`."""
        problem, rows = self._pool.problem, self._pool.rows
        among = problem.has(adds or problem.side(problem.main_side))[rows].any(axis=1)
        if not (among.any() and self._repeats[0].take(among).is_enough()):
            return None
        upper, lower = self._statistics(predictor, among), self._statistics(against, among)
        # Pooled folds put a useless predictor below chance, and nothing is gained by beating that.
        chance = self._repeats[0].metrics.chance
        value = float(max(upper[0], chance) - max(lower[0], chance))
        # Predictors that rank these people alike could still differ over the next one.
        groups = self._pool.groups[among]
        margin = t_quantile(groups) * np.sqrt(
            REFITTING * np.nanvar((upper - lower)[1:]) + len(np.unique(groups)) ** -2.0
        )
        difference = Estimate(value, float(value - margin), float(value + margin))
        return Gain(self._name, predictor, against, adds, int(among.sum()), difference)

    def _statistics(self, name: str, among: np.ndarray) -> np.ndarray:
        if (key := (name, among.tobytes())) not in self._found:
            draws = bootstrap_draws(self._pool.groups[among])
            pairs = zip(self._repeats, self._linear[name], strict=True)
            self._found[key] = np.mean([each.take(among).statistics(linear[among], draws) for each, linear in pairs], 0)
        return self._found[key]
