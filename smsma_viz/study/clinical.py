"""What the clinical table says of each row: outcome, diagnosis, covariates and groups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.columns.table import Table
from smsma_viz.study.composite import Levels, numeric_items
from smsma_viz.study.course import LATER_VISIT, SHORTEST_MONTHS, change_per_year, later_visits, read_event
from smsma_viz.study.diagnosis import FEWEST_GROUPS, MOST_GROUPS, read_diagnosis
from smsma_viz.study.leaks import refuse_leak
from smsma_viz.study.subgroup import Condition
from smsma_viz.study.terms import Products
from smsma_viz.tables.grid import cell_text, name_key
from smsma_viz.tables.sites import site_columns
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.continuous import Continuous
from smsma_viz.targets.groups import Groups
from smsma_viz.targets.survival import Survival
from smsma_viz.targets.target import Target

PER_YEAR = " change per year"


@contextmanager
def blaming(key: str, prefix: str = "") -> Iterator[None]:
    """Marks errors with the study.toml key that caused them."""
    try:
        yield
    except InputError as error:
        exact = error.field is not None and error.field.startswith(key)
        raise InputError(f"{prefix}{error}", error.field if exact else key) from error.__cause__
    except OSError as error:  # even asking whether a file exists fails in a folder that is closed to this user
        if error.filename is None:
            raise
        raise InputError(f"{prefix}Cannot read {error.filename}: {error.strerror}. Check the path.", key) from error


@dataclass(frozen=True)
class Roles:
    """Which clinical columns serve as what; the keys of study.toml's [clinical] table."""

    outcome: str | list[str] | dict[str, float] | None = None
    outcome_weights_from: str | None = None
    change_per_year: str | bool | None = None
    """The column of the visits' times; True to find it."""
    diagnosis: str | None = None
    levels: list[str | float] | None = None
    case: Levels | None = None
    case_at_least: float | None = None
    control: Levels | None = None
    time: str | None = None
    event: str | None = None
    event_value: Levels | None = None
    covariates: list[str] = field(default_factory=list)
    groups: str | None = None
    site: str | bool | None = None
    """None to recognise the column, and False for none."""
    ancestry: int | None = None
    """None for as many components as the genotypes show."""
    where: dict[str, Levels] | None = None

    def __post_init__(self) -> None:
        if self.diagnosis is None and any(v is not None for v in (self.case, self.case_at_least, self.control)):
            raise InputError("`case` and `control` need `diagnosis`, the column that holds them.", "clinical.diagnosis")
        if self.levels is not None:
            if self.diagnosis is None or any(v is not None for v in (self.case, self.case_at_least, self.control)):
                raise InputError(
                    "`levels` needs `diagnosis`, and takes the place of `case` and `control`.", "clinical.levels"
                )
            if not FEWEST_GROUPS <= len(self.levels) <= MOST_GROUPS:
                raise InputError(
                    f"`levels` lists {FEWEST_GROUPS} to {MOST_GROUPS} groups. For two, use `case` and `control`.",
                    "clinical.levels",
                )
        if (self.time is None) != (self.event is None) or (self.event_value is not None and self.event is None):
            raise InputError(
                "A time to an event takes two columns: `time`, to the event or to the last contact, and `event`, "
                "whether it happened.",
                "clinical.time" if self.time is None else "clinical.event",
            )
        if self.change_per_year and (self.outcome is None or self.outcome_weights_from):
            raise InputError(
                "`change_per_year` needs `outcome`, the score that changes, and cannot take `outcome_weights_from`.",
                "clinical.change_per_year",
            )
        if self.case is not None and self.case_at_least is not None:
            raise InputError("Give `case` or `case_at_least`, not both.", "clinical.case")
        if isinstance(self.outcome, list | dict) and not self.outcome:
            raise InputError("The outcome names no column.", "clinical.outcome")
        if isinstance(self.outcome, list) and self.diagnosis is None:
            raise InputError(
                "The weights of a list of outcome columns are learned from the diagnosis. Name the diagnosis, "
                "or give a weight for each column.",
                "clinical.outcome",
            )
        if isinstance(self.outcome, dict):
            weights = self.outcome.values()
            if not all(isinstance(w, int | float | np.number) and np.isfinite(w) for w in weights) or not any(weights):
                raise InputError("Each outcome weight must be a number, and not all may be 0.", "clinical.outcome")
        if self.outcome_weights_from not in (None, "others"):
            raise InputError(
                unknown("`outcome_weights_from`", self.outcome_weights_from, ["others"]), "clinical.outcome"
            )
        if self.outcome_weights_from and not isinstance(self.outcome, list):
            raise InputError("`outcome_weights_from` needs a list of columns as the outcome.", "clinical.outcome")
        if self.ancestry is not None and not (isinstance(self.ancestry, int | np.integer) and 0 <= self.ancestry <= 50):
            raise InputError("`ancestry` is a number of components, from 0 to 50.", "clinical.ancestry")


def gather_values(clinical: Table | None, given: dict[str, Any], n_rows: int | None) -> tuple[Table | None, dict]:
    """Turn roles given as values into columns of a table, so that all roles are names.

    `n_rows` is set where the blocks are arrays: the one case in which rows go by their order.
    """
    names: dict[str, Any] = {}
    parts = []
    for role, value in given.items():
        if value is None:
            continue
        several = role in ("outcome", "covariates")
        if role == "site" and isinstance(value, bool):
            names[role] = None if value else False
        elif isinstance(value, str):
            names[role] = [value] if role == "covariates" else value
        elif role == "outcome" and isinstance(value, Mapping):
            names[role] = dict(value)
        elif several and isinstance(value, list | tuple | pd.Index) and all(isinstance(v, str) for v in value):
            names[role] = list(value)
        else:
            parts.append(part := _as_frame(role, value, n_rows))
            if not several and part.shape[1] != 1:
                raise InputError(f"`{role}` takes one value per subject, not {part.shape[1]}.", f"clinical.{role}")
            names[role] = list(part.columns) if role == "covariates" or part.shape[1] > 1 else part.columns[0]
    if not parts:
        if clinical is None and (named := [role for role, value in names.items() if value]):
            raise InputError(f"`{named[0]}` names a column, but there is no clinical table. Add one.", "clinical")
        return clinical, names
    if clinical is not None:
        raise InputError("With a clinical table, name its columns for the outcome, the diagnosis and every other role.")
    frame = pd.concat(parts, axis=1)
    if any(frame[name].T.drop_duplicates().shape[0] > 1 for name in frame.columns[frame.columns.duplicated()]):
        raise InputError(f"Different values share a name among {listing(frame.columns)}. Rename them.")
    return Table(frame.loc[:, ~frame.columns.duplicated()]), names


def _as_frame(role: str, value: Any, n_rows: int | None) -> pd.DataFrame:
    if n_rows is None and not isinstance(value, pd.Series | pd.DataFrame):
        raise InputError(
            f"`{role}` has no subject IDs, and subjects are never matched by row order. Give a column's name, "
            "or a pandas Series indexed by subject.",
            f"clinical.{role}",
        )
    if np.ndim(value) not in (1, 2):
        raise InputError(f"`{role}` takes a column's name or one value per subject.", f"clinical.{role}")
    frame = pd.DataFrame(value)
    if not all(isinstance(name, str) for name in frame.columns):
        frame.columns = [role] if frame.shape[1] == 1 else [f"{role}_{i + 1}" for i in range(frame.shape[1])]
    if n_rows is None:
        if frame.index.has_duplicates:
            raise InputError(f"`{role}` lists {listing(frame.index[frame.index.duplicated()])} more than once.")
        return frame
    if len(frame) != n_rows:
        raise InputError(f"`{role}` has {len(frame):,} rows, but the blocks have {n_rows:,}.", f"clinical.{role}")
    return frame.reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Clinical:
    """The roles' values, for every row of the table."""

    frame: pd.DataFrame
    items: pd.DataFrame
    """The columns that make the outcome; a diagnosis of two groups, coded, where none is named."""
    covariates: pd.DataFrame
    sites: pd.DataFrame
    """The columns of the centre or scanner, as text."""
    weights: dict[str, float] | None = None
    """None where they are still to be learned."""
    outcome_name: str = ""
    diagnosis: Binary | Groups | None = None
    survival: Survival | None = None
    groups: pd.Series | None = None
    answers: list[str] = field(default_factory=list)
    """The columns of the outcome and the diagnosis, which no block may hold."""
    unanswered: dict[str, list[str]] = field(default_factory=dict)
    """By row: why a model cannot learn from it."""
    later_visits: list[str] = field(default_factory=list)
    """Where the future is predicted: the rows that are not a person's first."""
    timed_by: str = ""
    """For a change per year: where the visits' times come from."""
    conditions: list[Condition] = field(default_factory=list)
    products: Products = field(default_factory=dict)

    def lacking(self, need_outcome: bool) -> dict[str, list[str]]:
        """The rows that cannot be analysed, with all the reasons."""
        reasons = defaultdict(list, {label: list(each) for label, each in self.unanswered.items() if need_outcome})
        for name in self.covariates:
            for label in self.frame.index[self.covariates[name].isna()]:
                reasons[label].append(f"no value for {name} (covariate)")
        outside = {label: [reason] for each in self.conditions for label, reason in each.failing.items()}
        return reasons | outside | {label: [LATER_VISIT] for label in self.later_visits}

    def needing(self, is_absent: pd.Series | np.ndarray, reason: str) -> "Clinical":
        """With this reason for leaving out those rows."""
        more = {label: [*self.unanswered.get(label, []), reason] for label in self.frame.index[is_absent]}
        return replace(self, unanswered=self.unanswered | more)

    def rows(self, subjects: list[str]) -> np.ndarray:
        return self.frame.index.get_indexer(subjects)

    def targets(self, subjects: list[str]) -> dict[str, Target]:
        """What there is to predict for these rows, the headline first. New people may lack a time or an outcome."""
        targets: dict[str, Target] = {}
        if self.survival and not (survival := self.survival.take(self.rows(subjects))).is_lacking().all():
            targets["risk"] = survival
        if self.diagnosis:
            targets["diagnosis"] = self.diagnosis.take(self.rows(subjects))
        items = self.items.loc[subjects]
        if self.outcome_name and items.notna().all(axis=1).any():
            values = (items @ pd.Series(self.weights) if self.weights else items).to_numpy(float)
            targets["outcome"] = Continuous(values, self.outcome_name, targets.get("diagnosis"))
        return targets

    def site_like(self, name: str) -> pd.Series:
        """The column of sites under this name, else the only one, else empty cells."""
        named = [column for column in self.frame if name_key(column) == name_key(name)] or list(self.sites)
        return _as_text(self.frame[named[0]]) if len(named) == 1 else pd.Series(None, self.frame.index, object)

    def refuse_leak(self, frame: pd.DataFrame, where: str) -> None:
        """Stop if `frame`, whose rows are labelled as this table's, holds the answer under its own or another name."""
        if self.answers:
            refuse_leak(self.frame.loc[frame.index, self.answers], frame, where)


def read_clinical(table: Table | None, roles: Roles, labels: Sequence[str], strict: bool = True) -> Clinical:
    """Resolve the roles; `labels` are the rows of a study that has no table."""
    frame = pd.DataFrame(index=pd.Index(labels, name="subject")) if table is None else table.rows.frame
    clinical = Clinical(frame, frame[[]], frame[[]], frame[[]])
    if table is None:
        if roles.where:
            raise InputError("`where` names a column, but there is no clinical table. Add one.", "clinical")
        return clinical
    with blaming("clinical.where"):
        clinical = replace(clinical, conditions=[Condition.read(table, *each) for each in (roles.where or {}).items()])
    if roles.diagnosis is not None:
        clinical = _with_diagnosis(clinical, table, roles, strict)
    with blaming("clinical.outcome"):
        clinical = _with_outcome(clinical, table, roles)
    if roles.change_per_year:
        with blaming("clinical.change_per_year"):
            clinical = _with_change(clinical, table, roles.change_per_year)
    if roles.time is not None and roles.event is not None:
        clinical = _with_event(clinical, table, roles, strict)
    if roles.change_per_year or clinical.survival:
        clinical = replace(clinical, later_visits=later_visits(table.rows))
    frame = clinical.frame
    with blaming("clinical.covariates"):
        covariates = table.find(roles.covariates, patterns=True)
    with blaming("clinical.site"):
        sites = _sites(table, roles.site, covariates, clinical.answers)
    if not strict:  # new people get the covariates of their model, whatever those are called
        sites = [name for name in sites if name not in covariates]
    frame = frame.assign(**{name: _as_text(frame[name]) for name in sites})
    covariates = [name for name in covariates if name not in sites]
    clinical = replace(clinical, frame=frame, covariates=frame[covariates], sites=frame[sites])
    with blaming("clinical.covariates"):
        clinical.refuse_leak(clinical.covariates, "the covariates")
    if roles.groups is not None and name_key(roles.groups) != name_key(table.rows.id_column):
        with blaming("clinical.groups"):
            clinical = replace(clinical, groups=frame[table.find([roles.groups])[0]])
    return clinical


def _with_diagnosis(clinical: Clinical, table: Table, roles: Roles, strict: bool) -> Clinical:
    with blaming("clinical.diagnosis"):
        [column] = table.find([str(roles.diagnosis)])
    cells, labels = clinical.frame[column], table.rows.value_labels.get(column)
    diagnosis = read_diagnosis(cells, roles.case, roles.control, roles.case_at_least, roles.levels, strict, labels)
    return replace(clinical, diagnosis=diagnosis, answers=[column])


def _with_outcome(clinical: Clinical, table: Table, roles: Roles) -> Clinical:
    frame, column = clinical.frame, next(iter(clinical.answers), None)
    named = table.find([roles.outcome]) if isinstance(roles.outcome, str) else None
    if roles.outcome is None or (named == [column] and frame[column].dtype.kind != "f"):
        return _diagnosis_as_outcome(clinical, column) if column else clinical
    items = numeric_items(table, named or list(roles.outcome), patterns=isinstance(roles.outcome, list))
    weights = dict.fromkeys(named, 1.0) if named else None
    if isinstance(roles.outcome, dict):
        if len(roles.outcome) != items.shape[1]:
            raise InputError(f"The outcome names a column twice: {listing(roles.outcome)}.")
        weights = dict(zip(items.columns, map(float, roles.outcome.values()), strict=True))
    if weights is None and column in items:
        raise InputError(f"Weights are learned from {column}, so it cannot be one of the outcome's columns.")
    name = named[0] if named else f"composite of {listing(items.columns, 4)}"
    clinical = replace(clinical, items=items, weights=weights, outcome_name=name)
    if roles.change_per_year:  # The score at the start is no answer, and is often a covariate.
        return clinical
    for name in items:
        clinical = clinical.needing(items[name].isna(), f"no value for {name} (outcome)")
    return replace(clinical, answers=list(dict.fromkeys([*items.columns, *clinical.answers])))


def _diagnosis_as_outcome(clinical: Clinical, column: str) -> Clinical:
    """With no outcome the diagnosis guides the fit, so everyone needs to be in a group."""
    assert clinical.diagnosis
    coded, is_empty = pd.Series(clinical.diagnosis.values, clinical.frame.index), clinical.frame[column].isna()
    clinical = clinical.needing(is_empty, f"no value for {column} (outcome)")
    if isinstance(clinical.diagnosis, Groups):
        return clinical.needing(coded.isna() & ~is_empty, f"in none of the chosen groups of {column}")
    clinical = clinical.needing(coded.isna() & ~is_empty, f"neither case nor control in {column}")
    return replace(clinical, items=coded.to_frame(column), weights={column: 1.0}, outcome_name=column)


def _with_change(clinical: Clinical, table: Table, time: str | bool) -> Clinical:
    slopes, timed_by = change_per_year(table, list(clinical.items), time)
    for name in slopes:
        clinical = clinical.needing(slopes[name].isna(), f"no two values of {name} {SHORTEST_MONTHS} months apart")
    items = slopes.add_suffix(PER_YEAR)
    return replace(
        clinical,
        frame=clinical.frame.assign(**items),
        items=items,
        weights=clinical.weights and {name + PER_YEAR: weight for name, weight in clinical.weights.items()},
        outcome_name=clinical.outcome_name + PER_YEAR,
        answers=[*items, *clinical.answers],
        timed_by=timed_by,
    )


def _with_event(clinical: Clinical, table: Table, roles: Roles, strict: bool) -> Clinical:
    columns = []
    for role in ("time", "event"):
        with blaming(f"clinical.{role}"):
            columns += table.find([getattr(roles, role)])
        clinical = clinical.needing(clinical.frame[columns[-1]].isna(), f"no value for {columns[-1]} ({role})")
    survival = read_event(table, columns[0], columns[1], roles.event_value, strict)
    return replace(clinical, survival=survival, answers=list(dict.fromkeys([*clinical.answers, *columns])))


def _sites(table: Table, site: str | bool | None, covariates: list[str], answers: list[str]) -> list[str]:
    """The stated or recognised columns. One among the covariates is a site too, as its codes make no slope."""
    recognised = [name for name in site_columns(table.rows.frame) if name not in answers]
    if site is None:
        return recognised
    stated = table.find([site]) if isinstance(site, str) else []
    return list(dict.fromkeys([*stated, *(name for name in recognised if name in covariates)]))


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.map(cell_text, na_action="ignore").astype(object)
