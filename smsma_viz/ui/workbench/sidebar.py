"""The sliders."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from smsma_viz.model.settings import Settings, Side
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Slider, Text, icons
from smsma_viz.ui.kit.glossary import TERMS
from smsma_viz.ui.workbench.advanced import Advanced
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import controls
from smsma_viz.views.chart import shorten
from smsma_viz.views.methods import methods
from smsma_viz.views.naming import outcome_label, side_label

MOST_COMPONENTS = 10
CHOSEN = "chosen"
ABOUT_CHOSEN = "Values marked “chosen” come from the data. Move a slider to set your own."
NO_OUTCOME = "RBF-sPLS uses no outcome, so its sliders are put away. Choose SMSMA to have them back."


class Sidebar(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result = state.result
        if state.study is None:
            holds = "It holds each subject's scores." if result.people else "It holds no subject's values."
            note = f"{holds} To move the sliders, open the study itself."
            how = kit.Fold("How it was fitted", Text(methods(result), "hint"))
            self.layout = kit.stack(kit.heading("A saved result"), Text(note), how.button, how.body, gap=8)
            return
        undo = kit.button("Undo", state.undo, icon=icons.UNDO, size="small")
        reset = kit.button("Reset", lambda: state.show(state.fitter.first), icon=icons.RESET, size="small")
        status = self.bind(kit.filler(Text(kind="line"), 40), text=lambda: "Fitting…" if state.fitting else "")
        count = self._slider(
            Slider("Components", MOST_COMPONENTS, 1, start=1, meaning="How many separate patterns to look for."),
            lambda count: replace(state.settings, n_components=round(count)),
            lambda: state.settings.n_components,
            "n_components",
        )
        choose = kit.button("Let the data choose", state.leave_to_the_data, size="small")
        self.bind(choose, visible=lambda: not controls.is_all_chosen(state.result, state.settings))
        self._fold = kit.Fold("Advanced", on_open=self._open_advanced)
        terms = kit.Fold(
            "Glossary", Text("\n\n".join(f"{term}: {TERMS[term]}" for term in sorted(TERMS, key=str.casefold)))
        )
        self.layout = kit.stack(
            self._method(),
            self._supervision() if state.has_outcome else None,
            kit.stack(kit.heading("Sparsity: further right keeps less"), *map(self._sparsity, result.blocks()), gap=8),
            count,
            self.bind(Text(kind="hint"), text=lambda: ABOUT_CHOSEN if state.fitter.first.settings.chosen else ""),
            kit.stack(
                kit.toolbar(self.bind(undo, disabled=lambda: not state.history.steps), reset, status, gap=4),
                kit.toolbar(self._fold.button, terms.button, choose, gap=0),
                self.bind(kit.Snippet("Copy as Python"), text=self._python),
                gap=0,
            ),
            self._fold.body,
            terms.body,
            gap=10,
        )

    def _python(self) -> str:
        asked = self.state.fitter.request
        return controls.as_python(asked.study, asked.settings, asked.test_size)

    def _open_advanced(self) -> None:
        if not self._fold.objects:
            self._fold.objects = (self.add(Advanced(self.state)),)
            self.refresh()

    def _slider(
        self, slider: Slider, moved: Callable[[Any], Settings], value: Callable[[], float], *setting: str
    ) -> Slider:
        """It grows to hold a value that was set in another way, and says when its `setting` was chosen."""
        state = self.state
        return self.bind(
            slider,
            lambda new: state.ask(moved(new), slider.gesture),
            end=lambda: max(slider.end, value()),
            value=value,
            tag=lambda: CHOSEN if controls.is_chosen(state.settings, *setting) else "",
        )

    def _hinted(self, *sliders: Slider, hint: Callable[[], str]) -> Any:
        return kit.stack(*sliders, self.bind(Text(kind="hint"), text=hint), gap=0)

    def _method(self) -> Any:
        """RBF-sPLS is offered where it was made for: table columns against images."""
        state, model = self.state, self.state.result.model
        if not (state.tables and state.images and (model.names("x"), model.names("y")) == (state.tables, state.images)):
            return None

        def pick(is_rbf: bool) -> None:
            earlier = [each for each in state.history.steps if not each.settings.is_rbf_spls]
            if is_rbf:
                state.ask(replace(state.settings, deflation="regression", mu_xz=0, mu_yz=0, chosen=None))
            elif earlier:
                state.go_to(earlier[-1])
            else:
                state.ask(replace(state.settings, deflation="joint"))

        x, y = side_label(state.result, "x"), side_label(state.result, "y")
        hints = {
            True: f"Predicts {y} from {x}. {NO_OUTCOME if state.has_outcome else ''}",
            False: f"Links {x} with {y}.",
        }
        mode = self.bind(kit.choice({"SMSMA": False, "RBF-sPLS": True}), pick, value=lambda: state.settings.is_rbf_spls)
        return kit.stack(mode, self.bind(Text(kind="hint"), text=lambda: hints[mode.value]), gap=4)

    def _supervision(self) -> Any:
        state, model = self.state, self.state.result.model
        names, outcome = {side: side_label(state.result, side) for side in model.sides}, outcome_label(state.result)

        def slider(mu: str, label: str) -> Slider:
            def moved(value: float) -> Settings:
                return controls.with_mu(state.settings, mu, value, model.main_side)

            name, bare = f"mu_{mu}", Slider(label, 1, 0.01, symbol=f"μ {mu.upper()}", meaning=TERMS["μ"])
            return self._slider(bare, moved, lambda: getattr(state.settings, name), name)

        def share(side: Side) -> str:
            """With the balance on, it is the slider's own value."""
            return (
                "" if state.settings.balance else controls.share_text(state.scene.result, side, state.scene.component)
            )

        link = slider(
            "xy", " with ".join(names.values()) if len(names) == 2 else f"Variation in {names[model.main_side]}"
        )
        pulls = [
            self._hinted(slider(f"{side}z", f"{names[side]} with {outcome}"), hint=partial(share, side))
            for side in reversed(names)
        ]
        group = kit.stack(kit.heading("What to link (shares of 1)"), link, *pulls, gap=5)
        return self.bind(group, visible=lambda: not state.settings.is_rbf_spls)

    def _sparsity(self, block: str) -> Any:
        """In the unit in which it is set, as no one lambda gives the fit that a count of features does."""
        state, model, step = self.state, self.state.result.model, controls.lambda_step(self.state.result, block)
        side, n_features, label = model.blocks[block].side, model.blocks[block].n_features, shorten(block, 20)
        named: dict[str, Any] = {"symbol": f"λ {label}", "meaning": TERMS["sparsity"]}

        def count() -> int | None:
            return state.settings.kept(side, block, n_features)

        def moved(kind: str, value: float) -> Settings:
            return state.settings.with_sparsity(side, model.names(side), block, kind, value)

        by_count = Slider(
            label, n_features, 1, start=1, stops=controls.count_stops(n_features), prefix="keep ", **named
        )
        by_lambda = Slider(label, round(step * controls.LAMBDA_STEPS, 12), step, prefix="λ ", **named)
        self._slider(by_count, partial(moved, "keep"), lambda: count() or n_features, f"keep_{side}", block)
        self._slider(by_lambda, partial(moved, "lambda"), lambda: state.settings.of("lambda", side, block) or 0, "")
        self.bind(by_count, visible=lambda: count() is not None)
        self.bind(by_lambda, visible=lambda: count() is None)
        return self._hinted(
            by_count, by_lambda, hint=lambda: controls.kept_text(state.scene.result, block, state.scene.component)
        )
