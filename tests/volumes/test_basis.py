import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline
from scipy.spatial.distance import cdist

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.volumes.basis import RadialBasis

MAND = json.loads((Path(__file__).parents[1] / "reference" / "basis.json").read_text())


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.parametrize("case", MAND.values(), ids=MAND)
def test_equals_the_authors_r_package(case):
    voxels = tuple(np.transpose(case["mask_voxels"]))
    mask = np.zeros(case["shape"], bool)
    mask[voxels] = True
    basis = RadialBasis(mask, case["spacing"])
    assert basis.knots.tolist() == case["knots"]
    for image, expected in zip(case["images"], case["reduced"], strict=True):
        volume = np.full(mask.shape, 99.0)
        volume[voxels] = image
        np.testing.assert_allclose(basis.reduce(volume), expected, rtol=1e-5)
    composite = basis.expand(case["weights"])
    close(composite[voxels], case["composite"])
    assert not composite[~mask].any()


@given(
    shape=st.tuples(st.integers(2, 40), st.integers(1, 12), st.integers(1, 9)),
    spacing=st.integers(1, 5),
    edges=st.tuples(*[st.sampled_from([1.0, 1.5, 2.0, 5.0])] * 3),
    seed=st.integers(0, 99),
)
def test_equals_the_explicit_matrix_on_any_grid(shape, spacing, edges, seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < 0.7
    mask[0, 0, 0] = True
    basis = RadialBasis(mask, spacing, edges)
    spanned = np.array(edges)[np.array(shape) > 1]
    h = spacing * np.linalg.norm(spanned)
    distance = cdist(np.argwhere(mask) * edges, basis.knots * edges)
    # The paper's function is the cubic B-spline, stretched by h and scaled by 1.5 h.
    spline = BSpline.basis_element([-2, -1, 0, 1, 2], extrapolate=False)
    matrix = np.nan_to_num(spline(distance / h)) * 1.5 * h / spanned.min()
    volume, weights = rng.random(shape), rng.random(len(basis.knots))
    np.testing.assert_allclose(basis.reduce(volume), volume[mask] @ matrix, rtol=3e-4)
    np.testing.assert_allclose(basis.expand(weights)[mask], matrix @ weights, rtol=3e-4, atol=1e-3)
    assert basis.reduce(volume) @ weights == pytest.approx(np.sum(volume * basis.expand(weights)), rel=1e-5)
    voxel, value = basis.peak(signed := weights - 0.5)
    assert value == basis.expand(signed)[voxel] and abs(value) == np.abs(basis.expand(signed)).max()
    for axis, length in enumerate(shape):
        index = rng.integers(length)
        np.testing.assert_allclose(basis.plane(weights, axis, index), basis.expand(weights).take(index, axis), 1e-5)


@pytest.mark.parametrize("spacing", [2, 4])
def test_zeros_are_exact_beyond_reach(spacing):
    basis = RadialBasis(np.ones((41, 37, 33), bool), spacing)
    place, reach_squared = np.array([8, 12, 16]), 4 * 3 * spacing**2
    lesion = np.zeros(basis.mask.shape)
    lesion[tuple(place)] = 1e6
    np.testing.assert_array_equal(basis.reduce(lesion) != 0, ((basis.knots - place) ** 2).sum(1) < reach_squared)
    composite = basis.expand((basis.knots == place).all(1))
    np.testing.assert_array_equal(
        composite[basis.mask] != 0, ((np.argwhere(basis.mask) - place) ** 2).sum(1) < reach_squared
    )


@pytest.mark.parametrize("spacing", [0, 3])
def test_missing_values_count_as_zero(spacing):
    basis = RadialBasis(np.ones((9, 9, 9), bool), spacing)
    clean = np.random.default_rng(0).random((9, 9, 9))
    holed = clean.copy()
    clean[3, 3, 3:6], holed[3, 3, 3:6] = 0, [np.nan, np.inf, -np.inf]
    np.testing.assert_array_equal(basis.reduce(holed), basis.reduce(clean))


def test_spacing_zero_is_a_feature_per_voxel():
    volume = np.random.default_rng(0).random((6, 5), np.float32)
    basis = RadialBasis(volume > 0.4, 0)
    np.testing.assert_array_equal(basis.reduce(volume), volume[tuple(basis.knots.T)])
    np.testing.assert_array_equal(basis.expand(basis.reduce(volume)), np.where(volume > 0.4, volume, 0))


@pytest.mark.parametrize("spacing", [-1, 2.5, "4", True, 1000])
def test_bad_spacing_is_refused(spacing):
    with pytest.raises(InputError, match="whole number"):
        RadialBasis(np.ones((4, 4), bool), spacing)


def test_a_mask_between_the_knots_is_refused():
    mask = np.zeros((8, 8), bool)
    mask[1:3, 1:3] = True
    with pytest.raises(InputError, match="smaller spacing"):
        RadialBasis(mask, 4)
