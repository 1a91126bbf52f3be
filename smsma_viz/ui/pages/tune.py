"""Automatic tuning, and a landscape to tune by eye."""

from itertools import product

import numpy as np
import pandas as pd
import panel_material_ui as mui

from smsma_viz.analysis.sweeps import at_mu, at_sparsity, sweep
from smsma_viz.analysis.tuning import tune
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.criteria import LABELS
from smsma_viz.evaluation.tuning import Searched
from smsma_viz.model.settings import Settings
from smsma_viz.ui import look, parts
from smsma_viz.ui.canvas import Canvas
from smsma_viz.ui.elements import Text
from smsma_viz.ui.pages import exploratory
from smsma_viz.ui.state import State
from smsma_viz.ui.view import View
from smsma_viz.views.subjects import heatmap, tints

MUS = (0.0, 0.2, 0.5, 0.8, 0.95)
FACTORS = {"3 times": 3.0, "the default": 1.0, "a third": 1 / 3, "a tenth": 0.1}


class Tuner(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result = state.result
        possible = {
            "q2": len(result.model.sides) == 2,
            "auc": "diagnosis" in result.summed_components,
            "outcome_r": result.model.outcome is not None,
        }
        options = {label: name for name, label in LABELS.items() if possible.get(name, True)}
        self._criterion = parts.field(
            mui.Select,
            "Choose by",
            320,
            options=options,
            value="q2" if result.settings.is_rbf_spls and possible["q2"] else "bic",
        )
        self._button = look.button("Tune", self._start, "contained")
        self._bar, self._outcome, self._plots = parts.JobBar(state, "tune"), Text(), look.row()
        self._searched: Searched | None = result.findings.tuning
        hint = (
            "Searches each λ and the number of components, up to the slider's; by AUC or the outcome, μ too. "
            "Of settings that noise cannot tell apart it takes the sparsest, and moves the sliders there."
        )
        self.layout = parts.card(
            Text("Tune automatically", "title"),
            Text(hint, "hint"),
            parts.toolbar(self._criterion, self._button),
            self.add(self._bar),
            self._outcome,
            self._plots,
        )

    def _start(self) -> None:
        state, criterion, settings = self.state, self._criterion.value, self.state.settings

        def work(progress: Progress) -> None:
            study = state.first.live("Tuning").study
            tuned = tune(study, criterion, settings=settings, test_size=state.test_size, progress=progress)
            progress("Done", 1, 1)
            self._searched = tuned.findings.tuning
            state.show(tuned)

        state.start("tune", work)

    def refresh(self) -> None:
        super().refresh()
        self.sync(self._button, disabled=self._bar.running)
        if (searched := self._searched) and self.is_new("plots", id(searched)):
            self._drawn = searched  # Held, so that no other takes its id.
            self._outcome.text = (
                f"The choice, from {len(searched.trials)} trials, is at the dotted line: "
                f"{LABELS[searched.search.criterion]} "
                f"{searched.value:.4g}. That figure flatters it; the ROC on the Overview tunes again inside every fold."
            )
            plots = []
            for title, chart in exploratory.criterion_curves(searched).items():
                (pane := exploratory.pane()).object = chart
                plots.append(look.stack(Text(title, "title"), pane, gap=0, styles=look.share(250)))
            self._plots.objects = plots


class Landscape(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._is_auc = "diagnosis" in state.result.summed_components
        self._values = np.full((len(FACTORS), len(MUS)), np.nan)
        self._canvas, self._origin = Canvas(260, "landscape"), state.result
        self._canvas.on_click(self._click)
        hint = Text("Click a cell to set the sliders. The best cell is partly luck: confirm it on a test set.", "hint")
        self.layout = parts.card(
            Text(f"Landscape: held-out {'AUC' if self._is_auc else 'correlation with the outcome'}", "title"),
            parts.toolbar(
                look.button("Fill in the landscape", self._start, "outlined", size="small"), parts.filler(hint)
            ),
            self.add(parts.JobBar(state, "landscape")),
            self._canvas.pane,
        )

    def _settings(self, row: int, column: int) -> Settings:
        return at_sparsity(self._origin, at_mu(self._origin, MUS[column]), list(FACTORS.values())[row])

    def _start(self) -> None:
        self._origin = result = self.state.result
        self._values = values = np.full(self._values.shape, np.nan)
        cells = sorted(product(*map(range, values.shape)), key=lambda cell: cell[0] == 0)  # the slowest row last
        candidates = [self._settings(*cell) for cell in cells]

        def work(progress: Progress) -> None:
            for cell, found in zip(
                cells, sweep(result, candidates, "Cross-validating each cell", progress), strict=True
            ):
                values[cell] = (found.auc if self._is_auc else found.outcome_r)[result.model.main_side]

        self.state.start("landscape", work)

    def _click(self, x: float, y: float) -> None:
        if 0 <= x < len(MUS) and 0 < y <= len(FACTORS):
            self.state.ask(self._settings(int(len(FACTORS) - y), int(x)))

    def refresh(self) -> None:
        super().refresh()
        values = self._values.copy()
        if self.is_new("cells", values.tobytes()):
            above_chance = 2 * values - 1 if self._is_auc else values
            table = pd.DataFrame(values, list(FACTORS), [f"{mu:g}" for mu in MUS])
            side = self._origin.model.main_side.upper()
            self._canvas.show(heatmap(table, tints(above_chance * np.abs(above_chance)), f"μ {side}Z", "Features kept"))


class TunePage(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        views = [Tuner(state), *([Landscape(state)] if state.result.model.outcome else [])]
        self.layout = parts.page(*(parts.cards(self.add(view)) for view in views))
