"""A column of groups as a target: cases against controls, or three or more groups."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.study.composite import Levels, code_diagnosis, implied_case, levels_among, with_labels
from smsma_viz.tables.cells import level_key
from smsma_viz.tables.grid import cell_text
from smsma_viz.targets.binary import LEAST_PER_CLASS, Binary
from smsma_viz.targets.groups import Groups
from smsma_viz.targets.target import AGAINST

FEWEST_GROUPS, MOST_GROUPS = 3, 8
# Each is a whole level, as "normal pressure hydrocephalus" is no control.
CONTROLS = [
    "cn|nc|hc|nl|cu|ctl|ctrl|td|unaffected",
    "((healthy|normal) )?([ck]ontrol(s|es?|len?)?|volunteers?)",
    "t[eé]moins?",
    *("healthy|gesund", "(cognitively )?(normal|unimpaired)", "non?[ -]?dement(ia|ed)", "0", "n", "false"),
]
STAGES = [
    "|".join([*CONTROLS, "none"]),
    "smc|scd|sci",
    "emci|early mci|very mild",
    "[as]?mci|mild( cognitive impairment)?|prodromal|low|early",
    "[lp]mci|late mci|moderate|medium|intermediate",
    ".*",
]
"""Groups are listed by the first of these that they fit, and then as their values sort."""


def read_diagnosis(
    cells: pd.Series,
    case: Levels | None,
    control: Levels | None,
    case_at_least: float | None,
    levels: Sequence[str | float] | None,
    strict: bool,
    labels: Mapping[float, str] | None,
) -> Binary | Groups:
    """For every row. Unless `strict`, a level need not occur, as among new patients."""
    shown = with_labels(cells, labels or {})
    found = in_order(shown, labels)
    if levels is None:
        is_open = case is None and control is None and case_at_least is None and implied_case(found) is None
        if not is_open or len(found) > MOST_GROUPS or (strict and len(found) < FEWEST_GROUPS):
            coded, *names = code_diagnosis(cells, case, control, case_at_least, strict, labels)
            return Binary(coded.to_numpy(), AGAINST.join(names), *names)
    else:
        found = levels_among(shown, levels, labels or {}, strict, "clinical.levels")
        if len(set(found)) < len(found):
            raise InputError(f"`levels` names a group twice: {listing(map(cell_text, levels))}.", "clinical.levels")
    codes = shown.map({level: place for place, level in enumerate(found)}).to_numpy(float)
    return Groups(codes, str(cells.name), tuple(map(cell_text, found)))


def in_order(cells: pd.Series, labels: Mapping[float, str] | None = None) -> list:
    """The values that occur: by their codes where the file has any, else from the healthy to the ill."""
    found = sorted(cells.dropna().unique())
    if cells.dtype.kind == "f":
        return found
    codes = {label: code for code, label in (labels or {}).items()}

    def stage(level: str) -> int:
        return next(place for place, names in enumerate(STAGES) if re.fullmatch(names, level_key(level), re.DOTALL))

    return sorted(found, key=lambda level: (codes.get(level, np.inf), stage(level)))


def without_empty_groups(diagnosis: Groups, rows: np.ndarray) -> Groups:
    """Without the groups that none of these rows is in, if enough are left."""
    present = [name for name, count in diagnosis.take(rows).counts().items() if count]
    return diagnosis.with_levels(present, str) if len(present) >= FEWEST_GROUPS else diagnosis


def check_groups(diagnosis: Binary | Groups, subjects: list[str]) -> None:
    """Stop where a group has too few of these subjects, who are the target's rows."""
    for name, code in diagnosis.listed_groups.items():
        members = [subject for subject, own in zip(subjects, diagnosis.values, strict=True) if own == code]
        start = f"The {len(subjects):,} subjects who can be analysed include"
        if isinstance(diagnosis, Groups) and len(members) < LEAST_PER_CLASS:
            who = f"only {listing(members)}" if members else "nobody"
            raise InputError(
                f"{start} {who} with {diagnosis.name} = {name}, and a group takes at least {LEAST_PER_CLASS}. "
                "List the groups to tell apart with `levels`, or name one as the `case`.",
                "clinical.diagnosis",
            )
        if len(members) < 2:
            role = "case" if code else "control"
            who = f"only one {role} ({name}): {members[0]}" if members else f"no {role}s ({name or 'none'})"
            raise InputError(
                f"{start} {who}. Telling groups apart takes at least two of each. Choose another case level, an "
                "outcome that both groups have, or no diagnosis.",
                "clinical.diagnosis",
            )
