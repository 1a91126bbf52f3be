"""What an image block is drawn over, and what its places are called."""

from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
from nibabel.affines import apply_affine

from smsma_viz.modalities.volumes.atlas import mni_template, read_atlas, read_volume
from smsma_viz.modalities.volumes.image_space import ImageSpace
from smsma_viz.views.brain import Anatomy
from smsma_viz.views.chart import coordinates
from smsma_viz.views.gazetteer import Gazetteer, standard_gazetteer

BRAIN_MM = ((-76, 76), (-110, 78), (-68, 86))
PIXELS = 188  # along the longest edge: 1 mm for a brain

template = cache(mni_template)


class SliceAnatomy(Anatomy):
    """Planes here are in pixels, as (up, across): superior and anterior are up, right and anterior are across."""

    space: ImageSpace
    is_sliced = True

    def __init__(self, space: ImageSpace, display: Mapping[str, Any]) -> None:
        super().__init__(space, display)
        what = "damage" if space.content == "lesions" else "signal"
        self.words = f"less {what}", f"more {what}"
        self.shape = np.array(space.grid.shape)
        self._to_voxels = np.linalg.inv(space.affine)
        if space.in_mni:
            corners = apply_affine(self._to_voxels, list(product(*BRAIN_MM)))
            low, high = corners.min(axis=0), corners.max(axis=0)
        else:
            low, high = np.full(3, -0.5), self.shape - 0.5
        extent = (high - low) * space.grid.voxel_size
        self.axes = [0, 1, 2] if self.shape.min() > 1 else [int(self.shape.argmin())]
        """The axes that slices are cut across; a 2-D image has one."""
        counts = np.maximum(np.round(extent / extent.max() * PIXELS), 1).astype(int)
        self.centres = [a + (np.arange(n) + 0.5) * (b - a) / n for a, b, n in zip(low, high, counts, strict=True)]
        """By axis, each pixel's place in voxels."""
        self._stretch = [
            np.maximum(1 - np.abs(centres[:, None] - np.arange(size)), 0).astype(np.float32)
            for centres, size in zip(self.centres, self.shape, strict=True)
        ]
        self.background = lru_cache(64)(self._background)
        self.outline = lru_cache(3)(self._outline)

    @cached_property
    def gazetteer(self) -> Gazetteer | None:
        if "atlas" in self._display:
            return Gazetteer(read_atlas(self._display["atlas"], self._display.get("atlas_names")), self.space.in_mni)
        return standard_gazetteer() if self.space.in_mni else None

    @property
    def note(self) -> str:  # type: ignore[override]
        return self.gazetteer.note if self.gazetteer else ""

    @cached_property
    def _underlay(self) -> tuple[np.ndarray, np.ndarray] | None:
        """A volume from 0 to 255, and the map from the block's voxels to its own; None for the mean image."""
        if "background" in self._display:
            volume, affine = read_volume(self._display["background"])
            volume = _greys(volume).astype(np.uint8)
        elif self.space.in_mni:
            volume, affine = template()
        else:
            return None
        return volume, np.linalg.inv(affine) @ self.space.affine

    @cached_property
    def _mean_image(self) -> np.ndarray:
        return _greys(np.abs(self.space.mean_image))

    def preload(self) -> None:
        _ = self._underlay
        if self.gazetteer:
            self.gazetteer.preload()

    def voxel(self, position_mm: Any) -> np.ndarray:
        """The nearest voxel of the grid."""
        return np.clip(np.rint(apply_affine(self._to_voxels, position_mm)), 0, self.shape - 1).astype(int)

    def position(self, voxel: Any) -> tuple[float, ...]:
        return tuple(apply_affine(self.space.affine, voxel).tolist())

    def place_name(self, position_mm: Any) -> str:
        """Empty without an atlas."""
        return self.gazetteer.name_at(np.array(position_mm, float)) if self.gazetteer else ""

    def feature_position(self, feature: int) -> tuple[float, ...]:
        return self.position(self.space.knots[feature])

    def describe_feature(self, feature: int) -> tuple[str, str]:
        """The name of a knot's place, and its coordinates."""
        position = self.feature_position(feature)
        at = f"{coordinates(position)} mm"
        return (name, at) if (name := self.place_name(position)) else (at, "")

    def feature_regions(self, features: np.ndarray) -> np.ndarray:
        """A code for the named place of each of these knots; without an atlas, for the cluster that they form."""
        from scipy import ndimage

        knots = self.space.knots[features]
        if self.gazetteer and len(knots):
            places = self.gazetteer.places(apply_affine(self.space.affine, knots))
            return places.groupby(["label", "side"], observed=True).ngroup().to_numpy()
        return ndimage.label(self.territory(features))[0][tuple(knots.T)]

    def territory(self, features: np.ndarray) -> np.ndarray:
        """The voxels of the mask whose nearest point of the lattice is one of these knots."""
        step = max(self.space.spacing, 1)
        lattice = np.zeros(self.shape // step + 2, bool)
        lattice[tuple((self.space.knots[features] // step).T)] = True
        return lattice[np.ix_(*((np.arange(size) + step // 2) // step for size in self.shape))] & self.space.mask

    def edge(self, territory: np.ndarray, axis: int, index: int | None) -> np.ndarray:  # type: ignore[override]
        """In a slice or, with no index, seen through."""
        from scipy import ndimage

        plane = territory.any(axis) if index is None else territory[(slice(None),) * axis + (index,)]
        rounded = ndimage.gaussian_filter(plane.astype(np.float32), self.space.spacing / 4)
        inside = self.enlarge(rounded, axis) >= 0.5
        return ndimage.binary_dilation(inside) & ~inside

    def enlarge(self, plane: np.ndarray, axis: int) -> np.ndarray:
        """A plane of voxels, cut across `axis`, in pixels."""
        across, up = (self._stretch[other] for other in range(3) if other != axis)
        return up @ plane.T @ across.T

    def _background(self, axis: int, index: int) -> np.ndarray:
        if self._underlay is None:
            return self.enlarge(self._mean_image.take(index, axis), axis).astype(np.uint8)
        volume, matrix = self._underlay
        across, up = (other for other in range(3) if other != axis)
        inside, indices = np.True_, []
        for row, size in zip(matrix, volume.shape, strict=False):
            at = np.add.outer(
                row[up] * self.centres[up], row[across] * self.centres[across] + row[axis] * index + row[3]
            )
            inside = inside & (at > -0.5) & (at < size - 0.5)
            indices.append(np.clip(at + 0.5, 0, size - 1).astype(np.intp))
        return volume[tuple(indices)] * inside

    def _outline(self, axis: int) -> np.ndarray:
        """The brain seen through, for a glass view."""
        indices = np.unique(np.linspace(0, self.shape[axis] - 1, 25).astype(int))
        depth = np.mean([self._background(axis, index) for index in indices], axis=0)
        return (130 * np.sqrt(depth / max(depth.max(), 1))).astype(np.uint8)


def _greys(volume: np.ndarray) -> np.ndarray:
    bright = np.quantile(volume[volume > 0], 0.995) if (volume > 0).any() else 1
    return (np.clip(volume / bright, 0, 1) * 230).astype(np.float32)
