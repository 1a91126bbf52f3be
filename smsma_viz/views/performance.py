"""Held-out performance: ROC curves, or what takes their place, and the tables beside them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from smsma_viz.analysis.records import BASELINES, Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.verdict import side_name
from smsma_viz.targets.continuous import Trend
from smsma_viz.targets.roc import Curve
from smsma_viz.targets.target import Metrics
from smsma_viz.views import group_curves, palette, prognosis
from smsma_viz.views.chart import Axis, Box, Chart, Grid, Label, Line, Points, message, number, p_text, shorten
from smsma_viz.views.curves import calibration, count_text, interval, roc
from smsma_viz.views.naming import outcome_label, side_label


def title(result: Result) -> str:
    return result.headline.title if result.headline else "Link between the sides"


def headline_chart(
    result: Result, evaluation: Evaluation, baselines: bool = False, cutoff: float | None = None
) -> Chart:
    """The chart of the first target's metrics; with no target, the link between the sides."""
    model = evaluation.model
    if found := model.headline:
        sides = [side for side in result.model.sides[::-1] if side in found]
        entries = [(side_label(result, side), palette.SIDE[side], found[side]) for side in sides]
        others = evaluation.baselines.headline if baselines and evaluation.baselines else {}
        compared = [(BASELINES[name], palette.BASELINE[name], each) for name, each in others.items()]
        return CHARTS[entries[0][2].chart](entries, compared, cutoff)
    if len(model.link):
        boxes = [
            Box(k - 0.35, k + 0.35, min(r, 0), max(r, 0), palette.PRIMARY, number(r))
            for k, r in enumerate(model.link, 1)
        ]
        x = Axis("Component", 0.4, len(boxes) + 0.6, {k: str(k) for k in range(1, len(boxes) + 1)})
        return Chart(x, Axis("Held-out link (r)", min(model.link.min(), 0) - 0.05, 1), boxes=boxes)
    return message("With one side and no outcome,\nthere is nothing to predict.")


def overlay(entries: Sequence[tuple[str, str, Evaluation]], side: str) -> Chart:
    """One side of several evaluations, each with a name and a colour."""
    if found := [(name, colour, own) for name, colour, each in entries if (own := each.model.headline.get(side))]:
        curves = [(name, colour, each) for name, colour, each in found if isinstance(each, Curve)]
        return roc(curves) if curves else _intervals(found)
    return message("There is no outcome to predict." if entries else "Cross-validating…")


def _intervals(entries: Sequence[tuple[str, str, Metrics]]) -> Chart:
    """A row for each: the estimate on its interval."""
    names, colours, metrics = zip(*entries, strict=True)
    found, kind = [each.estimate for each in metrics], metrics[0]
    low, top = min([kind.chance, *(r.low for r in found)]) - 0.05, len(entries)
    levels = top - 0.6 - np.arange(top)
    lines, labels = [Line([kind.chance, kind.chance], [0, top], palette.FAINT, dashed=True)], []
    for name, colour, r, level in zip(names, colours, found, levels.tolist(), strict=True):
        lines.append(Line([r.low, r.high], [level, level], colour, 2.2))
        labels.append(
            Label((low + 1) / 2, level + 0.08 * top, f"{name}: {kind.label} {interval(r)}", colour, bold=True)
        )
    points = Points(np.array([r.value for r in found]), levels, colours, names, 9)
    axes = Axis(f"{kind.heading} (95% CI)", low, 1), Axis("", 0, top, {})
    return Chart(*axes, lines=lines, points=points, labels=labels)


def _trends(entries: Sequence[tuple[str, str, Trend]]) -> Chart:
    trends = [trend.bins for _, _, trend in reversed(entries)]
    limit = 1.15 * max(max(np.abs(t[:, 0]).max(), (np.abs(t[:, 1]) + t[:, 2]).max()) for t in trends) or 1
    lines, labels, colours = [Line([-limit, limit], [-limit, limit], palette.FAINT, dashed=True)], [], []
    for row, (name, colour, trend) in enumerate(reversed(entries)):
        lines += [Line([x, x], [y - error, y + error], colour) for x, y, error in trend.bins]
        colours += [colour] * len(trend.bins)
        text = f"{shorten(name, 24)}: r {interval(trend.estimate)}"
        labels.append(Label(0.97 * limit, limit * (-0.88 + 0.25 * row), text, colour, "right", bold=True))
    x, y, _ = np.vstack(trends).T
    axes = Axis("Predicted (SD), in bins", -limit, limit), Axis("Actual (SD), mean ± SE", -limit, limit)
    return Chart(*axes, lines=lines, points=Points(x, y, colours, list(map(number, y))), labels=labels)


CHARTS: dict[str, Callable[[list[Any], list[Any], float | None], Chart]] = {
    "roc": lambda sides, baselines, cutoff: roc(sides + baselines, cutoff),
    "trend": lambda sides, baselines, cutoff: _trends(sides),
    "groups": lambda sides, baselines, cutoff: group_curves.roc_by_group(sides),
    "survival": lambda sides, baselines, cutoff: prognosis.kaplan_meier(sides),
    "intervals": lambda sides, baselines, cutoff: _intervals(sides + baselines),
}
"""By `Metrics.chart`. Each side and baseline comes as a name, a colour and its metrics."""


FURTHER_CHARTS: dict[str, dict[str, Callable[[Any], Chart]]] = {
    "binary": {"Calibration": calibration},
    "groups": {"Calibration": group_curves.calibration_by_group},
    "survival": {"ROC: the event by each time": prognosis.roc_by_time},
}
FURTHER_GRIDS: dict[str, dict[str, Callable[[Any], Grid]]] = {
    "groups": {"Confusion matrix": group_curves.confusion},
    "survival": {"Without the event (and still followed)": prognosis.event_free},
}
"""By kind of target, then by title: what else its metrics show."""


def further(
    result: Result, table: dict[str, dict[str, Callable[[Any], Any]]]
) -> dict[str, Callable[[Evaluation], Any]]:
    """By title, each of the table's views of the result's targets: from an evaluation, or None if that lacks it."""

    def view(target: str, draw: Callable[[Any], Any], evaluation: Evaluation) -> Any:
        found = evaluation.model.metrics.get(target, {}).get(result.model.main_side)
        return found and draw(found)

    return {
        title: partial(view, target, draw)
        for target, readout in result.readouts().items()
        for title, draw in table.get(readout.kind, {}).items()
    }


def confusion_grid(result: Result, curve: Curve, cutoff: float) -> Grid:
    table, case, control = curve.confusion(cutoff), result.about.case_name, result.about.control_name
    counts = list(map(count_text, vars(table).values()))
    rows = [
        [case, *counts[:2], f"sensitivity {table.sensitivity:.0%}"],
        [control, *counts[2:], f"specificity {table.specificity:.0%}"],
    ]
    return Grid(["Truth", f"Called {case}", f"Called {control}", ""], rows)


def predictor_grid(result: Result, evaluation: Evaluation) -> Grid:
    names = {
        str(side): " + ".join(evaluation.blocks.get(side, [])) or side_name(result, side)
        for side in result.model.sides[::-1]
    } | BASELINES
    rows = []
    kinds = [next(iter(found.values())) for found in evaluation.model.metrics.values()]
    for performance in filter(None, (evaluation.model, evaluation.baselines)):
        for key, name in names.items():
            found = [performance.metrics.get(target, {}).get(key) for target in evaluation.model.metrics]
            if any(found):
                rows.append([name, *(interval(each.estimate) if each else "" for each in found)])
    return Grid(["Predictor", *(f"{kind.heading} (95% CI)" for kind in kinds)], rows).without_blanks()


def link_grid(result: Result) -> Grid:
    """By component: training correlations beside held-out ones, and the permutation test."""
    evaluation, permutations, side = result.findings.evaluation, result.findings.permutations, result.model.main_side
    empty = np.zeros(0)
    columns: dict[tuple[str, str], list[str]] = {}

    def add(group: str, heading: str, values: np.ndarray) -> None:
        if len(values):
            columns[group, heading] = [(p_text if group.startswith("Perm") else number)(each) for each in values]

    if len(result.model.sides) == 2:
        add(
            link := f"r of {side_label(result, 'x')} with {side_label(result, 'y')}",
            "training",
            result.summary.correlation,
        )
        add(link, "held out", evaluation.model.link if evaluation else empty)
    if result.model.outcome:
        trained = result.summary.outcome_correlation[side]
        held_out = evaluation.model.score_outcome.get(side, empty)[: len(trained)] if evaluation else empty
        add(group := f"r of {side_label(result, side)} with {outcome_label(result)}", "training", trained)
        add(group, "held out", held_out * np.where(trained < 0, -1, 1)[: len(held_out)])
    if evaluation and evaluation.q2 is not None:
        add("Q2", "cumulative", evaluation.q2)
    if permutations and not result.findings.tuning:  # That test is of the components before tuning.
        add("Permutation p of the link", "alone", permutations.association)
        add("Permutation p of the link", "corrected", permutations.association_adjusted)
    return by_component(result.n_components, columns)


def by_component(n_components: int, columns: dict[tuple[str, str], list[str]]) -> Grid:
    """From columns keyed by their group and heading."""
    groups = [group for group, _ in columns]
    rows = [
        [str(k + 1), *(cells[k] if k < len(cells) else "" for cells in columns.values())] for k in range(n_components)
    ]
    spans = [("", 1), *((group, groups.count(group)) for group in dict.fromkeys(groups))]
    return Grid(["Component", *(heading for _, heading in columns)], rows, spans)
