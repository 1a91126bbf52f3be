"""A map of a brain, whatever its kind: what it means, what it is drawn on, and its colours and legend."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Component, Result
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.modalities.source import Reduced
from smsma_viz.modalities.space import Space
from smsma_viz.tables.sides import sided
from smsma_viz.targets.target import AGAINST
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Chart, Grid, Label, Raster

STYLES = ("slices", "mosaic", "glass")
FOOT, LEAST_SPAN, NARROW_FOOT, NARROW_SPAN = 54, 440, 68, 290  # pixels
AXES = ("x", "y", "z")
MOST_SLICES, MOST_ROWS = 30, 40
DARKEST_ON_WHITE, LIGHTEST = 125, 235
SHADES = 127  # of each sign
GREYS = 64
OUTLINE = "#5cff7a"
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


class Anatomy(ABC):
    """What one block's maps are drawn on, and what its places are called. `Space.anatomy` names a kind's."""

    map_type: ClassVar[type["BrainMap"]]
    is_sliced: ClassVar[bool] = False
    """Whether its maps have a crosshair, and `Look.style` matters."""
    words = "lower", "higher"
    """For what is negative and what is positive."""
    note = ""
    """Where its names come from."""

    def __init__(self, space: Any, display: Mapping[str, Any]) -> None:
        self.space, self._display = space, display

    @staticmethod
    def of(space: Space, display: Mapping[str, Any]) -> "Anatomy":
        return resolve_name(space.anatomy)(space, display)

    def meanings(self, where: str) -> tuple[str, str]:
        return f"{self.words[0]} {where}", f"{self.words[1]} {where}"

    @abstractmethod
    def preload(self) -> None:
        """Do now what the first picture would wait for, so that a fault shows before a page does."""

    @abstractmethod
    def chart(self, brain_map: Any, look: Look, position: Position = (), narrow: bool = False) -> Chart:
        """Through `position`, or else its peak. A `narrow` picture shares its row with others."""

    def unseen(self, brain_map: Any, threshold: float) -> list[str]:
        """The features above the threshold that the picture has no place for."""
        return []

    @abstractmethod
    def table(self, brain_map: Any, threshold: float, by: str = "cluster") -> pd.DataFrame:
        """A row per ``"cluster"`` or atlas ``"region"`` above the threshold. ``attrs["notes"]`` says why none."""

    def names(self, brain_map: Any, threshold: float) -> list[str]:
        """Of the places above the threshold, strongest first."""
        return [sided(*place) for place in self.table(brain_map, threshold, "region")[["region", "side"]].to_numpy()]

    @abstractmethod
    def grid(self, table: pd.DataFrame, most: int = MOST_ROWS) -> Grid: ...

    @abstractmethod
    def sums(self, values: np.ndarray) -> pd.Series:
        """Values by feature, summed over each named place."""

    @abstractmethod
    def leaders(self, brain_map: Any, count: int) -> list[str]:
        """The names of at most this many of the strongest places."""

    @abstractmethod
    def describe_feature(self, feature: int) -> tuple[str, str]:
        """Its name, and where it is."""

    def feature_position(self, feature: int) -> Position:
        return ()

    @abstractmethod
    def feature_regions(self, features: np.ndarray) -> np.ndarray:
        """A code for each, shared by those that make one finding."""

    @abstractmethod
    def territory(self, features: np.ndarray) -> np.ndarray:
        """Where these features are."""

    @abstractmethod
    def edge(self, territory: np.ndarray, *view: Any) -> np.ndarray:
        """The pixels of one view that ring a territory."""

    def save_territory(self, features: np.ndarray, stem: Path) -> None:
        self.space.save_map(self.territory(features), True, stem)

    @abstractmethod
    def check(self, block: Reduced) -> tuple[Chart, str]:
        """For the quality page: the subjects' mean, and what to look for in it."""


class Tested:
    """A scan of one block against a target. `table` has a row per feature, with ``t``, `EFFECT` and ``passes``."""

    def __init__(self, anatomy: Anatomy, table: pd.DataFrame, against: str) -> None:
        self.anatomy, self.table, self.against = anatomy, table, against
        self.passing = np.flatnonzero(table["passes"])
        self.edge = lru_cache(64)(lambda *view: anatomy.edge(self._inside, *view))

    @cached_property
    def _inside(self) -> np.ndarray:
        return self.anatomy.territory(self.passing)


@dataclass(frozen=True, eq=False)
class BrainMap(ABC):
    """A value per feature, with what its negative and positive values mean."""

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

    @staticmethod
    def of(result: Result, anatomy: Anatomy, block: str, component: Component, layer: str = "weights") -> "BrainMap":
        quantity = {"weights": "weight", "loadings": "loading", "stability": "share of bootstraps"}[layer]
        meanings = anatomy.meanings(direction(result, component))
        values = result.feature_values(block, component, layer)
        full_scale = 1 if layer == "stability" else None
        return anatomy.map_type(
            anatomy, values, meanings, quantity, full_scale, layer != "weights", why_empty(component)
        )

    @staticmethod
    def of_t(anatomy: Anatomy, t: np.ndarray, where: str) -> "BrainMap":
        """`where` ends "more signal ..."."""
        return anatomy.map_type(anatomy, np.nan_to_num(t), anatomy.meanings(where), "t", interpolated=True)

    @property
    @abstractmethod
    def largest(self) -> float:
        """The size of the peak."""

    @property
    def peak(self) -> Position:
        """Where its crosshair starts, if it has one."""
        return ()

    @property
    def is_empty(self) -> bool:
        return not self.largest

    @property
    def scale(self) -> float:
        return self.full_scale or self.largest

    def chart(self, look: Look, position: Position = (), narrow: bool = False) -> Chart:
        return self.anatomy.chart(self, look, position, narrow)

    def table(self, threshold: float, by: str = "cluster") -> pd.DataFrame:
        return self.anatomy.table(self, threshold, by)


def shades(values: np.ndarray, scale: float, sign: int) -> np.ndarray:
    """From 0 to twice `SHADES`. A `sign` other than 0 hides the opposite one."""
    low, high = (0 if sign > 0 else -SHADES), (0 if sign < 0 else SHADES)
    return (np.clip(values * (SHADES / (scale or 1)), low, high) + (SHADES + 0.5)).astype(np.uint16)


def colours_of(look: Look) -> np.ndarray:
    """Packed RGBA, at ``shade * GREYS + grey``."""
    colours = _colours(look.threshold, look.opacity, look.background, look.colour_map)
    return colours.reshape(-1, GREYS)[::-1].ravel() if look.swapped else colours


def blank(shape: tuple[int, int], look: Look) -> np.ndarray:
    """Packed pixels of the background."""
    return np.full(shape, colours_of(look)[SHADES * GREYS])


def channels(pixels: np.ndarray) -> np.ndarray:
    """Packed pixels as rows x columns x RGBA. Writing to it changes them."""
    return pixels.view(np.uint8).reshape(*pixels.shape, 4)


def outline(pixels: np.ndarray, edge: np.ndarray) -> None:
    """Mark what passes the scan."""
    channels(pixels)[edge, :3] = palette.rgb(OUTLINE)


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


def framed(brain_map: BrainMap, look: Look, pixels: np.ndarray, labels: list[Label], narrow: bool = False) -> Chart:
    """Packed pixels and their captions, above a colour bar and its legend."""
    height, width = pixels.shape
    span = max(width, NARROW_SPAN if narrow else LEAST_SPAN)
    foot = NARROW_FOOT if narrow else FOOT * span / 500
    left, right, level = (width - span) / 2, (width + span) / 2, -0.98 * foot
    bar, legend = _colour_bar(brain_map, look, width / 2, span, foot, narrow)
    if tested := brain_map.tested:
        key = "▢ passes the scan" if len(tested.passing) else "nothing passes the scan"
        legend.append(Label(right, level, key, OUTLINE if look.is_dark else palette.GREEN, "right", 10))
    if unseen := brain_map.anatomy.unseen(brain_map, look.threshold):
        text = f"{len(unseen):,} not drawn" + ("" if narrow else ", only listed")
        legend.append(Label(left, level, text, look.ink(palette.FILM_TEXT), "left", 10))
    rasters = [Raster(channels(pixels), 0, 0, width, height), *bar]
    axes = Axis("", left - 4, right + 4, {}), Axis("", -foot - 10, height + 2, {})
    return Chart(*axes, rasters, labels=labels + legend)


def _colour_bar(
    brain_map: BrainMap, look: Look, centre: float, span: float, foot: float, narrow: bool
) -> tuple[list[Raster], list[Label]]:
    half, level = (span * 0.3, -foot * 0.45) if narrow else (span * 0.16, -foot * 0.62)
    if brain_map.is_empty:
        size = 11 if narrow else 14
        return [], [Label(centre, level, brain_map.why_empty, look.ink("#ffffff"), size=size, bold=True)]
    ramp = colours_of(look)[np.arange(2 * SHADES + 1) * GREYS + GREYS // 2]
    thickness = foot * (0.12 if narrow else 0.18)
    bar = Raster(ramp.view(np.uint8).reshape(1, -1, 4), centre - half, level - thickness / 2, 2 * half, thickness)
    text, under = look.ink(palette.FILM_TEXT), level - foot * (0.27 if narrow else 0.36)
    ends = f"−{brain_map.scale:.2g}", f"+{brain_map.scale:.2g}"
    beside = ends if narrow else brain_map.meanings
    labels = [
        Label(centre - half - 8, level, beside[0], text, "right"),
        Label(centre + half + 8, level, beside[1], text, "left"),
    ]
    if narrow:
        return [bar], [
            *labels,
            Label(centre, under, f"{brain_map.quantity}; + is {brain_map.meanings[1]}", text, size=10),
        ]
    below = {centre - half: ends[0], centre: brain_map.quantity, centre + half: ends[1]}
    return [bar], labels + [Label(x, under, each, text, size=10) for x, each in below.items()]
