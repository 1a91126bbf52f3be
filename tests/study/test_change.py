"""A score's change per year as the outcome."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import smsma_viz as sv

RNG = np.random.default_rng(0)
IDS = [f"P{number:02}" for number in range(20)]
SCANS = pd.DataFrame(RNG.normal(size=(20, 3)), IDS).add_prefix("v")
VISITS = pd.DataFrame({"id": np.repeat(IDS, 4), "visit": np.tile(["bl", "m06", "m12", "m24"], 20)})
NAMED = np.tile([0, 0.5, 1, 2], 20)
DAYS = np.rint(365.25 * NAMED + RNG.uniform(0, 30, 80))
VISITS["MMSE"] = np.where(np.isin(np.arange(80), [1, 2, 3, 6]), np.nan, RNG.integers(18, 30, 80))
DATES = (pd.Timestamp("2015-01-01") + pd.to_timedelta(DAYS, "D")).strftime("%Y-%m-%d")


def study_of(columns, visit=None, **roles):
    table = sv.Table(VISITS.assign(**columns).sample(frac=1, random_state=0), "id", visit=visit)
    return sv.Study(y=SCANS, clinical=table, **{"outcome": "MMSE", "change_per_year": True} | roles)


def slopes(years, first=0):
    rows = VISITS.assign(years=years)[np.arange(80) % 4 >= first].dropna()
    return rows[rows.id != "P00"].groupby("id").apply(lambda own: np.polyfit(own.years, own.MMSE, 1)[0])


@pytest.mark.parametrize(
    ("columns", "years"),
    [
        ({"education_years": np.repeat(np.arange(20), 4), "AGE": 70 + np.floor(NAMED)}, NAMED),
        ({"EXAMDATE": DATES, "Month": 12 * NAMED}, DAYS / 365.25),
        ({"DaysFromEntry": DAYS}, DAYS / 365.25),
    ],
)
def test_the_outcome_is_each_persons_slope(columns, years):
    cohort = study_of(columns, covariates=["MMSE"]).cohort()
    found = pd.Series(cohort.targets["outcome"].values, cohort.subjects).sort_index()
    assert list(found.index) == [f"{person}_bl" for person in IDS[1:]]
    assert_allclose(found, slopes(years), atol=0.02)  # A visit's name gives whole days.
    assert cohort.dropped["P00_bl"] == "no two values of MMSE 5 months apart"


def test_the_slope_starts_at_the_analysed_visit():
    study = study_of({"when": DATES}, visit="m06", change_per_year="when")
    found = pd.Series(study.cohort().targets["outcome"].values, study.subjects).sort_index()
    assert_allclose(found, slopes(DAYS / 365.25, first=1), atol=1e-9)
    assert "timed by when" in str(study.account())


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({"visit": np.tile(["V1", "V2", "V3", "V4"], 20)}, {}, "says when each visit was"),
        ({"elapsed": DAYS}, {"change_per_year": "elapsed"}, "name with their unit"),
        ({}, {"outcome": None}, "needs `outcome`"),
    ],
)
def test_an_unknown_time_is_never_guessed(columns, roles, message):
    with pytest.raises(sv.InputError, match=message):
        study_of(columns, **roles).matching()
