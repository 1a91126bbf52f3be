"""A table's columns as regions of the brain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import nibabel as nib
import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from smsma_viz.core.citations import CEREBRA
from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.column_space import ColumnSpace
from smsma_viz.modalities.likeness import outliers, quality_of
from smsma_viz.modalities.regional import names
from smsma_viz.modalities.regional.parcellation import Parcellation, cortex, subcortex
from smsma_viz.modalities.space import reading_saved
from smsma_viz.modalities.surfaces import desikan, fsaverage
from smsma_viz.tables.sides import split_side


def regions_of(columns: Iterable[str], atlas: Parcellation | None) -> dict[str, names.Measured]:
    """The columns that are regions of this atlas, or of FreeSurfer's."""
    if atlas is None:
        return names.recognise(columns)
    tried = {column: (column, " ".join(reversed(split_side(column)))) for column in columns}
    return {column: each for column in tried for each in names.recognise(tried[column], atlas.known).values()}


@dataclass(frozen=True, eq=False)
class Layer:
    """One measure on one atlas."""

    measure: str
    atlas: Parcellation
    features: np.ndarray
    """For each label of the atlas, 0 too: its feature, or -1."""

    def paint(self, values: np.ndarray) -> np.ndarray:
        """By vertex or voxel."""
        return np.append(values, 0).astype(np.float32)[self.features][self.atlas.labels]


@dataclass(frozen=True, eq=False)
class RegionSpace(ColumnSpace):
    """A column that is no region is a feature like any other, which is listed but not drawn."""

    kind, unit, item, picture = "regional", "regions", "table row", "brain"  # type: ignore[misc]
    anatomy = "smsma_viz.modalities.regional.view:RegionAnatomy"
    remedy = "Check the segmentation, and that the measure and its units are the study's."

    atlas: Parcellation | None = None
    """None for FreeSurfer's regions."""

    @classmethod
    def measures_among(cls, columns: Sequence[str]) -> list[str]:
        return [column for column in columns if not names.is_no_region(column)]

    @cached_property
    def regions(self) -> dict[int, names.Measured]:
        """By feature."""
        found = regions_of(self.names, self.atlas)
        return {feature: found[name] for feature, name in enumerate(self.names) if name in found}

    @cached_property
    def layers(self) -> list[Layer]:
        """The cortex comes first."""
        layers = []
        measures = dict.fromkeys(region.measure for region in self.regions.values())
        for measure in sorted(measures, key=lambda measure: measure == names.SUBCORTICAL):
            atlas = self.atlas or (subcortex() if measure == names.SUBCORTICAL else cortex())
            feature_of = {each[:2]: feature for feature, each in self.regions.items() if each.measure == measure}
            layers.append(Layer(measure, atlas, np.array([-1, *(feature_of.get(each, -1) for each in atlas.places)])))
        return layers

    def encode(self, frame: pd.DataFrame, dtype: DTypeLike = float) -> np.ndarray:
        """FreeSurfer writes 0 for a region of the cortex that it did not find."""
        values = super().encode(frame, dtype)
        if self.atlas:
            return values
        sizes = [at for at, region in self.regions.items() if region.measure in ("thickness", "area", "volume")]
        return np.where(np.isin(range(len(values)), sizes)[:, None] & (values == 0), np.nan, values)

    def quality(self, values: np.ndarray) -> Record:
        """Each person's profile over the regions, with gaps at the regions' medians."""
        regions = pd.DataFrame(values[list(self.regions)].T)
        filled = regions.fillna(regions.median()).fillna(0).to_numpy().T
        # Sizes differ a hundredfold, and the largest regions would decide alone.
        profile = np.log1p(filled) if filled.min(initial=0) >= 0 else filled
        return quality_of(profile) | {"global_mean": filled.mean(axis=0)}

    def unusual(self, quality: Record) -> np.ndarray:
        return outliers(quality, is_signed=quality["global_mean"].min() <= 0)

    def in_words(self) -> str:
        measures = " and ".join(dict.fromkeys(filter(None, (each.measure for each in self.regions.values()))))
        return f"{self.n_features:,} regional measures" + (f" ({measures})" if measures else "")

    def citations(self) -> list[str]:
        measures = () if self.atlas else (region.measure for region in self.regions.values())
        return list(dict.fromkeys(CEREBRA if each == names.SUBCORTICAL else desikan.CITATION for each in measures))

    def brain_map(self, values: np.ndarray, interpolated: bool) -> Any:
        """On the cortex if any region is, with a map for each measure where there are several; else a volume."""
        first = self.layers[0].atlas
        maps = [layer.paint(values) for layer in self.layers if layer.atlas is first]
        painted = np.stack(maps, axis=-1) if maps[1:] else maps[0]
        return fsaverage.surface_image(painted) if first.affine is None else nib.Nifti1Image(painted, first.affine)

    def save_map(self, values: np.ndarray, interpolated: bool, stem: Path) -> None:
        for layer in self.layers:
            name = f"{stem}_{layer.measure}" if self.layers[1:] else str(stem)
            if layer.atlas.affine is None:
                fsaverage.save_gifti(layer.paint(values), Path(name))
            else:
                nib.Nifti1Image(layer.paint(values), layer.atlas.affine).to_filename(f"{name}.nii.gz")

    def to_record(self) -> Record:
        return super().to_record() | {"atlas": self.atlas and self.atlas.to_record()}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        with reading_saved("a regional block"):
            atlas = record["atlas"] and Parcellation.from_record(record["atlas"])
            if not (space := replace(super().from_record(record), atlas=atlas)).regions:
                raise ValueError("no column is a region")
            return space
