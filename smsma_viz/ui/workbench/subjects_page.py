"""Subjects on their scores, and what each modality contributes."""

from collections.abc import Callable
from typing import Any

import panel_material_ui as mui

from smsma_viz.analysis.result import Component, Result
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, HoloViewsPane, Part, Text, TextTable, card, heading
from smsma_viz.ui.workbench.maps import Picker
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import exploratory, subjects
from smsma_viz.views.chart import Chart

HINT = "Drag a box to select. These are training scores: groups look further apart than new people would."


class ScorePlots(Part[State]):
    """A selection in either plot shows in both."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._scatter, self._strips = Canvas(330, "scores"), Canvas(260, "strips")
        self._scatter.on_select(self._select)
        self._strips.on_select(self._select)
        self._selected: list[int] = []
        self._cloud: subjects.Cloud | None = None
        by = self.bind(
            kit.field(mui.Select, "Colour by", 220, options=subjects.colourings(state.result)), state.changed
        )
        clusters = kit.field(mui.IntInput, "Clusters", 120, value=2, start=2, end=8)
        self.bind(clusters, state.changed, visible=lambda: by.value == subjects.CLUSTERS)
        self.follow(lambda: (state.scene.result, state.scene.component, by.value, clusters.value or 2), self._show)
        table = self.draw(TextTable("groups", tallest=150), lambda: (self._cloud, self._selected), subjects.group_grid)
        self.layout = kit.page(
            card(kit.toolbar(self.add(Picker(state)), by, clusters)),
            [
                card(heading("One side's score against the other's", HINT), self._scatter, basis=480, grow=2, gap=2),
                card(heading("Scores by group"), self._strips, table, basis=340, gap=2),
            ],
        )

    def _select(self, points: list[int]) -> None:
        self._selected = points
        self._scatter.select(points)
        self._strips.select(points)
        self.state.changed()

    def _show(self, result: Result, component: Component, by: str, n_clusters: int) -> None:
        earlier, self._cloud = self._cloud, subjects.cloud(result, component, by, n_clusters)
        if earlier and len(earlier.points) != len(self._cloud.points):
            self._select([])
        self._scatter.show(exploratory.scatter(self._cloud))
        self._strips.show(exploratory.strips(self._cloud, by))


class SubjectsPage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        side, charts = state.result.model.main_side, []
        if len(state.result.model.names(side)) > 1:
            charts.append(self._chart(f"What each modality contributes to {side.upper()}", exploratory.contributions))
        charts.append(self._chart("Variance explained, cumulative", exploratory.variance))
        absent = Text("This result was saved without its subjects' scores.", "warning")
        self.layout = kit.page(self.add(ScorePlots(state)) if state.result.people else absent, charts)

    def _chart(self, title: str, make: Callable[[Result], Chart]) -> Any:
        pane = self.draw(HoloViewsPane(230), lambda: None if self.state.fitting else (self.state.result,), make)
        return card(heading(title), pane, basis=420)
