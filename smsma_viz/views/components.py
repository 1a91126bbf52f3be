"""The component table, and the words for a result's parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.tables import component_columns
from smsma_viz.core.errors import counted, listing
from smsma_viz.model.settings import Settings
from smsma_viz.targets.target import AGAINST
from smsma_viz.views.chart import Grid, number, shorten
from smsma_viz.views.naming import side_label
from smsma_viz.views.performance import by_component

HOLDS = "Only ticked components enter a side's summed maps and predictions. Grey ones predict nothing out of sample."
PER_BLOCK: dict[str, tuple[str, Callable[[float], str]]] = {
    "nonzero_": ("Features kept", "{:,}".format),
    "variance_": ("Variance explained (%)", partial(number, digits=1)),
    "super_weight_": ("Super weight", number),
}
DETAILS = ("variance_", "super_weight_")
WHOLE: dict[str, tuple[str, str, Callable[[float], str]]] = {
    "r_xy_training": ("Link", "training r", number),
    "estimate": ("Log odds", "per SD", number),
}


def component_grid(result: Result, n_rows: int = 0, brief: bool = False) -> Grid:
    """Rows past the result's components, up to `n_rows`, are marked as still to come."""
    columns, holds = {}, result.holds()
    for name, values in component_columns(result).items():
        if brief and name.startswith(DETAILS):
            continue
        if prefix := next((prefix for prefix in PER_BLOCK if name.startswith(prefix)), None):
            (group, text), heading = PER_BLOCK[prefix], name.removeprefix(prefix)
        elif name in WHOLE:
            group, heading, text = WHOLE[name]
        else:
            continue
        columns[group, heading] = [text(value) for value in values]
    for name, flags in holds.items():
        columns["Holds out of sample", side_label(result, name)] = ["✓" if f else "" for f in flags]
    waiting = ["…"] * (n_rows - result.n_components)
    grid = by_component(max(result.n_components, n_rows), {key: cells + waiting for key, cells in columns.items()})
    return replace(grid, faded=np.flatnonzero(~np.any(list(holds.values()), axis=0)).tolist()) if holds else grid


def component_name(component: Component) -> str:
    name = component_words(component)
    return name if AGAINST in name else name.capitalize()


def component_words(component: Component) -> str:
    """As it stands within a title. A contrast keeps the spelling of its groups."""
    if not isinstance(component, str):
        return f"component {component}"
    return component if AGAINST in component else f"{component} map"


def first_component(result: Result) -> Component:
    """What to show when nothing is asked for: the map that predicts, as component 1 may be unrelated to illness."""
    return 1 if result.settings.deflation == "regression" else next(iter(result.summed_components), 1)


def footnote(result: Result) -> str:
    """Under the component table."""
    return HOLDS if result.holds() else ""


def chosen_names(settings: Settings) -> list[str]:
    """What was chosen from the data, in words."""
    words = {"mu_xz": "μ", "mu_yz": "μ", "n_components": "the number of components"}
    return list(dict.fromkeys(words.get(name, "the sparsity") for name in settings.chosen or {}))


def chosen_note(settings: Settings) -> str:
    return f" · chosen from the data: {listing(chosen_names(settings))}" if settings.chosen else ""


def settings_line(result: Result) -> str:
    settings = result.settings
    kept = ", ".join(f"{np.median(each.n_nonzero):,.0f} in {name}" for name, each in result.summary.blocks.items())
    pulls = [f"{settings.mu(side):g} on {side_label(result, side)}" for side in result.model.sides[::-1]]
    mus = f"μ {', '.join(pulls)} · " if result.model.outcome else ""
    return f"{mus}{counted(result.n_components, 'component')} · keeps about {kept}{chosen_note(settings)}"


def study_line(result: Result) -> str:
    about = result.about
    parts = [f"{about.n_subjects:,} {about.unit}"]
    if about.sizes:
        parts.append(
            ", ".join(
                f"{count:,} {'with ' if ' = ' in name else ''}{shorten(name)}" for name, count in about.sizes.items()
            )
        )
    if about.n_set_aside:
        parts.append(f"{about.n_set_aside:,} set aside")
    return " · ".join(parts)
