"""Held-out results in parts: by site and sex, and by variable of Y."""

from collections.abc import Callable

from smsma_viz.analysis.records import Evaluation
from smsma_viz.views.chart import Grid, number
from smsma_viz.views.performance import interval

MOST_VARIABLES = 30


def subgroup_grid(evaluation: Evaluation) -> Grid | None:
    if not (found := evaluation.by_subgroup):
        return None
    rows = [[f"{each.column}: {each.level}", f"{each.n_subjects:,}", interval(each.estimate)] for each in found]
    return Grid(["Subgroup", "Subjects", f"{evaluation.kind(found[0].target).heading} (95% CI)"], rows)


def variable_grid(evaluation: Evaluation) -> Grid | None:
    if (table := evaluation.variables).empty:
        return None
    best = table.sort_values("r", ascending=False).head(MOST_VARIABLES)
    rows = [
        [each.variable, each.block, f"{each.subjects:,}", number(each.r), number(each.q2)] for each in best.itertuples()
    ]
    heading = "Variable" if len(best) == len(table) else f"Variable (the best {len(best)} of {len(table):,})"
    return Grid([heading, "Modality", "Subjects", "r", "Q²"], rows)


GRIDS: dict[str, tuple[str, Callable[[Evaluation], Grid | None]]] = {
    "Within each subgroup": ("Held out, by sex and by site. Small subgroups are not shown.", subgroup_grid),
    "Each variable of Y, predicted from X": ("Held out. Q² above 0 beats the training mean.", variable_grid),
}
"""By title: a hint, and the table of an evaluation that has one."""
