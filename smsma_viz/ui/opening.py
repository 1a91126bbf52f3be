"""What a server shows first."""

from pathlib import Path

import smsma_viz as sv
from smsma_viz.analysis.fitting import fit_with, resolve
from smsma_viz.analysis.result import Result
from smsma_viz.core.progress import Progress, reporting, reporting_compilation
from smsma_viz.views.scene import backdrop

READING = "Reading the study"


def open_source(source: Path | None, root: Path | None, show: Progress) -> tuple[Result | None, Path]:
    """The first fit of a study.toml or of the sample, a saved result, or nothing for a folder; and the data folder."""
    if source is not None and source.is_dir():
        return None, (root or source).absolute()
    show(READING, 0, 0)
    result = sv.load(source) if source and source.suffix.lower() == ".smsma" else _first_fit(source, show)
    for anatomy in backdrop(result).anatomies.values():
        anatomy.preload()
    return result, (root or (source.parent if source else Path.cwd())).absolute()


def _first_fit(source: Path | None, show: Progress) -> Result:
    """Its steps are shown on the page, and as usual in the terminal."""
    with reporting(None) as bars, reporting_compilation(show):

        def report(step: str, done: int, total: int) -> None:
            show(step, done, total)
            bars(step, done, total)

        study = sv.Study.from_toml(source) if source else sv.sample_study(report)
        chosen = resolve(study, None, {}, report)
        show("Fitting", 0, 0)
        return fit_with(study, *chosen)
