"""Which columns of a table could name its people, their scans and their visits, from the table alone."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from smsma_viz.tables.cells import MISSING
from smsma_viz.tables.grid import cell_text, name_key

ID_NAMES = [
    *("participant_id", "ptid", "subject_id", "subjectid", "subject", "subj_id", "subjid", "subj", "patient_id"),
    *("patientid", "patient", "participant", "iid", "#iid", "id", "eid", "rid", "sample_id", "sample", "record_id"),
]
VISIT_NAMES = [
    *("viscode2", "viscode", "session_id", "session", "visit", "visit_id", "event_id", "redcap_event_name"),
    "timepoint",
]
PERSON = re.compile(
    r"(src_)?(sub|subj|subject|pat|patient|participant|person|individual|proband|donor|animal|mouse)"
    r"[_.-]?(id|no\.?|nr\.?|num|number|code|key|label|name)?|(study|record|case)[_.-]?id|ptid|[re]?id|mrn"
)
SCAN = re.compile(r"(scan|image|mri?|pet|sample|file)[_.-]?(u?id|code|name|no\.?|nr\.?|number)?")
IDENTIFIER = re.compile(
    r"(?<![a-z])(u?id|code)(?![a-z])|^(scan|image|file)$|(scan|image|mri|file)_?(u?id|name|no|nr|num)"
)
NO_PERSON = re.compile(r"(?<![a-z])(fid|mid|pid|age|site|cent(er|re))(?![a-z])|fam|father|mother|twin|sib|spouse")
COUNTER = re.compile(r"(no|nr|n°|num|number|#|row|index|x|unnamed.*|column_\d+|)\.?")
VISIT_LIKE = re.compile(r"visit|session|event|follow|time_?point|(?<![a-z])(ses|wave|tp|time|month|week|year|day)$")
DATE = re.compile(r"(?!.*(birth|dob)).*date")
DISTINCT_SHARE = 0.9
LEADING_COLUMNS = 4
MOST_OTHER_IDS = 6


def usual_columns(usual: Sequence[str], header: Sequence[str]) -> list[str]:
    by_key = {name_key(name): name for name in reversed(header)}
    return [by_key[name] for name in usual if name in by_key]


def usual_column(usual: Sequence[str], header: Sequence[str]) -> str | None:
    return next(iter(usual_columns(usual, header)), None)


def sounds_like_id(name: str) -> bool:
    key = name_key(name)
    return (key in ID_NAMES or bool(PERSON.fullmatch(key) or IDENTIFIER.search(key))) and not NO_PERSON.search(key)


def is_counter_name(name: str) -> bool:
    return COUNTER.fullmatch(name_key(name)) is not None


def is_running_number(ids: Sequence[str]) -> bool:
    """Whether these count the rows, in whatever order. A few may have been deleted since."""
    numbers = {int(text) if text.isdecimal() and len(text) < 10 else -1 for text in ids if text}
    return len(numbers) > 1 and min(numbers) in (0, 1) and len(numbers) >= DISTINCT_SHARE * max(numbers)


def clean_ids(cells: Sequence[str]) -> list[str]:
    """IDs without a spreadsheet's marks, and blank for a placeholder: a repeated word among IDs that have numbers."""
    ids = [re.sub(r"^'|^(\d+)\.0$", r"\1", text) if text.startswith("'") or "." in text else text for text in cells]
    counts = Counter(ids)
    words = {text for text in counts if not re.search(r"\d", text)}
    absent = {text for text in words if text.casefold() in MISSING}
    if 2 * len(words - absent) < len(counts) - len(words):
        absent |= {text for text in words if counts[text] > 1}
    return ["" if text in absent else text for text in ids]


def text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name, dtype in zip(frame.columns, frame.dtypes, strict=True) if dtype.kind != "f"]


def texts(cells: pd.Series) -> list[str]:
    """A typed column as text again."""
    codes, values = pd.factorize(cells)
    spelled = [*map(cell_text, values.tolist()), ""]
    return [spelled[code] for code in codes.tolist()]


def default_id_column(header: Sequence[str], cells: np.ndarray) -> str:
    """The column with a usual name; else the first, unless it cannot be the ID or only counts and another can."""
    if usual := usual_columns(ID_NAMES, header):  # "patient" may say yes or no
        return next((name for name in usual if _many(cells[:, header.index(name)].tolist())), usual[0])
    first = clean_ids(cells[:, 0].tolist())
    if sounds_like_id(header[0]) or (_mostly_distinct(first) and not is_running_number(first)):
        return header[0]
    named = (name for place, name in enumerate(header) if sounds_like_id(name) and _many(cells[:, place].tolist()))
    return next(named, header[0])


def other_id_columns(frame: pd.DataFrame, people: Sequence[str]) -> dict[str, list[str]]:
    """Columns that could name the people or their scans just as well, with their IDs."""
    found: dict[str, list[str]] = {}
    n_people = len(set(people))
    named = [name for name in frame if sounds_like_id(name)]
    for name in dict.fromkeys([*named, *frame.columns[:LEADING_COLUMNS], *text_columns(frame)]):
        cells = frame[name]
        if len(found) == MOST_OTHER_IDS or 2 * cells.nunique() < n_people:
            continue
        if NO_PERSON.search(name_key(name)) or DATE.match(name_key(name)):
            continue
        if cells.dtype.kind == "f" and (cells.dropna() % 1).any():
            continue
        ids = clean_ids(texts(cells))
        owned = [text for text, _ in set(zip(ids, people, strict=True))]
        if name in named or _mostly_distinct(owned, 1 if cells.dtype.kind == "f" else DISTINCT_SHARE):
            found[name] = ids
    return found


def is_label(name: str, ids: Sequence[str]) -> bool:
    """Whether one of `other_id_columns` is surely no measure."""
    return sounds_like_id(name) or (is_counter_name(name) and is_running_number(ids))


def person_column(frame: pd.DataFrame, ids: Sequence[str]) -> str | None:
    """A column that says which of the IDs are one person's. A site, family or diagnosis has no such name."""
    for name in frame:
        if PERSON.fullmatch(name_key(name)):
            people = clean_ids(texts(frame[name]))
            owned = {(person, text) for person, text in zip(people, ids, strict=True) if person}
            one_owner = len(owned) == len({text for _, text in owned})
            if _many(people) and one_owner and len({person for person, _ in owned}) < len(owned):
                return str(name)
    return None


def scan_column(frame: pd.DataFrame) -> str | None:
    """A column that gives each row a scan's name of its own."""
    named = (name for name in frame if SCAN.fullmatch(name_key(name)))
    return next((name for name in named if frame[name].nunique() == len(frame)), None)


def visit_column(frame: pd.DataFrame, people: Sequence[str]) -> str | None:
    """The column that best tells a person's rows apart. Where nobody has two, only a sure name marks one."""
    header = list(frame.columns)
    sure = usual_columns(VISIT_NAMES, header)
    if len(set(people)) == len(people):
        return next(iter(sure), None)
    likely = [name for pattern in (VISIT_LIKE.search, DATE.match) for name in header if pattern(name_key(name))]
    told_apart = {name: len(set(zip(people, texts(frame[name]), strict=True))) for name in [*sure, *likely]}
    # A few repeats with dates of their own are more likely people entered twice.
    usual_to_repeat = not _mostly_distinct(people)
    enough = [name for name, count in told_apart.items() if count == len(people) and usual_to_repeat]
    # Some second entry of a visit is for the user to mend, not a reason to go by the date.
    varying = [name for name in sure if told_apart[name] > len(set(people))]
    return max(varying, key=told_apart.__getitem__) if varying else next(iter([*enough, *sure]), None)


def _mostly_distinct(ids: Sequence[str], share: float = DISTINCT_SHARE) -> bool:
    present = [text for text in ids if text]
    return bool(present) and len(set(present)) >= share * len(present)


def _many(ids: Sequence[str]) -> bool:
    """Whether there are too many values for levels such as yes and no: more people than rows for each."""
    present = [text for text in ids if text]
    count = len(set(present))
    return count > 2 and count**2 >= len(present)
