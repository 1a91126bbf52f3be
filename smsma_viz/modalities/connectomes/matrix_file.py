"""One subject's matrix, as MRtrix, FSL, nilearn, XCP-D, R and spreadsheets write it."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.patterns import FileType
from smsma_viz.tables.lists import read_rows

ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".npy")
MATRIX_FILES = FileType("matrix", (*ENDINGS, ""))
FEWEST_REGIONS, MOST_REGIONS = 3, 1_200
MISSING = {"", "na", "n/a", "nan", "."}
NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # and not a spreadsheet's error


class Square(NamedTuple):
    values: np.ndarray
    names: list[str]
    """Of the regions, if the file has a header."""


def read_matrix(path: Path) -> Square:
    """Regions x regions, float32. What is infinite, as Fisher's z is on the diagonal, is missing."""
    values, names = _read_array(path) if path.suffix.lower() == ".npy" else _read_text(path)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or len(values) < FEWEST_REGIONS:
        raise InputError(
            f"{path} holds {' x '.join(map(str, values.shape))} numbers, not a square matrix. "
            "Give a row and a column for each region; compute it first from time series."
        )
    if len(values) > MOST_REGIONS:
        raise InputError(f"{path} has {len(values):,} regions, and {MOST_REGIONS:,} is the limit.")
    values = values.astype(np.float32)
    return Square(np.where(np.isinf(values), np.nan, values), names)


def _read_array(path: Path) -> Square:
    try:
        return Square(np.load(path, mmap_mode="r", allow_pickle=False).view(np.ndarray).real, [])
    except (OSError, ValueError, EOFError, AttributeError) as error:
        raise InputError(f"Cannot read {path} as an array of numbers. Save it again with numpy.save.") from error


def _read_text(path: Path) -> Square:
    rows = [(line, cells) for line, cells in read_rows(path) if not COMMENT.match(cells[0])]
    if len(rows) > MOST_REGIONS + 1:
        raise InputError(f"{path} has {len(rows):,} rows, and {MOST_REGIONS:,} regions is the limit.")
    # Spreadsheets and FSL end each line with a delimiter.
    width = max(
        (len(cells) - next(n for n, cell in enumerate(reversed(cells)) if cell) for _, cells in rows), default=0
    )
    rows = [(line, cells[: max(width, len(rows))]) for line, cells in rows]
    names: list[str] = []
    while rows and _is_heading(rows[0][1], len(rows) - 1):
        names = rows.pop(0)[1]
    n = len(rows)
    firsts = [cells[0] for _, cells in rows]
    if rows and width == n + 1 and (firsts == names[-n:] or _is_heading(firsts, n)):
        rows = [(line, cells[1:]) for line, cells in rows]
    if uneven := [line for line, cells in rows if len(cells) != len(rows[0][1])]:
        raise InputError(f"{path}: line {uneven[0]} has another length than the first. Give a square matrix.")
    values = np.array([_numbers(path, line, cells) for line, cells in rows])
    return Square(values, names[-n:] if len(names) >= n and not NUMBER.fullmatch(names[-1]) else [])


def _is_heading(cells: list[str], n_below: int) -> bool:
    """Words; or the regions' numbers, as pandas writes them."""
    numbered = any(cells[-n_below:] == list(map(str, range(first, n_below + first))) for first in (0, 1))
    words = [cell for cell in cells if cell.lower() not in MISSING and not NUMBER.fullmatch(cell)]
    return numbered or 2 * len(words) > sum(map(bool, cells))


def _numbers(path: Path, line: int, cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        if odd := [cell for cell in cells if cell.lower() not in MISSING and not NUMBER.fullmatch(cell)]:
            raise InputError(f"{path}: {odd[0]!r:.40} on line {line} is not a number.") from None
        return np.array(["nan" if cell.lower() in MISSING else cell.replace(",", ".") for cell in cells], float)
