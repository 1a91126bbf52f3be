"""What the quality page shows of a loaded study, worked out away from the event loop."""

from dataclasses import dataclass

import numpy as np

from smsma_viz.core.progress import Progress
from smsma_viz.modalities.source import Reduced
from smsma_viz.modalities.space import Space
from smsma_viz.study.account import Account
from smsma_viz.study.study import Study
from smsma_viz.views.brain import Anatomy
from smsma_viz.views.chart import Chart, Grid


@dataclass(frozen=True, eq=False)
class ImageCheck:
    space: Space
    picture: Chart
    legend: str
    unusual: Grid


@dataclass(frozen=True, eq=False)
class Inspection:
    study: Study
    account: Account
    images: dict[str, ImageCheck]


def inspect(study: Study, progress: Progress) -> Inspection:
    """Loads the study, if that is still to do."""
    account, blocks = study.account(progress), study.cohort().blocks
    progress("Drawing the quality check", 0, 0)
    unusual = {block.name: block.unusual for block in account.blocks}
    images = {
        name: ImageCheck(each.space, *Anatomy.of(each.space, {}).check(each), _unusual(each, unusual[name]))
        for name, each in blocks.items()
        if each.space.picture == "brain"
    }
    return Inspection(study, account, images)


def _unusual(block: Reduced, subjects: list[str]) -> Grid:
    similarity, mean = block.quality["similarity"], block.quality["global_mean"]
    rows = [
        [subject, f"{similarity[place]:.2f}", f"{mean[place]:,.4g}"]
        for place, subject in enumerate(block.labels)
        if subject in subjects
    ]
    typical = ["The median subject", f"{np.nanmedian(similarity):.2f}", f"{np.nanmedian(mean):,.4g}"]
    return Grid(["Subject", "Correlation with the others", "Mean value"], [*rows, typical])
