"""Permutation tests. Every permutation refits, and nothing is rotated toward the observed fit."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.choice import starting_values
from smsma_viz.evaluation.resampling import group_codes, resample
from smsma_viz.evaluation.shuffling import ShuffledSide, Shuffler
from smsma_viz.model.fit import Fit, ratio
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings, Side
from smsma_viz.model.side import SideStep
from smsma_viz.model.solver import Component, Solver

BATCH = 20
FIRST_BATCHES, HOPELESS = 5, 0.2  # with `stop_early`, a p this large after 99 permutations is final
ENOUGH_TOL = 1e-5  # the observed statistic is fitted the same way, so stopping early costs no validity

Seeds = list[tuple[int, ...] | None]


@dataclass(frozen=True)
class Permutations:
    """`outcome` is None without an outcome, and `association` is empty for a study with one side."""

    n_permutations: int
    seed: int
    outcome: float | None
    association: np.ndarray
    stop_early: bool = False

    @property
    def p_values(self) -> dict[str, float | np.ndarray | None]:
        """``"outcome"``: do the Y blocks predict it? ``"association"``: do X and Y relate, by component?"""
        return {"outcome": self.outcome, "association": self.association}

    @property
    def association_adjusted(self) -> np.ndarray:
        """Holm's correction for the number of components tested."""
        order = self.association.argsort()
        stepped = np.maximum.accumulate(self.association[order] * np.arange(len(order), 0, -1))
        return np.minimum(stepped, 1)[order.argsort()]


def permute(
    problem: Problem,
    fit: Fit,
    n_permutations: int,
    n_components: int,
    seed: int,
    progress: Progress,
    stop_early: bool = False,
) -> Permutations:
    """`stop_early` keeps the test valid: it can only replace a p by one that is too large to count."""

    def batches(test: int) -> list[Seeds]:
        seeds: Seeds = [None, *((seed, test, number) for number in range(n_permutations))]
        return [seeds[first : first + BATCH] for first in range(0, len(seeds), BATCH)]

    outcome, association = None, []
    if problem.targets:
        task = partial(
            _outcome_statistics, replace(starting_values(problem, fit.settings), screen_x=None, screen_y=None)
        )
        outcome = p_value(np.vstack(list(resample(task, problem, batches(0), "Permuting the outcome", progress))))
    for k in range(min(n_components, len(fit.components)) if problem.x and problem.y else 0):
        task = partial(_association_statistics, replace(fit.settings, tol=ENOUGH_TOL), fit.components[:k])
        plans, found, p = batches(k + 1), list[np.ndarray](), 1.0
        for stage in filter(None, [plans[:FIRST_BATCHES], plans[FIRST_BATCHES:]] if stop_early else [plans]):
            found += resample(task, problem, stage, f"Permuting component {k + 1}", progress)
            if (p := max(map(p_value, np.vstack(found).swapaxes(0, 1)))) >= HOPELESS:
                break
        association.append(p)
    return Permutations(n_permutations, seed, outcome, np.array(association), stop_early)


def p_value(statistics: np.ndarray) -> float:
    """(b + 1) / (B + 1) from (1 + B) x statistics, the observed row first.

    Rows are ranked by their most extreme standardised statistic. All rows are treated alike, so the test is exact.
    """
    deviation = statistics.std(axis=0)
    varies = deviation > 1e-5 * np.abs(statistics).max(axis=0)
    if not varies.any():
        return 1.0
    extreme = ratio(statistics - statistics.mean(axis=0), deviation)[:, varies].max(axis=1)
    return float((extreme >= extreme[0] - 1e-6).mean())


def _shuffler(problem: Problem, nuisance: np.ndarray) -> Shuffler:
    members, relationship = problem.pedigree or (np.zeros(0, int), np.zeros((0, 0)))
    _, rows, kept = np.intersect1d(problem.rows, members, return_indices=True)
    pedigree = rows, relationship[np.ix_(kept, kept)]
    return Shuffler(nuisance, group_codes(problem), problem.kinds_of_row(), pedigree)


def _strongest(step: SideStep) -> list[float]:
    """Each block's largest gradient, which finds one strong feature that a covariance would dilute."""
    return [0.0 if block.features is None else block.largest for block in step.blocks]


def _outcome_statistics(settings: Settings, problem: Problem, seeds: Seeds) -> np.ndarray:
    # Fitted on the outcome alone: with the other side in the target, its link to the outcome would leak in.
    sample = problem.whole(settings.scale)
    solver = Solver(sample, settings)
    side = solver.side(problem.main_side)
    shuffler = _shuffler(problem, sample.nuisance)
    found = []
    for seed in seeds:
        z = solver.lead(shuffler.draw(seed).apply(sample.contrasts))
        side.restart()
        found.append([side.update(z) @ z, *_strongest(side.snapshot())])
    return np.array(found)


def _association_statistics(settings: Settings, earlier: list[Component], problem: Problem, seeds: Seeds) -> np.ndarray:
    """Permutations x schemes x statistics.

    A supervised fit is shuffled twice: with the outcome staying with Y, and with it following X. One scheme alone
    would mistake either side's link to the outcome for a link between the sides.

    No scheme uses a choice that its shuffle would change: a side that is parted from the outcome, and mu, go back to
    their starting values, in the observed statistic too.
    """
    sample = problem.whole(settings.scale)

    def deflated(parted: Side, outcomes: dict[Side, np.ndarray]) -> tuple[Solver, np.ndarray]:
        solver = Solver(sample, starting_values(problem, settings, [parted] if problem.targets else SIDES), outcomes)
        for component in earlier:
            solver.deflate(component)
        return solver, solver.y.leading_direction()

    screens = bool(settings.screen_x or settings.screen_y)
    follows_outcome = settings.supervised or screens or (settings.chosen and problem.targets)
    solvers = {parted: deflated(parted, {}) for parted in (SIDES if follows_outcome else SIDES[:1])}
    shuffler = _shuffler(problem, np.vstack([sample.nuisance, *(each.x.score for each in earlier)]))
    found = []
    for seed in seeds:
        shuffle = shuffler.draw(seed)
        schemes = []
        for parted in solvers:
            z = sample.contrasts if parted == "x" else shuffle.apply(sample.contrasts)
            solver, start = deflated(parted, {"x": shuffle.undo(z), "y": z}) if screens else solvers[parted]
            component = solver.search(ShuffledSide(solver.x, shuffle), solver.y, solver.lead(z), start)
            schemes.append([component.x.score @ component.y.score, *_strongest(component.x), *_strongest(component.y)])
        found.append(schemes)
    return np.array(found)
