"""Automatic choice of settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from smsma_viz.analysis.fitting import fit_with, resolve
from smsma_viz.analysis.held_out import check_count
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.evaluation.choice import starting_values
from smsma_viz.evaluation.criteria import PREDICTIVE
from smsma_viz.evaluation.tuning import MU_GRID, Search, Searched, search_settings
from smsma_viz.model.settings import Settings
from smsma_viz.study.study import Study


def tune(
    study: Study,
    criterion: str | None = None,
    vary: Sequence[str] | None = None,
    *,
    settings: Settings | None = None,
    mu_grid: Sequence[float] = MU_GRID,
    n_folds: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **changes: Any,
) -> Result:
    """Search one setting at a time, and fit the sparsest choice within one standard error of the best.

    Parameters
    ----------
    study : Study
    criterion : {"bic", "reconstruction", "q2", "auc", "mean_auc", "concordance", "outcome_r"}
        By default the held-out AUC or correlation; `fit`'s own choice then stands unless a trial is clearly better.
        With nothing to predict, or for RBF-sPLS, it is BIC.
    vary : list of {"lambda", "n_components", "mu"}
        By default the first two, and mu as well where the criterion looks at the outcome.
    settings, **changes
        Where to start, as in `fit`. ``n_components`` is the most that are tried.
    mu_grid : list of float
    n_folds : int
        10 for Q2, otherwise 5.

    Returns
    -------
    Result
        Its `settings` are the choice, and ``findings.tuning`` holds every trial. `evaluate` tunes again in each fold.
    """
    check_count("seed", seed, 0)
    start, test_size = resolve(study, settings, changes, progress, choose=False)
    workspace = Workspace.of(study.cohort())
    problem = workspace.problem(test_size)
    start = starting_values(problem, start)
    if criterion is None:
        usable = (each.criterion[0] for each in problem.targets.values() if each.take(problem.rows).is_enough())
        criterion = "bic" if start.is_rbf_spls else next(usable, "bic")
    if vary is None:
        vary = ["lambda", "n_components", "mu"] if criterion in PREDICTIVE else ["lambda", "n_components"]
    if n_folds is None:
        n_folds = 10 if criterion == "q2" else 5
    search = Search(
        workspace.by_index(start),
        criterion,
        (vary,) if isinstance(vary, str) else tuple(vary),
        tuple(map(float, mu_grid)),
        n_folds,
        seed,
    )
    with reporting(progress) as report:
        searched = search_settings(problem, search, report)
    for trial in searched.trials:
        workspace.note_tried(trial.settings, test_size)
    chosen = searched.settings.with_lists_of(start)
    return fit_with(study, chosen, test_size, tuning=searched)


def trial_table(searched: Searched) -> pd.DataFrame:
    """A row per trial and number of components: what was ``varied``, to which ``level``, and the criterion."""
    rows = [
        (number, trial.varied, trial.level, k, value)
        for number, trial in enumerate(searched.trials, 1)
        for k, value in enumerate(trial.scored.value, 1)
    ]
    return pd.DataFrame(rows, columns=["trial", "varied", "level", "n_components", searched.search.criterion])


def criterion_profiles(searched: Searched) -> dict[str, pd.DataFrame]:
    """`trial_table` by what was varied, at the chosen number of components; then the chosen trial by that number."""
    table = trial_table(searched)
    at_size = table[table["n_components"] == searched.settings.n_components]
    unsized = replace(searched.settings, n_components=searched.search.start.n_components)
    chosen = table[table["trial"] == 1 + [trial.settings for trial in searched.trials].index(unsized)]
    profiles = dict(list(at_size[at_size["varied"] != "start"].groupby("varied", sort=False)))
    return profiles | {"Components": chosen.assign(level=chosen["n_components"], varied="n_components")}
