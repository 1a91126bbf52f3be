"""A pinned fit beside the live one, and the 2017 paper's Figure 1."""

from smsma_viz.analysis.held_out import evaluate
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.sweeps import at_mu, sweep
from smsma_viz.analysis.verdict import side_name
from smsma_viz.core.errors import listing
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.tuning import MU_GRID
from smsma_viz.ui import look, parts
from smsma_viz.ui.brain import Films, Picker
from smsma_viz.ui.canvas import Canvas
from smsma_viz.ui.elements import Text
from smsma_viz.ui.state import State
from smsma_viz.ui.view import View
from smsma_viz.views import palette, performance
from smsma_viz.views.components import changed_features, settings_line

MU_COLOURS = (palette.MUTED, palette.BLUE, palette.GREEN, palette.PURPLE)


class ComparePage(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result = state.result
        self._sweep: dict[float, Evaluation] = {}
        self._captions = Text(kind="title"), Text(kind="title")
        self._changes = Text(css_classes=["changes"])
        predicting = reversed(result.model.sides) if result.summed_components else ()
        self._canvases = {side: Canvas(250, "overlay") for side in predicting}
        films = (
            Films(state, lambda: state.scene_of(state.pinned).maps if state.pinned else {}, 200),
            Films(state, height=200),
        )
        self._pinned = parts.card(self._captions[0], self.add(films[0]))
        pin = look.button("Pin this fit", self._pin, "contained", size="small")
        figure_1 = look.button("Compare μ = 0, 0.2, 0.5 and 0.8", self._start_sweep, "outlined", size="small")
        figure_1.visible = result.model.outcome is not None
        self.layout = parts.page(
            parts.cards(
                parts.card(
                    parts.toolbar(pin, figure_1, self.add(Picker(state))), self.add(parts.JobBar(state, "sweep")), gap=0
                )
            ),
            parts.cards(self._pinned),
            parts.cards(parts.card(self._captions[1], self.add(films[1]))),
            parts.cards(
                *(
                    parts.card(Text(f"Held out, from {side_name(result, side)}", "title"), each.pane, basis=330)
                    for side, each in self._canvases.items()
                ),
                parts.card(Text("Gained and lost since the pin", "title"), self._changes, basis=240),
            ),
        )

    def _pin(self) -> None:
        state, result = self.state, self.state.result
        state.cancel("sweep")
        self._sweep = {}
        state.keep(result)
        state.pinned = result
        if result.findings.evaluation is None:
            state.start("pinned", lambda progress: evaluate(result, progress=progress))

    def _start_sweep(self) -> None:
        result = self.state.result
        found: dict[float, Evaluation] = {}
        self._sweep = found

        def work(progress: Progress) -> None:
            candidates = [at_mu(result, mu) for mu in MU_GRID]
            found.update(zip(MU_GRID, sweep(result, candidates, "Cross-validating each μ", progress), strict=True))

        self.state.start("sweep", work)

    def refresh(self) -> None:
        state = self.state
        pinned: Result | None = state.pinned
        self._pinned.visible = pinned is not None
        self._captions[0].text = f"Pinned: {settings_line(pinned)}" if pinned else ""
        self._captions[1].text = f"Live: {settings_line(state.result)}"
        super().refresh()
        if self.is_new("changes", state.scene, pinned):
            lines = ["Pin a fit, then move the sliders."]
            if pinned:
                changes = changed_features(state.scene_of(pinned), state.scene)
                lines = [
                    f"{block} {what} {len(names):,}{': ' * bool(names)}{listing(names)}"
                    for (block, what), names in changes.items()
                ]
            self._changes.text = "\n\n".join(lines) or "The maps above show how the images' weights changed."
        entries = [
            (f"μ = {mu:g}", colour, each)
            for (mu, each), colour in zip(list(self._sweep.items()), MU_COLOURS, strict=False)
        ]
        if not entries:
            shown = [
                ("Pinned", palette.ORANGE, pinned),
                ("Live", palette.PRIMARY, None if state.stale else state.result),
            ]
            entries = [
                (name, colour, each.findings.evaluation)
                for name, colour, each in shown
                if each and each.findings.evaluation
            ]
        if self.is_new("curves", *(id(each) for _, _, each in entries)):
            self._entries = entries  # Held, so that no others take their ids.
            for side, canvas in self._canvases.items():
                canvas.show(performance.overlay(entries, side))
