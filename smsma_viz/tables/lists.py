"""Short text lists that tools write with or without a heading: genes, atlas names, the subjects of a 4-D image."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from smsma_viz.core.errors import InputError, listing
from smsma_viz.tables.grid import read_text

MOST_BYTES = 50_000_000


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """Each line's number and cells, split at tabs, semicolons, commas or spaces. Blank lines are left out."""
    lines = read_text(path, MOST_BYTES).splitlines()
    sample = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    delimiter = next((mark for mark in "\t;," if mark in sample), " ")
    try:
        rows = [next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
    except csv.Error as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    filled = [(number, [cell.strip() for cell in row]) for number, row in enumerate(rows, 1) if "".join(row).strip()]
    if not filled:
        raise InputError(f"{path} is empty or is not text. Save it as CSV or plain text.")
    return filled


def read_subjects(listed: Path | Sequence[str], stack: Path) -> list[str]:
    """The subject of each map in the file `stack`, as given or from a text file."""
    rows = read_rows(listed) if isinstance(listed, Path) else [(0, [str(subject)]) for subject in listed]
    if wide := [number for number, cells in rows if any(cells[1:])]:
        raise InputError(f"{listed} has more than an ID on line {listing(wide)}. Give one subject ID on each line.")
    subjects = [cells[0] for _, cells in rows]
    if repeated := [subject for subject, count in Counter(subjects).items() if count > 1]:
        raise InputError(f"The subjects of {stack} repeat: {listing(repeated)}. Give each volume its own ID.")
    return subjects


def find_column(headings: list[str], names: tuple[str, ...], default: int = -1) -> int:
    """The place of the first of `names` that is among the headings."""
    return next((headings.index(name) for name in names if name in headings), default)


def pick(cells: list[str], columns: list[int]) -> list[str]:
    """The cells in these columns, with ``""`` for column -1 and past the end of a short row."""
    return [cells[column] if 0 <= column < len(cells) else "" for column in columns]
