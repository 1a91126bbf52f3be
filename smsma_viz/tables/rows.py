"""Whose row each row of a table is, and of which visit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.tables.cells import BOUNDS, MISSING, level_key
from smsma_viz.tables.grid import cell_text, name_key

ID_NAMES = [
    *("participant_id", "ptid", "subject_id", "subjectid", "subject", "subj_id", "subjid", "subj", "patient_id"),
    *("patientid", "patient", "participant", "iid", "#iid", "id", "eid", "rid", "sample_id", "sample", "record_id"),
]
VISIT_NAMES = [
    *("viscode2", "viscode", "session_id", "session", "ses", "visit", "visit_id", "event_id", "redcap_event_name"),
    *("timepoint", "wave"),
]
SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "median", "grand total"}


@dataclass(frozen=True, eq=False)
class Rows:
    """A table once it is read."""

    frame: pd.DataFrame
    """Indexed by label: the ID, or ID_visit where people repeat. Numbers are float64, text is objects."""
    people: list[str]
    id_column: str | None = None
    visit_column: str | None = None
    visits: list[str] | None = None
    problems: dict[str, str] = field(default_factory=dict)
    notes: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each column, how many values were read as other than they were written."""
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def bounds(self) -> dict[str, int]:
        return {name: notes[BOUNDS] for name, notes in self.notes.items() if BOUNDS in notes}


def usual_column(usual: Sequence[str], header: Sequence[str]) -> str | None:
    by_key = {name_key(name): name for name in reversed(header)}
    return next((by_key[name] for name in usual if name in by_key), None)


def key_rows(
    name: str,
    frame: pd.DataFrame,
    ids: list[str],
    id_column: str | None,
    places: list[str],
    visit_column: str | None,
    visit: str | float | None,
) -> Rows:
    """Give each row its label, and set aside those that are no subject's."""
    ids = [re.sub(r"^'|^(\d+)\.0$", r"\1", label) for label in ids]
    keys = pd.DataFrame({"person": ids, "visit": "", "place": places})
    no_id = keys.person.str.casefold().isin(MISSING | SUMMARY_ROWS)
    if frame.shape[1] > 1:  # a note under the table
        no_id |= keys.person.str.contains(r"\D\s+\D") & frame.isna().all(axis=1)
    copies = keys.person.duplicated(keep=False) & ~no_id
    if copies.any():
        copies &= pd.concat([keys.person, frame], axis=1, ignore_index=True).duplicated()
    kept = ~no_id & ~copies
    counts = {"rows without a subject ID": int(no_id.sum()), "rows that repeat another exactly": int(copies.sum())}

    visit_column = visit_column or usual_column(VISIT_NAMES, list(frame.columns))
    if visit_column is not None:
        keys["visit"] = ["" if pd.isna(cell) else cell_text(cell) for cell in frame[visit_column]]
    if visit is not None:
        if visit_column is None:
            raise InputError(f"{name} has no column of visits. Name it with `visit_column`.", "clinical.visit")
        chosen = keys.visit.map(level_key) == level_key(visit)
        if not chosen.any():
            raise InputError(f"{name}: {unknown('visit', visit, keys.visit.unique())}", "clinical.visit")
        counts["rows of other visits"] = int((kept & ~chosen).sum())
        kept &= chosen
    keys = keys[kept]
    if keys.empty:
        raise InputError(f"{name} has no row with a subject ID.")
    labels = keys.person + "_" + keys.visit if keys.person.duplicated().any() and visit_column else keys.person
    if (twice := labels.duplicated(keep=False)).any():
        offenders = (f"{label} ({listing(rows, 4)})" for label, rows in keys.place[twice].groupby(labels[twice]))
        raise InputError(
            f"{name} lists these subjects more than once in {id_column or 'its index'}: {listing(offenders)}. "
            "Remove the extra rows, choose another ID column with `id`, or, if they are visits, name the column "
            "that tells them apart with `visit_column`."
        )
    return Rows(
        frame[kept].set_axis(pd.Index(labels.tolist(), name="subject")),
        keys.person.tolist(),
        id_column,
        visit_column,
        keys.visit.tolist() if visit_column else None,
        counts={what: count for what, count in counts.items() if count},
    )
