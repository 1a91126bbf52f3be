"""The first screen: maps, Manhattan plot or weights, ROC and the component table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.workbench.gallery import Gallery
from smsma_viz.ui.workbench.maps import BrainCard, Picker
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views import components, performance
from smsma_viz.views.chart import Chart, message
from smsma_viz.views.genome import NO_BUILD

HEIGHT = 236
NEAR = 0.03  # of the plot, for a click to pick a point
ASPECT = 4  # the Manhattan plot's width to its height, roughly


def _titled(state: State, name: str) -> str:
    return f"{name}: {components.component_name(state.scene.component).lower()}"


class ManhattanCard(Part[State]):
    def __init__(self, state: State, block: str, on_pick: Callable[[], None] = lambda: None) -> None:
        super().__init__(state)
        self._block, self._on_pick = block, on_pick
        canvas = self.draw(
            Canvas(HEIGHT, "manhattan"), lambda: (state.scene,), lambda scene: scene.manhattans[block][0]
        )
        canvas.on_click(self._click)
        has_genes = state.scene.backdrop.genomes[block].space.genes is not None
        guide = "Dotted lines mark candidate genes. Click a point for its region." if has_genes else NO_BUILD
        title = self.bind(kit.heading(block), text=partial(_titled, state, block))
        self.layout = kit.card(title, Text(f"Weights, not p-values. {guide}", "line"), canvas, basis=520, grow=8, gap=0)

    def _click(self, x: float, y: float) -> None:
        chart, snps = self.state.scene.manhattans[self._block]
        distances = np.hypot(chart.points.x - x, (chart.points.y - y) / chart.y.high / ASPECT)
        if len(snps) and distances.min() < NEAR:
            self.state.locus = (self._block, int(snps[distances.argmin()]))
            self._on_pick()


class WeightsCard(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        name = f"{block} ({state.result.model.blocks[block].side.upper()})"
        title = self.bind(kit.heading(name), text=partial(_titled, state, name))
        canvas = self.draw(Canvas(HEIGHT + 16, "weights"), lambda: (state.scene,), lambda scene: scene.bars(block))
        self.layout = kit.card(title, canvas, basis=330, grow=3, gap=0)


class RocCard(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        canvas = self.draw(
            Canvas(HEIGHT, "roc"), lambda: (state.evaluated, evaluation_of(state.evaluated)), self._chart
        )
        self.follow(lambda: (state.stale and state.evaluated is not None,), canvas.fade)
        status = self.bind(Text(kind="line"), text=self._status)
        self.layout = kit.card(kit.heading(performance.title(state.result)), status, canvas, basis=330, gap=0)

    def _chart(self, result: Result, evaluation: Evaluation | None) -> Chart:
        if evaluation:
            return performance.headline_chart(result, evaluation)
        return message("Cross-validating…" if self.state.study else "No evaluation was saved with this result.")

    def _status(self) -> str:
        state, evaluation = self.state, evaluation_of(self.state.evaluated)
        if error := state.jobs.error("roc"):
            return error
        if evaluation is None:
            return "Each fold refits the whole model."
        if state.stale:
            return "Out of date" if state.fitter.error else "Out of date: updating…"
        return f"Held out: {evaluation.protocol}"


class ComponentsCard(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        table = TextTable("components", lambda row: state.choose(row + 1), others=778)
        self.draw(table, lambda: (state.scene.result, state.n_components), components.component_grid)
        self.bind(table, selected=lambda: -1 if isinstance(k := state.scene.component, str) else k - 1)
        caveat = components.footnote(state.result)
        self.layout = kit.card(table, Text(f"Click a row to see that component. {caveat}", "line"), basis=420, gap=4)


class OverviewPage(Part[State]):
    def __init__(self, state: State, on_locus: Callable[[], None]) -> None:
        super().__init__(state)
        loci = [self.add(ManhattanCard(state, block, on_locus)) for block in state.genotypes]
        x, y = (
            [self.add(WeightsCard(state, block)) for block in state.result.model.names(side) if block in state.tables]
            for side in ("x", "y")
        )
        roc = self.add(RocCard(state))
        if state.images:
            rows = [[self.add(BrainCard(state))], [*loci, *x, *y, roc]]
        else:
            rows = [kit.card(self.add(Picker(state))), [*loci, *x], [*y, roc]]
        gallery = self.add(Gallery(state)) if state.images and state.tables else None
        self.layout = kit.page(*rows, [self.add(ComponentsCard(state))], gallery)
