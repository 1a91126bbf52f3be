"""The set-up's modalities: which files form each block, on which side, and with which options."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.records import Record
from smsma_viz.discovery.contents import Offer
from smsma_viz.discovery.draft import Columns, Draft, Modality, kind_of
from smsma_viz.discovery.table_blocks import families
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.ui import icons, look
from smsma_viz.ui.data import form
from smsma_viz.ui.data.flow import Flow, start
from smsma_viz.ui.data.options import ModalityOptions

KINDS = {"images": "Images", "genotypes": "Genotypes", "table": "Table", "columns": "Columns"}
HINT = "The model links side X (often genes or clinical measures) to side Y (often images)."


def source_of(table: Record) -> str:
    return ", ".join(as_list(table[kind_of(table)]))


class ModalitiesCard:
    def __init__(self, flow: Flow, draft: Draft) -> None:
        self._flow, self._draft = flow, draft
        self._rows: dict[Modality, ModalityRow] = {}
        self._list, self._error = look.stack(), look.html()
        self._unused: dict[str, Offer] = {}
        self._add = mui.MenuButton(
            label="Add a modality", icon=icons.PLUS, icon_size="18px", variant="outlined", items=[], margin=0
        )
        self._add.on_click(self._picked)
        self.layout = look.card(look.html(look.heading("Modalities", HINT)), self._list, self._error, self._add)

    def refresh(self) -> None:
        flow, modalities = self._flow, self._draft.modalities
        self._rows = {
            each: self._rows.get(each) or ModalityRow(flow, self._draft, each, self._offers) for each in modalities
        }
        for each in self._rows.values():
            each.refresh()
        look.fill(self._list, *(each.layout for each in self._rows.values()))
        look.show(self._error, look.paragraph(flow.error_at("blocks"), "error"))

        used = {source_of(each.table) for each in modalities}
        self._unused = {
            f"{KINDS[kind]}: {label}": offer
            for kind in ("images", "genotypes", "table")
            for label, offer in self._offers(kind).items()
            if source_of(offer.table) not in used
        }
        if self._draft.clinical:
            self._unused["Columns of the clinical table"] = Offer({"columns": []})
        self._unused["Images by a file pattern that you type"] = Offer({"images": f"{self._draft.folder.as_posix()}/"})
        self._add.items = [{"label": label} for label in self._unused]

    def _picked(self, item: Any) -> None:
        if isinstance(item, dict) and (offer := self._unused.get(item["label"])):
            start(self._flow.add, offer)

    def _offers(self, kind: str) -> dict[str, Offer]:
        """The files of this kind that were found, by their label."""
        findings = self._flow.findings
        offers = findings.images if kind == "images" else findings.genotypes
        if kind == "table":
            offers = [Offer({"table": each.path.as_posix()}) for each in findings.tables]
            offers = [offer for offer in offers if offer.table["table"] != self._draft.clinical.get("path")]
        return {
            self._flow.short(source_of(offer.table)) + (f" ({offer.n_subjects:,})" if offer.spellings else ""): offer
            for offer in offers
        }


class ModalityRow:
    def __init__(self, flow: Flow, draft: Draft, modality: Modality, offers: Callable[[str], dict[str, Offer]]) -> None:
        self._flow, self._draft, self._modality, self._offers = flow, draft, modality, offers
        self._form = fields = form.Form(flow)
        self._swapping: str | None = None
        name = fields.bind(form.text("Name", 130, 0), lambda: {"value": modality.name}, self._rename)
        if modality.kind == "columns":
            columns = partial(modality.table.__setitem__, "columns")
            source = fields.bind(form.several("Columns of the clinical table", 220), self._columns, columns)
        else:
            source = fields.bind(form.select(KINDS[modality.kind], 220), self._files, self._swap)
        sides = mui.RadioButtonGroup(
            options={"X": "x", "Y": "y"}, size="small", variant="outlined", width=84, margin=(6, 0, 0, 0)
        )
        fields.bind(sides, lambda: {"value": modality.side}, partial(setattr, modality, "side"))
        self._options = ModalityOptions(flow, draft, modality, fields)
        self._about, self._error = look.html(" ", styles=look.share(200)), look.html()
        remove = look.button("Remove", self._remove, size="small")
        folded = [self._options.fold.button] if modality.kind != "columns" else []
        self.layout = look.stack(
            look.row(name, source, sides),
            look.row(self._about, *folded, remove, gap=4, align="center"),
            self._options.fold.body,
            self._error,
            gap=4,
            styles={"border-top": f"1px solid {look.LINE}", "padding-top": "14px"},
        )
        self.layout.css_classes = ["modality"]

    def refresh(self) -> None:
        self._form.refresh()
        look.show(self._about, look.paragraph(self._options.summary()) or " ")
        look.show(self._error, look.paragraph(self._flow.error_at(self._modality.key, inside=True), "error"))

    def _files(self) -> dict[str, Any]:
        current = self._swapping or source_of(self._modality.table)
        options = {label: source_of(offer.table) for label, offer in self._offers(self._modality.kind).items()}
        if current not in options.values():
            options[self._flow.short(current) or "(type a pattern below)"] = current
        return form.labelled(options, current)

    def _columns(self) -> dict[str, Any]:
        frame = self._flow.review.columns.get("clinical", Columns()).frame
        runs = {f"{pattern} ({count:,} columns)": pattern for pattern, count in families(frame).items()}
        return form.labelled(runs | {name: name for name in frame}, self._modality.table["columns"])

    def _rename(self, name: str) -> None:
        self._modality.name = name.strip()

    def _swap(self, source: str) -> None:
        for offer in self._offers(self._modality.kind).values():
            if source_of(offer.table) == source:
                self._swapping = source
                start(self._flow.add, offer, self._modality)

    def _remove(self) -> None:
        if self._modality in self._draft.modalities:
            self._draft.modalities.remove(self._modality)
            self._flow.edited()
