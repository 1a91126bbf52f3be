"""Regional measures on a brain: the cortex from the side, and what lies under it in slices."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from smsma_viz.modalities.regional.names import CORTICAL, SUBCORTICAL
from smsma_viz.modalities.regional.parcellation import Parcellation
from smsma_viz.modalities.regional.region_space import Layer, RegionSpace
from smsma_viz.modalities.source import Reduced
from smsma_viz.modalities.surfaces.view import BORDER, WORDS, cortex_plates
from smsma_viz.tables.sides import sided
from smsma_viz.views.anatomy import BRAIN_MM, template
from smsma_viz.views.brain import GREYS
from smsma_viz.views.chart import number
from smsma_viz.views.plates import FULL_LIGHT, NARROW, Plate, PlateAnatomy, PlateMap, borders, signed, signs

SUBCORTICAL_CUTS = ((2, 6), (2, -6), (2, -16), (2, -34))
"""Each an axis and its millimetres. Between them they cross every structure."""
MOST_CUTS = 8
PLATE_SHAPE = 0.72  # a view's height to its width, as of the cortex


class RegionAnatomy(PlateAnatomy):
    space: RegionSpace

    def __init__(self, space: RegionSpace, display: Mapping[str, Any]) -> None:
        super().__init__(space, display)
        words = {WORDS.get(region.measure.replace(SUBCORTICAL, "volume")) for region in space.regions.values()}
        self.words = (words.pop() if len(words) == 1 else None) or self.words
        self._plates = cache(lambda width: [self._of_layer(layer, width) for layer in space.layers])
        regions = [space.regions.get(at, (name, "", "")) for at, name in enumerate(space.names)]
        self._table = pd.DataFrame(regions, columns=["region", "side", "measure"])
        if self._table["measure"][list(space.regions)].nunique() == 1:
            self._table["measure"] = ""
        self._names = [
            ", ".join(filter(None, [sided(name, side), what])) for name, side, what in self._table.to_numpy()
        ]

    @property
    def note(self) -> str:  # type: ignore[override]
        measures = {layer.measure for layer in self.space.layers}
        notes = ["Regions are from the study's own atlas."] if self.space.atlas else []
        if not notes and measures - {SUBCORTICAL}:
            notes.append("The cortex is fsaverage, with Desikan-Killiany's borders, from which DKT's differ a little.")
        if not self.space.atlas and SUBCORTICAL in measures:
            notes.append("Slices show the CerebrA atlas on the MNI template.")
        return " ".join(notes)

    def plates(self, width: int) -> list[list[Plate]]:
        return self._plates(width)

    def _of_layer(self, layer: Layer, width: int) -> list[Plate]:
        if layer.atlas.affine is None:
            plates = cortex_plates(layer.atlas.labels, width, outlined=True)
        else:
            cuts = _cuts(layer) if self.space.atlas else SUBCORTICAL_CUTS
            plates = [_slice(layer.atlas, *cut, round(PLATE_SHAPE * width)) for cut in cuts]
        named = self.space.layers[1:] and layer.measure not in (CORTICAL, SUBCORTICAL, "")
        return [plate.of_features(layer.features, f": {layer.measure}" if named else "") for plate in plates]

    def tips(self, brain_map: PlateMap) -> list[str]:
        passing = set(brain_map.tested.passing) if brain_map.tested else set()
        return [
            f"{name}: {brain_map.quantity} {signed(value)}" + (", passes the scan" if feature in passing else "")
            for feature, (name, value) in enumerate(zip(self._names, brain_map.values.tolist(), strict=True))
        ]

    def unseen(self, brain_map: PlateMap, threshold: float) -> list[str]:
        return [self._names[feature] for feature in brain_map.shown(threshold) if feature not in self.drawn]

    @cached_property
    def drawn(self) -> set[int]:
        return {zone for views in self.plates(NARROW) for plate in views for zone in np.unique(plate.zones).tolist()}

    def feature_regions(self, features: np.ndarray) -> np.ndarray:
        return features

    def describe_feature(self, feature: int) -> tuple[str, str]:
        return self._names[feature], ""

    def names(self, brain_map: PlateMap, threshold: float) -> list[str]:
        return [self._names[feature] for feature in brain_map.shown(threshold)]

    def leaders(self, brain_map: PlateMap, count: int) -> list[str]:
        return self.names(brain_map, 0)[:count]

    def sums(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, self._names)

    def means(self, block: Reduced) -> tuple[np.ndarray, str]:
        means, legend = super().means(block)[0], "Each region's mean. Check that the two sides are alike."
        if np.nanmin(means) >= 0 and self.words != WORDS["thickness"]:
            return np.log10(np.where(means > 0, means, np.nan)), f"{legend} The scale is log10."
        return means, legend

    def table(self, brain_map: PlateMap, threshold: float, by: str = "cluster") -> pd.DataFrame:
        """A row per region, however they are asked for."""
        shown = brain_map.shown(threshold)
        values = brain_map.values[shown]
        table = self._table.iloc[shown].reset_index(drop=True)
        table = table.assign(sign=signs(values), value=values, share=np.abs(values) / np.abs(brain_map.values).sum())
        return brain_map.tabled(table, list(shown[:, None]))


def _cuts(layer: Layer) -> list[tuple[int, int]]:
    """Axial slices, each through as many as can be of the table's regions that no earlier one shows."""
    labels, affine = layer.atlas.labels, layer.atlas.affine
    areas = np.array([np.bincount(plane.ravel(), minlength=len(layer.features)) for plane in np.moveaxis(labels, 2, 0)])
    shares, levels = areas / areas.max(axis=0).clip(1) * (layer.features >= 0), list[int]()
    while shares.any() and len(levels) < MOST_CUTS:
        levels.append(shares.sum(axis=1).argmax())
        shares[:, shares[levels[-1]] >= 1 / 3] = 0
    middle = np.array(labels.shape[:2]) / 2
    return [(2, round(apply_affine(affine, [*middle, level])[2])) for level in sorted(levels)]


def _slice(atlas: Parcellation, axis: int, at_mm: int, height: int) -> Plate:
    (across_low, across_high), (up_low, up_high) = (span for other, span in enumerate(BRAIN_MM) if other != axis)
    step = (up_high - up_low) / height
    up, across = np.meshgrid(np.arange(up_low, up_high, step), np.arange(across_low, across_high, step), indexing="ij")
    millimetres = np.insert(np.stack([across, up], axis=-1), axis, at_mm, axis=-1)

    def sampled(volume: np.ndarray, affine: Any, order: int) -> np.ndarray:
        voxels = apply_affine(np.linalg.inv(affine), millimetres)
        return ndimage.map_coordinates(volume, np.moveaxis(voxels, -1, 0), order=order, mode="grid-constant")

    zones = sampled(atlas.labels, atlas.affine, 0).astype(int)
    greys = np.maximum(sampled(*template(), 1) // (256 // GREYS) * 0.8, zones > 0).astype(np.uint8)
    light = (np.where(borders(zones) & (greys > 0), BORDER, 1) * FULL_LIGHT).astype(np.uint16)
    return Plate(f"{'xyz'[axis]} = {number(at_mm, 0)}", zones, greys, light, has_sides=True)
