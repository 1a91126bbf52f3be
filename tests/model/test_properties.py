"""What must not change a fit: the order and units of the data, and the solver's shortcuts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from smsma_viz import SMSMA
from smsma_viz.model import solver
from smsma_viz.model.settings import DEFLATIONS, PENALTIES
from smsma_viz.model.shortcut import jump
from tests.arrays import as_if_large, factor_blocks
from tests.reference import plain_smsma

seeds = st.integers(0, 10_000)
any_settings = st.fixed_dictionaries(
    {
        "mu_xz": st.sampled_from([0, 0.2]),
        "mu_yz": st.sampled_from([0, 0.5]),
        "keep_x": st.sampled_from([None, 5, 0.5]),
        "lambda_y": st.sampled_from([0, 0.08]),
        "penalty": st.sampled_from(PENALTIES),
        "deflation": st.sampled_from(DEFLATIONS),
        "balance": st.booleans(),
        "n_starts": st.sampled_from([1, 3]),
    }
)


def fitted(x, y, z, chosen):
    return SMSMA(3, **chosen).fit(x, y, z)


def assert_same(model, other, rows=slice(None)):
    for side in "xy":
        assert_allclose(getattr(other, f"{side}_scores_"), getattr(model, f"{side}_scores_")[rows], atol=1e-4)
        for name, weights in getattr(model, f"{side}_weights_").items():
            assert_allclose(getattr(other, f"{side}_weights_")[name], weights, atol=1e-5)


@given(seeds, any_settings)
def test_row_order_changes_nothing(seed, chosen):
    x, y, z = factor_blocks(seed)
    rows = np.random.default_rng(seed).permutation(len(z))
    shuffled = [{name: block[rows] for name, block in side.items()} for side in (x, y)]
    assert_same(fitted(x, y, z, chosen), fitted(*shuffled, z[rows], chosen), rows)


@given(seeds, any_settings)
def test_block_order_changes_nothing(seed, chosen):
    x, y, z = factor_blocks(seed)
    assert_same(fitted(x, y, z, chosen), fitted(dict(reversed(x.items())), dict(reversed(y.items())), z, chosen))


@given(seeds, any_settings)
def test_units_change_nothing(seed, chosen):
    x, y, z = factor_blocks(seed)
    rng = np.random.default_rng(seed)

    def converted(values):
        return (values + rng.uniform(-100, 100, values.shape[1:])) * 10 ** rng.uniform(-9, 9, values.shape[1:])

    others = [{name: converted(block) for name, block in side.items()} for side in (x, y)]
    assert_same(fitted(x, y, z, chosen), fitted(*others, converted(z), chosen))


@given(seeds, any_settings)
def test_transform_replays_the_fit_one_subject_at_a_time(seed, chosen):
    x, y, z = factor_blocks(seed)
    x["a"][::7, ::3] = np.nan
    model = fitted(x, y, z, chosen)
    t, u = model.transform(*({name: block[7:8] for name, block in side.items()} for side in (x, y)))
    assert_allclose(t, model.x_scores_[7:8], atol=1e-8)
    assert_allclose(u, model.y_scores_[7:8], atol=1e-8)


def assert_as_plain(model, plain):
    for side in "xy":
        assert_allclose(getattr(model, f"{side}_scores_"), plain[side]["scores"], atol=1e-3)
        for weights, expected in zip(getattr(model, f"{side}_weights_").values(), plain[side]["weights"], strict=True):
            assert_allclose(weights, expected, atol=1e-4)


def plain_fit(x, y, z, lambda_x, lambda_y, **others):
    blocks = list(x.values()), list(y.values())
    lambdas = {"lambda_x": [lambda_x] * len(x), "lambda_y": [lambda_y] * len(y)}
    return plain_smsma.fit(*blocks, z, 2, mu_yz=0.5, tol=1e-14, max_iter=5000, **lambdas, **others)


def shrink_to_count(gradient, count, *others, shrink=plain_smsma.shrink):
    return shrink(gradient, np.sort(np.abs(gradient))[-count - 1] if count else 0, *others)


@pytest.mark.parametrize("by_count", [False, True], ids=["lambda", "keep"])
@pytest.mark.parametrize("penalty", PENALTIES)
@settings(max_examples=6)
@given(seed=seeds, renewal=st.sampled_from(["none", "sweep", "sketch"]))
def test_screening_equals_the_full_pass(penalty, by_count, seed, renewal):
    x, y, z = factor_blocks(seed, n=30, widths=(1500, 300, 700, 200), strength=0.4)
    with pytest.MonkeyPatch.context() as patch:
        if renewal == "sweep":
            patch.setattr("smsma_viz.model.stores.store.LARGE_FROM", 0)
        if renewal == "sketch":
            as_if_large(patch)
        if by_count:
            patch.setattr(plain_smsma, "shrink", shrink_to_count)
        sparsity = {"keep_x": 12, "keep_y": 40} if by_count else {"lambda_x": 0.055, "lambda_y": 0.05}
        model = SMSMA(2, mu_yz=0.5, penalty=penalty, eta=3.5, max_iter=5000, **sparsity).fit(x, y, z)
        assert_as_plain(model, plain_fit(x, y, z, *sparsity.values(), penalty=penalty, eta=3.5))


def test_the_tail_shortcut_lands_where_the_plain_iteration_does(monkeypatch):
    taken = []
    monkeypatch.setattr(solver, "jump", lambda points: taken.append(jump(points)) or taken[-1])
    for seed in range(20):
        x, y, z = factor_blocks(seed, strength=0.3)
        assert_as_plain(SMSMA(2, mu_yz=0.5, lambda_x=0.1, lambda_y=0.05).fit(x, y, z), plain_fit(x, y, z, 0.1, 0.05))
    assert sum(taken) >= 20


def test_float32_agrees_with_float64_and_leaves_its_input_alone():
    x, y, z = factor_blocks(0)
    narrow = [{name: block.astype(np.float32) for name, block in side.items()} for side in (x, y)]
    chosen = {"mu_yz": 0.5, "keep_x": 8}
    assert_allclose(fitted(*narrow, z, chosen).y_scores_, fitted(x, y, z, chosen).y_scores_, atol=1e-3)
    assert_array_equal(narrow[0]["a"], factor_blocks(0)[0]["a"].astype(np.float32))
    assert_array_equal(x["a"], factor_blocks(0)[0]["a"])
