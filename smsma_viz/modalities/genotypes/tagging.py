"""Splitting LD blocks into features that each stand for all of their SNPs.

A block's plain mean cancels SNPs whose minor alleles lie on different haplotypes.
"""

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.ld_blocks import number_blocks
from smsma_viz.modalities.genotypes.ld_pairs import count_bits

LEAST_R2 = 0.5
LINKED_R2 = 0.2  # Two unrelated SNPs would each have an r² of 0.5 with their mean.
MOST_COMPARED = 1000  # SNPs; a longer block is taken in parts, so that time stays linear in its length


def tagging_features(calls: Calls, block: np.ndarray, fill: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each SNP's feature, and its sign there: -1 where the feature counts its other allele.

    With missing calls as `fill`, every SNP has an r² of at least `LEAST_R2` with its feature.
    """
    none, one, two = calls.tally()
    totals = one + 2 * two + fill.astype(float) * (calls.n_people - none - one - two)
    order = np.argsort(block, kind="stable")
    is_first = (np.arange(len(block)) - block[order].searchsorted(block[order])) % MOST_COMPARED == 0
    edges = np.r_[np.flatnonzero(is_first), len(block)]
    first, sign = np.empty(len(block), np.int64), np.ones(len(block), np.int8)
    workspace, member_of = np.empty((6, MOST_COMPARED)), np.empty(MOST_COMPARED, np.int64)
    _gather(calls.bits, calls.n_people, fill, totals, order, edges, first, sign, member_of, *workspace)
    return number_blocks(first), sign


@inner(forceinline=True)
def _product(bits: np.ndarray, fill: np.ndarray, a: int, b: int) -> float:
    """The sum over people of one SNP's copies times the other's."""
    called = at_gaps_of_a = at_gaps_of_b = both_missing = 0
    for word in range(bits.shape[2]):
        gap_a, gap_b = bits[a, 0, word] & bits[a, 1, word], bits[b, 0, word] & bits[b, 1, word]
        a1, a2 = bits[a, 0, word] ^ gap_a, bits[a, 1, word] ^ gap_a
        b1, b2 = bits[b, 0, word] ^ gap_b, bits[b, 1, word] ^ gap_b
        called += count_bits(a1 & b1) + 2 * count_bits(a1 & b2 | a2 & b1) + 4 * count_bits(a2 & b2)
        at_gaps_of_a += count_bits(gap_a & b1) + 2 * count_bits(gap_a & b2)
        at_gaps_of_b += count_bits(gap_b & a1) + 2 * count_bits(gap_b & a2)
        both_missing += count_bits(gap_a & gap_b)
    return called + fill[a] * (at_gaps_of_a + fill[b] * both_missing) + fill[b] * at_gaps_of_b


@compiled()
def _gather(
    bits: np.ndarray,
    n_people: int,
    fill: np.ndarray,
    totals: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    first: np.ndarray,
    sign: np.ndarray,
    member_of: np.ndarray,
    with_snp: np.ndarray,
    snp_variance: np.ndarray,
    with_own: np.ndarray,
    with_feature: np.ndarray,
    feature_variance: np.ndarray,
    fit: np.ndarray,
) -> None:
    """In turn, each SNP joins the feature that tags it best, of those that would still tag all their SNPs.

    A feature is the signed sum of its SNPs, and is known by the place of its first. The new SNP's covariances are
    `with_snp` and `with_feature`; `with_own` is each SNP's with its own feature. All are times the square of
    `n_people`, which makes them exact.
    """
    for part in range(len(edges) - 1):
        snps = order[edges[part] : edges[part + 1]]
        for new in range(len(snps)):
            snp = snps[new]
            for old in range(new + 1):
                product = n_people * _product(bits, fill, snp, snps[old]) - totals[snp] * totals[snps[old]]
                with_snp[old], with_feature[old], fit[old] = sign[snps[old]] * product, 0.0, 0.0
            variance = with_snp[new]
            for old in range(new):
                with_feature[member_of[old]] += with_snp[old]
            for old in range(new):  # A feature's first SNP comes before its others.
                feature = member_of[old]
                shared = with_feature[feature]
                if feature == old:
                    fit[feature] = shared**2 / (variance * feature_variance[feature])
                joined = feature_variance[feature] + variance + 2 * abs(shared)
                kept = with_own[old] + (with_snp[old] if shared > 0 else -with_snp[old])
                if kept < 0 or kept**2 < LEAST_R2 * snp_variance[old] * joined:
                    fit[feature] = 0.0
                if (variance + abs(shared)) ** 2 < LEAST_R2 * variance * joined:
                    fit[feature] = 0.0
            best, fit[new], feature_variance[new] = new, LINKED_R2, 0.0
            for feature in range(new):
                if fit[feature] > fit[best]:
                    best = feature
            shared = with_feature[best]
            sign[snp], first[snp], member_of[new] = -1 if shared < 0 else 1, snps[best], best
            snp_variance[new], with_own[new] = variance, variance + abs(shared)
            feature_variance[best] += variance + 2 * abs(shared)
            for old in range(new):
                if member_of[old] == best:
                    with_own[old] += sign[snp] * with_snp[old]
