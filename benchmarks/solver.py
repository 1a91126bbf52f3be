"""Refits through `sv.fit`, on the reference workload and on the paper-size sample."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import smsma_viz as sv
from benchmarks.measure import SETTINGS, Row, fastest, plain_fit, ten_components
from tests.reference.paper_size import make

SEEDS = (0, 11, 12)
ELSEWHERE = {
    "no penalty": {"lambda_x": 0, "lambda_y": 0},
    "about 4,000 LD blocks kept": {"lambda_x": 0.0045},
    "about 16,000 LD blocks kept": {"lambda_x": 0.0035},
    "about 80,000 LD blocks kept": {"lambda_x": 0.002},
    "`keep`": {"lambda_x": None, "lambda_y": None, "keep_x": 50, "keep_y": 800},
    "SCAD": {"penalty": "scad"},
    "μ YZ 0.7, μ XZ 0.1": {"mu_yz": 0.7, "mu_xz": 0.1},
}


def study_of(data: tuple, **more: object) -> sv.Study:
    snps, (mri, pet), outcome, diagnosis = data
    return sv.Study(x={"snps": snps}, y={"mri": mri, "pet": pet}, outcome=outcome, diagnosis=diagnosis, **more)


def refit(study: sv.Study, runs: int = 3, **settings: object) -> float:
    """Nothing of one fit but the study's blocks, scales and Gram matrices is kept for the next."""
    sv.fit(study, **settings)
    return fastest(partial(sv.fit, study, **settings), runs)


def rows(folder: Path, plain: float) -> Iterator[Row]:
    studies = [study_of(make(seed=seed)) for seed in SEEDS]
    for seed, study in zip(SEEDS, studies, strict=True):
        expected = plain_fit(make(seed=seed), tol=1e-6)["y"]["scores"]
        found = sv.fit(study, **SETTINGS).scores.filter(like="y_").to_numpy()
        likeness = min(abs(np.corrcoef(ours, theirs)[0, 1]) for ours, theirs in zip(found.T, expected.T, strict=True))
        work = f"Refit, seed {seed}; scores correlate with plain's at {likeness:.5f} or more"
        yield Row(work, refit(study, 5, **SETTINGS), plain, target=1 / 40)
    for name, changes in ELSEWHERE.items():
        yield Row(
            f"Refit, {name}", median(refit(each, 2, **SETTINGS | changes) for each in studies), plain, target=1 / 15
        )
    adjusted = study_of(make(seed=13), covariates=np.random.default_rng(0).standard_normal((100, 4)))
    yield Row("Refit, four covariates", refit(adjusted, **SETTINGS), plain, target=1 / 15)
    yield Row("Refit, paper-size sample", refit(sv.Study.from_toml(ten_components(folder))), plain, target=1 / 15)
    yield Row(
        "Refit, paper-size sample, default settings", refit(sv.Study.from_toml(folder / "paper" / "study.toml")), plain
    )
