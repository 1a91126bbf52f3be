"""An image block's features: radial basis functions in a mask, on a grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self, get_args

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine

from smsma_viz.core.citations import CEREBRA, RBF_SPLS
from smsma_viz.core.errors import counted
from smsma_viz.core.records import Record
from smsma_viz.modalities.likeness import outliers
from smsma_viz.modalities.space import SHARE_KEPT, Space, reading_saved
from smsma_viz.modalities.volumes.basis import RadialBasis
from smsma_viz.modalities.volumes.mask import Content
from smsma_viz.modalities.volumes.voxel_grid import VoxelGrid

Normalisation = Literal["global", "region"] | None
DIVISORS = {"global": "global mean", "region": "reference region's mean"}


@dataclass(frozen=True, eq=False, repr=False)
class ImageSpace(Space):
    """Every volume here is 3-D, in closest-RAS order; a 2-D image has one axis of length 1."""

    kind, unit, item, picture = "images", "basis functions", "scan", "brain"
    anatomy = "smsma_viz.modalities.volumes.view:VolumeAnatomy"
    remedy = "Check that it is the right kind of scan, whole, and prepared like the study's."
    can_name_features, holds_means = False, True

    grid: VoxelGrid
    mask: np.ndarray
    mean_image: np.ndarray
    spacing: int = 4
    in_mni: bool = False
    content: Content = "intensity"
    mask_rule: str = ""
    """How the mask was chosen, in words fit to show."""
    normalise: Normalisation = None
    """Each image is divided by its mean over the mask (``"global"``) or over `region`."""
    region: np.ndarray | None = None
    square_root: bool = False
    """Whether each feature is the square root of its weighted sum."""
    adjust_volume: bool = False
    """Whether the lesion's volume is regressed out of the features, and predicts beside them."""
    basis: RadialBasis = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "basis", RadialBasis(self.mask, self.spacing, self.grid.voxel_size))

    def __repr__(self) -> str:
        return f"ImageSpace({self.n_features:,} features at spacing {self.spacing} on {self.grid})"

    @property
    def affine(self) -> np.ndarray:
        """From RAS voxel indices to millimetres."""
        return self.grid.affine

    @property
    def knots(self) -> np.ndarray:
        """Voxel indices, features x 3."""
        return self.basis.knots

    @property
    def n_features(self) -> int:
        return len(self.knots)

    @property
    def overall(self) -> str:
        return "lesion volume" if self.adjust_volume else ""

    @property
    def is_harmonised(self) -> bool:
        return self.content != "lesions"

    def overall_measure(self, quality: Record) -> np.ndarray:
        return np.cbrt(quality["lesion_volume"])

    def volume(self, weights: np.ndarray) -> np.ndarray:
        """The composite function ``B w``: float32, exactly 0 outside the mask and beyond the non-zero knots' reach."""
        return self.basis.expand(weights)

    def smooth_image(self, features: np.ndarray) -> np.ndarray:
        """A blurred volume, in the images' units, with these features: each knot's local mean, interpolated."""
        sums = features.clip(0) ** 2 if self.square_root else features
        return self.interpolate(sums / self.basis.reduce(self.mask))

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """At each voxel, the mean of the nearby knots' values, weighted by their basis functions."""
        volume = self.volume(values)
        return np.divide(volume, self.volume(np.ones(self.n_features)), out=volume, where=volume != 0)

    def map_values(self, values: np.ndarray, interpolated: bool) -> np.ndarray:
        """A value per knot as a volume: their local means, or else their composite function."""
        return self.interpolate(values) if interpolated else self.volume(values)

    def to_image(self, volume: np.ndarray) -> nib.Nifti1Image:
        """A volume as a float32 image with the shape, storage order and affine of the input files."""
        return self.grid.to_image(volume)

    def brain_map(self, values: np.ndarray, interpolated: bool) -> nib.Nifti1Image:
        return self.to_image(self.map_values(values, interpolated))

    def save_map(self, values: np.ndarray, interpolated: bool, stem: Path) -> None:
        self.brain_map(values, interpolated).to_filename(f"{stem}.nii.gz")

    def describe(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        places = pd.DataFrame(apply_affine(self.affine, self.knots).round(3), columns=["x", "y", "z"])
        return pd.concat([places.add_suffix("_mm"), pd.DataFrame(weights, columns=list(columns))], axis=1)

    def usual_kept(self, predicts: bool = False) -> int:
        return max(round(SHARE_KEPT * self.n_features), 1)

    def in_words(self) -> str:
        what = f"radial B-spline basis functions with knots {counted(self.spacing, 'voxel')} apart"
        what = what if self.spacing else "voxels"
        scaling = f", each image divided by its {DIVISORS[self.normalise]}" if self.normalise else ""
        root = ", each feature taken as its square root" if self.square_root else ""
        return f"{self.n_features:,} {what} in a mask ({self.mask_rule}){scaling}{root}"

    def citations(self) -> list[str]:
        return [RBF_SPLS, CEREBRA] if self.in_mni else [RBF_SPLS]

    @property
    def compares_subjects(self) -> bool:
        return self.content != "lesions"

    def unusual(self, quality: Record) -> np.ndarray:
        if not self.compares_subjects:
            return super().unusual(quality)
        return outliers(quality, is_signed=self.content == "signed", has_units=not self.normalise)

    def without_individuals(self) -> Self:
        """Outside the mask a mean image may be one person's skull, and anywhere it may be one person's lesion."""
        inside = np.float32(1) if self.content == "lesions" else self.mean_image
        return replace(self, mean_image=np.where(self.mask, inside, 0))

    def withholding(self, levels: Mapping[str, list[str]], features: np.ndarray) -> Self:
        if not features.any():
            return self
        return replace(self, mean_image=np.where(self.volume(features.astype(np.float32)) != 0, 0, self.mean_image))

    def to_record(self) -> Record:
        return {
            "shape": list(self.grid.stored_shape),
            "affine": self.grid.stored_affine,
            "code": self.grid.code,
            "mask": self.mask,
            "mean_image": self.mean_image,
            "spacing": self.spacing,
            "in_mni": self.in_mni,
            "content": self.content,
            "mask_rule": self.mask_rule,
            "normalise": self.normalise,
            "region": self.region,
            "square_root": self.square_root,
            "adjust_volume": self.adjust_volume,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        with reading_saved("an image block"):
            grid = VoxelGrid.of(record["shape"], record["affine"], record["code"])
            if record["content"] not in get_args(Content) or record["normalise"] not in (None, "global", "region"):
                raise ValueError("its content or normalisation is unknown")
            if grid.code not in nib.nifti1.xform_codes.value_set():
                raise ValueError("its coordinate system is unknown")
            return cls(
                grid,
                _volume(record, "mask", grid, bool),
                _volume(record, "mean_image", grid, np.float32),
                record["spacing"],
                bool(record["in_mni"]),
                record["content"],
                str(record["mask_rule"]),
                record["normalise"],
                _volume(record, "region", grid, bool) if record["normalise"] == "region" else None,
                bool(record.get("square_root")),
                bool(record.get("adjust_volume")),
            )


def _volume(record: Record, key: str, grid: VoxelGrid, dtype: type) -> np.ndarray:
    array = record[key]
    if not isinstance(array, np.ndarray) or array.shape != grid.shape or array.dtype != dtype:
        raise ValueError(f"its {key} is not a {np.dtype(dtype)} array of shape {grid.shape}")
    return array
