import pickle
from types import FunctionType

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cross_decomposition import PLSCanonical, PLSRegression
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from smsma_viz import SMSMA, InputError
from smsma_viz.core.progress import announce_compilation
from tests.arrays import factor_blocks

X, Y, Z = factor_blocks(0)
A, C = X["a"], Y["c"]


def assert_up_to_sign(got, expected):
    assert_allclose(got * np.sign((got * expected).sum(axis=0)), expected, atol=1e-4)


def test_regression_deflation_is_pls_regression():
    ours = SMSMA(3, deflation="regression").fit(A[:50], C[:50])
    theirs = PLSRegression(3, tol=1e-16, max_iter=10_000).fit(A[:50], C[:50])
    assert_up_to_sign(ours.x_weights_["x"], theirs.x_weights_)
    assert_up_to_sign(ours.x_loadings_["x"], theirs.x_loadings_)
    assert_up_to_sign(ours.transform(A[50:]), theirs.transform(A[50:]))
    assert_allclose(ours.predict(A[50:]), theirs.predict(A[50:]), atol=1e-4)
    assert ours.score(A[50:], C[50:]) == pytest.approx(theirs.score(A[50:], C[50:]), abs=1e-5)


def test_canonical_deflation_is_pls_canonical():
    ours, theirs = SMSMA(3).fit(A[:50], C[:50]), PLSCanonical(3, algorithm="svd").fit(A[:50], C[:50])
    assert_up_to_sign(ours.x_weights_["x"], theirs.x_weights_)
    assert_up_to_sign(ours.y_weights_["y"], theirs.y_weights_)
    for got, expected in zip(ours.transform(A[50:], C[50:]), theirs.transform(A[50:], C[50:]), strict=True):
        assert_up_to_sign(got, expected)


def test_one_matrix_is_pca_with_its_largest_weight_positive():
    ours, theirs = SMSMA(3, scale=False).fit(A), PCA(3).fit(A)
    assert_allclose(ours.x_weights_["x"], theirs.components_.T, atol=1e-5)
    assert_allclose(ours.x_cumulative_variance_[0], theirs.explained_variance_ratio_.cumsum())
    assert not hasattr(ours, "y_scores_")


def test_clone_and_pickle():
    model = SMSMA(2, mu_yz=0.3, keep_x={"a": 4}, forced_x={"b": [1]}).fit(X, Y, Z)
    fresh = clone(model)
    assert fresh.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        fresh.transform(X)
    assert_array_equal(fresh.fit(X, Y, Z).x_scores_, model.x_scores_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


def test_in_a_pipeline():
    pipeline = make_pipeline(SMSMA(1, keep_x=8), LogisticRegression())
    pipeline.fit(A[:40], Z[:40] > 0)
    model = SMSMA(1, keep_x=8).fit(A[:40], Z[:40] > 0)
    by_hand = LogisticRegression().fit(model.x_scores_, Z[:40] > 0).predict_proba(model.transform(A[40:]))
    assert_allclose(pipeline.predict_proba(A[40:]), by_hand)
    assert list(pipeline[:1].get_feature_names_out()) == ["smsma0"]


def test_in_a_search():
    grid = {"n_components": [1, 2], "keep_x": np.array([1, 15])}
    search = GridSearchCV(SMSMA(deflation="regression"), grid, cv=3, error_score="raise").fit(A, C)
    assert search.best_params_ == {"n_components": 2, "keep_x": 15}


def test_columns_go_by_name():
    frame = pd.DataFrame(A).add_prefix("g")
    weakest = np.abs(SMSMA(1).fit(A, C).x_weights_["x"]).argmin()
    model = SMSMA(1, keep_x=3, forced_x=[f"g{weakest}"]).fit(frame, C)
    assert model.x_weights_["x"][weakest] != 0 and np.count_nonzero(model.x_weights_["x"]) == 4
    assert_allclose(model.transform(frame.iloc[:, ::-1]), model.x_scores_)
    with pytest.raises(InputError, match="lacks the fitted columns g0"):
        model.transform(frame.iloc[:, 1:])


def test_an_absent_block_counts_as_average():
    model = SMSMA(3, keep_x=5).fit(X, Y)
    average = np.tile(X["b"].mean(axis=0), (len(A), 1))
    assert_allclose(model.transform({"a": A}), model.transform({"a": A, "b": average}), atol=1e-10)


def test_more_starts_never_lose_and_sometimes_win():
    def objective(seed, n_starts):
        x, y, z = factor_blocks(seed, strength=0)
        model = SMSMA(1, mu_yz=0.5, keep_x=3, keep_y=3, n_starts=n_starts).fit(x, y, z)
        return model.y_scores_[:, 0] @ (model.x_scores_[:, 0] + (z - z.mean()) / z.std(ddof=1))

    gains = [objective(seed, 8) - objective(seed, 1) for seed in range(6)]
    assert min(gains) >= 0 < max(gains)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("deflation", ["canonical", "regression"])
@pytest.mark.parametrize(("rows", "columns", "rank"), [(60, 3, 3), (6, 40, 5)])
def test_more_components_than_the_data_hold(rows, columns, rank, deflation, dtype):
    with pytest.warns(UserWarning, match=f"Stopped after {rank} of 10"):
        model = SMSMA(10, deflation=deflation).fit(A[:rows, :columns].astype(dtype), C[:rows].astype(dtype))
    assert model.x_scores_.shape == (rows, rank)
    assert model.x_cumulative_variance_[0, -1] == pytest.approx(1, abs=1e-4)


def test_a_constant_column_has_no_weight():
    assert not SMSMA(2).fit(np.c_[np.full(len(A), 0.1), A], C).x_weights_["x"][0].any()


def test_an_undriven_side_and_non_convergence_are_reported():
    with pytest.warns(UserWarning, match="X is undriven"):
        model = SMSMA(1, mu_yz=1).fit(X, Y, Z)
    assert not model.x_scores_.any() and model.y_scores_[:, 0] @ Z > 0
    with pytest.warns(ConvergenceWarning, match="Component 1, 2"):
        assert not SMSMA(2, keep_x=5, max_iter=2).fit(X, Y).converged_.any()


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 2.5}, "whole number"),
        ({"n_components": 10**400}, "n_components"),
        ({"keep_x": 10**400}, "keep_x"),
        ({"mu_xz": 0.6, "mu_yz": 0.6}, "at most 1"),
        ({"mu_yz": float("nan")}, "mu_yz"),
        ({"lambda_x": -1}, "lambda_x"),
        ({"lambda_x": [0.1, 0.2]}, "dict by block name"),
        ({"lambda_x": {"A": 0.1}}, "Did you mean 'a'"),
        ({"lambda_x": 0.1, "keep_x": 3}, "not both"),
        ({"keep_y": 0}, "keep_y"),
        ({"penalty": "ridge"}, "lasso, hard, scad, mcp"),
        ({"penalty": "scad", "eta": 2}, "eta"),
        ({"forced_x": {"a": [40]}}, "0 to 39"),
        ({"forced_x": "age"}, "list of features"),
    ],
)
def test_bad_settings_are_named(chosen, message):
    with pytest.raises(InputError, match=message):
        SMSMA(**chosen).fit(X, Y, Z)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((A, C), "need an outcome"),
        ((A, C[1:], Z), "one row per subject"),
        ((A, C, Z[1:]), "z has 59"),
        ((np.where(A > 3, np.inf, A), C, Z), "infinite"),
        ((A[:2], C[:2], Z[:2]), "at least 3"),
        ((A * 0, C * 0, Z), "Nothing can be fitted"),
    ],
)
def test_bad_data_are_named(data, message):
    with pytest.raises(InputError, match=message):
        SMSMA(mu_yz=0.5).fit(*data)


def test_transform_refuses_what_it_cannot_score():
    model = SMSMA().fit(X, Y)
    for blocks, message in [({"a": A[:, 1:]}, "39 features"), ({"e": A}, "Unknown"), ({"a": A * np.inf}, "infinite")]:
        with pytest.raises(InputError, match=message):
            model.transform(blocks)


def test_indexes_that_differ_are_refused():
    a, c, z = pd.DataFrame(A), pd.DataFrame(C), pd.Series(Z)
    model = SMSMA().fit(a, c, z)
    for call in (
        lambda: SMSMA().fit(a, c.iloc[::-1]),
        lambda: SMSMA().fit({"a": a, "b": a.iloc[::-1]}),
        lambda: SMSMA().fit(a, C, z.iloc[::-1]),
        lambda: model.transform(a, c.iloc[::-1]),
        lambda: model.score(a, c.iloc[::-1]),
    ):
        with pytest.raises(InputError, match="different indexes"):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SMSMA(lambda_y=0.3).fit(X), "no Y blocks for lambda_y"),
        (lambda: SMSMA(lambda_y_super=0.3).fit(X), "no Y blocks for lambda_y_super"),
        (lambda: SMSMA().fit(list(X.values()), Y), "in a dict"),
        (lambda: SMSMA((2, 2)).fit(X, Y), "n_nested"),
        (lambda: SMSMA().fit(X, Y, np.c_[Z, Z]), "z must be one column, but has 2"),
        (lambda: SMSMA().fit(X, Y, ["ill"] * 60), "z must hold numbers"),
        (lambda: SMSMA().fit({"a": pd.DataFrame(A).assign(sex="F")}), r"X\['a'\] has columns .* 'sex'"),
        (lambda: SMSMA().fit(A, C, y=Z), "only one"),
        (lambda: SMSMA().fit(A, ["a", "b", "c"] * 20), "two classes"),
        (lambda: SMSMA().fit(X, Y).transform(A), "dict with some of: a, b"),
        (lambda: SMSMA().fit(X).transform(Y=C), "without Y"),
    ],
)
def test_mistakes_get_their_remedy(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("labels", [Z > 0, np.where(Z > 0, "well", "ill")], ids=["numbers", "text"])
def test_a_pipelines_target_supervises(labels):
    pipeline = make_pipeline(SMSMA(mu_xz=0.5), LogisticRegression()).fit(A, labels)
    assert_allclose(pipeline[0].x_scores_, SMSMA(mu_xz=0.5).fit(A, z=Z > 0).x_scores_)
    assert pipeline.score(A, labels) > 0.7


def test_a_supervising_target_is_predicted():
    model = SMSMA(mu_xz=0.5).fit(A, y=Z)
    assert model.score(A, Z) == pytest.approx(LinearRegression().fit(model.x_scores_, Z).score(model.x_scores_, Z))


def test_scikit_learns_names_and_frames():
    frame = pd.DataFrame(A, range(100, 160)).add_prefix("g")
    model = clone(SMSMA().set_output(transform="pandas"))
    scores = model.fit_transform(frame, Y=C)
    assert list(scores) == ["smsma0", "smsma1"] and scores.index.equals(frame.index)
    assert_allclose(model.transform(frame), SMSMA().fit(A, y=C).x_scores_, atol=1e-9)
    assert_allclose(model.transform(Y=C), model.y_scores_, atol=1e-9)
    assert list(model.feature_names_in_) == list(frame) and model.predict(frame).shape == C.shape
    assert not hasattr(model.fit(A), "feature_names_in_")


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    reasons = {
        "check_dtype_object": "a cell that is no number is an InputError, as all bad input is, not a TypeError",
        "check_fit2d_1sample": "one row is refused, but the message speaks of subjects, not samples",
    }
    results = check_estimator(SMSMA(), expected_failed_checks=reasons)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(reasons)


def test_other_peoples_numba_functions_still_compile():
    announce_compilation()
    without_a_module = FunctionType((lambda x: x + 1).__code__, {})
    assert without_a_module.__module__ is None and numba.njit(without_a_module)(1) == 2
