"""A side's direct prediction of a target: the outcome's own components, shrunk by ridge and tried in the inner folds.

It takes nothing from the other side, so its held-out error is honest, whatever mu is. A fit's components are
believed as far as they reproduce it.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from smsma_viz.evaluation.cross_fit import CrossFit, FoldScores, InnerFolds
from smsma_viz.model.fit import ratio
from smsma_viz.model.lazy import lazy
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.settings import Side

MOST_COMPONENTS = 10
PENALTIES = np.logspace(-4, 1, 16)
"""Of the ridge, as shares of the largest variance that unit weights reach."""
# A gain is n log(error without / error with), for n people or families times the response's independent columns.
# Noise passes the first in about 1 study of 20.
ANY_GAIN = 6.5  # for anything to hold
LEAST_GAIN = 0.25  # for one more component that reweights the same features
NEW_GAIN = 4.0  # on top of that, for one that brings only new features to the map
REMEMBERED = 16  # sparsities


class Direct:
    """Ridge regression of a response (rows x columns) on the first components, penalising the features' weights.

    With no sparsity and enough components, that is ridge regression on the features themselves.
    """

    def __init__(self, found: FoldScores, response: np.ndarray, folds: InnerFolds) -> None:
        by_fold = folds.adjusted(np.broadcast_to(response.T[:, None], (response.shape[1], *folds.training.shape)))
        by_fold = by_fold.transpose(1, 2, 0)
        trained = (found.scores * folds.training[..., None]).swapaxes(1, 2)
        self._squares, self._products = trained @ found.scores, trained @ by_fold
        self._found, self._response, self._folds = found, folds.held_out(by_fold), folds
        self.size, self._rank = found.scores.shape[-1], int(np.linalg.matrix_rank(response))
        largest = ratio(*(np.einsum("fkk->k", each) for each in (self._squares, found.overlap))).max()
        self._held_out_scores, penalties = folds.held_out(found.scores), largest * PENALTIES
        tried = self._held_out(self._slopes(self.size, penalties[:, None, None, None]))
        self._penalty = penalties[((self._response - tried) ** 2).sum(axis=(1, 2)).argmin()]

    @lazy
    def n_holding(self) -> int:
        """How many components lower the held-out error; none unless together they are beyond chance."""
        prices = np.cumsum([0, LEAST_GAIN, *(LEAST_GAIN + NEW_GAIN * self._found.novelty[1:])])
        size = max(range(self.size + 1), key=lambda size: self.gain(size) - prices[size])
        return size if self.gain(size) >= ANY_GAIN else 0

    @property
    def fitted(self) -> np.ndarray:
        """Rows x columns, learned from all rows."""
        return self._found.scores[-1, :, : self.n_holding] @ self._slopes(self.n_holding, self._penalty)[-1]

    @property
    def held_out(self) -> np.ndarray:
        """Rows x columns, each row from the fold that did not learn from it."""
        return self._held_out(self._slopes(self.n_holding, self._penalty))

    @property
    def slopes(self) -> np.ndarray:
        """Components x columns: `fitted` from the scores that `CrossFit.weights` give."""
        return self._found.mixing[-1, :, : self.n_holding] @ self._slopes(self.n_holding, self._penalty)[-1]

    def errors(self, size: int) -> np.ndarray:
        """The held-out squared error of each person or family, with so many components."""
        left = self._response - self._held_out(self._slopes(size, self._penalty))
        return np.bincount(self._folds.groups, (left**2).sum(axis=1))

    def gain(self, size: int) -> float:
        without, errors = self.errors(0).sum(), self.errors(size)
        return (
            self._rank * len(errors) * float(np.log(without / max(errors.sum(), 1e-12 * without))) if without else 0.0
        )

    def _held_out(self, slopes: np.ndarray) -> np.ndarray:
        """... x rows x columns, from ... x folds x components x columns."""
        by_fold = self._held_out_scores[:, : slopes.shape[-2]] @ slopes
        return by_fold[..., self._folds.of_row, np.arange(len(self._response)), :]

    def _slopes(self, size: int, penalty: float | np.ndarray) -> np.ndarray:
        system = (self._squares + penalty * self._found.overlap)[..., :size, :size]
        jitter = 1e-10 * np.einsum("...kk->...", system)[..., None, None] + 1e-200  # for a component whose score is 0
        return np.linalg.solve(system + jitter * np.eye(size), self._products[:, :size])


class Chains:
    """The outcome's own components in a sample of all of a problem's rows, kept for the latest sparsities."""

    def __init__(self, problem: Problem, sample: Sample) -> None:
        self.problem, self.sample = problem, sample
        self._remembered = lru_cache(REMEMBERED)(lambda side, counts: self.grown(side, [dict(counts)]))

    @lazy
    def folds(self) -> InnerFolds:
        return InnerFolds(self.problem, self.sample)

    def at(self, side: Side, counts: Mapping[str, int]) -> CrossFit:
        """With so many features kept in each of these blocks."""
        return self._remembered(side, tuple(counts.items()))

    def grown(self, side: Side, sparsities: list[dict[str, int]]) -> CrossFit:
        """Until further components add nothing at any of these sparsities."""
        blocks, z = {name: self.sample.side(side)[name] for name in sparsities[0]}, self.sample.contrasts
        cross_fit, gains = CrossFit(blocks, z, sparsities, self.folds), [0.0]
        patience = 2 if side == self.problem.main_side else 1
        for size in range(1, min(MOST_COMPONENTS, sum(x.n_features for x in blocks.values())) + 1):
            cross_fit.add()
            directs = (Direct(cross_fit.scores(number), z, self.folds) for number in range(len(sparsities)))
            gains.append(max(each.gain(size) for each in directs))
            if size >= patience and max(gains[-patience:]) < max(gains[:-patience]) + LEAST_GAIN:
                break
        return cross_fit
