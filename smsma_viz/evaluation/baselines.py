"""Simpler predictors on the same folds, for the model to beat."""

from dataclasses import replace

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.evaluation.held_out import Predictions, actual_outcome, evidence_for_case, predict_rows
from smsma_viz.evaluation.resampling import without
from smsma_viz.model.fit import Fit
from smsma_viz.model.logistic import fit_logistic
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.settings import Settings
from smsma_viz.model.stores.store import GRAM_UP_TO


def predict_baselines(problem: Problem, plan: tuple[np.ndarray, Settings]) -> Predictions:
    """Covariates alone (for the diagnosis), the unsupervised fit, and ridge regression on the main side's features."""
    held_out, settings = plan
    sample, side = without(problem, held_out).whole(settings.scale), problem.main_side
    found = Predictions(actual=actual_outcome(problem, sample, held_out))
    if sample.diagnosis is not None and sample.design.rank:
        logistic = fit_logistic(problem.covariates[sample.rows], sample.diagnosis, select=False)
        standardised = (problem.covariates[held_out] - logistic.centre) * logistic.inverse_scale
        found.evidence["covariates"] = evidence_for_case(logistic, standardised, sample.diagnosis)

    try:
        fit = Fit(sample, replace(settings, mu_xz=0, mu_yz=0))
        (unsupervised,) = predict_rows(problem, fit, held_out, [fit.model.n_components])
    except InputError:  # A constant side leaves the other without a target, so this baseline knows nothing.
        nothing: dict[str, np.ndarray] = {side: np.zeros(len(held_out))}
        unsupervised = Predictions({} if sample.diagnosis is None else nothing, nothing)
    found.outcome["unsupervised"] = unsupervised.outcome[side]
    if side in unsupervised.evidence:
        found.evidence["unsupervised"] = unsupervised.evidence[side]

    if len(problem.covariates) <= GRAM_UP_TO:
        targets = [sample.z]
        if sample.diagnosis is not None:
            targets.append(np.nan_to_num(sample.diagnosis - np.nanmean(sample.diagnosis)))
        predicted = ridge(problem, sample, held_out, np.column_stack(targets))
        found.outcome["ridge"] = predicted[:, 0]
        if sample.diagnosis is not None:
            found.evidence["ridge"] = 4 * predicted[:, 1]  # the logit's slope at one half
    return found


def ridge(problem: Problem, sample: Sample, held_out: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Held-out rows x targets. Each target's penalty minimises generalised cross-validation on the training rows."""
    blocks = sample.side(problem.main_side)
    free = np.linalg.svd(sample.nuisance)[2][len(sample.nuisance) :].T
    gram = sum(scaled.gram for scaled in blocks.values())[np.ix_(sample.rows, sample.rows)]  # type: ignore[index]
    sizes, axes = np.linalg.eigh(free.T @ gram @ free)
    axes, sizes = free @ axes, np.maximum(sizes, 0)
    rotated = axes.T @ targets
    penalties = max(sizes.mean(), 1e-12) * np.logspace(-3, 3, 25)
    left = penalties[:, None] / (sizes + penalties[:, None])
    best = penalties[(left**2 @ rotated**2 / left.sum(axis=1, keepdims=True) ** 2).argmin(axis=0)]
    dual = axes @ (rotated / (sizes[:, None] + best))
    design, stores = sample.design.columns(problem.covariates[held_out]), problem.stores(blocks)
    parts = [x.scaler().project(stores[name], held_out, design, x.gradients(dual)) for name, x in blocks.items()]
    return np.sum(parts, axis=0)
