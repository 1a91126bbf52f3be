"""The 2017 paper's ROC protocol beside this package's. The paper's is here for that comparison alone."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.held_out import measure, predict_fold
from smsma_viz.evaluation.resampling import folds
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings
from smsma_viz.model.sites import Sites
from smsma_viz.model.stores.store import Store
from smsma_viz.reproduce.smsma_2017 import MU_YZ
from smsma_viz.simulate.scenarios import Drawn, Scenario, draw
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.continuous import Continuous
from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.logistic import Logistic, fit_logistic, inverse_sd, log_likelihood

N_FOLDS = 10
N_SUBJECTS = 100
OUTCOMES = {"noise": Scenario(links=(0.9,)), "signal": Scenario(links=(0.9,), outcome_y=0.7)}
SETTINGS = Settings(n_components=5, keep_x=10, keep_y=0.15)


def as_problem(data: Drawn, rows: slice = slice(None)) -> Problem:
    """With the sites among the covariates, and the families as groups."""
    y = {name: Store(values[rows].T) for name, values in data.blocks.items()}
    x, sites = {"x": y.pop("x")}, data.sites[rows]
    levels = np.unique(sites) if sites.any() else sites[:0]
    covariates = np.hstack([sites[:, None] == levels, data.covariates[rows]]).astype(float)
    harmonised = Sites(np.arange(len(levels)), [*x, *y]) if len(levels) else None
    targets = {"diagnosis": Binary(data.diagnosis[rows]), "outcome": Continuous(data.outcome[rows])}
    lacking = {name: gaps for name, values in data.blocks.items() if (gaps := np.isnan(values[rows, 0])).any()}
    return Problem(
        x, y, np.arange(len(sites)), covariates, targets, data.families[rows], lacking=lacking, sites=harmonised
    )


def refitted(problem: Problem, settings: Settings, rng: np.random.Generator) -> dict[str, Estimate]:
    """Each side's AUC with everything refitted in each fold."""
    held_out = folds(problem, N_FOLDS, rng)
    curves = measure(problem, [held_out], [predict_fold(problem, (rows, settings)) for rows in held_out]).curves
    return {side: curve.auc for side, curve in curves.items()}


def fitted_once(problem: Problem, settings: Settings, rng: np.random.Generator) -> dict[str, float]:
    """Each side's AUC with SMSMA fitted on everyone, and only the logistic regression cross-validated."""
    fit, diagnosis = Fit(problem.whole(settings.scale), settings), problem.targets["diagnosis"]
    scores = {side: fit.scores(side) * inverse_sd(fit.scores(side)) for side in SIDES}
    risk = {side: np.zeros(len(problem.rows)) for side in SIDES}
    for rows in folds(problem, N_FOLDS, rng):
        training = Binary(diagnosis.values.copy())
        training.values[rows] = np.nan
        logistic = _selected_by_aic(scores["y"], training.values)
        for side in SIDES:
            risk[side][rows] = training.evidence(logistic, scores[side][rows])
    return {side: diagnosis.statistic(risk[side]) for side in SIDES}


def _selected_by_aic(scores: np.ndarray, diagnosis: np.ndarray) -> Logistic:
    """Logistic regression that drops scores one by one while AIC falls."""
    known = ~np.isnan(diagnosis)

    def fitted(kept: np.ndarray) -> tuple[float, Logistic]:
        model = fit_logistic(np.where(kept, scores, 0), diagnosis)
        return 2 * (kept.sum() - log_likelihood(model.linear(scores[known]), diagnosis[known])), model

    aic, model = fitted(inverse_sd(scores) > 0)
    while (kept := model.inverse_scale > 0).any():
        smaller = (fitted(kept & (np.arange(len(kept)) != dropped)) for dropped in np.flatnonzero(kept))
        if (best := min(smaller, key=lambda each: each[0]))[0] >= aic:
            break
        aic, model = best
    return model


def roc_protocols(replicates: int, rng: np.random.Generator, progress: Progress) -> pd.DataFrame:
    """The mean AUC by outcome, mu_yz, protocol and side."""
    rows = []
    for done, ((outcome, scenario), _) in enumerate(product(OUTCOMES.items(), range(replicates)), 1):
        problem = as_problem(draw(scenario, N_SUBJECTS, rng))
        for mu_yz in MU_YZ:
            settings = replace(SETTINGS, mu_yz=mu_yz)
            ours = {side: estimate.value for side, estimate in refitted(problem, settings, rng).items()}
            for protocol, areas in {"fitted once": fitted_once(problem, settings, rng), "refitted": ours}.items():
                labels = {"outcome": outcome, "mu_yz": mu_yz, "protocol": protocol}
                rows += [labels | {"side": side, "auc": area} for side, area in areas.items()]
        progress("2017: ROC protocols", done, len(OUTCOMES) * replicates)
    by_setting = pd.DataFrame(rows).groupby(["outcome", "mu_yz", "protocol", "side"])["auc"]
    return by_setting.agg(auc="mean", auc_se="sem").reset_index()
