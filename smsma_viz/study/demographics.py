"""The table of who was studied, in which no cell describes, or gives away, a small group."""

import numpy as np
import pandas as pd

from smsma_viz.core.privacy import LEAST_GROUP, is_small, people_of, rare_features
from smsma_viz.study.matching import Matching
from smsma_viz.tables.grid import cell_text, name_key

DEMOGRAPHICS = {"age", "sex", "gender", "ptgender", "education", "pteducat", "apoe4", "handedness", "site"}
MOST_LEVELS = 8
MOST_VARIABLES = 25
HIDDEN = "hidden"
RARE_LEVELS = "other"


def demographics(matching: Matching, subjects: list[str]) -> tuple[list[str], list[list[str]]] | None:
    """The header and the rows, by diagnosis; None where there is nothing to describe."""
    clinical = matching.clinical
    frame = clinical.frame.loc[subjects]
    usual = [name for name in frame if name_key(name) in DEMOGRAPHICS]
    outcome = [name for name in clinical.items if _is_measure(frame[name])]
    names = list(dict.fromkeys([*usual, *clinical.covariates, *outcome]))[:MOST_VARIABLES]
    if not names:
        return None
    people = people_of(matching.groups[clinical.rows(subjects)])
    groups = {"All": np.ones(len(frame), bool)}
    if clinical.diagnosis:
        coded = clinical.diagnosis.values[clinical.rows(subjects)]
        groups = {name: coded == code for name, code in clinical.diagnosis.listed_groups.items()}
        groups |= {"Neither" if len(groups) == 2 else "None of these": np.isnan(coded)} if np.isnan(coded).any() else {}
    rows = [["Number", *(f"{inside.sum():,}" for inside in groups.values())]]
    for name in names:
        values = frame[name]
        if _is_measure(values):
            rows.append([f"{name}, mean (SD)", *(_mean(values[each], people[each]) for each in groups.values())])
        elif values.nunique() <= MOST_LEVELS:
            levels = _levels(values, people)
            columns = [_shares([has & each for has in levels.values()], people) for each in groups.values()]
            rows += [[f"{name}: {level}", *cells] for level, *cells in zip(levels, *columns, strict=True)]
    return ["", *groups], rows


def _is_measure(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and values.nunique() > 2


def _mean(values: pd.Series, people: np.ndarray) -> str:
    if not values.count():
        return "–"
    if rare_features(values.to_numpy()[None], np.arange(len(values)), people)[0]:
        return HIDDEN
    digits = ",.1f" if values.std() >= 1 else ".3g"
    return f"{values.mean():{digits}} ({values.std():{digits}})"


def _levels(values: pd.Series, people: np.ndarray) -> dict[str, np.ndarray]:
    """Who has each level. Rare ones are merged, as even their names are somebody's values."""
    levels: dict[str, np.ndarray] = {}
    for level in sorted(values.dropna().unique()):
        has = (values == level).to_numpy(bool)
        name = RARE_LEVELS if is_small(people[has]) else cell_text(level)
        levels[name] = levels.get(name, has) | has
    return dict(sorted(levels.items(), key=lambda item: item[0] == RARE_LEVELS))


def _shares(levels: list[np.ndarray], people: np.ndarray) -> list[str]:
    """Small cells are hidden, and so is the next smallest where the total would give them away."""
    counts = np.array([has.sum() for has in levels], int)
    if not counts.any():
        return ["–"] * len(levels)
    sizes = np.array([len(np.unique(people[has])) for has in levels])
    hidden = (sizes > 0) & (sizes < LEAST_GROUP)
    if sizes.sum() < LEAST_GROUP:
        hidden[:] = True
    elif 0 < sizes[hidden].sum() < LEAST_GROUP:
        hidden[np.where(sizes < LEAST_GROUP, np.inf, sizes).argmin()] = True
    return [
        HIDDEN if hide else f"{count:,} ({count / counts.sum():.0%})"
        for count, hide in zip(counts, hidden, strict=True)
    ]
