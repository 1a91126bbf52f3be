"""10,000 subjects by about 300,000 LD features, from a .bed file. Needs 24 GB of memory and 15 GB of disk."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import smsma_viz as sv
from benchmarks.measure import Row, fastest, run_python
from smsma_viz.core.progress import silent
from smsma_viz.simulate.genomes import write_genotypes
from smsma_viz.simulate.sample import SIZES
from smsma_viz.simulate.subjects import draw_subjects
from tests.reference.paper_size import make

N_SUBJECTS = 10_000


def rows(folder: Path, plain: float) -> Iterator[Row]:
    run_python("-m", "benchmarks.ceiling", "write", folder)
    _, peak = run_python("-m", "benchmarks.ceiling", "fit", folder)
    for work, seconds in json.loads((folder / "ceiling.json").read_text()).items():
        yield Row(work, seconds, plain)
    yield Row("Peak memory", peak, 24_000, "24 GB", 1, "MB")


def timings(bed: Path, ids: pd.Index) -> dict[str, float]:
    """The images come already reduced: they stream, so their number costs time and no memory."""
    _, images, outcome, _ = make(N_SUBJECTS, p=30)
    y = {name: pd.DataFrame(block, ids) for name, block in zip(("mri", "pet"), images, strict=True)}
    study = sv.Study(x={"snps": sv.Genotypes(bed)}, y=y, outcome=pd.Series(outcome, ids))
    loading = fastest(lambda: study.cohort(silent), 1)
    size = f"{N_SUBJECTS:,} subjects by {study.cohort().x['snps'].space.n_features:,} LD features"
    return {
        f"Loading {size}": loading,
        "First fit, five components": fastest(lambda: sv.fit(study, keep_y=0.15), 1),
        "Refit": fastest(lambda: sv.fit(study, keep_y=0.15, mu_yz=0.3), 1),
    }


if __name__ == "__main__":
    step, folder, random = sys.argv[1], Path(sys.argv[2]), np.random.default_rng(0)
    subjects = draw_subjects(N_SUBJECTS, random)
    if step == "write":
        write_genotypes(folder / "ceiling.bed", subjects, SIZES["paper"].n_snps, random, silent)
    else:
        (folder / "ceiling.json").write_text(json.dumps(timings(folder / "ceiling.bed", subjects.clinical.index)))
