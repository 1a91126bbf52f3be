"""Cross-validation of a result."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from smsma_viz.analysis.live import Live
from smsma_viz.analysis.records import Evaluation, HeldOut, Protocol
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.analysis.subgroups import subgroups
from smsma_viz.analysis.workspace import people_in
from smsma_viz.core.errors import InputError, check_count
from smsma_viz.core.privacy import rare_features
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.evaluation.baselines import predict_baselines
from smsma_viz.evaluation.criteria import held_out_q2
from smsma_viz.evaluation.held_out import Pool, Predictions, measure, predict_fold
from smsma_viz.evaluation.ladder import COMBINED, COVARIATES, climb, predict_ladder
from smsma_viz.evaluation.resampling import folds, held_out_by, resample, without
from smsma_viz.evaluation.tuning import Search, search_settings
from smsma_viz.evaluation.variables import Accuracy
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings

MOST_REPEATS = 1000
DECIMALS = 12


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
        On the same folds, also try no supervision, ridge regression, and the ladder from the covariates alone to
        the ``combined`` prediction. The evaluation then has ``gains``.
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
            saved = replace(known.protocol, tuned=False, picked=False)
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
    protocol = replace(asked, n_folds=len(splits[0]), tuned=tuning is not None, picked=bool(settings.start_x))
    held_out = [rows for split in splits for rows in split]

    def plans() -> list[tuple[np.ndarray, Settings]]:
        if tuning:
            return list(_tuned_plans(problem, held_out, tuning.search, report))
        return [(rows, settings) for rows in held_out]

    def evaluation(by_side: list[Predictions]) -> Evaluation:
        q2 = None
        if settings.deflation == "regression" and problem.x and problem.y:
            q2 = held_out_q2(problem, settings, planned()[: protocol.n_folds], report)[: result.n_components]
        columns = _actual(problem, splits[0]) | _predicted(problem, splits[0], by_side, SIDES[::-1])
        found = HeldOut([live.cohort.subjects[row] for row in problem.rows], columns)
        return Evaluation(
            protocol,
            len(problem.rows),
            measure(problem, splits, by_side),
            q2=q2,
            held_out=found,
            by_subgroup=subgroups(live.cohort, Pool(problem, splits), by_side, problem.main_side),
            by_variable={name: _accuracy(live, name, by_side, len(splits)) for name in problem.tables},
        )

    def alone() -> Evaluation:
        return evaluation(list(resample(predict_fold, problem, planned(), "Cross-validating", report)))

    def compared() -> Evaluation:
        by_fold = list(resample(predict_ladder, problem, planned(), "Cross-validating", report))
        by_side, by_rung = [each[0] for each in by_fold], [each[1] for each in by_fold]
        start = tuning.search.start if tuning else settings  # The tuned settings have seen every fold.
        simpler = list(resample(predict_baselines, problem, [(rows, start) for rows in held_out], "Baselines", report))
        known = result.recall("evaluation", protocol, lambda: evaluation(by_side))
        return _with_baselines(known, problem, splits, by_side, by_rung, simpler)

    planned = partial(result.recall, "plans", protocol, plans)
    with reporting(progress) as report:
        if baselines and problem.targets:
            return result.recall("compared", protocol, compared)
        return result.ledger.get("compared", protocol) or result.recall("evaluation", protocol, alone)


def _with_baselines(
    evaluation: Evaluation,
    problem: Problem,
    splits: list[list[np.ndarray]],
    by_side: list[Predictions],
    by_rung: list[Predictions],
    simpler: list[Predictions],
) -> Evaluation:
    rungs, baselines = measure(problem, splits, by_rung), measure(problem, splits, simpler)
    for name, found in baselines.metrics.items():
        # Where the sides predict an adjusted target, the rungs' curves cannot stand beside theirs.
        if COVARIATES in rungs.metrics[name] and not problem.targets[name].is_adjusted:
            baselines.metrics[name] = {COVARIATES: rungs.metrics[name][COVARIATES], **found}
    assert evaluation.held_out
    columns = evaluation.held_out.columns | _predicted(problem, splits[0], by_rung, (COVARIATES, COMBINED))
    ladder = climb(Pool(problem, splits), rungs, by_rung, by_side, simpler)
    return replace(
        evaluation, baselines=baselines, ladder=ladder, held_out=replace(evaluation.held_out, columns=columns)
    )


def _accuracy(live: Live, name: str, by_fold: list[Predictions], repeats: int) -> Accuracy:
    """Without the variables that only a few people have, as their names and figures would describe them."""
    problem = live.problem
    rows = problem.rows[problem.has(problem.x)[problem.rows].any(axis=1)]
    sums = np.sum([each.variables[name] for each in by_fold], axis=0)
    shown = ~rare_features(problem.y[name], rows, people_in(problem, rows)) & (sums[0] > 0)
    return Accuracy.of(list(compress(live.workspace.spaces[name].names, shown)), sums[:, shown], repeats)


def _actual(problem: Problem, split: list[np.ndarray]) -> dict[str, list]:
    """Each subject's fold, and each target that is one number."""
    (fold,) = Pool(problem, [split])(np.full(len(rows), number) for number, rows in enumerate(split, 1))
    columns = {"fold": fold.tolist()}
    for name, target in problem.targets.items():
        if (values := target.values[problem.rows]).size == len(problem.rows):
            # Two groups stay 0 and 1; more are named, as in `predicted`.
            groups = {code: group for group, code in target.listed_groups.items() if len(target.listed_groups) > 2}
            columns[f"actual_{name}"] = [groups.get(value, value) for value in values.ravel().tolist()]
    return columns


def _predicted(
    problem: Problem, split: list[np.ndarray], predictions: list[Predictions], keys: Iterable[str]
) -> dict[str, list]:
    """The columns of `predict` from these sides or rungs. All but the main side's begin with their name."""
    columns: dict[str, list] = {}
    for key in keys:
        pairs = zip(split, predictions, strict=False)
        if not (by_fold := [pd.DataFrame(each.columns[key], rows) for rows, each in pairs if each.columns.get(key)]):
            continue
        # Rounded, so that predictions which tie in the ROC curve tie here.
        table = pd.concat(by_fold, join="inner").reindex(problem.rows).infer_objects().round(DECIMALS)
        columns |= table.add_prefix("" if key == problem.main_side else f"{key}_").to_dict("list")
    return columns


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
