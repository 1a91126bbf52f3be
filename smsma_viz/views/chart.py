"""What to draw, as plain records. The dashboard and the print figures only render these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

EFFECT = ["effect", "low", "high", "p_corrected"]
"""The scan's columns in a table of loci or regions."""
EFFECT_HEADER = ["Effect (95% CI)", "Corrected p"]


@dataclass(frozen=True)
class Axis:
    label: str = ""
    low: float = 0.0
    high: float = 1.0
    ticks: dict[float, str] | None = None
    """None leaves them to the renderer."""


@dataclass(frozen=True)
class Line:
    x: Sequence[float] | np.ndarray
    y: Sequence[float] | np.ndarray
    colour: str
    width: float = 1.0
    dashed: bool = False


@dataclass(frozen=True)
class Points:
    x: np.ndarray = field(default_factory=lambda: np.zeros(0))
    y: np.ndarray = field(default_factory=lambda: np.zeros(0))
    colours: Sequence[str] = ()
    tips: Sequence[str] = ()
    size: float = 6.0


@dataclass(frozen=True)
class Box:
    left: float
    right: float
    bottom: float
    top: float
    colour: str
    tip: str = ""


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    colour: str
    align: str = "center"
    size: int = 11
    """In pixels."""
    bold: bool = False


@dataclass(frozen=True)
class Raster:
    rgba: np.ndarray
    """Rows x columns x 4, uint8, the bottom row first."""
    left: float
    bottom: float
    width: float
    height: float


@dataclass(frozen=True)
class Zones:
    """An unseen raster that gives each point its place among `Hover.tips`; a negative one for none."""

    numbers: np.ndarray
    left: float
    bottom: float
    width: float
    height: float


@dataclass(frozen=True)
class Hover:
    """What to say under the pointer. Where zones overlap, each has its say."""

    zones: Sequence[Zones] = ()
    tips: Sequence[str] = ()


@dataclass(frozen=True)
class Chart:
    """All text is plain text."""

    x: Axis = Axis(ticks={})
    y: Axis = Axis(ticks={})
    rasters: Sequence[Raster] = ()
    boxes: Sequence[Box] = ()
    lines: Sequence[Line] = ()
    points: Points = Points()
    labels: Sequence[Label] = ()
    hover: Hover = Hover()


@dataclass(frozen=True)
class Grid:
    """A table of text. `groups` spans the header, as (title, number of columns)."""

    header: list[str]
    rows: list[list[str]]
    groups: list[tuple[str, int]] = field(default_factory=list)
    faded: list[int] = field(default_factory=list)
    """The rows to draw in grey."""

    def without_blanks(self) -> "Grid":
        """Without the columns that no row fills. For a grid with no groups."""
        kept = [n for n in range(len(self.header)) if any(row[n] for row in self.rows)]
        return Grid([self.header[n] for n in kept], [[row[n] for n in kept] for row in self.rows])


def message(text: str) -> Chart:
    return Chart(labels=[Label(0.5, 0.5, text, "#66717d", size=12)])


def number(value: float, digits: int = 2) -> str:
    """With a true minus sign; empty for NaN."""
    return "" if np.isnan(value) else f"{value:z,.{digits}f}".replace("-", "−")


def coordinates(point_mm: Iterable[float]) -> str:
    return ", ".join(number(each, 0) for each in point_mm)


def p_text(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, 3)


def effect_cells(row: Any) -> list[str]:
    """Under `EFFECT_HEADER`, for a row with the `EFFECT` columns. Each is empty where it is not known."""
    effect, low, high, p = (getattr(row, name, np.nan) for name in EFFECT)
    # Two digits of the interval's width.
    digits = int(np.clip(1 - np.floor(np.log10(high - low)), 0, 9)) if high > low else 2
    interval = f"{number(effect, digits)} ({number(low, digits)} to {number(high, digits)})"
    return ["" if np.isnan(effect) else interval.replace(" ", "\N{NO-BREAK SPACE}"), p_text(p)]


def round_numbers(low: float, high: float, most: int = 7) -> list[float]:
    """Ticks between two values, a step of 1, 2 or 5 times a power of ten apart."""
    if high <= low:
        return [low]
    power = 10 ** np.floor(np.log10((high - low) / most))
    step = next(power * each for each in (1, 2, 5, 10) if power * each * most >= high - low)
    return (np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step).round(12).tolist()


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def shorten(text: str, most: int = 28) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def stagger(centres: Sequence[float], widths: Sequence[float], n_rows: int) -> list[int | None]:
    """For each label in turn, the first row in which it overlaps no earlier one, or None."""
    placed: list[list[tuple[float, float]]] = [[] for _ in range(n_rows)]
    rows = []
    for centre, width in zip(centres, widths, strict=True):
        free = (n for n, row in enumerate(placed) if all(abs(centre - at) > (width + span) / 2 for at, span in row))
        rows.append(row := next(free, None))
        if row is not None:
            placed[row].append((centre, width))
    return rows
