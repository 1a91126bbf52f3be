"""A pinned fit beside the live one, and the 2017 paper's Figure 1."""

from collections.abc import Callable
from typing import Any

from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.sweeps import at_mu
from smsma_viz.analysis.verdict import side_name
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.tuning import MU_GRID
from smsma_viz.model.settings import Settings, Side
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.kit.lagging import Lagging
from smsma_viz.ui.workbench.maps import Films, Picker
from smsma_viz.ui.workbench.origin import Origin
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.ui.workbench.work import Sweep
from smsma_viz.views import palette, performance
from smsma_viz.views.chart import Grid
from smsma_viz.views.comparison import changes_grid, partner
from smsma_viz.views.components import component_words, settings_line
from smsma_viz.views.scene import Scene

HEIGHT = 200
MU_COLOURS = (palette.MUTED, palette.BLUE, palette.GREEN, palette.PURPLE)
Curve = tuple[str, str, Evaluation]


def mu_settings(result: Result) -> list[Settings]:
    return [at_mu(result, mu) for mu in MU_GRID]


def overlays(part: Part[State], name: str, title: str, curves: Callable[[], list[Curve]]) -> list[Any]:
    """A card for each side that predicts."""
    result = part.state.result

    def card(side: Side) -> Any:
        canvas = part.draw(Canvas(250, name), lambda: (curves(), side), performance.overlay)
        return kit.card(kit.heading(f"{title}, from {side_name(result, side)}"), canvas, basis=330)

    return list(map(card, reversed(result.model.sides))) if result.headline else []


class MuSweep(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.found = kit.page(overlays(self, "mu-overlay", "Held out at each μ", self._curves))
        self.bind(self.found, visible=lambda: bool(state.swept("sweep")))
        button = kit.button("Compare μ = 0, 0.2, 0.5 and 0.8", self.start, "outlined", size="small")
        self.layout = kit.card(button, self.add(Origin(state, "sweep", "The μ were compared", self.found)), self.found)

    def start(self) -> None:
        self.state.start("sweep", Sweep(mu_settings, "Cross-validating each μ"))

    def _curves(self) -> list[Curve]:
        return list(zip([f"μ = {mu:g}" for mu in MU_GRID], MU_COLOURS, self.state.swept("sweep"), strict=False))


class ComparePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._pinned: Scene | None = None
        self.follow(lambda: (state.scene, state.pinned), self._pair)
        pinned = Films(state, lambda: self._pinned.maps if self._pinned else {}, HEIGHT, is_swapped=self._is_swapped)
        pin = kit.button("Pin this fit", self._pin, "contained", size="small")
        self.layout = kit.page(
            kit.card(kit.toolbar(pin, self.add(Picker(state)))),
            self._maps("Pinned", lambda: state.pinned, pinned, self._pairing),
            self._maps("Live", lambda: state.scene.result, Films.live(state, HEIGHT), str),
            self._changes(),
            overlays(self, "overlay", "Held out", self._curves),
            self.add(MuSweep(state)) if state.result.headline else None,
        )

    def _changes(self) -> Any:
        state = self.state

        def find(before: Scene | None, after: Scene, threshold: float) -> Grid | None:
            return changes_grid(before, after, threshold) if before else None

        found = Lagging(self, lambda: (self._pinned, state.scene, state.look.threshold), find)
        table = self.draw(TextTable("changes", prose=True), lambda: (found.value,), lambda grid: grid)
        hint = self.bind(Text(kind="hint"), text=lambda: "" if state.pinned else "Pin a fit, then move the sliders.")
        return kit.card(kit.heading("Gained and lost since the pin"), hint, self.fade(table, found.is_behind))

    def _pair(self, live: Scene, pinned: Result | None) -> None:
        component = partner(live.result, live.component, pinned) if pinned else None
        self._pinned = self.state.scene_of(pinned, component) if pinned and component else None

    def _pairing(self) -> str:
        live, pinned = self.state.scene.component, self._pinned
        notes = [] if pinned else [f"It has nothing like {component_words(live)}."]
        if pinned and pinned.component != live:
            notes.append(f"This is its component {pinned.component}, the most like the live component {live}.")
        if self.state.pinned and self.state.pinned.about.n_set_aside != self.state.result.about.n_set_aside:
            notes.append("It was fitted with other people set aside than now.")
        return " ".join(notes)

    def _is_swapped(self) -> bool:
        self.state.orientation.follow(self.state.scene)
        return self._pinned is not None and self.state.orientation.is_swapped(self._pinned)

    def _maps(self, name: str, fit: Callable[[], Result | None], films: Films, note: Callable[[], str]) -> Any:
        title = self.bind(Text(name, "finding"), text=lambda: f"{name}: {settings_line(it)}" if (it := fit()) else "")
        card = kit.card(title, self.bind(Text(kind="hint"), text=note), self.add(films))
        return self.bind(card, visible=lambda: fit() is not None)

    def _curves(self) -> list[Curve]:
        state = self.state
        fits = [
            ("Pinned", palette.ORANGE, state.pinned),
            ("Live", palette.PRIMARY, None if state.stale else state.result),
        ]
        return [(name, colour, found) for name, colour, fit in fits if (found := evaluation_of(fit))]

    def _pin(self) -> None:
        state = self.state

        def pin(result: Result, progress: Progress) -> None:
            state.pinned = result
            any_evaluation(result, progress)

        state.examine("pin", pin)
