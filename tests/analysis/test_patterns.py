"""The pattern and the stability of a summed map."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import smsma_viz as sv
from tests.arrays import factor_blocks


def fitted(names):
    _, y, z = factor_blocks(0)
    y = {name: pd.DataFrame(y[name]).add_prefix(name) for name in names}
    return y, sv.fit(sv.Study(y=y, outcome=pd.Series(z)), n_components=3, mu_yz=0.5, keep_y=4)


def saved(result, folder):
    return sv.load(sv.save(result, folder / "run.smsma"))


def with_slopes(loaded, slopes):
    readouts = {
        key: {"outcome": replace(each["outcome"], coefficients=np.array(slopes, float))}
        for key, each in loaded.details.readouts.items()
    }
    return replace(loaded, details=replace(loaded.details, readouts=readouts, patterns={}))


@pytest.mark.parametrize("names", ["c", "cd"])
def test_the_pattern_regresses_each_feature_on_the_prediction(names, tmp_path):
    y, result = fitted(names)
    predicted = result.scores.filter(like="y_").to_numpy() @ result.summed_components["outcome"]
    loaded = saved(result, tmp_path)
    for name, table in y.items():
        expected = np.polyfit(predicted, (table - table.mean()) / table.std(), 1)[0]
        assert np.abs(expected).max() > 0.1
        for each in (result, loaded):
            assert_allclose(each.loadings(name)["outcome"], expected, atol=1e-5)


def test_a_file_without_patterns_rebuilds_that_of_a_single_block(tmp_path):
    _, result = fitted("c")
    loaded = saved(result, tmp_path)
    older = replace(loaded, details=replace(loaded.details, patterns={}))
    assert_allclose(older.loadings("c")["outcome"], result.loadings("c")["outcome"], atol=1e-5)


def test_stability_covers_only_the_maps_components(tmp_path):
    _, result = fitted("c")
    sv.stability(result, 10)
    loaded = with_slopes(saved(result, tmp_path), [-2, 0, 0])
    found, first = (loaded.feature_values("c", each, "stability") for each in ("outcome", 1))
    assert_allclose(np.abs(found), np.abs(first))
    assert (found * first <= 0)[np.abs(first) > 0.8].all()
    assert np.abs(found).sum() < loaded.feature_values("c", "any", "stability").sum() / 2
