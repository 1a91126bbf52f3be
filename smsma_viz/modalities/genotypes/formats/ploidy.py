"""Who has one copy of X, Y or MT, in a file whose dosages come with no calls that would say so."""

from collections.abc import Iterable

import numpy as np

from smsma_viz.modalities.genotypes.formats.variants import LAST_CHROMOSOME, Variants

X, Y, MT = 23, 24, 26
# The part of X that is outside the pseudoautosomal regions in both of GRCh37 and GRCh38, and in either.
SURELY_SINGLE, PERHAPS_SINGLE = (2_781_480, 154_931_043), (2_699_521, 155_701_382)
FEWEST_CARRIED = 10
ABOVE_ONE = 1.001


def may_be_haploid(variants: Variants, part_of_x: tuple[int, int] = SURELY_SINGLE) -> np.ndarray:
    on_x = (variants.chromosome == X) & (variants.position >= part_of_x[0]) & (variants.position <= part_of_x[1])
    return on_x | (variants.chromosome == Y) | (variants.chromosome == MT)


class Ploidy:
    """A haploid dosage runs from 0 to 1. A person is haploid on a chromosome if theirs often near 1 and never pass it.

    With too few dosages to tell, 1 may be one copy of one or of two, so it is missing.
    """

    def __init__(self, parts: Iterable[tuple[Variants, np.ndarray]], n_people: int) -> None:
        self._diploid = np.zeros((LAST_CHROMOSOME + 1, n_people), bool)
        self._carried = np.zeros(self._diploid.shape, np.int64)
        for variants, dosages in parts:
            for chromosome in (X, Y, MT):
                theirs = dosages[may_be_haploid(variants) & (variants.chromosome == chromosome)]
                self._diploid[chromosome] |= (theirs > ABOVE_ONE).any(axis=0)
                self._carried[chromosome] += (theirs > 0.5).sum(axis=0)

    def as_diploid(self, variants: Variants, dosages: np.ndarray) -> np.ndarray:
        """A haploid dosage counts twice, as a haploid call does."""
        single = ~self._diploid[variants.chromosome] & may_be_haploid(variants, PERHAPS_SINGLE)[:, None]
        enough = (self._carried >= FEWEST_CARRIED)[variants.chromosome] | (variants.chromosome != X)[:, None]
        sure = (enough & may_be_haploid(variants)[:, None]) | (2 * dosages < 0.5)
        return np.where(single, np.where(sure, 2 * dosages, np.nan), dosages)
