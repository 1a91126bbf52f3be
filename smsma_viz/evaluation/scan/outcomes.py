"""Every feature of one block against a target, corrected by the largest statistic of each shuffle."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.scan.loci import Block
from smsma_viz.evaluation.scan.passes import each_part
from smsma_viz.evaluation.scan.probes import largest_product
from smsma_viz.evaluation.scan.records import Marginals
from smsma_viz.evaluation.scan.sample import Effects, ScanSample, chunks
from smsma_viz.evaluation.scan.tails import Tail, surprise

FEWEST_SHUFFLES, MOST_SHUFFLES, MOST_PRODUCTS = 199, 999, 2 * 10**10
R_STEPS = 2000


@dataclass(frozen=True, eq=False)
class Comparison:
    values: np.ndarray
    """One row, of the sample's subjects."""
    sample: ScanSample
    n_in_target: int
    """Such as the pairs of several groups."""


@dataclass(frozen=True, eq=False)
class _Question:
    block: Block
    sample: ScanSample
    target: np.ndarray
    """As one row."""
    shuffles: np.ndarray
    """The adjusted target, and then its shuffles."""


def scan_target(
    blocks: dict[str, Block], n_blocks: int, comparison: Comparison, seed: int, name: str, progress: Progress
) -> dict[str, Marginals]:
    """These blocks are among `n_blocks`. Those, and a target's comparisons, share the error equally."""
    target, sample, n_tests = comparison.values, comparison.sample, n_blocks * comparison.n_in_target
    adjusted = sample.adjusted(target)
    shuffles = np.vstack([adjusted, *(sample.shuffled(adjusted, (seed, k)) for k in range(MOST_SHUFFLES))])
    found = {}
    for block_name, block in blocks.items():
        size = len(block.values) * target.size
        n_shuffles = min(max(MOST_PRODUCTS // size, FEWEST_SHUFFLES), MOST_SHUFFLES)
        question, step = _Question(block, sample, target, shuffles[: 1 + n_shuffles]), f"Scanning {block_name}: {name}"
        answers = each_part(_answer, chunks(len(block.values)), question, size * n_shuffles, step, progress)
        parts, seen, largest = zip(*answers, strict=True)
        tail = Tail.fit(surprise(np.max(largest, axis=0) ** 2, sample.df))
        p = tail.corrected(surprise(np.concatenate(seen) ** 2, sample.df), n_tests)
        effects = Effects(*(each.astype(np.float32) for each in vars(Effects.join(list(parts))).values()))
        line = _log_p_at(tail.threshold(n_tests), sample.df)
        found[block_name] = Marginals(effects, np.where(np.isnan(effects.r), np.nan, p), line)
    return found


def log_p_of_t(t: np.ndarray, df: np.ndarray | int) -> np.ndarray:
    """-log10 of the two-sided p."""
    return -np.log10(np.maximum(2 * stdtr(df, -np.abs(t.astype(float))), np.finfo(float).tiny))


def _log_p_at(threshold: float, df: int) -> float:
    """The -log10 p of a t test whose `surprise` is this."""
    r = np.linspace(0, 1, R_STEPS, endpoint=False)
    return float(np.interp(threshold, surprise(r**2, df), log_p_of_t(r * np.sqrt(df / (1 - r**2)), df)))


def _answer(chunk: slice, question: _Question) -> tuple[Effects, np.ndarray, np.ndarray]:
    sample, block = question.sample, question.block
    values = sample.read(block.values, chunk)
    # As is the custom, a SNP's effect is on the outcome, and the outcome's is on any other feature.
    pair = (values, question.target) if block.position is not None else (question.target, values)
    adjusted = sample.adjusted(values)
    return sample.effects(*pair), adjusted @ question.shuffles[0], largest_product(question.shuffles[1:], adjusted)
