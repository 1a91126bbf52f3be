"""Table files to a grid of text under a header, whatever program saved them."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.tables.layout import HEAD_ROWS, find_delimiter, find_header, is_cover

PLINK_SUFFIXES = (".pheno", ".phe", ".covar", ".cov", ".eigenvec")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".csv.gz", ".tsv.gz", ".txt.gz", *PLINK_SUFFIXES)
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
LABELLED_SUFFIXES = (".sav", ".zsav", ".dta")
TABLE_SUFFIXES = TEXT_SUFFIXES + EXCEL_SUFFIXES + LABELLED_SUFFIXES
MOST_BYTES = 1_000_000_000
MOST_CELLS = 100_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""In order of preference: nearly any bytes are valid cp1252, while valid UTF-8 is no accident."""
MOST_MESS = 0.35
"""On charset-normalizer's scale. Other scripts read as cp1252 lie above it, and Western text far below."""
INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
TYPED = re.compile(r"\d,\d")
TEXT = np.dtypes.StringDType()

Row = tuple[int, list[str]]
"""A line number and its cells."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells below a header, stripped, without empty rows."""

    header: list[str]
    cells: np.ndarray
    """Rows x columns, text."""
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    delimiter: str = ""
    """Empty where the format stores numbers as numbers."""
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)
    """What SPSS or Stata calls the numbers of a column."""
    scales: frozenset[str] = frozenset()
    """The columns that SPSS declares to be ordinal or measured."""


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """The text of a file, gzipped or not, in Unicode or in the Western Windows encoding."""
    # A table is not prose, so neither its symbols nor its language should rule an encoding out.
    readings = from_bytes(_read_bytes(path, most_bytes), cp_isolation=ENCODINGS, threshold=100, language_threshold=2)
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if text is None or (text.encoding == "cp1252" and text.chaos > MOST_MESS):
        raise InputError(f"{path} is not text in Unicode or Western Windows. Save it as UTF-8 (in Excel: CSV UTF-8).")
    return str(text)


def read_utf8(path: Path, most_bytes: int) -> str:
    """The text of a file whose format prescribes UTF-8."""
    try:
        return _read_bytes(path, most_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from error


def _read_bytes(path: Path, most_bytes: int) -> bytes:
    _check_file(path, most_bytes)
    try:
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as packed:
            content = packed.read(most_bytes + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path} ({error}). Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > most_bytes:
        raise InputError(f"{path} unpacks to more than {most_bytes / 1e6:,.0f} MB, the limit for such a file.")
    return content


def folded(text: str) -> str:
    """Text apart from case, spacing, full-width forms and invisible marks."""
    return " ".join(INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


def name_key(name: object) -> str:
    """A column's name apart from case, spaces and underscores."""
    return re.sub(r"[\s_]+", "_", folded(str(name)))


def read_grid(path: Path, sheet: str | None = None, id_column: str | None = None) -> Sheet:
    """Read a text, Excel, SPSS or Stata file. The header is the row that names `id_column`, or the first full one."""
    _check_file(path, MOST_BYTES)
    delimiter = ""
    if path.suffix.lower() in LABELLED_SUFFIXES:
        return _labelled_sheet(path)
    if path.suffix.lower() in EXCEL_SUFFIXES:
        rows = _excel_rows(path, sheet)
    else:
        text = read_text(path)
        if "\0" in text:
            raise InputError(f"{path} is not a table. Save it as CSV, TSV, Excel (.xlsx), SPSS (.sav) or Stata (.dta).")
        delimiter = find_delimiter(text)
        rows = _text_rows(path, text, delimiter)
    filled = ((line, cells) for line, cells in ((n, [c.strip() for c in row]) for n, row in rows) if any(cells))
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise no_rows(path)
    id_key = None if id_column is None else name_key(id_column)
    start, is_header = find_header([cells for _, cells in head], lambda cell: bool(id_key) and name_key(cell) == id_key)
    header, body = head[start][1], head[start + 1 :]
    if not is_header:
        header, body = _default_header(path, [cells for _, cells in head[start:]]), head[start:]
    elif all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body):
        header = ["", *header]  # R's write.table gives its row names no heading
    return _grid(path, header, chain(body, filled), delimiter)


def no_rows(path: Path | str) -> InputError:
    return InputError(f"{path} has no rows of data. It needs a header, then one row per subject.")


def _default_header(path: Path, rows: list[list[str]]) -> list[str]:
    """Blank headings, but for the two that PLINK leaves out."""
    header = ["" for _ in rows[0]]
    if path.suffix.lower() in PLINK_SUFFIXES or all(cells[0] in ("0", *cells[1:2]) for cells in rows):
        header[:2] = ["FID", "IID"]
    return header


def _check_file(path: Path, most_bytes: int) -> None:
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot find the file {path}. Check its name and folder.") from error
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name the file itself.")
    if size > most_bytes:
        raise InputError(f"{path} takes {size / 1e6:,.0f} MB; the limit for such a file is {most_bytes / 1e6:,.0f} MB.")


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
            chosen = None
            for entry in (entry for entry in sheets if entry.width > 1 and entry.height > 1):
                _check_cells(path, (entry.end[0] + 1) * (entry.end[1] + 1) if entry.end else 0)
                if not is_cover(entry.name, [list(map(cell_text, row)) for row in entry.to_python(nrows=HEAD_ROWS)]):
                    chosen = entry
                    break
                if chosen is None or entry.height > chosen.height:
                    chosen = entry
            if chosen is None:
                return
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {path} as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    # Beside a typed 78,4 a stored 1.234 would look like thousands, which 1.2340 does not.
    typed = {place for row in rows for place, cell in enumerate(row) if isinstance(cell, str) and TYPED.search(cell)}
    for line, row in enumerate(rows, 1):
        cells = [cell_text(cell) for cell in row]
        for place in typed:
            if isinstance(row[place], float) and re.search(r"\.\d{3}$", cells[place]):
                cells[place] += "0"
        yield line, cells


def _labelled_sheet(path: Path) -> Sheet:
    import pyreadstat

    program, read = ("Stata", pyreadstat.read_dta) if path.suffix.lower() == ".dta" else ("SPSS", pyreadstat.read_sav)
    try:
        frame, about = read(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as a file of {program} ({error}). Save it again, or as CSV.") from error
    labels = {}
    for name, named in about.variable_value_labels.items():
        if about.readstat_variable_types[name] != "string":
            labels[name] = {float(code): label for code, label in named.items() if not isinstance(code, str)}
        elif frame[name].isin([*named, ""]).all():
            frame[name] = frame[name].map(named)
    stored = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = ((line, [cell_text(cell).strip() for cell in row]) for line, row in enumerate(stored, 1))
    scales = frozenset(name for name, measure in about.variable_measure.items() if measure in ("scale", "ordinal"))
    sheet = _grid(path, list(frame.columns), (row for row in rows if any(row[1])), "")
    return replace(sheet, value_labels=labels, scales=scales)


def cell_text(cell: object) -> str:
    """A stored value as a person would type it: 7.0 is 7."""
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return f"{cell:.0f}" if whole else str(cell)


def _check_cells(path: Path, count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"{path} has more than {MOST_CELLS:,} cells. Keep only the rows and columns that you need.")


def _grid(path: Path, header: list[str], rows: Iterable[Row], delimiter: str) -> Sheet:
    width = len(header)
    kept: list[np.ndarray] = []
    lines, ragged = [], []
    for line, cells in rows:
        is_note = len(cells) == 1 < width and " " in cells[0]
        if cells == header or is_note or cells[0].startswith("# "):
            continue
        if any(cells[width:]) or (1 < len(cells) < width and delimiter == " "):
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
        raise no_rows(path)
    cells_by_row = np.stack(kept)
    used = [index for index, name in enumerate(header) if name or (cells_by_row[:, index] != "").any()]
    names = [" ".join(header[index].split()) or f"column {place}" for place, index in enumerate(used, 1)]
    return Sheet(names, cells_by_row if len(used) == width else cells_by_row[:, used], np.array(lines), delimiter)
