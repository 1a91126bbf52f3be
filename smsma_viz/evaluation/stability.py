"""How often each feature is selected when the subjects are drawn again."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.resampling import group_codes, resample
from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import Model
from smsma_viz.model.pairing import arrangement
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.settings import Settings
from smsma_viz.targets.intervals import bootstrap_counts

ENOUGH_TOL = 1e-8  # only which features are selected is kept, not their weights


@dataclass(frozen=True)
class Selection:
    """By block, features x components: shares of the bootstraps, whose components are matched in order and sign."""

    n_bootstraps: int
    seed: int
    frequency: dict[str, np.ndarray]
    sign: dict[str, np.ndarray]
    """The share with a positive weight, less the share with a negative one."""
    in_any: dict[str, np.ndarray]
    """By feature: the share that selects it in some component."""


def bootstrap(problem: Problem, fit: Fit, n_bootstraps: int, seed: int, progress: Progress) -> Selection:
    model = fit.model
    counts = bootstrap_counts(group_codes(problem), n_bootstraps, np.random.default_rng(seed))
    shapes = {name: (block.n_features, model.n_components) for name, block in model.blocks.items()}
    frequency, sign = ({name: np.zeros(shape, np.float32) for name, shape in shapes.items()} for _ in range(2))
    in_any = {name: np.zeros(shape[0], np.float32) for name, shape in shapes.items()}
    task = partial(_matched_signs, model, replace(fit.settings, tol=max(fit.settings.tol, ENOUGH_TOL)))
    for found in resample(task, problem, list(counts), "Bootstrapping", progress):
        for name, (features, signs) in found.items():
            frequency[name][features] += signs != 0
            sign[name][features] += signs
            in_any[name][features] += 1
    for total in (*frequency.values(), *sign.values(), *in_any.values()):
        total /= n_bootstraps
    return Selection(n_bootstraps, seed, frequency, sign, in_any)


def _matched_signs(
    reference: Model, settings: Settings, problem: Problem, counts: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By block: the features used, and their weights' signs under the reference's components."""
    model = Fit(Sample(problem, np.repeat(problem.rows, counts), settings.scale), settings).model
    arrange = arrangement(reference, model)
    return {
        name: (block.scaler.features, np.sign(block.weights @ arrange).astype(np.int8))
        for name, block in model.blocks.items()
    }
