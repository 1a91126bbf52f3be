"""How a kind of block is found in a folder, proposed, and set up in the Data step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pandas as pd

from smsma_viz.core.confinement import is_under
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.tables.evidence import rank_id_columns

MOST_OF_A_KIND = 60


@dataclass(frozen=True)
class FolderSearch:
    """A folder's files. None outside `root` may be opened, even through a link."""

    folder: Path
    root: Path
    files: list[Path]
    progress: Progress
    tables: list[Path] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    """Whatever could be an ID in the `tables`."""
    headers: dict[Path, list[str]] = field(default_factory=dict)
    """Of the `tables`."""

    def inside(self, paths: Sequence[Path]) -> list[Path]:
        return [path for path in paths if is_under(path, self.root) and path.is_file()][:MOST_OF_A_KIND]

    def without(self, paths: Sequence[Path]) -> Self:
        taken = set(paths)
        files, tables = ([path for path in each if path not in taken] for each in (self.files, self.tables))
        return replace(self, files=files, tables=tables, headers={path: self.headers[path] for path in tables})

    def ending(self, *suffixes: str) -> list[Path]:
        return self.inside([path for path in self.files if path.name.lower().endswith(suffixes)])


@dataclass(frozen=True)
class Offer:
    """Files that could be a block."""

    table: Record
    """Its table in study.toml, with paths as text."""
    spellings: list[list[str]] = field(default_factory=list)
    """Its IDs, then other spellings of them. Empty if they cannot be read; the block's error then says why."""
    columns: list[str] = field(default_factory=list, kw_only=True)
    """Those of the folder's tables that it takes, and that are therefore not proposed again."""

    @property
    def n_subjects(self) -> int:
        return len(self.spellings[0]) if self.spellings else 0

    def n_among(self, people: Sequence[str]) -> int:
        """How many of its entries belong to these people."""
        fits = rank_id_columns({"id": people}, [self.spellings])
        return fits[0].n_paired if fits else 0


@dataclass(frozen=True, eq=False)
class Outline:
    """What a table offers to choose from. A table that cannot be read as it is set up still gives its header."""

    header: list[str] = field(default_factory=list)
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    id_column: str | None = None
    visit_column: str | None = None
    visits: list[str] = field(default_factory=list)
    """Empty where no one has more than one."""
    covariates: list[str] = field(default_factory=list)
    """The names of `Source.covariates`."""


@dataclass(frozen=True)
class Option:
    """A field of the Data step, for one key of study.toml."""

    label: str
    key: str
    control: Literal["menu", "several", "switch", "number", "words", "pattern"]
    choices: Mapping[str, Any] | Sequence[str] = ()
    """By their labels, or names that are their own."""
    default: Any = ""
    """The value to show while the key is absent."""
    hint: str = ""
    """For a menu, the label of an absent key."""
    parse: Callable[[str], Any] = str.split
    """For words."""


Shorten = Callable[[Any], str]
"""A path, or other value, as the Data step shows it."""


@dataclass(frozen=True)
class Finder:
    """What a folder holds of one kind."""

    noun: ClassVar[str] = "file"
    endings: ClassVar[tuple[str, ...]] = ()
    shared_endings: ClassVar[tuple[str, ...]] = ()
    """Those of its files that do not tell the kind."""
    side: ClassVar[str] = "x"
    by_pattern: ClassVar[bool] = False
    """Whether its files are named by a pattern with ``{subject}``, which can also be typed."""
    variant: ClassVar[str] = ""
    """The key of study.toml that tells apart its offers of the same files."""
    n_consulted: ClassVar[int] = 4
    """How many of its offers help to choose the clinical table and its ID column."""

    offers: list[Any] = field(default_factory=list)
    extras: list[Path] = field(default_factory=list)
    """Files that its options can name, such as masks."""
    notes: list[str] = field(default_factory=list)
    """What cannot be used as it is, and what to do about it."""
    personal: list[Path] = field(default_factory=list)
    """Files of one subject each that are of its kind. The kinds after it in the registry are not shown them."""

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        return cls()

    def choose(self, folder: Path, people: list[str], preset: str) -> list[Offer]:
        """The offers to propose, for the `people` of the clinical table."""
        return sorted(self.offers, key=lambda offer: offer.n_among(people), reverse=True)[:1]

    def block(self, offer: Any, folder: Path) -> tuple[str, Record]:
        """A name for an offer, and its table with the options that suit it."""
        return next(iter(offer.table)), dict(offer.table)

    def covariates(self, offers: list[Any], header: list[str]) -> list[str]:
        """What to adjust for if these offers are taken: columns of the clinical table, or `Source.covariates`."""
        return []

    def outline(self, source: Any) -> Outline:
        return Outline()

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        """Rows of fields for a block's table. Only their choices and defaults may vary."""
        return []

    def summary(self, table: Record, short: Shorten) -> list[str]:
        """Phrases that sum up the options."""
        return []

    def named_extras(self, short: Shorten) -> dict[str, str]:
        return {short(path): path.as_posix() for path in self.extras}

    def __or__(self, other: Self) -> Self:
        return type(self)(*(union(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)))


def union(ours: list, theirs: list) -> list:
    return ours + [item for item in theirs if item not in ours]
