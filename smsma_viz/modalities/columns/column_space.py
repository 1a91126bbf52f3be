"""Table columns as features: numbers as they are, text as 0/1 indicators."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.indexable import Indexable
from smsma_viz.core.records import Record
from smsma_viz.modalities.space import Space
from smsma_viz.tables.cells import level_key
from smsma_viz.tables.grid import name_key
from smsma_viz.tables.key_columns import text_columns

MOST_LEVELS = 100
WITHHELD = "(withheld"


def find_columns(wanted: Iterable[str], columns: Iterable[str], patterns: bool = True) -> list[str]:
    """The columns that `wanted` names, whatever their case and spacing; ``cca_*`` names several."""
    exact = dict.fromkeys(columns)
    by_key: dict[str, list[str]] = {}
    found, absent = [], []
    for name in map(str, wanted):
        if name in exact:
            found.append(name)
            continue
        if not by_key:
            for column in exact:
                by_key.setdefault(name_key(column), []).append(column)
        matches = by_key.get(name_key(name), [])
        if len(matches) > 1:
            raise InputError(f"{name!r} could be any of the columns {listing(matches)}. Spell it as in the header.")
        if patterns and not matches and set(name) & set("*?"):
            pattern = name_key(name).replace("[", "[[]")
            matches = [column for column in exact if fnmatchcase(name_key(column), pattern)]
        found += matches
        if not matches:
            absent.append(name)
    if absent:
        others = f" Also unknown: {listing(map(repr, absent[1:]))}." if absent[1:] else ""
        raise InputError(unknown("column", absent[0], exact) + others)
    return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class ColumnSpace(Space):
    """A numeric column is one feature. A text column gives one per level after its first, named like ``sex=M``."""

    kind: ClassVar[str] = "columns"
    unit: ClassVar[str] = "columns"
    columns: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> Self:
        levels = {name: sorted(frame[name].dropna().unique(), key=level_key) for name in text_columns(frame)}
        free_text = [
            f"{name} ({len(found)} values)"
            for name, found in levels.items()
            if len(found) > min(MOST_LEVELS, max(10, len(frame) // 2))
        ]
        if free_text:
            raise InputError(
                f"These columns hold IDs, dates or free text, not categories: {listing(free_text)}. Leave them out."
            )
        return cls(list(frame.columns), {name: found for name, found in levels.items() if found})

    @classmethod
    def measures_among(cls, columns: Sequence[str]) -> list[str]:
        """The columns that are features unless the user names others."""
        return list(columns)

    @cached_property
    def names(self) -> list[str]:
        if not self.levels:
            return self.columns
        return [name for column in self.columns for name in self._names_of(column)]

    def encode(self, frame: pd.DataFrame, dtype: DTypeLike = float) -> np.ndarray:
        """Features x subjects, from a frame whose columns are `columns`, in order. NaN stays NaN."""
        frame = frame.set_axis(self.columns, axis=1)
        text = [name for name in text_columns(frame) if name not in self.levels and frame[name].notna().any()]
        if text:
            raise InputError(f"The model was fitted on numbers in {listing(text)}, but here there is text.")
        if not self.levels:
            return np.ascontiguousarray(frame.to_numpy(dtype=dtype).T)
        return np.vstack(
            [self._indicators(frame[name]) if name in self.levels else frame[name].to_numpy(float) for name in frame]
        )

    def quality(self, values: np.ndarray) -> Record:
        """`Reduced.quality`, from what `encode` gave."""
        return {}

    def in_words(self) -> str:
        return f"{self.n_features:,} table columns"

    def categories(self, values: Indexable) -> Iterable[tuple[str, dict[str, np.ndarray], dict[str, int]]]:
        place = {name: number for number, name in enumerate(self.names)}
        for column, levels in self.levels.items():
            coded = {level: place[name] for level in levels if (name := f"{column}={level}") in place}
            uncoded = (values[list(coded.values())] == 0).all(axis=0)
            yield column, {level: values[coded[level]] == 1 if level in coded else uncoded for level in levels}, coded

    def find(self, names: Sequence[str]) -> np.ndarray:
        index = {name: number for number, name in enumerate(self.names)}
        found = find_columns(names, [*index, *self.levels])
        return np.array([index[name] for column in found for name in self._names_of(column)], dtype=int)

    def withholding(self, levels: Mapping[str, list[str]], features: np.ndarray | None = None) -> Self:
        """The rare levels stay in their places, but without their names."""
        shown = {
            name: [f"{WITHHELD} {k})" if level in levels.get(name, ()) else level for k, level in enumerate(found, 1)]
            for name, found in self.levels.items()
        }
        return replace(self, levels=shown)

    def withheld_columns(self) -> list[str]:
        return [name for name, found in self.levels.items() if any(level.startswith(WITHHELD) for level in found)]

    def to_record(self) -> Record:
        return {"columns": self.columns, "levels": self.levels}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        columns, levels = list(record["columns"]), dict(record["levels"])
        for names in (columns, *levels.values()):
            if not (names and isinstance(names, list) and all(isinstance(name, str) for name in names)):
                raise InputError("The saved names of the columns and their levels are not text.")
        return cls(columns, levels)

    def _coded(self, column: str) -> list[str]:
        return self.levels[column][1:] or self.levels[column]

    def _names_of(self, column: str) -> list[str]:
        return [f"{column}={level}" for level in self._coded(column)] if column in self.levels else [column]

    def _indicators(self, cells: pd.Series) -> np.ndarray:
        levels = self.levels[str(cells.name)]
        by_key = {level_key(level): level for level in levels}
        level_of = {cell: cell if cell in levels else by_key.get(level_key(cell)) for cell in cells.dropna().unique()}
        new = [cell for cell, level in level_of.items() if level is None]
        withheld = [level for level in levels if level.startswith(WITHHELD)]
        if len(new) > len(withheld):
            raise InputError(
                f"Column {cells.name!r} holds {listing(new)}, which the model never saw. It knows {listing(levels)}. "
                "Use those values, or leave these subjects out."
            )
        known = cells.map(level_of | dict(zip(new, withheld, strict=False)))
        return np.array([np.where(cells.isna(), np.nan, known == level) for level in self._coded(str(cells.name))])
