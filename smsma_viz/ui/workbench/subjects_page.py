"""Subjects on their scores, and what each modality contributes."""

import re
from collections.abc import Callable
from typing import Any

import panel_material_ui as mui

from smsma_viz.analysis.result import Component, Result
from smsma_viz.core.errors import InputError, counted, listing
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, HoloViewsPane, Part, Text, TextTable, card, heading
from smsma_viz.ui.workbench.maps import Picker
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import exploratory, subjects
from smsma_viz.views.chart import Chart, Grid, number
from smsma_viz.views.naming import side_label

HINT = "Click a subject, or drag a box. These are training scores: groups look further apart than new people would."
CAUTION = "Leave someone out for a fault in their data, not for their score: that would flatter the result."
HAS_TEST_SET = "Leaving someone out would draw another test set, so it is not offered while one is set aside."

LeaveOut = Callable[[list[str]], None]
"""Opens the same study without these subjects."""


class ScorePlots(Part[State]):
    """A selection in either plot shows in both."""

    def __init__(self, state: State, leave_out: LeaveOut | None = None) -> None:
        super().__init__(state)
        self._scatter, self._strips = Canvas(300, "scores"), Canvas(230, "strips")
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
        find = self.bind(kit.field(mui.TextInput, "Find subjects by ID", 200), self._find)
        sides = [side_label(state.result, side) for side in state.result.model.sides[::-1]]
        self.layout = kit.page(
            card(kit.toolbar(self.add(Picker(state)), by, clusters, find)),
            [
                card(heading(f"Scores of {' against '.join(sides)}", HINT), self._scatter, basis=400, grow=2, gap=2),
                card(heading("Scores by group"), self._strips, table, basis=280, gap=2),
                self._chosen(leave_out),
            ],
            self._absent(leave_out) if leave_out and state.study and state.study.leave_out else None,
        )

    def _chosen(self, leave_out: LeaveOut | None) -> Any:
        state = self.state
        title = self.bind(heading(""), text=lambda: f"{counted(len(self._selected), 'subject')} selected")
        table = self.draw(TextTable("selected", tallest=210, n_words=2), lambda: (self._cloud, self._selected), _who)

        def leave() -> None:
            if leave_out and state.study and self._cloud:
                leave_out([*state.study.leave_out, *self._cloud.points["subject"].iloc[self._selected]])

        button = kit.button("Leave out of the study", leave, "outlined", size="small")
        self.bind(button, visible=lambda: bool(leave_out and state.study) and not state.result.about.n_set_aside)
        note = Text(kind="hint", visible=state.study is not None)
        self.bind(note, text=lambda: HAS_TEST_SET if state.result.about.n_set_aside else CAUTION)
        return self.bind(card(title, table, button, note, basis=240), visible=lambda: bool(self._selected))

    def _absent(self, leave_out: LeaveOut) -> Any:
        absent = self.state.study.leave_out if self.state.study else []
        who = f": {listing(absent)}" if kit.is_served() else ""  # A notebook is saved with what it shows.
        back = kit.button("Put them back", lambda: leave_out([]), "outlined", size="small")
        self.bind(back, visible=lambda: not self.state.result.about.n_set_aside)
        return card(kit.toolbar(kit.filler(Text(f"You have left out {counted(len(absent), 'subject')}{who}.")), back))

    def _find(self, typed: str) -> None:
        """A whole ID, or else any that holds the text."""
        ids = self._cloud.points["subject"].str.casefold().tolist() if self._cloud else []
        found = set[int]()
        for word in filter(None, re.split(r"\s*[,;]\s*", typed.strip().casefold())):
            if not (places := [ids.index(word)] if word in ids else [n for n, each in enumerate(ids) if word in each]):
                raise InputError(f"No subject's ID holds {word!r}.")
            found.update(places)
        self._select(sorted(found))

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


def _who(cloud: subjects.Cloud, selected: list[int]) -> Grid:
    points = cloud.points.iloc[selected].sort_values("y", ascending=False)
    return Grid(
        ["Subject", "Group", "Score"], [[each.subject, each.group, number(each.y)] for each in points.itertuples()]
    )


class SubjectsPage(Part[State]):
    def __init__(self, state: State, leave_out: LeaveOut | None = None) -> None:
        super().__init__(state)
        side, charts = state.result.model.main_side, []
        if len(state.result.model.names(side)) > 1:
            charts.append(self._chart("What each modality contributes to the score", exploratory.contributions))
        charts.append(self._chart("Variance explained, cumulative", exploratory.variance))
        absent = Text("This result was saved without its subjects' scores.", "warning")
        self.layout = kit.page(self.add(ScorePlots(state, leave_out)) if state.result.people else absent, charts)

    def _chart(self, title: str, make: Callable[[Result], Chart]) -> Any:
        pane = self.draw(HoloViewsPane(230), lambda: None if self.state.fitting else (self.state.result,), make)
        return card(heading(title), pane, basis=420)
