"""Where an image's voxels lie, and the lossless change between its storage order and RAS."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import nibabel as nib
import numpy as np
from nibabel import affines, orientations

RAS = orientations.axcodes2ornt("RAS")
ROUNDING_VOXELS = 0.05
# NIfTI's codes for what the coordinates refer to.
UNSTATED, ALIGNED, TALAIRACH, MNI, OTHER_TEMPLATE = 0, 2, 3, 4, 5

# The templates' fields of view differ, but all hug the brain and are centred about 18 mm behind the origin.
MNI_LOW_CORNER = np.array([[-102, -142, -84], [-66, -98, -42]])
MNI_HIGH_CORNER = np.array([[66, 64, 68], [102, 104, 122]])
MNI_CENTRE = np.array([[-5, -26, 0], [5, -10, 28]])


@dataclass(frozen=True)
class VoxelGrid:
    """A voxel grid as a file stores it. `shape` and `affine` describe the same voxels in closest-RAS order."""

    stored_shape: tuple[int, ...]
    stored_rows: tuple[tuple[float, ...], ...]
    code: int = ALIGNED

    @classmethod
    def of(cls, shape: Iterable[int], affine: np.ndarray, code: int = ALIGNED) -> Self:
        """The grid of a 2-D or 3-D array with this affine; `ValueError` if they place no voxels in space."""
        shape, affine = tuple(map(int, shape)), np.asarray(affine, float)
        if len(shape) not in (2, 3) or min(shape) < 1:
            raise ValueError(f"its shape {shape} is not that of a 2-D or 3-D image")
        if affine.shape != (4, 4) or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
            raise ValueError("its affine does not place the voxels in space")
        return cls(shape, tuple(map(tuple, affine.tolist())), int(code))

    @property
    def stored_affine(self) -> np.ndarray:
        return np.array(self.stored_rows)

    @property
    def _stored_3d(self) -> tuple[int, ...]:
        return (*self.stored_shape, 1)[:3]

    @cached_property
    def _orientation(self) -> np.ndarray:
        return orientations.io_orientation(self.stored_affine)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._stored_3d[axis] for axis in np.argsort(self._orientation[:, 0]))

    @cached_property
    def affine(self) -> np.ndarray:
        return self.stored_affine @ orientations.inv_ornt_aff(self._orientation, self._stored_3d)

    @property
    def voxel_size(self) -> np.ndarray:
        return affines.voxel_sizes(self.affine)

    @cached_property
    def corners(self) -> np.ndarray:
        """The centres of the eight corner voxels, in millimetres."""
        return affines.apply_affine(self.affine, list(product(*((0, length - 1) for length in self.shape))))

    def matches(self, other: "VoxelGrid") -> bool:
        """Whether both hold the same voxels, in any storage order and up to rounding."""
        tolerance = ROUNDING_VOXELS * self.voxel_size.min()
        return self.shape == other.shape and bool(np.abs(self.corners - other.corners).max() <= tolerance)

    def scaled(self, factor: float) -> Self:
        """The same voxels with every coordinate multiplied by `factor`."""
        return self.of(self.stored_shape, np.diag([factor, factor, factor, 1]) @ self.stored_affine, self.code)

    def looks_like_mni(self) -> bool:
        """Whether the header says MNI, or names no template and the field of view is MNI's, as is usual."""
        if min(self.shape) == 1 or self.code in (TALAIRACH, OTHER_TEMPLATE):
            return False
        low, high = self.corners.min(axis=0), self.corners.max(axis=0)
        centre = (low + high) / 2
        if self.code == MNI:
            return _within(centre, np.array([MNI_LOW_CORNER[1], MNI_HIGH_CORNER[0]]))
        upright = np.allclose(self.affine[:3, :3] / self.voxel_size, np.eye(3), atol=1e-3)
        return (
            upright and _within(low, MNI_LOW_CORNER) and _within(high, MNI_HIGH_CORNER) and _within(centre, MNI_CENTRE)
        )

    def to_ras(self, stored: np.ndarray) -> np.ndarray:
        """A 3-D view of voxels in storage order."""
        return orientations.apply_orientation(stored.reshape(self._stored_3d, order="F"), self._orientation)

    def to_image(self, volume: np.ndarray) -> nib.Nifti1Image:
        """A RAS volume as a float32 image in storage order."""
        stored = orientations.apply_orientation(volume, orientations.ornt_transform(RAS, self._orientation))
        image = nib.Nifti1Image(stored.reshape(self.stored_shape).astype(np.float32), self.stored_affine)
        image.set_sform(self.stored_affine, self.code or ALIGNED)
        image.set_qform(self.stored_affine, self.code or ALIGNED)
        image.header.set_xyzt_units("mm")
        return image

    def __str__(self) -> str:
        size = " x ".join(f"{edge:.4g}" for edge in self.voxel_size)
        start = ", ".join(f"{place:.5g}" for place in self.corners[0])
        return f"{' x '.join(map(str, self.shape))} voxels of {size} mm from ({start})"


def commonest(grids: Iterable[VoxelGrid]) -> VoxelGrid:
    """The grid that most images share, as most of them store it. Their order changes nothing."""
    counts = Counter(grids)
    ranked = sorted(counts, key=lambda grid: (-counts[grid], grid.stored_shape, grid.stored_rows, grid.code))
    # Unnormalised images have a grid each, so comparing every pair would take quadratic time.
    return max(ranked[:8], key=lambda grid: sum(n for other, n in counts.items() if grid.matches(other)))


def resample(volume: np.ndarray, source: VoxelGrid, target: VoxelGrid) -> np.ndarray:
    """A RAS volume on another grid: trilinear, or by nearest voxel if it is binary, which it then stays."""
    from scipy.ndimage import affine_transform

    volume = np.nan_to_num(volume, posinf=0, neginf=0)
    binary = np.all((volume == 0) | (volume == volume.max()))
    # Rounded, so that round-off neither loses an edge voxel nor smears exact zeros.
    mapping = np.round(np.linalg.solve(source.affine, target.affine), 9)
    resampled = np.empty(target.shape, np.float32, order="F")
    affine_transform(volume, mapping, output=resampled, order=0 if binary else 1, mode="grid-constant")
    return resampled


def _within(point: np.ndarray, box: np.ndarray) -> bool:
    return bool(np.all((box[0] <= point) & (point <= box[1])))
