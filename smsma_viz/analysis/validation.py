"""A finished model on subjects who had no part in it: a test set, or a second cohort."""

from dataclasses import replace

import numpy as np

from smsma_viz.analysis.prediction import Scored
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.analysis.subgroups import subgroups
from smsma_viz.analysis.workspace import REVEALED, covariates_of, groups_of
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.held_out import Pool, Predictions, measure
from smsma_viz.model.problem import Problem
from smsma_viz.study.study import Study
from smsma_viz.targets.registry import KINDS
from smsma_viz.targets.target import Target

LEAST_SUBJECTS = 6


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
    return bool(_testable(_answered(scored.unseen().accepted())))


def assess(scored: Scored) -> Evaluation:
    """The evaluation of a second cohort."""
    unseen = scored.unseen()
    judged = _answered(accepted := unseen.accepted())
    left_out = {
        "whom the model was fitted on do not count": scored.was_fitted.sum(),
        "whose data lie far outside the study's do not count; `predict` says what is off": len(unseen.refused),
        "who lack what is predicted do not count": len(accepted.rows) - len(judged.rows),
        "of the test set stay unseen until `sv.reveal`": scored.withheld.sum(),
    }
    notes = [f"The {count:,} {reason}." for reason, count in left_out.items() if count]
    blocks = {str(side): names for side, names in scored.names.items()}
    return replace(_evaluate(judged, notes), blocks=blocks, notes=notes + scored.notes)


def _answered(scored: Scored) -> Scored:
    """Without those who lack the first target that the model and the cohort share."""
    shared = [scored.cohort.targets[name] for name in scored.result.readouts() if name in scored.cohort.targets]
    return replace(scored, rows=scored.rows[~shared[0].is_lacking()[scored.rows]]) if shared else scored


def _testable(scored: Scored) -> dict[str, Target]:
    """The targets of these rows, as the model sees them, that it predicts and that they are enough to judge."""
    scaler, readouts = scored.result.model.outcome, scored.result.readouts()
    if scaler is None or len(scored.rows) < LEAST_SUBJECTS:
        return {}
    targets = {name: target.take(scored.rows) for name, target in scored.cohort.targets.items() if name in readouts}
    return {
        name: target.adjusted(scaler, scored.design)
        for name, target in targets.items()
        if target.is_predicted_by(readouts[name], scaler) and not target.is_lacking().any() and target.is_enough()
    }


def _evaluate(scored: Scored, left_out: list[str]) -> Evaluation:
    cohort, rows = scored.cohort, scored.rows
    if not (targets := _testable(scored)):
        needs = ", or ".join(KINDS[readout.kind].needs for readout in scored.result.readouts().values())
        lack = f"Validation needs {LEAST_SUBJECTS} people, with {needs or 'a model that predicts something'}."
        raise InputError(" ".join([lack, *left_out]))
    scores: dict[str, np.ndarray] = {side: scored.scores(side) for side in scored.names}
    predictions = Predictions({name: target.values for name, target in targets.items()}, {}, scores)
    for name, target in targets.items():
        shape = target.working_response().shape
        evidence = predictions.evidence[name] = {side: np.full(shape, np.nan) for side in scores}
        for places, alike in scored.alike():
            for side in alike.names:
                predictor = alike.predictors(side)[name]
                evidence[side][places] = predictor.readout.linear(alike.terms(predictor)) - target.prior()
    problem = Problem({}, {}, rows, covariates_of(cohort), cohort.targets, groups_of(cohort))
    within = subgroups(cohort, Pool(problem, [[rows]]), [predictions], scored.main_side)
    return Evaluation(None, len(rows), measure(problem, [[rows]], [predictions]), by_subgroup=within)
