"""Automatic tuning, and a landscape to tune by eye."""

import numpy as np
import pandas as pd
import panel_material_ui as mui

from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.sweeps import at_mu, at_sparsity
from smsma_viz.analysis.tuning import criterion_profiles
from smsma_viz.evaluation.criteria import LABELS, PREDICTIVE
from smsma_viz.evaluation.tuning import Searched
from smsma_viz.model.settings import Settings
from smsma_viz.targets.registry import KINDS
from smsma_viz.targets.target import Metrics
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, HoloViewsPane, Part, Text, card, field, heading
from smsma_viz.ui.workbench.origin import Origin
from smsma_viz.ui.workbench.state import State
from smsma_viz.ui.workbench.work import Sweep, Tuning
from smsma_viz.views.chart import Chart
from smsma_viz.views.exploratory import profile
from smsma_viz.views.naming import outcome_label, side_label
from smsma_viz.views.subjects import heatmap, tints

MUS = (0.0, 0.2, 0.5, 0.8, 0.95)
FACTORS = {"3 times": 3.0, "the usual": 1.0, "a third": 1 / 3, "a tenth": 0.1}
CELLS = sorted(np.ndindex(len(FACTORS), len(MUS)), key=lambda cell: cell[0] == 0)  # the slowest row last


def cell_settings(result: Result) -> list[Settings]:
    return [at_sparsity(result, at_mu(result, MUS[column]), list(FACTORS.values())[row]) for row, column in CELLS]


class Tuner(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result = state.result
        kinds = [readout.kind for readout in result.readouts().values()]
        possible = {name: target.readout.kind in kinds for name, target in PREDICTIVE.items()}
        possible["q2"] = len(result.model.sides) == 2
        options = {label: name for name, label in LABELS.items() if possible.get(name, True)}
        self._criterion = field(mui.Select, "Choose by", 320, options={"What suits this study": ""} | options, value="")
        self._outcome, self._plots = Text(), kit.row()
        self.follow(lambda: (self._searched(),), self._show)
        button = self.bind(kit.button("Tune", self.start, "contained"), disabled=lambda: state.jobs.is_running("tune"))
        hint = (
            "Searches each λ and the number of components, up to the slider's; by AUC or the outcome, μ too. "
            "Of settings that noise cannot tell apart it takes the sparsest, and moves the sliders there."
        )
        self.found = kit.stack(self._outcome, self._plots, gap=6)
        origin = self.add(Origin(state, "tune", "This search was made", self.found))
        actions = kit.toolbar(self._criterion, button) if state.study else None
        self.layout = card(heading("Tune automatically", hint), actions, origin, self.found)

    def start(self) -> None:
        self.state.start("tune", Tuning(self._criterion.value or None))

    def _searched(self) -> Searched | None:
        work = self.state.works.get("tune")
        return work.result.findings.tuning if work and work.result else None

    def _show(self, searched: Searched | None) -> None:
        self.found.visible = searched is not None
        if searched is None:
            return
        self._outcome.text = (
            f"The choice, from {len(searched.trials)} trials, is at the dotted line: "
            f"{LABELS[searched.search.criterion]} "
            f"{searched.value:.4g}. That figure flatters it: the held-out figures of these very settings "
            "tune again inside every fold."
        )
        plots = []
        for title, trials in criterion_profiles(searched).items():
            pane = HoloViewsPane(200)
            pane.show(profile(searched, trials))
            plots.append(kit.filler(kit.stack(heading(title), pane, gap=0), 250))
        self._plots.objects = plots


class Landscape(Part[State]):
    def __init__(self, state: State, metrics: type[Metrics]) -> None:
        super().__init__(state)
        self._chance = metrics.chance
        self.canvas = self.draw(Canvas(260, "landscape"), lambda: (state.swept("landscape"),), self._chart)
        self.canvas.on_click(self._click)
        self.found = kit.stack(self.canvas)
        title = heading(f"Landscape: held-out {metrics.heading}")
        button = kit.button("Fill in the landscape", self.start, "outlined", size="small")
        hint = Text("Click a cell to set the sliders. The best cell is partly luck: confirm it on a test set.", "hint")
        origin = self.add(Origin(state, "landscape", "The landscape was filled in", self.found))
        self.layout = card(title, kit.toolbar(button, kit.filler(hint)), origin, self.found)

    def start(self) -> None:
        self.state.start("landscape", Sweep(cell_settings, "Cross-validating each cell"))

    def _click(self, x: float, y: float) -> None:
        if (cell := (int(np.floor(len(FACTORS) - y)), int(np.floor(x)))) in CELLS:
            self.state.ask(cell_settings(self.state.result)[CELLS.index(cell)])

    def _chart(self, found: tuple[Evaluation, ...]) -> Chart:
        values, side = np.full((len(FACTORS), len(MUS)), np.nan), self.state.result.model.main_side
        for cell, evaluation in zip(CELLS, found, strict=False):
            values[cell] = evaluation.model.headline[side].estimate.value
        above_chance = (values - self._chance) / (1 - self._chance)
        table = pd.DataFrame(values, list(FACTORS), [f"{mu:g}" for mu in MUS])
        pull = f"{side_label(self.state.result, side)} with {outcome_label(self.state.result)} (μ)"
        return heatmap(table, tints(above_chance * np.abs(above_chance)), pull, "Features kept")


class TunePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        headline = state.result.headline
        landscape = self.add(Landscape(state, KINDS[headline.kind].metrics)) if headline and state.study else None
        self.layout = kit.page(self.add(Tuner(state)), landscape)
