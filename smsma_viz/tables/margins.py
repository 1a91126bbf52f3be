"""What tools and people write around the data of a sheet: more header lines, summaries, notes and pasted repeats."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.tables.cells import means_missing
from smsma_viz.tables.grid import Sheet, folded, name_key, no_rows
from smsma_viz.tables.layout import HEAD_ROWS, MOST, NUMBER, has_digit, shape

SUMMARY = re.compile(
    r"((grand|sub|group|overall) ?)?(totals?|sum|summe|gesamt|mean|average|median|mittelwert|moyenne)"
    r"([ :(±/].*)?"
)
SHORT_SUMMARY = re.compile(
    r"(avg|s\.?d|se|sem|std?\.? ?(dev|deviation|error)?|all|overall|standard (deviation|error)|variance"
    r"|min(imum)?|max(imum)?|range|iqr|count|n|\d\d ?%|n ?[=:] ?\d+)[.:]?"
)
"""These could be someone's initials."""
MOST_HEADER_LINES = 3
MOST_COLUMNS_JUDGED = 200


def without_margins(name: str, sheet: Sheet, id_column: str) -> tuple[Sheet, dict[str, int]]:
    """The subjects' rows, and a count of the others by kind."""
    place = sheet.header.index(id_column)
    ids = sheet.cells[:, place].tolist()
    summaries = _summaries(ids, are_ids=True)
    if place > 0:
        summaries |= _summaries(sheet.cells[:, 0].tolist(), are_ids=False)
    kinds = {
        "further header lines": np.arange(len(ids)) < _count_header_lines(sheet.cells, ids),
        "summary rows, such as a mean": summaries,
        "lines of notes": _notes(sheet.cells, ids) & ~summaries,
    }
    kept = ~np.logical_or.reduce(list(kinds.values()))
    if not kept.any():
        raise no_rows(name)
    if not kept.all():
        sheet = replace(sheet, cells=sheet.cells[kept], lines=sheet.lines[kept])
    for other, heading in enumerate(sheet.header):
        if heading == id_column and (differs := sheet.cells[:, other] != sheet.cells[:, place]).any():
            raise InputError(
                f"{name} has two columns {id_column!r}, which differ on line {sheet.lines[differs][0]}. If tables "
                "were pasted side by side, their rows are not in one order: join them by ID. Else rename one column."
            )
    return _without_repeats(sheet), {what: int(rows.sum()) for what, rows in kinds.items() if rows.any()}


def _mostly_digits(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return sum(map(has_digit, filled)) >= len(filled) / 2


def _summaries(labels: list[str], are_ids: bool) -> np.ndarray:
    words = list(map(folded, labels))
    plain = np.array([SUMMARY.fullmatch(word) is not None for word in words])
    short = np.array([SHORT_SUMMARY.fullmatch(word) is not None for word in words])
    if _mostly_digits([label for label, summary in zip(labels, plain | short, strict=True) if not summary]):
        return plain | short
    return (plain | (short & np.logical_or.accumulate(plain))) & are_ids


def _notes(cells: np.ndarray, ids: list[str]) -> np.ndarray:
    """Rows that hold a single cell, unless it is an ID of someone with no data."""
    if cells.shape[1] == 1:
        return np.zeros(len(ids), dtype=bool)
    alone = (cells != "").sum(axis=1) == 1
    with_data = [label for label, lone in zip(ids, alone, strict=True) if not lone]
    shapes, numbered = set(map(shape, with_data)), _mostly_digits(with_data)
    for row in np.flatnonzero(alone):
        label = ids[row]
        alone[row] = not label or not (shape(label) in shapes or (" " not in label and has_digit(label) == numbered))
    return alone


def _count_header_lines(cells: np.ndarray, ids: list[str]) -> int:
    """The first rows that have words, such as units, wherever the rest have numbers, and no subject's ID."""
    head = cells[:HEAD_ROWS, :MOST_COLUMNS_JUDGED].tolist()
    count = 0
    while count < min(MOST_HEADER_LINES, len(head) - 1):
        words = []
        for first, *rest in zip(*head[count:], strict=True):
            kinds = Counter(shape(cell) for cell in rest if cell)
            if not means_missing(first) and kinds[NUMBER] >= MOST * kinds.total() > 0:
                words.append(first)
        label, others = ids[count], ids[count + 1 :]
        is_subject = label and shape(label) in map(shape, others)
        if _mostly_digits(others):
            is_subject = is_subject or (has_digit(label) and not label.startswith("{"))
        else:
            is_subject = is_subject or (label and len(set(words)) == 1)
        if is_subject or not words or NUMBER in map(shape, words):
            break
        count += 1
    return count


def _without_repeats(sheet: Sheet) -> Sheet:
    """Without the columns that repeat an earlier one in name and in every cell."""
    if len(set(sheet.header)) == len(sheet.header):
        return sheet
    first: dict[str, int] = {}
    kept = []
    for place, heading in enumerate(sheet.header):
        earlier = first.setdefault(name_key(heading), place)
        if earlier == place or (sheet.cells[:, earlier] != sheet.cells[:, place]).any():
            kept.append(place)
    return replace(sheet, header=[sheet.header[place] for place in kept], cells=sheet.cells[:, kept])
