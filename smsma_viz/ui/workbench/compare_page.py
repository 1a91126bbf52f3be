"""A pinned fit beside the live one, and the 2017 paper's Figure 1."""

from typing import Any

from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.sweeps import at_mu, sweep
from smsma_viz.analysis.verdict import side_name
from smsma_viz.core.errors import listing
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.tuning import MU_GRID
from smsma_viz.model.settings import Side
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, JobBar, Part, Text
from smsma_viz.ui.workbench.maps import Films, Picker
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views import palette, performance
from smsma_viz.views.components import changed_features, settings_line
from smsma_viz.views.scene import Scene

MU_COLOURS = (palette.MUTED, palette.BLUE, palette.GREEN, palette.PURPLE)
Curve = tuple[str, str, Evaluation]


class ComparePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._sweep: list[Curve] = []
        self._changes = Text(css_classes=["changes"])
        self.follow(lambda: (state.scene, state.pinned), self._list_changes)
        pin = kit.button("Pin this fit", self._pin, "contained", size="small")
        mus = kit.button("Compare μ = 0, 0.2, 0.5 and 0.8", self._start_sweep, "outlined", size="small")
        actions = kit.toolbar(pin, mus if state.has_outcome else None, self.add(Picker(state)))
        predicting = reversed(state.result.model.sides) if state.result.summed_components else ()
        changes = kit.card(kit.heading("Gained and lost since the pin"), self._changes, basis=240)
        self.layout = kit.page(
            kit.card(actions, self.add(JobBar(state, "sweep"))),
            self._maps("Pinned", lambda: state.pinned and state.scene_of(state.pinned)),
            self._maps("Live", lambda: state.scene),
            [*map(self._overlay, predicting), changes],
        )

    def _maps(self, name: str, scene: Any) -> Any:
        title = self.bind(kit.heading(name), text=lambda: f"{name}: {settings_line(scene().result)}" if scene() else "")
        films = self.add(Films(self.state, lambda: scene().maps if scene() else {}, 200))
        return self.bind(kit.card(title, films), visible=lambda: scene() is not None)

    def _overlay(self, side: Side) -> Any:
        canvas = self.draw(Canvas(250, "overlay"), lambda: (self._curves(), side), performance.overlay)
        return kit.card(kit.heading(f"Held out, from {side_name(self.state.result, side)}"), canvas, basis=330)

    def _curves(self) -> list[Curve]:
        state = self.state
        fits = [
            ("Pinned", palette.ORANGE, state.pinned),
            ("Live", palette.PRIMARY, None if state.stale else state.result),
        ]
        return list(self._sweep) or [
            (name, colour, found) for name, colour, fit in fits if (found := evaluation_of(fit))
        ]

    def _list_changes(self, scene: Scene, pinned: Result | None) -> None:
        lines = ["Pin a fit, then move the sliders."]
        if pinned:
            lines = [
                f"{block} {what} {len(names):,}: {listing(names)}" if names else f"{block} {what} 0"
                for (block, what), names in changed_features(self.state.scene_of(pinned), scene).items()
            ]
        self._changes.text = "\n\n".join(lines) or "The maps above show how the images' weights changed."

    def _pin(self) -> None:
        state, result, self._sweep = self.state, self.state.result, []
        state.jobs.cancel("sweep")
        state.fitter.keep(result)
        state.pinned = result
        if evaluation_of(result) is None:
            state.jobs.start("pinned", lambda progress: any_evaluation(result, progress))

    def _start_sweep(self) -> None:
        result, curves = self.state.result, list[Curve]()
        self._sweep = curves

        def work(progress: Progress) -> None:
            found = sweep(result, [at_mu(result, mu) for mu in MU_GRID], "Cross-validating each μ", progress)
            curves.extend(zip([f"μ = {mu:g}" for mu in MU_GRID], MU_COLOURS, found, strict=True))

        self.state.jobs.start("sweep", work)
