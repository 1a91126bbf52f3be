"""Labelled bars: the weights of named features, or what drives one person's score."""

import re
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np

from smsma_viz.modalities.space import Space
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, message, shorten

MOST_BARS, LONG_NAME, LONGEST_NAME = 12, 24, 36
QUANTITY = {
    "weights": "Weight",
    "loadings": "Loading",
    "stability": "Share of bootstraps, with the usual sign",
    "t": "t",
}


def feature_bars(space: Space, values: np.ndarray, layer: str) -> Chart:
    return bars(space.names, values, QUANTITY[layer])


def bars(names: Sequence[str], values: np.ndarray, quantity: str, most: int = MOST_BARS) -> Chart:
    """The largest values, each named on the other side of the zero line."""
    count = np.count_nonzero(values)
    if not count:
        return message("Nothing is selected here.")
    chosen = np.argsort(-np.abs(values), kind="stable")[: min(count, most)]
    limit, n_rows = 1.08 * float(np.abs(values).max()), max(len(chosen), 5)
    boxes, labels, (start, end) = [], [], _shared_ends(names)
    for row, feature in enumerate(chosen):
        value, level = float(values[feature]), n_rows - row - 0.5
        colour = palette.POSITIVE if value > 0 else palette.NEGATIVE
        boxes.append(
            Box(min(value, 0), max(value, 0), level - 0.36, level + 0.36, colour, f"{names[feature]}: {value:+.3g}")
        )
        align, x = ("right", -0.03 * limit) if value > 0 else ("left", 0.03 * limit)
        labels.append(
            Label(
                x,
                level,
                shorten(names[feature].removeprefix(start).removesuffix(end), LONGEST_NAME),
                palette.INK,
                align,
            )
        )
    label = f"{quantity} (largest {len(chosen)} of {count:,})" if count > len(chosen) else quantity
    zero = Line([0, 0], [0, n_rows], palette.FAINT)
    return Chart(Axis(label, -limit, limit), Axis("", 0, n_rows, {}), boxes=boxes, lines=[zero], labels=labels)


def _shared_ends(names: Sequence[str]) -> tuple[str, str]:
    """The words that all of these long names start and end with, such as ``lh_`` and ``_thickness``."""
    if len(names) < 2 or max(map(len, names)) <= LONG_NAME:
        return "", ""
    start, end = (re.sub(r"[^\W_]+$", "", commonprefix([name[::step] for name in names])) for step in (1, -1))
    return start, end[::-1] if any(map(str.isalnum, end)) else ""  # A closing bracket alone stays.
