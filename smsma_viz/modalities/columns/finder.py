"""The tables of a folder as blocks, and their options in the Data step."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Self

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.finder import Finder, FolderSearch, Offer, Option, Outline, Shorten
from smsma_viz.tables.grid import TABLE_SUFFIXES, read_grid
from smsma_viz.tables.visits import in_time_order


class TableFinder(Finder):
    """Which tables to propose depends on which is the clinical one, so `discovery` decides that."""

    noun, endings = "table", TABLE_SUFFIXES

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        return cls([Offer({Table.key: path.as_posix()}) for path in search.tables])

    def choose(self, folder: Path, people: list[str], preset: str) -> list[Offer]:
        return []

    def block(self, offer: Offer, folder: Path) -> tuple[str, Record]:
        name = re.sub(r"[\W_]+((table|stats)(?![^\W_])[\W_]*)?", "_", Path(offer.table[Table.key]).stem)
        return name.strip("_"), dict(offer.table)

    def outline(self, source: Table) -> Outline:
        assert isinstance(source.origin, Path)
        try:
            rows = source.rows
        except InputError:
            with suppress(InputError):
                return Outline(read_grid(source.origin, source.sheet, source.id).header)
            return Outline()
        every = rows
        if source.visit is not None:  # the rows of the other visits are gone
            reading = {key: value for key, value in source.options().items() if key not in ("table", "visit")}
            every = Table(source.origin, **reading).rows
        chosen_among = source.visit is not None or len(set(every.people)) < len(every.people)
        visits = in_time_order(every.visits, every.people, every.frame) if every.visits and chosen_among else []
        header = [*filter(None, [rows.id_column]), *rows.frame.columns]
        return Outline(header, rows.frame, rows.id_column, rows.visit_column, visits)

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        ids = Option("Its ID column", "id", "menu", outline.header, outline.id_column or "")
        kept = {"All columns": "*"} | {name: name for name in outline.frame}
        return [
            [ids, Option("Columns to leave out", "exclude", "several", list(outline.frame))],
            [Option("Columns where codes such as -9999 are true values", "keep_codes", "several", kept)],
        ]

    def summary(self, table: Record, short: Shorten) -> list[str]:
        return ["A feature per column"]
