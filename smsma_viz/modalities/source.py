"""What every kind of block offers to a study."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.space import Space


@dataclass(frozen=True)
class Reduced:
    """One block as features."""

    values: np.ndarray
    """Features x subjects, C-contiguous, unscaled; float32 (float64 for tables and float64 arrays); NaN is missing."""
    space: Space
    labels: list[str]
    """The subjects of `values`, in the order asked for."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Subjects asked for but left out, with the reason."""
    counts: dict[str, int] = field(default_factory=dict)
    """What was read, removed and kept, under phrases fit to show: ``{"SNPs with call rate < 0.95": 12}``."""
    quality: Record = field(default_factory=dict)
    """Per-subject measures, each an array in the order of `labels`, such as ``"global_mean"``."""


class Source(ABC):
    """Files or values that become one block. Making a source reads nothing."""

    @abstractmethod
    def labels(self) -> list[str]:
        """The subject IDs as this source spells them. Quick: names and headers only."""

    def aliases(self) -> list[list[str]]:
        """Other spellings of `labels`, each in the same order, such as FID_IID."""
        return []

    @abstractmethod
    def files(self) -> list[Path]:
        """Every file that `reduce` may read; their sizes and times key the cache."""

    @abstractmethod
    def options(self) -> Record:
        """This block's table in study.toml, with paths as `Path`; its values key the cache."""

    @abstractmethod
    def memory(self, n_subjects: int) -> int:
        """An estimate, from headers, of the bytes that the reduced block takes."""

    @abstractmethod
    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        """Learn the features from these subjects, and reduce them."""

    @abstractmethod
    def project(self, labels: Sequence[str], space: Space, progress: Progress) -> Reduced:
        """Reduce new subjects to the features of an earlier study."""
