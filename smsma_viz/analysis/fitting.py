"""From a study and settings to a result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from smsma_viz.analysis.defaults import layered, open_settings
from smsma_viz.analysis.ledger import Findings, Ledger
from smsma_viz.analysis.live import Live
from smsma_viz.analysis.records import About, People
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.core.threads import serial_blas
from smsma_viz.evaluation.tuning import Searched
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings, merged_marks
from smsma_viz.model.summary import summarise
from smsma_viz.study.study import Study


def fit(study: Study, settings: Settings | None = None, *, progress: Progress | None = None, **changes: Any) -> Result:
    """Fit a study. The first call reads and reduces its files; later calls only refit.

    Parameters
    ----------
    study : Study
    settings : Settings, optional
        Used in place of the study's own ``[model]``, such as an earlier result's. Its chosen values are kept.
    progress : callable, optional
        Told of each step of reading; by default, bars on standard error.
    **changes
        Any field of `Settings`, and ``test_size``: the share of subjects that no fit sees until `reveal`.
        The sparsity, the number of components and mu are chosen from the data where they are not stated, and
        `balance` is on.
    """
    return fit_with(study, *resolve(study, settings, changes, progress))


def resolve(
    study: Study, settings: Settings | None, changes: dict[str, Any], progress: Progress | None, choose: bool = True
) -> tuple[Settings, float]:
    """The settings and the test size. Unless `choose`, what the data are to choose is left at its starting value."""
    if not isinstance(study, Study):
        raise InputError(f"Expected a Study, not {type(study).__name__}. Open a file with Study.from_toml(path).")
    stored = study.model if settings is None else settings.to_dict() | {"test_size": study.model.get("test_size")}
    for layer in (stored, changes):  # A typing error should not wait for the images to be read.
        check_settings(layer)
    given, stored = layered(stored, changes)
    test_size = (stored | given).get("test_size", 0.0)
    workspace = Workspace.of(study.cohort(progress))
    opened, earlier = open_settings(workspace.problem(test_size), [given, stored])
    marks = merged_marks(earlier, opened.chosen)
    if not choose:
        return replace(opened, chosen=marks), test_size
    if "test_size" in given and "chosen" not in given:  # An earlier choice may have seen this test set.
        opened = replace(opened, chosen=marks)
    with reporting(progress) as report:
        found = workspace.choose(opened, test_size, report)
    return replace(found, chosen=merged_marks(earlier, found.chosen)), test_size


def check_settings(values: dict[str, Any]) -> None:
    Settings.from_dict({key: value for key, value in values.items() if value is not None}, besides=["test_size"])


def check_model(study: Study) -> None:
    """Refuse a [model] table that names blocks or features which the study lacks, without fitting it."""
    settings, _ = resolve(study, None, {}, None, choose=False)
    Workspace.of(study.cohort()).by_index(settings)


def model_table(result: Result) -> dict[str, Any]:
    """The [model] table of a study.toml that gives this result."""
    test_size = result.origin.test_size if result.origin else 0
    return result.settings.to_dict() | ({"test_size": test_size} if test_size else {})


def fit_with(
    study: Study,
    settings: Settings,
    test_size: float,
    watch: Callable[[int, Callable[[], Result]], None] | None = None,
    tuning: Searched | None = None,
) -> Result:
    """`watch` is told how many components are done, and how to make a result of them. `tuning` chose the settings."""
    workspace = Workspace.of(study.cohort())
    sample = workspace.problem(test_size).whole(settings.scale)
    workspace.note_tried(settings, test_size)

    def result_of(fitted: Fit) -> Result:
        return _result(settings, Live(study, test_size, fitted), tuning)

    def on_component(growing: Fit) -> None:
        if watch:
            watch(len(growing.components), lambda: result_of(growing.so_far()))

    with serial_blas():
        return result_of(Fit(sample, workspace.by_index(settings), on_component))


def _result(settings: Settings, live: Live, tuning: Searched | None) -> Result:
    study, cohort, problem, fitted = live.study, live.cohort, live.problem, live.fit
    sample, rows = fitted.sample, problem.rows
    classes, outcome = cohort.two_groups.take(rows), cohort.targets.get("outcome")
    targets = {name: each.take(rows) for name, each in cohort.targets.items()}
    diagnosis = targets.get("diagnosis")
    n_people = len(rows if cohort.people is None else np.unique(cohort.people[rows]))
    about = About(
        title=study.title,
        synthetic=study.synthetic,
        n_subjects=len(rows),
        n_groups=len(rows if cohort.groups is None else np.unique(cohort.groups[rows])),
        n_set_aside=len(cohort.subjects) - len(rows),
        n_cases=classes.n_cases,
        n_controls=classes.n_controls,
        outcome_name=outcome.name if outcome else "",
        case_name=classes.case_name,
        control_name=classes.control_name,
        covariates=cohort.covariate_space.covariates if cohort.covariate_space else [],
        counts={name: block.counts for name, block in cohort.blocks.items()},
        n_left_out=len(cohort.dropped),
        candidate_genes=study.display.get("candidate_genes"),
        confounding=cohort.confounding,
        groups=diagnosis.listed_groups if diagnosis else {},
        sizes={name: count for each in targets.values() for name, count in each.counts().items()},
        n_people=n_people if n_people < len(rows) else None,
    )
    people = People(
        [cohort.subjects[row] for row in rows],
        {side: fitted.scores(side) for side in fitted.model.sides},
        diagnosis.values if diagnosis and diagnosis.listed_groups else None,
        sample.z if problem.targets else None,
        {side: ~problem.has(problem.side(side))[rows].any(axis=1) for side in fitted.model.sides if problem.lacking},
    )
    spaces, summary = live.workspace.spaces, summarise(fitted)
    ledger = Ledger(Findings(tuning=tuning, **live.workspace.tally(settings, live.test_size)))
    return Result(
        settings, about, fitted.model, summary, spaces, cohort.covariate_space, people, live, ledger, origin=live
    )
