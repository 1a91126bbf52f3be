"""What choosing the settings, and judging what holds, add to a first fit."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import smsma_viz as sv
from benchmarks.measure import Row, fastest
from benchmarks.solver import study_of
from smsma_viz.core.progress import silent
from tests.reference.paper_size import make

STATED = {"n_components": 5, "mu_yz": 0.5, "keep_x": 25, "keep_y": 0.15}


def first_fit(open_study: Callable[[], sv.Study], work: Callable[[sv.Study], object]) -> float:
    """Seconds for the work on a study that has been read, but never fitted."""
    studies = [open_study() for _ in range(3)]
    for study in studies:
        study.cohort(silent)
    return fastest(lambda: work(studies.pop()), len(studies))


def rows(folder: Path, plain: float) -> Iterator[Row]:
    workloads = {
        "reference": partial(study_of, make()),
        "paper-size sample": partial(sv.Study.from_toml, folder / "paper" / "study.toml"),
    }
    for name, open_study in workloads.items():
        chosen = first_fit(open_study, lambda study: sv.fit(study, progress=silent).holds())
        stated = first_fit(open_study, partial(sv.fit, progress=silent, **STATED))
        yield Row(f"Choosing and judging, {name}", chosen - stated, plain, target=1 / 2)
