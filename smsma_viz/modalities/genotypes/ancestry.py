"""Ancestry as the principal components of LD-pruned SNPs (Patterson, Price and Reich 2006)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.variants import Variants
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace

MOST_SNPS = 100_000
CHUNK_VALUES = 2**23
# The MHC and two inversions, wide enough for every build. Their LD outlasts pruning and makes its own components.
LONG_RANGE_LD = ((6, 25_000_000, 35_000_000), (8, 7_000_000, 13_000_000), (17, 40_000_000, 47_000_000))


@dataclass(frozen=True, eq=False)
class AncestryAxes:
    """What places a person on the components. It holds no value of any one subject."""

    snps: GenotypeSpace
    """One feature a SNP, with its mean as the fill."""
    loadings: np.ndarray
    """SNPs x components, for centred counts of the minor allele."""

    @classmethod
    def learn(cls, variants: Variants, calls: Calls, n_components: int, progress: Progress) -> tuple[np.ndarray, Self]:
        """Scores with a standard deviation near 1, and their axes, from SNPs that passed QC, in genome order."""
        from scipy.sparse.linalg import eigsh

        rows = pruned(variants, calls)
        most = min(len(rows), calls.n_people - 1)
        if not 0 < n_components <= most:
            raise InputError(
                f"{calls.n_people:,} subjects and {len(rows):,} LD-pruned SNPs give at most {most} ancestry "
                f"components, not {n_components}. Ask for fewer."
            )
        variants, calls = variants[rows], calls[rows]
        tally = calls.tally()
        mean = ((tally[1] + 2 * tally[2]) / tally.sum(axis=0)).astype(np.float32)
        variance = mean * (1 - mean / 2)

        relationship = np.zeros((calls.n_people, calls.n_people), np.float32)
        for part, centred in _centred(calls, mean):
            progress("Finding ancestry components", part.start, len(rows))
            centred /= np.sqrt(variance[part, None])
            relationship += centred.T @ centred
        start = np.random.default_rng(0).standard_normal(calls.n_people)
        values, vectors = eigsh(relationship, n_components, v0=start, which="LA")
        values, vectors = values[::-1], vectors[:, ::-1]
        if values[-1] < 1e-5 * values[0]:
            raise InputError(f"These genotypes do not vary in {n_components} directions. Ask for fewer components.")

        loadings = np.concatenate([centred @ vectors for _, centred in _centred(calls, mean)]) / variance[:, None]
        sign = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(n_components)])
        loadings *= sign * np.sqrt(calls.n_people - 1) / values
        progress("Finding ancestry components", len(rows), len(rows))
        axes = cls(GenotypeSpace.of(variants, np.arange(len(rows), dtype=np.int32), mean), loadings.astype(np.float32))
        return axes.scores(calls), axes

    def scores(self, calls: Calls) -> np.ndarray:
        """People x components, from calls at `snps`."""
        scores = np.zeros((calls.n_people, self.loadings.shape[1]))
        for part, centred in _centred(calls, self.snps.fill):
            scores += centred.T @ self.loadings[part]
        # Absent SNPs add nothing, which would draw everyone toward the centre.
        return scores / np.maximum(1 - calls.missing_by_person() / len(self.loadings), 1e-9)[:, None]

    def to_record(self) -> Record:
        return {"snps": self.snps.to_record(), "loadings": self.loadings}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        snps, loadings = record.get("snps"), record.get("loadings")
        if isinstance(snps, dict) and isinstance(loadings, np.ndarray) and loadings.dtype == np.float32:
            space = GenotypeSpace.from_record(snps)
            if loadings.ndim == 2 and len(loadings) == len(space.position) and np.isfinite(loadings).all():
                return cls(space, loadings)
        raise InputError("The saved ancestry components are damaged. Fit and save the model again.")


def pruned(variants: Variants, calls: Calls) -> np.ndarray:
    """The rows of SNPs in little LD with those kept before them."""
    from smsma_viz.modalities.genotypes.ld_pairs import prune

    usable = np.ones(len(variants), bool)
    for chromosome, start, end in LONG_RANGE_LD:
        usable &= (variants.chromosome != chromosome) | (variants.position < start) | (variants.position > end)
    rows = prune(calls.bits, calls.n_people, variants.locus, np.flatnonzero(usable))
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_SNPS)).round().astype(int)]


def _centred(calls: Calls, mean: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    step = max(CHUNK_VALUES // calls.n_people, 1)
    for start in range(0, len(mean), step):
        part = slice(start, start + step)
        copies = calls[part].block_means(np.arange(len(mean[part])), mean[part])
        copies -= mean[part, None]
        yield part, copies
