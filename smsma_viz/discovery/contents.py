"""What a folder holds that a study could use: sets of images, genotypes, tables and the files that serve them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress, silent
from smsma_viz.core.records import Record
from smsma_viz.modalities.genotypes.formats.fileset import PLACEHOLDER, READERS, Fileset
from smsma_viz.modalities.volumes.image_file import image_suffix, open_image, parts
from smsma_viz.modalities.volumes.pattern import find_patterns, match_pattern
from smsma_viz.modalities.volumes.voxel_grid import Grid
from smsma_viz.study.config import confine, is_under
from smsma_viz.study.study import FEWEST_SUBJECTS
from smsma_viz.tables.grid import TABLE_SUFFIXES, name_key, read_grid
from smsma_viz.tables.lists import read_rows
from smsma_viz.tables.rows import ID_NAMES

MOST_OF_A_KIND = 60
MOST_BYTES_READ = 50_000_000
MOST_ID_COLUMNS = 12
CHROMOSOME = re.compile(r"(chr(?:om(?:osome)?)?[_.-]?)(?:\d{1,2}|XY|X|Y|MT?)(?![^\W_])", re.IGNORECASE)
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

    @property
    def n_subjects(self) -> int:
        return len(self.spellings[0]) if self.spellings else 0


@dataclass(frozen=True)
class TableFile:
    path: Path
    header: list[str] = field(default_factory=list)
    """Empty for a file that is faulty, or too large to read unasked."""
    keys: dict[str, list[str]] = field(default_factory=dict)
    """The distinct values of each column that could hold IDs, the likeliest first."""


@dataclass(frozen=True)
class Findings:
    images: list[Offer] = field(default_factory=list)
    genotypes: list[Offer] = field(default_factory=list)
    tables: list[TableFile] = field(default_factory=list)
    regions: list[Path] = field(default_factory=list)
    """Images of no subject, which could be a mask or a reference region."""
    ld_files: list[Path] = field(default_factory=list)

    def table_at(self, path: str) -> TableFile | None:
        return next((table for table in self.tables if table.path.as_posix() == path), None)

    def __or__(self, other: "Findings") -> "Findings":
        def joined(ours: list, theirs: list) -> list:
            return ours + [item for item in theirs if item not in ours]

        return Findings(*(joined(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)))


def scan(folder: Path, root: Path, progress: Progress = silent) -> Findings:
    """Search `folder` and those below it. No file outside `root` is opened, even through a link."""
    confine([folder], root)
    progress("Looking for files", 0, 0)
    patterns = list(find_patterns(folder))[:MOST_OF_A_KIND]
    files = _files(folder)
    images, scans = [], set()
    for done, pattern in enumerate(patterns):
        progress("Grouping images", done, len(patterns))
        offer, members = _image_set(pattern, root)
        if offer.n_subjects >= FEWEST_SUBJECTS or not members:
            images.append(offer)
            scans |= {path for subject, path in members.items() if not REGION.search(subject)}

    def inside(paths: Sequence[Path]) -> list[Path]:
        return [path for path in paths if is_under(path, root) and path.is_file()][:MOST_OF_A_KIND]

    def ending(*suffixes: str) -> list[Path]:
        return inside([path for path in files if path.name.lower().endswith(suffixes)])

    others = {parts(path)[0]: None for path in files if image_suffix(path.name)}.keys() - scans
    regions = inside(sorted(others, key=lambda path: (not REGION.search(path.name), len(path.parts), path)))
    lists = ending(".txt")
    series = {path: found for path in regions if (found := _series(path, lists))}
    tables, table_paths = [], list(dict.fromkeys([*_participants_above(folder, root), *ending(*TABLE_SUFFIXES)]))
    for done, path in enumerate(table_paths):
        progress("Reading tables", done, len(table_paths))
        table = table_file(path)
        if len(table.header) > 1 or path.suffix.lower() != ".txt":  # other text files are notes and lists
            tables.append(table)
    progress("Reading the genotypes' IDs", 0, 0)
    return Findings(
        images + list(series.values()),
        _genotypes(files, root),
        tables,
        [path for path in regions if path not in series],
        ending(".blocks.det"),
    )


def table_file(path: Path) -> TableFile:
    try:
        if path.stat().st_size > MOST_BYTES_READ:
            return TableFile(path)
        grid = read_grid(path)
    except (InputError, OSError):
        return TableFile(path)
    places = {name_key(name): place for place, name in reversed(list(enumerate(grid.header)))}
    usual = [places[name] for name in ID_NAMES if name in places]
    chosen = list(dict.fromkeys([*usual, *range(len(grid.header))]))[:MOST_ID_COLUMNS]
    keys = {grid.header[place]: list(dict.fromkeys(filter(None, grid.cells[:, place].tolist()))) for place in chosen}
    return TableFile(path, grid.header, keys)


def _files(folder: Path) -> list[Path]:
    """Shallow files first. Names that start with ~$ are Excel's locks."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += (Path(parent, name) for name in names if not name.startswith((".", "~$")))
    return sorted(found, key=lambda path: (len(path.parts), path))


def _participants_above(folder: Path, root: Path) -> list[Path]:
    """BIDS keeps its table of subjects beside the derivatives folder, not in it."""
    beside = [path.parent / "participants.tsv" for path in [folder, *folder.parents] if path.name == "derivatives"]
    return [path for path in beside if is_under(path, root) and path.is_file()]


def _image_set(pattern: Path, root: Path) -> tuple[Offer, dict[str, Path]]:
    table = {"images": pattern.as_posix()}
    try:
        members = match_pattern(pattern)
    except InputError:
        return Offer(table), {}
    headers = []
    for path in list(members.values())[:: len(members) // 6 + 1]:
        with suppress(InputError):
            confine(parts(path), root)
            headers.append(open_image(path))
    # One odd file must not hide a good set: loading names it.
    alike = [[other for other in headers if other.n_volumes == 1 and other.grid.matches(one.grid)] for one in headers]
    most = max(alike, key=len, default=[])
    return Offer(table, [list(members)], most[0].grid if 2 * len(most) > len(headers) else None), members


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


def _genotypes(files: list[Path], root: Path) -> list[Offer]:
    sets = defaultdict(list)
    for path in files:
        # Without PLINK's other files, a .bed file is a list of regions.
        regions = path.suffix == ".bed" and not any(path.with_suffix(other).exists() for other in (".bim", ".fam"))
        if path.name.lower().endswith(tuple(READERS)) and not regions:
            sets[path.with_name(CHROMOSOME.sub(rf"\1{PLACEHOLDER}", path.name))].append(path)
    offers = []
    for pattern, members in list(sets.items())[:MOST_OF_A_KIND]:
        spellings = []
        with suppress(InputError):
            fileset = Fileset(members[:1])
            confine(fileset.files(), root)
            spellings = fileset.people()
        offers.append(Offer({"genotypes": (pattern if members[1:] else members[0]).as_posix()}, spellings))
    return offers
