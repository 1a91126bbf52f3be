"""Taking the result away."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from smsma_viz.analysis.anonymity import anonymous
from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.archive.files import save
from smsma_viz.core.progress import silent
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Text, card, heading
from smsma_viz.ui.workbench.state import State


class ExportPage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._scores = kit.switch("Put each subject's ID and scores in the tables and the saved result", value=True)
        self._named = kit.switch("Put them in the report too")
        self._scores.param.watch(lambda scores: self._named.param.update(value=False, disabled=not scores.new), "value")
        zipped = "NIfTI maps, CSV tables, a gene list, PNG, SVG and PDF figures, and the files here."
        offers = [
            ("Report", "report.html", self._report, "One file with the figures, the evidence and a methods paragraph."),
            ("Everything (zip)", "results.zip", self._everything, zipped),
            ("Saved result", "run.smsma", self._saved, "Reopens, and scores new people, without the study's data."),
            ("study.toml", "study.toml", self._toml, "Reruns this analysis on this machine, with these settings."),
        ]
        rows = [
            kit.toolbar(kit.download(label, filename, make, state.fail), kit.filler(Text(hint)))
            for label, filename, make, hint in offers
            if state.study or filename != "study.toml"
        ]
        switches = kit.stack(self._scores, self._named, gap=6) if state.result.people else None
        self.layout = card(heading("Download the fit that is on show"), *rows, switches, gap=14)

    def _evaluated(self) -> Result:
        self.state.dismiss()
        result = self.state.wait()
        if self.state.study:
            any_evaluation(result, silent)
        return result

    def _report(self) -> bytes:
        from smsma_viz.figures.report import report_html

        result = self._evaluated()
        return report_html(result if self._scores.value else anonymous(result), self._named.value).encode()

    def _everything(self) -> bytes:
        from smsma_viz.figures.export import export

        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "results")
            scores, named = self._scores.value, self._named.value
            export(self._evaluated(), folder, scores=scores, subjects_in_report=named, progress=silent)
            if (folder / "study.toml").exists():  # Its paths cannot be relative to a folder that the browser chooses.
                (folder / "study.toml").write_bytes(self._toml())
            return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()

    def _saved(self) -> bytes:
        with TemporaryDirectory() as scratch:
            return save(self._evaluated(), Path(scratch, "run.smsma"), self._scores.value).read_bytes()

    def _toml(self) -> bytes:
        from smsma_viz.figures.export import study_toml

        return study_toml(self.state.wait(), None).encode()
