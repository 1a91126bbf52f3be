"""What passes the scan, and what the picked SNP or feature does by itself."""

from dataclasses import replace
from typing import Any

import pandas as pd

from smsma_viz.analysis.result import Result
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.workbench.maps import Films
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import Chart, message
from smsma_viz.views.genome import Locus
from smsma_viz.views.hits import INFLATION, hit_grid, hit_title, qq_chart
from smsma_viz.views.locus import LocusView
from smsma_viz.views.overlay import Overlay

ROWS, HEIGHT = 100, 250
PICKED = "The first component is fitted from it. As it was picked with all subjects, held-out figures are optimistic."


def shown_locus(state: State) -> Locus | None:
    """The one that was picked or, until then, the strongest that passes."""
    if state.locus or (overlay := state.scene.overlay) is None:
        return state.locus and Locus(*state.locus)
    hits = [overlay.linked, *map(overlay.hits_of, state.genotypes)]
    return next((Locus(each["block"].iloc[0], int(each["row"].iloc[0])) for each in hits if len(each)), None)


class HitsCard(Part[State]):
    """What passes against Y if `is_linked`, and else against the outcome."""

    def __init__(self, state: State, is_linked: bool) -> None:
        super().__init__(state)
        self._is_linked, self._hits = is_linked, pd.DataFrame()
        self._title, self._table = kit.heading("What passes the scan"), TextTable("hits", self._pick, tallest=280)
        self.follow(lambda: (state.scene.overlay,), self._show)
        status = self.bind(Text(kind="hint"), text=lambda: state.scanner.status(state.scene.result))
        self.layout = kit.card(self._title, status, self._table, basis=560)

    def _show(self, overlay: Overlay | None) -> None:
        if overlay is None or not (overlay.found.links if self._is_linked else overlay.target):
            self._table.show(None)
            return
        self._hits = overlay.linked if self._is_linked else overlay.for_outcome
        self._title.text = hit_title(self._hits, overlay.y_name if self._is_linked else overlay.target_name, ROWS)
        grid = hit_grid(self._hits, ROWS)
        self._table.n_words = max(len(grid.header) - 2, 1)
        self._table.show(grid)

    def _pick(self, number: int) -> None:
        state, hit = self.state, self._hits.iloc[number]
        block, row = hit["block"], int(hit["row"])
        if block in state.genotypes or (block in state.result.model.names("x") and len(state.result.model.sides) == 2):
            state.locus = Locus(block, row)
        elif block in state.images:
            state.move_crosshair(block, state.scene.backdrop.anatomies[block].feature_position(row))


class QqCard(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        canvas = self.draw(Canvas(HEIGHT, "qq"), lambda: (state.scene.track(block),), lambda track: qq_chart(track) if track else message("No scan yet."))
        self.layout = kit.card(kit.heading(f"{block}: p-values against chance", INFLATION), canvas, basis=300)


class LocusCard(Part[State]):
    """Its views follow in the background, as they read the data."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._found: list[LocusView] = []
        self._job = f"locus {id(self)}"
        self.follow(lambda: (shown_locus(state), state.scene.overlay), self._find)
        model = state.result.model
        y_blocks = model.names("y") if len(model.sides) == 2 else []
        title = self.bind(kit.filler(kit.heading("")), text=lambda: f"{self._view.name}, by itself" if self._view else "")
        finding = self.bind(Text(css_classes=["finding"]), text=self._finding)
        button = kit.button("", self._fit, "outlined", size="small")
        self.bind(
            button,
            label=lambda: "Stop fitting from it" if self._is_start() else "Fit a component from it",
            visible=lambda: bool(self._view and (self._view.maps or self._view.charts)),
        )
        picked = self.bind(Text(kind="warning"), text=lambda: PICKED if self._is_start() else "")
        films = Films(state, lambda: self._view.maps if self._view else {}, 200, lambda: self._view.positions if self._view else {})
        charts = [self._chart(f"{name}: t", "locus", lambda view, name=name: view.charts.get(name)) for name in y_blocks if name in state.tables]
        if state.genotypes:
            charts.append(self._chart("", "genotype", lambda view: view.by_genotype))
        self.layout = kit.card(kit.toolbar(title, button), finding, picked, self.add(films), kit.row(*charts))

    @property
    def _view(self) -> LocusView | None:
        return next(iter(self._found), None)

    def _chart(self, title: str, name: str, chart_of: Any) -> Any:
        def chart() -> Chart | None:
            return self._view and chart_of(self._view)

        heading = self.bind(Text(kind="hint"), text=lambda: title or (self._view.feature if self._view else ""))
        canvas = self.draw(Canvas(HEIGHT, name), lambda: (chart(),) if chart() else None, lambda each: each)
        frame = kit.stack(heading, canvas, gap=0, styles=kit.share(320) | {"max-width": "560px"})
        return self.bind(frame, visible=lambda: chart() is not None)

    def _find(self, locus: Locus | None, overlay: Overlay | None) -> None:
        self._found = found = []  # An earlier job, if it still runs, fills a list that no one reads.
        result = self.state.scene.result
        if locus and overlay:
            self.state.jobs.start(self._job, lambda _: found.append(LocusView.of(result, locus)), 0.01)

    def _finding(self) -> str:
        state = self.state
        if self._view:
            return self._view.finding
        if shown_locus(state):
            return state.scanner.status(state.scene.result) or state.jobs.error(self._job) or "Reading its effects…"
        return "Pick a locus or feature to see its own effects."

    def _start(self, result: Result) -> dict[str, list[int | str]]:
        """By ID where that names one feature, so that the settings can be read."""
        locus = shown_locus(self.state)
        assert locus
        return {locus.block: [result.space(locus.block).reference(locus.row)]}

    def _is_start(self) -> bool:
        start = self.state.settings.start_x
        return bool(start and self._view) and start == self._start(self.state.result)

    def _fit(self) -> None:
        state, settings = self.state, self.state.settings
        start = None if self._is_start() else self._start(state.result)
        n_components = settings.n_components + bool(start) - bool(settings.start_x)
        state.ask(replace(settings, start_x=start, n_components=max(n_components, 1)))
        state.choose(1)
