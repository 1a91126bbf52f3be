"""Automatic tuning, and a landscape to tune by eye."""

import numpy as np
import pandas as pd
import panel_material_ui as mui

from smsma_viz.analysis.sweeps import at_mu, at_sparsity, sweep
from smsma_viz.analysis.tuning import criterion_profiles, tune
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.criteria import LABELS, PREDICTIVE
from smsma_viz.evaluation.tuning import Searched
from smsma_viz.model.settings import Settings
from smsma_viz.targets.registry import KINDS
from smsma_viz.targets.target import Metrics
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, HoloViewsPane, JobBar, Part, Text, card, field, heading
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import Chart
from smsma_viz.views.exploratory import profile
from smsma_viz.views.subjects import heatmap, tints

MUS = (0.0, 0.2, 0.5, 0.8, 0.95)
FACTORS = {"3 times": 3.0, "the default": 1.0, "a third": 1 / 3, "a tenth": 0.1}


class Tuner(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result = state.result
        kinds = [readout.kind for readout in result.readouts().values()]
        possible = {name: target.readout.kind in kinds for name, target in PREDICTIVE.items()}
        possible["q2"] = len(result.model.sides) == 2
        options = {label: name for name, label in LABELS.items() if possible.get(name, True)}
        usual = "q2" if result.settings.is_rbf_spls and possible["q2"] else "bic"
        self._criterion = field(mui.Select, "Choose by", 320, options=options, value=usual)
        self._searched, self._outcome, self._plots = result.findings.tuning, Text(), kit.row()
        self.follow(lambda: (self._searched,) if self._searched else None, self._show)
        button = self.bind(kit.button("Tune", self._start, "contained"), disabled=lambda: state.jobs.is_running("tune"))
        hint = (
            "Searches each λ and the number of components, up to the slider's; by AUC or the outcome, μ too. "
            "Of settings that noise cannot tell apart it takes the sparsest, and moves the sliders there."
        )
        title, bar = heading("Tune automatically", hint), self.add(JobBar(state, "tune"))
        self.layout = card(title, kit.toolbar(self._criterion, button), bar, self._outcome, self._plots)

    def _start(self) -> None:
        state, criterion, asked = self.state, self._criterion.value, self.state.fitter.request

        def work(progress: Progress) -> None:
            study = state.result.live("Tuning").study
            tuned = tune(study, criterion, settings=asked.settings, test_size=asked.test_size, progress=progress)
            progress("Done", 1, 1)
            self._searched = tuned.findings.tuning
            state.show(tuned)

        state.jobs.start("tune", work)

    def _show(self, searched: Searched) -> None:
        self._outcome.text = (
            f"The choice, from {len(searched.trials)} trials, is at the dotted line: "
            f"{LABELS[searched.search.criterion]} "
            f"{searched.value:.4g}. That figure flatters it; the ROC on the Overview tunes again inside every fold."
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
        self._chance, self._origin = metrics.chance, state.result
        self._values: dict[tuple[int, int], float] = {}
        canvas = self.draw(Canvas(260, "landscape"), lambda: (list(self._values.items()),), self._chart)
        canvas.on_click(self._click)
        title = heading(f"Landscape: held-out {metrics.heading}")
        button = kit.button("Fill in the landscape", self._start, "outlined", size="small")
        hint = Text("Click a cell to set the sliders. The best cell is partly luck: confirm it on a test set.", "hint")
        self.layout = card(title, kit.toolbar(button, kit.filler(hint)), self.add(JobBar(state, "landscape")), canvas)

    def _settings(self, row: int, column: int) -> Settings:
        return at_sparsity(self._origin, at_mu(self._origin, MUS[column]), list(FACTORS.values())[row])

    def _start(self) -> None:
        self._origin = result = self.state.result
        self._values = values = dict[tuple[int, int], float]()
        cells = sorted(np.ndindex(len(FACTORS), len(MUS)), key=lambda cell: cell[0] == 0)  # the slowest row last
        candidates = [self._settings(*cell) for cell in cells]

        def work(progress: Progress) -> None:
            evaluations = sweep(result, candidates, "Cross-validating each cell", progress)
            for (row, column), found in zip(cells, evaluations, strict=True):
                values[row, column] = found.model.headline[result.model.main_side].estimate.value

        self.state.jobs.start("landscape", work)

    def _click(self, x: float, y: float) -> None:
        if 0 <= x < len(MUS) and 0 < y <= len(FACTORS):
            self.state.ask(self._settings(int(len(FACTORS) - y), int(x)))

    def _chart(self, cells: list[tuple[tuple[int, int], float]]) -> Chart:
        values = np.full((len(FACTORS), len(MUS)), np.nan)
        for cell, value in cells:
            values[cell] = value
        above_chance = (values - self._chance) / (1 - self._chance)
        table, side = pd.DataFrame(values, list(FACTORS), [f"{mu:g}" for mu in MUS]), self._origin.model.main_side
        return heatmap(table, tints(above_chance * np.abs(above_chance)), f"μ {side.upper()}Z", "Features kept")


class TunePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        headline = state.result.headline
        landscape = self.add(Landscape(state, KINDS[headline.kind].metrics)) if headline else None
        self.layout = kit.page(self.add(Tuner(state)), landscape)
