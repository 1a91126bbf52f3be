"""Saving the set-up as study.toml. A different file of that name is replaced only on a second, explicit press."""

from functools import partial
from os.path import relpath
from pathlib import Path

import panel_material_ui as mui

from smsma_viz.core.confinement import confine
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.records import Record
from smsma_viz.study.config import write_study
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Text
from smsma_viz.ui.setup.flow import Flow

DEFAULT_NAME = "study.toml"


class Saver(Part[Flow]):
    def __init__(self, flow: Flow) -> None:
        super().__init__(flow)
        self._name = self.bind(kit.field(mui.TextInput, "File name", 120, 1, value=DEFAULT_NAME), flow.changed)
        self._answers: dict[tuple[Study | None, str], tuple[str, str]] = {}
        """The latest message and its kind, under the study and the file name that it speaks of."""

        def answer() -> tuple[str, str]:
            return self._answers.get((flow.review.study, self._name.value), ("", ""))

        message = self.bind(Text(), text=lambda: answer()[0], kind=lambda: answer()[1])
        replace = kit.button("Replace it", partial(kit.soon, self._save, True), "outlined", color="warning")
        self.bind(replace, visible=lambda: message.kind == "warning")
        save = kit.button("Save", partial(kit.soon, self._save, False), "outlined", margin=(6, 0, 0, 0), height=40)
        download = kit.download("Download a copy", DEFAULT_NAME, self._copy, flow.fail)
        copies = self.bind(Text(kind="hint"), text=self._copies)
        fold = kit.Fold("Save the set-up", copies, kit.row(self._name, save, gap=8), message, replace, download)
        self.layout = kit.stack(fold.button, fold.body, gap=8)
        self.bind(self.layout, visible=lambda: flow.draft is not None and flow.review.study is not None)

    def _copies(self) -> str:
        flow = self.state
        elsewhere = flow.uploads.folder and flow.draft and flow.draft.folder != flow.uploads.folder
        used = flow.uploads.used_by(flow.review.study) if elsewhere and flow.review.study else []
        return f"Saving also copies {listing((path.name for path in used), 3)} to the study's folder." if used else ""

    async def _save(self, overwrite: bool) -> None:
        flow = self.state
        await flow.check()
        study, name = flow.review.study, self._name.value
        if study is None or flow.draft is None:
            return
        path = flow.draft.folder / (name.strip().removesuffix(".toml") + ".toml" if name.strip() else DEFAULT_NAME)
        try:
            if await kit.off_loop(self._write, study, path, flow.model_table(), overwrite):
                text, kind = f"Saved as {path.resolve().relative_to(flow.root).as_posix()}.", "success"
            else:
                text, kind = f"{path.name} exists already. Choose another name, or replace it.", "warning"
        except InputError as error:
            text, kind = flow.say(error), "error"
        self._answers = {(study, name): (text, kind)}
        flow.changed()

    def _write(self, study: Study, path: Path, settings: Record, overwrite: bool) -> bool:
        uploads = self.state.uploads
        if uploads.folder and path.is_relative_to(uploads.folder):
            raise InputError(
                "This study has only uploaded files, so it has no folder here. Download a copy of the set-up and "
                "upload it with them next time, or put the files in the data folder."
            )
        if not path.name.isprintable():
            raise InputError(f"{path.name!r} is not a file name.")
        confine([path], self.state.root)
        text = self._text(study, path.parent, settings)
        copies = {path.with_name(each.name): each.read_bytes() for each in uploads.used_by(study)}
        confine(list(copies), self.state.root)
        if clashes := [each.name for each, data in copies.items() if each.exists() and each.read_bytes() != data]:
            raise InputError(f"The study's folder has another {listing(clashes, 3)}. Upload yours under a new name.")
        if not overwrite and path.exists() and path.read_bytes() != text.encode():
            return False
        write_study(text, path, overwrite)
        for each, data in copies.items():
            each.write_bytes(data)
        return True

    def _text(self, study: Study, folder: Path, settings: Record) -> str:
        text, uploads = study.toml_text(folder, settings), self.state.uploads.folder
        return text if uploads is None else named_beside(text, uploads, folder)

    def _copy(self) -> bytes:
        study, draft = self.state.review.study, self.state.draft
        assert study is not None and draft is not None
        return self._text(study, draft.folder, self.state.model_table()).encode()


def named_beside(text: str, uploads: Path, folder: Path) -> str:
    """Name uploaded files as if they lay beside the study file: their own folder will be gone."""
    written = Path(relpath(uploads, folder)) if uploads.drive == folder.drive else uploads
    return text.replace(f'"{written.as_posix()}/', '"')
