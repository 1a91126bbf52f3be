"""What a folder holds that a study could use: its tables, and what each kind of block finds there."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress, silent
from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.finder import Finder, FolderSearch, Offer, union
from smsma_viz.modalities.patterns import list_files
from smsma_viz.modalities.registry import KINDS, finder_type
from smsma_viz.tables.grid import TABLE_SUFFIXES, read_grid
from smsma_viz.tables.key_columns import default_id_column, other_id_columns

MOST_BYTES_READ = 50_000_000
MOST_ID_COLUMNS = 100
MOST_NUMBERED_TABLES = 12
ROWS_SAMPLED = 20
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class TableFile:
    path: Path
    header: list[str] = field(default_factory=list)
    """Empty for a file that is faulty, or too large to read unasked."""
    keys: dict[str, list[str]] = field(default_factory=dict)
    """The cells of each column that could hold IDs, the likeliest first."""
    numeric: list[str] = field(default_factory=list)
    """The columns that seem to hold numbers."""

    def ids(self, column: str | None = None) -> list[str]:
        """The distinct IDs in this column, or in the likeliest."""
        return list(dict.fromkeys(filter(None, self.keys.get(column or next(iter(self.keys), ""), []))))


@dataclass(frozen=True)
class Contents:
    finders: dict[str, Finder] = field(default_factory=lambda: {key: finder_type(key)() for key in KINDS})
    tables: list[TableFile] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What cannot be used as it is, and what to do about it."""

    @property
    def sets(self) -> dict[str, list[Offer]]:
        """By kind, whatever was found besides tables."""
        return {key: finder.offers for key, finder in self.finders.items() if finder.offers and key != Table.key}

    def table_at(self, path: str) -> TableFile | None:
        return next((table for table in self.tables if table.path.as_posix() == path), None)

    def __or__(self, other: "Contents") -> "Contents":
        finders = {key: finder | other.finders[key] for key, finder in self.finders.items()}
        return Contents(finders, union(self.tables, other.tables), union(self.notes, other.notes))


def scan(folder: Path, root: Path, progress: Progress = silent) -> Contents:
    """Search `folder` and those below it. No file outside `root` is opened, even through a link."""
    confine([folder], root)
    progress("Looking for files", 0, 0)
    files = list_files(folder)
    search = FolderSearch(folder, root, files, progress)
    shared, personal = _part_tables([path for path in files if path.name.lower().endswith(TABLE_SUFFIXES)])
    tables, table_paths = [], list(dict.fromkeys([*_participants_above(folder, root), *search.inside(shared)]))
    for done, path in enumerate(table_paths):
        progress("Reading tables", done, len(table_paths))
        table = table_file(path)
        if len(table.header) > 1 or path.suffix.lower() != ".txt":  # other text files are notes and lists
            tables.append(table)
    ids = {label for table in tables for column in table.keys for label in table.ids(column)}
    headers = {table.path: table.header for table in tables}
    search, finders = replace(search, tables=list(headers), ids=ids, headers=headers), {}
    for key in KINDS:
        finders[key] = finder_type(key).search(search)
        search = search.without(finders[key].personal)
    tables = [table for table in tables if table.path in search.headers]
    notes = [note for finder in finders.values() for note in finder.notes]
    if personal := sorted(set(personal) & set(search.files)):
        notes.append(
            f"Not used: {listing((path.relative_to(folder).as_posix() for path in personal), 2)}, which seem to hold "
            "one subject each. Gather them in a table with a row for each subject."
        )
    return Contents(finders, tables, notes)


def table_file(path: Path) -> TableFile:
    try:
        if path.stat().st_size > MOST_BYTES_READ:
            return TableFile(path)
        grid = read_grid(path)
    except (InputError, OSError):
        return TableFile(path)
    leading = {name: grid.cells[:, place].tolist() for place, name in enumerate(grid.header[:MOST_ID_COLUMNS])}
    usual = default_id_column(grid.header, grid.cells)
    keys = {usual: grid.cells[:, grid.header.index(usual)].tolist()}
    keys |= other_id_columns(pd.DataFrame(leading, dtype=object).drop(columns=usual, errors="ignore"), keys[usual])
    sample = grid.cells[:: len(grid.cells) // ROWS_SAMPLED + 1].T.tolist()
    numeric = [name for name, cells in zip(grid.header, sample, strict=True) if any(map(NUMBER.fullmatch, cells))]
    return TableFile(path, grid.header, keys, numeric)


def _part_tables(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """The tables of the whole study, and those that are so many of one name that each must be one subject's."""
    shapes = {path: re.sub(r"\d+", "", str(path)) for path in paths}
    counts = Counter(shapes.values())
    personal = {path: None for path in paths if counts[shapes[path]] > MOST_NUMBERED_TABLES}
    return [path for path in paths if path not in personal], list(personal)


def _participants_above(folder: Path, root: Path) -> list[Path]:
    """BIDS keeps its table of subjects beside the derivatives folder, not in it."""
    beside = [path.parent / "participants.tsv" for path in [folder, *folder.parents] if path.name == "derivatives"]
    return [path for path in beside if is_under(path, root) and path.is_file()]
