"""The set-up's modalities: which files form each block, on which side, and with which options."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel_material_ui as mui

from smsma_viz.discovery.draft import Draft, DraftBlock, source_of
from smsma_viz.discovery.table_blocks import families
from smsma_viz.modalities.finder import Offer, Outline
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Text, icons
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.form import Form
from smsma_viz.ui.setup.options import ModalityOptions

HINT = "The model links side X (often genes or clinical measures) to side Y (often images)."


class ModalitiesCard(Part[Flow]):
    def __init__(self, flow: Flow, draft: Draft) -> None:
        super().__init__(flow)
        self._draft = draft
        self._rows: dict[DraftBlock, ModalityRow] = {}
        self._list, self._error = kit.stack(), Text(kind="error")
        self._unused: dict[str, Offer] = {}
        self._add = mui.MenuButton(
            label="Add a modality", icon=icons.PLUS, icon_size="18px", variant="outlined", items=[], margin=0
        )
        self._add.on_click(self._picked)
        self.layout = kit.card(kit.heading("Modalities", HINT), self._list, self._error, self._add, gap=12)

    def refresh(self) -> None:
        flow, modalities = self.state, self._draft.modalities
        self._rows = {
            each: self._rows.get(each) or ModalityRow(flow, self._draft, each, self._offers) for each in modalities
        }
        for each in self._rows.values():
            each.refresh()
        kit.fill(self._list, *(each.layout for each in self._rows.values()))
        self._error.text = flow.error_at("blocks")

        used = {source_of(each.table) for each in modalities}
        self._unused = {
            f"{kind.capitalize()}: {label}": offer
            for kind in flow.findings.finders
            for label, offer in self._offers(kind).items()
            if source_of(offer.table) not in used
        }
        if self._draft.clinical:
            self._unused["Columns of the clinical table"] = Offer({"columns": []})
        for kind, finder in flow.findings.finders.items():
            if finder.by_pattern:
                typed = Offer({kind: f"{self._draft.folder.as_posix()}/"})
                self._unused[f"{kind.capitalize()} by a file pattern that you type"] = typed
        self._add.items = [{"label": label} for label in self._unused]

    def _picked(self, item: Any) -> None:
        if isinstance(item, dict) and (offer := self._unused.get(item["label"])):
            kit.soon(self.state.add, offer)

    def _offers(self, kind: str) -> dict[str, Offer]:
        """The files of this kind that were found, by their label."""
        return {
            self.state.short(source_of(offer.table)) + (f" ({offer.n_subjects:,})" if offer.spellings else ""): offer
            for offer in self.state.findings.finders[kind].offers
            if source_of(offer.table) != self._draft.clinical.get("path")
        }


class ModalityRow(Form):
    def __init__(
        self, flow: Flow, draft: Draft, modality: DraftBlock, offers: Callable[[str], dict[str, Offer]]
    ) -> None:
        super().__init__(flow, lambda: modality.table)
        self._draft, self._modality, self._offers, self._swapping = draft, modality, offers, ""
        name = self.text("Name", "", width=180, grow=0, value=lambda: modality.name, edit=self._rename)
        if modality.kind == "columns":
            keep = partial(modality.table.__setitem__, "columns")  # even when empty: the key tells the kind
            source = self.several("Columns of the clinical table", "columns", self._columns, width=220, edit=keep)
        else:
            source = self.menu(
                modality.kind.capitalize(), "", self._files, width=220, value=self._source, edit=self._swap
            )
        sides = kit.choice({"X": "x", "Y": "y"}, width=84, margin=(12, 0, 0, 0))
        self.edits(sides, partial(setattr, modality, "side"), value=lambda: modality.side)
        options = ModalityOptions(flow, draft, modality)
        about = self.bind(kit.filler(Text(kind="hint"), 200), text=options.summary)
        remove = kit.button("Remove", self._remove, size="small")
        self.layout = kit.stack(
            kit.row(name, source, sides),
            kit.toolbar(about, options.fold.button if options.fields else None, remove, gap=4),
            self.add(options),
            self.bind(Text(kind="error"), text=lambda: flow.error_at(modality.key, inside=True)),
            gap=4,
            styles={"border-top": f"1px solid {kit.LINE}", "padding-top": "10px"},
            css_classes=["modality"],
        )

    def _source(self) -> str:
        return self._swapping or source_of(self.table)

    def _files(self) -> dict[str, str]:
        options = {label: source_of(offer.table) for label, offer in self._offers(self._modality.kind).items()}
        return options if self.state.short(self._source()) else options | {"(type a pattern below)": self._source()}

    def _columns(self) -> dict[str, str]:
        frame = self.state.review.columns.get("clinical", Outline()).frame
        runs = {f"{pattern} ({count:,} columns)": pattern for pattern, count in families(frame).items()}
        return runs | {name: name for name in frame}

    def _rename(self, name: str) -> None:
        self._modality.name = name.strip()

    def _swap(self, source: str) -> None:
        for offer in self._offers(self._modality.kind).values():
            if source_of(offer.table) == source:
                self._swapping = source
                kit.soon(self.state.add, offer, self._modality)

    def _remove(self) -> None:
        if self._modality in self._draft.modalities:
            self._draft.modalities.remove(self._modality)
            self.state.edited()
