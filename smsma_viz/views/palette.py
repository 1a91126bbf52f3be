"""Colours with fixed meanings. They come from Okabe and Ito's set, which colour-blind readers can tell apart."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

PRIMARY, INK, MUTED, FAINT = "#1f5f8b", "#1d2730", "#66717d", "#c9d0d7"
BLUE, SKY, ORANGE, VERMILION, GREEN, PURPLE = "#0072b2", "#56b4e9", "#e69f00", "#d55e00", "#009e73", "#cc79a7"

NEGATIVE, POSITIVE = BLUE, VERMILION
CONTROL, CASE = BLUE, VERMILION
SIDE = {"x": GREEN, "y": PRIMARY}
BASELINE = {"covariates": ORANGE, "lesion volume": SKY, "unsupervised": PURPLE, "ridge": MUTED}
LEVELS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, "#f0e442")
CHROMOSOMES = (PRIMARY, SKY)
FILM, FILM_TEXT = "#10151a", "#c9d0d7"
"""Behind and on brain slices."""

BACKGROUNDS = {"black": FILM, "white": "#ffffff"}
COLOUR_MAPS = {
    "cold_hot": ("#c8ffff", "#22b4ff", "#1c4fd8", "#d02a1a", "#ff8c14", "#fff59a"),
    "blue_red": ("#08306b", "#2171b5", "#c6dbef", "#fcd0bb", "#de2d26", "#67000d"),
    "purple_green": ("#40004b", "#8c51a5", "#dcc7e3", "#ccebc5", "#41a655", "#00441b"),
}
"""The first is brightest at its extremes, to stand out on film; the others are darkest there, for paper."""
_STOPS = (-1, -0.55, 0, 0, 0.55, 1)
_SEQUENTIAL = ("#c9d0d7", "#56b4e9", "#009e73", "#e69f00", "#d55e00")


def of_groups(names: Sequence[str]) -> dict[str, str]:
    """The first has the controls' colour, and the last the cases'."""
    between = [colour for colour in LEVELS if colour not in (CONTROL, CASE)]
    return dict(zip(names, [CONTROL, *islice(cycle(between), len(names) - 2), CASE], strict=True))


def rgb(colour: str) -> np.ndarray:
    return np.array([int(colour[at : at + 2], 16) for at in (1, 3, 5)], np.uint8)


def as_hex(colours: np.ndarray) -> list[str]:
    """The inverse of `rgb`, for each row."""
    return ["#" + bytes(each).hex() for each in colours]


def _blend(values: np.ndarray, stops: np.ndarray, colours: tuple[str, ...]) -> np.ndarray:
    channels = np.array([rgb(colour) for colour in colours]).T
    return np.stack([np.interp(values, stops, channel) for channel in channels], axis=-1).round().astype(np.uint8)


def cold_to_hot(values: np.ndarray, colour_map: str = "cold_hot") -> np.ndarray:
    """RGB for values from -1 to 1."""
    return _blend(values, np.array(_STOPS), COLOUR_MAPS[colour_map])


def sequential(values: np.ndarray) -> list[str]:
    """Colours for values from 0 to 1."""
    return as_hex(_blend(values, np.linspace(0, 1, len(_SEQUENTIAL)), _SEQUENTIAL))
