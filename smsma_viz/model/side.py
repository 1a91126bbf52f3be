"""One side of a fit in progress: its blocks, what has been removed from them, and their update."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import eigh

from smsma_viz.model.deflation import Deflation
from smsma_viz.model.krylov import Subspace
from smsma_viz.model.penalties import Shrinkage, sparse_unit
from smsma_viz.model.start import first_search, leading_vector
from smsma_viz.model.stores.step import BlockStep
from smsma_viz.model.stores.store import ScaledBlock

DENSE_START_UP_TO = 200  # subjects; past this an iteration beats a full eigensolver


@dataclass(frozen=True)
class SideStep:
    """One side's part in one component."""

    blocks: list[BlockStep]
    super_weights: np.ndarray
    score: np.ndarray

    def negated(self) -> Self:
        blocks = [
            b._replace(weights=-b.weights, direction=-b.direction, undeflated=-b.undeflated, score=-b.score)
            for b in self.blocks
        ]
        return replace(self, blocks=blocks, score=-self.score)


class BlockState:
    def __init__(self, scaled: ScaledBlock, rule: Shrinkage, nuisance: np.ndarray) -> None:
        self.scaled, self._stepper = scaled, scaled.stepper(rule)
        self.rule, self.nuisance = rule, nuisance
        self.deflation = Deflation(np.ascontiguousarray(nuisance), np.ascontiguousarray(nuisance))

    def update(self, v: np.ndarray, t_m: np.ndarray) -> None:
        """Write ``t_m = X_m w_m``, where ``w_m = unit(shrink(unit(X_m' v), lambda_m))`` and X_m is deflated."""
        self.deflation.of_score(self._stepper.step(self.deflation.of_target(v)), out=t_m)

    def snapshot(self, score: np.ndarray, is_in: bool) -> BlockStep:
        if is_in:
            return self._stepper.snapshot(score.copy())
        zeros = np.zeros(len(score))
        return BlockStep(np.zeros(0, np.intp), np.zeros(0), zeros, zeros, zeros, threshold=0.0, largest=0.0)

    def remove(self, score: np.ndarray) -> None:
        self.deflation = self.deflation.then(unit(score))

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        """``X X' vectors`` for the deflated block."""
        removed, dual = self.deflation
        product = self.scaled.outer(vectors - dual.T @ (removed @ vectors), self.rule)
        return product - removed.T @ (dual @ product)

    def undeflated_outer(self, vectors: np.ndarray) -> np.ndarray:
        product = self.scaled.outer(vectors - self.nuisance.T @ (self.nuisance @ vectors), self.rule)
        return product - self.nuisance.T @ (self.nuisance @ product)

    @property
    def by_components(self) -> Deflation:
        """The deflation without the intercept and covariates."""
        return Deflation(*(each[len(self.nuisance) :] for each in self.deflation))


class SideState:
    def __init__(self, blocks: list[BlockState], super_rule: Shrinkage) -> None:
        self.blocks, self.super_rule = blocks, super_rule
        self.n_rows = len(blocks[0].scaled.rows)
        self.block_scores = np.zeros((len(blocks), self.n_rows))
        self.super_weights = np.zeros(len(blocks))
        self.score = np.zeros(self.n_rows)
        self._searched: Subspace | None = None
        self.restart()

    def restart(self) -> None:
        self._still_in = list(zip(self.blocks, self.block_scores, strict=True))

    def update(self, v: np.ndarray) -> np.ndarray:
        """Fit every block to the target v, and return the super score ``t = sum of b_m t_m``."""
        for block, t_m in self._still_in:
            block.update(v, t_m)
        pulls = self.block_scores.dot(v)  # For arrays this small, `dot` is quicker than @.
        self.super_weights = self._select_blocks(pulls) if self.super_rule.lam and pulls.any() else unit(pulls)
        self.score = self.super_weights.dot(self.block_scores)
        return self.score

    def _select_blocks(self, pulls: np.ndarray) -> np.ndarray:
        b = sparse_unit(self.super_rule, pulls)
        self.block_scores[b == 0] = 0
        self._still_in = [(self.blocks[m], self.block_scores[m]) for m in np.flatnonzero(b)]
        return b

    def snapshot(self) -> SideStep:
        parts = zip(self.blocks, self.block_scores, self.super_weights, strict=True)
        return SideStep([block.snapshot(score, bool(b)) for block, score, b in parts], self.super_weights, self.score)

    def leading_direction(self) -> np.ndarray:
        """The leading left singular vector of the deflated blocks side by side."""
        if self.n_rows <= DENSE_START_UP_TO:
            outer = np.sum([block.outer(np.eye(self.n_rows)) for block in self.blocks], axis=0)
            return eigh(outer, subset_by_index=[self.n_rows - 1] * 2, check_finite=False)[1][:, 0]
        outers, deflations = zip(*((block.undeflated_outer, block.by_components) for block in self.blocks), strict=True)
        round_off = max(block.scaled.noise for block in self.blocks) / 10
        if self._searched is None:
            first = self.blocks[0].scaled
            beside = [block.scaled for block in self.blocks[1:]], [b.scaled.has_gram(b.rule) for b in self.blocks]
            known = first.first_search
            if known[0] != beside:
                known = first.first_search = beside, first_search(outers, self.n_rows, round_off)
            self._searched = known[1]
        vector, self._searched = leading_vector(self._searched, outers, deflations, round_off)
        return vector


def unit(vector: np.ndarray) -> np.ndarray:
    squares = vector.dot(vector)
    return vector / squares**0.5 if squares else vector
