"""What passes the scan, and what the picked SNP or feature does by itself."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.workbench.maps import Films
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import Chart, message
from smsma_viz.views.genome import Focus
from smsma_viz.views.hits import INFLATION, hit_grid, hit_title, qq_chart, strongest_hits
from smsma_viz.views.locus import LocusView
from smsma_viz.views.overlay import Overlay

ROWS, HEIGHT = 100, 210
ABOUT = (
    "Each feature is tested by itself, whatever the sliders say. Chance alone puts a row in such a table 1 time in 20."
)


def pick(state: State, locus: Focus) -> None:
    state.param.update(positions={}, locus=locus)


def shown_locus(state: State) -> Focus | None:
    """The one that was picked or, until then, the strongest that passes."""
    overlay = state.scene.overlay
    if state.locus:
        return Focus(*state.locus)
    return overlay.strongest if overlay else None


def hits_asked(state: State) -> list[bool]:
    """`is_linked` for each `HitsCard` that the study has."""
    asked = {True: len(state.result.model.sides) == 2, False: state.has_outcome}
    return [is_linked for is_linked, applies in asked.items() if applies]


def hits_cards(state: State) -> list["HitsCard"]:
    return [HitsCard(state, is_linked) for is_linked in hits_asked(state)]


class HitsCard(Part[State]):
    """What passes against Y if `is_linked`, and else against the outcome."""

    def __init__(self, state: State, is_linked: bool) -> None:
        super().__init__(state)
        tallest = 280 if len(state.result.model.sides) == 2 or state.genotypes else 560
        self._is_linked, self._hits = is_linked, pd.DataFrame()
        self._title, self._table = kit.heading("What passes the scan"), TextTable("hits", self._pick, tallest=tallest)
        self.follow(lambda: (state.scene.overlay,), self._show)
        status = self.bind(Text(kind="hint"), text=lambda: state.scanner.status(state.scene.result))
        self.layout = kit.card(self._title, status, self._table, basis=760, grow=4)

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
        state, hit = self.state, strongest_hits(self._hits, ROWS).iloc[number]
        block, row = hit["block"], int(hit["row"])
        if self._is_linked or block in state.genotypes:
            pick(state, Focus(block, row))
        elif block in state.images:
            state.move_crosshair(block, state.scene.backdrop.anatomies[block].feature_position(row))
            state.page = "Brain"


class QqCard(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        canvas = self.draw(
            Canvas(HEIGHT, "qq"),
            lambda: (state.scene.track(block),),
            lambda track: qq_chart(track) if track else message("No scan yet."),
        )
        self.layout = kit.card(kit.heading(f"{block}: p-values against chance", INFLATION), canvas, basis=250)


def _chart_of(block: str, view: LocusView) -> Chart | None:
    return view.charts.get(block)


class LocusCard(Part[State]):
    """Its views follow in the background, as they read the data."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._found: list[LocusView] = []
        self._job = f"locus {id(self)}"  # Several widgets may share the state.
        self.follow(lambda: (shown_locus(state), state.scene.overlay), self._find)
        model = state.result.model
        y_blocks = model.names("y") if len(model.sides) == 2 else []
        title = self.bind(
            kit.filler(kit.heading("")), text=lambda: f"{self._view.name}, by itself" if self._view else ""
        )
        finding = self.bind(Text(css_classes=["locus-finding"]), text=self._finding)
        button = kit.button("", self._fit, "outlined", size="small")
        self.bind(
            button,
            label=lambda: "Stop fitting from it" if self._is_start() else "Fit a component from it",
            visible=lambda: bool(self._view and (self._view.maps or self._view.charts)),
        )
        films = Films(state, lambda: self._view.maps if self._view else {}, 190)
        charts = [self._chart(name, "locus", partial(_chart_of, name)) for name in y_blocks if name in state.tables]
        if state.genotypes:
            charts.append(self._chart("", "genotype", lambda view: view.by_genotype))
        self.layout = kit.card(
            kit.toolbar(title, button),
            finding,
            kit.row(kit.filler(self.add(films), 600) if state.images else None, *charts),
        )

    @property
    def _view(self) -> LocusView | None:
        return next(iter(self._found), None)

    def _chart(self, title: str, name: str, chart_of: Callable[[LocusView], Chart | None]) -> Any:
        def chart() -> Chart | None:
            return chart_of(self._view) if self._view else None

        heading = self.bind(Text(kind="hint"), text=lambda: title or (self._view.feature if self._view else ""))
        canvas = self.draw(Canvas(HEIGHT, name), lambda: (chart(),) if chart() else None, lambda each: each)
        frame = kit.stack(heading, canvas, gap=0, styles=kit.share(260) | {"max-width": "560px"})
        return self.bind(frame, visible=lambda: chart() is not None)

    def _find(self, locus: Focus | None, overlay: Overlay | None) -> None:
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

    def _is_start(self) -> bool:
        return self._view is not None and self.state.settings.start_x == self._view.start

    def _fit(self) -> None:
        """The component comes on top of the others, and goes again."""
        state, settings = self.state, self.state.settings
        start = self._view.start if self._view and not self._is_start() else None
        n_components = settings.n_components + bool(start) - bool(settings.start_x)
        state.ask(replace(settings, start_x=start, n_components=max(n_components, 1)))
        state.choose(1)


class ScanPage(Part[State]):
    """For a study without genotypes, whose page would hold these, and for notebooks."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        has_links = state.study and len(state.result.model.sides) == 2
        self.layout = kit.page(
            Text(ABOUT, "hint"), [*map(self.add, hits_cards(state))], self.add(LocusCard(state)) if has_links else None
        )
