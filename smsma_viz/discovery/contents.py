"""What a folder holds that a study could use: sets of images, genotypes, tables and the files that serve them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

import pandas as pd

from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress, silent
from smsma_viz.core.records import Record
from smsma_viz.discovery.genotype_sets import group_genotypes, unreadable_genotypes
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.volumes.image_file import SURFACE_SUFFIXES, ImageFile, image_suffix, open_image, parts
from smsma_viz.modalities.volumes.pattern import files_by_subject, find_patterns, list_files
from smsma_viz.modalities.volumes.voxel_grid import Grid
from smsma_viz.study.study import FEWEST_SUBJECTS
from smsma_viz.tables.grid import TABLE_SUFFIXES, read_grid
from smsma_viz.tables.key_columns import default_id_column, other_id_columns
from smsma_viz.tables.lists import read_rows

MOST_OF_A_KIND = 60
MOST_BYTES_READ = 50_000_000
MOST_ID_COLUMNS = 100
MOST_NUMBERED_TABLES = 12
ROWS_SAMPLED = 20
HEADERS_SAMPLED = 6
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
REGION = re.compile(r"mask|template|atlas|region|roi|pons|cereb", re.IGNORECASE)


@dataclass(frozen=True)
class Offer:
    """Images or genotypes that could be a block."""

    table: Record
    """Its table in study.toml, with paths as text."""
    spellings: list[list[str]] = field(default_factory=list)
    """Its IDs, then other spellings of them. Empty if they cannot be read; the block's error then says why."""
    grid: Grid | None = None
    """Set for images that seem to be single volumes on one grid."""
    n_variants: int = 0

    @property
    def n_subjects(self) -> int:
        return len(self.spellings[0]) if self.spellings else 0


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
    images: list[Offer] = field(default_factory=list)
    genotypes: list[Offer] = field(default_factory=list)
    tables: list[TableFile] = field(default_factory=list)
    regions: list[Path] = field(default_factory=list)
    """Images of no subject, which could be a mask or a reference region."""
    ld_files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What cannot be used as it is, and what to do about it."""

    def table_at(self, path: str) -> TableFile | None:
        return next((table for table in self.tables if table.path.as_posix() == path), None)

    def __or__(self, other: "Contents") -> "Contents":
        def joined(ours: list, theirs: list) -> list:
            return ours + [item for item in theirs if item not in ours]

        return Contents(*(joined(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)))


def scan(folder: Path, root: Path, progress: Progress = silent) -> Contents:
    """Search `folder` and those below it. No file outside `root` is opened, even through a link."""
    confine([folder], root)
    progress("Looking for files", 0, 0)
    files = list_files(folder)

    def inside(paths: Sequence[Path]) -> list[Path]:
        return [path for path in paths if is_under(path, root) and path.is_file()][:MOST_OF_A_KIND]

    def ending(*suffixes: str) -> list[Path]:
        return inside([path for path in files if path.name.lower().endswith(suffixes)])

    shared, personal = _part_tables([path for path in files if path.name.lower().endswith(TABLE_SUFFIXES)])
    tables, table_paths = [], list(dict.fromkeys([*_participants_above(folder, root), *inside(shared)]))
    for done, path in enumerate(table_paths):
        progress("Reading tables", done, len(table_paths))
        table = table_file(path)
        if len(table.header) > 1 or path.suffix.lower() != ".txt":  # other text files are notes and lists
            tables.append(table)
    progress("Reading the genotypes' IDs", 0, 0)
    genotypes = [_genotype_set(*each, root) for each in group_genotypes(files, folder, root)[:MOST_OF_A_KIND]]
    notes = unreadable_genotypes(files) + _unusable(files, personal, folder, root)

    known = {label for table in tables for column in table.keys for label in table.ids(column)}
    patterns = list(find_patterns(folder, known))[:MOST_OF_A_KIND]
    images, scans = [], set()
    for done, pattern in enumerate(patterns):
        progress("Grouping images", done, len(patterns))
        offer, members, fault = _image_set(pattern, root)
        if offer.n_subjects >= FEWEST_SUBJECTS:
            scans |= {path for subject, path in members.items() if not REGION.search(subject)}
            if fault:
                notes.append(f"Not used: {pattern.relative_to(folder).as_posix()}. {fault}")
            else:
                images.append(offer)
    others = {parts(path)[0]: None for path in files if image_suffix(path.name)}.keys() - scans
    regions = inside(sorted(others, key=lambda path: (not REGION.search(path.name), len(path.parts), path)))
    lists = ending(".txt")
    series = {path: found for path in regions if (found := _series(path, lists))}
    regions = [path for path in regions if path not in series]
    return Contents([*images, *series.values()], genotypes, tables, regions, ending(".blocks.det"), notes)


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


def _unusable(files: list[Path], personal: list[Path], folder: Path, root: Path) -> list[str]:
    """Notes on surface files, and on tables of one subject each."""
    surfaces = [path for path in files if path.name.lower().endswith(SURFACE_SUFFIXES)]
    notes = [f"Not used: {fault}" for fault in _headers(surfaces[:1], root)[1]]
    if tables := personal + [path for path in files if path.suffix == ".stats"]:
        notes.append(
            f"Not used: {listing((path.relative_to(folder).as_posix() for path in tables), 2)}, which seem to hold "
            "one subject each. Gather them in a table with a row for each subject."
        )
    return notes


def _participants_above(folder: Path, root: Path) -> list[Path]:
    """BIDS keeps its table of subjects beside the derivatives folder, not in it."""
    beside = [path.parent / "participants.tsv" for path in [folder, *folder.parents] if path.name == "derivatives"]
    return [path for path in beside if is_under(path, root) and path.is_file()]


def _image_set(pattern: Path, root: Path) -> tuple[Offer, dict[str, Path], str]:
    """The offer, its files and, if none of those tried is a volume that can be read, the reason."""
    members = {subject: min(paths) for subject, paths in files_by_subject(pattern).items()}
    headers, faults = _headers(list(members.values())[:: len(members) // HEADERS_SAMPLED + 1], root)
    # One odd file must not hide a good set: loading names it.
    alike = [[other for other in headers if other.n_volumes == 1 and other.grid.matches(one.grid)] for one in headers]
    most = max(alike, key=len, default=[])
    offer = Offer(
        {"images": pattern.as_posix()}, [list(members)], most[0].grid if 2 * len(most) > len(headers) else None
    )
    return offer, members, faults[0] if faults and not headers else ""


def _headers(paths: list[Path], root: Path) -> tuple[list[ImageFile], list[str]]:
    """The headers that can be read, and what is wrong with the others."""
    headers, faults = [], []
    for path in paths:
        try:
            confine(parts(path), root)
            headers.append(open_image(path))
        except InputError as error:
            faults.append(str(error))
    return headers, faults


def _series(path: Path, lists: list[Path]) -> Offer | None:
    """A 4-D file and a list with one ID for each volume. Among several such lists, only its namesake will do."""
    try:
        file = open_image(path)
    except InputError:
        return None
    if file.n_volumes < FEWEST_SUBJECTS:
        return None
    fitting = {}
    for listed in (other for other in lists if other.parent == path.parent):
        with suppress(InputError):
            rows = [cells for _, cells in read_rows(listed)]
            if len(rows) == file.n_volumes and not any(any(cells[1:]) for cells in rows):
                fitting[listed] = [cells[0] for cells in rows]
    namesake = path.with_name(path.name.removesuffix(image_suffix(path.name)) + ".txt")
    chosen = next(iter(fitting)) if len(fitting) == 1 else namesake
    if chosen not in fitting:
        return None
    return Offer({"images": path.as_posix(), "subjects": chosen.as_posix()}, [fitting[chosen]], file.grid)


def _genotype_set(value: str | list[str], members: list[Path], root: Path) -> Offer:
    with suppress(InputError):
        fileset = Fileset(members)
        confine(fileset.files(), root)
        return Offer({"genotypes": value}, fileset.readers[0].people(), n_variants=fileset.n_variants())
    return Offer({"genotypes": value})
