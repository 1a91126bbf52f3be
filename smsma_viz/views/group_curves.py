"""Held-out results for three or more groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smsma_viz.targets.groups import GroupCurves
from smsma_viz.views import palette
from smsma_viz.views.chart import Chart, Grid, Label, Points, shorten
from smsma_viz.views.curves import LINE_HEIGHT, calibration, count_text, interval, roc


def roc_by_group(entries: Sequence[tuple[str, str, GroupCurves]]) -> Chart:
    """The first entry's curves, and the mean AUC of each entry."""
    found = entries[0][2]
    colours = palette.of_groups(found.groups)
    chart = roc([(name, colours[name], curve) for name, curve in found.curves.items()], first_row=len(entries))
    means = [
        Label(
            0.99, 0.06 + LINE_HEIGHT * row, f"{shorten(name, 16)}: mean {interval(each.estimate)}", palette.INK, "right"
        )
        for row, (name, _, each) in enumerate(reversed(entries))
    ]
    return replace(chart, labels=[*chart.labels, *means])


def confusion(found: GroupCurves) -> Grid:
    """Each subject is called the likeliest group."""
    rows = [
        [name, *map(count_text, counts), f"{counts[place] / counts.sum():.0%}"]
        for place, (name, counts) in enumerate(zip(found.groups, found.counts, strict=True))
        if counts.any()
    ]
    rows.append(["All", *map(count_text, found.counts.sum(axis=0)), f"{found.accuracy:.0%}"])
    return Grid(["Truth", *found.groups, "Right"], rows, [("", 1), ("Called, held out", len(found.groups)), ("", 1)])


def calibration_by_group(found: GroupCurves) -> Chart:
    colours = palette.of_groups(found.groups)
    charts = [calibration(curve, colours[name], name) for name, curve in found.curves.items()]
    x, y, shades, tips = (
        np.concatenate([getattr(each.points, key) for each in charts]) for key in ("x", "y", "colours", "tips")
    )
    labels = [
        Label(0.02, 0.96 - LINE_HEIGHT * row, shorten(name), colours[name], "left", bold=True)
        for row, name in enumerate(found.curves)
    ]
    return replace(
        charts[0],
        y=replace(charts[0].y, label="Share in the group"),
        lines=[charts[0].lines[0], *(each.lines[1] for each in charts)],
        points=Points(x, y, shades.tolist(), tips.tolist(), 7),
        labels=labels,
    )
