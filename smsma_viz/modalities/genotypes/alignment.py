"""New people's calls at the SNPs of an earlier study, with the same allele counted."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.reader import Chunk
from smsma_viz.modalities.genotypes.formats.variants import NO_ALLELE, Variants, locus
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace

COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A", NO_ALLELE: NO_ALLELE}
# A/T and C/G SNPs cannot show their strand. The others vouch for them, if they are this many and this near unanimous.
MIN_WITNESSES, MAX_DISSENT = 10, 0.001


@dataclass(frozen=True, eq=False)
class Aligned:
    calls: Calls
    """Copies of the space's minor allele; all missing at a SNP that is not `present`."""
    present: np.ndarray
    counts: dict[str, int]


def align(chunks: Iterable[Chunk], space: GenotypeSpace) -> Aligned:
    """Match SNPs by rs ID, which survives a change of build, or else by position; the alleles must fit either way."""
    target, by_id, variants, calls = _candidates(chunks, space)
    minor, major = space.minor_allele[target], space.major_allele[target]
    counted, other = variants.counted, variants.other
    as_written = _orientation(counted, other, minor, major)
    on_other_strand = _orientation(_complement(counted), _complement(other), minor, major)

    ambiguous = (as_written != 0) & (on_other_strand != 0)
    n_same = np.count_nonzero((as_written != 0) & ~ambiguous)
    # A SNP is on the other strand only if its site has no row that fits as written: it may be a third allele.
    on_other_strand[(as_written == 0) & np.isin(target, target[as_written != 0])] = 0
    n_opposite = np.count_nonzero((on_other_strand != 0) & ~ambiguous)
    orientation = np.where(as_written != 0, as_written, on_other_strand)
    witnesses = n_same + n_opposite
    if witnesses < MIN_WITNESSES or min(n_same, n_opposite) > MAX_DISSENT * witnesses:
        orientation[ambiguous] = 0
    elif n_opposite > n_same:
        orientation[ambiguous] = on_other_strand[ambiguous]

    # Of several rows for one SNP, the one with both alleles named, then with its ID, then the better-called.
    unnamed = (counted == NO_ALLELE) | (other == NO_ALLELE)
    ranked = np.lexsort((-calls.tally().sum(axis=0), ~by_id, unnamed))
    ranked = ranked[orientation[ranked] != 0]
    rows = ranked[np.unique(target[ranked], return_index=True)[1]]
    calls.count_other_allele(orientation < 0)
    aligned = Calls.absent(len(space.position), calls.n_people)
    aligned.bits[target[rows]] = calls.bits[rows]

    present, unsure, seen = (np.bincount(target[i], minlength=len(space.position)) > 0 for i in (rows, ambiguous, ...))
    counts: dict[str, int | np.integer] = {
        "SNPs of the model": len(present),
        "SNPs found": len(rows),
        "SNPs found on the other strand": np.count_nonzero(orientation[rows] != as_written[rows]),
        "SNPs absent, and filled": np.count_nonzero(~seen),
        "SNPs with other alleles, and filled": np.count_nonzero(seen & ~present & ~unsure),
        "A/T and C/G SNPs of uncertain strand, and filled": np.count_nonzero(unsure & ~present),
    }
    return Aligned(aligned, present, {phrase: int(n) for phrase, n in counts.items() if n})


def _candidates(chunks: Iterable[Chunk], space: GenotypeSpace) -> tuple[np.ndarray, np.ndarray, Variants, Calls]:
    """Rows of the file, each with a SNP of the space that it may be, and whether their IDs say so."""
    loci, ids = locus(space.chromosome, space.position), pd.Index(space.snp.tolist(), dtype=object)
    named = np.flatnonzero(~ids.duplicated(keep=False) & np.array([name.startswith("rs") for name in space.snp]))
    ids, named = ids[named], np.r_[named, -1]
    targets, by_ids, kept, bits = [], [], [], []
    for variants, copies in chunks:
        by_id = named[ids.get_indexer(pd.Index(variants.snp, dtype=object))]
        by_id[space.chromosome[by_id] != variants.chromosome] = -1
        start = np.where(by_id >= 0, by_id, loci.searchsorted(variants.locus))
        n_targets = np.where(by_id >= 0, 1, loci.searchsorted(variants.locus, "right") - start) * ~variants.multiallelic
        rows = np.repeat(np.arange(len(variants)), n_targets)
        targets.append(start[rows] + np.arange(len(rows)) - rows.searchsorted(rows))
        by_ids.append(by_id[rows] >= 0)
        kept.append(variants[rows])
        bits.append(Calls.pack(copies[rows]).bits)
    calls = Calls(np.concatenate(bits), copies.shape[1])
    return np.concatenate(targets), np.concatenate(by_ids), Variants.join(kept), calls


def _orientation(counted: np.ndarray, other: np.ndarray, minor: np.ndarray, major: np.ndarray) -> np.ndarray:
    """1 where the minor allele is the counted one, -1 where the major is, and 0 where the alleles are others.

    A file of one or a few people does not name an allele that none of them has.
    """

    def fits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return ((counted == first) | (counted == NO_ALLELE)) & ((other == second) | (other == NO_ALLELE))

    return fits(minor, major).astype(np.int8) - fits(major, minor)


def _complement(alleles: np.ndarray) -> np.ndarray:
    """Empty for what is not a single base."""
    codes, distinct = pd.factorize(alleles)
    return np.array([COMPLEMENT.get(allele, "") for allele in distinct], object)[codes]
