"""A table of subjects: the clinical table, or a block."""

import copy
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.column_space import ColumnSpace, find_columns
from smsma_viz.modalities.registry import space_of_columns
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.tables.cells import Column, as_missing, decimal_mark, labelled, read_column
from smsma_viz.tables.codes import far_codes, is_plink_status, suspect_columns
from smsma_viz.tables.evidence import Reading, table_readings
from smsma_viz.tables.grid import TEXT, Sheet, cell_text, name_key, read_grid
from smsma_viz.tables.key_columns import ID_NAMES, default_id_column
from smsma_viz.tables.margins import without_margins
from smsma_viz.tables.rows import Rows, key_rows
from smsma_viz.tables.visits import split_visits

DECIMAL_SAMPLE = 20_000
FAMILY_IDS = ("FID", "#FID")
BOOKKEEPING = re.compile(r"#?FID|SID|Unnamed: \d+|column 1")
FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*")
PEDIGREE = {"PAT", "MAT", "SEX", "PHENOTYPE"}
"""The columns that PLINK writes before the genotypes."""


class Table(Source):
    """A CSV, TSV, Excel, SPSS or Stata table, or a DataFrame, with a row per subject or per visit.

    Parameters
    ----------
    path
        The file, or a DataFrame.
    id
        The column of subject IDs. By default a column with a usual name such as ``participant_id``, else the
        first; for a DataFrame, its index.
    columns, exclude
        As a block: the columns to use (by default all but the ID and the visit) and to leave out. ``"cca_*"``
        names several.
    visit_column, visit
        The column that tells a person's rows apart (found by its name if it is a usual one), and the one visit
        to keep. By default every visit is kept.
    missing
        Further values that mean "missing", such as ``[-7, "lost"]``. Customary codes such as -9999 need no mention
        where they lie far from a column's other values.
    keep_codes
        Columns in which such codes are true values; ``"*"`` names all.
    categorical
        Columns whose numbers are codes, such as a site number.
    decimal
        ``"."`` or ``","``, for a file that does not make it clear.
    sheet
        The sheet of a workbook; by default the first that holds a table.
    """

    key, space_type = "table", ColumnSpace
    list_keys = ("columns", "exclude", "missing", "categorical", "keep_codes")
    is_cached = False

    def __init__(
        self,
        path: str | os.PathLike[str] | pd.DataFrame,
        id: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        visit_column: str | None = None,
        visit: str | float | None = None,
        missing: Sequence[str | float] = (),
        categorical: Sequence[str] = (),
        decimal: str | None = None,
        sheet: str | None = None,
        keep_codes: Sequence[str] = (),
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(unknown("decimal mark", decimal, ".,"))
        self.origin = path if isinstance(path, pd.DataFrame) else Path(path).expanduser().absolute()
        self.name = self.origin.name if isinstance(self.origin, Path) else "the DataFrame"
        self.id, self.visit_column, self.visit, self.decimal, self.sheet = id, visit_column, visit, decimal, sheet
        self.columns = None if columns is None else as_list(columns)
        self.exclude, self.missing, self.categorical = as_list(exclude), as_list(missing), as_list(categorical)
        self.keep_codes = as_list(keep_codes)

    def __repr__(self) -> str:
        return f"Table({self.name!r})"

    @cached_property
    def rows(self) -> Rows:
        """The typed table; the file is read on first use."""
        if isinstance(self.origin, Path):
            return self._from_grid(read_grid(self.origin, self.sheet, self.id))
        return self._from_frame(self.origin)

    def find(self, names: Sequence[str], patterns: bool = False) -> list[str]:
        """The columns with these names, as the header spells them, once they are known to be usable."""
        return self._usable(self._find(names, list(self.rows.frame.columns), patterns))

    def features(self) -> list[str]:
        """The columns that this table gives as a block."""
        features = self._measures()
        if self.columns is None:
            features = _space_type(features).measures_among(features)
        if not features:
            raise InputError(f"{self.name} gives this block no columns. Name at least one besides the ID.")
        return self._usable(features)

    def _measures(self) -> list[str]:
        every = list(self.rows.frame.columns)
        keys = {*self.rows.keys, *filter(BOOKKEEPING.fullmatch, every)}
        if {"PAT", "MAT"} <= set(every):
            keys |= PEDIGREE
        measures = [name for name in every if name not in keys]
        chosen = measures if self.columns is None else self._find(self.columns, every)
        left_out = set(self._find(self.exclude, every))
        return [name for name in chosen if name not in left_out]

    def choosing(self, columns: Sequence[str]) -> "Table":
        """Some columns of this table as a block, without reading it again."""
        block = Table(self.origin, self.id, columns=columns)
        block.rows = self.rows
        return block

    def keyed_by(self, column: str) -> Self:
        """The same table with another column as its IDs."""
        other = copy.copy(self)
        other.id = column
        vars(other).pop("rows", None)
        return other

    def at_every_visit(self) -> Self:
        other = copy.copy(self)
        if self.visit is not None:
            other.visit = None
            vars(other).pop("rows", None)
        return other

    def labels(self) -> list[str]:
        return list(self.rows.frame.index)

    def readings(self, visits: Sequence[str] = ()) -> list[Reading]:
        readings = table_readings(self.rows)
        if self.rows.visits is None and (split := split_visits(self.rows.people, visits)):
            return [Reading(*split, column=readings[0].column), *readings]
        return readings

    def shares_rows(self, other: Source) -> bool:
        return isinstance(other, Table) and self.rows is other.rows

    def lists_visits(self) -> bool:
        return self.rows.visits is not None

    def cells(self, labels: Sequence[str]) -> pd.DataFrame:
        frame = self.rows.frame[self.features()]
        # In its own order, pandas can share a large DataFrame's memory, and copies it only if the user changes it.
        return frame if list(labels) == self.labels() else frame.loc[list(labels)]

    def files(self) -> list[Path]:
        return [self.origin] if isinstance(self.origin, Path) else []

    def options(self) -> Record:
        if not isinstance(self.origin, Path):
            raise InputError("A study.toml names files, so it cannot hold a DataFrame. Save the table as CSV first.")
        names = ("id", "columns", "exclude", "visit_column", "visit", "missing", "categorical", "decimal", "sheet")
        given = {name: getattr(self, name) for name in (*names, "keep_codes")}
        return {"table": self.origin} | {name: value for name, value in given.items() if value not in (None, [])}

    def memory(self, n_subjects: int) -> int:
        return _precision(self.rows.frame).itemsize * n_subjects * len(self.features())

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        frame = self.cells(labels)
        block = self._encoded(frame, self._learn(frame))
        if n_others := len(self._measures()) - frame.shape[1]:
            block.counts["other columns left out, such as totals"] = n_others
        return block

    def project(self, labels: Sequence[str], space: ColumnSpace, progress: Progress) -> Reduced:
        return self._encoded(self.rows.frame.loc[list(labels), self.find(space.columns)], space)

    def _learn(self, frame: pd.DataFrame) -> ColumnSpace:
        return _space_type(list(frame)).learn(frame)

    def _encoded(self, frame: pd.DataFrame, space: ColumnSpace) -> Reduced:
        values = space.encode(frame, _precision(frame))
        constant = ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
        notes: Counter[str] = Counter()
        for name in self.rows.notes.keys() & set(frame.columns):
            notes.update(self.rows.notes[name])
        notable = {
            "missing cells (their subjects are kept)": int(frame.isna().to_numpy().sum()),
            **{f"values {what}": count for what, count in sorted(notes.items())},
            "constant or empty columns (weight 0)": int(constant.sum()),
        }
        counts = {"columns": frame.shape[1]} | {what: count for what, count in notable.items() if count}
        return Reduced(values, space, list(frame.index), counts=counts, quality=space.quality(values))

    def _find(self, names: Sequence[str], header: Sequence[str], patterns: bool = True) -> list[str]:
        try:
            return find_columns(names, header, patterns)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _usable(self, names: list[str]) -> list[str]:
        problems = [f"{self.name}: column {n!r} {self.rows.problems[n]}" for n in names if n in self.rows.problems]
        if problems:
            more = [f"{len(problems) - 12:,} more columns have such faults."] if len(problems) > 12 else []
            raise InputError("\n".join(problems[:12] + more))
        return names

    def _stated(self, column: str | None, header: Sequence[str]) -> str | None:
        return None if column is None else self._find([column], header, patterns=False)[0]

    def _from_grid(self, grid: Sheet) -> Rows:
        id_column = self._stated(self.id, grid.header) or default_id_column(grid.header, grid.cells)
        grid, margins = without_margins(self.name, grid, id_column)
        header, repeated = _distinct(grid.header)
        ids = grid.cells[:, header.index(id_column)].tolist()
        is_guessed = self.id is None and name_key(id_column) not in ID_NAMES
        if is_guessed and any(map(FRACTION.fullmatch, ids)):
            raise InputError(f"{self.name} has no column of subject IDs. Add one, or name it with `id`.")
        places = [f"line {line}" for line in grid.lines]
        stride = max(1, grid.cells.size // DECIMAL_SAMPLE) | 1
        proved = decimal_mark(grid.cells.ravel()[::stride].tolist()) if grid.delimiter else None
        marks = self.decimal or proved or (",." if grid.delimiter == ";" else ".,")
        categorical, kept = (set(self._find(names, header)) for names in (self.categorical, self.keep_codes))
        is_plink = id_column in ("IID", "#IID")
        columns = {}
        for name, cells in zip(header, grid.cells.T, strict=True):
            if name == id_column:
                continue
            labels = grid.value_labels.get(name, {})
            as_levels = (name in categorical or name in FAMILY_IDS) and not labels
            column = read_column(cells, places, self.missing, marks, as_levels, name in kept)
            if labels and column.values.dtype.kind == "f":
                column = labelled(column, labels, name in grid.scales, name in categorical)
            elif is_plink and name not in kept and is_plink_status(name, column.values):
                column = as_missing(column, [0])
            columns[name] = column
        frame = pd.DataFrame({name: column.values for name, column in columns.items()}, index=range(len(ids)))
        rows = self._keyed(frame, ids, id_column, places, columns, repeated)
        # Tables pasted side by side each bring the IDs, under headings of their own.
        alike = np.flatnonzero(grid.cells[0] == ids[0]).tolist() if len(ids) > 1 else []
        id_copies = [header[at] for at in alike if header[at] != id_column and grid.cells[:, at].tolist() == ids]
        return replace(rows, counts=margins | rows.counts, keys=rows.keys + id_copies, value_labels=grid.value_labels)

    def _from_frame(self, given: pd.DataFrame) -> Rows:
        header, repeated = _distinct([str(name) for name in given.columns])
        given = given.set_axis(header, axis=1)
        id_column = self._stated(self.id, header) if self.id != given.index.name else None
        if id_column is not None:
            given = given.set_index(id_column)
        ids = ["" if pd.isna(label) else cell_text(label).strip() for label in given.index.to_flat_index()]
        places = [f"subject {label}" for label in ids]
        categorical = set(self._find(self.categorical, list(given.columns)))
        text = [n for n, dtype in zip(given, given.dtypes, strict=True) if dtype.kind not in "biuf" or n in categorical]
        numeric = given.drop(columns=text)
        precision = _precision(numeric)
        if set(numeric.dtypes) != {precision}:
            numeric = pd.DataFrame(numeric.to_numpy(precision, na_value=np.nan), columns=numeric.columns, copy=False)
        numeric = numeric.reset_index(drop=True)  # pandas copies it only if it is changed
        if codes := [code for code in self.missing if not isinstance(code, str)]:
            numeric = numeric.mask(np.isin(numeric, np.array(codes, precision)))
        values = numeric.to_numpy(precision)
        infinite = "holds infinite values. Replace them with numbers or NaN."
        columns = {name: Column(np.empty(0), problem=infinite) for name in numeric.columns[np.isinf(values).any(0)]}
        kept = set(self._find(self.keep_codes, list(given.columns)))
        for place in suspect_columns(values):
            if (name := numeric.columns[place]) not in kept and name not in columns:
                columns[name] = as_missing(Column(values[:, place]), far_codes(values[:, place]))
        if recoded := [name for name, column in columns.items() if column.notes]:
            numeric.loc[:, recoded] = np.column_stack([columns[name].values for name in recoded])
        for name in text:
            cells = np.array(["" if pd.isna(cell) else cell_text(cell).strip() for cell in given[name]], dtype=TEXT)
            coded = name in categorical or isinstance(given[name].dtype, pd.CategoricalDtype)
            columns[name] = read_column(cells, places, self.missing, self.decimal or ".,", coded, name in kept)
        frame = pd.concat([numeric, pd.DataFrame({name: columns[name].values for name in text})], axis=1)
        return self._keyed(frame[list(given.columns)], ids, id_column, places, columns, repeated)

    def _keyed(
        self,
        frame: pd.DataFrame,
        ids: list[str],
        id_column: str | None,
        places: list[str],
        columns: dict[str, Column],
        repeated: list[str],
    ) -> Rows:
        visit_column = self._stated(self.visit_column, list(frame.columns))
        rows = key_rows(self.name, frame, ids, id_column, places, visit_column, self.visit)
        problems = rows.problems | {name: column.problem for name, column in columns.items() if column.problem}
        return replace(
            rows,
            problems=problems | dict.fromkeys(repeated, "shares its name with another column. Rename one of them."),
            notes={name: column.notes for name, column in columns.items() if column.notes},
        )


def _space_type(columns: list[str]) -> type[ColumnSpace]:
    return space_of_columns(columns) or ColumnSpace


def as_list(names: object) -> list:
    """One value or several, as a list."""
    return [names] if isinstance(names, str | int | float) else list(names)  # type: ignore[call-overload]


def _precision(frame: pd.DataFrame) -> np.dtype:
    return np.dtype(np.float32 if set(frame.dtypes) == {np.dtype(np.float32)} else float)


def _distinct(header: list[str]) -> tuple[list[str], list[str]]:
    """The header with repeats numbered, and the names that were repeated."""
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} (copy {seen[name]})")
    return names, [name for name, count in seen.items() if count > 1]
