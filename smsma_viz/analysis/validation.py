"""A finished model on subjects who had no part in it: a test set, or a second cohort."""

from dataclasses import replace

import numpy as np

from smsma_viz.analysis.prediction import Scored
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.analysis.workspace import REVEALED, covariates_of, groups_of, outcome_of
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.held_out import LEAST_PER_CLASS, Predictions, has_two_classes, log_odds, measure
from smsma_viz.model.problem import Problem
from smsma_viz.study.study import Study


def validate(result: Result, study: Study, progress: Progress | None = None) -> Evaluation:
    """ROC curves and correlations on a second cohort, from whichever of the model's blocks it has.

    It leaves out those far outside the training data; those whom the model was fitted on, unless it was saved
    without scores; and its test set, until `reveal`. The evaluation's ``notes`` count them.
    """
    check_result(result)
    if result.origin and result.origin.study is study:
        raise InputError("The model was fitted on this study, so it cannot validate it. Use `evaluate` or `reveal`.")
    return assess(Scored.of(result, study, progress))


def reveal(result: Result) -> Evaluation:
    """Score the test set that ``test_size`` set aside. Do it once, when the settings are final."""
    check_result(result)
    if result.findings.test:
        return result.findings.test
    live = result.live("Revealing the test set")
    if not result.about.n_set_aside:
        raise InputError("No test set was set aside. Fit with test_size=0.2, for example, from the start.")
    # Nobody is refused here: as in cross-validation, the study's odd members count against the model.
    test = result.recall("test", None, lambda: _evaluate(Scored(result, live.cohort, live.test_rows, reveal=True), []))
    live.workspace.note_tried(result.settings, REVEALED)
    return result.ledger.offer("test", test)


def can_assess(scored: Scored) -> bool:
    return _is_enough(scored.unseen().accepted())


def assess(scored: Scored) -> Evaluation:
    """The evaluation of a second cohort."""
    unseen = scored.unseen()
    left_out = {
        "whom the model was fitted on do not count": scored.was_fitted.sum(),
        "whose data lie far outside the study's do not count; `predict` says what is off": len(unseen.refused),
        "of the test set stay unseen until `sv.reveal`": scored.withheld.sum(),
    }
    notes = [f"The {count:,} {reason}." for reason, count in left_out.items() if count]
    blocks = {str(side): names for side, names in scored.names.items()}
    return replace(_evaluate(unseen.accepted(), notes), blocks=blocks, notes=notes + scored.notes)


def _is_enough(scored: Scored) -> bool:
    diagnosis = scored.cohort.diagnosis
    has_classes = diagnosis is not None and has_two_classes(diagnosis[scored.rows])
    return (has_classes and "diagnosis" in scored.result.summed_components) or _actual_outcome(scored) is not None


def _actual_outcome(scored: Scored) -> np.ndarray | None:
    scaler, items = scored.result.model.outcome, outcome_of(scored.cohort)
    is_same = scored.cohort.outcome_name == scored.result.about.outcome_name
    if scaler is None or items is None or not is_same or len(scored.rows) < 2 * LEAST_PER_CLASS:
        return None
    # A composite whose weights were fixed in one study and learned in the other is not the same outcome.
    if items.shape[1] != len(scaler.item_weights):
        return None
    return scaler.apply(items[scored.rows], scored.design)


def _evaluate(scored: Scored, left_out: list[str]) -> Evaluation:
    if not _is_enough(scored):
        least = LEAST_PER_CLASS
        needs = f"Validation needs {least} cases and {least} controls, or {2 * least} people with the outcome."
        raise InputError(" ".join([needs, *left_out]))
    cohort, rows, actual = scored.cohort, scored.rows, _actual_outcome(scored)
    diagnosis = None if cohort.diagnosis is None else cohort.diagnosis[rows]
    predictions = Predictions(actual=actual)
    for side in scored.names:
        predictions.scores[side] = scored.scores(side)
        predictions.outcome[side] = scored.standard_outcome(side)
        if diagnosis is not None and (logit := scored.logit(side)) is not None:
            predictions.evidence[side] = logit - log_odds(diagnosis)
    problem = Problem({}, {}, rows, covariates_of(cohort), outcome_of(cohort), cohort.diagnosis, groups_of(cohort))
    return Evaluation(None, len(rows), measure(problem, [[rows]], [predictions]))
