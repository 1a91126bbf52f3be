"""The SNPs behind a block's features, one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.alignment import align
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.modalities.genotypes.qc import Thresholds
from smsma_viz.modalities.source import Singles


@dataclass(frozen=True, eq=False)
class SingleSnps(Singles):
    """Copies of the minor allele. They stay at two bits a call, but for the SNPs asked for."""

    calls: Calls
    columns: np.ndarray
    """Each subject's place among the people of `calls`."""
    fill: np.ndarray
    places: tuple[np.ndarray, np.ndarray]

    @classmethod
    def read(
        cls, fileset: Fileset, labels: Sequence[str], space: GenotypeSpace, thresholds: Thresholds, progress: Progress
    ) -> Self:
        people, columns = np.unique(labels, return_inverse=True)
        calls = align(fileset.chunks(people.tolist(), progress, "Reading single SNPs"), space, thresholds).calls
        return cls(calls, columns, space.fill, (space.chromosome, space.position))

    def __len__(self) -> int:
        return len(self.fill)

    def __getitem__(self, snps: Any) -> np.ndarray:
        return self.calls[snps].copies(self.fill[snps]).take(self.columns, axis=1)

    def with_gaps(self) -> Self:
        return replace(self, fill=np.full(len(self), np.nan, np.float32))
