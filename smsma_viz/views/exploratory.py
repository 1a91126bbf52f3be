"""Charts to look around in: the subjects' scores, the modalities' shares, and the course of a search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Result
from smsma_viz.evaluation.criteria import LABELS, LOWER_IS_BETTER
from smsma_viz.evaluation.tuning import Searched
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, Points, shorten
from smsma_viz.views.subjects import Cloud, block_colours, shares

PADDING = 0.06  # of the values' range
LEGEND_WIDTH, LEGEND_LINES = 0.25, 13  # beside a chart of width 1; the lines that fit in its height
BAR = 0.4  # half a bar's width


def _around(label: str, values: Sequence[float] | pd.Series) -> Axis:
    low, high = np.nanmin(values), np.nanmax(values)
    room = PADDING * (high - low) or 1
    return Axis(label, low - room, high + room)


def _components(result: Result) -> Axis:
    return Axis("Component", 0.5, result.n_components + 0.5, {k: str(k) for k in range(1, result.n_components + 1)})


def _with_legend(chart: Chart, colours: dict[str, str]) -> Chart:
    x, y = chart.x, chart.y
    line = (y.high - y.low) / max(LEGEND_LINES, len(colours))
    labels = [
        Label(x.high, y.high - (n + 0.5) * line, f"● {shorten(name, 14)}", colour, "left", 12)
        for n, (name, colour) in enumerate(colours.items())
    ]
    return replace(chart, x=replace(x, high=x.high + LEGEND_WIDTH * (x.high - x.low)), labels=labels)


def _subjects(cloud: Cloud, across: str, x: Axis) -> Chart:
    table = cloud.points
    tips = [f"{subject} ({group})" for subject, group in zip(table["subject"], table["group"], strict=True)]
    points = Points(table[across].to_numpy(), table["y"].to_numpy(), list(table["colour"] + "cc"), tips, 7)
    return Chart(x, _around(cloud.y_label, table["y"]), points=points)


def scatter(cloud: Cloud) -> Chart:
    return _with_legend(_subjects(cloud, "x", _around(cloud.x_label, cloud.points["x"])), cloud.groups)


def strips(cloud: Cloud, by: str) -> Chart:
    ticks: dict[float, str] = {n: shorten(name, 14) for n, name in enumerate(cloud.groups)}
    return _subjects(cloud, "place", Axis(by, -0.5, len(ticks) - 0.5, ticks))


def contributions(result: Result) -> Chart:
    """Each block's share of the main side's scores, stacked."""
    table, colours = shares(result), block_colours(result)
    table = table[table["side"] == result.model.main_side]
    tops = table.groupby("component")["contribution"].cumsum()
    boxes = [
        Box(k - BAR, k + BAR, top - share, top, colours[block], f"{block}: {share:.0f}%")
        for k, block, share, top in zip(table["component"], table["block"], table["contribution"], tops, strict=True)
    ]
    chart = Chart(_components(result), Axis("Share of the score (%)", 0, 100), boxes=boxes)
    return _with_legend(chart, {block: colours[block] for block in table["block"]})


def variance(result: Result) -> Chart:
    table, colours = shares(result), block_colours(result)
    lines = [Line(part["component"], part["variance"], colours[block], 2) for block, part in table.groupby("block")]
    points = Points(table["component"].to_numpy(), table["variance"].to_numpy(), list(table["block"].map(colours)))
    y = replace(_around("Variance explained (%)", [0, *table["variance"]]), low=0)
    return _with_legend(Chart(_components(result), y, lines=lines, points=points), colours)


def profile(searched: Searched, trials: pd.DataFrame) -> Chart:
    """One of `criterion_profiles`: every trial, the best at each level, and a dotted line at the choice."""
    name = searched.search.criterion
    best = trials.groupby("level")[name].agg("min" if name in LOWER_IS_BETTER else "max")
    x = _around({"mu": "μ", "n_components": "Components"}.get(trials["varied"].iloc[0], "λ"), trials["level"])
    if trials["level"].dtype.kind == "i":
        x = replace(x, ticks={k: str(k) for k in trials["level"]})
    chosen = Line([x.low, x.high], [searched.value, searched.value], palette.VERMILION, dashed=True)
    points = Points(trials["level"].to_numpy(), trials[name].to_numpy(), [palette.PRIMARY] * len(trials), size=7)
    y = _around(LABELS[name], [searched.value, *trials[name]])
    return Chart(x, y, lines=[Line(best.index, best, palette.FAINT, 2), chosen], points=points)
