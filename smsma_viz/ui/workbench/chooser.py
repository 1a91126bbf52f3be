"""A field for one file: typed, picked under the data folder, or uploaded."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Observed, Part, Text, TextTable
from smsma_viz.ui.setup.uploads import MOST_BYTES, Uploads
from smsma_viz.views.chart import Grid

MOST_LISTED = 2000
UPLOADED = "uploaded: "
BESIDE_A_FIELD: dict[str, Any] = {"margin": (6, 0, 0, 0), "height": 40, "size": "small"}


class FileChooser(Part[Observed]):
    """Names are listed only on request, as they hold subjects' IDs and a notebook is saved with what it shows."""

    def __init__(
        self,
        state: Observed,
        label: str,
        root: Path,
        endings: tuple[str, ...],
        on_change: Callable[[], None],
        uploads: Uploads | None = None,
    ) -> None:
        super().__init__(state)
        self._root, self._endings, self._uploads = root, endings, uploads
        self._folder, self._entries = root, list[Path]()
        self.field = kit.field(mui.TextInput, label, 200, 1)
        self.field.param.watch(lambda _: on_change(), "value")
        self._where, self._list = Text(kind="hint"), TextTable("files", self._picked, tallest=190)
        self._browser = kit.stack(self._where, self._list, gap=2, visible=False)
        browse = kit.button("Browse", self._toggle, "outlined", **BESIDE_A_FIELD)
        upload = None
        if uploads:  # Several, for an image whose header is a file of its own.
            labels = {"label": "Upload", "uploaded_label": "Upload"}
            upload = mui.FileInput(
                multiple=True, max_total_file_size=MOST_BYTES, variant="outlined", **labels, **BESIDE_A_FIELD
            )
            upload.param.watch(self._uploaded, "value")
        self.layout = kit.stack(kit.row(self.field, browse, upload, gap=8), self._browser, gap=4)

    def path(self) -> Path | None:
        if not (text := self.field.value.strip().strip("\"'")):
            return None
        root = self._root
        if text.startswith(UPLOADED) and self._uploads and self._uploads.folder:
            root, text = self._uploads.folder, text.removeprefix(UPLOADED)
        confine([path := root / text], root)
        return path

    def _toggle(self) -> None:
        if self._browser.visible:
            self._browser.visible = False
        else:
            kit.soon(self._browse, self._folder)

    async def _browse(self, folder: Path) -> None:
        try:
            found = await kit.off_loop(self._listing, folder)
        except InputError as error:
            self.state.fail(error)
            return
        above = {} if folder == self._root else {folder.parent: "↑ The folder above"}
        entries = above | dict(list(found.items())[:MOST_LISTED])
        self._folder, self._entries = folder, list(entries)
        cut = f" (the first {MOST_LISTED:,}; type the name of another)" if len(found) > MOST_LISTED else ""
        self._where.text = f"In {folder.relative_to(self._root.parent).as_posix()}{cut if found else ': no such file'}"
        self._list.show(Grid([], [[name] for name in entries.values()]))
        self._browser.visible = True

    def _listing(self, folder: Path) -> dict[Path, str]:
        confine([folder], self._root)
        paths = sorted(path for path in folder.iterdir() if path.name[0] != "." and is_under(path, self._root))
        folders = {path: f"{path.name}/" for path in paths if path.is_dir()}
        return folders | {path: path.name for path in paths if path.name.lower().endswith(self._endings)}

    def _picked(self, row: int) -> None:
        if (path := self._entries[row]).is_dir():
            kit.soon(self._browse, path)
        else:
            self.field.value, self._browser.visible = path.relative_to(self._root).as_posix(), False

    def _uploaded(self, event: Any) -> None:
        if not (event.new and self._uploads):
            return
        files = dict(zip(event.obj.filename, event.new, strict=True))
        event.obj.clear()
        try:
            usable = [name for name in files if name.lower().endswith(self._endings)]
            if not usable:
                raise InputError(f"{next(iter(files))} is not one of these: {', '.join(self._endings)}.")
            stored = dict(zip(files, kit.explained(partial(self._uploads.add, files)), strict=True))
        except InputError as error:
            self.state.fail(error)
            return
        self.field.value = ""  # Another file of the same name is a change too.
        self.field.value = UPLOADED + stored[usable[0]].name
