"""The whole scan of one problem."""

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress, checkpoint
from smsma_viz.core.threads import serial_blas
from smsma_viz.evaluation.scan.links import FEWEST_SHUFFLED, STRETCH, score_block
from smsma_viz.evaluation.scan.loci import Block, WholeY, find_hits
from smsma_viz.evaluation.scan.outcomes import Comparison, scan_target
from smsma_viz.evaluation.scan.probes import Probes, ranked_features
from smsma_viz.evaluation.scan.records import Links, Scanned
from smsma_viz.evaluation.scan.sample import ScanSample
from smsma_viz.model.problem import Problem

FEWEST_DF = 10


def run_scan(problem: Problem, blocks: dict[str, Block], seed: int, progress: Progress, whole: bool = True) -> Scanned:
    """Of the problem's rows alone. `blocks` stand for its stores.

    Unless `whole`, they may be only some, and are tested against the targets alone, just as in the whole scan.
    """
    sample = ScanSample.of(problem)
    if sample.df < FEWEST_DF:
        raise InputError(
            f"A scan needs {FEWEST_DF + len(sample.nuisance)} subjects with these covariates, but has "
            f"{len(sample.rows)}. Add people, or use fewer covariates."
        )
    outer = checkpoint.set(lambda: progress("Scanning", 0, 1))
    try:
        with serial_blas():
            links = _links(problem, blocks, sample, seed, progress) if whole and problem.x and problem.y else {}
            outcomes = {
                name: scan_target(blocks, len(problem.x) + len(problem.y), comparison, seed, name, progress)
                for name, comparison in target_samples(problem).items()
            }
    finally:
        checkpoint.reset(outer)
    progress("Scanning", 1, 1)
    return Scanned(seed, len(sample.rows), list(problem.y), links, outcomes)


def target_samples(problem: Problem) -> dict[str, Comparison]:
    """Each distinct comparison that can be tested. The one to show comes last: the last target's first."""
    found: dict[str, Comparison] = {}
    for target_name, target in problem.targets.items():
        comparisons = target.comparisons(target_name, problem.rows)
        for name, values in reversed(comparisons.items()):
            rows, row = problem.rows[~np.isnan(values)], values[None, ~np.isnan(values)].astype(float)
            is_repeat = any(
                np.array_equal(row, each.values) and np.array_equal(rows, each.sample.rows) for each in found.values()
            )
            if len(rows) <= FEWEST_DF or is_repeat:
                continue
            sample = ScanSample.of(problem, rows)
            if sample.df >= FEWEST_DF and not sample.is_rare(row)[0] and sample.adjusted(row).any():
                found[name] = Comparison(row, sample, len(comparisons))
    return found


def _links(
    problem: Problem, blocks: dict[str, Block], sample: ScanSample, seed: int, progress: Progress
) -> dict[str, Links]:
    y_blocks = [blocks[name] for name in problem.y]
    ranked = ranked_features((block.values for block in y_blocks), sample)
    if not ranked.any():
        return {}
    sizes = [len(blocks[name].values) for name in problem.x]
    probes = Probes.of(ranked, sample, sum(size + min(size, STRETCH) * FEWEST_SHUFFLED for size in sizes), seed)
    whole_y, links = WholeY(y_blocks, ranked, probes.features), {}
    for name in problem.x:
        scores = score_block(blocks[name].values, probes, sample, len(problem.x), seed, name, progress)
        log_p = (scores.single.log_p(np.r_[scores.values, scores.threshold]) / -np.log(10)).astype(np.float32)
        hits = find_hits(blocks[name], scores, whole_y, sample, seed)
        links[name] = Links(log_p[:-1], scores.corrected(scores.values), float(log_p[-1]), *hits)
    return links
