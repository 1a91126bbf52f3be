"""Short runs of the calibration. They catch a gross fault; docs/validation.md has the precise figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from smsma_viz.core.progress import silent
from smsma_viz.reproduce import calibrate
from smsma_viz.reproduce.calibration import (
    AUC_CASES,
    DESIGN_CASES,
    TEST_CASES,
    UNDECLARED_CASES,
    coverage,
    rejections,
    undeclared_rejections,
)
from smsma_viz.reproduce.gains import GAIN_CASES
from smsma_viz.reproduce.scan_errors import SCAN_CASES

REPLICATES = 30
MOST_BY_CHANCE = binom.ppf(0.995, REPLICATES, 0.05) / REPLICATES


def rates(name, replicates=REPLICATES):
    table = rejections({name: TEST_CASES[name]}, replicates, np.random.default_rng(0), silent)
    return table.set_index("test")["rejected"]


@pytest.mark.parametrize("name", ["site means and spreads differ", "families", "outcome follows X"])
def test_false_positives_are_rare(name):
    assert rates(name).max() <= MOST_BY_CHANCE


@pytest.mark.parametrize("name", UNDECLARED_CASES)
def test_undeclared_structure_gives_few_false_positives(name):
    table = undeclared_rejections({name: UNDECLARED_CASES[name]}, 8, np.random.default_rng(0), silent)
    assert table["rejected"].max() <= binom.ppf(0.995, 8, 0.05) / 8


def test_a_planted_link_is_found_once():
    found = rates("one link, which the outcome follows")
    assert min(found["outcome"], found["association 1"]) >= 0.9
    assert found["association 2"] <= MOST_BY_CHANCE


def test_a_noise_outcome_has_a_chance_auc_under_heavy_supervision():
    table = coverage({"noise": AUC_CASES["noise outcome"]}, REPLICATES, np.random.default_rng(0), silent)
    assert ((table["auc"] - 0.5).abs() < 3 * table["auc_se"]).all()
    assert (1 - table["covers"] <= MOST_BY_CHANCE).all()


def test_the_tables_cover_every_case(tmp_path):
    tests, intervals, scans = map(pd.read_csv, calibrate(tmp_path, replicates=2, progress=silent))
    assert list(tests["case"].unique()) == [*TEST_CASES, *UNDECLARED_CASES, *DESIGN_CASES]
    assert list(intervals["case"].unique()) == [*AUC_CASES, *GAIN_CASES]
    assert list(scans["case"].unique()) == list(SCAN_CASES)
