"""What happens after the visit that is analysed: an event, or a score's change per year."""

import re

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.columns.table import Table
from smsma_viz.study.composite import Levels, implied_case, levels_among, numeric_items, with_labels
from smsma_viz.tables.grid import cell_text, name_key
from smsma_viz.tables.rows import Rows
from smsma_viz.tables.visits import BASELINE, DAYS, in_time_order, visit_key
from smsma_viz.targets.follow_up import YEARS
from smsma_viz.targets.survival import Survival

UNITS = {"days?": DAYS["d"], "weeks?|wks?": DAYS["w"], "months?|mos?|mths?": DAYS["m"], "years?|yrs?|age": DAYS["y"]}
DATE, NAMED_RANK = re.compile("(?<!up)date"), 2
SHORTEST_MONTHS = 5  # so that a six-month visit may come early; over less, a change per year is mostly noise
LATER_VISIT = "a later visit: predictions start from a person's first"


def years_per_unit(column: str) -> float | None:
    """The unit that a column's name states."""
    words = re.findall("[a-z]+", name_key(re.sub("(?<=[a-z])(?=[A-Z])", "_", column)))
    stated = (days for word in words for names, days in UNITS.items() if re.fullmatch(names, word))
    return next((days / DAYS["y"] for days in stated), None)


def read_event(table: Table, time: str, event: str, value: Levels | None, strict: bool) -> Survival:
    """For every row, with NaN where either column is empty. Times are in years if their column names its unit."""
    frame, labels = table.rows.frame, table.rows.value_labels.get(event, {})
    if frame[time].dtype.kind != "f":
        raise InputError(
            f"`time` needs numbers, such as the days to the event or to the last contact, but {time} holds text.",
            "clinical.time",
        )
    if len(early := frame.index[frame[time] < 0]):
        raise InputError(f"{time} is negative for {listing(early)}. Correct it, or empty those cells.", "clinical.time")
    cells = with_labels(frame[event], labels)
    found = sorted(cells.dropna().unique())
    if value is None:
        value = implied_case(found) or implied_case(list(labels))
    if value is None and (strict or len(found) > 1):
        raise InputError(
            f"Say with `event_value` which value of {event} marks the event: {listing(map(cell_text, found))}.",
            "clinical.event_value",
        )
    marked = [] if value is None else levels_among(cells, value, labels, strict, "clinical.event_value")
    scale = years_per_unit(time)
    values = np.column_stack([frame[time] * (scale or 1), np.where(cells.isna(), np.nan, cells.isin(marked))])
    name = "the time to the event" if name_key(event) == "event" else f"the time to the event ({event})"
    return Survival(values, name, YEARS if scale else time)


def later_visits(rows: Rows) -> list[str]:
    """The labels of all but each person's first row. A later scan has seen part of what is to be predicted."""
    people = pd.Series(rows.people, rows.frame.index)[_visit_places(rows).sort_values(kind="stable").index]
    return list(people.index[people.duplicated()])


def _visit_places(rows: Rows) -> pd.Series:
    """For each row, its visit's place in time."""
    places = {visit: place for place, visit in enumerate(in_time_order(rows.visits or [], rows.people, rows.frame))}
    return pd.Series(rows.visits, rows.frame.index, object).map(places).astype(float)


def change_per_year(table: Table, columns: list[str], time: str | bool) -> tuple[pd.DataFrame, str]:
    """For each row: each column's least-squares slope over that visit and the person's later ones; and what timed them.

    It is NaN where the values span too short a time.
    """
    rows, every = table.rows, table.at_every_visit()
    if every.rows.visits is None or len(set(every.rows.people)) == len(every.rows.people):
        raise InputError(
            f"A change per year takes several visits of a person, but {table.name} has one row for each.",
            "clinical.change_per_year",
        )
    years, source = _years(every, time)
    values = numeric_items(every, columns, patterns=False).reset_index(drop=True)
    visits = pd.DataFrame({"person": every.rows.people, "visit": every.rows.visits, "years": years.to_numpy()})
    starts = pd.DataFrame({"person": rows.people, "visit": rows.visits, "label": rows.frame.index}).merge(visits)
    pairs = starts.drop(columns="visit").merge(visits.reset_index(), on="person", suffixes=("_start", ""))
    pairs = pairs[pairs["years"] >= pairs["years_start"]]
    slopes = {}
    for name in values:
        seen = pairs.assign(value=values[name].to_numpy()[pairs["index"]]).dropna(subset="value")
        times = seen.groupby("label")["years"]
        centred, changed = (
            seen["years"] - times.transform("mean"),
            seen["value"] - seen.groupby("label")["value"].transform("first"),
        )
        slope = (centred * changed).groupby(seen["label"]).sum() / (centred**2).groupby(seen["label"]).sum()
        slopes[name] = slope[times.max() - times.min() >= SHORTEST_MONTHS / 12]
    return pd.DataFrame(slopes, rows.frame.index, dtype=float), source


def _years(table: Table, stated: str | bool) -> tuple[pd.Series, str]:
    """Each row's time in years, from any origin: by dates, else a column with a unit, else the visits' names."""
    rows = table.rows
    if isinstance(stated, str):
        [name] = table.find([stated])
        if (years := _in_years(rows.frame[name])) is None:
            raise InputError(
                f"{name} does not say when each visit was. It takes dates such as 2021-03-28, or numbers under a "
                "name with their unit, such as days, months, years or age.",
                "clinical.change_per_year",
            )
        return years, name
    clocks = {name: _in_years(rows.frame[name]) for name in rows.frame if is_time_column(name)}
    named = pd.Series(map(_named_years, rows.visits or []), rows.frame.index, float)
    ranked = [(_clock_rank(name), name, years) for name, years in clocks.items() if years is not None]
    for _, name, years in sorted([*ranked, (NAMED_RANK, "the visits' names", named)], key=lambda each: each[0]):
        if _is_clock(years, rows):
            return years, name
    raise InputError(
        f"Nothing in {table.name} says when each visit was. Name a column of dates, or of days, months, years or "
        "ages, with `change_per_year`.",
        "clinical.change_per_year",
    )


def is_time_column(name: str) -> bool:
    """Whether its name speaks of a date, or states a unit of time."""
    return bool(DATE.search(name_key(name)) or years_per_unit(name))


def _clock_rank(name: str) -> int:
    """Lower is more exact. Ages are often whole years, so they come after the visits' names."""
    if DATE.search(name_key(name)):
        return 0
    return NAMED_RANK + 1 if re.search("(?<![a-z])age(?![a-z])", name_key(name)) else 1


def _in_years(cells: pd.Series) -> pd.Series | None:
    if cells.dtype.kind == "f":
        scale = years_per_unit(str(cells.name))
        return cells * scale if scale else None
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    is_whole = dates.notna().any() and dates.count() == cells.count()
    return (dates - dates.min()).dt.days / DAYS["y"] if is_whole else None


def _named_years(visit: str) -> float:
    key = visit_key(visit)
    days = re.fullmatch(r"day (\d+)", "day 0" if key == BASELINE else key)
    return int(days[1]) / DAYS["y"] if days else np.nan


def _is_clock(years: pd.Series, rows: Rows) -> bool:
    """Whether most rows have it, and it rises from nearly every visit to the next."""
    visits = pd.DataFrame({"years": years, "person": rows.people, "place": _visit_places(rows)})
    steps = visits.dropna().sort_values("place").groupby("person")["years"].diff().dropna()
    return bool(years.notna().mean() > 0.5 and (steps > 0).mean() >= 0.9)
