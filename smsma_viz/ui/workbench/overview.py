"""The first screen: a sentence of findings, the maps, the ROC, the Manhattan plot or weights, and the components."""

from collections.abc import Callable
from functools import partial

from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.workbench.gallery import Gallery
from smsma_viz.ui.workbench.genome_page import GenomeCard
from smsma_viz.ui.workbench.maps import Films, Picker, peak_button
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views import components, performance
from smsma_viz.views.chart import Chart, message
from smsma_viz.views.finding import finding
from smsma_viz.views.scene import Scene

HEIGHT = "clamp(140px, (100vh - 232px - var(--host-bars, 0px)) / 2, 320px)"
"""Of a plot, so that two rows of cards fit the window. The page that hosts them says what its own bars take."""
NARROW_TABLE, WIDE_TABLE = 440, 900


def _titled(state: State, name: str) -> str:
    return f"{name}: {components.component_words(state.scene.component)}"


class WeightsCard(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        title = self.bind(kit.heading(block), text=partial(_titled, state, block))
        canvas = Canvas(f"max({HEIGHT} + 16px, 190px)", "weights")
        self.draw(canvas, lambda: (state.scene,), lambda scene: scene.bars(block))
        self.layout = kit.card(title, canvas, basis=300, grow=3, gap=0)


class RocCard(Part[State]):
    def __init__(self, state: State, height: str = HEIGHT) -> None:
        super().__init__(state)
        canvas = self.draw(
            Canvas(height, "roc"), lambda: (state.evaluated, evaluation_of(state.evaluated)), self._chart
        )
        self.follow(lambda: (state.stale and state.evaluated is not None,), canvas.fade)
        status = self.bind(Text(kind="line"), text=self._status)
        self.layout = kit.card(kit.heading(performance.title(state.result)), status, canvas, basis=290, gap=0)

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
        table = TextTable("components", lambda row: state.choose(row + 1), tallest=f"calc({HEIGHT} + 14px)")
        whole = self.bind(kit.switch("All columns"), state.changed)
        self.draw(table, lambda: (state.scene.result, state.n_components, not whole.value), components.component_grid)
        self.bind(table, selected=lambda: -1 if isinstance(k := state.scene.component, str) else k - 1)
        hint = kit.filler(
            Text("Click a row to see it." + (" Grey rows predict nothing." if state.result.holds() else ""), "line")
        )
        card = kit.card(table, kit.toolbar(hint, whole, gap=4), basis=NARROW_TABLE, gap=2)
        self.layout = self.bind(
            card, styles=lambda: card.styles | kit.share(WIDE_TABLE if whole.value else NARROW_TABLE)
        )


class Finding(Part[State]):
    """Follows the ROC, and fades with it."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        text = Text(
            "Checking the fit on held-out subjects…" if state.study else "", "finding", css_classes=["findings"]
        )

        def show(result: Result, *_: object) -> None:
            if evaluation := evaluation_of(result):
                text.text = finding(Scene(result, next(iter(result.summed_components), 1), "weights", ()), evaluation)

        def inputs() -> tuple | None:
            if (found := state.evaluated) is None:
                return None
            findings = found.findings
            return found, findings.evaluation, findings.permutations, findings.test, state.scanner.give(found)

        self.follow(inputs, show)
        self.layout = self.fade(kit.filler(text, 360), lambda: state.stale and state.evaluated is not None)


class OverviewPage(Part[State]):
    """Two rows fit the window: the main pictures with the ROC, and the other side's with the table."""

    def __init__(self, state: State, on_locus: Callable[[], None]) -> None:
        super().__init__(state)
        loci = [self.add(GenomeCard(state, block, on_locus, HEIGHT)) for block in state.genotypes]
        x, y = (
            [self.add(WeightsCard(state, block)) for block in state.result.model.names(side) if block in state.tables]
            for side in ("x", "y")
        )
        height = f"calc({HEIGHT} * 1.4)" if state.images and not (loci or x or y) else HEIGHT
        if state.images:
            films = self.add(Films.live(state, f"calc({height} + 26px)"))
            films.styles = kit.share(570, 8)
            main, others = [films], [*loci, *x, *y]
        else:
            main, others = (y[:2], [*loci, *x, *y[2:]]) if y else ([*loci, *x][:2], [*loci, *x][2:])
        peak = peak_button(state) if state.images else None
        top = kit.toolbar(self.add(Finding(state)), self.add(Picker(state)), peak, gap=8)
        top.styles = {"min-height": "37px", "align-content": "center"}  # two lines, so that nothing jumps
        self.layout = kit.page(
            top,
            [*main, self.add(RocCard(state, height))],
            [*others[:1], self.add(ComponentsCard(state))],
            others[1:],
            self.add(Gallery(state)) if state.images and state.tables else None,
        )
