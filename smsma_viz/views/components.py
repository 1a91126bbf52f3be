"""The component table, and the words for a result's parts."""

from collections.abc import Callable
from functools import partial

import numpy as np

from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.tables import component_columns
from smsma_viz.views.chart import Grid, number, p_text, shorten
from smsma_viz.views.genome import changed_loci
from smsma_viz.views.performance import by_component
from smsma_viz.views.scene import Scene, shown_as

DESCRIPTIVE = "* Descriptive only: the scores have already seen the outcome."
PER_BLOCK: dict[str, tuple[str, Callable[[float], str]]] = {
    "nonzero_": ("Features kept", "{:,}".format),
    "variance_": ("Variance explained (%)", partial(number, digits=1)),
    "super_weight_": ("Super weight", number),
}
WHOLE: dict[str, tuple[str, str, Callable[[float], str]]] = {
    "r_xy_training": ("X with Y", "training r", number),
    "estimate": ("Logistic regression", "estimate", number),
    "standard_error": ("Logistic regression", "SE", number),
    "p_descriptive": ("Logistic regression", "p*", p_text),
}


def component_grid(result: Result, n_rows: int = 0) -> Grid:
    """Rows past the result's components, up to `n_rows`, are marked as still to come."""
    columns = {}
    for name, values in component_columns(result).items():
        prefix = next((prefix for prefix in PER_BLOCK if name.startswith(prefix)), None)
        if prefix:
            (group, text), heading = PER_BLOCK[prefix], name.removeprefix(prefix)
        else:
            group, heading, text = WHOLE[name]
        columns[group, heading] = [text(value) for value in values] + ["…"] * (n_rows - len(values))
    return by_component(max(result.n_components, n_rows), columns)


def component_name(component: Component) -> str:
    return f"{component.capitalize()} map" if isinstance(component, str) else f"Component {component}"


def first_component(result: Result) -> Component:
    """What to show when nothing is asked for: the map that predicts, as component 1 may be unrelated to illness."""
    name, mix = next(iter(result.summed_components.items()), ("", np.zeros(0)))
    return name if mix.any() and result.settings.deflation == "canonical" else 1  # AIC may keep no component


def footnote(result: Result) -> str:
    """Under the component table."""
    return DESCRIPTIVE if "p_descriptive" in component_columns(result) else ""


def settings_line(result: Result) -> str:
    settings = result.settings
    kept = ", ".join(f"{np.median(each.n_nonzero):,.0f} in {name}" for name, each in result.summary.blocks.items())
    mus = f"μ YZ {settings.mu_yz:g}, μ XZ {settings.mu_xz:g} · " if result.model.outcome else ""
    return f"{mus}{result.n_components} component{'s' * (result.n_components > 1)} · keeps about {kept}"


def changed_features(before: Scene, after: Scene) -> dict[tuple[str, str], list[str]]:
    """By block and ``"gained"`` or ``"lost"``: the names of the loci or columns."""
    changes = {}
    for block in shown_as(after.result, "manhattan"):
        changes[block, "gained"], changes[block, "lost"] = changed_loci(before.loci(block), after.loci(block))
    for block in shown_as(after.result, "weights"):
        names, was, now = np.array(after.result.space(block).names), before.values[block] != 0, after.values[block] != 0
        changes[block, "gained"], changes[block, "lost"] = names[now & ~was].tolist(), names[was & ~now].tolist()
    return changes


def study_line(result: Result) -> str:
    about = result.about
    parts = [
        f"{about.n_subjects:,} subjects"
        if about.n_groups == about.n_subjects
        else f"{about.n_subjects:,} rows in {about.n_groups:,} groups"
    ]
    if about.n_cases:
        parts.append(
            f"{about.n_cases:,} {shorten(about.case_name)}, {about.n_controls:,} {shorten(about.control_name)}"
        )
    if about.n_set_aside:
        parts.append(f"{about.n_set_aside:,} set aside")
    return " · ".join(parts)
