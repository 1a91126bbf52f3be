"""Saving the set-up as study.toml. A different file of that name is replaced only on a second, explicit press."""

import asyncio
from collections.abc import Callable
from functools import partial
from io import StringIO
from os.path import relpath
from pathlib import Path

import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.study.config import confine
from smsma_viz.study.study import Study
from smsma_viz.ui import icons, look
from smsma_viz.ui.data import form
from smsma_viz.ui.data.flow import Flow, start
from smsma_viz.ui.jobs import explained

DEFAULT_NAME = "study.toml"


class Saver:
    def __init__(self, flow: Flow, model: Callable[[Study], Record | None]) -> None:
        self._flow, self._model = flow, model
        self._about: tuple[Study | None, str] = (None, "")
        """The study and the file name that the message speaks of."""
        self._name = form.text("File name", 120, value=DEFAULT_NAME)
        self._name.param.watch(lambda _: self.refresh(), "value")
        self._message = look.html()
        self._replace = look.button("Replace it", partial(start, self._save, True), "outlined", color="warning")
        save = look.button("Save", partial(start, self._save, False), "outlined", margin=(4, 0, 0, 0), height=40)
        download = mui.FileDownload(
            label="Download a copy",
            filename=DEFAULT_NAME,
            callback=self._text,
            icon=icons.DOWNLOAD,
            icon_size="16px",
            variant="text",
            size="small",
            margin=0,
        )
        fold = look.Fold("Save the set-up", look.row(self._name, save, gap=8), self._message, self._replace, download)
        self.layout = look.stack(fold.button, fold.body, gap=8)

    def refresh(self) -> None:
        flow = self._flow
        self.layout.visible = flow.draft is not None and flow.review.study is not None
        if self._about != (flow.review.study, self._name.value):
            self._say("")

    async def _save(self, overwrite: bool) -> None:
        flow = self._flow
        await flow.check()
        study, name = self._about = flow.review.study, self._name.value
        if study is None or flow.draft is None:
            return
        path = flow.draft.folder / (name.strip().removesuffix(".toml") + ".toml" if name.strip() else DEFAULT_NAME)
        try:
            work = partial(self._write, study, path, self._model(study), overwrite)
            saved = await asyncio.to_thread(explained, work)
        except InputError as error:
            self._say(look.paragraph(flow.short(error), "error"))
            return
        if saved:
            self._say(look.paragraph(f"Saved as {path.resolve().relative_to(flow.root).as_posix()}.", "success"))
        else:
            self._say(look.paragraph(f"{path.name} exists already. Choose another name, or replace it.", "warning"))
            self._replace.visible = True

    def _write(self, study: Study, path: Path, model: Record | None, overwrite: bool) -> bool:
        if self._flow.uploads.serve(study):
            raise InputError(
                "This study uses uploaded files, which are removed when the tab closes. Download a copy of the set-up "
                "and upload it with them next time, or put the files in the data folder."
            )
        if not path.name.isprintable():
            raise InputError(f"{path.name!r} is not a file name.")
        confine([path], self._flow.root)
        if not overwrite and path.exists() and path.read_bytes() != study.toml_text(path.parent, model).encode():
            return False
        study.to_toml(path, model, overwrite)
        return True

    def _text(self) -> StringIO:
        study, draft, uploads = self._flow.review.study, self._flow.draft, self._flow.uploads.folder
        assert study is not None and draft is not None
        text = study.toml_text(draft.folder, self._model(study))
        return StringIO(text if uploads is None else named_beside(text, uploads, draft.folder))

    def _say(self, markup: str) -> None:
        look.show(self._message, markup)
        self._replace.visible = False


def named_beside(text: str, uploads: Path, folder: Path) -> str:
    """Name uploaded files as if they lay beside the study file: their own folder will be gone."""
    written = Path(relpath(uploads, folder)) if uploads.drive == folder.drive else uploads
    return text.replace(f'"{written.as_posix()}/', '"')
