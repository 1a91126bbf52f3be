"""The rest of the model family, for those who want it."""

import re
from dataclasses import replace
from typing import Any

import panel_material_ui as mui

from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Slider, Text, field
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import shorten
from smsma_viz.views.controls import lambda_of
from smsma_viz.views.naming import side_label

PENALTIES = {"Lasso": "lasso", "Hard threshold": "hard", "SCAD": "scad", "MCP": "mcp"}
DEFLATIONS = {
    "Each side by its own score": "joint",
    "Each block by its own score": "canonical",
    "Both sides by the predictors' score": "regression",
}
HINTS = {
    "balance": "Makes each of “What to link” a true share. Off, as in the 2017 paper, a slider can seem dead.",
    "penalty": "How small weights are dropped. Hard, SCAD and MCP shrink large weights less.",
    "eta": "For SCAD and MCP.",
    "deflation": "What each component removes before the next.",
    "n_starts": "More starts may find a better solution.",
    "n_nested": "Further scores within each component.",
    "scale": "Off: features are only centred.",
    "lambda_x_super": "Drops those with the smallest super weights.",
    "lambda_y_super": "Drops those with the smallest super weights.",
}


class Advanced(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        model = state.result.model
        widgets = {
            "penalty": field(mui.Select, "Penalty", options=PENALTIES),
            "eta": field(mui.FloatInput, "Penalty shape (eta)", step=0.1),
            "deflation": field(mui.Select, "Deflation", options=DEFLATIONS),
            "n_starts": field(mui.IntInput, "Starts", start=1, end=100),
            "n_nested": field(mui.IntInput, "Nested scores", start=1, end=10),
            "scale": kit.switch("Scale every feature"),
        }
        if state.has_outcome:
            widgets = {"balance": kit.switch("Balance the shares")} | widgets
        self.bind(widgets["eta"], disabled=lambda: state.settings.penalty not in ("scad", "mcp"))
        for side in model.sides:
            if len(model.names(side)) > 1:
                widgets[f"lambda_{side}_super"] = Slider(
                    f"Drop whole modalities of {side_label(state.result, side)}", 1, 0.01, symbol="λ super"
                )
        self.layout = kit.stack(*map(self._setting, widgets, widgets.values()), *map(self._block, model.blocks), gap=10)

    def _setting(self, name: str, widget: Any) -> Any:
        def edit(value: Any) -> None:
            if value is not None:
                changes: dict[str, Any] = {name: value} | ({"eta": None} if name == "penalty" else {})
                self.state.ask(replace(self.state.settings, **changes), getattr(widget, "gesture", ""))

        self.bind(widget, edit, value=lambda: getattr(self.state.settings, "penalty_shape" if name == "eta" else name))
        return kit.stack(widget, Text(HINTS[name], "hint"), gap=2)

    def _block(self, block: str) -> Any:
        state, model, has_names = self.state, self.state.result.model, self.state.result.space(block).can_name_features
        side, n_features = model.blocks[block].side, model.blocks[block].n_features

        def set_keep(count: int | None) -> None:
            kind, value = ("keep", count) if count else ("lambda", lambda_of(state.result, block))
            state.ask(state.settings.with_sparsity(side, model.names(side), block, kind, value))

        def put(kind: str, value: Any) -> None:
            state.ask(state.settings.with_block(side, model.names(side), block, {kind: value or None}))

        keep = field(mui.IntInput, "Keep exactly (0: use λ)", start=0)
        screen = field(
            mui.IntInput, "Screen in, by the outcome (0: all)", start=0, visible=has_names and state.has_outcome
        )
        forced = field(
            mui.TextInput,
            "Always keep (genes, SNPs)" if block in state.genotypes else "Always keep (names, with commas)",
            visible=has_names,
        )
        self.bind(keep, set_keep, value=lambda: state.settings.kept(side, block, n_features) or 0)
        self.bind(
            screen, lambda count: put("screen", count), value=lambda: state.settings.of("screen", side, block) or 0
        )
        self.bind(
            forced,
            lambda text: put("forced", [name for name in re.split(r"\s*,\s*", text.strip()) if name]),
            value=lambda: ", ".join(map(str, state.settings.of("forced", side, block) or [])),
        )
        return kit.stack(kit.heading(shorten(block)), keep, screen, forced, gap=4)
