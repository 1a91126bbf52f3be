"""Every feature of one X block against the whole of Y."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.scan.passes import each_part
from smsma_viz.evaluation.scan.probes import Probes
from smsma_viz.evaluation.scan.sample import CHUNK, Features, ScanSample
from smsma_viz.evaluation.scan.tails import Tail, surprise

STRETCH = 256
"""Neighbouring features, which are shuffled together. Their largest score allows for the LD among them."""
FEWEST_SHUFFLED, SHUFFLES, MOST_PRODUCTS = 500, 8, 15 * 10**10
"""Stretches to shuffle: at least so many, and more until the block has had `SHUFFLES` or the products are spent."""
R_STEPS = 20_000

Part = list[tuple[slice, tuple[int, ...] | None]]
"""Stretches, each with the seed of its shuffle, if any."""


@dataclass(frozen=True, eq=False)
class _Meeting:
    block: Features
    probes: Probes
    sample: ScanSample


@dataclass(frozen=True)
class Scorer:
    """Puts the columns of `Probes.statistics` on one scale, where each has its share of the null's far tail."""

    starts: np.ndarray
    scales: np.ndarray

    @classmethod
    def learn(cls, maxima: np.ndarray, shares: np.ndarray) -> Self:
        tails = [Tail.fit(column) for column in maxima.T]
        scales = np.array([tail.scale for tail in tails])
        return cls(np.array([tail.start for tail in tails]) - scales * np.log(shares), scales)

    def scores(self, statistics: np.ndarray) -> np.ndarray:
        return ((statistics - self.starts) / self.scales).max(axis=1)

    def of_one_feature(self, r: np.ndarray, df: int) -> np.ndarray:
        return (surprise(r**2, df) - self.starts[0]) / self.scales[0]


@dataclass(frozen=True, eq=False)
class Scores:
    """A score for each X feature (NaN if it was not tested), and what shuffles make of them."""

    values: np.ndarray
    scorer: Scorer
    single: Tail
    of_stretch: Tail
    n_tests: int
    """Stretches, times the blocks that share the error."""

    def corrected(self, scores: np.ndarray) -> np.ndarray:
        return self.of_stretch.corrected(scores, self.n_tests)

    @property
    def threshold(self) -> float:
        return self.of_stretch.threshold(self.n_tests)

    def passing_r(self, df: int) -> float:
        """The correlation with one feature of Y from which an X feature passes."""
        r = np.linspace(0, 1, R_STEPS + 1)
        return float(r[min(int(self.scorer.of_one_feature(r, df).searchsorted(self.threshold)), R_STEPS)])


def score_block(
    block: Features, probes: Probes, sample: ScanSample, n_blocks: int, seed: int, name: str, progress: Progress
) -> Scores:
    n_stretches = -(-len(block) // STRETCH)
    edges = np.arange(n_stretches + 1) * len(block) // n_stretches
    stretches, width = list(map(slice, edges[:-1], edges[1:])), int(edges[1])
    n_shuffled = max(FEWEST_SHUFFLED, min(SHUFFLES * n_stretches, MOST_PRODUCTS // (width * probes.products)))
    meeting, at_once = _Meeting(block, probes, sample), CHUNK // width

    def statistics(plan: Part, step: str) -> list[np.ndarray]:
        parts = [plan[first : first + at_once] for first in range(0, len(plan), at_once)]
        answers = each_part(_statistics, parts, meeting, len(plan) * width * probes.products, step, progress)
        return [each for answer in answers for each in answer]

    seen = statistics([(stretch, None) for stretch in stretches], f"Scanning {name}")
    plan: Part = [(stretches[k * n_stretches // n_shuffled], (seed, k)) for k in range(n_shuffled)]
    null = statistics(plan, f"Shuffling {name}")
    maxima = np.array([np.nan_to_num(each).max(axis=0) for each in null])
    scorer = Scorer.learn(maxima, probes.shares)
    of_stretch, singles = Tail.fit(scorer.scores(maxima)), scorer.scores(np.vstack(null))
    singles = singles[~np.isnan(singles)]
    single = of_stretch.of(singles) if len(singles) >= n_shuffled else of_stretch
    return Scores(scorer.scores(np.vstack(seen)), scorer, single, of_stretch, n_stretches * n_blocks)


def _statistics(part: Part, meeting: _Meeting) -> list[np.ndarray]:
    sample, rows = meeting.sample, []
    for number, (stretch, seed) in enumerate(part):
        if not number or stretch != part[number - 1][0]:
            adjusted = sample.adjusted(sample.read(meeting.block, stretch))
        rows.append(adjusted if seed is None else sample.shuffled(adjusted, seed))
    x = np.vstack(rows)
    statistics = np.where(x.any(axis=1, keepdims=True), meeting.probes.statistics(x), np.nan)
    return np.split(statistics.astype(np.float32), np.cumsum([len(each) for each in rows[:-1]]))
