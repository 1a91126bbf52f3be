"""Guesses of the two columns that give a time to an event."""

import re

import pandas as pd

from smsma_viz.core.records import Record
from smsma_viz.study.composite import implied_case
from smsma_viz.tables.grid import cell_text, name_key

NEARLY_ALL = 0.9
"""Those who lack either column are left out, so a patchy pair is the user's to choose."""
EVENTS = "event|conver(ted|ter|sion)|progress(ed|or|ion)|relapsed?|recur(red|rence)|death|died|dead|deceased"
EVENT_COLUMN = re.compile(rf"((os|pfs|dfs)_?)?({EVENTS})(_to_[a-z]+|_?status|_?flag)?|(vital|os|pfs|dfs)_?status")
UNIT = "(days|weeks|months|years)"
TIME_COLUMNS = [
    re.compile(rf"(time|{UNIT})_?(to|until)_?({EVENTS}|dementia|ad)(_?{UNIT})?"),
    re.compile(rf"(follow_?up|fu|surv(ival)?|os|pfs|dfs|{EVENTS})_?(time|{UNIT}|time_?{UNIT})"),
    re.compile(rf"time|{UNIT}|time_?{UNIT}|{UNIT}_?(of_?)?follow_?up"),
]
"""Whole names, the likeliest first, as years of education and days to birth are no follow-up."""


def event_columns(columns: list[str]) -> list[str]:
    """The event's candidates, and then the time's; none unless there are both."""
    events, times = [name for name in columns if EVENT_COLUMN.fullmatch(_key(name))], _times(columns)
    return [*events, *times] if events and times else []


def guess_event(frame: pd.DataFrame) -> Record:
    """`event` and `time`, where the table has both for nearly everyone."""
    events = (name for name in sorted(frame, key=len) if EVENT_COLUMN.fullmatch(_key(name)))
    for name in events:
        cells = frame[name].dropna()
        if cells.nunique() == 2 and len(cells) >= NEARLY_ALL * len(frame) and (found := guess_time(frame, name)):
            return {"event": name} | found if implied_case(list(cells.unique())) else {}
    return {}


def guess_time(frame: pd.DataFrame, event: str) -> Record:
    """`time` for this event. The censored need a time too, which days to death does not give them."""
    rows = frame[frame[event].notna()].select_dtypes("number")
    fitting = (name for name in _times(list(rows)) if name != event and rows[name].nunique() > 2)
    return next(({"time": name} for name in fitting if (rows[name] >= 0).mean() >= NEARLY_ALL), {})


def unclear_values(cells: pd.Series) -> list[str]:
    """The values of an event's column, unless it is plain which marks the event."""
    found = sorted(cells.dropna().unique())
    return [] if implied_case(found) else list(map(cell_text, found))


def _times(columns: list[str]) -> list[str]:
    return [name for pattern in TIME_COLUMNS for name in columns if pattern.fullmatch(_key(name))]


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name_key(name)).strip("_")
