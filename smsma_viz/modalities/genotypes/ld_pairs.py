"""Linkage disequilibrium between two SNPs, from unphased calls.

Haplotypes are named for the alleles they carry: 11, 10, 01 and 00. Only someone heterozygous at both SNPs is unphased.
With allele frequencies p and q, and disequilibrium d, haplotype 11 has frequency pq + d, and D' is d over its limit.
"""

import math

import numpy as np

from smsma_viz.core.compiled import compiled, inner

# D' is in hundredths throughout.
GRID = 101
STRONG_HIGH, RECOMBINED_HIGH = 98, 90
TAIL = 0.05
RECOMBINED, UNINFORMATIVE = -3, -2

PADDED_GRID = 104  # a whole number of vector registers
WORKSPACE = (6, PADDED_GRID)
RAREST = 1e-10  # the frequency of a haplotype that D' = 1 rules out
# If the log likelihood falls by this much at every step from this point on, under 5% of the likelihood lies above 88.
FALL, FALL_FROM = 0.09, 59

MAX_R2, WINDOW_SNPS, WINDOW_BASES = 0.2, 50, 1_000_000  # for pruning

Haplotypes = tuple[int, int, int, int, int]
"""Counts of 11, 10, 01 and 00, and of unphased people."""

_inlined = inner(fastmath=True, forceinline=True)


@_inlined
def count_bits(word: np.uint64) -> int:
    """Written in the form that the compiler turns into one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@_inlined
def _tally(bits: np.ndarray, a: int, b: int, n_people: int) -> tuple[int, int, int, int, int, int, int]:
    """The people called at both SNPs; of those, the ones with one and two copies at each; phased 11s; the unphased."""
    called, one_a, two_a, one_b, two_b, n11, unphased = n_people, 0, 0, 0, 0, 0, 0
    for word in range(bits.shape[2]):
        a1, a2, b1, b2 = bits[a, 0, word], bits[a, 1, word], bits[b, 0, word], bits[b, 1, word]
        missing = a1 & a2 | b1 & b2
        a1, a2, b1, b2 = a1 & ~missing, a2 & ~missing, b1 & ~missing, b2 & ~missing
        called -= count_bits(missing)
        one_a, two_a = one_a + count_bits(a1), two_a + count_bits(a2)
        one_b, two_b = one_b + count_bits(b1), two_b + count_bits(b2)
        n11 += count_bits(a1 & b2 | a2 & b1) + 2 * count_bits(a2 & b2)
        unphased += count_bits(a1 & b1)
    return called, one_a, two_a, one_b, two_b, n11, unphased


@_inlined
def r_squared(bits: np.ndarray, a: int, b: int, n_people: int) -> float:
    """The squared correlation of the allele counts at two rows of `Calls.bits`."""
    called, one_a, two_a, one_b, two_b, n11, unphased = _tally(bits, a, b, n_people)
    in_a, in_b = one_a + 2.0 * two_a, one_b + 2.0 * two_b
    spread = (called * (one_a + 4 * two_a) - in_a**2) * (called * (one_b + 4 * two_b) - in_b**2)
    return (called * (2 * n11 + unphased) - in_a * in_b) ** 2 / spread if spread else 0.0


@_inlined
def _frequencies(p: float, q: float, d: float) -> tuple[float, float, float, float, float]:
    """The chances that go with `Haplotypes`; that of an unphased person, up to a constant."""
    f11, f00 = p * q + d, (1 - p) * (1 - q) + d
    f10, f01 = max(p * (1 - q) - d, RAREST), max((1 - p) * q - d, RAREST)
    return f11, f10, f01, f00, f11 * f00 + f10 * f01


@_inlined
def _step(p: float, q: float) -> float:
    """The d that makes one hundredth of D'."""
    return min(p * (1 - q), (1 - p) * q) / (GRID - 1)


@_inlined
def _exchanged(counts: Haplotypes) -> Haplotypes:
    """With the other allele counted at the second SNP, which turns the sign of d."""
    n11, n10, n01, n00, unphased = counts
    return n10, n11, n00, n01, unphased


@inner()
def _peak(counts: Haplotypes, p: float, q: float) -> float:
    """The highest log likelihood with d >= 0."""
    best = -math.inf
    for point in range(GRID):
        chances, total = _frequencies(p, q, point * _step(p, q)), 0.0
        for kind in range(len(counts)):
            total += counts[kind] * math.log(chances[kind])
        best = max(best, total)
    return best


@_inlined
def _may_peak_below_zero(counts: Haplotypes, p: float, q: float, slope: float) -> bool:
    """Unphased people can give the likelihood a second peak. A parabola that bounds it mostly rules that out."""
    n11, n10, n01, n00, unphased = counts
    f11, f10, f01, f00, both = _frequencies(p, q, 0.0)
    limit = min(f11, f00)
    bend = n11 / f11**2 + n00 / f00**2 + n10 / (f10 + limit) ** 2 + n01 / (f01 + limit) ** 2
    return limit * (2 * unphased / both - bend / 2) > slope


@_inlined
def _falls_steeply(counts: Haplotypes, p: float, q: float) -> bool:
    """Proves recombination for most unlinked pairs, without the grid."""
    n11, n10, n01, n00, unphased = counts
    step = _step(p, q)
    f11, f10, f01, f00, both = _frequencies(p, q, FALL_FROM * step)
    # The phased part is concave, so its slope is greatest here. `both` is a parabola in d, with this slope.
    rise, rest = f11 + f00 - f10 - f01, (GRID - 1 - FALL_FROM) * step
    lowest = max(both + min(rise, 0.0) * rest, RAREST)
    slope = n11 / f11 + n00 / f00 - n10 / f10 - n01 / f01 + unphased * max(rise + 4 * rest, 0.0) / lowest
    return slope * step <= -FALL


@_inlined
def _likelihood(counts: Haplotypes, p: float, q: float, workspace: np.ndarray) -> np.ndarray:
    """Over the grid, up to a constant. Raising all five chances to their counts by squaring needs no logarithm."""
    n11, n10, n01, n00, unphased = counts
    f11, f10, f01, f00 = workspace[0], workspace[1], workspace[2], workspace[3]
    both, likelihood = workspace[4], workspace[5]
    step = _step(p, q)
    for i in range(PADDED_GRID):
        f11[i], f10[i], f01[i], f00[i], both[i] = _frequencies(p, q, step * min(i, GRID - 1))
        likelihood[i] = 1.0
    bit, rounds = 1, 0
    while 2 * bit <= n11 | n10 | n01 | n00 | unphased:
        bit *= 2
    while bit:
        scale = 1.0
        if rounds >= 4:  # before that, the largest value cannot come near underflow
            total = 0.0
            for i in range(PADDED_GRID):
                total += likelihood[i]
            scale = 1 / total
        for i in range(PADDED_GRID):
            value = max(likelihood[i] * scale, 1e-135)
            value *= value
            value *= f11[i] if n11 & bit else 1.0
            value *= f10[i] if n10 & bit else 1.0
            value *= f01[i] if n01 & bit else 1.0
            value *= f00[i] if n00 & bit else 1.0
            likelihood[i] = value * (both[i] if unphased & bit else 1.0)
        bit, rounds = bit >> 1, rounds + 1
    return likelihood


@_inlined
def _oriented(bits: np.ndarray, a: int, b: int, n_people: int) -> tuple[Haplotypes, float, float, float]:
    """The counts, p, q and the likelihood's slope at d = 0, made positive. p is 0 if either SNP does not vary."""
    called, one_a, two_a, one_b, two_b, n11, unphased = _tally(bits, a, b, n_people)
    in_a, in_b, total = one_a + 2 * two_a, one_b + 2 * two_b, 2 * called
    counts = n11, in_a - unphased - n11, in_b - unphased - n11, total - in_a - in_b + n11, unphased
    if in_a == 0 or in_b == 0 or in_a == total or in_b == total:
        return counts, 0.0, 0.0, 0.0
    p, q = in_a / total, in_b / total
    slope = (2 * n11 + unphased - 2 * total * p * q) / (2 * p * (1 - p) * q * (1 - q))
    if slope < 0:
        counts, q = _exchanged(counts), 1 - q
    return counts, p, q, abs(slope)


@_inlined
def plainly_recombined(bits: np.ndarray, a: int, b: int, n_people: int) -> bool:
    """True only where `lower_bound` gives `RECOMBINED`, and for most such pairs, at a small part of its cost."""
    counts, p, q, slope = _oriented(bits, a, b, n_people)
    return p > 0 and _falls_steeply(counts, p, q) and not _may_peak_below_zero(counts, p, q, slope)


@_inlined
def lower_bound(bits: np.ndarray, a: int, b: int, n_people: int, workspace: np.ndarray) -> int:
    """The lower end of the interval for D' if the upper end is high enough for strong LD; else one of the two codes."""
    counts, p, q, slope = _oriented(bits, a, b, n_people)
    if p == 0:
        return UNINFORMATIVE
    if _may_peak_below_zero(counts, p, q, slope) and _peak(_exchanged(counts), p, 1 - q) > _peak(counts, p, q):
        counts, q = _exchanged(counts), 1 - q
    if _falls_steeply(counts, p, q):
        return RECOMBINED

    # Each end of the interval is the last point before more than 5% of the likelihood is left outside.
    likelihood = _likelihood(counts, p, q, workspace)
    whole = near_top = at_top = 0.0
    for i in range(PADDED_GRID):
        whole += likelihood[i] if i < GRID else 0.0
        near_top += likelihood[i] if RECOMBINED_HIGH - 1 <= i < GRID else 0.0
        at_top += likelihood[i] if STRONG_HIGH - 1 <= i < GRID else 0.0
    if at_top <= TAIL * whole:
        return RECOMBINED if near_top <= TAIL * whole else UNINFORMATIVE
    point, below = 0, likelihood[0]
    while below <= TAIL * whole:
        point += 1
        below += likelihood[point]
    return point - 1


@compiled()
def prune(bits: np.ndarray, n_people: int, loci: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of `rows`, those in little LD with the ones kept before them."""
    kept, n_kept = np.empty(len(rows), np.int64), 0
    for a in rows:
        linked = False
        for earlier in range(n_kept - 1, max(n_kept - WINDOW_SNPS, 0) - 1, -1):
            b = kept[earlier]
            if linked or loci[a] - loci[b] > WINDOW_BASES:
                break
            linked = r_squared(bits, a, b, n_people) > MAX_R2
        if not linked:
            kept[n_kept] = a
            n_kept += 1
    return kept[:n_kept]
