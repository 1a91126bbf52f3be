"""ROC and calibration curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.roc import Curve
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Chart, Label, Line, Points, number, shorten

DIAGONAL = Line([0, 1], [0, 1], palette.FAINT, dashed=True)
QUARTERS = {0.0: "0", 0.25: "0.25", 0.5: "0.5", 0.75: "0.75", 1.0: "1"}
LINE_HEIGHT = 0.085
ROOMY_LINE = 0.125  # The first screen, whose plots are low, has two curves at most.


def interval(estimate: Estimate) -> str:
    return (
        f"{number(estimate.value)} ({number(estimate.low)}{' to ' if estimate.low < 0 else '–'}{number(estimate.high)})"
    )


def count_text(count: float) -> str:
    """With repeated folds, a count is a mean."""
    return f"{count:,.4g}" if count < 1000 else f"{count:,.0f}"


def labelled_curves(curves: Sequence[tuple[str, str, np.ndarray, np.ndarray]], first_row: int = 0) -> Chart:
    """From each one's text, colour, false-positive rates and sensitivities. The texts stack up from `first_row`."""
    lines, labels = [DIAGONAL], []
    spacing = LINE_HEIGHT if first_row or len(curves) > 2 else ROOMY_LINE
    for row, (text, colour, x, y) in enumerate(reversed(curves), first_row):
        lines.append(Line(x, y, colour, 2.2))
        labels.append(Label(0.99, 0.06 + spacing * row, text, colour, "right", bold=True))
    axes = Axis("1 − specificity", -0.01, 1.01, QUARTERS), Axis("Sensitivity", -0.01, 1.02, QUARTERS)
    return Chart(*axes, lines=lines, labels=labels)


def roc(entries: Sequence[tuple[str, str, Curve]], cutoff: float | None = None, first_row: int = 0) -> Chart:
    """`cutoff` is marked on the first curve."""
    curves = [
        (f"{shorten(name, 24)}: AUC {interval(curve.auc)}", colour, curve.false_positive_rate, curve.sensitivity)
        for name, colour, curve in entries
    ]
    chart = labelled_curves(curves, first_row)
    if cutoff is None:
        return chart
    table = entries[0][2].confusion(cutoff)
    x, y = np.array([1 - table.specificity]), np.array([table.sensitivity])
    return replace(chart, points=Points(x, y, [palette.INK], [f"Cut-off {cutoff:g}"], 9))


def calibration(curve: Curve, colour: str = palette.PRIMARY, cases: str = "cases") -> Chart:
    predicted, actual, counts = curve.calibration.T
    tips = [f"{count:,.0f} subjects: {share:.0%} are {cases}" for count, share in zip(counts, actual, strict=True)]
    axes = Axis("Predicted probability", -0.02, 1.02, QUARTERS), Axis("Share of cases", -0.03, 1.03, QUARTERS)
    points = Points(predicted, actual, [colour] * len(tips), tips, 8)
    return Chart(*axes, lines=[DIAGONAL, Line(predicted, actual, colour, 1.5)], points=points)
