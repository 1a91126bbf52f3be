"""Haplotype blocks as Gabriel and others (2002, Science 296:2225) define them, with PLINK's defaults.

Each pair of SNPs gets a 90% interval for D', from its likelihood at 0, 0.01, ..., 1. The pair is in strong LD if the
interval lies high, and shows recombination if it ends low. A run of SNPs is a candidate if its outermost pair is in
strong LD, as are over 95% of its pairs that are one or the other. Candidates are taken longest first, without overlap.
"""

import numpy as np
from joblib import Parallel, delayed

from smsma_viz.core.compiled import compiled
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.variants import Variants
from smsma_viz.modalities.genotypes.ld_blocks import ALONE
from smsma_viz.modalities.genotypes.ld_pairs import RECOMBINED, WORKSPACE, lower_bound, plainly_recombined
from smsma_viz.modalities.genotypes.qc import below

MIN_MAF = 0.05
MAX_SPAN = 200_000
STRONG_LOW = 70
STRONG_PER_RECOMBINED = 19
SNPS_PER_PROOF = 35  # 40 would just rule out the longest runs if all SNPs had their share; it affects only speed

# Runs of two, three and four SNPs have rules of their own; these are indexed by the number of SNPs.
SMALL = 4
SMALL_STRONG_LOW = (0, 0, 80, 50, 50)
SMALL_MAX_SPAN = (0, 0, 20_000, 30_000, MAX_SPAN)
MIN_INFORMATIVE = (0, 0, 1, 3, 6)


def gabriel_blocks(variants: Variants, calls: Calls, progress: Progress) -> np.ndarray:
    """A label for each SNP, equal within a block; `calls` count the minor allele. Rare SNPs stay out of blocks."""
    tally = calls.tally()
    common = ~below((tally[1] + 2 * tally[2]) / (2 * tally.sum(axis=0)), MIN_MAF)
    chromosomes = [np.flatnonzero(common & (variants.chromosome == code)) for code in np.unique(variants.chromosome)]

    def first_snps(rows: np.ndarray) -> np.ndarray:
        position = variants.position[rows].astype(np.int64)
        bits, ends = calls.bits[rows], np.arange(1, len(rows) + 1)
        _find_ends(bits, calls.n_people, position.searchsorted(position - MAX_SPAN), np.zeros_like(ends), ends)
        scratch = np.zeros((2, len(rows)), np.int64), np.empty((SMALL, SMALL), np.int64), np.empty(WORKSPACE)
        runs = _candidates(bits, calls.n_people, position, ends, *scratch)
        first, last = np.divmod(runs, len(rows))
        order = np.lexsort((-first, -last, position[first] - position[last]))
        starts = np.full(len(rows), ALONE)
        _take_in_order(first[order], last[order], starts)
        return np.where(starts == ALONE, ALONE, rows[starts])

    labels = np.full(len(variants), ALONE)
    found = Parallel(n_jobs=-1, require="sharedmem", return_as="generator")(map(delayed(first_snps), chromosomes))
    for done, (rows, starts) in enumerate(zip(chromosomes, found, strict=True), 1):
        labels[rows] = starts
        progress("Finding LD blocks", done, len(chromosomes))
    return labels


@compiled()
def _take_in_order(first: np.ndarray, last: np.ndarray, starts: np.ndarray) -> None:
    for run in range(len(first)):
        if starts[first[run]] == ALONE and starts[last[run]] == ALONE:
            for snp in range(first[run], last[run] + 1):
                starts[snp] = first[run]


@compiled()
def _find_ends(bits: np.ndarray, n_people: int, oldest: np.ndarray, recombined: np.ndarray, ends: np.ndarray) -> None:
    """Set `ends` past the last SNP at which a block from each SNP could end; ``oldest[i]`` is the first within span.

    One recombined pair in twenty rules a run out, so a few for each SNP spare the test of nearly all distant pairs.
    """
    for last in range(1, len(ends)):
        wanted, found, near = 2 + (last - oldest[last]) // SNPS_PER_PROOF, 0, last
        while near > oldest[last] and found < wanted:
            near -= 1
            found += plainly_recombined(bits, near, last, n_people)
            recombined[near] += found
        for first in range(np.uint64(oldest[last]), np.uint64(near)):  # unsigned, so that the loops vectorise
            recombined[first] += found
        for first in range(np.uint64(oldest[last]), np.uint64(last)):
            steps = last - np.int64(first)
            possible = steps * (steps + 1) > 2 * (STRONG_PER_RECOMBINED + 1) * recombined[first]
            ends[first] = last + 1 if possible else ends[first]


@compiled()
def _candidates(
    bits: np.ndarray,
    n_people: int,
    position: np.ndarray,
    ends: np.ndarray,
    pairs: np.ndarray,
    recent: np.ndarray,
    workspace: np.ndarray,
) -> np.ndarray:
    """Every run that could be a block, as ``first * n_snps + last``. A run from SNP i ends before ``ends[i]``."""
    n_snps = len(position)
    found = [0]  # gives the list its type
    # The pairs of each kind in the run from each SNP to `last`.
    strong, recombined = pairs[0], pairs[1]
    oldest = 0
    for last in range(1, n_snps):
        # Give up on a start once strong LD in all its pairs still to come could not save it.
        while oldest < last:
            most, size = ends[oldest] - oldest, last - oldest
            to_come = (most * (most - 1) - size * (size - 1)) // 2
            hopeless = size >= SMALL and strong[oldest] + to_come <= STRONG_PER_RECOMBINED * recombined[oldest]
            if size < most and not hopeless:
                break
            oldest += 1
        new_strong = new_recombined = 0
        for first in range(last - 1, oldest - 1, -1):
            low = lower_bound(bits, first, last, n_people, workspace)
            new_strong += low > STRONG_LOW
            new_recombined += low == RECOMBINED
            strong[first] += new_strong
            recombined[first] += new_recombined
            size, n_strong, n_recombined = last - first + 1, strong[first], recombined[first]
            if size <= SMALL:
                recent[last % SMALL, first % SMALL] = low
            if low < STRONG_LOW:
                continue
            if size <= SMALL:
                if position[last] - position[first] > SMALL_MAX_SPAN[size]:
                    continue
                n_strong = 0
                for right in range(first + 1, last + 1):
                    for left in range(first, right):
                        n_strong += recent[right % SMALL, left % SMALL] > SMALL_STRONG_LOW[size]
            enough = n_strong + n_recombined >= MIN_INFORMATIVE[min(size, SMALL)]
            if enough and n_strong > STRONG_PER_RECOMBINED * n_recombined:
                found.append(first * n_snps + last)
    return np.array(found)[1:]
