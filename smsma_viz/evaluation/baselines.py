"""Simpler predictors on the same folds, for the model to beat."""

from dataclasses import replace

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.evaluation.choice import starting_values
from smsma_viz.evaluation.held_out import Predictions, predict_rows
from smsma_viz.evaluation.readouts import targets_at
from smsma_viz.evaluation.resampling import without
from smsma_viz.evaluation.spectrum import spectrum
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.settings import Settings

OVERALL = "lesion volume"


def predict_baselines(problem: Problem, plan: tuple[np.ndarray, Settings]) -> Predictions:
    """Any lesion volume alone, the unsupervised fit, and ridge regression on the main side's features."""
    held_out, settings = plan
    sample, side = without(problem, held_out).whole(settings.scale), problem.main_side
    try:
        fit = Fit(sample, replace(starting_values(problem, settings), mu_xz=0, mu_yz=0))
        unsupervised = predict_rows(problem, fit, held_out, [fit.model.n_components])[0].evidence
    except InputError:  # A constant side leaves the other without a target, so this baseline knows nothing.
        unsupervised = {}

    found = Predictions({name: target.values for name, target in targets_at(sample, held_out).items()})
    responses, overall = {}, sample.columns[:, ~sample.design.is_covariate]
    for name, target in targets_at(sample, sample.rows).items():
        evidence = found.evidence[name] = {}
        responses[name] = target.working_response()
        if problem.overall:
            evidence[OVERALL] = target.evidence(target.learn(overall[sample.rows]), overall[held_out])
        nothing = np.zeros((len(held_out), *responses[name].shape[1:]))
        evidence["unsupervised"] = unsupervised[name][side] if unsupervised else nothing

    predicted = ridge(problem, sample, held_out, np.column_stack(list(responses.values())))
    ends = np.cumsum([response[0].size for response in responses.values()])
    for evidence, columns in zip(found.evidence.values(), np.hsplit(predicted, ends[:-1]), strict=True):
        evidence["ridge"] = columns.reshape(evidence["unsupervised"].shape)
    lacks_side = ~problem.has(problem.side(side))[held_out].any(axis=1)
    for evidence in found.evidence.values():
        for values in evidence.values():
            values[lacks_side] = np.nan
    return found


def ridge(problem: Problem, sample: Sample, held_out: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Held-out rows x targets. Each target's penalty minimises generalised cross-validation on the training rows."""
    blocks = sample.side(problem.main_side)
    sizes, axes, counts = spectrum(list(blocks.values()), sample.nuisance, targets)
    rotated = axes.T @ targets
    penalties = max(np.average(sizes, weights=counts), 1e-12) * np.logspace(-3, 3, 25)
    left = penalties[:, None] / (sizes + penalties[:, None])
    best = penalties[(left**2 @ rotated**2 / (left @ counts)[:, None] ** 2).argmin(axis=0)]
    dual = axes @ (rotated / (sizes[:, None] + best))
    design, stores = sample.design.columns(problem.covariates[held_out]), problem.stores(blocks)
    parts = [x.scaler().project(stores[name], held_out, design, x.gradients(dual)) for name, x in blocks.items()]
    overall = sample.columns[:, sample.design.of_blocks(blocks)]
    return np.sum(parts, axis=0) + overall[held_out] @ (overall[sample.rows].T @ targets)
