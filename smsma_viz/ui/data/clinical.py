"""The set-up's clinical table: its ID, the outcome, the diagnosis, covariates and how it is read."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.discovery.draft import Columns, Draft
from smsma_viz.discovery.roles import guess_classes, levels
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.tables.grid import EXCEL_SUFFIXES, cell_text
from smsma_viz.ui import look
from smsma_viz.ui.data import form
from smsma_viz.ui.data.flow import Flow, start

NONE = "(none)"
CLASS_KEYS = ("case", "case_at_least", "control")
FOLDED = ["groups", "ancestry", "visit_column", "missing", "categorical", "decimal", "sheet"]
WEIGHTS = {
    "As given here": "given",
    "Learned from the diagnosis in every fit": "learned",
    "Learned from subjects outside the study": "others",
}


class ClinicalCard:
    def __init__(self, flow: Flow, draft: Draft) -> None:
        self._flow, self._draft = flow, draft
        self._form = form.Form(flow)
        self._weights_form = form.Form(flow)
        self._weighted: list[str] = []
        self._awaited: tuple[Record, str] | None = None
        """The choices that are being replaced, and the file whose columns are being guessed."""
        self._error, self._weights = look.html(), look.row()
        self._source = self._bind(form.select("Table", 260, 2), "path", self._tables, self._set_table)
        self._identity = [
            self._bind(form.select("Subject ID", 150), "id", self._ids),
            self._bind(form.select("Visit", 130), "visit", self._visits),
        ]
        self._weighting = self._form.bind(form.select("Weights", 260), self._weight_source, self._set_weight_source)
        self._fold = look.Fold("More options", *self._rare())
        self._first, self._roles = look.row(), look.stack()
        self._role_rows = [
            look.row(
                self._bind(form.several("Outcome", 260), "outcome", self._outcome, self._set_outcome), self._weighting
            ),
            self._weights,
            look.row(*self._diagnosis()),
            look.row(self._columns_menu("Covariates", "covariates", "Their effect is removed from every modality.")),
            self._fold.button,
            self._fold.body,
        ]
        self.layout = look.card(look.html(look.heading("Clinical table")), self._first, self._error, self._roles)

    @property
    def _table(self) -> Record:
        return self._draft.clinical

    @property
    def _columns(self) -> Columns:
        return self._flow.review.columns.get("clinical", Columns())

    def refresh(self) -> None:
        self._form.refresh()
        self._refresh_weights()
        look.fill(self._first, self._source, *(self._identity if self._table else []))
        look.fill(self._roles, *(self._role_rows if self._table else []))
        unplaced = "" if self._form.shows_error else self._flow.error_at("clinical", inside=True)
        look.show(self._error, look.paragraph(unplaced, "error"))
        if any(self._flow.error_at(f"clinical.{key}") for key in FOLDED):
            self._fold.set(True)

    def _bind(
        self, widget: Any, key: str, state: Callable[[], dict[str, Any]], edit: Callable[[Any], None] | None = None
    ) -> Any:
        return self._form.bind(widget, state, edit or partial(self._put, key), f"clinical.{key}")

    def _put(self, key: str, value: Any) -> None:
        form.put(self._table, key, value)

    def _columns_menu(self, label: str, key: str, hint: str) -> Any:
        def state() -> dict[str, Any]:
            return form.choices(self._columns.frame, as_list(self._table.get(key, []))) | {"helper_text": hint}

        return self._bind(form.several(label, 260), key, state)

    def _tables(self) -> dict[str, Any]:
        options = {self._flow.short(each.path): each.path.as_posix() for each in self._flow.findings.tables}
        waiting = self._awaited if self._awaited and self._awaited[0] is self._table else None
        return form.labelled(options, waiting[1] if waiting else self._table.get("path"), NONE, self._flow.short)

    def _set_table(self, path: str) -> None:
        if chosen := self._flow.findings.table_at(path):
            self._awaited = self._table, path
            start(self._flow.use_table, chosen)
        else:
            self._draft.clinical = {}

    def _ids(self) -> dict[str, Any]:
        return form.choices(self._columns.header, self._table.get("id", self._columns.id_column))

    def _visits(self) -> dict[str, Any]:
        visit, visits = self._table.get("visit"), self._columns.visits
        state = form.choices(visits, None if visit is None else cell_text(visit), "All visits")
        return state | {"visible": len(visits) > 1 or visit is not None}

    def _outcome(self) -> dict[str, Any]:
        chosen = self._table.get("outcome", [])
        hint = "The score that guides the fit. Pick several for a weighted sum; with none, the diagnosis serves."
        names = [chosen] if isinstance(chosen, str) else list(chosen)
        return form.choices(self._columns.frame.select_dtypes("number"), names) | {"helper_text": hint}

    def _set_outcome(self, names: list[str]) -> None:
        before = self._table.get("outcome")
        if len(names) < 2:
            self._table.pop("outcome_weights_from", None)
            self._put("outcome", names[0] if names else None)
        elif "diagnosis" in self._table and not isinstance(before, dict):
            # Scales differ in range and direction, so a plain sum would be a poor default.
            self._put("outcome", names)
        else:
            self._put("outcome", {name: before.get(name, 1.0) if isinstance(before, dict) else 1.0 for name in names})

    def _weight_source(self) -> dict[str, Any]:
        outcome = self._table.get("outcome")
        source = self._table.get("outcome_weights_from", "learned") if isinstance(outcome, list) else "given"
        return form.labelled(WEIGHTS, source) | {"visible": isinstance(outcome, list | dict)}

    def _set_weight_source(self, source: str) -> None:
        names = list(self._table["outcome"])
        self._put("outcome", dict.fromkeys(names, 1.0) if source == "given" else names)
        self._put("outcome_weights_from", source if source == "others" else None)

    def _refresh_weights(self) -> None:
        outcome = self._table.get("outcome")
        names = list(outcome) if isinstance(outcome, dict) else []
        if names != self._weighted or not names:
            self._weighted, self._weights_form = names, form.Form(self._flow)
            look.fill(self._weights, *map(self._weight, names))
        self._weights_form.refresh()

    def _weight(self, name: str) -> Any:
        def edit(typed: str) -> None:
            self._table["outcome"][name] = form.as_number(typed)

        widget = form.text(f"Weight of {name}", 170, 0)
        return self._weights_form.bind(widget, lambda: {"value": cell_text(self._table["outcome"][name])}, edit)

    def _cells(self) -> pd.Series:
        frame, wanted = self._columns.frame, self._table.get("diagnosis", "")
        try:
            return frame[find_columns([wanted], frame, patterns=False)[0]]
        except InputError:
            return pd.Series([], dtype=object)

    def _diagnosis(self) -> list[Any]:
        def column() -> dict[str, Any]:
            hint = "The groups to tell apart, or a score to cut in two."
            return form.choices(self._columns.frame, self._table.get("diagnosis"), NONE) | {"helper_text": hint}

        def set_column(name: str) -> None:
            for key in CLASS_KEYS:
                self._table.pop(key, None)
            self._put("diagnosis", name)
            self._table.update(guess_classes(self._cells()))

        def classes(key: str, hint: str) -> dict[str, Any]:
            chosen = [cell_text(level) for level in as_list(self._table.get(key, []))]
            by_level = "diagnosis" in self._table and "case_at_least" not in self._table
            return form.choices(levels(self._cells()), chosen) | {"visible": by_level, "helper_text": hint}

        def least() -> dict[str, Any]:
            least = self._table.get("case_at_least")
            return {"visible": least is not None, "value": "" if least is None else cell_text(least)}

        def set_least(typed: str) -> None:
            self._table["case_at_least"] = form.as_number(typed)

        others = "If empty, everyone else."
        return [
            self._bind(form.select("Diagnosis", 220), "diagnosis", column, set_column),
            self._bind(form.several("Cases", 150), "case", partial(classes, "case", "")),
            self._bind(form.several("Controls", 150), "control", partial(classes, "control", others)),
            self._bind(form.text("Cases score at least", 200), "case_at_least", least, set_least),
        ]

    def _rare(self) -> list[Any]:
        def menu(label: str, key: str, names: Callable[[], Iterable[str]], nothing: str, hint: str = "") -> Any:
            def state() -> dict[str, Any]:
                return form.choices(names(), self._table.get(key), nothing) | {"helper_text": hint}

            return self._bind(form.select(label, 260), key, state)

        def ancestry() -> dict[str, Any]:
            hint = "Principal components of the genotypes, added to the covariates."
            counts = {str(count): count for count in range(1, 11)}
            return form.labelled(counts, self._table.get("ancestry") or None, NONE) | {"helper_text": hint}

        def missing() -> dict[str, Any]:
            codes = "; ".join(map(cell_text, self._table.get("missing", [])))
            return {"value": codes, "helper_text": "Besides empty cells, NA and n/a. Such as: -1; 999"}

        def set_missing(text: str) -> None:
            codes = [code.strip() for code in re.split(r";|,(?!\d)", text) if code.strip()]
            self._put("missing", [int(code) if re.fullmatch(r"-?[1-9]\d{0,8}", code) else code for code in codes])

        def sheet() -> dict[str, Any]:
            workbook = self._table.get("path", "").lower().endswith(EXCEL_SUFFIXES)
            hint = "If empty, the first sheet that holds a table."
            return {"value": self._table.get("sheet", ""), "visible": workbook, "helper_text": hint}

        def header() -> list[str]:
            return self._columns.header

        return [
            look.row(
                menu("Families or sites", "groups", header, NONE, "Their subjects stay together in validation."),
                self._bind(form.select("Ancestry components", 260), "ancestry", ancestry),
            ),
            look.row(
                self._bind(form.text("Codes for a missing value", 260), "missing", missing, set_missing),
                self._columns_menu("Columns of codes", "categorical", "Numbers that name a category, such as a site."),
            ),
            look.row(
                menu("Column of visits", "visit_column", header, "Find it by name"),
                menu("Decimal mark", "decimal", lambda: ".,", "Detect it"),
                self._bind(form.text("Sheet", 260), "sheet", sheet),
            ),
        ]
