"""The set-up's clinical table: its ID, the outcome, the diagnosis, covariates and how it is read."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.discovery.draft import Draft
from smsma_viz.discovery.events import guess_time, unclear_values
from smsma_viz.discovery.roles import guess_classes, guess_two_classes, levels
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.modalities.finder import Outline
from smsma_viz.study.course import is_time_column
from smsma_viz.study.diagnosis import FEWEST_GROUPS, MOST_GROUPS
from smsma_viz.study.terms import possible_terms
from smsma_viz.tables.grid import EXCEL_SUFFIXES, cell_text
from smsma_viz.ui import kit
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.form import Form

NONE = "(none)"
TWO_CLASS_KEYS = ("case", "case_at_least", "control")
EVENT_KEYS = ("event", "event_value", "time")
COMPARISONS = {"All the groups": "groups", "Cases with controls": "cases"}
WEIGHTS = {
    "As given here": "given",
    "Learned from the diagnosis in every fit": "learned",
    "Learned from subjects outside the study": "others",
}
ANCESTRY = {"None": 0} | {str(count): count for count in range(1, 11)}
HINTS = {
    "outcome": "The score that guides the fit. Pick several for a weighted sum; with none, the diagnosis serves.",
    "diagnosis": "The groups to tell apart, or a score to cut in two.",
    "levels": "In their order. If empty, all.",
    "event": "Whether it happened, such as conversion.",
    "time": "To the event, or else to the last contact.",
    "control": "If empty, everyone else.",
    "covariates": "Their effect is removed from every modality.",
    "site": "The centre or scanner. Its effect is removed too.",
    "groups": "Their subjects stay together in validation.",
    "where": "A column that marks the subgroup to analyse, such as the diagnosis.",
    "ancestry": "Principal components of the genotypes, added to the covariates.",
    "missing": "Besides empty cells, NA and n/a. Such as: -1; 999",
    "keep_codes": "Elsewhere, a code such as -9999 counts as missing if it lies far from the other values.",
    "categorical": "Numbers that name a category, such as a genotype.",
    "sheet": "If empty, the first sheet that holds a table.",
}


class ClinicalCard(Form):
    def __init__(self, flow: Flow, draft: Draft) -> None:
        super().__init__(flow, lambda: draft.clinical, "clinical", HINTS)
        self._draft = draft
        self._awaited: tuple[Record, str] | None = None
        """The choices that are being replaced, and the file whose columns are being guessed."""
        self._kept_values, self._kept_row = Form(flow, dict), kit.row()
        self.follow(lambda: (list(self.table.get("where", {})),), self._make_kept_values)
        self._weights, self._weight_row = Form(flow, dict), kit.row()
        self.follow(lambda: (self._weighted(),), self._make_weights)
        source = self.menu(
            "Table", "path", self._tables, NONE, width=260, grow=2, value=self._path, edit=self._set_table
        )
        ids = self.menu(
            "Subject ID", "id", self._header, value=lambda: self.table.get("id", self._columns.id_column) or ""
        )
        visit = self.menu("Visit", "visit", lambda: self._columns.visits, "All visits", width=130, value=self._visit)
        self.bind(visit, visible=lambda: len(self._columns.visits) > 1 or "visit" in self.table)
        roles = [self._outcome(), self._weight_row, self._diagnosis(), self._event()]
        roles.append(kit.row(self.several("Covariates", "covariates", self._covariates, width=260)))
        n_usual = len(self.fields)
        self._fold = kit.Fold("More options", *self._rare())
        self._folded, self._error = self.fields[n_usual:], kit.Text(kind="error")
        first, rest = kit.row(), kit.stack()

        def arrange(has_table: bool) -> None:
            kit.fill(first, *([source, ids, visit] if has_table else [source]))
            kit.fill(rest, *([*roles, self._fold.button, self._fold.body] if has_table else []))

        self.follow(lambda: (bool(self.table),), arrange)
        self.layout = kit.card(kit.heading("Clinical table"), first, self._error, rest, gap=12)

    def refresh(self) -> None:
        super().refresh()
        self._weights.refresh()
        self._kept_values.refresh()
        is_placed = any(each.error_state and each.visible for each in self.fields)
        self._error.text = "" if is_placed else self.state.error_at("clinical", inside=True)
        if any(each.error_state for each in self._folded):
            self._fold.set(True)

    @property
    def _columns(self) -> Outline:
        return self.state.review.columns.get("clinical", Outline())

    def _header(self) -> list[str]:
        return self._columns.header

    def _names(self) -> list[str]:
        return list(self._columns.frame)

    def _kept(self) -> dict[str, str]:
        return {"All columns": "*"} | {name: name for name in self._names()}

    def _covariates(self) -> list[str]:
        carried = (name for outline in self.state.review.columns.values() for name in outline.covariates)
        chosen = [name for name in self.table.get("covariates", []) if name in self._columns.frame]
        return [*carried, *self._names(), *possible_terms(self._columns.frame[chosen])]

    def _visit(self) -> str:
        return cell_text(self.table.get("visit", ""))

    def _tables(self) -> dict[str, str]:
        return {self.state.short(each.path): each.path.as_posix() for each in self.state.findings.tables}

    def _path(self) -> str:
        return self._awaited[1] if self._awaited and self._awaited[0] is self.table else self.table.get("path", "")

    def _set_table(self, path: str) -> None:
        if chosen := self.state.findings.table_at(path):
            self._awaited = self.table, path
            kit.soon(self.state.use_table, chosen)
        else:
            self._draft.clinical = {}

    def _outcome(self) -> Any:
        def names() -> list[str]:
            chosen = self.table.get("outcome", [])
            return [chosen] if isinstance(chosen, str) else list(chosen)

        def set_names(names: list[str]) -> None:
            before = self.table.get("outcome")
            self.put("covariates", [name for name in self.table.get("covariates", []) if name not in names])
            if len(names) < 2:
                self.table.pop("outcome_weights_from", None)
                self.put("outcome", names[0] if names else None)
                self.put("change_per_year", self.table.get("change_per_year") if names else None)
            elif isinstance(before, dict):
                self.put("outcome", {name: before.get(name, 1.0) for name in names})
            else:  # Scales differ in range and direction, so a plain sum would be a poor default.
                self.put("outcome", names if "diagnosis" in self.table else dict.fromkeys(names, 1.0))

        def source() -> str:
            return "given" if self._weighted() else self.table.get("outcome_weights_from", "learned")

        def set_source(source: str) -> None:
            self.put("outcome", dict.fromkeys(names(), 1.0) if source == "given" else names())
            self.put("outcome_weights_from", source if source == "others" else None)

        def changes() -> dict[str, Any]:
            timed = {f"Its change per year, by {name}": name for name in self._names() if is_time_column(name)}
            return {"Its change per year": True} | timed

        change = self.menu("Predict", "change_per_year", changes, "Its value at the visit", width=220)
        self.bind(change, visible=lambda: "change_per_year" in self.table or bool(names() and self._columns.visits[1:]))
        weights = self.menu(
            "Weights", "outcome_weights_from", lambda: WEIGHTS, width=260, value=source, edit=set_source
        )
        self.bind(weights, visible=lambda: isinstance(self.table.get("outcome"), list | dict))
        return kit.row(
            self.several("Outcome", "outcome", self._numeric, width=260, value=names, edit=set_names), weights, change
        )

    def _numeric(self) -> list[str]:
        return list(self._columns.frame.select_dtypes("number"))

    def _weighted(self) -> list[str]:
        return list(outcome) if isinstance(outcome := self.table.get("outcome"), dict) else []

    def _make_weights(self, names: list[str]) -> None:
        self._weights = form = Form(self.state, lambda: self.table["outcome"])
        fields = [form.number(f"Weight of {name}", name, grow=0) for name in names]
        form.refresh()
        kit.fill(self._weight_row, *fields)

    def _subgroup(self) -> Any:
        def set_columns(names: list[str]) -> None:
            before = self.table.get("where", {})
            self.put("where", {name: before.get(name, []) for name in names} or None)

        def columns() -> list[str]:
            return list(self.table.get("where", {}))

        return kit.row(self.several("Keep only by", "where", self._names, value=columns, edit=set_columns))

    def _make_kept_values(self, names: list[str]) -> None:
        self._kept_values = form = Form(self.state, lambda: self.table.get("where", {}))

        def field(name: str) -> Any:
            return form.several(
                f"Keep those whose {name} is",
                name,
                lambda: levels(self._column(name)),
                width=260,
                value=lambda: [cell_text(level) for level in as_list(form.table.get(name, []))],
                edit=lambda values: form.table.update({name: values}),
            )

        fields = list(map(field, names))
        form.refresh()
        kit.fill(self._kept_row, *fields)

    def _cells(self, key: str = "diagnosis") -> pd.Series:
        return self._column(self.table.get(key, ""))

    def _column(self, wanted: str) -> pd.Series:
        frame = self._columns.frame
        try:
            return frame[find_columns([wanted], frame, patterns=False)[0]]
        except InputError:
            return pd.Series([], dtype=object)

    def _values(self, label: str, key: str, of: str, visible: Callable[[], bool], width: int = 150) -> Any:
        """A choice among the values of the column that the key `of` names."""

        def chosen() -> list[str]:
            return [cell_text(level) for level in as_list(self.table.get(key, []))]

        return self.several(label, key, lambda: levels(self._cells(of)), width=width, value=chosen, visible=visible)

    def _diagnosis(self) -> Any:
        cutting = False  # whether cases were asked for, though none may be named yet

        def set_classes(classes: Record) -> None:
            for key in (*TWO_CLASS_KEYS, "levels"):
                self.put(key, classes.get(key))

        def set_column(name: str) -> None:
            nonlocal cutting
            self.put("diagnosis", name)
            set_classes(guess_classes(self._cells()))
            cutting = False

        def set_comparison(choice: str) -> None:
            nonlocal cutting
            cutting = choice == "cases"
            set_classes(
                guess_two_classes(self._cells()) if cutting else {"levels": guess_classes(self._cells()).get("levels")}
            )

        def has_several() -> bool:
            return "levels" in self.table or FEWEST_GROUPS <= self._cells().nunique() <= MOST_GROUPS

        def comparison() -> str:
            return (
                "groups" if has_several() and not cutting and self.table.keys().isdisjoint(TWO_CLASS_KEYS) else "cases"
            )

        def has_cases() -> bool:
            return "diagnosis" in self.table and "case_at_least" not in self.table and comparison() == "cases"

        return kit.row(
            self.menu("Diagnosis", "diagnosis", self._names, NONE, width=220, edit=set_column),
            self.menu(
                "Compare", "compare", lambda: COMPARISONS, value=comparison, edit=set_comparison, visible=has_several
            ),
            self._values("Groups", "levels", "diagnosis", lambda: comparison() == "groups", 260),
            self._values("Cases", "case", "diagnosis", has_cases),
            self._values("Controls", "control", "diagnosis", has_cases),
            self.number("Cases score at least", "case_at_least", visible=lambda: "case_at_least" in self.table),
        )

    def _has_event(self) -> bool:
        return not self.table.keys().isdisjoint(EVENT_KEYS)

    def _set_event(self, name: str) -> None:
        time = self.table.get("time")
        for key in EVENT_KEYS:
            self.table.pop(key, None)
        if name:
            self.table.update({"event": name} | ({"time": time} if time else guess_time(self._columns.frame, name)))

    def _event(self) -> Any:
        def is_unclear() -> bool:
            return "event_value" in self.table or bool(unclear_values(self._cells("event")))

        row = kit.row(
            self.menu("Event", "event", self._names, NONE, width=220, edit=self._set_event),
            self._values("The event is", "event_value", "event", is_unclear),
            self.menu("Time", "time", self._numeric, NONE, width=220),
        )
        return self.bind(row, visible=self._has_event)

    def _rare(self) -> list[Any]:
        def codes() -> str:
            return "; ".join(map(cell_text, self.table.get("missing", [])))

        def sites() -> dict[str, Any]:
            return {NONE: False} | {name: name for name in self._header()}

        return [
            kit.row(
                self.menu("Site", "site", sites, "Automatic"),
                self.menu("Families", "groups", self._header, NONE),
                self.menu("Ancestry components", "ancestry", lambda: ANCESTRY, "Automatic"),
                self.menu(
                    "Time to an event",
                    "new_event",
                    self._names,
                    NONE,
                    edit=self._set_event,
                    visible=lambda: not self._has_event(),
                ),
            ),
            self._subgroup(),
            self._kept_row,
            kit.row(
                self.text("Codes for a missing value", "missing", _typed_codes, value=codes),
                self.several("Columns where such codes are true values", "keep_codes", self._kept, width=280),
                self.several("Columns of codes", "categorical", self._names),
            ),
            kit.row(
                self.menu("Column of visits", "visit_column", self._header, "Find it by name"),
                self.menu("Decimal mark", "decimal", lambda: ".,", "Detect it"),
                self.text("Sheet", "sheet", visible=lambda: self._path().lower().endswith(EXCEL_SUFFIXES)),
            ),
        ]


def _typed_codes(text: str) -> list[int | str]:
    codes = [code.strip() for code in re.split(r";|,(?!\d)", text) if code.strip()]
    return [int(code) if re.fullmatch(r"-?[1-9]\d{0,8}", code) else code for code in codes]
