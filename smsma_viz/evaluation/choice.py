"""The settings that the user leaves open, chosen from the training subjects' inner folds.

Inner folds are noisy, so each choice leaves its starting value only on good evidence.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from smsma_viz.core.threads import serial_blas
from smsma_viz.evaluation.cross_fit import N_FOLDS
from smsma_viz.evaluation.direct import MOST_COMPONENTS, Chains, Direct
from smsma_viz.evaluation.readouts import direct_for, learn_readouts, reproducing
from smsma_viz.evaluation.resampling import folds, group_codes, without
from smsma_viz.model.fit import Fit, ratio
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings, Side

SUBJECTS_PER_COMPONENT = 3
FEWEST_WITH_TWO_SIDES = 3  # components, so that links which the outcome does not follow are seen too
SPARE = 2  # components beyond the direct prediction's, for patterns that come before the outcome's
LINK_Z = 3.0
STEP, N_SPARSITIES = 4, 6
BEST_GAIN = 11.0  # which noise gives the best of these sparsities in 1 study of 40
MU_GRID = (0.5, 0.8, 0.95, 0.99)
"""With two sides. It stops short of 1, which would leave X without a target."""
LINK_IS_WORTH = 0.005  # of the held-out correlation with the outcome


def starting_values(problem: Problem, settings: Settings, sides: Iterable[Side] = SIDES) -> Settings:
    """With the chosen mu, number of components and sparsity of these sides at values that see no subject's data."""
    marks = dict(settings.chosen or {})
    values: dict[str, float] = {
        name: _mu_grid(problem, settings, name)[0] for name in ("mu_xz", "mu_yz") if name in marks
    }
    if "n_components" in marks:
        width = sum(store.n_features for store in problem.side(problem.main_side).values())
        values["n_components"] = max(min(MOST_COMPONENTS, width, len(problem.rows) // SUBJECTS_PER_COMPONENT), 1)
    settings = settings.choosing(**values)
    for side in sides:
        settings = settings.choosing_kept(side, {name: problem.usual[name] for name in marks.get(f"keep_{side}", {})})
    return settings


def chosen_again(problem: Problem, settings: Settings, chains: Chains | None = None) -> Settings:
    """With every value that is marked as chosen, chosen from the problem's rows alone."""
    if not settings.chosen:
        return settings
    marks, settings = set(settings.chosen), starting_values(problem, settings)
    with serial_blas():
        if not problem.targets:
            return _by_link(problem, settings)
        chains = chains or Chains(problem, problem.whole(settings.scale))
        for side in SIDES:
            if f"keep_{side}" in marks:
                settings = _sparsity(chains, settings, side)
        if not marks & {"n_components", "mu_xz", "mu_yz"}:
            return settings
        mu = "mu_xz" if "mu_xz" in marks else "mu_yz"
        # The covariates, such as a site that decides the diagnosis, may have left nothing to follow.
        levels = _mu_grid(problem, settings, mu) if chains.sample.z.any() else [0.0]
        grid = [settings.choosing(**{mu: each}) for each in levels] if mu in marks else []
        fit = _least_mu(chains, grid or [settings])
        return fit.settings.choosing(n_components=_n_needed(chains, fit)) if "n_components" in marks else fit.settings


def _mu_grid(problem: Problem, settings: Settings, name: str) -> list[float]:
    room = 1 - (settings.mu_xz if name == "mu_yz" else settings.mu_yz)
    return [round(room * share, 6) for share in (MU_GRID if problem.x and problem.y else (1.0,))]


def _neighbours(problem: Problem, settings: Settings, sides: Iterable[Side], count: int) -> list[Settings]:
    """The start, then its nearest neighbours, in which the chosen blocks of these sides all keep more, or fewer."""
    found: list[Settings] = []
    for power in sorted(range(-count, count), key=abs):
        candidate = settings
        for side in sides:
            start, stores = (settings.chosen or {}).get(f"keep_{side}", {}), problem.side(side)
            counts = {name: min(max(round(start[name] * STEP**power), 1), len(stores[name])) for name in start}
            candidate = candidate.choosing_kept(side, counts)
        if candidate not in found:
            found.append(candidate)
    return found[:count]


def _sparsity(chains: Chains, settings: Settings, side: Side) -> Settings:
    """The sparsity nearest the start that predicts the outcome within a standard error of the best."""
    candidates, stores = _neighbours(chains.problem, settings, [side], N_SPARSITIES), chains.problem.side(side)
    counts = [{name: each.kept(side, name, len(x)) or len(x) for name, x in stores.items()} for each in candidates]
    cross_fit, z = chains.grown(side, counts), chains.sample.contrasts
    directs = [Direct(cross_fit.scores(number), z, chains.folds) for number in range(len(counts))]
    errors = np.array([each.errors(each.size) for each in directs])
    best = errors.sum(axis=1).argmin()
    if directs[best].gain(directs[best].size) < BEST_GAIN:
        return settings
    excess = errors - errors[best]
    return candidates[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / errors.shape[1] ** 0.5)]


def _least_mu(chains: Chains, candidates: list[Settings]) -> Fit:
    """The fit that leaves most to the link between the sides, at next to no cost in accuracy."""
    side = chains.problem.main_side
    first = Fit(chains.sample, replace(candidates[0], n_components=1))
    direct = direct_for(chains, first, first.model.names(side), chains.sample.contrasts)
    if len(candidates) > 1 and "n_components" in (candidates[0].chosen or {}):
        # Components of noise are the slow ones, and a larger mu brings the outcome's own forward.
        most = min(max(direct.n_holding + SPARE, FEWEST_WITH_TWO_SIDES), candidates[0].n_components)
        candidates = [each.choosing(n_components=most) for each in candidates]
    for settings in candidates:
        fit = Fit(chains.sample, settings)
        scores = fit.scores(side)
        reachable = max(1 - ratio(direct.errors(direct.n_holding).sum(), direct.errors(0).sum()), 0) ** 0.5
        reproduced, whole = np.linalg.norm(scores @ reproducing(scores, direct)), np.linalg.norm(direct.fitted)
        if reachable * (whole - reproduced) <= LINK_IS_WORTH * whole:
            break
    return fit


def _n_needed(chains: Chains, fit: Fit) -> int:
    """Up to the last component that holds for a target on the main side."""
    model = fit.model
    holds = [each.holds for each in learn_readouts(chains, fit, model.names(model.main_side)).values()]
    fewest = min(FEWEST_WITH_TWO_SIDES, model.n_components) if len(model.sides) == 2 else 1
    return max(int(np.flatnonzero(np.any(holds, axis=0)).max(initial=0)) + 1, fewest)


def _by_link(problem: Problem, settings: Settings) -> Settings:
    """With nothing to predict: the sparsity and the components at which X's scores follow Y's out of sample."""
    samples = [(rows, without(problem, rows)) for rows in folds(problem, N_FOLDS, np.random.default_rng(0))]

    def links(candidate: Settings) -> np.ndarray:
        """By component, in standard errors, which cross-validation widens by the root of 2."""
        t, u = np.zeros((2, len(problem.covariates), candidate.n_components))
        for rows, training in samples:
            model = Fit(training.whole(candidate.scale), candidate).model
            scores = model.scores(model.project(problem.stores(model.blocks), problem.covariates, rows))
            t[rows, : model.n_components], u[rows, : model.n_components] = scores["x"], scores["y"]
        r = ratio((t * u).sum(axis=0), np.linalg.norm(t, axis=0) * np.linalg.norm(u, axis=0))
        return np.arctanh(r.clip(-0.999, 0.999)) * (group_codes(problem).max() / 2) ** 0.5

    candidates = _neighbours(problem, settings, SIDES, 3)
    first = np.array([links(replace(each, n_components=1))[0] for each in candidates])
    if first.max() > LINK_Z:
        settings = candidates[np.argmax(first >= first.max() - 1)]
    if "n_components" not in (settings.chosen or {}):
        return settings
    last = int(np.flatnonzero(links(settings) > LINK_Z).max(initial=0)) + 1
    return settings.choosing(n_components=max(last, min(FEWEST_WITH_TWO_SIDES, settings.n_components)))
