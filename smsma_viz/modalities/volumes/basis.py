"""Radial B-splines on a lattice of knots (Kawaguchi and Yamashita 2017, section 3.1), applied without building B."""

from collections.abc import Sequence

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.volumes.basis_loops import Rings, convolve_at, spread_from

WIDEST_SPACING = 32
SLAB = 12  # planes; few enough to stay in the processor's cache
AXIS_FIRST = ([0, 1, 2], [1, 0, 2], [2, 0, 1])


def check_spacing(spacing: object) -> int:
    """`spacing` as a whole number of voxels."""
    if isinstance(spacing, bool) or spacing not in range(WIDEST_SPACING + 1):
        raise InputError(
            f"spacing must be a whole number of voxels from 1 to {WIDEST_SPACING}, or 0 for no basis; got {spacing!r}."
        )
    return int(spacing)  # type: ignore[call-overload]


def radial_spline(distance: np.ndarray, h: float) -> np.ndarray:
    """The paper's basis function, which is 0 from a distance of ``2 h``."""
    near = h - distance
    inner = h**3 + 3 * h**2 * near + 3 * h * near**2 - 3 * near**3
    return np.where(distance <= h, inner, np.maximum(2 * h - distance, 0) ** 3) / (4 * h**2)


class RadialBasis:
    """The matrix B, masked voxels by basis functions, as an operator.

    Sums are direct, not by FFT, so a basis function that meets only zeros gives exactly 0.

    Parameters
    ----------
    mask : ndarray of bool, 2-D or 3-D
    spacing : int
        Voxels between knots. 0 means no basis: a feature per masked voxel.
    voxel_size : sequence of float, optional
        Edge lengths by axis. Only their ratios matter.

    Attributes
    ----------
    knots : ndarray of int, shape (n_features, mask.ndim)
        Voxel indices, the first axis varying fastest.
    """

    def __init__(self, mask: np.ndarray, spacing: int, voxel_size: Sequence[float] | np.ndarray | None = None) -> None:
        self.mask = np.asfortranarray(mask, dtype=bool)
        self.spacing = check_spacing(spacing)
        if self.mask.ndim not in (2, 3):
            raise InputError(f"A mask must be 2-D or 3-D; got shape {self.mask.shape}.")
        # Inside, arrays are indexed [z, y, x], which is C order for voxels as image files store them.
        self._mask = _zyx(self.mask)
        step = max(self.spacing, 1)
        self._knots = np.ascontiguousarray(np.argwhere(self._mask[::step, ::step, ::step]) * step)
        if not len(self._knots):
            raise InputError(
                f"The mask of {self.mask.sum():,} voxels holds no knot at spacing {self.spacing}. "
                "Choose a smaller spacing or a larger mask."
            )
        self.knots = self._knots[:, ::-1][:, : self.mask.ndim]

        edges = np.ones(3)
        if voxel_size is not None:
            edges[: self.mask.ndim] = voxel_size
        kernel = _kernel(self._mask.shape, self.spacing, edges[::-1])
        self._reach = np.array(kernel.shape) // 2
        self._rings = [Rings.of(kernel.transpose(order)) for order in AXIS_FIRST]
        spans = [np.flatnonzero(self._mask.any(axis=tuple(order[1:]))) for order in AXIS_FIRST]
        self._box = np.array([[span[0] for span in spans], [span[-1] + 1 for span in spans]])

    def reduce(self, volume: np.ndarray) -> np.ndarray:
        """``s B`` for one image of the mask's shape, as float32. Values that are not finite count as 0."""
        if volume.shape != self.mask.shape:
            raise ValueError(f"Expected an image of shape {self.mask.shape}, got {volume.shape}.")
        voxels = _zyx(np.require(volume, np.float32, ["F", "W", "A"]))
        if not self.spacing:
            return np.nan_to_num(voxels[self._mask], copy=False, posinf=0, neginf=0)
        return convolve_at(self._knots, self.spacing, self._rings[0], voxels, self._mask, self._box)

    def expand(self, weights: np.ndarray) -> np.ndarray:
        """``B w``, float32 of the mask's shape: exactly 0 outside the mask and beyond the non-zero knots' reach."""
        return self._window(weights, 0, slice(0, len(self._mask))).T.reshape(self.mask.shape, order="F")

    def plane(self, weights: np.ndarray, axis: int, index: int) -> np.ndarray:
        """``expand(weights).take(index, axis)`` for a 3-D mask, from the knots near that slice alone."""
        index = range(self.mask.shape[axis])[index]
        return self._window(weights, 2 - axis % 3, slice(index, index + 1))[0].T

    def peak(self, weights: np.ndarray) -> tuple[tuple[int, ...], float]:
        """The voxel of a 3-D mask where ``B w`` is furthest from 0, and its value. The volume is never held whole."""
        voxel, value = (0, 0, 0), 0.0
        for first in range(self._box[0, 0], self._box[1, 0], SLAB):
            slab = self._window(weights, 0, slice(first, first + SLAB))
            for at in (slab.argmax(), slab.argmin()):
                if abs(slab.flat[at]) > abs(value):
                    z, y, x = map(int, np.unravel_index(at, slab.shape))
                    voxel, value = (x, y, first + z), float(slab.flat[at])
        return voxel, value

    def _window(self, weights: np.ndarray, across: int, slab: slice) -> np.ndarray:
        """``B w`` for a `slab` of the inner axis `across`, which comes first in the result."""
        weights = np.asarray(weights, np.float32)
        if weights.shape != (len(self._knots),):
            raise ValueError(f"Expected {len(self._knots)} weights, got shape {weights.shape}.")
        order, depth, reach = AXIS_FIRST[across], self._knots[:, across], self._reach[across]
        mask = self._mask.transpose(order)[slab]
        near = np.flatnonzero((weights != 0) & (depth + reach >= slab.start) & (depth - reach < slab.stop))
        near = near[np.argsort(depth[near], kind="stable")]
        knots = np.ascontiguousarray(self._knots[near][:, order] - [slab.start, 0, 0])
        window = spread_from(knots, self._rings[across], weights[near], mask.shape)
        return np.where(mask, window, np.float32(0))


def _zyx(array: np.ndarray) -> np.ndarray:
    return array.T if array.ndim == 3 else array.T[np.newaxis]


def _kernel(shape: tuple[int, ...], spacing: int, edges: np.ndarray) -> np.ndarray:
    """One basis function on the voxels around its knot, no wider than the grid can use."""
    spanned = np.array(shape) > 1
    if not spacing or not spanned.any():
        return np.ones((1, 1, 1), np.float32)
    # In units of the shortest edge, so that cubes give the paper's numbers whatever their size or its rounding.
    edges = np.where(spanned, np.round(edges / edges[spanned].min(), 4), 1)
    h = np.sqrt(spacing**2 * np.sum(edges[spanned] ** 2))
    reach = np.minimum(np.ceil(2 * h / edges).astype(int) - 1, np.array(shape) - 1)
    z, y, x = np.ix_(*((np.arange(-far, far + 1) * edge) ** 2 for far, edge in zip(reach, edges, strict=True)))
    return radial_spline(np.sqrt(z + y + x), h).astype(np.float32)
