"""Whose row each row of a table is, and of which visit."""

from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.tables import key_columns, redcap
from smsma_viz.tables.grid import name_key
from smsma_viz.tables.key_columns import clean_ids, texts, usual_column
from smsma_viz.tables.visits import serving, split_visits

SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "median", "grand total"}
FAMILY_NAMES = ["fid", "#fid"]


@dataclass(frozen=True, eq=False)
class Rows:
    """A table once it is read."""

    frame: pd.DataFrame
    """Indexed by label: the ID, or ID_visit where IDs repeat. Numbers are float64, text is objects."""
    people: list[str]
    id_column: str | None = None
    visit_column: str | None = None
    visits: list[str] | None = None
    problems: dict[str, str] = field(default_factory=dict)
    notes: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each column, how many values were read as other than they were written."""
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    scans: list[str] | None = None
    """Each row's own ID, where the rows are keyed by scan rather than by person."""
    other_ids: dict[str, list[str]] = field(default_factory=dict)
    """Further columns that could be the ID, as text."""
    keys: list[str] = field(default_factory=list)
    """The columns of `frame` that name people, scans, visits or families, and so are no measures."""


def key_rows(
    name: str,
    frame: pd.DataFrame,
    ids: list[str],
    id_column: str | None,
    places: list[str],
    visit_column: str | None,
    visit: str | float | None,
) -> Rows:
    """Give each row its person, its visit and its label, and set aside the rows that are no subject's."""
    frame = frame.reset_index(drop=True)
    family = usual_column(FAMILY_NAMES, list(frame.columns))
    rows = pd.DataFrame({"id": _within_families(clean_ids(ids), id_column, frame, family), "place": places})
    no_id = (rows.id == "") | rows.id.str.casefold().isin(SUMMARY_ROWS)
    if frame.shape[1] > 1:  # a note under the table
        no_id |= rows.id.str.contains(r"\D\s+\D") & frame.isna().all(axis=1)
    copies = rows.id.duplicated(keep=False) & ~no_id
    if copies.any():
        copies &= pd.concat([rows.id, frame], axis=1, ignore_index=True).duplicated()
    counts = {"rows without a subject ID": int(no_id.sum()), "rows that repeat another exactly": int(copies.sum())}
    if (no_id | copies).any():
        rows, frame = rows[~no_id & ~copies], frame[~no_id & ~copies]
    if rows.empty:
        raise InputError(f"{name} has no row with a subject ID.")

    person_column, rows = _with_people(rows, frame)
    problems: dict[str, str] = {}
    if repeats := redcap.repeat_columns(frame):
        visit_column = visit_column or usual_column(key_columns.VISIT_NAMES, list(frame.columns))
        frame, visits, problems = redcap.fold_forms(frame, rows.id.tolist(), visit_column)
        counts["rows of repeating forms, joined to their record"] = len(rows) - len(frame)
        rows = rows.loc[frame.index].assign(visit=visits)
    elif visit_column := visit_column or key_columns.visit_column(frame, rows.person.tolist()):
        rows = rows.assign(visit=texts(frame[visit_column]))
    keys = [key for key in (person_column, visit_column, family, *repeats) if key]
    frame, counts["values recorded once and carried to a person's other rows"] = _carried(frame, rows.person, keys)

    if visit is not None:
        chosen = _of_visit(name, rows, texts(pd.Series([visit]))[0])
        counts["rows of other visits"] = len(rows) - len(chosen)
        rows, frame = rows.loc[chosen], frame.loc[chosen]
    labels, scan_column = _labels(name, rows, frame, id_column)
    people = rows.person.tolist()
    other_ids = key_columns.other_id_columns(frame.drop(columns=keys), people)
    keys += [column for column, ids in other_ids.items() if column == scan_column or key_columns.is_label(column, ids)]
    return Rows(
        frame.set_axis(pd.Index(labels, name="subject")),
        people,
        id_column,
        visit_column,
        rows.visit.tolist() if (rows.visit != "").any() else None,
        problems,
        counts={what: count for what, count in counts.items() if count},
        scans=labels if scan_column or (rows.id != rows.person).any() else None,
        other_ids={column: ids for column, ids in other_ids.items() if column != scan_column},
        keys=keys,
    )


def _within_families(ids: list[str], id_column: str | None, frame: pd.DataFrame, family: str | None) -> list[str]:
    """PLINK's IIDs need only differ within a family, so where they repeat across families the ID is FID_IID."""
    if family is None or name_key(id_column).lstrip("#") != "iid":
        return ids
    joined = [f"{fid}_{iid}" if iid else "" for fid, iid in zip(texts(frame[family]), ids, strict=True)]
    return joined if len(set(joined)) > len(set(ids)) else ids


def _with_people(rows: pd.DataFrame, frame: pd.DataFrame) -> tuple[str | None, pd.DataFrame]:
    """An ID is a person's, unless a column of people or the ID's own ending shows it to be a scan's."""
    ids = rows.id.tolist()
    people, visits = split_visits(ids) or (ids, [""] * len(ids))
    if column := key_columns.person_column(frame, ids):
        people = [named or person for named, person in zip(clean_ids(texts(frame[column])), people, strict=True)]
    return column, rows.assign(person=people, visit=visits)


def _carried(frame: pd.DataFrame, people: pd.Series, keys: list[str]) -> tuple[pd.DataFrame, int]:
    """Fill the gaps in columns that never change within a person, such as the sex; and count the cells filled."""
    repeated = people.duplicated(keep=False)
    if not repeated.any():
        return frame, 0
    rows = frame[repeated].drop(columns=keys)
    patchy = rows.loc[:, rows.isna().any()]
    if patchy.empty:
        return frame, 0
    first = patchy.groupby(people[repeated], sort=False).transform("first")
    steady = patchy.columns[((patchy == first) | patchy.isna()).all()]
    frame = frame.copy()
    frame.loc[repeated, steady] = first[steady]
    return frame, int(first[steady].count().sum() - patchy[steady].count().sum())


def _of_visit(name: str, rows: pd.DataFrame, visit: str) -> list[int]:
    """The index of the rows that are of this visit, or serve for it."""
    if (rows.visit == "").all():
        raise InputError(f"{name} has no column of visits. Name it with `visit_column`.", "clinical.visit")
    arm = redcap.ARM.search(visit)
    by_person: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for index, person, own in zip(rows.index, rows.person, rows.visit, strict=True):
        if own and (arm is None or own.endswith(arm[0])):
            by_person[person].append((index, own))
    chosen = [own[at][0] for own in by_person.values() for at in serving([visit], [each for _, each in own])[0]]
    if not chosen:
        raise InputError(f"{name}: {unknown('visit', visit, rows.visit.unique())}", "clinical.visit")
    return sorted(chosen)


def _labels(name: str, rows: pd.DataFrame, frame: pd.DataFrame, id_column: str | None) -> tuple[list[str], str | None]:
    """A name for each row, and the column of scans if only that tells a person's rows apart."""
    labels = rows.id
    if labels.duplicated().any():
        labels = labels.where(rows.visit == "", labels + "_" + rows.visit)
    twice = labels.duplicated(keep=False)
    if not twice.any():
        return labels.tolist(), None
    if column := key_columns.scan_column(frame):
        return texts(frame[column]), column
    offenders = (f"{label} ({listing(places, 4)})" for label, places in rows.place[twice].groupby(labels[twice]))
    raise InputError(
        f"{name} lists these subjects more than once in {id_column or 'its index'}: {listing(offenders)}. "
        "Remove the extra rows, choose another ID column with `id`, or, if they are visits, name the column "
        "that tells them apart with `visit_column`."
    )
