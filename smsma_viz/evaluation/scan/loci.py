"""From the X features that pass to loci, and to the features of Y that each locus moves."""

from collections.abc import Sequence
from dataclasses import dataclass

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
N_SHUFFLES = 999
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


def find_hits(block: Block, scores: Scores, y: WholeY, sample: ScanSample, seed: int) -> tuple[Hits, Hits]:
    """The loci, and their pairs."""
    passing = np.flatnonzero(scores.values > scores.threshold)
    passing = passing[np.argsort(-scores.values[passing], kind="stable")]
    x = sample.adjusted(sample.read(block.values, passing))
    loci = _clumps(block, passing, x)
    leads = np.array([members[0] for members in loci], int)
    support = _support(x[leads], y.ranked, sample, seed)

    def p_feature(r: np.ndarray) -> np.ndarray:
        return support.corrected(surprise(r**2, sample.df), 1)

    by_locus, by_pair = [np.zeros((0, 5))], [np.zeros((0, 5))]
    for number, members in enumerate(loci):
        checkpoint.get()()
        member, evidence, own = _best_members(x[members], y)
        score = scores.scorer.of_one_feature(evidence, sample.df)
        named = np.flatnonzero(score > scores.threshold)
        named = named[p_feature(own[named]) <= LEVEL]
        named = named[np.argsort(-np.abs(own[named]), kind="stable")]
        named = named[y.peaks(named)][: max(MOST_PAIRS // len(loci), 1)]
        pairs = (passing[members[member[named]]], named, scores.corrected(score[named]), p_feature(own[named]))
        by_pair.append(np.column_stack([np.full(len(named), number), *pairs]))

        lead, r = passing[members[0]], np.abs(y.ranked @ x[members[0]])
        p = float(p_feature(r.max()))
        placed = (r.argmax(), p) if p <= LEVEL else (UNPLACED, np.nan)
        by_locus.append(np.array([[number, lead, placed[0], scores.corrected(scores.values[lead]), placed[1]]]))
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


def _support(leads: np.ndarray, ranked: np.ndarray, sample: ScanSample, seed: int) -> Tail:
    """The null of a lead's largest marginal effect. Capping mixes features, so only this may name one."""
    shuffled = [sample.shuffled(leads[[k % len(leads)]], (seed, k)) for k in range(N_SHUFFLES if len(leads) else 0)]
    largest = largest_product(np.vstack(shuffled), ranked) if shuffled else np.zeros(N_SHUFFLES)
    return Tail.fit(surprise(largest**2, sample.df))


def _best_members(x: np.ndarray, y: WholeY) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each feature of Y: the row of `x` with the largest capped or marginal r, that size, and its marginal r."""
    every = np.arange(len(y.ranked))
    member, evidence, own = np.zeros(len(every), int), np.zeros(len(every)), np.zeros(len(every))
    for chunk in chunks(len(x)):
        marginal, capped = y.ranked @ x[chunk].T, y.capped @ x[chunk].T
        sizes = np.maximum(np.abs(marginal), capped * np.sign(marginal))
        best = sizes.argmax(axis=1)
        gains = every[sizes[every, best] > evidence]
        member[gains] = chunk.start + best[gains]
        evidence[gains], own[gains] = sizes[gains, best[gains]], marginal[gains, best[gains]]
    return member, evidence, own


def _hits(table: np.ndarray, block: Block, y: WholeY, sample: ScanSample) -> Hits:
    locus, x_features, y_features = table[:, :3].astype(int).T
    effects = [
        sample.effects(sample.read(block.measured, x_features[chunk]), y.measured(y_features[chunk], sample))
        for chunk in chunks(max(len(table), 1))
    ]
    return Hits(locus, x_features, y_features, table[:, 3], table[:, 4], Effects.join(effects))
