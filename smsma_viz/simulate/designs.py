"""Synthetic studies with nothing to find, for several groups, the time to an event, and a change per year.

Also for sites that stretch the features, a subgroup, and covariates that act through a square and a product.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.modalities.columns.table import Table
from smsma_viz.simulate.confounded import N_COLUMNS, subject_ids
from smsma_viz.study.study import Study

N_LOADED = 30
MONTHS = np.array([0, 6, 12, 24, 36])


def three_groups(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Groups of a half, a third and a sixth, which differ in age. So do the features of Y, and age is a covariate."""
    age = rng.standard_normal(n)
    place = (age + 2 * rng.standard_normal(n)).argsort().argsort() / n
    diagnosis = np.array(["CN", "MCI", "AD"])[np.digitize(place, [1 / 2, 5 / 6])]
    clinical = {"id": subject_ids(n), "DX": diagnosis, "age": 72 + 7 * age}
    return _study(age, clinical, rng, diagnosis="DX", covariates=["age"])


def time_to_event(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Everyone has the same hazard, and is seen twice a year. Y's features follow how soon a person drops out."""
    frailty = rng.standard_normal(n)
    onset, dropout = rng.exponential(5, n), rng.exponential(4 * np.exp(-frailty / 2))
    years = np.ceil(2 * np.minimum(onset, dropout)) / 2
    clinical = {"id": subject_ids(n), "years": years, "converted": (np.ceil(2 * onset) / 2 == years).astype(int)}
    return _study(frailty, clinical, rng, time="years", event="converted")


def change_per_year(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Two to five visits. Y's features follow the score's level and how soon a person drops out, but not its slope."""
    frailty = rng.standard_normal(n)
    n_visits = np.clip(np.rint(4 - frailty / 2 + rng.standard_normal(n)), 2, len(MONTHS))
    person, visit = np.nonzero(np.arange(len(MONTHS)) < n_visits[:, None])
    score = 26 - 2 * frailty[person] + rng.normal(-1, 1, n)[person] * MONTHS[visit] / 12 + rng.normal(0, 1, len(person))
    clinical = {
        "id": np.array(subject_ids(n))[person],
        "visit": [f"m{each:02}" for each in MONTHS[visit]],
        "MMSE": score,
    }
    return _study(frailty, clinical, rng, outcome="MMSE", change_per_year=True)


def stretched_sites(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Four sites shift and stretch each feature of both sides, and those that stretch most recruit most cases."""
    site = rng.integers(4, size=n)
    stretch = np.geomspace(1, 3, 4)[:, None] * rng.lognormal(0, 0.2, (2, 4, N_COLUMNS))
    values = stretch[:, site] * rng.standard_normal((2, n, N_COLUMNS)) + rng.standard_normal(stretch.shape)[:, site]
    clinical = {"id": subject_ids(n), "site": site, "ill": (rng.random(n) < 0.2 + 0.2 * site).astype(int)}
    return _of_values(values, clinical, diagnosis="ill")


def curved_ageing(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """The score and Y's features follow the square of age, and age faster in men. Both terms are covariates."""
    age, is_male = rng.standard_normal(n), rng.integers(2, size=n)
    decline = 0.5 * age**2 + age * is_male
    clinical = {"id": subject_ids(n), "age": 72 + 7 * age, "male": is_male, "score": decline + rng.standard_normal(n)}
    return _study(decline, clinical, rng, outcome="score", covariates=["age^2", "age:male"])


def subgroup(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """The score and Y's features follow the stage, in twice as many people. Only one stage is kept."""
    stage = np.arange(2 * n) % 2
    clinical = {"id": subject_ids(2 * n), "stage": stage, "score": 2 * stage + rng.standard_normal(2 * n)}
    return _study(2.0 * stage, clinical, rng, outcome="score", where={"stage": 1})


def _study(factor: np.ndarray, clinical: dict[str, Any], rng: np.random.Generator, **roles: Any) -> Study:
    values = rng.standard_normal((2, len(factor), N_COLUMNS))
    values[1, :, :N_LOADED] += factor[:, None]
    return _of_values(values, clinical, **roles)


def _of_values(values: np.ndarray, clinical: dict[str, Any], **roles: Any) -> Study:
    """From sides x subjects x features."""
    x, y = (pd.DataFrame(each, subject_ids(len(each))).add_prefix("v") for each in values)
    return Study({"x": x}, {"y": y}, Table(pd.DataFrame(clinical), id="id"), synthetic=True, **roles)
