"""Edges as a matrix ordered by network, as means by pair of networks, and on a glass brain."""

from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from smsma_viz.modalities.connectomes.edge_space import EdgeSpace
from smsma_viz.views import palette
from smsma_viz.views.anatomy import BRAIN_MM, template
from smsma_viz.views.brain import GREYS, SHADES, Look, Position, blank, colours_of, framed, outline, shades
from smsma_viz.views.chart import Chart, Hover, Label, Line, Points, Zones, shorten
from smsma_viz.views.plates import CAPTION, GAP, MOST_ROWS, PlateAnatomy, PlateMap, signs

SIDE = 170
"""Pixels along a matrix. Where regions share one, it shows their largest edge, so that none is lost."""
NAMES_WIDTH, MOST_NAMED, LONGEST_NAME = 124, 16, 22
RING = 5  # pixels
CELL, RULE = 12, 26  # greys
MOST_LINES, THICKEST = 60, 1.6
GLASS_VIEWS = ((0, 1), (1, 2))
"""The axes across and up: from above, and from the right."""
GLASS_ENDS = ("LR", "PA")
SMALLEST_HUMAN_MM = 60


class Pane(NamedTuple):
    """One view, `SIDE` pixels high."""

    pixels: np.ndarray
    labels: list[Label]
    tips: np.ndarray | None = None
    """For a matrix: the tip of each row, which is also its column's."""
    places: np.ndarray | None = None
    """For a glass brain: where each region lies."""


class EdgeAnatomy(PlateAnatomy):
    space: EdgeSpace
    words = "weaker", "stronger"
    note = "A cluster is a pair of networks. One is marked as passing the scan if any of its edges passes."
    legend = "The mean matrix. Links are usually strongest within a network: if not, check the regions' order."

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.asarray(self.space.nodes.groups.codes, int)

    @property
    def _groups(self) -> list[str]:
        return [name or "no side" for name in self.space.nodes.groups.categories]

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self._codes, kind="stable")

    @cached_property
    def _pairs(self) -> np.ndarray:
        """Each edge's cell in the upper triangle of networks x networks."""
        low, high = np.sort(self._codes[np.array(self.space.ends)], axis=0)
        return low * len(self._groups) + high

    @cached_property
    def _cells(self) -> np.ndarray:
        """Each edge's cell in the matrix that is drawn, which has at most `SIDE` a side."""
        n, size = len(self._order), min(len(self._order), SIDE)
        low, high = np.sort((self._order.argsort() * size // n)[np.array(self.space.ends)], axis=0)
        return low * size + high

    def preload(self) -> None:
        _ = self._cells, self._pairs

    def plates(self, width: int) -> list:
        return []

    def tips(self, brain_map: PlateMap) -> list[str]:
        return [*self.space.nodes.labels, *self._groups]

    def chart(self, brain_map: PlateMap, look: Look, position: Position = (), narrow: bool = False) -> Chart:
        """A narrow one has the matrix and one view more."""
        points, panes = self.space.nodes.points, [self._matrix(brain_map, look)]
        if len(self._groups) > 1 and not (narrow and points is not None):
            if len(self._groups) <= MOST_NAMED and not narrow:
                panes.append(self._names(look))
            panes.append(self._means(brain_map, look))
        if points is not None:
            panes += [_glass(points, axes, look) for axes in GLASS_VIEWS[: 1 if narrow else None]]
        lefts = np.cumsum([0, *(pane.pixels.shape[1] + GAP for pane in panes)]).tolist()
        pixels = blank((SIDE, lefts[-1] - GAP), look)
        labels, zones, views = [], [], []
        for pane, left in zip(panes, lefts, strict=False):
            pixels[:, left : left + pane.pixels.shape[1]] = pane.pixels
            labels += [replace(label, x=label.x + left) for label in pane.labels]
            if (tips := pane.tips) is not None:
                zones += [Zones(each.astype(np.int32), left, 0, SIDE, SIDE) for each in (tips[::-1, None], tips[None])]
            if pane.places is not None:
                views.append(pane.places + [left, 0])
        chart = replace(framed(brain_map, look, pixels, labels, narrow), hover=Hover(zones, self.tips(brain_map)))
        return self._with_links(chart, brain_map, look, views) if views else chart

    def _matrix(self, brain_map: PlateMap, look: Look) -> Pane:
        size = min(len(self._order), SIDE)
        highest, lowest = np.zeros((2, size * size), brain_map.values.dtype)
        np.maximum.at(highest, self._cells, brain_map.values)
        np.minimum.at(lowest, self._cells, brain_map.values)
        pixels = _square(np.where(highest >= -lowest, highest, lowest), brain_map.scale, self._codes[self._order], look)
        if brain_map.tested and len(self._groups) == 1:
            _ring(pixels, self._cells[brain_map.tested.passing], size)
        caption = "Edges: left, then right" if any(self.space.nodes.sides) else "Edges"
        return Pane(pixels, [_caption(SIDE / 2, caption, look)], self._order)

    def _names(self, look: Look) -> Pane:
        row, ink = SIDE / len(self._groups), look.ink(palette.FILM_TEXT)
        labels = [
            Label(NAMES_WIDTH + GAP / 2, SIDE - row * (place + 0.5), shorten(name, LONGEST_NAME), ink, "right", 10)
            for place, name in enumerate(self._groups)
        ]
        return Pane(blank((SIDE, NAMES_WIDTH), look), labels)

    def _means(self, brain_map: PlateMap, look: Look) -> Pane:
        groups = np.arange(size := len(self._groups))
        sums, counts = (np.bincount(self._pairs, weights, size**2) for weights in (brain_map.values, None))
        pixels = _square(means := sums / counts.clip(1), np.abs(means).max(), groups, look)
        if brain_map.tested:
            _ring(pixels, self._pairs[brain_map.tested.passing], size)
        return Pane(pixels, [_caption(SIDE / 2, "Network means, rescaled", look)], len(self._order) + groups)

    def _with_links(self, chart: Chart, brain_map: PlateMap, look: Look, views: list[np.ndarray]) -> Chart:
        """The strongest edges, drawn last, and their regions."""
        edges = brain_map.shown(look.threshold)[:MOST_LINES][::-1]
        ends, shares = np.column_stack(self.space.ends)[edges], brain_map.values[edges] / (brain_map.scale or 1)
        colours = palette.as_hex(palette.cold_to_hot(-shares if look.swapped else shares, look.colour_map))
        lines = [
            Line(flat[pair, 0], flat[pair, 1], colour, max(THICKEST * abs(share), 0.6))
            for flat in views
            for pair, share, colour in zip(ends, shares.tolist(), colours, strict=True)
        ]
        nodes = np.unique(ends)
        x, y = np.vstack([flat[nodes] for flat in views]).T
        tips = [self.space.nodes.labels[node] for _ in views for node in nodes]
        return replace(chart, lines=lines, points=Points(x, y, [look.ink("#ffffff")] * len(x), tips, 4))

    def feature_regions(self, features: np.ndarray) -> np.ndarray:
        return self._pairs[features] if len(self._groups) > 1 else features

    def describe_feature(self, feature: int) -> tuple[str, str]:
        return self.space.names[feature], self._pair_name(self._pairs[feature]) if len(self._groups) > 1 else ""

    def names(self, brain_map: PlateMap, threshold: float) -> list[str]:
        return list(self.table(brain_map, threshold).iloc[:, 0])

    def leaders(self, brain_map: PlateMap, count: int) -> list[str]:
        return list(self.sums(np.abs(brain_map.values)).nlargest(count).index)

    def sums(self, values: np.ndarray) -> pd.Series:
        if len(self._groups) == 1:
            return pd.Series(values, self.space.names)
        return pd.Series(values).groupby(self._pairs).sum().rename(self._pair_name)

    def table(self, brain_map: PlateMap, threshold: float, by: str = "cluster") -> pd.DataFrame:
        shown, sizes = brain_map.shown(threshold), np.abs(brain_map.values)
        edges = pd.DataFrame({"sign": signs(brain_map.values[shown]), "share": sizes[shown] / sizes.sum()}, shown)
        if by == "region" or len(self._groups) == 1:
            edges = edges.head(MOST_ROWS)
            edges.insert(0, "edge", [self.space.names[edge] for edge in edges.index])
            edges.insert(2, "value", brain_map.values[edges.index])
            return brain_map.tabled(edges.reset_index(drop=True), list(edges.index.to_numpy()[:, None]))
        parts = edges.assign(pair=self._pairs[shown]).groupby(["pair", "sign"])
        found = {key: parts.get_group(key) for key in parts["share"].sum().nlargest(MOST_ROWS).index}
        rows = [
            [self._pair_name(pair), sign, len(part), part["share"].sum(), self.space.names[part.index[0]]]
            for (pair, sign), part in found.items()
        ]
        table = pd.DataFrame(rows, columns=["networks", "sign", "n_edges", "share", "strongest"])
        return brain_map.tabled(table, [part.index.to_numpy() for part in found.values()])

    def _pair_name(self, pair: int) -> str:
        first, second = (self._groups[code] for code in divmod(pair, len(self._groups)))
        return f"within {first}" if first == second else f"{first} – {second}"


def _under_pixels(size: int) -> np.ndarray:
    """The cell under the middle of each pixel."""
    return ((np.arange(SIDE) + 0.5) * size / SIDE).astype(int)


def _enlarged(upper: np.ndarray) -> np.ndarray:
    """A flat upper triangle as pixels, mirrored, with its first row on top."""
    size = round(len(upper) ** 0.5)
    square, at = upper.reshape(size, size), _under_pixels(size)
    return square[np.minimum.outer(at, at), np.maximum.outer(at, at)][::-1]


def _square(upper: np.ndarray, scale: float, groups: np.ndarray, look: Look) -> np.ndarray:
    """Rules part the `groups`, under the colours."""
    is_rule = np.diff(groups[_under_pixels(len(groups))], prepend=groups[0]) != 0
    greys = np.where(is_rule[::-1, None] | is_rule, RULE, CELL if look.is_dark else GREYS - 1)
    return colours_of(look)[shades(_enlarged(upper), scale, 0) * GREYS + greys]


def _ring(pixels: np.ndarray, cells: np.ndarray, size: int) -> None:
    """A small square on each of these cells, and on its mirror image."""
    centres = ((np.array(np.divmod(cells, size)) + 0.5) * SIDE / size).astype(int)
    marked = np.zeros((SIDE, SIDE), bool)
    marked[*centres] = marked[*centres[::-1]] = True
    inside = ndimage.binary_dilation(marked[::-1], np.ones((RING, RING)))
    outline(pixels, inside & ~ndimage.binary_erosion(inside))


def _caption(x: float, text: str, look: Look) -> Label:
    return Label(x, -CAPTION / 2, text, look.ink(palette.FILM_TEXT), size=10)


def _glass(points: np.ndarray, axes: tuple[int, int], look: Look) -> Pane:
    """A brain is drawn behind the points only if they span one of human size."""
    is_human = np.ptp(points, axis=0).max() >= SMALLEST_HUMAN_MM
    flat = points[:, axes]
    low, high = np.array(BRAIN_MM)[list(axes)].T if is_human else (flat.min(axis=0), flat.max(axis=0))
    step = max(np.ptp(BRAIN_MM, axis=1).max() if is_human else np.ptp(points, axis=0).max(), 1e-9) / (SIDE - 1)
    width = int((high[0] - low[0]) / step) + 1
    corner = (low + high) / 2 - step * np.array([width, SIDE]) / 2
    greys = _seen_through(axes, *corner, step, width) if is_human else np.zeros((SIDE, width), np.uint8)
    if not look.is_dark:
        greys = np.where(greys > 0, GREYS - 1 - greys // 2, 0)
    marks = [_caption(x, end, look) for x, end in zip((GAP, width - GAP), GLASS_ENDS[axes[0]], strict=True)]
    return Pane(colours_of(look)[SHADES * GREYS :][greys], marks, places=(flat - corner) / step)


@cache
def _seen_through(axes: tuple[int, int], left: float, bottom: float, step: float, width: int) -> np.ndarray:
    volume, affine = template()
    depth = volume.mean(axis=3 - sum(axes))
    origin = apply_affine(affine, [0, 0, 0])[list(axes)]  # The template's voxels are 1 mm.
    up, across = np.mgrid[:SIDE, :width] * step
    seen = ndimage.map_coordinates(depth, [across + left - origin[0], up + bottom - origin[1]], order=1)
    return (RULE * np.sqrt(seen / seen.max())).astype(np.uint8)
