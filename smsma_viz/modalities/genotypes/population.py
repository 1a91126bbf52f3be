"""What the genotypes show of the people as a population."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from smsma_viz.modalities.genotypes.qc import Thresholds, screen
from smsma_viz.modalities.genotypes.reading import aligned_to, require_snps, sparsely_called, survey_of


def learn_ancestry(
    source: Genotypes, labels: Sequence[str], n_components: int, progress: Progress
) -> tuple[np.ndarray, AncestryAxes]:
    """Scores (subjects x components) on the principal components of the LD-pruned SNPs, and their axes.

    `restrict` does not apply.
    """
    fileset = Fileset(source.paths)
    # A mixture of populations breaks Hardy-Weinberg proportions at the very SNPs that tell them apart.
    thresholds = replace(source.thresholds, min_maf=Thresholds.min_maf, min_hwe_p=0, autosomes_only=True)
    passed = screen(fileset.chunks(labels, progress, "Reading genotypes for ancestry"), thresholds)
    require_snps(passed, fileset)
    return AncestryAxes.learn(passed.variants, passed.calls, n_components, progress)


def project_ancestry(source: Genotypes, labels: Sequence[str], axes: AncestryAxes, progress: Progress) -> np.ndarray:
    """New subjects' scores (subjects x components) on the ancestry components of an earlier study."""
    fileset = Fileset(source.paths)
    calls = aligned_to(survey_of(fileset, labels, progress), axes.snps, fileset).calls
    if sparse := sparsely_called(labels, calls):
        people = listing(f"{label} ({reason})" for label, reason in sparse.items())
        raise InputError(f"{fileset.name} has too few calls to tell the ancestry of {people}. Leave them out.")
    return axes.scores(calls)
