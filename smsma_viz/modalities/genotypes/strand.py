"""The strand of A/T and C/G SNPs, whose alleles read the same on both."""

import numpy as np

# The other SNPs vouch for them, if they are this many and this near unanimous.
MIN_WITNESSES, MAX_DISSENT = 10, 0.001
MOST_TELLING_FREQUENCY = 0.4
# Log odds from a SNP's frequency: enough to set its strand, and enough to contradict the witnesses.
DECISIVE, CONTRADICTING = np.log(1e3), np.log(1e6)
LEAST_VARIANCE = 0.003  # of the angles; what two cohorts of one population, of some 200 people each, differ by
SIGNIFICANT = 1e-4
ROUND_OFF = 1e-3  # a frequency of one half leans neither way


def vouched_strand(n_same: int, n_opposite: int) -> int:
    """1 or -1 where the other SNPs are all on the model's strand or all on the other, and else 0."""
    witnesses = n_same + n_opposite
    if witnesses < MIN_WITNESSES or min(n_same, n_opposite) > MAX_DISSENT * witnesses:
        return 0
    return 1 if n_same > n_opposite else -1


def checked_by_frequency(trained: np.ndarray, seen: np.ndarray, ambiguous: np.ndarray, vouched: bool) -> np.ndarray:
    """For each ambiguous SNP: 1 to take it as it was counted, -1 to reverse it, 0 to leave it out.

    `plink --flip` mends only the witnesses, so they can vouch falsely. The frequencies of the model's minor allele,
    as `trained` and as `seen` in the new people (NaN with no call), then tell. The unambiguous SNPs show how far
    frequencies stray anyway, through few people or another ancestry.
    """
    known = ~np.isnan(seen)
    telling = known & (trained < MOST_TELLING_FREQUENCY)
    as_counted = np.full(np.count_nonzero(ambiguous), int(vouched), np.int8)
    if np.count_nonzero(telling & ~ambiguous) < MIN_WITNESSES:
        return as_counted
    # As angles, frequencies stray equally far whatever their size.
    expected, angle = np.arcsin(np.sqrt(trained)), np.arcsin(np.sqrt(seen))
    variance = max(np.mean((angle - expected)[telling & ~ambiguous] ** 2), LEAST_VARIANCE)
    reversal = ((angle - expected) ** 2 - (np.pi / 2 - angle - expected) ** 2) / (2 * variance)
    if vouched and not _some_reversed(reversal[telling & ambiguous], reversal[telling & ~ambiguous]):
        return as_counted
    return np.where(telling & (np.abs(reversal) > DECISIVE), -np.sign(reversal), 0).astype(np.int8)[ambiguous]


def _some_reversed(suspects: np.ndarray, controls: np.ndarray) -> bool:
    """From each SNP's log odds of being reversed: in a cohort single SNPs show it, in one person only all together."""
    if not len(suspects):
        return False
    if np.mean(suspects > CONTRADICTING) > MAX_DISSENT + 2 * np.mean(controls > CONTRADICTING):
        return True
    leaning = [odds > ROUND_OFF for odds in (suspects, controls)]
    if leaning[0].mean() <= 2 * leaning[1].mean():
        return False
    from scipy.stats import fisher_exact

    table = [[np.count_nonzero(each), np.count_nonzero(~each)] for each in leaning]
    return bool(fisher_exact(table, alternative="greater").pvalue < SIGNIFICANT)
