"""The cortex from outside and from the midline, and a surface map's clusters."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from smsma_viz.modalities.surfaces import desikan, fsaverage
from smsma_viz.modalities.surfaces.basis import cortex
from smsma_viz.modalities.surfaces.fsaverage import HEMISPHERES, N_VERTICES
from smsma_viz.modalities.surfaces.projection import Projection, normals, project
from smsma_viz.modalities.surfaces.surface_space import SurfaceSpace
from smsma_viz.tables.sides import sided
from smsma_viz.views.chart import coordinates
from smsma_viz.views.plates import FULL_LIGHT, MOST_ROWS, NO_ZONE, Plate, PlateAnatomy, PlateMap, borders, signs
from smsma_viz.views.regions import LEAST_COVERED, MOST_COVERED, MOST_NAMED, REGIONS_SHARE, SPECK_SHARE, leading

VIEWS = {"Left, lateral": (0, -1), "Right, lateral": (1, 1), "Left, medial": (0, 1), "Right, medial": (1, -1)}
"""The hemisphere, and the sign of x on the side that it is seen from."""
INFLATION = 0.6  # Enough to open the sulci, while the gyri can still be told.
LAMP = np.array([0, 0.35, 0.94])
AMBIENT, BORDER = 0.42, 0.72
GYRUS, SULCUS, MEDIAL_WALL = 48, 38, 24  # greys
WORDS = {"thickness": ("thinner", "thicker"), "area": ("smaller", "larger"), "volume": ("smaller", "larger")}
SPECK_CM2 = 0.5
NAMES = [sided(*place) for place in desikan.PLACES]


@cache
def _seen(view: str, width: int) -> tuple[Projection, np.ndarray]:
    """With vertices counted over both hemispheres, and the light on each covered pixel."""
    hemisphere, eye = VIEWS[view]
    shape = INFLATION * fsaverage.points("infl") + (1 - INFLATION) * fsaverage.points("pial")
    turned = shape[HEMISPHERES[hemisphere]][:, [1, 2, 0]] * [eye, 1, eye]
    covered, corners, weights = project(turned, fsaverage.faces(), width)
    lit = ((normals(turned, fsaverage.faces()) @ LAMP).clip(0)[corners] * weights).sum(axis=1)
    return Projection(covered, corners + hemisphere * N_VERTICES, weights), AMBIENT + (1 - AMBIENT) * lit


def cortex_plates(labels: np.ndarray, width: int, outlined: bool) -> list[Plate]:
    """Their zones are these labels by vertex. The regions may be `outlined`."""
    return [_plate(view, labels, width, outlined) for view in VIEWS]


def _plate(view: str, labels: np.ndarray, width: int, outlined: bool) -> Plate:
    (covered, corners, weights), lit = _seen(view, width)
    rows = np.repeat(np.flatnonzero(covered), 3)
    blend = sparse.csr_array((weights.ravel(), (rows, corners.ravel())), (covered.size, len(labels)), np.float32)
    own = labels[corners]
    votes = ((own[:, :, None] == own[:, None]) * weights[:, None]).sum(axis=2)
    zones, light = np.full(covered.shape, NO_ZONE), np.ones(covered.shape)
    zones[covered], light[covered] = own[np.arange(len(own)), votes.argmax(axis=1)], lit
    if outlined:
        light[covered & borders(zones)] *= BORDER
    depth = (blend @ fsaverage.sulcal_depth()).reshape(covered.shape)
    greys = np.where(zones == 0, MEDIAL_WALL, np.interp(depth, [-0.3, 0.3], [GYRUS, SULCUS]))
    return Plate(
        view, zones, np.where(covered, greys, 0).astype(np.uint8), (light * FULL_LIGHT).astype(np.uint16), blend
    )


@cache
def _desikan_plates(width: int) -> list[Plate]:
    return cortex_plates(fsaverage.desikan_labels(), width, outlined=False)


class SurfaceAnatomy(PlateAnatomy):
    """Its places are the vertices."""

    space: SurfaceSpace
    note = "Names are from the Desikan-Killiany atlas. Areas and coordinates are fsaverage's, in MNI305 space."
    legend = "The mean map. Check that it follows the folds, and that the two sides are alike."

    def __init__(self, space: SurfaceSpace, display: Mapping[str, Any]) -> None:
        super().__init__(space, display)
        self.words = WORDS.get(space.measure, self.words)

    def place(self, values: np.ndarray, interpolated: bool) -> np.ndarray:
        return self.space.map_values(values, interpolated)

    def plates(self, width: int) -> list[list[Plate]]:
        return [_desikan_plates(width)]

    def tips(self, brain_map: PlateMap) -> list[str]:
        return ["Medial wall", *NAMES]

    def territory(self, features: np.ndarray) -> np.ndarray:
        """The vertices whose nearest knot is one of these."""
        return np.isin(self._nearest_knot, features).astype(np.float32)

    def save_territory(self, features: np.ndarray, stem: Path) -> None:
        fsaverage.save_gifti(self.territory(features), stem, self.space.level)

    @cached_property
    def _nearest_knot(self) -> np.ndarray:
        return np.where(cortex(), self.space.basis.argmax(axis=1), -1)

    def feature_regions(self, features: np.ndarray) -> np.ndarray:
        return fsaverage.desikan_labels()[self.space.knots[features]] - 1

    def describe_feature(self, feature: int) -> tuple[str, str]:
        vertex = self.space.knots[feature]
        return NAMES[fsaverage.desikan_labels()[vertex] - 1], f"{coordinates(fsaverage.middle()[vertex])} mm"

    def leaders(self, brain_map: PlateMap, count: int) -> list[str]:
        return [NAMES[fsaverage.desikan_labels()[np.abs(brain_map.placed).argmax()] - 1]]

    def sums(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values).groupby(np.array(NAMES)[self.feature_regions(np.arange(len(values)))]).sum()

    def table(self, brain_map: PlateMap, threshold: float, by: str = "cluster") -> pd.DataFrame:
        shown, values = brain_map.shown(threshold), brain_map.placed
        places = pd.DataFrame(desikan.PLACES, columns=["name", "side"]).iloc[fsaverage.desikan_labels()[shown] - 1]
        vertices = places.set_axis(shown).assign(sign=signs(values[shown]), cm2=fsaverage.vertex_areas()[shown] / 100)
        amounts = np.abs(values) * fsaverage.vertex_areas()
        vertices["share"] = amounts[shown] / (amounts.sum() or 1)
        # Neighbours of opposite signs fall in one component, and are parted by their sign.
        vertices["cluster"] = 0
        for _, part in vertices.groupby("sign"):
            linked = fsaverage.neighbours()[part.index.to_numpy()][:, part.index.to_numpy()]
            vertices.loc[part.index, "cluster"] = connected_components(linked, directed=False)[1]
        parts = vertices.groupby(["sign", "side", "name" if by == "region" else "cluster"])
        sizes = parts[["cm2", "share"]].sum()
        is_speck = (sizes["cm2"] < SPECK_CM2) & (sizes["share"] < SPECK_SHARE * sizes["share"].max())
        found = [parts.get_group(key) for key in sizes["share"][~is_speck].nlargest(MOST_ROWS).index]
        columns = ["region", "side", "sign", "size_cm2", "x", "y", "z", "share", "covers", "peak"]
        table = pd.DataFrame(map(_row, found), columns=columns)
        return brain_map.tabled(table, [self._nearest_knot[part.index] for part in found])


def _row(part: pd.DataFrame) -> list:
    """The part's vertices come strongest first."""
    areas, peak = part.groupby("name")["cm2"].sum(), fsaverage.middle()[part.index[0]].tolist()
    names, shares = leading(areas, REGIONS_SHARE), (areas / areas.sum()).nlargest(MOST_COVERED)
    region = ", ".join(names[:MOST_NAMED]) + (" and others" if names[MOST_NAMED:] else "")
    covers = ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share >= LEAST_COVERED)
    return [region, *part[["side", "sign"]].iloc[0], areas.sum(), *peak, part["share"].sum(), covers, coordinates(peak)]
