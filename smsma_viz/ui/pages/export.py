"""Taking the result away."""

import asyncio
import shutil
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import panel_material_ui as mui

from smsma_viz.analysis.archive import save
from smsma_viz.analysis.held_out import evaluate
from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.ui import icons, look, parts
from smsma_viz.ui.elements import Text
from smsma_viz.ui.jobs import explained
from smsma_viz.ui.state import State
from smsma_viz.ui.view import View


def download(label: str, filename: str, make: Callable[[], bytes], state: State) -> mui.FileDownload:
    """A button whose file is made off the event loop, when it is pressed."""

    async def made() -> BytesIO | None:
        button.loading = True
        try:
            return BytesIO(await asyncio.to_thread(explained, make))
        except InputError as error:
            state.error = str(error)
            return None
        finally:
            button.loading = False

    button = mui.FileDownload(
        callback=made,
        label=label,
        filename=filename,
        icon=icons.DOWNLOAD,
        variant="outlined",
        size="small",
        margin=0,
        width=190,
    )
    return button


class ExportPage(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._scores = parts.switch("Put each subject's ID and scores in the tables and the saved result", value=True)
        self._named = parts.switch("Put them in the report too")
        offers = [
            ("Report", "report.html", self._report, "One file with the figures, the evidence and a methods paragraph."),
            (
                "Everything (zip)",
                "results.zip",
                self._everything,
                "NIfTI maps, CSV tables, a gene list, PNG, SVG and PDF figures, and the files here.",
            ),
            ("Saved result", "run.smsma", self._saved, "Reopens, and scores new people, without the study's data."),
            ("study.toml", "study.toml", self._toml, "Reruns this analysis on this machine, with these settings."),
        ]
        rows = [
            parts.toolbar(download(label, filename, make, state), parts.filler(Text(hint)))
            for label, filename, make, hint in offers[: None if state.study else -1]
        ]
        switches = [self._scores, self._named] * (state.result.people is not None)
        self.layout = parts.cards(
            parts.card(Text("Download the fit that is on show", "title"), *rows, look.stack(*switches, gap=6), gap=14)
        )

    def _evaluated(self) -> Result:
        result = self.state.result
        if self.state.study and result.findings.evaluation is None:
            evaluate(result, progress=silent)
        return result

    def _report(self) -> bytes:
        from smsma_viz.figures.report import report_html

        return report_html(self._evaluated(), self._named.value).encode()

    def _everything(self) -> bytes:
        from smsma_viz.figures.export import export

        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "results")
            export(
                self._evaluated(),
                folder,
                scores=self._scores.value,
                subjects_in_report=self._named.value,
                progress=silent,
            )
            if (folder / "study.toml").exists():  # Its paths cannot be relative to a folder that the browser chooses.
                (folder / "study.toml").write_bytes(self._toml())
            return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()

    def _saved(self) -> bytes:
        with TemporaryDirectory() as scratch:
            return save(self._evaluated(), Path(scratch, "run.smsma"), self._scores.value).read_bytes()

    def _toml(self) -> bytes:
        from smsma_viz.figures.export import study_toml

        return study_toml(self.state.result, None).encode()
