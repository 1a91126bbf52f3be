"""The first page: pick a folder or a study file under the data folder, or upload files."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import panel_material_ui as mui

from smsma_viz.analysis.result import Result
from smsma_viz.archive.files import load
from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError, counted
from smsma_viz.modalities.registry import KINDS, finder_type
from smsma_viz.ui import kit
from smsma_viz.ui.kit import JobBar, Part, Text, icons
from smsma_viz.ui.setup.cache_card import CacheCard
from smsma_viz.ui.setup.flow import JOB, Flow
from smsma_viz.ui.setup.uploads import MOST_BYTES
from smsma_viz.views.palette import PRIMARY

MOST_FOLDERS = 200
ABOVE = "↑ The folder above"

LIST = {
    "& .MuiIcon-root": {"color": "transparent", "bgcolor": PRIMARY, "mask": icons.as_mask(icons.FOLDER)},
    "& [role=button]:has(.MuiListItemText-secondary) .MuiIcon-root": {"mask": icons.as_mask(icons.DOCUMENT)},
    "& .MuiListItemText-primary": {"fontSize": "14px"},
}
RESULT = ".smsma"
SAVED = {".toml": "Saved study: click to open it", RESULT: "Saved result: click to see it, or to score new people"}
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
    finders = [finder_type(key) for key in KINDS]
    return Listing(
        [path for path in paths if path.suffix in SAVED and path.name not in NOT_STUDIES and is_under(path, root)],
        [path for path in paths if path.is_dir() and is_under(path, root)],
        Counter(each.noun for path in paths for each in finders if path.name.lower().endswith(each.endings)),
    )


class FilesPage(Part[Flow]):
    def __init__(self, flow: Flow, on_result: Callable[[Result], None]) -> None:
        super().__init__(flow)
        self._on_result = on_result
        self._folder = flow.root
        self._paths: dict[str, Path] = {}
        self._trail = mui.Breadcrumbs(items=[], margin=0, sizing_mode="stretch_width")
        self._trail.on_click(lambda item: kit.soon(self._browse, flow.root.joinpath(*item["parts"])))
        frame = {"border": f"1px solid {kit.LINE}", "border-radius": "6px", "overflow-y": "auto"}
        self._list = mui.MenuList(
            items=[], highlight=False, sx=LIST, margin=0, sizing_mode="stretch_width", max_height=360, styles=frame
        )
        self._list.on_click(self._clicked)
        self._contents = kit.filler(Text(kind="hint"), 200)
        use = kit.button("Use this folder", lambda: kit.soon(flow.open, self._folder), "contained", size="large")
        self._typed = kit.field(
            mui.TextInput, "Folder or study file", 200, 1, placeholder="relative to the data folder"
        )
        self._typed.param.watch(lambda _: self._open_typed(), "enter_pressed")
        go = kit.button("Open", self._open_typed, "outlined", margin=(6, 0, 0, 0), height=40)
        typing = kit.Fold("Type a path", kit.row(self._typed, go, gap=8))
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
        chooser = kit.card(
            kit.heading("Choose your study's folder", hint),
            self._trail,
            self._list,
            kit.toolbar(self._contents, self.bind(use, visible=lambda: not flow.busy)),
            self.add(JobBar(flow, JOB, shows_error=False)),
            self.bind(Text(kind="error"), text=lambda: flow.notice),
            typing.button,
            typing.body,
            gap=12,
        )
        self.layout = kit.page(chooser, CacheCard().layout)
        hint = (
            f"Tables, images, genotypes, a study.toml or a saved result, up to {MOST_BYTES / 1e6:.0f} MB in all. Only "
            "this tab sees them, and they are removed after it closes."
        )
        self._join = kit.switch("Add them to the present set-up", True)
        self.bind(self._join, visible=lambda: flow.draft is not None)
        self.side = kit.card(kit.heading("Or upload small files", hint), self._upload, self._join, gap=12)
        try:  # at once: a notebook loses what is sent before the page is drawn
            self._show(flow.root, kit.explained(partial(list_folder, flow.root, flow.root)))
        except InputError as error:
            flow.notice = str(error)

    async def _browse(self, folder: Path) -> None:
        flow = self.state
        try:
            self._show(folder, await kit.off_loop(list_folder, folder, flow.root))
            flow.notice = ""
        except InputError as error:
            flow.notice = flow.short(error)
        flow.changed()

    def _show(self, folder: Path, listing: Listing) -> None:
        root, folders = self.state.root, listing.folders[:MOST_FOLDERS]
        self._folder, self._paths = folder, {path.name: path for path in [*listing.studies, *folders]}
        parts = folder.relative_to(root).parts
        trail = [{"label": name, "parts": parts[:depth]} for depth, name in enumerate([root.name or str(root), *parts])]
        self._trail.items = trail
        self._trail.active = len(parts)
        items = [
            {"label": path.name, "icon": "description", "secondary": SAVED[path.suffix]} for path in listing.studies
        ]
        items += [{"label": path.name, "icon": "folder"} for path in folders]
        if parts:  # The trail does not take the keyboard.
            self._paths[ABOVE] = folder.parent
            items.insert(0, {"label": ABOVE, "icon": "folder"})
        self._list.param.update(items=items, active=None, visible=bool(items))
        counts = {"folder": len(listing.folders)} | listing.counts
        found = ", ".join(counted(count, kind) for kind, count in counts.items() if count)
        cut = f" The first {MOST_FOLDERS} folders are listed." if len(listing.folders) > MOST_FOLDERS else ""
        self._contents.text = f"Here: {found or 'no data files'}.{cut}"

    def _clicked(self, item: dict[str, Any]) -> None:
        if path := self._paths.get(item["label"]):
            kit.soon(self._browse if item["icon"] == "folder" else self._open, path)

    def _open_typed(self) -> None:
        # Windows puts quotation marks around a copied path.
        if typed := (self._typed.value_input or self._typed.value).strip().strip('"'):
            kit.soon(self._open, self.state.root / typed)

    async def _open(self, path: Path) -> None:
        def read() -> Result:
            confine([path], self.state.root)
            return load(path)

        await (self._open_result(read) if path.suffix.lower() == RESULT else self.state.open(path))

    async def _open_result(self, read: Callable[[], Result]) -> None:
        try:
            self._on_result(await kit.off_loop(read))
        except InputError as error:
            self.state.fail(InputError(self.state.say(error)))

    def _uploaded(self, event: Any) -> None:
        if event.new:
            files = dict(zip(self._upload.filename, event.new, strict=True))
            if results := [content for name, content in files.items() if name.lower().endswith(RESULT)]:
                kit.soon(self._open_result, partial(_loaded, results[0]))
            else:
                kit.soon(self.state.upload, files, self._folder, self._join.value)
            self._upload.clear()


def _loaded(content: bytes) -> Result:
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "upload.smsma")).write_bytes(content)
        try:
            return load(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The uploaded file")) from error
