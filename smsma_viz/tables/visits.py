"""Visits: which names mean the same one, which came first, and which entry of a source serves which."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import pandas as pd

from smsma_viz.tables.grid import name_key

SCREENING, BASELINE = "screening", "baseline"
NAMED = {
    SCREENING: "sc|scr|scmri|screen(ing)?",
    BASELINE: "bl|bsl|base(line)?",
}
DAYS = {"d": 1.0, "w": 7.0, "m": 30.4375, "y": 365.25}
UNIT = r"(d|days?|w|wk|weeks?|m|mo|months?|y|yr|years?)"
COUNTED = r"(?:v|t|tp|mri?|s|time ?point|time|wave|scan)? ?(\d{1,9})"
STAGES = [
    f"^{SCREENING}$",
    f"^{BASELINE}$",
    r"\b(pre|before|enroll?ment|consent|intake|initial|init|first)\b",
    r"^(?!.*\b(final|last|end|exit|eos)\b)",
    "",
]
"""A visit's key is of the first stage that it fits."""
TIME_COLUMN = re.compile(r"date|(?<![a-z])(days?|weeks?|months?|years?|time|age|delay)(?![a-z])")
# Other numbers after an M are more often members of a family, or mice.
MONTHS = "|".join(f"m0?{month:02}" for month in (3, *range(0, 241, 6)))
IN_A_NAME = rf"ses-[^\W_]+|(?:ses|session|visit|timepoint|tp|mr|v)[_-]?\d{{1,2}}|{MONTHS}|bl|baseline|sc|screening"
MOST_NAMED_VISITS = 200


@lru_cache(maxsize=4096)
def visit_key(visit: str) -> str:
    """What the names of one visit share: ``ses-01``, ``MR1`` and ``1``, or ``bl`` and ``M00``."""
    words = re.sub(r"[\W_]+", " ", visit.casefold())
    words = re.sub(r" arm \d+$|\b(ses|session|visit)(?![a-z])", "", words).strip() or words.strip()
    for key, spellings in NAMED.items():
        if re.fullmatch(spellings, words):
            return key
    if counted := re.fullmatch(COUNTED, words):
        return str(int(counted[1]))
    if timed := re.fullmatch(rf"{UNIT} ?(\d{{1,9}})", re.sub(r"^(\d+) ?([a-z]+)$", r"\2\1", words)):
        days = int(timed[2]) * DAYS[timed[1][0]]
        return f"day {days:.0f}" if days else BASELINE
    return words


def split_visits(labels: Sequence[str], known: Iterable[str] = ()) -> tuple[list[str], list[str]] | None:
    """The person and the visit in names such as ``sub-01_ses-2`` and ``OAS2_0001_MR1``; None if they hold no visits.

    `known` are a table's own names for its visits. A name without a visit gets a blank one.
    """
    names = sorted(set(known) - {""}, key=lambda name: (-len(name), name))
    own = ["0*" + name if name.isdigit() else re.escape(name) for name in names[:MOST_NAMED_VISITS]]
    pattern = re.compile(rf"(.+)[_/. -]({'|'.join([IN_A_NAME, *own])})(?:[_/. -].*)?", re.IGNORECASE)
    bids = re.compile(r"(.+?)[_/-](ses-[^\W_]+).*")
    found = [bids.fullmatch(label) or pattern.fullmatch(label) for label in labels]
    if not (split := [match for match in found if match]):
        return None
    people = [match[1] if match else label for match, label in zip(found, labels, strict=True)]
    visits = [match[2] if match else "" for match in found]
    if 2 * len(split) < len(labels) and len(set(people)) == len(set(labels)):
        return None
    # In UCL_MR01 to UCL_MR60, the number counts people.
    counts_people = len({match[2] for match in split}) > 2 * len({match[1] for match in split})
    if counts_people and not all(match[2].startswith("ses-") or match[2] in names for match in split):
        return None
    return people, visits


def serving(visits: Sequence[str], entries: Sequence[str]) -> list[list[int]]:
    """For each of one person's `visits`, the positions of that person's `entries` in a source that fit it best."""
    keys, offered = [visit_key(visit) for visit in visits], [visit_key(entry) for entry in entries]
    by_name, by_key = positions_of(entries), positions_of(offered)
    # A screening scan serves for baseline, and a name without a visit is the first of a person's names.
    stand_ins = {BASELINE: [SCREENING, ""], SCREENING: [] if BASELINE in keys else [BASELINE, ""]}
    if len(visits) == len(entries) == 1 and "" in (keys[0], offered[0]):
        return [[0]]
    return [
        by_name.get(visit) or next((by_key[each] for each in [key, *stand_ins.get(key, [])] if each in by_key), [])
        for visit, key in zip(visits, keys, strict=True)
    ]


def positions_of(names: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(name, []).append(position)
    return positions


def in_time_order(
    visits: Sequence[str], people: Sequence[str] | None = None, frame: pd.DataFrame | None = None
) -> list[str]:
    """The distinct visits of a table's rows, earliest first.

    Dates or ages in `frame` decide where there are any; else the names do; else, as people drop out, the numbers.
    """
    counts = Counter(visit for visit in visits if visit)
    by_name = sorted(counts, key=lambda visit: (_stage(visit_key(visit)), -counts[visit], visit))
    if people is None or frame is None:
        return by_name
    for name in frame:
        if TIME_COLUMN.search(name_key(name)):
            times = _times(frame[name]).reset_index(drop=True)
            own = times.groupby(list(people))
            elapsed = (times - own.transform("min"))[own.transform("nunique") > 1]
            typical = elapsed.groupby(pd.Series(visits)).median().reindex(by_name)
            # Only the time itself, not some test's duration, rises in everyone.
            if typical.notna().all() and _rises(times, people, pd.Series(visits).map(typical)):
                return sorted(by_name, key=typical.__getitem__)
    return by_name


def first_visit(visits: Sequence[str], people: Sequence[str] | None = None, frame: pd.DataFrame | None = None) -> str:
    """The baseline, for which screening serves; or else the earliest visit."""
    ordered = in_time_order(visits, people, frame)
    return next((visit for visit in ordered if visit_key(visit) == BASELINE), ordered[0] if ordered else "")


def _stage(key: str) -> tuple[int, list[int]]:
    stage = next(place for place, words in enumerate(STAGES) if re.search(words, key))
    return stage, [int(number) for number in re.findall(r"\d{1,9}", key)]


def _times(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "f":
        return cells
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def _rises(times: pd.Series, people: Sequence[str], typical: pd.Series) -> bool:
    rows = pd.DataFrame({"time": times, "person": people, "typical": typical}).dropna().sort_values(["typical", "time"])
    return not (rows.groupby("person").time.diff() < 0).any()
