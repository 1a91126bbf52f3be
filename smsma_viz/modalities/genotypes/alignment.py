"""New people's calls at the SNPs of an earlier study, with the same allele counted."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.reader import Chunk
from smsma_viz.modalities.genotypes.formats.variants import NO_ALLELE, Variants, locus
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.modalities.genotypes.qc import Thresholds
from smsma_viz.modalities.genotypes.strand import checked_by_frequency, vouched_strand

COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A", NO_ALLELE: NO_ALLELE}
# Where a model holds only medians: one of 0 copies means a frequency below 0.29, and any other tells nothing.
FREQUENCY_AT_MEDIAN_0, FREQUENCY_OTHERWISE = 0.17, 0.5


@dataclass(frozen=True, eq=False)
class Aligned:
    calls: Calls
    """Copies of the space's minor allele; all missing at a SNP that is not `present`."""
    present: np.ndarray
    counts: dict[str, int]


def align(chunks: Iterable[Chunk], space: GenotypeSpace, thresholds: Thresholds) -> Aligned:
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
    strand = vouched_strand(int(n_same), int(n_opposite))
    if strand < 0:
        orientation[ambiguous] = on_other_strand[ambiguous]
    # A model without frequencies was fitted before poor sites were screened out, so it counts on them.
    poor = {} if space.frequency is None else thresholds.poor_sites(variants)
    for faulty in poor.values():
        orientation[faulty] = 0

    frequency = calls.frequencies()
    frequency = np.where(orientation < 0, 1 - frequency, frequency)
    frequency[orientation == 0] = np.nan
    if strand or space.frequency is not None:
        trained = _trained_frequency(space)[target]
        orientation[ambiguous] *= checked_by_frequency(trained, frequency, ambiguous, vouched=strand != 0)
    else:
        orientation[ambiguous] = 0

    # Of several rows for one SNP, the one with both alleles named, then with its ID, then the better-called.
    unnamed = (counted == NO_ALLELE) | (other == NO_ALLELE)
    ranked = np.lexsort((-calls.tally().sum(axis=0), ~by_id, unnamed))
    ranked = ranked[orientation[ranked] != 0]
    rows = ranked[np.unique(target[ranked], return_index=True)[1]]
    calls.count_other_allele(orientation < 0)
    aligned = Calls.absent(len(space.position), calls.n_people)
    aligned.bits[target[rows]] = calls.bits[rows]

    present = np.bincount(target[rows], minlength=len(space.position)) > 0
    counts: dict[str, int | np.integer] = {
        "SNPs of the model": len(present),
        "SNPs found": len(rows),
        "SNPs found on the other strand": np.count_nonzero(orientation[rows] != as_written[rows]),
        "SNPs absent, and filled": np.count_nonzero(np.bincount(target, minlength=len(present)) == 0),
    }
    explained = present.copy()
    reasons = poor | {"A/T and C/G SNPs of uncertain strand": ambiguous, "SNPs with other alleles": target >= 0}
    for reason, faulty in reasons.items():
        before = np.count_nonzero(explained)
        explained[target[faulty]] = True
        counts[f"{reason}, and filled"] = np.count_nonzero(explained) - before
    return Aligned(aligned, present, {phrase: int(n) for phrase, n in counts.items() if n})


def _trained_frequency(space: GenotypeSpace) -> np.ndarray:
    if space.frequency is None:
        return np.where(space.fill == 0, FREQUENCY_AT_MEDIAN_0, FREQUENCY_OTHERWISE)
    return space.frequency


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
