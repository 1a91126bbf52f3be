"""Cells of text to numbers, levels and missing values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smsma_viz.core.errors import listing
from smsma_viz.tables.codes import CUSTOMARY, far_codes
from smsma_viz.tables.grid import cell_text, folded

MISSING = frozenset(
    ["", ".", "-", "--", "–", "—", "?", "na", "n/a", "n.a", "nan", "<na>", "null", "missing", "unknown"]
    + ["#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"]
)
NOT_MEASURED = re.compile(
    r"not[ _](done|available|applicable|assessed|measured|tested|recorded|collected|performed|known|reported)"
    r"|no data|refused|declined|pending|don['’]t know"
)
"""Missing among numbers; among words, such an answer may be a level."""
CONTROL = re.compile(r"\b(controls?|healthy|unaffected|cn|hc|nc|ctrl?)\b")
BOUNDS = "given as a bound, such as 89+"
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
    notes: dict[str, int] = field(default_factory=dict)
    """How many values were read as other than they were written, by a phrase that follows "values"."""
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
    cells: np.ndarray, places: Sequence[str], missing: Sequence[object], marks: str, categorical: bool, keep_codes: bool
) -> Column:
    """Type one column.

    `places` name the rows in messages. `marks` are the decimal marks that the table may use, the likelier first;
    the column's own cells overrule them.
    """
    codes = {level_key(code) for code in missing}
    numeric_codes = [float(code) for code in codes if NUMBER["."].fullmatch(code) and not set(code) & set(", '’")]
    plain = None if categorical or marks[0] == "," else _plain_numbers(cells)
    if plain is not None:
        column = Column(np.where(np.isin(plain, numeric_codes), np.nan, plain) if numeric_codes else plain)
        return column if keep_codes else as_missing(column, far_codes(column.values))

    texts = cells.tolist()
    counts = Counter(texts)
    absent = (MISSING - {"-"} if "+" in counts else MISSING) | codes
    present = {text: _bare(text) for text in counts if level_key(text) not in absent}
    mark = decimal_mark(bare for bare, _ in present.values()) or (marks if len(marks) == 1 else None)
    parsed = {text: _number(bare, mark or ".") for text, (bare, _) in present.items()}
    numbers = {text: number for text, number in parsed.items() if number is not None}
    bounds = {text for text in numbers if present[text][1]}
    unmeasured = {text for text in parsed.keys() - numbers if NOT_MEASURED.fullmatch(folded(text))}
    odd = parsed.keys() - numbers - unmeasured
    measured = {text for text, number in numbers.items() if number not in CUSTOMARY}
    values = np.array([numbers.get(text) for text in texts], dtype=float)
    values[np.isin(values, numeric_codes)] = np.nan

    def total(chosen: Iterable[str]) -> int:
        return sum(counts[text] for text in chosen)

    def where(offenders: set[str]) -> str:
        return listing(
            f"{text[:40]!r} ({place})" for text, place in zip(texts, places, strict=True) if text in offenders
        )

    are_words = total(odd) > total(measured) and len(measured) < 5
    # "<65" beside "≥65" or "other" are bands, not measurements.
    are_bands = bounds and bounds == numbers.keys() and (odd or len(set(numbers.values())) < len(bounds))
    if categorical or are_words or are_bands:
        coded = far_codes(values) if measured or not odd else set(numbers.values()) - {9}
        # A site may be numbered 99, but not -9.
        coded = [code for code in coded if not keep_codes and code in CUSTOMARY and (code < 0 or not categorical)]
        spelling = _spellings({text: counts[text] for text in present if numbers.get(text) not in coded})
        notes = as_missing(Column(values), coded).notes
        return Column(np.array([spelling.get(text) for text in texts], dtype=object), notes)
    problem = ""
    if odd:
        problem = (
            f"holds numbers, but also {where(odd)}. Correct those cells, list them under `missing`, "
            "or list the column under `categorical`."
        )
    elif mark is None and (unclear := _unclear({text: present[text][0] for text in numbers}, marks)):
        problem = f'holds {where(unclear)}, which may have decimals or thousands. Set `decimal` to "," or ".".'
    notes = {BOUNDS: total(bounds)} if bounds else {}
    if unmeasured:
        notes[f"read as missing: {where(unmeasured)}"] = total(unmeasured)
    column = Column(values, notes, problem)
    return column if keep_codes else as_missing(column, far_codes(values))


def as_missing(column: Column, codes: Sequence[float]) -> Column:
    """A numeric column with these codes missing, and counted."""
    if not codes:
        return column
    notes = {f"coded {cell_text(code)}, read as missing": int((column.values == code).sum()) for code in codes}
    values = np.where(np.isin(column.values, codes), np.nan, column.values)
    return replace(column, values=values, notes=column.notes | notes)


def labelled(column: Column, labels: dict[float, str], is_scale: bool, categorical: bool) -> Column:
    """A numeric column of SPSS or Stata, as its labels where they name groups."""
    held = set(column.values[np.isfinite(column.values)].tolist())
    absent = [code for code in sorted(held & labels.keys()) if means_missing(labels[code])]
    column, held = as_missing(column, absent), held - set(absent)
    names_groups = not is_scale or len(labels) - len(absent) == 2 or CONTROL.search(folded(" ".join(labels.values())))
    # Labels on a few values of a scale, such as 0 = "none", leave it a scale.
    if not (categorical or (held and names_groups and held <= labels.keys())):
        return column
    names = {code: labels.get(code, cell_text(code)) for code in held}
    return replace(column, values=np.array([names.get(value) for value in column.values.tolist()], dtype=object))


def means_missing(text: str) -> bool:
    """Whether these words, where a number might stand, say that there is none."""
    return (level_key(text) in MISSING - {"-"}) or NOT_MEASURED.fullmatch(folded(text)) is not None


def _unclear(bare: dict[str, str], marks: str) -> set[str]:
    """The cells that are one number with a decimal point and another with a decimal comma."""
    has_comma = marks[0] == "," or any("," in number for number in bare.values())
    return {text for text, number in bare.items() if has_comma and _number(number, ".") != _number(number, ",")}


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
    """The value, with `mark` as the decimal mark unless the cell allows only the other."""
    if not NUMBER[mark].fullmatch(text):
        mark = "," if mark == "." else "."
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
