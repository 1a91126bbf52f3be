"""Cross-validation of a result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from smsma_viz.analysis.live import Live
from smsma_viz.analysis.records import Evaluation, Protocol
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.core.errors import InputError, check_count
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.evaluation.baselines import predict_baselines
from smsma_viz.evaluation.criteria import held_out_q2
from smsma_viz.evaluation.held_out import measure, predict_fold
from smsma_viz.evaluation.resampling import folds, held_out_by, resample, without
from smsma_viz.evaluation.tuning import Search, search_settings
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import Settings

MOST_REPEATS = 1000


def evaluate(
    result: Result,
    n_folds: int = 10,
    repeats: int = 1,
    by: str | None = None,
    baselines: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """Held-out ROC curves and correlations. Each fold refits everything, and tunes again if the result was tuned.

    Parameters
    ----------
    result : Result
        One from `load` gives the evaluation that was saved with it.
    n_folds, repeats : int
        Folds are stratified by diagnosis, and keep a person's visits or a family together.
        There are at most as many folds as people or families.
    by : str, optional
        A clinical column, such as the site, whose levels are left out in turn instead.
    baselines : bool
        Also try covariates alone, no supervision and ridge regression, on the same folds.
    seed : int
    """
    check_result(result)
    check_count("n_folds", n_folds, 2)
    check_count("repeats", repeats, 1, MOST_REPEATS)
    check_count("seed", seed, 0)
    asked = Protocol(n_folds, 1 if by else repeats, by, seed)
    if result.origin is None and (saved := _saved(result, asked, baselines)):
        return saved
    evaluation = _cross_validated(result, asked, baselines, progress)
    result.ledger.show(evaluation=evaluation)
    if evaluation.baselines:
        result.ledger.show(compared=evaluation)
    return evaluation


def any_evaluation(result: Result, progress: Progress | None = None) -> Evaluation:
    """The evaluation on show, or else the usual one. It never displaces one that was asked for meanwhile."""
    known = result.findings.evaluation
    return known or result.ledger.offer("evaluation", _cross_validated(result, Protocol(), False, progress))


def _saved(result: Result, asked: Protocol, baselines: bool) -> Evaluation | None:
    for known in (result.findings.evaluation, result.findings.compared):
        if known and known.protocol and (known.baselines or not baselines):
            saved = replace(known.protocol, tuned=False)
            if asked in (Protocol(), saved, replace(saved, n_folds=asked.n_folds) if asked.by else None):
                return known
    return None


def _cross_validated(result: Result, asked: Protocol, baselines: bool, progress: Progress | None) -> Evaluation:
    live, tuning = result.live("Cross-validation"), result.findings.tuning
    problem, settings = live.problem, live.fit.settings
    rng = np.random.default_rng(asked.seed)
    if asked.by:
        splits = [_by_column(live, asked.by)]
    else:
        splits = [folds(problem, asked.n_folds, rng) for _ in range(asked.repeats)]
    protocol = replace(asked, n_folds=len(splits[0]), tuned=tuning is not None)
    held_out = [rows for split in splits for rows in split]

    def alone() -> Evaluation:
        plans = [(rows, settings) for rows in held_out]
        if tuning:
            plans = list(_tuned_plans(problem, held_out, tuning.search, report))
        model = measure(problem, splits, list(resample(predict_fold, problem, plans, "Cross-validating", report)))
        q2 = None
        if settings.deflation == "regression" and problem.x and problem.y:
            q2 = held_out_q2(problem, settings, plans[: protocol.n_folds], report)[: result.n_components]
        return Evaluation(protocol, len(problem.rows), model, None, q2)

    def compared() -> Evaluation:
        start = tuning.search.start if tuning else settings  # The tuned settings have seen every fold.
        found = list(resample(predict_baselines, problem, [(rows, start) for rows in held_out], "Baselines", report))
        return replace(evaluation, baselines=measure(problem, splits, found))

    with reporting(progress) as report:
        evaluation = result.recall("evaluation", protocol, alone)
        if baselines and problem.targets:
            result.recall("compared", protocol, compared)
    return result.ledger.get("compared", protocol) or evaluation


def _by_column(live: Live, name: str) -> list[np.ndarray]:
    problem, clinical = live.problem, live.cohort.clinical
    (column,) = find_columns([name], clinical.columns, patterns=False)
    values = clinical[column].iloc[problem.rows]
    if values.isna().any():
        raise InputError(f"Column {column!r} is empty for {values.isna().sum():,} subjects, so they belong to no fold.")
    codes = pd.factorize(values, sort=True)[0]
    assert problem.groups is not None
    # A person or family seen at several sites is held out whole, with the site that has most of its rows.
    rows = pd.DataFrame({"group": problem.groups[problem.rows], "code": codes})
    commonest = rows.value_counts(sort=False).sort_index().groupby("group").idxmax().str[1]
    return held_out_by(problem, commonest[rows["group"]].to_numpy())


def _tuned_plans(
    problem: Problem, held_out: list[np.ndarray], search: Search, progress: Progress
) -> Iterator[tuple[np.ndarray, Settings]]:
    for number, rows in enumerate(held_out):

        def by_fold(step: str, done: int, total: int, number: int = number) -> None:
            progress("Tuning in each fold", number, len(held_out))

        yield rows, search_settings(without(problem, rows), search, by_fold).settings
