"""The sliders."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from smsma_viz.analysis.verdict import side_name
from smsma_viz.model.settings import Side
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Slider, Text, icons
from smsma_viz.ui.workbench.advanced import Advanced
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import controls
from smsma_viz.views.chart import shorten
from smsma_viz.views.methods import methods

MOST_COMPONENTS = 10


class Sidebar(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result = state.result
        if state.study is None:
            holds = "It holds each subject's scores." if result.people else "It holds no subject's values."
            note = f"{holds} To move the sliders, open the study itself."
            self.layout = kit.stack(kit.heading("A saved result"), Text(note), Text(methods(result), "hint"), gap=8)
            return
        undo = kit.button("Undo", state.undo, icon=icons.UNDO, size="small")
        reset = kit.button("Reset", lambda: state.ask(state.fitter.first.settings), icon=icons.RESET, size="small")
        status = self.bind(kit.filler(Text(kind="line"), 40), text=lambda: "Fitting…" if state.fitting else "")
        count = self._slider(
            Slider("Components", MOST_COMPONENTS, 1, start=1),
            lambda count: state.ask(replace(state.settings, n_components=round(count)), "count"),
            lambda: state.settings.n_components,
            lambda: "How many separate patterns to look for.",
        )
        self._fold = kit.Fold("Advanced", on_open=self._open_advanced)
        self.layout = kit.stack(
            self._method(),
            self._supervision() if state.has_outcome else None,
            kit.stack(kit.heading("Sparsity (larger λ keeps less)"), *map(self._sparsity, result.blocks()), gap=8),
            count,
            kit.toolbar(self.bind(undo, disabled=lambda: not state.history.steps), reset, status, gap=4),
            self._fold.button,
            self._fold.body,
            gap=12,
        )

    def _open_advanced(self) -> None:
        if not self._fold.objects:
            self._fold.objects = (self.add(Advanced(self.state)),)
            self.refresh()

    def _slider(self, slider: Slider, move: Callable, value: Callable, hint: Callable) -> Any:
        """A slider above its hint. It grows to hold a value that was set in another way."""
        self.bind(slider, move, end=lambda: max(slider.end, value()), value=value)
        return kit.stack(slider, self.bind(Text(kind="hint"), text=hint), gap=0)

    def _method(self) -> Any:
        """RBF-sPLS is offered where it was made for: table columns against images."""
        state, supervised, model = self.state, self.state.settings, self.state.result.model
        if not (state.tables and state.images and (model.names("x"), model.names("y")) == (state.tables, state.images)):
            return None

        def pick(is_rbf: bool) -> None:
            nonlocal supervised
            if is_rbf:
                supervised = state.settings
                state.ask(replace(supervised, deflation="regression", mu_xz=0, mu_yz=0))
            else:
                mu_xz, mu_yz = supervised.mu_xz, supervised.mu_yz
                state.ask(replace(state.settings, deflation="canonical", mu_xz=mu_xz, mu_yz=mu_yz))

        hints = {True: "Predict the images from the variables.", False: "Link both sides, guided by the outcome."}
        mode = self.bind(kit.choice({"SMSMA": False, "RBF-sPLS": True}), pick, value=lambda: state.settings.is_rbf_spls)
        return kit.stack(mode, self.bind(Text(kind="hint"), text=lambda: hints[mode.value]), gap=4)

    def _supervision(self) -> Any:
        state, model = self.state, self.state.result.model
        names = {side: shorten(side_name(state.result, side), 22) for side in model.sides}
        tied = " with ".join(names.values()) if len(names) == 2 else "the features with each other"

        def pulls(side: Side) -> str:
            share = controls.share_text(state.scene.result, side, state.scene.component)
            return f"Pulls {names[side]} toward the outcome.\n{share}"

        def slider(mu: str, hint: Callable[[], str]) -> Any:
            def move(value: float) -> None:
                state.ask(controls.with_mu(state.settings, mu, value, model.main_side), mu)

            return self._slider(
                Slider(f"μ {mu.upper()}", 1, 0.01), move, lambda: round(getattr(state.settings, f"mu_{mu}"), 6), hint
            )

        balance = kit.switch("Balance: make each μ a true share")
        self.bind(
            balance, lambda on: state.ask(replace(state.settings, balance=on)), value=lambda: state.settings.balance
        )
        sliders = [slider("xy", lambda: f"Ties {tied}.")]
        sliders += [slider(f"{side}z", partial(pulls, side)) for side in reversed(names)]
        group = kit.stack(kit.heading("What to look for (the μ sum to 1)"), *sliders, balance, gap=8)
        return self.bind(group, visible=lambda: not state.settings.is_rbf_spls)

    def _sparsity(self, block: str) -> Any:
        state, model, step = self.state, self.state.result.model, controls.lambda_step(self.state.result, block)
        side = model.blocks[block].side
        return self._slider(
            Slider(f"λ {shorten(block, 20)}", round(step * controls.LAMBDA_STEPS, 12), step),
            lambda value: state.ask(
                state.settings.with_sparsity(side, model.names(side), block, "lambda", value), block
            ),
            lambda: controls.lambda_of(state.scene.result, state.settings, block),
            lambda: controls.kept_text(state.scene.result, block, state.scene.component),
        )
