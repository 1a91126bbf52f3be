"""Table files to a grid of text under a header, whatever program saved them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from smsma_viz.core.errors import InputError, listing, unknown

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
SPSS_SUFFIXES = (".sav", ".zsav")
TABLE_SUFFIXES = TEXT_SUFFIXES + EXCEL_SUFFIXES + SPSS_SUFFIXES
MOST_BYTES = 1_000_000_000
MOST_CELLS = 100_000_000
HEAD_ROWS = 60
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
TEXT = np.dtypes.StringDType()

Row = tuple[int, list[str]]
"""A line number and its cells."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells below a header, stripped, without empty rows."""

    header: list[str]
    cells: np.ndarray
    """Rows x columns, text."""
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    delimiter: str = ""
    """Empty where the format stores numbers as numbers."""


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """The text of a file in Unicode or in the Western Windows encoding."""
    _check_file(path, most_bytes)
    try:
        # A table is not prose, so neither its symbols nor its language should count against an encoding.
        decoded = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=100, language_threshold=2).best()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if decoded is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(decoded)


def folded(text: str) -> str:
    """Text apart from case, spacing, full-width forms and invisible marks."""
    return " ".join(INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


def name_key(name: object) -> str:
    """A column's name apart from case, spaces and underscores."""
    return re.sub(r"[\s_]+", "_", folded(str(name)))


def read_grid(path: Path, sheet: str | None = None, id_column: str | None = None) -> Grid:
    """Read a CSV, TSV, Excel or SPSS file. The header is the row that names `id_column`, or the first full one."""
    _check_file(path, MOST_BYTES)
    delimiter = ""
    if path.suffix.lower() in EXCEL_SUFFIXES:
        rows = _excel_rows(path, sheet)
    elif path.suffix.lower() in SPSS_SUFFIXES:
        rows = _spss_rows(path)
    else:
        text = read_text(path)
        if "\0" in text:
            raise InputError(f"{path} is not a table. Save it as CSV, TSV, Excel (.xlsx) or SPSS (.sav).")
        delimiter = _delimiter(text)
        rows = _text_rows(path, text, delimiter)
    filled = ((line, cells) for line, cells in ((n, [c.strip() for c in row]) for n, row in rows) if any(cells))
    head = list(islice(filled, HEAD_ROWS))
    start = _header_index([cells for _, cells in head], id_column) if head else 0
    if len(head) < start + 2:
        raise InputError(f"{path} has no rows of data. It needs a header, then one row per subject.")
    header, body = head[start][1], head[start + 1 :]
    if all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body):
        header = ["", *header]  # R's write.table gives its row names no heading
    return _grid(path, header, chain(body, filled), delimiter)


def _check_file(path: Path, most_bytes: int) -> None:
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot find the file {path}. Check its name and folder.") from error
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name the file itself.")
    if size > most_bytes:
        raise InputError(f"{path} takes {size / 1e6:,.0f} MB; the limit for such a file is {most_bytes / 1e6:,.0f} MB.")


def _delimiter(text: str) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = list(islice(filter(str.strip, io.StringIO(text[:5_000_000], newline=None)), HEAD_ROWS))
    lines = re.sub(r'"[^"]*"', "x", "".join(lines)).splitlines()

    def agreement(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return max(counts.values(), default=0) + counts.total()

    best = max("\t;,|", key=agreement)
    return best if agreement(best) >= max(len(lines), 1) * 0.6 else " "


def _text_rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text, newline=None)
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    else:
        lines = (line.rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quotation mark is not closed properly. Mend that line.") from error


def _excel_rows(path: Path, sheet: str | None) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
            shown = [entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else shown))
            # A cover sheet of notes fills a single column.
            chosen = next((entry for entry in sheets if entry.width > 1 and entry.height > 1), None)
            if chosen is None:
                return
            _check_cells(path, (chosen.end[0] + 1) * (chosen.end[1] + 1) if chosen.end else 0)
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {path} as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    for line, row in enumerate(rows, 1):
        yield line, [cell_text(cell) for cell in row]


def _spss_rows(path: Path) -> Iterator[Row]:
    import pyreadstat

    try:
        frame, about = pyreadstat.read_sav(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"Cannot read {path} as an SPSS file ({error}). Save it again as .sav or CSV.") from error
    for name, labels in about.variable_value_labels.items():
        # Labels on a few values of a scale, such as 0 = "none", leave it a scale.
        is_scale = about.variable_measure.get(name) in ("scale", "ordinal")
        if not is_scale and frame[name].dropna().isin(list(labels)).all():
            frame[name] = frame[name].map(labels)
    yield 0, list(frame.columns)
    for line, row in enumerate(frame.astype(object).where(frame.notna(), "").to_numpy(), 1):
        yield line, [cell_text(cell) for cell in row]


def cell_text(cell: object) -> str:
    """A stored value as a person would type it: 7.0 is 7."""
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return f"{cell:.0f}" if whole else str(cell)


def _header_index(head: list[list[str]], id_column: str | None) -> int:
    widths = [sum(map(bool, cells)) for cells in head]
    usual = max(Counter(widths).items(), key=lambda item: item[::-1])[0]
    if id_column is not None:
        for index, cells in enumerate(head):
            if widths[index] >= usual - 1 and name_key(id_column) in map(name_key, cells):
                return index
    for index, cells in enumerate(head):
        below = head[index + 1] if index + 1 < len(head) else []
        # The heading over row names is blank or absent; a title that short has the header, without numbers, below it.
        over_row_names = widths[index] == usual - 1 and any(re.fullmatch(r"-?[\d.,]+", cell) for cell in below)
        if (widths[index] >= usual or over_row_names) and not re.match(r"#[# ]", cells[0]):
            return index
    return 0


def _check_cells(path: Path, count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"{path} has more than {MOST_CELLS:,} cells. Keep only the rows and columns that you need.")


def _grid(path: Path, header: list[str], rows: Iterable[Row], delimiter: str) -> Grid:
    width = len(header)
    kept: list[np.ndarray] = []
    lines, ragged = [], []
    for line, cells in rows:
        note = sum(map(bool, cells)) == 1 and len(cells) == 1 < width
        if cells == header or note or cells[0].startswith("# "):
            continue
        if any(cells[width:]) or (len(cells) < width and delimiter == " "):
            ragged.append(line)
        kept.append(np.array((cells + [""] * (width - len(cells)))[:width], dtype=TEXT))
        lines.append(line)
        _check_cells(path, len(kept) * width)
    if ragged:
        raise InputError(
            f"{path}: the header has {width} columns, but these lines have another number: {listing(ragged)}. "
            "Put quotation marks around values that hold the separator, or save the table as Excel."
        )
    if not kept:
        raise InputError(f"{path} has no rows of data. It needs a header, then one row per subject.")
    cells_by_row = np.stack(kept)
    used = [index for index, name in enumerate(header) if name or (cells_by_row[:, index] != "").any()]
    names = [" ".join(header[index].split()) or f"column {place}" for place, index in enumerate(used, 1)]
    return Grid(names, cells_by_row if len(used) == width else cells_by_row[:, used], np.array(lines), delimiter)
