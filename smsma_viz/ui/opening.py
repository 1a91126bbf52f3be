"""What a server shows first."""

from pathlib import Path

import smsma_viz as sv
from smsma_viz.analysis.result import Result
from smsma_viz.views.scene import backdrop


def open_source(source: Path | None, root: Path | None) -> tuple[Result | None, Path]:
    """The first fit of a study.toml or of the sample, a saved result, or nothing for a folder; and the data folder."""
    if source is not None and source.is_dir():
        return None, (root or source).absolute()
    if source is not None and source.suffix.lower() == ".smsma":
        result = sv.load(source)
    else:
        result = sv.fit(sv.Study.from_toml(source) if source else sv.sample_study())
    for anatomy in backdrop(result).anatomies.values():
        anatomy.preload()
    return result, (root or (source.parent if source else Path.cwd())).absolute()
