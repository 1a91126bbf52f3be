"""A pinned fit beside the live one, and the 2017 paper's Figure 1."""

from collections.abc import Callable
from typing import Any

from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.sweeps import at_mu
from smsma_viz.analysis.verdict import side_name
from smsma_viz.core.errors import listing
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.tuning import MU_GRID
from smsma_viz.model.settings import Settings, Side
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text
from smsma_viz.ui.workbench.maps import Films, Picker
from smsma_viz.ui.workbench.origin import Origin
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.ui.workbench.work import Sweep
from smsma_viz.views import palette, performance
from smsma_viz.views.components import changed_features, settings_line
from smsma_viz.views.scene import Scene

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
        self._changes = Text(css_classes=["changes"])
        self.follow(lambda: (state.scene, state.pinned), self._list_changes)
        pin = kit.button("Pin this fit", self._pin, "contained", size="small")
        changes = kit.card(kit.heading("Gained and lost since the pin"), self._changes, basis=240)
        self.layout = kit.page(
            kit.card(kit.toolbar(pin, self.add(Picker(state)))),
            self._maps("Pinned", lambda: state.pinned and state.scene_of(state.pinned)),
            self._maps("Live", lambda: state.scene),
            [*overlays(self, "overlay", "Held out", self._curves), changes],
            self.add(MuSweep(state)) if state.result.headline else None,
        )

    def _maps(self, name: str, scene: Any) -> Any:
        title = self.bind(kit.heading(name), text=lambda: f"{name}: {settings_line(scene().result)}" if scene() else "")
        films = self.add(Films(self.state, lambda: scene().maps if scene() else {}, 200))
        return self.bind(kit.card(title, films), visible=lambda: scene() is not None)

    def _curves(self) -> list[Curve]:
        state = self.state
        fits = [
            ("Pinned", palette.ORANGE, state.pinned),
            ("Live", palette.PRIMARY, None if state.stale else state.result),
        ]
        return [(name, colour, found) for name, colour, fit in fits if (found := evaluation_of(fit))]

    def _list_changes(self, scene: Scene, pinned: Result | None) -> None:
        lines = ["Pin a fit, then move the sliders."]
        if pinned:
            lines = [
                f"{block} {what} {len(names):,}: {listing(names)}" if names else f"{block} {what} 0"
                for (block, what), names in changed_features(self.state.scene_of(pinned), scene).items()
            ]
        self._changes.text = "\n\n".join(lines) or "The maps above show how the images' weights changed."

    def _pin(self) -> None:
        state = self.state

        def pin(result: Result, progress: Progress) -> None:
            state.pinned = result
            any_evaluation(result, progress)

        state.examine("pin", pin)
