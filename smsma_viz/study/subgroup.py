"""`where`: the subjects who have certain values in the clinical table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.privacy import LEAST_GROUP
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.study.composite import Levels, levels_among, with_labels
from smsma_viz.tables.grid import cell_text

KEY = "clinical.where"


def checked_where(where: object) -> dict[str, Levels] | None:
    """With a list of values for each column."""
    if where is None:
        return None
    if not isinstance(where, Mapping) or not all(np.ndim(each) <= 1 and each is not None for each in where.values()):
        raise InputError('`where` gives the values to keep, by column, as in {"DX": ["MCI"]}.', KEY)
    return {str(name): as_list(np.asarray(values, object).tolist()) for name, values in where.items()} or None


@dataclass(frozen=True, eq=False)
class Condition:
    cells: pd.Series
    kept: list

    @classmethod
    def read(cls, table: Table, name: str, values: Levels) -> Self:
        [column] = table.find([name])
        if not as_list(values):
            raise InputError(f"Choose the values of {column} to keep.")
        labels = table.rows.value_labels.get(column) or {}
        cells = with_labels(table.rows.frame[column], labels)
        return cls(cells, levels_among(cells, as_list(values), labels, True, KEY))

    def __str__(self) -> str:
        return " or ".join(map(cell_text, self.kept))

    @property
    def failing(self) -> dict[str, str]:
        """The rows that do not meet it, with the reason."""
        return dict.fromkeys(self.cells.index[~self.cells.isin(self.kept)], f"{self.cells.name} is not {self}")

    def names_few(self, subjects: list[str], people: np.ndarray) -> bool:
        """Whether too few of these subjects, who are these `people`, have one of its values, as with a list of IDs."""
        cells = self.cells.loc[subjects].to_numpy()
        return any(len(np.unique(people[cells == each])) < LEAST_GROUP for each in self.kept)

    def remark(self, subjects: list[str], people: np.ndarray) -> str:
        """It is saved with the result, so it names no value that only a few people have."""
        values = "one of some chosen values" if self.names_few(subjects, people) else self
        return f"The study was restricted to those whose {self.cells.name} was {values}."
