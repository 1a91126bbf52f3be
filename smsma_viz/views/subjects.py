"""Subjects as points, and components as shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.tables import variables
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Box, Chart, Grid, Label, message, number, shorten
from smsma_viz.views.naming import outcome_label, side_label

DIAGNOSIS, CLUSTERS = "Diagnosis", "Clusters of the scores"
MISSING = "(missing)"
MOST_CONFOUNDS = 14


@dataclass(frozen=True)
class Cloud:
    """`points` has a row per subject: subject, x, y, group, colour, and place (across the groups)."""

    points: pd.DataFrame
    x_label: str
    y_label: str
    groups: dict[str, str]
    """Each group's colour, in the order drawn."""


def colourings(result: Result) -> list[str]:
    """The first is the default: the diagnosis, or else the outcome."""
    columns = list(variables(result)) if result.origin else []
    columns.sort(key=lambda name: name != result.about.outcome_name)
    return [*columns, CLUSTERS] if result.per_subject().diagnosis is None else [DIAGNOSIS, *columns, CLUSTERS]


def _grouping(result: Result, by: str, n_clusters: int) -> tuple[np.ndarray, dict[str, str]]:
    about, diagnosis = result.about, result.per_subject().diagnosis
    if by == DIAGNOSIS and diagnosis is not None:
        names = np.select([diagnosis == code for code in about.groups.values()], list(about.groups), MISSING)
        return names, palette.of_groups(sorted(about.groups, key=about.groups.__getitem__))
    column = result.clusters(n_clusters) if by == CLUSTERS else variables(result)[by]
    if column.dtype.kind == "f" and column.nunique() > len(palette.LEVELS):
        quarters = pd.qcut(column, 4, duplicates="drop").cat.codes
        spans = {code: f"{part.min():.3g} to {part.max():.3g}" for code, part in column.groupby(quarters) if code >= 0}
        colours = palette.sequential(np.linspace(0.25, 1, len(spans)))
        return quarters.map(spans).fillna(MISSING).to_numpy(), dict(zip(spans.values(), colours, strict=True))
    levels = {
        level: f"{level:g}" if column.dtype.kind == "f" else str(level) for level in sorted(column.dropna().unique())
    }
    colours = [palette.LEVELS[n % len(palette.LEVELS)] for n in range(len(levels))]
    return column.map(levels).fillna(MISSING).to_numpy(), dict(zip(levels.values(), colours, strict=True))


def cloud(result: Result, component: Component, by: str, n_clusters: int = 2) -> Cloud:
    """t against u; with one side, its score against the outcome, or else the next component's."""
    people, sides, mix = result.per_subject(), result.model.sides, result.mix(component)
    what = f"{component} score" if isinstance(component, str) else f"score {component}"
    y, y_label = people.known_scores[sides[-1]] @ mix, f"{side_label(result, sides[-1])}: {what}"
    if len(sides) == 2:
        x, x_label = people.known_scores["x"] @ mix, f"{side_label(result, 'x')}: {what}"
    elif people.outcome is not None and people.outcome.ndim == 1:
        x, x_label = people.outcome, f"{outcome_label(result)}, adjusted and scaled"
    else:
        other = 0 if isinstance(component, str) else component % result.n_components
        x, x_label = people.known_scores[sides[0]][:, other], f"score {other + 1}"
    names, groups = _grouping(result, by, n_clusters)
    groups |= {MISSING: palette.MUTED} if MISSING in names else {}
    points = pd.DataFrame({"subject": people.subjects, "x": x, "y": y, "group": names}).dropna(ignore_index=True)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(points))
    place = points["group"].map({name: n for n, name in enumerate(groups)}) + jitter
    return Cloud(points.assign(colour=points["group"].map(groups), place=place), x_label, y_label, groups)


def group_grid(cloud: Cloud, selected: list[int]) -> Grid:
    """The selected subjects, or everyone, by group."""
    points = cloud.points.iloc[selected] if selected else cloud.points
    scores = {name: points["y"][points["group"] == name] for name in cloud.groups}
    rows = [
        [name, f"{len(each):,}", number(each.mean()), number(each.std())] for name, each in scores.items() if len(each)
    ]
    return Grid([f"{len(selected):,} selected" if selected else "Everyone", "Subjects", "Mean score", "SD"], rows)


def shares(result: Result) -> pd.DataFrame:
    """A row per component and block: its share of its side's score, and the variance explained so far, in percent."""
    rows = [
        (k + 1, name, block.side, 100 * block.super_weights[k] ** 2, 100 * explained)
        for name, block in result.model.blocks.items()
        for k, explained in enumerate(result.summary.blocks[name].cumulative_variance)
    ]
    return pd.DataFrame(rows, columns=["component", "block", "side", "contribution", "variance"])


def block_colours(result: Result) -> dict[str, str]:
    others = palette.LEVELS[2:] + palette.LEVELS[:2]
    return {name: others[n % len(others)] for n, name in enumerate(result.blocks())}


def heatmap(table: pd.DataFrame, colours: np.ndarray, x_label: str = "", y_label: str = "") -> Chart:
    """Values written in coloured cells; cell (row, column) spans ``[column, column + 1]`` across, from the top."""
    n_rows, n_columns = table.shape
    boxes, labels = [], []
    for (row, column), value in np.ndenumerate(table.to_numpy(float)):
        top, colour = n_rows - row, "#f1f3f5" if np.isnan(value) else str(colours[row, column])
        boxes.append(Box(column + 0.02, column + 0.98, top - 0.96, top - 0.04, colour))
        labels.append(Label(column + 0.5, top - 0.5, number(value), palette.INK))
    x = Axis(x_label, 0, n_columns, {n + 0.5: shorten(str(name), 22) for n, name in enumerate(table.columns)})
    y = Axis(y_label, 0, n_rows, {n_rows - n - 0.5: shorten(str(name), 22) for n, name in enumerate(table.index)})
    return Chart(x, y, boxes=boxes, labels=labels)


def tints(values: np.ndarray) -> np.ndarray:
    """Blue through white to orange for values from -1 to 1, pale enough to write on."""
    opacity = (np.clip(np.abs(np.nan_to_num(values)), 0, 1) * 170).astype(int)
    return np.char.add(np.where(values < 0, palette.NEGATIVE, palette.POSITIVE), np.char.mod("%02x", opacity))


def confound_chart(result: Result) -> Chart:
    table = result.confounds().head(MOST_CONFOUNDS)
    if not len(table):
        return message("This study has no clinical columns.")
    numbered = table.rename(columns=lambda name: name.partition("_")[2])
    sides = ", then of ".join(side_label(result, side) for side in result.model.sides)
    return heatmap(numbered, tints(table.to_numpy(float)), f"Scores of {sides}")
