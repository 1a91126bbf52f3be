"""The diagnosis as 0 and 1, and the weights of a composite outcome learned from it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.tables.cells import level_key
from smsma_viz.tables.grid import cell_text
from smsma_viz.tables.ids import Ids, weigh_ids

Levels = str | float | Sequence[str | float]
YES_AND_NO = {"1": "0", "true": "false", "y": "n", "dead": "alive", "died": "alive", "deceased": "alive"}
STRETCH = 32  # Items this wide leave the usual ridge just enough to keep weights finite under separation.
FEWEST_PER_CLASS = 5


def code_diagnosis(
    cells: pd.Series,
    case: Levels | None = None,
    control: Levels | None = None,
    case_at_least: float | None = None,
    strict: bool = True,
    labels: Mapping[float, str] | None = None,
) -> tuple[pd.Series, str, str]:
    """1 for a case, 0 for a control and NaN for anyone else, with the names of the two classes.

    Unless `strict`, a level need not occur, as among new patients. Where the file has `labels` for its numbers,
    a level may be named by either, and the labels alone can imply the case.
    """
    labels = labels or {}
    cells = _as_stored(cells, labels) if labels and case_at_least is not None else with_labels(cells, labels)
    name, levels = cells.name, sorted(cells.dropna().unique())
    spelled = [cell_text(level) for level in levels]
    if case_at_least is not None:
        if cells.dtype.kind != "f":
            raise InputError(f"`case_at_least` needs numbers, but {name} holds text. Use `case`.", "clinical.case")
        cases = [level for level in levels if level >= case_at_least]
        names = [f"{name} ≥ {case_at_least:g}", f"{name} < {case_at_least:g}"]
    else:
        if case is None:
            case = implied_case(levels)
        if case is None and strict:
            raise InputError(
                f"Say with `case` which value of {name} marks a case: {listing(spelled)}.", "clinical.case"
            )
        cases = [] if case is None else levels_among(cells, case, labels, strict, "clinical.case")
        names = [_class_name(name, cases), ""]
    controls = [level for level in levels if level not in cases]
    if control is not None:
        controls = levels_among(cells, control, labels, strict, "clinical.control")
        if both := set(cases) & set(controls):
            raise InputError(f"{listing(map(cell_text, both))} cannot be both case and control.", "clinical.control")
    if control is not None or case_at_least is None:
        names[1] = _class_name(name, controls)
    coded = np.select([cells.isin(cases), cells.isin(controls)], [1.0, 0.0], np.nan)
    return pd.Series(coded, index=cells.index), names[0], names[1]


def with_labels(cells: pd.Series, labels: Mapping[float, str]) -> pd.Series:
    """As SPSS or Stata shows them."""
    if not labels or cells.dtype.kind != "f":
        return cells
    return cells.map(lambda code: labels.get(code, cell_text(code)), na_action="ignore").astype(object)


def implied_case(levels: list) -> str | None:
    """The level that means yes, if these are only yes and no."""
    keys = set(map(level_key, levels))
    return next((yes for yes, no in YES_AND_NO.items() if yes in keys and keys <= {yes, no}), None)


def levels_among(cells: pd.Series, wanted: Levels, labels: Mapping[float, str], strict: bool, field: str) -> list:
    """The column's own spellings of the wanted levels, in their order."""
    levels, found = sorted(cells.dropna().unique()), []
    for level in as_list(wanted):
        keys = {level_key(level), *([str(int(level))] if isinstance(level, bool) else [])}
        keys |= {level_key(label) for code, label in labels.items() if cell_text(code) in keys}
        same = [level] if level in levels else [other for other in levels if level_key(other) in keys]
        if strict and not same:
            raise InputError(unknown(f"value of {cells.name}", level, list(map(cell_text, levels))), field)
        found += same
    return found


def _as_stored(cells: pd.Series, labels: Mapping[float, str]) -> pd.Series:
    """The numbers behind a column that SPSS or Stata shows as labels."""
    if cells.dtype.kind == "f" or len(set(labels.values())) < len(labels):
        return cells
    codes = {label: code for code, label in labels.items()}
    return cells.map(lambda cell: codes.get(cell, cell)).astype(float)


def _class_name(column: object, levels: list) -> str:
    if len(levels) > 3:
        return f"other {column}"
    text = " or ".join(map(cell_text, levels))
    return text if all(isinstance(level, str) for level in levels) else f"{column} = {text}"


def outcome_weights(
    table: Table,
    columns: Sequence[str],
    diagnosis: str,
    case: Levels | None = None,
    exclude: Iterable[str] = (),
    *,
    control: Levels | None = None,
    case_at_least: float | None = None,
) -> dict[str, float]:
    """Weights for a composite outcome: the logistic regression of the diagnosis on `columns`.

    Parameters
    ----------
    exclude
        The subjects of the analysis. They, and their other visits, take no part.

    Returns
    -------
    dict
        A weight per column, on the column's own scale. A slight ridge keeps them finite under separation.
    """
    from sklearn.linear_model import LogisticRegression

    frame, people = table.rows.frame, pd.Series(table.rows.people)
    items = numeric_items(table, columns)
    [column] = table.find([diagnosis])
    coded = code_diagnosis(frame[column], case, control, case_at_least, labels=table.rows.value_labels.get(column))[0]
    excluded = list(dict.fromkeys(map(str, exclude)))
    analysed = set(people[frame.index.isin(excluded)])
    if others := sorted(set(excluded) - set(frame.index)):
        distinct = sorted(set(people))
        pairing = weigh_ids(Ids(distinct), [Ids(others)])
        if pairing.clash:
            raise InputError(pairing.clash)
        analysed |= {distinct[place] for place, _ in pairing.pairs}
    usable = ~people.isin(analysed).to_numpy() & coded.notna().to_numpy() & items.notna().all(axis=1).to_numpy()
    values, classes = items[usable].to_numpy(), coded[usable].to_numpy()
    n_cases, n_controls = int(classes.sum()), int((1 - classes).sum())
    if min(n_cases, n_controls) < FEWEST_PER_CLASS:
        raise InputError(
            f"Outside the analysis, {table.name} has {n_cases} cases and {n_controls} controls with all of "
            f"{listing(items.columns)}; learning weights takes {FEWEST_PER_CLASS} of each. Give the weights yourself, "
            "or leave out `outcome_weights_from` to learn them in every fit.",
            "clinical.outcome",
        )
    spread = values.std(axis=0) / STRETCH
    spread[spread == 0] = 1
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit((values - values.mean(0)) / spread, classes)
    return dict(zip(items.columns, (model.coef_[0] / spread).tolist(), strict=True))


def numeric_items(table: Table, columns: Sequence[str], patterns: bool = True) -> pd.DataFrame:
    items = table.rows.frame[table.find(columns, patterns)]
    labels = table.rows.value_labels
    items = items.assign(**{name: _as_stored(items[name], labels[name]) for name in items if name in labels})
    if text := [name for name in items if items[name].dtype.kind != "f"]:
        raise InputError(
            f"The outcome needs numbers, but {listing(text)} holds text. A column of groups goes under `diagnosis`.",
            "clinical.outcome",
        )
    return items
