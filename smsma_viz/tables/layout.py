"""Where the data are in a file: which separator, which sheet, and which line is the header."""

import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

HEAD_ROWS = 60
MOST_HEAD_CHARACTERS = 5_000_000
COVER_NAME = re.compile(r"(?i)\s*(read.?me|info(rmation)?|notes?|cover|about|(data )?dictionary|codebook|legend)\s*")
MOST_COVER_ROWS = 10
LIKE_A_NUMBER = re.compile(r"[-+<>≤≥]?[\d.,]*\d([eE][-+]?\d+)?[+%]?")
NUMBER = "9"
"""The shape of a number."""
MOST = 0.7
"""The share that counts as most of a column's cells, or of a file's lines."""


def shape(cell: str) -> str:
    """What the IDs of one series share, as do all numbers: ``sub-07`` and ``sub-112`` are both ``sub-9``."""
    return NUMBER if LIKE_A_NUMBER.fullmatch(cell) else re.sub(r"\d+", NUMBER, cell.casefold())


def has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def find_delimiter(text: str) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = list(islice(filter(str.strip, io.StringIO(text[:MOST_HEAD_CHARACTERS], newline=None)), HEAD_ROWS))
    # A line that holds only an ID speaks for no separator.
    lines = [line for line in re.sub(r'"[^"]*"', "x", "".join(lines)).splitlines() if re.search(r"[\t;,| ]", line)]

    def agreement(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return max(counts.values(), default=0) + counts.total()

    best = max("\t;,|", key=agreement)
    return best if agreement(best) >= max(len(lines), 1) * 0.6 else " "


def is_cover(name: str, head: Sequence[Sequence[str]]) -> bool:
    """Whether a sheet that begins with these rows is about the data: a short list of facts, or only words."""
    rows = [cells for cells in head if _width(cells) > 1]
    if COVER_NAME.fullmatch(name) or not rows or (len(rows) <= MOST_COVER_ROWS and max(map(_width, rows)) == 2):
        return True
    values = (sum(has_digit(cell) and " " not in cell for cell in column) for column in zip(*rows[1:], strict=False))
    return max(values, default=0) <= MOST * (len(rows) - 1)


def find_header(head: list[list[str]], names_ids: Callable[[str], bool]) -> tuple[int, bool]:
    """The first row of the table proper, and whether it is a header and not already a subject's."""
    widths = list(map(_width, head))
    usual = max(Counter(width for width in widths if width > 1).items(), key=lambda item: item[::-1], default=(1,))[0]
    for index, cells in enumerate(head):
        if widths[index] >= usual - 1 and any(map(names_ids, cells)):
            return index, True
    for index, cells in enumerate(head):
        below = [row for row in head[index + 1 :] if _width(row) > 1]
        if re.match(r"#[# ]", cells[0]):
            continue
        if widths[index] > 1 and _is_like(cells, below):
            return index, False
        over_data = not below or has_digit(below[0][0]) or NUMBER in map(shape, below[0])
        # The heading over row names is blank or absent. A title, or a line that groups the headings, has fewer names
        # than the header below it.
        if over_data:
            is_header = widths[index] >= usual - 1 or (widths[index] > 1 and 2 * widths[index] >= usual)
        else:
            is_header = widths[index] >= usual and len(set(cells) - {""}) >= len(set(below[0]) - {""})
        if is_header:
            return index, True
    return 0, True


def _width(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _is_like(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is one more like those below it: an ID, then values of their kinds."""
    below = [row for row in below if len(row) == len(cells)]
    if not below or not cells[0] or cells == [str(place) for place in range(len(cells))]:
        return False
    numbers = []
    for place, cell in enumerate(cells[1:], 1):
        if shape(cell) == NUMBER:
            numbers.append(cell)
        elif cell.casefold() not in ("", "na", "n/a", "nan", ".") and any(shape(row[place]) == NUMBER for row in below):
            return False
    if has_digit(cells[0]):
        return bool(numbers and " " not in cells[0]) or any(shape(row[0]) == shape(cells[0]) for row in below)
    # Headings may be numbers too, but then whole ones, such as years or genes, or times in order.
    fractions = [float(cell) for cell in numbers if re.fullmatch(r"-?\d+\.\d+", cell)]
    is_level = any(cell and cell == row[place] for row in below for place, cell in enumerate(cells) if cell.isalpha())
    in_order = fractions in (sorted(fractions), sorted(fractions, reverse=True))
    return bool(fractions) and (is_level or not in_order) and not any(has_digit(row[0]) for row in below)
