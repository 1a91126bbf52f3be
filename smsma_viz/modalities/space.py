"""What a block's features stand for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.indexable import Indexable
from smsma_viz.core.records import Record

PictureName = Literal["brain", "manhattan", "weights"]
"""The function of ``sv.plot``, and the view of the dashboard, that shows a block."""
MOST_KEPT, DENSE_UP_TO = 20, 12
SHARE_KEPT = 0.05
"""Of basis functions, to begin with."""


@contextmanager
def reading_saved(block: str) -> Iterator[None]:
    """Turns whatever a damaged record raises into an `InputError` about such a `block`."""
    try:
        yield
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"The saved description of {block} is damaged: {error}.") from error


class Space(ABC):
    """The features of one block: enough to name them, map weights back, and reduce new subjects the same way.

    A space holds no value of any one subject, as it is saved with every model.
    """

    kind: ClassVar[str]
    """Its name in a saved file, and for `Result.blocks`."""
    unit: ClassVar[str]
    """What its features are called, in the plural."""
    item: ClassVar[str] = "block"
    """What one subject's data are called."""
    remedy: ClassVar[str] = "Check the values and their units."
    """For a new subject who is far unlike the study's."""
    picture: ClassVar[PictureName] = "weights"
    chart: ClassVar[str] = "smsma_viz.views.weights:feature_bars"
    """What draws the picture ``"weights"``, as ``module:function``: from a space, values and a layer to a `Chart`."""
    anatomy: ClassVar[str] = ""
    """What draws the picture ``"brain"``, as ``module:Class``: a subclass of ``views.brain.Anatomy``."""
    can_name_features: ClassVar[bool] = True
    """Whether single features can be forced into a fit, or screened."""
    holds_means: ClassVar[bool] = False
    """Whether it holds a mean of all subjects, from which those of a small test set could be worked out."""

    @property
    def names(self) -> list[str]:
        """The name of each feature; empty if they have none, and then `n_features` and `describe` are its own."""
        return []

    @property
    def n_features(self) -> int:
        return len(self.names)

    @property
    def overall(self) -> str:
        """The name of a measure of the whole that is removed from the features and predicts beside them, if any."""
        return ""

    @property
    def is_harmonised(self) -> bool:
        """Whether a site can stretch its features, so that their variance is evened out between sites."""
        return True

    def overall_measure(self, quality: Record) -> np.ndarray:
        """Each subject's `overall`, from `Reduced.quality`."""
        raise NotImplementedError

    def describe(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        """Weights (features x columns) beside what they belong to."""
        table = pd.DataFrame(weights, columns=list(columns))
        table.insert(0, "feature", self.names)
        return table

    def describe_briefly(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        """For export, where a very long table may omit its rows of zeros."""
        return self.describe(weights, columns)

    def brain_map(self, values: np.ndarray, interpolated: bool) -> Any:
        """For the picture ``"brain"``: a value per feature, laid out as the input was.

        Basis functions give their composite function, or if `interpolated` the local mean of their values.
        """
        raise NotImplementedError

    def save_map(self, values: np.ndarray, interpolated: bool, stem: Path) -> None:
        """`brain_map` in the field's format, as files whose names begin with `stem`."""
        raise NotImplementedError

    def find(self, names: Sequence[str]) -> np.ndarray:
        """Indices of the features with these names."""
        if names and not self.names:
            raise InputError(f"The features of {self.kind} have no names, so {listing(names)} cannot be found.")
        if absent := [name for name in names if name not in self.names]:
            raise InputError(unknown("feature", absent[0], self.names))
        return np.array([self.names.index(name) for name in names], dtype=int)

    def usual_kept(self, predicts: bool = False) -> int:
        """How many features make a readable picture. A table that `predicts` a target usually does best with all."""
        return self.n_features if predicts or self.n_features <= DENSE_UP_TO else min(MOST_KEPT, self.n_features // 2)

    def in_words(self) -> str:
        """What the block holds, for the methods text."""
        return f"{self.n_features:,} {self.unit}"

    def citations(self) -> list[str]:
        return []

    @property
    def compares_subjects(self) -> bool:
        """Whether `unusual` could name anyone, where `Reduced.quality` is not empty."""
        return True

    def unusual(self, quality: Record) -> np.ndarray:
        """The places of the subjects who deserve a look, judged from `Reduced.quality`."""
        return np.empty(0, int)

    def categories(self, values: Indexable) -> Iterable[tuple[str, dict[str, np.ndarray], dict[str, int]]]:
        """For each text column: its name, who has each level, and the feature of each level that has one."""
        return []

    def without_individuals(self) -> Self:
        """For a file without scores: without whatever may be one person's, however large the study."""
        return self

    def withholding(self, levels: Mapping[str, list[str]], features: np.ndarray) -> Self:
        """Without what these rare levels, by column, and these rare features (a mask) would tell of a few people."""
        return self

    def withheld_columns(self) -> list[str]:
        """The columns of which `withholding` left some levels unnamed."""
        return []

    @abstractmethod
    def to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record) -> Self:
        """The inverse of `to_record`. The record comes from a file, so a damaged one raises `InputError`."""
