"""What is not stated is chosen from the data, and only what holds out of sample is read out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge

import smsma_viz as sv
from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.evaluation.cross_fit import CrossFit
from smsma_viz.evaluation.direct import Chains, Direct
from smsma_viz.evaluation.held_out import predict_fold
from smsma_viz.evaluation.resampling import without
from smsma_viz.figures.report import report_html
from smsma_viz.views.components import component_grid
from tests.analysis.studies import study_of, tables
from tests.arrays import as_problem, factor_blocks

EVERYTHING = {"n_components", "mu_yz", "keep_x", "keep_y"}


def planted(n_true, seed=0, n=150, width=300):
    """A table in which so many columns follow the outcome, beside a stronger pattern that does not."""
    rng = np.random.default_rng(seed)
    z, values = rng.normal(size=n), rng.normal(size=(n, width))
    values[:, :n_true] += z[:, None] * 2 / np.sqrt(max(n_true, 1))
    values[:, -50:] += 3 * rng.normal(size=(n, 1))
    return values, z


@pytest.fixture(scope="module")
def study():
    return study_of(*tables())


def test_a_few_true_columns_give_a_sparse_fit_and_many_a_dense_one():
    few, many = (sv.fit(sv.Study(y=values, outcome=z)) for values, z in (planted(4), planted(250)))
    assert few.settings.keep_y["y"] < 25 and many.settings.keep_y["y"] > 70
    assert set(np.argsort(-np.abs(few.feature_values("y", "outcome")))[:4]) == {0, 1, 2, 3}


def test_one_side_is_really_supervised():
    values, z = planted(10)

    def likeness_after_shuffling(**stated):
        fits = [sv.fit(sv.Study(y=values, outcome=each), keep_y=30, **stated) for each in (z, z[::-1])]
        return abs(np.corrcoef([each.feature_values("y", 1) for each in fits])[0, 1])

    assert likeness_after_shuffling() < 0.5 < likeness_after_shuffling(balance=False, mu_yz=0.5)


def test_noise_seldom_holds_and_then_gives_an_empty_map_and_the_base_rate():
    empty = []
    for seed in range(10):
        values, z = planted(0, seed, n=80)
        study = sv.Study(y=values, diagnosis=(z > 0.5).astype(int))
        result = sv.fit(study)
        if not result.holds()["y"].any():
            empty.append(seed)
            assert not result.feature_values("y", "diagnosis").any() and result.feature_values("y", 1).any()
            assert_allclose(result.predict(study).probability, np.mean(z > 0.5), atol=0.02)
    assert len(empty) >= 8


def test_each_side_is_judged_apart():
    values, z = planted(10)
    result = sv.fit(sv.Study(np.random.default_rng(5).normal(size=(len(z), 500)), values, outcome=z))
    assert result.holds()["y"].any() and not result.holds()["x"].any()
    assert result.feature_values("y", "outcome").any() and not result.feature_values("x", "outcome").any()


def test_components_that_do_not_hold_are_grey_and_stay_out_of_the_map():
    values, z = planted(4)
    result = sv.fit(sv.Study(y=values, outcome=z), n_components=8, keep_y=4)
    holds = result.holds()["y"]
    assert holds[0] and holds.sum() <= 3
    assert component_grid(result).faded == np.flatnonzero(~holds).tolist()
    assert not result.mix("outcome")[~holds].any() and result.feature_values("y", 8).any()
    assert report_html(result).count('class="faded"') >= (~holds).sum()


def test_a_mark_lasts_until_its_own_value_changes(study, tmp_path):
    first = sv.fit(study)
    assert set(first.settings.chosen) == EVERYTHING
    moved = sv.fit(study, first.settings, mu_yz=0.3, keep_y={"c": 5})
    assert set(moved.settings.chosen) == EVERYTHING - {"mu_yz"} and set(moved.settings.chosen["keep_y"]) == {"d"}
    assert (moved.settings.keep_x, moved.n_components) == (first.settings.keep_x, first.n_components)
    assert sv.load(sv.save(moved, tmp_path / "a.smsma")).settings == moved.settings
    assert sv.fit(study, n_components=2, mu_yz=0.5, keep_x=3, lambda_y=0.1).settings.chosen is None


def test_a_fold_chooses_again_without_the_people_that_it_holds_out(study):
    result, held_out = sv.fit(study), np.arange(12)
    problem = result.live("This test").problem
    misled = result.settings.choosing(n_components=1, mu_yz=0.1).choosing_kept("y", {"c": 1, "d": 1})
    own = replace(chosen_again(without(problem, held_out), result.settings), chosen=None)
    expected, found, stated = (
        predict_fold(problem, (held_out, each)).evidence["outcome"]["y"]
        for each in (own, misled, replace(misled, chosen=None))
    )
    assert_allclose(found, expected)
    assert not np.allclose(stated, expected)


def test_the_choice_does_not_see_the_test_set():
    x, y, clinical = tables()
    result = sv.fit(study_of(x, y, clinical), test_size=0.3)
    hidden = clinical.index.difference(result.scores.index)
    y["c"].loc[hidden] *= -5
    other = sv.fit(study_of(x, y, clinical), test_size=0.3)
    assert other.settings == result.settings
    pd.testing.assert_frame_equal(other.scores, result.scores, atol=1e-4)


def test_tuning_predicts_new_people_no_worse_than_the_default_and_stays_sparse():
    (values, z), (new_values, new_z) = planted(4), planted(4, seed=1, n=1000)
    study, new = sv.Study(y=values, outcome=z), sv.Study(y=new_values, outcome=new_z)
    tuned, plain = sv.tune(study, n_components=2), sv.fit(study, n_components=2)
    assert sv.validate(tuned, new).outcome_r["y"] > sv.validate(plain, new).outcome_r["y"] - 0.01
    assert np.count_nonzero(tuned.feature_values("y", "outcome")) < 50


def test_joint_deflation_is_scikit_learns_pls_on_the_blocks_side_by_side():
    _, y, z = factor_blocks(0)
    result = sv.fit(sv.Study(y=y, outcome=z), n_components=3, keep_y=1.0)
    expected = PLSRegression(3).fit(np.hstack(list(y.values())), z).x_scores_
    assert_allclose(np.abs(result.scores), np.abs(expected), atol=1e-6)


@settings(max_examples=8)
@given(seed=st.integers(0, 999), width=st.integers(2, 6))
def test_the_direct_prediction_with_every_component_is_scikit_learns_ridge(seed, width):
    _, y, z = factor_blocks(seed, widths=(1, 1, width, 1))
    problem = as_problem({}, {"c": y["c"]}, z)
    chains = Chains(problem, problem.whole(True))
    cross_fit = CrossFit(chains.sample.side("y"), chains.sample.contrasts, [{"c": width}], chains.folds)
    for _ in range(width):
        cross_fit.add()
    direct = Direct(cross_fit.scores(), chains.sample.z[:, None], chains.folds)
    direct.n_holding = width
    features, expected = (y["c"] - y["c"].mean(axis=0)) / y["c"].std(axis=0, ddof=1), np.zeros(len(z))
    for fold in range(5):
        out = chains.folds.of_row == fold
        expected[out] = Ridge(direct._penalty).fit(features[~out], chains.sample.z[~out]).predict(features[out])
        expected[out] -= chains.sample.z[~out].mean()
    assert_allclose(direct.held_out[:, 0], expected, atol=1e-5)


def test_the_published_method_stays_available(study):
    published = sv.fit(study, balance=False).settings
    assert_array_equal([published.deflation, sv.SMSMA().deflation], "canonical")
    assert not sv.SMSMA().balance and sv.fit(study).settings.deflation == "joint"


@pytest.mark.parametrize(("kept", "novelty"), [(300, [1, 0]), (1, [1, 1])])
def test_only_a_sparse_component_brings_new_features(kept, novelty):
    values, z = planted(4)
    problem = as_problem({}, {"c": values}, z)
    assert_allclose(Chains(problem, problem.whole(True)).at("y", {"c": kept}).scores().novelty[:2], novelty, atol=1e-9)
