"""What a block's features stand for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from smsma_viz.core.records import Record


class Space(ABC):
    """The features of one block: enough to name them, map weights back, and reduce new subjects the same way.

    A space holds no value of any one subject, as it is saved with every model.
    """

    kind: ClassVar[str]
    """``"images"``, ``"genotypes"`` or ``"columns"``."""

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @abstractmethod
    def describe(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        """Weights (features x columns) beside what they belong to: a row per knot, SNP or column."""

    @abstractmethod
    def find(self, names: Sequence[str]) -> np.ndarray:
        """Indices of the features with these names (columns or SNP IDs); `InputError` lists the unknown ones."""

    @abstractmethod
    def to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record) -> Self: ...
