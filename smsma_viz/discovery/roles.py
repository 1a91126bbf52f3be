"""Guesses of what a table's columns are, from their names and values."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from smsma_viz.core.privacy import LEAST_GROUP
from smsma_viz.core.records import Record
from smsma_viz.discovery.contents import TableFile
from smsma_viz.discovery.events import event_columns, guess_event
from smsma_viz.study.diagnosis import CONTROLS, FEWEST_GROUPS, MOST_GROUPS, in_order
from smsma_viz.tables.cells import level_key
from smsma_viz.tables.evidence import CLOSE, rank_id_columns
from smsma_viz.tables.grid import cell_text, name_key
from smsma_viz.tables.key_columns import sounds_like_id

COMPLETE_SHARE = 0.9
MOST, FEW = 0.5, 0.2
"""Shares of a group that have a score."""
EVEN_RATIO = 0.75

# Each is a word of a column's name; earlier ones are preferred.
DIAGNOSES = ["dx", "diagnos[a-z]*", "diag", "case", "gruppe", "groupe", "grupo", "disease", "affection"]
# These are whole names, as an age group or a marital status is no diagnosis.
OTHER_DIAGNOSES = re.compile(
    r"((study|research|clinical|patient|subject|participant|cognitive)[_.]?)?(group|status)|pheno(type|1)?|subtype"
    r"|autism|asd|adhd|dementia|schizophrenia|depression|epilepsy"
)
OUTCOMES = [
    *("outcome", "cdr[_-]?(so?b|sum)", "adas[a-z]*", "mmse", "moca", "nihss", "updrs", "edss", "pasat", "sdmt"),
    *("panss", "hamd", "madrs", "bdi", "ados", "mrs", "rankin", "severity", "score"),
]
PATIENTS_TESTS = ["ados", "adi", "panss", "updrs", "edss", "nihss"]
"""Given to those who have the disorder, and seldom to anyone else."""
AGES = ["age", "alter", "edad"]
SEXES = ["sex", "sexe", "sexo", "gender", "ptgender", "geschlecht"]
OTHER_AGES = re.compile(r"onset|diagnos|death|dx|group")
# Each is a whole level, as "no dementia" is no case.
CASES = [
    *("ad", r"(probable )?alzheimer\S*( disease| dementia)?", "dement(ia|ed)", "cases?", "patients?", "pd"),
    *(r"parkinson\S*( disease)?", "ms|multiple sclerosis", "scz|sz|schizophrenia", "mdd", "affected"),
    "asd|autism",
    "mci|mild cognitive impairment",
]
NO_GROUP = re.compile(r"-\d+|9+|others?|unknown|unclear|uncertain|undetermined|unclassified|pending|excluded|\?+")


def guess_id(table: TableFile, sources: Sequence[list[list[str]]]) -> tuple[str | None, int]:
    """The column whose values are the sources' IDs, and how many of those it has.

    A running number, a chance match or a column that ties with another is not proposed: matching then asks.
    """
    fits = rank_id_columns(table.keys, sources)
    if not fits:
        return None, 0
    best = fits[0]
    meant = sounds_like_id(best.column) or best.column == next(iter(table.keys))
    in_bulk = best.n_paired >= CLOSE * min(len(best.ours.entries), len(best.theirs.entries))
    if not (meant or in_bulk):
        return None, 0
    sure = not best.ours.doubtful and not any(fit.tied for fit in fits)
    return best.column if sure else None, best.n_paired


def named(columns: Iterable[str], words: Sequence[str]) -> list[str]:
    """The columns with one of these words in their name: by word, and the plainest name first."""
    keys = {column: name_key(column) for column in sorted(columns, key=len)}
    found = (name for word in words for name, key in keys.items() if re.search(f"(?<![a-z]){word}(?![a-z])", key))
    return list(dict.fromkeys(found))


def diagnosis_columns(columns: Iterable[str]) -> list[str]:
    names = list(columns)
    return [*named(names, DIAGNOSES), *(name for name in names if OTHER_DIAGNOSES.fullmatch(name_key(name)))]


def role_columns(columns: Sequence[str]) -> list[str]:
    """The columns that sound like a diagnosis, an outcome or a covariate, and so are no features."""
    return [*diagnosis_columns(columns), *named(columns, [*OUTCOMES, *AGES, *SEXES]), *event_columns(list(columns))]


def levels(cells: pd.Series) -> list[str]:
    return [cell_text(level) for level in sorted(cells.dropna().unique())]


def guess_classes(cells: pd.Series) -> Record:
    """`levels` where three or more groups are large enough to tell apart; else `guess_two_classes`."""
    sizes = cells.value_counts()
    named = [level for level in in_order(cells) if not NO_GROUP.fullmatch(level_key(level))]
    large = [cell_text(level) for level in named if sizes[level] >= LEAST_GROUP]
    return {"levels": large} if len(large) >= FEWEST_GROUPS and len(named) <= MOST_GROUPS else guess_two_classes(cells)


def guess_two_classes(cells: pd.Series) -> Record:
    """`case` and `control`, or `case_at_least` for a scale. Empty where only the user can tell."""
    found = {level_key(level): level for level in levels(cells)}
    if len(found) > MOST_GROUPS and cells.dtype.kind == "f":
        return {"case_at_least": float(cells[cells > cells.min()].quantile(0.5, interpolation="lower"))}
    case, control = (
        next((found[key] for name in names for key in found if re.fullmatch(name, key)), None)
        for names in (CASES, CONTROLS)
    )
    if control == "0" and "1" not in found:  # of other codes, 0 may as well mean "not known"
        return {}
    if control is not None and len(found) == 2:
        return {"case": [level for level in found.values() if level != control]}
    if case is None:
        return {}
    return {"case": [case]} | ({} if control is None else {"control": [control]})


def guess_roles(frame: pd.DataFrame) -> Record:
    """The diagnosis with its classes, any event, the outcome and the covariates, as keys of [clinical]."""
    roles: Record = {}
    groups = [frame]
    candidates = groupings(frame)
    if candidates:
        groups = [rows for _, rows in frame.groupby(candidates[0]) if len(rows) > 1] or groups
    for name in candidates:
        if guessed := _coded_classes(frame, name) or guess_classes(frame[name]):
            roles = {"diagnosis": name} | guessed
            spelled = frame[name].dropna().map(cell_text)
            keys = spelled.isin(guessed["case"]) if "case" in guessed else spelled[spelled.isin(guessed["levels"])]
            groups = [rows for _, rows in frame.groupby(keys)]
            break
    roles |= guess_event(frame)
    for name in named(frame.select_dtypes("number"), OUTCOMES):
        # Those who lack the outcome are left out, so a test that mostly patients took would leave few controls.
        shares = [rows[name].notna().mean() for rows in groups]
        if frame[name].nunique() > 2 and min(shares) >= max(MOST, EVEN_RATIO * max(shares)):
            roles["outcome"] = name
            frame = frame[frame[name].notna()]
            break
    # A subject who lacks a covariate is left out, so a patchy one is the user's to choose.
    complete = [name for name in frame if frame[name].notna().mean() >= COMPLETE_SHARE]
    usable = [name for name in complete if not OTHER_AGES.search(name_key(name))]
    kinds = ([name for name in named(usable, words) if frame[name].nunique() > 1] for words in (AGES, SEXES))
    covariates = [names[0] for names in kinds if names]
    return roles | ({"covariates": covariates} if covariates else {})


def groupings(frame: pd.DataFrame) -> list[str]:
    """The columns that could be the diagnosis, the likeliest first."""
    return [name for name in diagnosis_columns(frame) if 2 <= frame[name].nunique() <= MOST_GROUPS]


def _coded_classes(frame: pd.DataFrame, name: str) -> Record:
    """Which of the codes 1 and 2 is the case, where the table shows it: PLINK's is 2, and ABIDE's is 1."""
    codes = set(levels(frame[name]))
    if {"1", "2"} <= codes <= {"1", "2", "0", "-9"} and {"FID", "#FID"} & set(frame):
        return {"case": ["2"], "control": ["1"]}
    if len(codes) == 2 and frame[name].dtype.kind == "f":
        tested = frame[named(frame, PATIENTS_TESTS)].notna().groupby(frame[name]).mean()
        patients = {shares.idxmax() for _, shares in tested.items() if shares.max() >= MOST and shares.min() < FEW}
        if len(patients) == 1:
            return {"case": [cell_text(patients.pop())]}
    return {}
