"""Cells of text to numbers, levels and missing values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from smsma_viz.core.errors import listing
from smsma_viz.tables.grid import cell_text, folded

MISSING = frozenset(
    ["", ".", "-", "--", "–", "—", "?", "na", "n/a", "n.a", "nan", "<na>", "null", "missing", "unknown"]
    + ["#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"]
)
SYNONYMS = {"male": "m", "female": "f", "yes": "y", "no": "n"}
BOUND = re.compile(r"(?:[<>]=?|[≤≥])\s*(.+)|(.+?)\s*\+")
NUMBER = {
    point: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+|(?=[{point}]\d))(?:[{point}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for point, group in (".,", ",.")
}


@dataclass(frozen=True, eq=False)
class Column:
    values: np.ndarray
    """float64 with NaN, or objects (text) with None."""
    bounds: int = 0
    """How many values were written as a bound, such as ``89+``."""
    problem: str = ""
    """Why the column cannot be analysed. It matters only if the column is used."""


def level_key(level: object) -> str:
    """What the spellings of one level share: ``M``, ``m`` and ``Male``, or ``1`` and ``1.0``."""
    key = re.sub(r"(?<=[^\W\d])\.$", "", folded(cell_text(level)))
    return SYNONYMS.get(key, re.sub(r"^(-?\d+)\.0+$", r"\1", key))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove, if they prove exactly one: ``1,5`` does and ``1,500`` does not."""
    proved = set()
    for cell in cells:
        fitting = [mark for mark, form in NUMBER.items() if form.fullmatch(cell)]
        if len(fitting) == 1:
            proved.add(fitting[0])
    return proved.pop() if len(proved) == 1 else None


def read_column(
    cells: np.ndarray, places: Sequence[str], missing: Sequence[object], marks: str, categorical: bool
) -> Column:
    """Type one column.

    `places` name the rows in messages. `marks` are the decimal marks that the table may use, the likelier first;
    the column's own cells overrule them.
    """
    codes = {level_key(code) for code in missing}
    numeric_codes = [float(code) for code in codes if NUMBER["."].fullmatch(code) and not set(code) & set(", '’")]
    plain = None if categorical or marks[0] == "," else _plain_numbers(cells)
    if plain is not None:
        return Column(np.where(np.isin(plain, numeric_codes), np.nan, plain))

    texts = cells.tolist()
    counts = Counter(texts)
    absent = (MISSING - {"-"} if "+" in counts else MISSING) | codes
    present = {text: _bare(text) for text in counts if level_key(text) not in absent}
    mark = decimal_mark(bare for bare, _ in present.values()) or (marks if len(marks) == 1 else None)
    numbers = {text: _number(bare, mark or ".") for text, (bare, _) in present.items()}
    odd = {text for text, number in numbers.items() if number is None}
    n_odd, n_present = sum(counts[text] for text in odd), sum(counts[text] for text in present)

    def where(offenders: set[str]) -> str:
        return listing(
            f"{text[:40]!r} ({place})" for text, place in zip(texts, places, strict=True) if text in offenders
        )

    if categorical or (odd and n_odd > n_present / 2 and len(numbers) - len(odd) < 5):
        spelling = _spellings({text: counts[text] for text in present})
        return Column(np.array([spelling.get(text) for text in texts], dtype=object))
    values = np.array([numbers.get(text) for text in texts], dtype=float)
    values[np.isin(values, numeric_codes)] = np.nan
    problem = ""
    if odd:
        problem = (
            f"holds numbers, but also {where(odd)}. Correct those cells, list them under `missing`, "
            "or list the column under `categorical`."
        )
    elif mark is None and (unclear := {text for text in present if "," in text or ("." in text and marks[0] == ",")}):
        problem = f'holds {where(unclear)}, which may have decimals or thousands. Set `decimal` to "," or ".".'
    return Column(values, sum(counts[text] for text, (_, bound) in present.items() if bound), problem)


def _plain_numbers(cells: np.ndarray) -> np.ndarray | None:
    """The quick way, which reads nearly every column of a wide table."""
    try:
        values = np.where((cells == "") | (cells == "NA"), "nan", cells).astype(float)
    except ValueError:
        return None
    return None if np.isinf(values).any() or (np.strings.find(cells, "_") >= 0).any() else values


def _bare(text: str) -> tuple[str, bool]:
    """A number without its ornaments, and whether it was a bound."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").removeprefix("'")
    text = re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", text)  # a spreadsheet's ways with negative numbers
    text = text.removesuffix("%").strip()
    bound = BOUND.fullmatch(text) if len(text) < 40 else None
    return (bound[1] or bound[2], True) if bound else (text, False)


def _number(text: str, mark: str) -> float | None:
    if not NUMBER[mark].fullmatch(text):
        return None
    value = float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
    return value if np.isfinite(value) else None


def _spellings(counts: dict[str, int]) -> dict[str, str]:
    """Each spelling's level: the commonest spelling of it."""
    letters = {letter for text in counts for letter in text.casefold()}
    if len(letters) == 1 and {len(text) for text in counts} == {2}:
        return {text: text for text in counts}  # genotypes written AA, Aa and aa
    commonest = {level_key(text): text for text in sorted(counts, key=lambda text: (counts[text], text.swapcase()))}
    return {text: " ".join(commonest[level_key(text)].split()) for text in counts}
