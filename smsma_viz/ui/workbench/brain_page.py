"""The maps in depth: ways to draw them, and what lies where."""

from typing import Any

import pandas as pd

from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Slider, Text, TextTable
from smsma_viz.ui.kit.lagging import Lagging
from smsma_viz.ui.workbench.figure_options import FigureOptions
from smsma_viz.ui.workbench.maps import GUIDE, BrainCard, LayerChoice, sliced
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.scene import Scene

STYLES = {"Slices": "slices", "Mosaic": "mosaic", "Glass brain": "glass"}


class BrainPage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        looks = kit.toolbar(
            self._look("style", kit.choice(STYLES)) if sliced(state) else None,
            self._look("threshold", Slider("Hide below (of the peak)", 0.99, 0.01, percent=True, width=200)),
            self._look("opacity", Slider("Opacity", 1, 0.05, percent=True, width=110)),
            self._look("apart", kit.switch("Positive and negative apart")),
            self._look("radiological", kit.switch("Radiological (left on the right)")),
        )
        by = self.bind(kit.choice({"Clusters": "cluster", "Atlas regions": "region"}), state.changed)
        hint = Text(
            f"A row moves the crosshair there. {GUIDE}" if sliced(state) else "Point at a map for names.", "line"
        )
        self.layout = kit.page(
            kit.card(looks, self.add(LayerChoice(state)), self.add(FigureOptions(state)), gap=4),
            [self.add(BrainCard(state, height=240))],
            kit.toolbar(by, kit.filler(hint)),
            [self._regions(block, by) for block in state.images],
        )

    def _look(self, name: str, widget: Any) -> Any:
        state = self.state
        return self.bind(widget, lambda value: state.restyle(**{name: value}), value=lambda: getattr(state.look, name))

    def _regions(self, block: str, by: Any) -> Any:
        state = self.state

        def find(scene: Scene, threshold: float, by: str) -> pd.DataFrame:
            return scene.maps[block].table(threshold, by)

        def go_to(row: int) -> None:
            if found.value is not None:
                state.move_crosshair(block, tuple(found.value.iloc[row][["x", "y", "z"]]))

        found = Lagging(self, lambda: (state.scene, state.look.threshold, by.value), find)
        anatomy = state.scene.backdrop.anatomies[block]
        table = self.fade(TextTable("regions", go_to if anatomy.is_sliced else None, prose=True), found.is_behind)
        self.draw(table, lambda: None if found.value is None else (found.value,), anatomy.grid)
        return kit.card(kit.heading(block), table, Text(anatomy.note, "hint"), basis=800)
