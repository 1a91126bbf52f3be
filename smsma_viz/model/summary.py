"""How much a fit explains, how sparse it is, and what went wrong in it."""

from dataclasses import dataclass

import numpy as np

from smsma_viz.core.errors import listing
from smsma_viz.model.fit import Fit, FittedBlock, ratio
from smsma_viz.model.settings import Side


@dataclass(frozen=True)
class BlockSummary:
    """Each array has an entry per component."""

    n_nonzero: np.ndarray
    cumulative_variance: np.ndarray
    total_squares: float
    residual_squares: np.ndarray
    lambda_used: np.ndarray
    """The threshold on the unit gradient, however it was set."""
    lambda_largest: np.ndarray
    """The lambda that leaves one feature."""


@dataclass(frozen=True)
class Summary:
    blocks: dict[str, BlockSummary]
    bic: dict[str, np.ndarray]
    outcome_share: dict[str, np.ndarray]
    """By side: the outcome's part of the target's length, in each component."""
    correlation: np.ndarray
    """Of t with u, among the subjects fitted."""
    outcome_correlation: dict[str, np.ndarray]
    """By side: of the score with the outcome, among the subjects fitted."""
    n_iter: np.ndarray
    notes: list[str]


def summarise(fit: Fit) -> Summary:
    blocks = {name: _summarise_block(block, fit.model.blocks[name].weights) for name, block in fit.blocks.items()}
    t, u = fit.scores("x"), fit.scores("y")
    leads = np.column_stack([component.z for component in fit.components])
    return Summary(
        blocks,
        {side: _bic(fit, [blocks[name] for name in fit.model.names(side)], side) for side in fit.model.sides},
        {side: _outcome_share(fit, side) for side in fit.model.sides},
        _cosine(t, u),
        {side: _cosine(fit.scores(side), leads) for side in fit.model.sides},
        np.array([component.n_iter for component in fit.components]),
        _notes(fit),
    )


def _cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return ratio((a * b).sum(axis=0), np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0))


def _summarise_block(block: FittedBlock, weights: np.ndarray) -> BlockSummary:
    scaled, steps = block.scaled, block.steps
    spanned = orthonormal(np.array([step.score for step in steps]))
    directions = np.array([step.direction for step in steps])
    vectors = np.vstack([spanned, block.dual, directions]).T
    in_scores, removed, gradient_squares = scaled.squared_lengths(vectors).reshape(3, -1)
    lengths = np.sqrt(gradient_squares)
    largest = ratio(np.array([step.largest for step in steps]), lengths)
    if any(step.features is None for step in steps):
        largest = np.maximum(weights.max(axis=0), -weights.min(axis=0))
    return BlockSummary(
        block.n_nonzero,
        ratio(in_scores.cumsum(), scaled.total),
        scaled.total,
        np.maximum(scaled.total - removed.cumsum(), 0),
        ratio(np.array([step.threshold for step in steps]), lengths),
        largest,
    )


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """Gram-Schmidt, with zeros for a row that adds nothing."""
    result = np.zeros(rows.shape)
    for k, row in enumerate(rows):
        rest = row - (result @ row) @ result
        if (length := np.linalg.norm(rest)) > 1e-6 * np.linalg.norm(row):
            result[k] = rest / length
    return result


def _bic(fit: Fit, blocks: list[BlockSummary], side: Side) -> np.ndarray:
    cells = len(fit.sample.rows) * sum(scaled.n_features for scaled in fit.sample.side(side).values())
    residual = np.sum([block.residual_squares for block in blocks], axis=0)
    parameters = np.sum([block.n_nonzero for block in blocks], axis=0).cumsum()
    return np.log(np.maximum(residual / cells, np.finfo(float).tiny)) + np.log(cells) / cells * parameters


def _outcome_share(fit: Fit, side: Side) -> np.ndarray:
    """Where the other side is only a copy of this one, the outcome's pull on the copy reaches this side too."""
    other: Side = "y" if side == "x" else "x"
    share = _direct_share(fit, side, other)
    if fit.sample.side(other):
        return share
    return share + (1 - share) * _direct_share(fit, other, side)


def _direct_share(fit: Fit, side: Side, other_side: Side) -> np.ndarray:
    outcome = np.linalg.norm(fit.sample.z)
    other = np.linalg.norm(fit.scores(other_side), axis=0)
    if fit.settings.balance:
        other = outcome * (other > 0)
    pull = fit.settings.mu(side) * outcome
    return ratio(np.full(len(other), pull), pull + fit.settings.mu_xy * other)


def _notes(fit: Fit) -> list[str]:
    notes, settings = [], fit.settings
    if (found := len(fit.components)) < settings.n_components:
        notes.append(f"Stopped after {found} of {settings.n_components} components: nothing is left to fit.")
    for side in fit.model.sides:
        if not settings.mu_xy and not settings.mu(side):
            notes.append(f"{side.upper()} is undriven: with mu_xy and mu_{side}z at 0, its weights are 0.")
        elif len(empty := np.flatnonzero(~fit.scores(side).any(axis=0))):
            notes.append(f"{side.upper()} has no variance or no target left from component {empty[0] + 1} on.")
    if unsettled := [k for k, component in enumerate(fit.components, 1) if not component.converged]:
        notes.append(f"Component {listing(unsettled)} did not converge in {settings.max_iter} iterations.")
    return notes
