"""Guesses of what a table's columns are, from their names and values."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.discovery.contents import TableFile
from smsma_viz.tables.cells import level_key
from smsma_viz.tables.grid import cell_text, name_key
from smsma_viz.tables.ids import pair_ids

MOST_LEVELS = 8
FEWEST_IN_A_FAMILY = 5
COMPLETE_SHARE = 0.9

# Each is a word of a column's name; earlier ones are preferred.
DIAGNOSES = ["dx", "diagnos[a-z]*", "diag", "case", "group", "gruppe", "groupe", "grupo", "disease", "status"]
OUTCOMES = [
    *(
        "outcome",
        "cdr[_-]?(so?b|sum)",
        "adas[a-z]*",
        "mmse",
        "moca",
        "nihss",
        "updrs",
        "edss",
        "pasat",
        "sdmt",
        "panss",
    ),
    *("hamd", "madrs", "bdi", "ados", "mrs", "rankin", "severity", "score"),
]
AGES = ["age", "alter", "edad"]
SEXES = ["sex", "sexe", "sexo", "gender", "ptgender", "geschlecht"]
BACKGROUND = [AGES, SEXES, ["bmi"], ["education", "educ", "pteducat"]]
# Each is a whole level, as "normal pressure hydrocephalus" is no control and "no dementia" no case.
CASES = [
    *("ad", r"(probable )?alzheimer\S*( disease| dementia)?", "dement(ia|ed)", "cases?", "patients?", "pd"),
    *(r"parkinson\S*( disease)?", "ms|multiple sclerosis", "scz|sz|schizophrenia", "mdd", "asd", "affected"),
    "mci|mild cognitive impairment",
]
CONTROLS = [
    *("cn|nc|hc|nl|cu|ctl|ctrl", "((healthy|normal) )?([ck]ontrol(s|es?|len?)?|volunteers?)", "t[eé]moins?"),
    *("healthy|gesund", "(cognitively )?(normal|unimpaired)", "non?[ -]?dement(ia|ed)", "0", "n", "false"),
]
BASELINES = ["bl", "baseline", "sc", "screening"]


def overlap(ids: Sequence[str], spellings: Sequence[Sequence[str]]) -> int:
    """How many of `ids` a source has; 0 if they cannot be told apart."""
    try:
        return len(pair_ids(ids, spellings).found) if ids and spellings else 0
    except InputError:
        return 0


def guess_id(table: TableFile, sources: Sequence[list[list[str]]]) -> tuple[str | None, int]:
    """The column whose values are the sources' IDs, and how many of those it has.

    The likeliest column by name stands unless another does twice as well, as row numbers match some IDs by chance.
    """
    reach = {name: max((overlap(ids, each) for each in sources), default=0) for name, ids in table.keys.items()}
    best = max(reach.values(), default=0)
    fitting = (name for name, count in reach.items() if 2 * count >= best)
    chosen = next(fitting if best > MOST_LEVELS else iter(reach), None)
    return chosen, reach.get(chosen or "", 0)


def named(columns: Iterable[str], words: Sequence[str]) -> list[str]:
    """The columns with one of these words in their name: by word, and the plainest name first."""
    keys = {column: name_key(column) for column in sorted(columns, key=len)}
    found = (name for word in words for name, key in keys.items() if re.search(f"(?<![a-z]){word}(?![a-z])", key))
    return list(dict.fromkeys(found))


def levels(cells: pd.Series) -> list[str]:
    return [cell_text(level) for level in sorted(cells.dropna().unique())]


def guess_classes(cells: pd.Series) -> Record:
    """`case` and `control`, or `case_at_least` for a scale. Empty where only the user can tell."""
    found = {level_key(level): level for level in levels(cells)}
    if len(found) > MOST_LEVELS and cells.dtype.kind == "f":
        return {"case_at_least": float(cells[cells > cells.min()].quantile(0.5, interpolation="lower"))}
    case, control = (
        next((found[key] for name in names for key in found if re.fullmatch(name, key)), None)
        for names in (CASES, CONTROLS)
    )
    if control is not None and len(found) == 2:
        return {"case": [level for level in found.values() if level != control]}
    if case is None:
        return {}
    return {"case": [case]} | ({} if control is None else {"control": [control]})


def guess_roles(frame: pd.DataFrame) -> Record:
    """The diagnosis with its classes, the outcome and the covariates, as keys of [clinical]."""
    roles: Record = {}
    classes = []
    for name in named(frame, DIAGNOSES):
        if 2 <= frame[name].nunique() <= MOST_LEVELS and (guessed := guess_classes(frame[name])):
            roles = {"diagnosis": name} | guessed
            is_case = frame[name].map(cell_text).isin(guessed["case"])
            classes = [frame[is_case], frame[~is_case & frame[name].notna()]]
            break
    for name in named(frame.select_dtypes("number"), OUTCOMES):
        # A test that only patients took would leave no controls.
        if frame[name].nunique() > 2 and all(rows[name].count() > 1 for rows in classes):
            roles["outcome"] = name
            frame = frame[frame[name].notna()]
            break
    # A subject who lacks a covariate is left out, so a patchy one is the user's to choose.
    complete = [name for name in background(frame, [AGES, SEXES]) if frame[name].notna().mean() >= COMPLETE_SHARE]
    return roles | ({"covariates": complete} if complete else {})


def background(frame: pd.DataFrame, kinds: Sequence[Sequence[str]] = BACKGROUND) -> list[str]:
    """One column for each of age, sex and the like, where it varies."""
    varied = ([name for name in named(frame, words) if frame[name].nunique() > 1] for words in kinds)
    return [names[0] for names in varied if names]


def guess_baseline(visits: Iterable[str]) -> str:
    """The first visit: one that is named so, or else the one with the least number."""

    def order(visit: str) -> tuple[int, list[int], str]:
        key = level_key(visit).removeprefix("ses-")
        place = BASELINES.index(key) if key in BASELINES else len(BASELINES) + (not key)
        return place, [int(number) for number in re.findall(r"\d{1,9}", key)], key

    return min(visits, key=order)


def families(columns: Iterable[str]) -> dict[str, int]:
    """Patterns such as ``cca_*`` for runs of numbered columns, with their sizes."""
    names = list(columns)
    keys = list(map(name_key, names))
    stems = Counter(found[1] for name in names if (found := re.fullmatch(r"([^*?[]*[^\d*?[])\d+", name)))
    return {
        f"{stem}*": count
        for stem, count in stems.most_common(MOST_LEVELS)
        if count >= FEWEST_IN_A_FAMILY and count == len(fnmatch.filter(keys, f"{name_key(stem)}*"))
    }
