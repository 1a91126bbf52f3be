"""The components that the outcome alone gives a side, with and without each of five inner folds.

Each is one update. All folds, and all the sparsities that are being compared, share each pass over the features.
"""

from dataclasses import dataclass

import numpy as np

from smsma_viz.core.progress import checkpoint
from smsma_viz.evaluation.resampling import dealt_groups, group_codes
from smsma_viz.model.contrasts import leading_contrast
from smsma_viz.model.fit import ratio
from smsma_viz.model.problem import Problem, Sample
from smsma_viz.model.stores.store import ScaledBlock

N_FOLDS = 5
NOTHING_LEFT = 1e-9  # of a score's sum of squares


class InnerFolds:
    """The folds of a sample of all of a problem's rows. They depend on nothing but the subjects."""

    def __init__(self, problem: Problem, sample: Sample) -> None:
        self.groups = group_codes(problem)
        self.of_row = dealt_groups(problem, np.random.default_rng(0)) % N_FOLDS
        self.training = (self.of_row != np.arange(N_FOLDS + 1)[:, None]).astype(float)
        """Folds x rows. The last holds nobody out."""
        self._nuisance = sample.nuisance
        self._slopes = np.linalg.pinv(self._nuisance * self.training[:, None], 1e-8)

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """... x folds x rows, less the intercept and covariates as each fold's training rows give them."""
        return values - (values[..., None, :] @ self._slopes)[..., 0, :] @ self._nuisance

    def held_out(self, values: np.ndarray) -> np.ndarray:
        """From folds x rows x ..., each row's entry in the fold that did not learn from it."""
        return values[self.of_row, np.arange(len(self.of_row))]


@dataclass(frozen=True)
class FoldScores:
    """One sparsity's components in each fold."""

    scores: np.ndarray
    """Folds x rows x components, for every row."""
    overlap: np.ndarray
    """Folds x components x components: the products of the weights that give these scores from the features."""
    mixing: np.ndarray
    """Folds x components x components: how each is rid of the earlier ones."""
    novelty: np.ndarray
    """By component: the share of its squared weights that lies on features which no earlier one used."""


class CrossFit:
    """Grows by a component at a time. Arrays are sparsities x folds x rows."""

    def __init__(
        self, blocks: dict[str, ScaledBlock], contrasts: np.ndarray, sparsities: list[dict[str, int]], folds: InnerFolds
    ) -> None:
        """A sparsity is the number of features that each block keeps."""
        self.blocks, self.sparsities, self.folds = blocks, sparsities, folds
        shape = contrasts.shape[1], len(sparsities), *folds.training.shape
        self._contrasts = folds.adjusted(np.broadcast_to(contrasts.T[:, None, None], shape))
        self._removed: list[np.ndarray] = []
        self._parts: dict[str, list[np.ndarray]] = {name: [] for name in blocks}
        self._weights: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in blocks}
        self._overlaps: dict[str, list[np.ndarray]] = {name: [] for name in blocks}
        self._novelty: list[np.ndarray] = []

    def add(self) -> None:
        """One more component, as the solver would find it with no link between the sides."""
        checkpoint.get()()
        folds, shape = self.folds, self._contrasts.shape[1:]
        v = leading_contrast(np.moveaxis(self._deflated(self._contrasts) * folds.training, 0, -1), self._outer)
        found = {name: _weights(x, v, [each[name] for each in self.sparsities]) for name, x in self.blocks.items()}
        length = np.linalg.norm([pull for *_, pull in found.values()], axis=0)
        novelty = np.zeros(len(length))
        for name, (features, weights, pull) in found.items():
            checkpoint.get()()
            weights *= ratio(pull, length)[:, None]
            novelty += _on_new_features(features, weights, self._weights[name])
            self._parts[name].append(folds.adjusted(self.blocks[name].scores(weights.T, features).T.reshape(shape)))
            self._weights[name].append((features, weights))
            everywhere = np.zeros((len(weights), self.blocks[name].n_features), weights.dtype)
            everywhere[:, features] = weights
            overlaps = [np.einsum("cj,cj->c", everywhere[:, used], each) for used, each in self._weights[name]]
            self._overlaps[name].append(np.array(overlaps).T.reshape(*shape[:2], -1))
        self._novelty.append(novelty.reshape(shape[:2]).mean(axis=1))
        score = self._deflated(np.sum([parts[-1] for parts in self._parts.values()], axis=0))
        self._removed.append(ratio(score, np.linalg.norm(score * folds.training, axis=-1, keepdims=True)))

    def scores(self, sparsity: int = 0, names: list[str] | None = None) -> FoldScores:
        """From these blocks alone, or from all, with each component's earlier ones removed."""
        names = names or list(self.blocks)
        scores = np.sum([np.stack(self._parts[name], axis=-1)[sparsity] for name in names], axis=0)
        size = scores.shape[-1]
        overlap, mixing = np.zeros((len(scores), size, size)), np.tile(np.eye(size), (len(scores), 1, 1))
        for k in range(size):
            overlap[:, k, : k + 1] = overlap[:, : k + 1, k] = sum(self._overlaps[name][k][sparsity] for name in names)
        for k in range(size):
            products = ((scores[..., k] * self.folds.training)[:, None] @ scores)[:, 0]
            along = ratio(products[:, None, k + 1 :], products[:, None, k : k + 1])
            scores[..., k + 1 :] -= scores[..., k, None] * along
            mixing[..., k + 1 :] -= mixing[..., k, None] * along
        return FoldScores(
            scores, mixing.swapaxes(1, 2) @ overlap @ mixing, mixing, np.array(self._novelty)[:, sparsity]
        )

    def weights(self, name: str) -> np.ndarray:
        """Features x components: the last sparsity's, learned from all rows."""
        found = np.zeros((self.blocks[name].n_features, len(self._weights[name])))
        for column, (features, weights) in zip(found.T, self._weights[name], strict=True):
            column[features] = weights[-1]
        return found

    def _outer(self, vectors: np.ndarray) -> np.ndarray:
        """``X X' vectors`` for ... x rows x columns."""
        by_row = np.moveaxis(vectors, -2, 0)
        product = np.sum([x.outer(by_row.reshape(len(by_row), -1)) for x in self.blocks.values()], axis=0)
        return np.moveaxis(product.reshape(by_row.shape), 0, -2)

    def _deflated(self, values: np.ndarray) -> np.ndarray:
        training = self.folds.training
        before = (values**2 * training).sum(axis=-1, keepdims=True)
        for direction in self._removed:
            values = values - direction * (values * training * direction).sum(axis=-1, keepdims=True)
        return values * ((values**2 * training).sum(axis=-1, keepdims=True) > NOTHING_LEFT * before)


def _on_new_features(
    features: np.ndarray, weights: np.ndarray, earlier: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """For each sparsity and fold, the sum of the squared weights of the features that had none before."""
    squares = weights**2
    for used, each in earlier:
        _, here, there = np.intersect1d(features, used, assume_unique=True, return_indices=True)
        squares[:, here] *= each[:, there] == 0
    return squares.sum(axis=1)


def _weights(x: ScaledBlock, targets: np.ndarray, counts: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features used, their unit weights for each sparsity and fold, and each score's product with its target."""
    gradients = np.array(x.gradients(targets.reshape(-1, targets.shape[-1]).T).T, x.dtype, order="C")
    sizes = np.abs(gradients)
    for of_folds, count in zip(np.split(sizes, len(counts)), counts, strict=True):
        checkpoint.get()()
        if count < x.n_features:
            threshold = np.partition(of_folds, -count - 1, axis=1)[:, -count - 1, None]
            # As in the solver, features that tie for the largest gradient are all kept.
            threshold *= np.where((threshold < of_folds.max(axis=1, keepdims=True)) | (count == 0), 1, 1 - x.noise)
            np.maximum(of_folds - threshold, 0, out=of_folds)
    used = np.flatnonzero(sizes.any(axis=0))
    sizes, gradients = sizes[:, used], gradients[:, used]
    sizes /= np.maximum(np.linalg.norm(sizes, axis=1, keepdims=True), np.finfo(x.dtype).tiny)
    weights = np.copysign(sizes, gradients)
    return used, weights, np.einsum("cj,cj->c", weights, gradients)
