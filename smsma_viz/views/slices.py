"""A composite function in a volume as a picture: slices, a mosaic or a glass brain, with its marks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smsma_viz.views import palette
from smsma_viz.views.anatomy import SliceAnatomy
from smsma_viz.views.brain import (
    AXES,
    GREYS,
    BrainMap,
    Look,
    Position,
    blank,
    colours_of,
    framed,
    outline,
    shades,
)
from smsma_viz.views.chart import Chart, Label, Line, number

GAP, CAPTION = 8, 14  # pixels
MOSAIC_COLUMNS, USUAL_SLICES = 5, 10
MID_BRAIN_MM = (0.0, -18.0, 10.0)


class VolumeMap(BrainMap):
    """A slider needs only the peak and a few planes, so the whole volume is made on demand."""

    anatomy: SliceAnatomy

    @cached_property
    def _planes(self) -> dict[tuple[int, int], np.ndarray]:
        return {}

    @cached_property
    def volume(self) -> np.ndarray:
        return self.anatomy.space.map_values(self.values, self.interpolated)

    @cached_property
    def extreme(self) -> tuple[tuple[int, ...], float]:
        """The peak's voxel and value."""
        if not self.interpolated:
            return self.anatomy.space.basis.peak(self.values)
        voxel = np.unravel_index(np.abs(self.volume.ravel("F")).argmax(), self.volume.shape, "F")
        return tuple(map(int, voxel)), float(self.volume[voxel])

    @property
    def largest(self) -> float:
        return abs(self.extreme[1])

    @property
    def peak(self) -> Position:
        return self.anatomy.position(self.anatomy.voxel(MID_BRAIN_MM) if self.is_empty else self.extreme[0])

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
        column, row = np.abs(self.across - across).argmin(), np.abs(self.up - up).argmin()
        return self.left + column + 0.5, self.bottom + row + 0.5


@dataclass(frozen=True)
class Picture:
    chart: Chart
    tiles: list[Tile]

    def tile_at(self, x: float, y: float) -> Tile | None:
        return next((tile for tile in self.tiles if tile.holds(x, y)), None)


def picture(brain_map: VolumeMap, position: Position, look: Look, crosshair: bool = True) -> Picture:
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

    colours = colours_of(look)
    pixels = blank((height, width), look)
    labels, lines = [], []
    for tile, sign in zip(tiles, signs, strict=True):
        painted = pixels[tile.bottom :, tile.left :][: len(tile.up), : len(tile.across)]
        painted[:] = colours[_shades(brain_map, tile, sign, look)]
        if (tested := brain_map.tested) and len(tested.passing):
            edge = tested.edge(tile.axis, None if look.style == "glass" else tile.index)
            outline(painted, _as_drawn(edge, tile, look))
        labels += _marks(anatomy, tile, voxel, look, tile.bottom - (tallest - len(tile.up)) // 2)
        if crosshair and not brain_map.is_empty and look.style != "mosaic":
            lines += _crosshair(tile, voxel)
    return Picture(replace(framed(brain_map, look, pixels, labels), lines=lines), tiles)


def _cuts(brain_map: VolumeMap, voxel: np.ndarray, look: Look) -> list[list[tuple[int, int]]]:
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


def _shades(brain_map: VolumeMap, tile: Tile, sign: int, look: Look) -> np.ndarray:
    """Indices into `colours_of`."""
    anatomy = brain_map.anatomy
    if look.style == "glass":
        high, low = brain_map.volume.max(axis=tile.axis), brain_map.volume.min(axis=tile.axis)
        plane = np.where(high >= -low if sign == 0 else sign > 0, high, low)
        grey = anatomy.outline(tile.axis)
    else:
        plane, grey = brain_map.plane(tile.axis, tile.index), anatomy.background(tile.axis, tile.index)
    shade = shades(anatomy.enlarge(plane, tile.axis), brain_map.scale, sign)
    return _as_drawn(shade * GREYS + grey // (256 // GREYS), tile, look)


def _as_drawn(plane: np.ndarray, tile: Tile, look: Look) -> np.ndarray:
    return plane[:, :: -1 if _mirrored(tile.axis, look) else 1]


def _marks(anatomy: SliceAnatomy, tile: Tile, voxel: np.ndarray, look: Look, floor: int) -> list[Label]:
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
