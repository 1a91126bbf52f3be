"""What every kind of block offers to a study."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.packed import Packed
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.space import Space
from smsma_viz.tables.evidence import Reading, name_readings

FEWEST_SUBJECTS = 3


@dataclass(frozen=True)
class Reduced:
    """One block as features."""

    values: np.ndarray | Packed
    """Features x subjects, C-contiguous, unscaled; float64 only where it came so, or as text; NaN is missing."""
    space: Space
    labels: list[str]
    """The subjects of `values`, in the order asked for."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Subjects asked for but left out, with the reason."""
    counts: dict[str, int] = field(default_factory=dict)
    """What was read, removed and kept, under phrases fit to show: ``{"SNPs with call rate < 0.95": 12}``."""
    quality: Record = field(default_factory=dict)
    """Per-subject measures, each an array in the order of `labels`, such as ``"global_mean"``."""
    lacking: np.ndarray | None = None
    """In a cohort that keeps those who lack the block: whether each does. Their values and measures are NaN."""

    @property
    def has(self) -> np.ndarray:
        return np.ones(len(self.labels), bool) if self.lacking is None else ~self.lacking

    reread: Callable[[], np.ndarray | Packed] | None = None
    """Gives `values` again from the cache, in any process that sees it. Whoever changes them must change this."""

    def unusual(self) -> list[str]:
        """The subjects who are unlike the rest. They are kept."""
        places = np.flatnonzero(self.has)
        quality = {name: np.asarray(measure)[places] for name, measure in self.quality.items()}
        return [self.labels[place] for place in places[self.space.unusual(quality)]]


class Singles(ABC):
    """What a block's features are made of, such as single SNPs: a row for each row of `Space.describe`."""

    places: tuple[np.ndarray, np.ndarray]
    """Each row's chromosome and position."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Any) -> np.ndarray:
        """For a slice or indices: rows x subjects, with gaps filled as in the features."""

    @abstractmethod
    def with_gaps(self) -> Self:
        """The same, with NaN for what is missing."""


class Source(ABC):
    """Files or values that become one block. Making a source reads nothing.

    Its parameters are its keys in study.toml, where the first, `path`, is written as `key`.
    """

    key: ClassVar[str]
    space_type: ClassVar[type[Space]]
    path_keys: ClassVar[Mapping[str, Sequence[str]]] = {}
    """The other keys that name files, each with the words that it takes in place of one."""
    list_keys: ClassVar[Sequence[str]] = ()
    """The keys for which one value stands for a list of one."""
    is_cached: ClassVar[bool] = True
    is_genetic: ClassVar[bool] = False
    """Whether it is of a person, not of a visit, and shows ancestry and kinship."""
    has_ids: ClassVar[bool] = True
    id: str | None = None
    """The column of IDs, if the user stated one."""

    @classmethod
    def of_one(cls, path: Path, label: str, space: Any) -> Self:
        """One person's file, under this label, for a model whose block has this `space_type`."""
        raise InputError(f"A single person's {space.kind} cannot be scored. Give a study.toml.")

    @abstractmethod
    def labels(self) -> list[str]:
        """The subject IDs as this source spells them. Quick: names and headers only."""

    def aliases(self) -> list[list[str]]:
        """Other spellings of `labels`, each in the same order, such as FID_IID."""
        return []

    def readings(self, visits: Sequence[str] = ()) -> list[Reading]:
        """The ways to read `labels`, with its people first. They may end in the study's `visits`."""
        # In genotypes, FID_IID would pass for an ID and a visit's number.
        return name_readings([self.labels(), *self.aliases()], () if self.is_genetic else visits)

    def keyed_by(self, column: str) -> Self:
        """With the IDs of the reading that has this column."""
        return self

    def shares_rows(self, other: "Source") -> bool:
        return self is other

    def lists_visits(self) -> bool:
        return False

    def cells(self, labels: Sequence[str]) -> pd.DataFrame | None:
        """Its values as the user wrote them, if they could include a copy of the outcome."""
        return None

    def covariates(self) -> dict[str, pd.Series]:
        """What it measures besides its features, by label. A study may name these among its covariates."""
        return {}

    def keeping(self, forced: object) -> Self:
        """The same source, sure to keep the features that a model forces."""
        return self

    def singles(self, labels: Sequence[str], space: Any, progress: Progress) -> Singles | None:
        """What the scan tests in place of the features, if they are made of finer things. A label may repeat."""
        return None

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
    def project(self, labels: Sequence[str], space: Any, progress: Progress) -> Reduced:
        """Reduce new subjects to the features of an earlier study, which are of `space_type`."""
