"""RBF-sPLS at a glance: each component's selected variables beside its map."""

from smsma_viz.analysis.result import Result
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views.brain import Look
from smsma_viz.views.chart import number
from smsma_viz.views.palette import BACKGROUNDS
from smsma_viz.views.scene import Scene

HEIGHT = 220


class GalleryRow(Part[State]):
    def __init__(self, state: State, component: int) -> None:
        super().__init__(state)
        self._component, self._bars, self._film = component, Canvas(HEIGHT, "weights"), Canvas(HEIGHT, "gallery", True)
        # Drawn once the sliders rest, so that a drag repaints only the first screen.
        self.follow(lambda: None if state.fitting else (state.result, state.look), self._show)
        halves = kit.filler(kit.stack(self._bars), 300), kit.filler(kit.stack(self._film), 440)
        self.layout = kit.card(self.bind(kit.heading(""), text=self._title), kit.row(*halves))

    def _title(self) -> str:
        evaluation, k = evaluation_of(self.state.result), self._component
        q2 = evaluation.q2 if evaluation else None
        return f"Component {k}" if q2 is None else f"Component {k} · cumulative Q2 {number(q2[k - 1], 3)}"

    def _show(self, result: Result, look: Look) -> None:
        scene = Scene(result, self._component, "weights", ())
        brain_map = scene.maps[self.state.images[0]]
        self._bars.show(scene.bars(self.state.tables[0]))
        self._film.back(BACKGROUNDS[look.background])
        self._film.show(brain_map.chart(look))


class Gallery(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._rows: list[GalleryRow] = []
        self.layout = kit.stack(gap=10)

    def refresh(self) -> None:
        result = self.state.result
        n_rows = result.n_components if result.settings.is_rbf_spls else 0
        self._rows += [GalleryRow(self.state, k + 1) for k in range(len(self._rows), n_rows)]
        for row in self._rows[:n_rows]:
            row.refresh()
        kit.fill(self.layout, *(row.layout for row in self._rows[:n_rows]))
