"""Held-out results for the time to an event."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smsma_viz.targets.concordance import THIRDS, Prognosis
from smsma_viz.targets.follow_up import span
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Chart, Grid, Label, Line, Points, capitalised, message, number, shorten
from smsma_viz.views.curves import LINE_HEIGHT, QUARTERS, interval, labelled_curves

COLOURS = list(palette.of_groups(THIRDS).values())
N_COLUMNS = 6  # of times, in the table


def kaplan_meier(entries: Sequence[tuple[str, str, Prognosis]]) -> Chart:
    """The first entry's curves, and the concordance of each entry. The text has a band of its own, below 0."""
    found = entries[0][2]
    end, lines, labels = float(found.times[-1]), [], []
    for place, (name, colour, at_risk, shares) in enumerate(
        zip(THIRDS, COLOURS, found.at_risk, found.event_free, strict=True)
    ):
        if n_followed := np.count_nonzero(at_risk):
            times, shares = found.times[: n_followed + 1], shares[: n_followed + 1]
            lines.append(Line(times.repeat(2)[1:], shares.repeat(2)[:-1], colour, 2.2))
            labels.append(
                Label(end * (place + 0.5) / len(THIRDS), 1.07, f"{name} risk ({at_risk[0]:,.0f})", colour, bold=True)
            )
    for row, (name, _, each) in enumerate(entries, 1):
        text = f"{shorten(name, 16)}: concordance {interval(each.estimate)}"
        labels.append(Label(0.02 * end, -LINE_HEIGHT * 1.1 * row + 0.02, text, palette.INK, "left", bold=row == 1))
    axes = (
        Axis(capitalised(found.unit), 0, end),
        Axis("Share without the event", -0.04 - 1.1 * LINE_HEIGHT * len(entries), 1.14, QUARTERS),
    )
    return Chart(*axes, lines=lines, labels=labels)


def with_person(found: Prognosis, chances: dict[float, float]) -> Chart:
    """The study's curves, and one person's predicted chance of being without the event at each time."""
    chart, times, shares = (
        kaplan_meier([("", "", found)]),
        np.array(list(chances)),
        1 - np.array(list(chances.values())),
    )
    points = Points(times, shares, [palette.INK] * len(times), [f"This person: {each:.0%}" for each in shares], 9)
    key = replace(chart.labels[-1], text="● This person, as predicted")
    end = max(chart.x.high, 1.02 * times.max(initial=0))
    return replace(chart, x=replace(chart.x, high=end), points=points, labels=[*chart.labels[:-1], key])


def roc_by_time(found: Prognosis) -> Chart:
    """Those who have had the event by each horizon, against those still without it."""
    if not len(found.horizons):
        return message("Too few events, or too short\na follow-up, for a curve.")
    return labelled_curves(
        [
            (f"By {span(horizon, found.unit)}: AUC {number(area)}", colour, curve[:, 1], curve[:, 2])
            for horizon, area, curve, colour in zip(
                found.horizons, found.areas, found.roc, palette.LEVELS, strict=False
            )
        ]
    )


def event_free(found: Prognosis) -> Grid:
    """By third of the risk: the share without the event, and the number still followed."""
    places = np.linspace(0, len(found.times) - 1, N_COLUMNS).round().astype(int)
    rows = [
        [name, *(f"{shares[at]:.0%} ({at_risk[at]:,.0f})" if at_risk[at] or not shares[at] else "–" for at in places)]
        for name, at_risk, shares in zip(THIRDS, found.at_risk, found.event_free, strict=True)
        if at_risk[0]
    ]
    header = [
        "Risk",
        *(np.format_float_positional(time, 3, fractional=False, trim="-") for time in found.times[places]),
    ]
    return Grid(header, rows, [("", 1), (capitalised(found.unit), N_COLUMNS)])
