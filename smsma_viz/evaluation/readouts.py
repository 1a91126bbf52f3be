"""The one place where a fit's readouts are learned, for the result and for every fold."""

from collections.abc import Mapping

import numpy as np

from smsma_viz.core.threads import serial_blas
from smsma_viz.evaluation.direct import Chains, Direct
from smsma_viz.model.fit import Fit, ratio
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.settings import Side
from smsma_viz.targets.target import Readout, Target

# A component must add one of these to the direct prediction's sum of squares.
OWN_GAIN = 3.0  # times one subject's held-out squared error
OWN_SHARE = 0.01
FEWEST_TEACHERS, TEACHERS_PER_TERM = 20, 5


def side_scores(model: Model, projections: Mapping[str, np.ndarray], names: list[str]) -> np.ndarray:
    """Super scores from these blocks of one side, and nothing else."""
    return model.scores({name: projections[name] for name in names})[model.blocks[names[0]].side]


def first_scores(fit: Fit, names: list[str], n_components: int | None) -> np.ndarray:
    """The training scores from these blocks, with 0 for each component after so many."""
    scores = side_scores(fit.model, fit.projections, names)
    scores[:, n_components or fit.model.n_components :] = 0
    return scores


def targets_at(sample: Sample, rows: np.ndarray, removed: np.ndarray | None = None) -> dict[str, Target]:
    """The targets of these rows, held out or not, adjusted for all design columns or for those that are `removed`."""
    design = sample.columns[rows] if removed is None else sample.columns[rows] * removed
    return {name: each.take(rows).adjusted(sample.outcome_scaler, design) for name, each in sample.targets.items()}


def learn_readouts(chains: Chains, fit: Fit, names: list[str], n_components: int | None = None) -> dict[str, Readout]:
    """By target: its readout from those of the first `n_components` that hold, in these blocks of one side."""
    if not fit.sample.targets:
        return {}
    scores, readouts = first_scores(fit, names, n_components), {}
    for name, target in targets_at(fit.sample, fit.sample.rows).items():
        direct = direct_for(chains, fit, names, target.working_response())
        slopes = reproducing(scores, direct)
        rows = teachers(chains.problem, target, names, direct.held_out.shape[1])
        taught = target.take(rows)
        readouts[name] = taught.calibrated(scores[rows], slopes, direct.held_out[rows])
        if not rows.all():
            linear = taught.learn(direct.held_out[rows]).linear(direct.held_out)
            readouts[name] = target.adopted(readouts[name], taught, linear)
    return readouts


def teachers(problem: Problem, target: Target, names: list[str], n_terms: int) -> np.ndarray:
    """The rows that teach a readout of these blocks: those who have them all, or if they are too few, any.

    Who has a block often follows the target, so the readout must then be `adopted` by everyone.
    """
    has = problem.has(names)[problem.rows]
    for rows in (has.all(axis=1), has.any(axis=1)):
        if rows.sum() >= FEWEST_TEACHERS + TEACHERS_PER_TERM * n_terms and target.take(rows).is_enough():
            return rows
    return np.ones(len(has), bool)


def direct_for(chains: Chains, fit: Fit, names: list[str], response: np.ndarray) -> Direct:
    """The direct prediction from these blocks, at the fit's sparsity."""
    side = fit.model.blocks[names[0]].side
    counts = {name: n_kept(fit, side, name) for name in fit.model.names(side)}
    with serial_blas():
        return Direct(chains.at(side, counts).scores(names=names), response.reshape(len(response), -1), chains.folds)


def reproducing(scores: np.ndarray, direct: Direct) -> np.ndarray:
    """Components x columns: the regression of the direct prediction on the scores that have a real part in it.

    A component that fits only the outcome's noise, however well, has none.
    """
    fitted, slopes = direct.fitted, np.zeros((scores.shape[1], direct.fitted.shape[1]))
    least = min(OWN_GAIN * direct.errors(direct.n_holding).mean(), OWN_SHARE * (fitted**2).sum())
    kept = np.flatnonzero(scores.any(axis=0))
    while len(kept):
        inverse = np.linalg.pinv(scores[:, kept].T @ scores[:, kept], 1e-12, hermitian=True)
        found = inverse @ scores[:, kept].T @ fitted
        gains = ratio((found**2).sum(axis=1), inverse.diagonal())
        if gains.min() > least:
            slopes[kept] = found
            break
        kept = np.delete(kept, gains.argmin())
    return slopes


def n_kept(fit: Fit, side: Side, name: str) -> int:
    """The block's sparsity, as a count."""
    block = fit.blocks[name]
    if stated := fit.settings.kept(side, name, block.scaled.n_features):
        return stated
    # Under a lambda the count moves with every slider, so it is rounded, and the chain can be used again.
    count = int(block.n_nonzero[block.n_nonzero.astype(bool).argmax()])
    return 2 ** round(np.log2(count)) if 0 < count < block.scaled.n_features / 2 else count
