"""A composite function as a picture: slices, a mosaic or a glass brain, with its marks and colour bar."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Component, Result
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.targets.target import AGAINST
from smsma_viz.views import palette
from smsma_viz.views.anatomy import Anatomy
from smsma_viz.views.chart import Axis, Chart, Label, Line, Raster, number

STYLES = ("slices", "mosaic", "glass")
GAP, FOOT, CAPTION = 8, 44, 14  # pixels
AXES = ("x", "y", "z")
MOSAIC_COLUMNS, USUAL_SLICES, MOST_SLICES = 5, 10, 30
DARKEST_ON_WHITE, LIGHTEST = 125, 235
SHADES = 127  # of each sign
GREYS = 64
OUTLINE = "#5cff7a"
MID_BRAIN_MM = (0.0, -18.0, 10.0)
NOTHING_HOLDS = "Nothing here holds out of sample."
NOTHING_SELECTED = "Nothing is selected here."

Position = tuple[float, ...]


def why_empty(component: Component) -> str:
    """What to say in place of a block's values that are all 0."""
    return NOTHING_HOLDS if isinstance(component, str) else NOTHING_SELECTED


def direction(result: Result, component: Component) -> str:
    """Who has more where a map is positive."""
    first, is_contrast, _ = str(component).partition(AGAINST)
    if is_contrast or component == "diagnosis":
        cases = first if is_contrast else result.about.case_name
        return f"in {cases}" if len(cases) <= 16 else "in cases"
    return f"at a higher {component if component in ('outcome', 'risk') else 'score'}"


def _meanings(anatomy: Anatomy, where: str) -> tuple[str, str]:
    what = "damage" if anatomy.space.content == "lesions" else "signal"
    return f"less {what} {where}", f"more {what} {where}"


@dataclass(frozen=True)
class Look:
    """How maps are shown. `threshold` is a share of the peak; `apart` draws the two signs in rows of their own.

    A mosaic cuts across `axis`, at `slices` millimetres or else evenly.
    """

    style: str = "slices"
    threshold: float = 0.25
    opacity: float = 0.9
    radiological: bool = False
    apart: bool = False
    background: str = "black"
    colour_map: str = "cold_hot"
    axis: str = "z"
    slices: tuple[float, ...] = ()
    swapped: bool = False
    """Whether the two signs trade colours."""

    def __post_init__(self) -> None:
        choices = {"style": STYLES, "background": palette.BACKGROUNDS, "colour_map": palette.COLOUR_MAPS, "axis": AXES}
        for name, known in choices.items():
            if getattr(self, name) not in known:
                raise InputError(unknown(name, getattr(self, name), known))
        if len(self.slices) > MOST_SLICES or not np.isfinite(self.slices).all():
            raise InputError(f"Give at most {MOST_SLICES} slices, each as a number of millimetres.")
        if not (0 <= self.threshold <= 1 and 0 <= self.opacity <= 1):
            raise InputError("threshold and opacity are shares, from 0 to 1.")

    @property
    def is_dark(self) -> bool:
        return self.background == "black"

    def ink(self, on_black: str) -> str:
        """A colour for writing, which must be dark on white."""
        return on_black if self.is_dark else palette.INK


class Tested:
    """A scan of one block against a target. `table` has a row per feature, with ``t``, `EFFECT` and ``passes``."""

    def __init__(self, anatomy: Anatomy, table: pd.DataFrame, against: str) -> None:
        self.anatomy, self.table, self.against = anatomy, table, against
        self.passing = np.flatnonzero(table["passes"])
        self.edge = lru_cache(64)(self._edge)

    @cached_property
    def _inside(self) -> np.ndarray:
        return self.anatomy.territory(self.passing)

    def _edge(self, axis: int, index: int | None) -> np.ndarray:
        """The pixels that ring what passes, in a slice or, with no index, seen through."""
        from scipy import ndimage

        plane = self._inside.any(axis) if index is None else self._inside[(slice(None),) * axis + (index,)]
        rounded = ndimage.gaussian_filter(plane.astype(np.float32), self.anatomy.space.spacing / 4)
        inside = self.anatomy.enlarge(rounded, axis) >= 0.5
        return ndimage.binary_dilation(inside) & ~inside


@dataclass(frozen=True, eq=False)
class BrainMap:
    """A volume, from a value per knot, with what its negative and positive values mean.

    A slider needs only the peak and a few planes, so the whole volume is made on demand.
    """

    anatomy: Anatomy
    values: np.ndarray
    meanings: tuple[str, str]
    quantity: str = "weight"
    full_scale: float | None = None
    interpolated: bool = False
    """Whether the values are shown as local means, and not as their composite function."""
    why_empty: str = NOTHING_SELECTED
    """What to say if it is 0 everywhere."""
    tested: Tested | None = None
    """What to outline, once there is a scan."""
    _planes: dict[tuple[int, int], np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, result: Result, anatomy: Anatomy, block: str, component: Component, layer: str = "weights") -> Self:
        quantity = {"weights": "weight", "loadings": "loading", "stability": "share of bootstraps"}[layer]
        meanings = _meanings(anatomy, direction(result, component))
        values = result.feature_values(block, component, layer)
        full_scale = 1 if layer == "stability" else None
        return cls(anatomy, values, meanings, quantity, full_scale, layer != "weights", why_empty(component))

    @classmethod
    def of_t(cls, anatomy: Anatomy, t: np.ndarray, where: str) -> Self:
        """`where` ends "more signal ..."."""
        return cls(anatomy, np.nan_to_num(t), _meanings(anatomy, where), "t", interpolated=True)

    @cached_property
    def volume(self) -> np.ndarray:
        return self.anatomy.space.spread(self.values, self.interpolated)

    @cached_property
    def extreme(self) -> tuple[tuple[int, ...], float]:
        """The peak's voxel and value."""
        if not self.interpolated:
            return self.anatomy.space.basis.peak(self.values)
        voxel = np.unravel_index(np.abs(self.volume.ravel("F")).argmax(), self.volume.shape, "F")
        return tuple(map(int, voxel)), float(self.volume[voxel])

    @property
    def is_empty(self) -> bool:
        return not self.extreme[1]

    @property
    def peak(self) -> Position:
        return self.anatomy.position(self.anatomy.voxel(MID_BRAIN_MM) if self.is_empty else self.extreme[0])

    @property
    def scale(self) -> float:
        return self.full_scale or abs(self.extreme[1])

    def plane(self, axis: int, index: int) -> np.ndarray:
        if self.interpolated:
            return self.volume[(slice(None),) * axis + (index,)]
        if (axis, index) not in self._planes:
            self._planes[axis, index] = self.anatomy.space.basis.plane(self.values, axis, index)
        return self._planes[axis, index]


@dataclass(frozen=True)
class Tile:
    """One slice's place in a picture."""

    axis: int
    index: int
    left: int
    bottom: int
    across: np.ndarray
    up: np.ndarray
    """Each pixel's place in voxels, in the order drawn."""

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left < len(self.across) and 0 <= y - self.bottom < len(self.up)

    def voxel(self, x: float, y: float) -> np.ndarray:
        return np.insert([self.across[int(x - self.left)], self.up[int(y - self.bottom)]], self.axis, self.index)

    def pixel(self, voxel: np.ndarray) -> tuple[float, float]:
        across, up = np.delete(voxel, self.axis)
        return self.left + np.abs(self.across - across).argmin() + 0.5, self.bottom + np.abs(
            self.up - up
        ).argmin() + 0.5


@dataclass(frozen=True)
class Picture:
    chart: Chart
    tiles: list[Tile]

    def tile_at(self, x: float, y: float) -> Tile | None:
        return next((tile for tile in self.tiles if tile.holds(x, y)), None)


def picture(brain_map: BrainMap, position: Position, look: Look, crosshair: bool = True) -> Picture:
    anatomy, voxel = brain_map.anatomy, brain_map.anatomy.voxel(position)
    cuts = _cuts(brain_map, voxel, look)
    rows = [(sign, row) for sign in ((1, -1) if look.apart else (0,)) for row in cuts]
    tiles, signs, bottom = [], [], 0
    for sign, row in reversed(rows):
        left = 0
        for axis, index in row:
            across, up = (anatomy.centres[other] for other in range(3) if other != axis)
            tiles.append(Tile(axis, index, left, bottom, across[:: -1 if _mirrored(axis, look) else 1], up))
            signs.append(sign)
            left += len(across) + GAP
        bottom += max(len(tile.up) for tile in tiles) + CAPTION
    width, height = max(tile.left + len(tile.across) for tile in tiles), bottom - CAPTION
    tallest = max(len(tile.up) for tile in tiles)
    tiles = [replace(tile, bottom=tile.bottom + (tallest - len(tile.up)) // 2) for tile in tiles]

    colours = _colours(look.threshold, look.opacity, look.background, look.colour_map)
    if look.swapped:
        colours = colours.reshape(-1, GREYS)[::-1].ravel()
    pixels = np.full((height, width), colours[SHADES * GREYS])
    labels, lines = [], []
    for tile, sign in zip(tiles, signs, strict=True):
        painted = pixels[tile.bottom :, tile.left :][: len(tile.up), : len(tile.across)]
        painted[:] = colours[_shades(brain_map, tile, sign, look)]
        if (tested := brain_map.tested) and len(tested.passing):
            edge = tested.edge(tile.axis, None if look.style == "glass" else tile.index)
            painted.view(np.uint8).reshape(*edge.shape, 4)[_as_drawn(edge, tile, look), :3] = palette.rgb(OUTLINE)
        labels += _marks(anatomy, tile, voxel, look, tile.bottom - (tallest - len(tile.up)) // 2)
        if crosshair and not brain_map.is_empty and look.style != "mosaic":
            lines += _crosshair(tile, voxel)
    span = max(width, 440)
    foot = FOOT * span / 500
    bar, legend = _colour_bar(brain_map, look, colours, width / 2, span, foot)
    if tested := brain_map.tested:
        key = "▢ passes the scan" if len(tested.passing) else "nothing passes the scan"
        legend.append(
            Label((width + span) / 2, -0.98 * foot, key, OUTLINE if look.is_dark else palette.GREEN, "right", 10)
        )
    rasters = [Raster(pixels.view(np.uint8).reshape(height, width, 4), 0, 0, width, height), *bar]
    x = Axis("", (width - span) / 2 - 4, (width + span) / 2 + 4, {})
    return Picture(Chart(x, Axis("", -foot - 10, height + 2, {}), rasters, lines=lines, labels=labels + legend), tiles)


def _cuts(brain_map: BrainMap, voxel: np.ndarray, look: Look) -> list[list[tuple[int, int]]]:
    """Rows of (axis, index)."""
    anatomy = brain_map.anatomy
    if look.style != "mosaic" or len(anatomy.axes) == 1:
        return [[(axis, int(voxel[axis])) for axis in anatomy.axes]]
    axis = AXES.index(look.axis)
    filled = np.flatnonzero(anatomy.space.mask.any(axis=tuple(other for other in range(3) if other != axis)))
    levels = np.linspace(filled[0], filled[-1], USUAL_SLICES + 2)[1:-1].round().astype(int).tolist()
    if look.slices:
        through = np.array(anatomy.position(voxel))
        levels = [anatomy.voxel(np.where(np.arange(3) == axis, at, through))[axis] for at in look.slices]
    cuts = [(axis, int(index)) for index in levels]
    return [cuts[first : first + MOSAIC_COLUMNS] for first in range(0, len(cuts), MOSAIC_COLUMNS)]


def _mirrored(axis: int, look: Look) -> bool:
    return look.radiological and axis > 0


def _shades(brain_map: BrainMap, tile: Tile, sign: int, look: Look) -> np.ndarray:
    """Indices into `_colours`."""
    anatomy = brain_map.anatomy
    if look.style == "glass":
        high, low = brain_map.volume.max(axis=tile.axis), brain_map.volume.min(axis=tile.axis)
        plane = np.where(high >= -low if sign == 0 else sign > 0, high, low)
        grey = anatomy.outline(tile.axis)
    else:
        plane, grey = brain_map.plane(tile.axis, tile.index), anatomy.background(tile.axis, tile.index)
    values = anatomy.enlarge(plane, tile.axis) * (SHADES / (brain_map.scale or 1))
    shade = (np.clip(values, -SHADES * (sign <= 0), SHADES * (sign >= 0)) + (SHADES + 0.5)).astype(np.uint16)
    return _as_drawn(shade * GREYS + grey // (256 // GREYS), tile, look)


def _as_drawn(plane: np.ndarray, tile: Tile, look: Look) -> np.ndarray:
    return plane[:, :: -1 if _mirrored(tile.axis, look) else 1]


@lru_cache(8)
def _colours(threshold: float, opacity: float, background: str, colour_map: str) -> np.ndarray:
    """Every shade over every grey, as packed RGBA."""
    values = np.linspace(-1, 1, 2 * SHADES + 1)
    cover = (opacity * np.clip((np.abs(values) - threshold) / 0.04 + (threshold > 0) * 0.5, 0, 1))[:, None, None]
    darkest = palette.rgb(palette.FILM) if background == "black" else np.full(3, DARKEST_ON_WHITE)
    greys = darkest + np.linspace(0, 1, GREYS)[:, None] ** 1.5 * (LIGHTEST - darkest)
    greys[0] = palette.rgb(palette.BACKGROUNDS[background])
    blended = cover * palette.cold_to_hot(values, colour_map)[:, None] + (1 - cover) * greys
    return np.dstack([blended, np.full(blended.shape[:2], 255)]).round().astype(np.uint8).view(np.uint32).ravel()


def _marks(anatomy: Anatomy, tile: Tile, voxel: np.ndarray, look: Look, floor: int) -> list[Label]:
    voxel = np.where(np.arange(3) == tile.axis, tile.index, voxel)
    left, right = tile.left, tile.left + len(tile.across)
    sides = ("R", "L") if look.radiological else ("L", "R")
    first, last = ("P", "A") if tile.axis == 0 else sides
    where = "" if look.style == "glass" else f"{'xyz'[tile.axis]} = {number(anatomy.position(voxel)[tile.axis], 0)}"
    text = look.ink(palette.FILM_TEXT)
    return [
        Label(left + 4, floor - 4, first, text, "left", bold=True),
        Label((left + right) / 2, floor - 4, where, text),
        Label(right - 4, floor - 4, last, text, "right", bold=True),
    ]


def _crosshair(tile: Tile, voxel: np.ndarray) -> list[Line]:
    x, y = tile.pixel(voxel)
    across = [tile.left, x - 4, np.nan, x + 4, tile.left + len(tile.across)]
    up = [tile.bottom, y - 4, np.nan, y + 4, tile.bottom + len(tile.up)]
    return [Line(across, [y] * 5, "#7fe0b099"), Line([x] * 5, up, "#7fe0b099")]


def _colour_bar(
    brain_map: BrainMap, look: Look, colours: np.ndarray, centre: float, span: float, foot: float
) -> tuple[list[Raster], list[Label]]:
    half, level = span * 0.16, -foot * 0.62
    if brain_map.is_empty:
        return [], [Label(centre, level, brain_map.why_empty, look.ink("#ffffff"), size=14, bold=True)]
    shades = colours[np.arange(2 * SHADES + 1) * GREYS + GREYS // 2]
    bar = Raster(shades.view(np.uint8).reshape(1, -1, 4), centre - half, level - foot * 0.09, 2 * half, foot * 0.18)
    text, under = look.ink(palette.FILM_TEXT), level - foot * 0.36
    return [bar], [
        Label(centre - half - 8, level, brain_map.meanings[0], text, "right"),
        Label(centre + half + 8, level, brain_map.meanings[1], text, "left"),
        Label(centre - half, under, f"−{brain_map.scale:.2g}", text, size=10),
        Label(centre, under, brain_map.quantity, text, size=10),
        Label(centre + half, under, f"+{brain_map.scale:.2g}", text, size=10),
    ]
