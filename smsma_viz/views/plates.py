"""Views of a brain that never move. Each is projected to pixels once, so that a map is only looked up."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from smsma_viz.modalities.source import Reduced
from smsma_viz.views import palette
from smsma_viz.views.brain import (
    GREYS,
    MOST_ROWS,
    Anatomy,
    BrainMap,
    Look,
    Position,
    blank,
    channels,
    colours_of,
    framed,
    outline,
    shades,
)
from smsma_viz.views.chart import EFFECT, EFFECT_HEADER, Chart, Grid, Hover, Label, Zones, effect_cells, number

WIDE, NARROW = 224, 140
"""Pixels across a view: in a row of four, and two by two."""
GAP, CAPTION = 10, 18
FULL_LIGHT = 256
NO_ZONE = -1
HEADINGS = {"size_cm2": "Size (cm²)", "peak": "Peak (mm)", "n_edges": "Edges", "strongest": "Strongest edge"}


def signed(value: float) -> str:
    return f"{value:+.3g}".replace("-", "−")


FORMATS: dict[str, Callable[[Any], str]] = {
    "size_cm2": lambda size: number(size, 1),
    "share": "{:.1%}".format,
    "value": signed,
    "peak": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
}


@dataclass(frozen=True, eq=False)
class Plate:
    """One view. Its arrays are rows x columns, the bottom row first."""

    caption: str
    zones: np.ndarray
    """Which of the map's tips each pixel has, or `NO_ZONE`."""
    greys: np.ndarray
    """Below `GREYS`, and 0 around the brain."""
    light: np.ndarray | None = None
    """Up to `FULL_LIGHT`. It falls on the colours too, which gives a surface its shape."""
    blend: Any = None
    """A sparse matrix from the map's places to the pixels. Without one, the places are the zones."""
    has_sides: bool = False
    """Whether it is a slice with the left on the left."""

    def sample(self, values: np.ndarray) -> np.ndarray:
        if self.blend is None:
            return np.append(values, 0)[self.zones]
        return (self.blend @ values).reshape(self.zones.shape)

    def of_features(self, features: np.ndarray, remark: str) -> Self:
        """With each label of an atlas, among the zones, replaced by its feature."""
        return replace(self, caption=self.caption + remark, zones=features[self.zones.clip(0)], blend=None)


class PlateMap(BrainMap):
    anatomy: "PlateAnatomy"

    @cached_property
    def placed(self) -> np.ndarray:
        """A value for each of the anatomy's places."""
        return self.anatomy.place(self.values, self.interpolated)

    @property
    def largest(self) -> float:
        return float(np.abs(self.placed).max())

    def shown(self, threshold: float) -> np.ndarray:
        """The places that reach this share of the scale, strongest first."""
        sizes = np.abs(self.placed)
        places = np.flatnonzero((sizes >= threshold * self.scale) & (sizes > 0))
        return places[np.argsort(-sizes[places], kind="stable")]

    def tabled(self, table: pd.DataFrame, features: Sequence[np.ndarray]) -> pd.DataFrame:
        """After a scan, each row gains the effect of the strongest of its features."""
        if self.tested:
            t = self.tested.table["t"].abs().fillna(0).to_numpy()
            table[EFFECT] = self.tested.table[EFFECT].to_numpy()[[each[t[each].argmax()] for each in features]]
        table.attrs["notes"] = [self.why_empty] if self.is_empty else []
        return table


class PlateAnatomy(Anatomy):
    """Its places are the features, unless it spreads them."""

    map_type = PlateMap
    legend = "The mean over the subjects."
    """Of the picture of the `means`."""

    def place(self, values: np.ndarray, interpolated: bool) -> np.ndarray:
        return values

    def territory(self, features: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(self.space.n_features), features).astype(np.float32)

    def edge(self, territory: np.ndarray, plate: Plate) -> np.ndarray:  # type: ignore[override]
        """Regions are ringed one by one, so that a whole hemisphere that passes is not taken for its silhouette."""
        inside = plate.sample(territory) >= 0.5
        return borders(np.where(inside, plate.zones, NO_ZONE) if plate.blend is None else inside)

    @abstractmethod
    def plates(self, width: int) -> list[list[Plate]]:
        """Sets of views that belong together, each view at most this wide."""

    @abstractmethod
    def tips(self, brain_map: PlateMap) -> list[str]: ...

    def preload(self) -> None:
        self.plates(NARROW)

    def chart(self, brain_map: PlateMap, look: Look, position: Position = (), narrow: bool = False) -> Chart:
        per_row = 2 if narrow else 4
        sets = self.plates(NARROW if narrow else WIDE)
        rows = [each[first : first + per_row] for each in sets for first in range(0, len(each), per_row)]
        by_sign = [(sign, row) for sign in ((1, -1) if look.apart else (0,)) for row in rows]
        cell = max(plate.zones.shape[1] for row in rows for plate in row) + GAP
        heights = [max(len(plate.zones) for plate in row) + CAPTION for _, row in by_sign]
        shape = sum(heights) - CAPTION, cell * max(map(len, rows)) - GAP
        pixels = blank(shape, look)
        zones, labels, floor = np.full(shape, NO_ZONE, np.int32), [], 0
        for (sign, row), height in reversed(list(zip(by_sign, heights, strict=True))):
            for column, plate in enumerate(row):
                tall, wide = plate.zones.shape
                left, bottom = column * cell + (cell - GAP - wide) // 2, floor + (height - CAPTION - tall) // 2
                box = slice(bottom, bottom + tall), slice(left, left + wide)
                step = -1 if plate.has_sides and look.radiological else 1
                pixels[box], zones[box] = _painted(plate, brain_map, sign, look)[:, ::step], plate.zones[:, ::step]
                labels += _captions(plate, left, floor - CAPTION / 2, look)
            floor += height
        hover = Hover([Zones(zones, 0, 0, *shape[::-1])], self.tips(brain_map))
        return replace(framed(brain_map, look, pixels, labels, narrow), hover=hover)

    def grid(self, table: pd.DataFrame, most: int = MOST_ROWS) -> Grid:
        if table.empty:
            return Grid(table.attrs["notes"] or ["Nothing reaches the threshold."], [])
        names = [name for name in table if name not in (*EFFECT, "x", "y", "z")]
        rows = [
            [*(FORMATS.get(name, str)(getattr(row, name)) for name in names), *effect_cells(row)]
            for row in table.head(most).itertuples()
        ]
        return Grid([*(HEADINGS.get(name, name.capitalize()) for name in names), *EFFECT_HEADER], rows).without_blanks()

    def check(self, block: Reduced) -> tuple[Chart, str]:
        means, legend = self.means(block)
        drawn = self.map_type(self, np.nan_to_num(means - np.nanmean(means)), ("lower", "higher"), "from the average")
        return self.chart(replace(drawn, interpolated=True), Look(threshold=0)), legend

    def means(self, block: Reduced) -> tuple[np.ndarray, str]:
        """Each feature's mean, and what to look for in their picture."""
        return pd.DataFrame(block.values).mean(axis=1).to_numpy(), self.legend


def _painted(plate: Plate, brain_map: PlateMap, sign: int, look: Look) -> np.ndarray:
    pixels = colours_of(look)[shades(plate.sample(brain_map.placed), brain_map.scale, sign) * GREYS + plate.greys]
    if plate.light is not None:
        rgb = channels(pixels)[..., :3]
        rgb[:] = rgb * plate.light[..., None] // FULL_LIGHT
    if (tested := brain_map.tested) and len(tested.passing):
        outline(pixels, tested.edge(plate))
    return pixels


def _captions(plate: Plate, left: int, level: float, look: Look) -> list[Label]:
    ink, right = look.ink(palette.FILM_TEXT), left + plate.zones.shape[1]
    labels = [Label((left + right) / 2, level, plate.caption, ink, size=10)]
    if plate.has_sides:
        first, last = "RL" if look.radiological else "LR"
        labels += [Label(left, level, first, ink, "left", 10, True), Label(right, level, last, ink, "right", 10, True)]
    return labels


def borders(zones: np.ndarray) -> np.ndarray:
    """The pixels whose neighbour above or to the right is in another zone."""
    return (zones != np.roll(zones, -1, 0)) | (zones != np.roll(zones, -1, 1))


def signs(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, "+", "−")
