"""Duplicates and close relatives, by KING's estimator, which a mixture of populations does not mislead.

It is that of Manichaikul and others (2010), in the form of ``plink2 --make-king``.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from smsma_viz.core.compiled import compiled
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.calls import MISSING, WORD, Calls
from smsma_viz.modalities.genotypes.ld_pairs import count_bits

SECOND_DEGREE = 2**-3.5
"""Halfway, in degrees, between the second (1/8) and the third (1/16)."""
FEWEST_SNPS, MOST_SNPS = 100, 8192  # the latter tell second-degree relatives from strangers by ten standard errors
TILE = 128  # people whose calls stay in the processor's cache
NOISE_SAMPLE = 300  # people
FALSE_PAIRS = 0.05  # expected in a whole cohort


def related_pairs(calls: Calls, progress: Progress) -> np.ndarray:
    """Rows of two people's positions and their kinship, from independent SNPs in genome order.

    Where the SNPs are too few to show the second degree, only the pairs that stand clear of the noise are given.
    """
    n_snps, n_people = len(calls.bits), calls.n_people
    if n_snps < FEWEST_SNPS:
        return np.zeros((0, 3))
    heterozygotes = calls.tally()[1]
    telling = np.flatnonzero(heterozygotes >= np.sort(heterozygotes)[-min(2 * MOST_SNPS, n_snps)])
    calls = calls[telling[np.linspace(0, len(telling) - 1, min(len(telling), MOST_SNPS)).round().astype(int)]]
    planes = _by_person(calls)
    least = max(SECOND_DEGREE, -ndtri(2 * FALSE_PAIRS / n_people**2) * _noise(planes))
    pairs = []
    for first, kinship in _tiles(planes):
        progress("Looking for relatives", first**2, n_people**2)
        ones, others = np.nonzero(kinship > least)
        pairs.append(np.column_stack([ones + first, others, kinship[ones, others]]))
    return np.concatenate(pairs)


def _by_person(calls: Calls) -> np.ndarray:
    """People x 3 x words: a bit for each SNP at which the person has 0, 1 or 2 copies."""
    planes = np.zeros((calls.n_people, 3, -(-len(calls.bits) // WORD), WORD // 8), np.uint8)
    for word in range(planes.shape[2]):
        part = calls[word * WORD : (word + 1) * WORD]
        copies = part.copies(np.full(len(part.bits), MISSING))
        for count in range(3):
            packed = np.packbits(copies == count, axis=0).T
            planes[:, count, word, : packed.shape[1]] = packed
    return planes.view(np.uint64)[..., 0]


def _noise(planes: np.ndarray) -> float:
    """The standard error of a kinship, from how two halves of the genome disagree. LD that pruning left raises it."""
    halves = np.array_split(planes[:: -(-len(planes) // NOISE_SAMPLE)], 2, axis=2)
    one, other = (np.concatenate([tile.ravel() for _, tile in _tiles(half.copy())]) for half in halves)
    return float(np.nanstd(one - other) / 2)


def _tiles(planes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Some people at a time: the first one's position, and their kinship with everyone before them, else NaN."""
    tally = np.bitwise_count(planes).sum(axis=2, dtype=np.int64)
    call_rate = tally.sum(axis=1) / max(tally.sum(axis=1).max(), 1)
    for first in range(0, len(planes), TILE):
        last = min(first + TILE, len(planes))
        kinship = np.full((last - first, last), np.nan, np.float32)
        _fill(planes, tally[:, 1].astype(float), call_rate, first, kinship)
        yield first, kinship


@compiled()
def _fill(planes: np.ndarray, heterozygous: np.ndarray, call_rate: np.ndarray, first: int, kinship: np.ndarray) -> None:
    for other in range(kinship.shape[1]):
        b = planes[other]
        for one in range(max(first, other + 1), first + len(kinship)):
            a, both_heterozygous, opposite = planes[one], 0, 0
            for word in range(planes.shape[2]):
                both_heterozygous += count_bits(a[1, word] & b[1, word])
                opposite += count_bits(a[0, word] & b[2, word] | a[2, word] & b[0, word])
            # Each one's heterozygous calls among the SNPs that the other has too.
            ours, theirs = heterozygous[one] * call_rate[other], heterozygous[other] * call_rate[one]
            distance = 4 * opposite + ours + theirs - 2 * both_heterozygous
            kinship[one - first, other] = 0.5 - distance / (4 * max(min(ours, theirs), 1))
