"""The first page: pick a folder or a study file under the data folder, or upload files."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.discovery.draft import Draft
from smsma_viz.modalities.genotypes.formats.fileset import READERS
from smsma_viz.modalities.volumes.image_file import SUFFIXES
from smsma_viz.study.config import confine, is_under
from smsma_viz.tables.grid import TABLE_SUFFIXES
from smsma_viz.ui import icons, look
from smsma_viz.ui.data import form
from smsma_viz.ui.data.activity import Activity
from smsma_viz.ui.data.flow import Flow, start
from smsma_viz.ui.data.storage import CacheView
from smsma_viz.ui.data.uploads import MOST_BYTES
from smsma_viz.ui.jobs import explained

MOST_FOLDERS = 200
ENDINGS = {"image file": SUFFIXES, "genotype file": tuple(READERS), "table": TABLE_SUFFIXES}
LIST = {
    "& .MuiIcon-root": {"color": "transparent", "bgcolor": look.PRIMARY, "mask": icons.as_mask(icons.FOLDER)},
    "& [role=button]:has(.MuiListItemText-secondary) .MuiIcon-root": {"mask": icons.as_mask(icons.DOCUMENT)},
    "& .MuiListItemText-primary": {"fontSize": "14px"},
}
NOT_STUDIES = {"pyproject.toml", "pixi.toml", "Cargo.toml"}


@dataclass(frozen=True)
class Listing:
    studies: list[Path]
    folders: list[Path]
    counts: Counter[str]


def list_folder(folder: Path, root: Path) -> Listing:
    """What the browser shows of a folder. Hidden names and links that lead out of `root` are passed over."""
    confine([folder], root)
    paths = sorted((path for path in folder.iterdir() if path.name[0] != "."), key=lambda path: path.name.casefold())
    return Listing(
        [path for path in paths if path.suffix == ".toml" and path.name not in NOT_STUDIES and is_under(path, root)],
        [path for path in paths if path.is_dir() and is_under(path, root)],
        Counter(kind for path in paths for kind, endings in ENDINGS.items() if path.name.lower().endswith(endings)),
    )


class FilesPage:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._folder = flow.root
        self._paths: dict[str, Path] = {}
        self.activity = Activity(flow)
        self._trail = mui.Breadcrumbs(items=[], margin=0, sizing_mode="stretch_width")
        self._trail.on_click(lambda item: start(self._browse, flow.root.joinpath(*item["parts"])))
        frame = {"border": f"1px solid {look.LINE}", "border-radius": "6px", "overflow-y": "auto"}
        self._list = mui.MenuList(
            items=[], highlight=False, sx=LIST, margin=0, sizing_mode="stretch_width", max_height=360, styles=frame
        )
        self._list.on_click(self._clicked)
        self._contents, self._notice = look.html(" ", styles=look.share(200)), look.html()
        self._use = look.button("Use this folder", self._use_folder, "contained", size="large", height=44)
        self._typed = form.text("Folder or study file", placeholder="relative to the data folder")
        self._typed.param.watch(lambda _: self._open_typed(), "enter_pressed")
        go = look.button("Open", self._open_typed, "outlined", margin=(4, 0, 0, 0), height=40)
        typing = look.Fold("Type a path", look.row(self._typed, go, gap=8))
        self._upload = mui.FileInput(
            label="Upload files",
            uploaded_label="Upload more files",
            multiple=True,
            max_total_file_size=MOST_BYTES,
            variant="outlined",
            sizing_mode="stretch_width",
            margin=0,
        )
        self._upload.param.watch(self._uploaded, "value")
        hint = "Open the folder that holds the scans, genotypes and clinical table, in any layout. No file is changed."
        self.layout = look.stack(
            look.card(
                look.html(look.heading("Choose your study's folder", hint)),
                self._trail,
                self._list,
                look.row(self._contents, self._use, align="center"),
                self.activity.layout,
                self._notice,
                typing.button,
                typing.body,
            ),
            CacheView().layout,
        )
        hint = (
            f"Tables, images, genotypes or a study.toml, up to {MOST_BYTES / 1e6:.0f} MB in all. Only this tab sees "
            "them, and they are removed when it closes."
        )
        self._join = form.check("Add them to the present set-up")
        self._draft: Draft | None = None
        self.side = look.card(look.html(look.heading("Or upload small files", hint)), self._upload, self._join)
        try:  # at once: a notebook loses what is sent before the page is drawn
            self._show(flow.root, explained(partial(list_folder, flow.root, flow.root)))
        except InputError as error:
            flow.notice = str(error)

    def refresh(self) -> None:
        if (draft := self._flow.draft) is not self._draft:
            self._draft, self._join.value = draft, draft is not None and not draft.complete
        self._join.visible = draft is not None
        self._use.visible = self._flow.job is None
        look.show(self._notice, look.paragraph(self._flow.notice, "error"))
        self.activity.refresh()

    async def _browse(self, folder: Path) -> None:
        flow = self._flow
        try:
            listing = await asyncio.to_thread(explained, partial(list_folder, folder, flow.root))
        except InputError as error:
            flow.notice = flow.short(error)
        else:
            flow.notice = ""
            self._show(folder, listing)
        self.refresh()

    def _show(self, folder: Path, listing: Listing) -> None:
        root, folders = self._flow.root, listing.folders[:MOST_FOLDERS]
        self._folder, self._paths = folder, {path.name: path for path in [*listing.studies, *folders]}
        parts = folder.relative_to(root).parts
        trail = [{"label": name, "parts": parts[:depth]} for depth, name in enumerate([root.name or str(root), *parts])]
        self._trail.items = trail
        self._trail.active = len(parts)
        saved = {"icon": "description", "secondary": "Saved study: click to open it"}
        items = [{"label": path.name} | saved for path in listing.studies]
        items += [{"label": path.name, "icon": "folder"} for path in folders]
        self._list.param.update(items=items, active=None, visible=bool(items))
        counts = {"folder": len(listing.folders)} | listing.counts
        found = ", ".join(look.counted(count, kind) for kind, count in counts.items() if count)
        cut = f" The first {MOST_FOLDERS} folders are listed." if len(listing.folders) > MOST_FOLDERS else ""
        look.show(self._contents, look.paragraph(f"Here: {found or 'no data files'}.{cut}"))

    def _clicked(self, item: dict[str, Any]) -> None:
        if path := self._paths.get(item["label"]):
            start(self._browse if item["icon"] == "folder" else self._flow.open, path)

    def _use_folder(self) -> None:
        start(self._flow.open, self._folder)

    def _open_typed(self) -> None:
        # Windows puts quotation marks around a copied path.
        if typed := (self._typed.value_input or self._typed.value).strip().strip('"'):
            start(self._flow.open, self._flow.root / typed)

    def _uploaded(self, event: Any) -> None:
        if event.new:
            files = dict(zip(self._upload.filename, event.new, strict=True))
            start(self._flow.upload, files, self._folder, self._join.value)
            self._upload.clear()
