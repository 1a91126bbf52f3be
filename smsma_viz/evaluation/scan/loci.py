"""From the X features that pass to loci, and to the features of Y that each locus moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.progress import checkpoint
from smsma_viz.evaluation.scan.links import Scores
from smsma_viz.evaluation.scan.probes import largest_product
from smsma_viz.evaluation.scan.records import UNPLACED, Hits
from smsma_viz.evaluation.scan.sample import Effects, Features, ScanSample, chunks
from smsma_viz.evaluation.scan.tails import LEVEL, Tail, surprise

NEARBY = 250_000  # base pairs
LINKED = 0.1**0.5  # the correlation from which two features belong to one locus
ONE_PEAK = 0.3  # the same for the capped features of a smooth block of Y
WITHIN_REACH = 3.5
"""Standard errors. A feature that came this near to passing could have done so, and counts as a rival."""
N_SHUFFLES, N_SAMPLED = 999, 256
MOST_PAIRS = 200_000
"""Shared equally among the loci."""


@dataclass(frozen=True, eq=False)
class Block:
    values: Features
    """With gaps filled, where that is how the fit sees them."""
    measured: Features
    """With NaN for every gap."""
    is_smooth: bool = False
    """Whether neighbouring features overlap, so that only a peak is worth naming."""
    chromosome: np.ndarray | None = None
    position: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class WholeY:
    blocks: Sequence[Block]
    ranked: np.ndarray
    capped: np.ndarray

    def measured(self, features: np.ndarray, sample: ScanSample) -> np.ndarray:
        """All NaN for `UNPLACED`."""
        values, first = np.full((len(features), len(sample.rows)), np.nan), 0
        for block in self.blocks:
            inside = (features >= first) & (features < first + len(block.values))
            values[inside] = sample.read(block.measured, features[inside] - first)
            first += len(block.values)
        return values

    def peaks(self, features: np.ndarray) -> np.ndarray:
        """Of these, which come strongest first: a mask without those that a stronger one of a smooth block overlaps."""
        ends = np.cumsum([len(block.values) for block in self.blocks])
        owner, is_peak = ends.searchsorted(features, "right"), np.ones(len(features), bool)
        for number in (number for number, block in enumerate(self.blocks) if block.is_smooth):
            own = np.flatnonzero(owner == number)
            rows = self.capped[features[own]]
            for chunk in chunks(len(own)):
                overlaps = np.tril(rows[chunk] @ rows[: chunk.stop].T >= ONE_PEAK, chunk.start - 1)
                is_peak[own[chunk]] = ~overlaps.any(axis=1)
        return is_peak


@dataclass(frozen=True)
class _Support:
    """The null of a locus's marginal effects. Capping mixes features, so only these may name one."""

    largest: Tail
    single: Tail
    df: int

    @classmethod
    def learn(cls, leads: np.ndarray, ranked: np.ndarray, sample: ScanSample, seed: int) -> Self:
        shuffled = np.vstack([sample.shuffled(leads[[k % len(leads)]], (seed, k)) for k in range(N_SHUFFLES)])
        largest = Tail.fit(surprise(largest_product(shuffled, ranked) ** 2, sample.df))
        some = np.random.default_rng(seed).permutation(np.flatnonzero(ranked.any(axis=1)))[:N_SAMPLED]
        return cls(largest, largest.of(surprise((ranked[some] @ shuffled.T).ravel() ** 2, sample.df)), sample.df)

    def among(self, r: np.ndarray, n_rivals: np.ndarray | int) -> np.ndarray:
        """The p of a marginal r, corrected for its rivals or, if that costs less, for all of Y."""
        statistics = surprise(r**2, self.df)
        return np.minimum(self.largest.corrected(statistics, 1), self.single.corrected(statistics, n_rivals))


def find_hits(block: Block, scores: Scores, y: WholeY, sample: ScanSample, seed: int) -> tuple[Hits, Hits]:
    """The loci, and their pairs."""
    passing = np.flatnonzero(scores.values > scores.threshold)
    passing = passing[np.argsort(-scores.values[passing], kind="stable")]
    if not len(passing):
        none = _hits(np.zeros((0, 5)), block, y, sample)
        return none, none
    x = np.vstack([sample.adjusted(sample.read(block.values, passing[chunk])) for chunk in chunks(len(passing))])
    loci = _clumps(block, passing, x)
    support = _Support.learn(x[[members[0] for members in loci]], y.ranked, sample, seed)
    passing_r = scores.passing_r(sample.df)
    by_locus, by_pair = [], []
    for number, members in enumerate(loci):
        checkpoint.get()()
        member, evidence, own, n_rivals = _best_members(x[members], y, passing_r - WITHIN_REACH / sample.df**0.5)
        named = np.flatnonzero(evidence > passing_r)
        p_feature = support.among(own[named], n_rivals[member[named]])
        order = np.argsort(-np.abs(own[named]), kind="stable")
        order = order[p_feature[order] <= LEVEL]
        order = order[y.peaks(named[order])][: max(MOST_PAIRS // len(loci), 1)]
        named = named[order]
        p_corrected = scores.corrected(scores.scorer.of_one_feature(evidence[named], sample.df))
        pairs = (np.full(len(named), number), passing[members[member[named]]], named, p_corrected, p_feature[order])
        by_pair.append(np.column_stack(pairs))

        lead, r = passing[members[0]], np.abs(y.ranked @ x[members[0]])
        placed = (r.argmax(), support.among(r.max(), len(r)))
        if len(own_pairs := np.flatnonzero(member[named] == 0)):
            placed = (named[own_pairs[0]], p_feature[order[own_pairs[0]]])
        feature, p = placed if placed[1] <= LEVEL else (UNPLACED, np.nan)
        by_locus.append(np.array([[number, lead, feature, scores.corrected(scores.values[lead]), p]]))
    return _hits(np.vstack(by_locus), block, y, sample), _hits(np.vstack(by_pair), block, y, sample)


def _clumps(block: Block, passing: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """Places in `passing`, each locus with its strongest first. A table's column is a locus of its own."""
    left, loci = np.arange(len(passing)), []
    while len(left):
        joins = left == left[0]
        if block.chromosome is not None and block.position is not None:
            rows = passing[left]
            same = np.flatnonzero(block.chromosome[rows] == block.chromosome[rows[0]])
            is_near = np.abs(block.position[rows[same]] - block.position[rows[0]]) <= NEARBY
            joins[same] = is_near | (np.abs(x[left[same]] @ x[left[0]]) >= LINKED)
        elif block.is_smooth:
            joins |= np.abs(x[left] @ x[left[0]]) >= LINKED
        loci.append(left[joins])
        left = left[~joins]
    return loci


def _best_members(x: np.ndarray, y: WholeY, rival_r: float) -> tuple[np.ndarray, ...]:
    """For each feature of Y: the row of `x` with the largest capped or marginal r, that size, and its marginal r.

    Last, for each row of `x`: how many features reach `rival_r`.
    """
    every, n_rivals = np.arange(len(y.ranked)), np.zeros(len(x), int)
    member, evidence, own = np.zeros(len(every), int), np.zeros(len(every)), np.zeros(len(every))
    for chunk in chunks(len(x)):
        marginal, capped = y.ranked @ x[chunk].T, y.capped @ x[chunk].T
        n_rivals[chunk] = np.count_nonzero(np.maximum(np.abs(marginal), np.abs(capped)) >= rival_r, axis=0)
        sizes = np.maximum(np.abs(marginal), capped * np.sign(marginal))
        best = sizes.argmax(axis=1)
        gains = every[sizes[every, best] > evidence]
        member[gains] = chunk.start + best[gains]
        evidence[gains], own[gains] = sizes[gains, best[gains]], marginal[gains, best[gains]]
    return member, evidence, own, n_rivals


def _hits(table: np.ndarray, block: Block, y: WholeY, sample: ScanSample) -> Hits:
    locus, x_features, y_features = table[:, :3].astype(int).T
    effects = [
        sample.effects(sample.read(block.measured, x_features[chunk]), y.measured(y_features[chunk], sample))
        for chunk in chunks(max(len(table), 1))
    ]
    return Hits(locus, x_features, y_features, table[:, 3], table[:, 4], Effects.join(effects))
