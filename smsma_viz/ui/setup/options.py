"""A block's folded options, as its kind declares them, and the line that sums them up."""

import os
from pathlib import Path
from typing import Any

from smsma_viz.discovery.draft import Draft, DraftBlock
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.modalities.finder import Finder, Option, Outline
from smsma_viz.tables.grid import cell_text
from smsma_viz.ui import kit
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.form import Form, as_number


class ModalityOptions(Form):
    def __init__(self, flow: Flow, draft: Draft, block: DraftBlock) -> None:
        super().__init__(flow, lambda: block.table)
        self._folder, self._block = draft.folder, block
        rows = self._options() if block.kind in flow.findings.finders else []
        self.fold = kit.Fold("Options", *(kit.row(*map(self._control, row)) for row in rows))
        self.layout = self.fold.body
        self.fold.set(block.pattern.endswith("/"))

    @property
    def _finder(self) -> Finder:
        finders = self.state.findings.finders
        return finders.get(self._block.kind, finders[Table.key])  # Clinical columns are a table's too.

    def summary(self) -> str:
        return " · ".join(filter(None, self._finder.summary(self.table, self.state.short)))

    def _options(self) -> list[list[Option]]:
        outline = self.state.review.columns.get(self._block.key, Outline())
        return self._finder.options(self.table, outline, self.state.short)

    def _control(self, option: Option) -> Any:
        label, key = option.label, option.key

        def now() -> Option:
            return next(each for row in self._options() for each in row if each.key == key)

        def value() -> Any:
            return self.table.get(key, now().default)

        if option.control == "menu":
            return self.menu(label, key, lambda: now().choices, option.hint, value=value)
        self._hints[key] = option.hint
        if option.control == "several":
            return self.several(label, key, lambda: now().choices)
        if option.control == "switch":
            return self.edits(kit.switch(label), lambda on: self.put(key, on or None), value=lambda: bool(value()))
        if option.control == "number":
            return self.text(label, key, as_number, width=150, value=lambda: cell_text(value()))
        if option.control == "words":
            return self.text(label, key, option.parse, value=lambda: " ".join(map(self.state.short, as_list(value()))))
        start = f"{self._folder.as_posix()}/"
        return self.text(label, key, self._absolute, width=400, value=lambda: value().removeprefix(start))

    def _absolute(self, pattern: str) -> str:
        # With .. resolved here, the folder that is checked against the root is the one that is searched.
        return Path(os.path.normpath(self._folder / pattern.strip().replace("\\", "/"))).as_posix()
