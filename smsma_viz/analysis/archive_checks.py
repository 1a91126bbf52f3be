"""Whether the arrays of a loaded result fit together, so that a damaged file is refused when it is opened."""

from collections.abc import Collection

import numpy as np

from smsma_viz.analysis.ranges import LEAST_LIMITS, Ranges
from smsma_viz.analysis.records import BASELINES, Details, Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.roster import N_MARKS
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes

ANY = -1


def _require(sound: object, what: str) -> None:
    if not sound:
        raise ValueError(f"its {what} do not fit the rest.")


def _shaped(what: str, shape: tuple[int, ...], *arrays: np.ndarray | None, kinds: str = "fiu") -> None:
    for array in arrays:
        if array is not None:
            fits = array.ndim == len(shape) and all(
                want in (ANY, has) for want, has in zip(shape, array.shape, strict=True)
            )
            _require(fits and array.dtype.kind in kinds, what)


def check_shapes(result: Result, details: Details) -> None:
    """Raise `ValueError` or `KeyError` for the first part that is amiss."""
    model, summary = result.model, result.summary
    _require(model.blocks and list(model.blocks) == list(result.spaces) == list(summary.blocks), "blocks")
    _shaped("super weights", (ANY,), *(block.super_weights for block in model.blocks.values()))
    size = model.n_components
    _require(size > 0, "components")
    n_covariates = result.covariate_space.n_features if result.covariate_space else 0
    _shaped("covariates", (n_covariates,), model.design.mean)
    _shaped("covariates", (n_covariates, ANY), model.design.rotation)
    if result.covariate_space and (ancestry := result.covariate_space.ancestry) is not None:
        _require(isinstance(ancestry, dict), "ancestry axes")
        _require(AncestryAxes.from_record(ancestry).loadings.shape[1] <= n_covariates, "ancestry axes")
    by_side = [
        table[side]
        for table in (summary.bic, summary.outcome_share, summary.outcome_correlation)
        for side in model.sides
    ]
    _shaped("summaries", (size,), model.stand_in, summary.correlation, summary.n_iter, *by_side)
    if model.outcome:
        _shaped("outcome weights", (ANY,), model.outcome.item_weights)
        _shaped("outcome slopes", (model.design.rank,), model.outcome.slopes)
    for name in model.blocks:
        _check_block(result, details, name)
    _require(all(result.subset_key(model.names(side)) in result.readouts for side in model.sides), "diagnosis models")
    for readout in result.readouts.values():
        arrays = [each for each in vars(readout.diagnosis or readout).values() if isinstance(each, np.ndarray)]
        _shaped("diagnosis models", (size,), readout.outcome_slopes, *arrays)
    if people := result.people:
        n = len(people.subjects)
        _require(list(people.scores) == model.sides, "scores")
        _shaped("scores", (n, size), *people.scores.values())
        _shaped("scores", (n, size, ANY), *(details.nested_scores[side] for side in model.sides))
        _shaped("diagnoses and outcomes", (n,), people.diagnosis, people.outcome)
    if roster := details.roster:
        _shaped("subjects", (len(roster.subjects),), roster.set_aside, kinds="b")
        _shaped("subjects", (len(roster.subjects), N_MARKS), *(roster.marks[name] for name in model.blocks))
    if details.ranges:
        _check_ranges(result, details.ranges, n_covariates)
    _check_findings(result)


def _check_ranges(result: Result, ranges: Ranges, n_covariates: int) -> None:
    of_blocks = [(ranges.blocks[name].yardstick, space.n_features) for name, space in result.spaces.items()]
    for yardstick, width in [(ranges.covariates, n_covariates), *of_blocks]:
        _shaped("ranges", (ANY,), yardstick.features, kinds="iu")
        _shaped("ranges", yardstick.features.shape, yardstick.centre, yardstick.scale)
        _require(((yardstick.features >= 0) & (yardstick.features < width)).all(), "ranges")
    _shaped("ranges", (len(LEAST_LIMITS),), *(each.limits for each in ranges.blocks.values()))


def _check_block(result: Result, details: Details, name: str) -> None:
    block, described = result.model.blocks[name], result.summary.blocks[name]
    scaler, size, width = block.scaler, result.n_components, result.spaces[name].n_features
    _shaped("features", (ANY,), scaler.features, kinds="iu")
    used = len(scaler.features)
    _require(block.n_features == width and ((scaler.features >= 0) & (scaler.features < width)).all(), "features")
    _shaped("scales", (used,), scaler.centre, scaler.inverse_scale)
    _shaped("covariate slopes", (used, result.model.design.rank), scaler.slopes)
    _shaped("weights", (used, size), block.weights)
    _shaped("deflations", (size, size), block.replay)
    _shaped("loadings", (width, size), details.loadings[name])
    _shaped(
        "summaries", (size,), block.super_weights, *(a for a in vars(described).values() if isinstance(a, np.ndarray))
    )
    _require(all(np.isfinite(each).all() for each in (block.weights, block.super_weights, scaler.centre)), "weights")
    if selection := result.findings.selection:
        _shaped("bootstraps", (width, size), selection.frequency[name], selection.sign[name])
        _shaped("bootstraps", (width,), selection.in_any[name])


def _check_findings(result: Result) -> None:
    findings = result.findings
    for evaluation in filter(None, (findings.evaluation, findings.test)):
        _check_evaluation(evaluation, result.model.sides)
    if findings.permutations:
        _shaped("p-values", (ANY,), findings.permutations.association)
    if tuning := findings.tuning:
        _shaped("trials", (tuning.search.start.n_components,), *(trial.scored.value for trial in tuning.trials))


def _check_evaluation(evaluation: Evaluation, sides: Collection[str]) -> None:
    for performance, names in ((evaluation.model, sides), (evaluation.baselines, BASELINES)):
        if performance is None:
            continue
        _require({*performance.curves, *performance.outcome} <= set(names), "predictors")
        _shaped("correlations", (ANY,), evaluation.q2, performance.link, *performance.score_outcome.values())
        _shaped("trends", (ANY, 3), *performance.trends.values())
        for curve in performance.curves.values():
            _shaped("ROC curves", (max(curve.cutoffs.size, 1),), curve.cutoffs, curve.cases, curve.controls)
            _shaped("calibration curves", (ANY, 3), curve.calibration)
            _require(curve.cases[-1] > 0 < curve.controls[-1], "ROC curves")
