"""Y, as each X feature meets it: single features with the shared patterns turned down, and those patterns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.special import ndtri

from smsma_viz.core.progress import checkpoint
from smsma_viz.evaluation.scan.sample import Features, ScanSample, chunks, unit
from smsma_viz.evaluation.scan.tails import surprise

SUBJECTS_PER_CAPPED = 8
MOST_PATTERNS = 512
PATTERN_STEP = 4  # the sums are over the first 4, 16, 64, ... patterns
SMALLEST_PATTERN = 1e-5  # of the largest one's variance; below that lies rounding
SHARES = {"feature": 0.7, "pattern": 0.1, "sum": 0.2}
"""Of the family-wise error."""
STANDS_FOR = 0.7  # the correlation at which one feature stands for another in the first look
SECOND_LOOK = 1 / 32  # the share of X's features that then meet all of Y's
TILE = 512  # features, so that their products stay in the processor's cache
JITTER = 1e-4


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Each row's ranks as normal quantiles. Ties share theirs, and NaN stays."""
    n = values.shape[1]
    order = values.argsort(axis=1)
    scores = np.empty(values.shape, np.float32)
    np.put_along_axis(scores, order, ndtri((np.arange(n) + 0.5) / n)[None], axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    for row in np.flatnonzero(~(ordered[:, 1:] > ordered[:, :-1]).all(axis=1)):
        known = ordered[row][~np.isnan(ordered[row])]
        ranks = (known.searchsorted(known) + known.searchsorted(known, "right")) / 2
        scores[row, order[row]] = np.r_[ndtri(ranks / max(len(known), 1)), np.full(n - len(known), np.nan)]
    return scores


def ranked_features(blocks: Iterable[Features], sample: ScanSample) -> np.ndarray:
    """The blocks one under another, as adjusted normal scores."""
    parts = []
    for block in blocks:
        for chunk in chunks(len(block)):
            checkpoint.get()()
            parts.append(sample.adjusted(normal_scores(sample.read(block, chunk))))
    return np.vstack(parts)


@dataclass(frozen=True, eq=False)
class Probes:
    """Every row has unit length and normal values, so that its null tail is the same for common and rare alleles."""

    features: np.ndarray
    first_look: np.ndarray
    """Features that stand for all of them."""
    patterns: np.ndarray
    """Orthonormal, the largest first."""
    df: int

    @classmethod
    def of(cls, ranked: np.ndarray, sample: ScanSample, n_x: int, seed: int) -> Self:
        """`n_x` rows, shuffled ones included, are going to meet them."""
        rng = np.random.default_rng(seed)

        def normal(rows: np.ndarray) -> np.ndarray:
            ties_broken = unit(rows) + JITTER / rows.shape[1] ** 0.5 * rng.standard_normal(rows.shape[1], np.float32)
            return sample.adjusted(normal_scores(ties_broken))

        is_tested = ranked.any(axis=1)
        sizes, patterns = _leading_patterns(ranked, min(sample.df // 2, MOST_PATTERNS))
        n_capped = min(sample.df // SUBJECTS_PER_CAPPED, int(is_tested.sum()) // 2, len(sizes) - 1)
        capped, excess = patterns[:n_capped], 1 - sizes[n_capped] / sizes[:n_capped]
        features = np.empty_like(ranked)
        for chunk in chunks(len(ranked)):
            checkpoint.get()()
            features[chunk] = normal(ranked[chunk] - (ranked[chunk] @ capped.T * excess) @ capped)
        features[~is_tested] = 0
        first_look = _representatives(features) if n_x > len(features) else features
        return cls(features, first_look, np.linalg.qr(normal(patterns).T)[0].T, sample.df)

    @property
    def sums(self) -> list[int]:
        """How many patterns each sum has."""
        sizes, size = [], PATTERN_STEP
        while size < PATTERN_STEP * len(self.patterns) and len(self.patterns) > 1:
            sizes.append(min(size, len(self.patterns)))
            size *= PATTERN_STEP
        return sizes

    @property
    def shares(self) -> np.ndarray:
        """Of each column of `statistics`."""
        return np.array([SHARES["feature"], SHARES["pattern"], *(SHARES["sum"] / len(self.sums) for _ in self.sums)])

    @property
    def products(self) -> int:
        """What one X feature costs."""
        return (len(self.first_look) + len(self.patterns)) * self.features.shape[1]

    def statistics(self, x: np.ndarray) -> np.ndarray:
        """For each adjusted row, the `surprise` of its best feature, its best pattern, and each sum of patterns."""
        best = largest_product(x, self.first_look)
        if len(self.first_look) < len(self.features):
            promising = best.argsort()[-int(np.ceil(SECOND_LOOK * len(x))) :]
            best[promising] = largest_product(x[promising], self.features)
        squares = (x @ self.patterns.T) ** 2
        sums = [surprise(squares[:, :size].sum(axis=1), self.df, size) for size in self.sums]
        return np.column_stack([surprise(best**2, self.df), surprise(squares.max(axis=1), self.df), *sums])


def largest_product(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row of `x`, in size, with any row of `y`."""
    best = np.zeros(len(x), np.float32)
    for first in range(0, len(y), TILE):
        checkpoint.get()()
        products = y[first : first + TILE] @ x.T
        best = np.maximum(best, np.maximum(products.max(axis=0), -products.min(axis=0)))
    return best


def _leading_patterns(rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Singular values, and their vectors over the subjects as rows."""
    is_wide = len(rows) >= rows.shape[1]
    gram = rows.T @ rows if is_wide else rows @ rows.T
    variances, axes = eigh(gram, subset_by_index=(max(len(gram) - most, 0), len(gram) - 1))
    real = np.flatnonzero(variances > SMALLEST_PATTERN * variances[-1])[::-1]
    return np.sqrt(variances[real]), unit(axes.T[real] if is_wide else axes.T[real] @ rows)


def _representatives(features: np.ndarray) -> np.ndarray:
    kept = features[:0]
    for chunk in chunks(len(features)):
        checkpoint.get()()
        new = features[chunk][largest_product(features[chunk], kept) < STANDS_FOR]
        is_alike, is_kept = np.abs(new @ new.T) >= STANDS_FOR, np.zeros(len(new), bool)
        for row in np.flatnonzero(is_alike.diagonal()):
            is_kept[row] = not (is_alike[row] & is_kept).any()
        kept = np.vstack([kept, new[is_kept]])
    return kept
