"""What the genotypes show of the people as a population: who is related, and their ancestry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes, pruned, relationship_of
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from smsma_viz.modalities.genotypes.kinship import related_pairs
from smsma_viz.modalities.genotypes.qc import Thresholds, screen
from smsma_viz.modalities.genotypes.reading import aligned_to, require_snps, sparsely_called, survey_of
from smsma_viz.tables.families import families_of, joined

LARGEST_PEDIGREE = 10_000
ENOUGH_SNPS = 2000
"""With fewer independent SNPs, a component could as well be a gene's effect as ancestry."""


@dataclass(frozen=True)
class Population:
    n_independent: int
    """The SNPs that tell of ancestry and kinship."""
    relatives: np.ndarray
    """Rows of two people's positions and their kinship."""
    scores: np.ndarray
    """People x ancestry components."""
    axes: Record | None
    pedigree: np.ndarray
    """The positions of the people in pedigrees so large that folds must part them."""
    relationship: np.ndarray
    """The genetic relationship matrix of those."""


def find_population(
    source: Genotypes, labels: Sequence[str], n_components: int | None, progress: Progress
) -> Population:
    """Without `n_components`, as many ancestry components as the genotypes show. `restrict` does not apply."""
    fileset = Fileset(source.paths)
    # A mixture of populations breaks Hardy-Weinberg proportions at the very SNPs that tell them apart.
    thresholds = replace(source.thresholds, min_maf=Thresholds.min_maf, min_hwe_p=0, autosomes_only=True)
    passed = screen(fileset.chunks(labels, progress, "Reading genotypes for ancestry"), thresholds)
    if n_components:
        require_snps(passed, fileset)
    rows = pruned(passed.variants, passed.calls)
    variants, calls = passed.variants[rows], passed.calls[rows]
    del passed
    relatives, people, axes = related_pairs(calls, progress), np.arange(len(labels)), None
    families, linked = families_of(people, relatives), joined(people, relatives)
    pedigree = np.flatnonzero(np.bincount(families)[families] < np.bincount(linked)[linked])
    if len(pedigree) > LARGEST_PEDIGREE:
        raise InputError(
            f"{len(pedigree):,} people of {fileset.name} are linked in one pedigree, and the limit is "
            f"{LARGEST_PEDIGREE:,}. Leave out close relatives, as `plink2 --king-cutoff 0.088` does."
        )
    relationship = relationship_of(calls, pedigree, progress) if len(pedigree) else np.zeros((0, 0))
    if n_components or (n_components is None and len(rows) >= ENOUGH_SNPS):
        axes = AncestryAxes.learn(variants, calls, families, n_components, progress)
    scores = axes.scores(calls) if axes else np.zeros((len(labels), 0))
    return Population(len(rows), relatives, scores, axes.to_record() if axes else None, pedigree, relationship)


def project_ancestry(source: Genotypes, labels: Sequence[str], axes: AncestryAxes, progress: Progress) -> np.ndarray:
    """New people x the ancestry components of an earlier study; NaN for those who lack too many of its SNPs."""
    fileset = Fileset(source.paths)
    try:
        calls = aligned_to(survey_of(fileset, labels, progress, source.thresholds), axes.snps, fileset).calls
    except InputError:  # such as a panel of the model's own genes
        return np.full((len(labels), axes.loadings.shape[1]), np.nan)
    scores = axes.scores(calls)
    scores[np.isin(labels, list(sparsely_called(labels, calls)))] = np.nan
    return scores
