"""How far to believe the fit."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import panel_material_ui as mui

from smsma_viz.analysis.evidence import evidence
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.tables import variables
from smsma_viz.analysis.validation import reveal
from smsma_viz.analysis.verdict import judge
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Slider, Text, TextTable, card, field, heading
from smsma_viz.ui.workbench.origin import Origin
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views import breakdown, ladder, performance
from smsma_viz.views.chart import Chart, Grid, message
from smsma_viz.views.subjects import confound_chart

MARKS = {True: "✔", False: "✘", None: "•"}
MOST_SITES, LEAST_PER_SITE = 100, 5
TEST_SIZES = {"Nobody": 0.0, "20% of the subjects": 0.2, "30% of the subjects": 0.3, "Half of the subjects": 0.5}
CONFOUNDS = "Correlation with each score (for categories, eta). Covariates are 0, as they were removed."


def site_like(result: Result) -> list[str]:
    """The clinical columns whose levels can be held out in turn: few, complete, and not what is predicted."""
    live, columns = result.live("Cross-validation"), variables(result)
    targets = [pd.DataFrame(each.values[live.problem.rows]) for each in live.cohort.targets.values()]

    def is_usable(column: pd.Series) -> bool:
        if column.isna().any() or column.nunique() > min(MOST_SITES, len(column) // LEAST_PER_SITE):
            return False
        return all(target.groupby(column.to_numpy()).nunique().max().min() > 1 for target in targets)

    return [name for name in columns if name in live.cohort.clinical and is_usable(columns[name])]


class Runner(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        sites = {f"Each {name} in turn": name for name in site_like(state.result)}
        self._options = {
            "n_permutations": field(mui.Select, "Permutations", 130, options=[199, 999, 4999], value=999),
            "n_bootstraps": field(mui.Select, "Bootstraps", 120, options=[50, 200, 1000], value=200),
            "repeats": field(mui.Select, "Repeats of the folds", 150, options=[1, 5, 10]),
            "by": field(mui.Select, "Hold out", 220, options={"A tenth at a time": ""} | sites),
            "seed": field(mui.IntInput, "Seed", 110, value=0, start=0),
        }
        run = kit.button("Run the tests", self.start, "contained")
        self.bind(run, disabled=lambda: state.jobs.is_running("evidence") and not state.is_outdated("evidence"))
        origin = self.add(Origin(state, "evidence", "The latest tests were run"))
        self.layout = kit.stack(kit.toolbar(run, *self._options.values()), origin, gap=4)

    def start(self) -> None:
        options = {name: widget.value for name, widget in self._options.items() if widget.value}
        self.state.examine("evidence", lambda result, progress: evidence(result, **options, progress=progress))


class SetAsideCard(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        table = self.draw(
            TextTable("test-set"),
            lambda: (state.result, state.result.findings.test),
            lambda result, test: test and performance.predictor_grid(result, test),
        )
        hint = "Moving sliders is model selection. Set a test set aside first, and reveal it once, at the end."
        self.layout = card(heading("Test set", hint), *(self._actions() if state.study else ()), table, basis=380)

    def _actions(self) -> list[Any]:
        state, first = self.state, self.state.fitter.request.test_size
        options = TEST_SIZES if first in TEST_SIZES.values() else TEST_SIZES | {f"{first:.0%}": first}
        size = field(mui.Select, "Set aside", 210, options=options)
        self.bind(size, state.set_aside, value=lambda: state.fitter.request.test_size)
        button = kit.button("Reveal", self._reveal, "outlined", size="small")
        self.bind(button, disabled=lambda: not state.result.about.n_set_aside or state.result.findings.test is not None)
        return [kit.toolbar(size, button), self.add(Origin(state, "reveal", "A test set was revealed"))]

    def _reveal(self) -> None:
        self.state.examine("reveal", lambda result, _: reveal(result))


class EvidencePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        result, is_live = state.result, state.study is not None
        self._headline, self._claims = Text(kind="headline", css_classes=["verdict"]), Text()
        self._roc = Canvas(290, "baselines")
        self._confusion, self._predictors, self._links = TextTable("confusion"), TextTable(), TextTable()
        self._no_baselines = Text("Run the tests to add the simpler predictors, and what each modality adds.", "hint")
        cutoff = self.bind(Slider("Call a case from a probability of", 0.95, 0.05, 0.05, value=0.5), state.changed)
        self.follow(lambda: (state.result, evaluation_of(state.result), round(cutoff.value, 2)), self._show)
        calls = [cutoff, self._confusion] if state.has_diagnosis else []
        for title in performance.further(result, performance.FURTHER_GRIDS):
            calls += [heading(title), self._further(TextTable("further"), performance.FURTHER_GRIDS, title, None)]
        predictors = card(
            heading("Against simpler predictors"), self._predictors, self._no_baselines, *calls, basis=430
        )
        charts = [
            card(
                heading(title),
                self._further(Canvas(290, "calibration"), performance.FURTHER_CHARTS, title, self._waiting()),
                basis=300,
            )
            for title in performance.further(result, performance.FURTHER_CHARTS)
        ]
        confounds = self.draw(Canvas(270, "confounds"), lambda: (state.result,) if is_live else None, confound_chart)
        others = card(heading("What else the scores follow", CONFOUNDS), confounds, basis=640, grow=3)
        roc = card(heading(performance.title(result)), self._roc, basis=380)
        test_set = self.add(SetAsideCard(state)) if is_live or result.findings.test else None
        self.layout = kit.page(
            card(self._headline, self._claims, self.add(Runner(state)) if is_live else None),
            self._added_value(),
            [roc, predictors if result.summed_components else None],
            [self._breakdown(title, *each) for title, each in breakdown.GRIDS.items()],
            [card(heading("By component"), self._links, basis=560), test_set],
            [*charts, others if is_live else None],
        )

    def refresh(self) -> None:
        super().refresh()
        verdict = judge(self.state.result)
        self._headline.text = verdict.headline
        self._claims.text = "\n".join(f"{MARKS[claim.holds]} {claim.text}" for claim in verdict.claims)
        self._links.show(performance.link_grid(self.state.result))

    def _added_value(self) -> Any:
        def latest() -> tuple[Result, Evaluation | None]:
            return self.state.result, self.state.result.findings.compared

        table = self.draw(TextTable("ladder"), latest, ladder.ladder_grid)
        added = card(heading(ladder.TITLE, ladder.HINT), table)
        return self.bind(added, visible=lambda: ladder.ladder_grid(*latest()) is not None)

    def _breakdown(self, title: str, hint: str, view: Callable[[Evaluation], Grid | None]) -> Any:
        def grid(evaluation: Evaluation | None) -> Grid | None:
            return view(evaluation) if evaluation else None

        table = self.draw(TextTable("breakdown"), lambda: (evaluation_of(self.state.result),), grid)
        shown = card(heading(title, hint), table, basis=430)
        return self.bind(shown, visible=lambda: grid(evaluation_of(self.state.result)) is not None)

    def _waiting(self) -> Chart:
        return message("Cross-validating…" if self.state.study else "Not saved with this result.")

    def _further(self, pane: Any, table: dict, title: str, waiting: Chart | None) -> Any:
        def view(result: Result, evaluation: Evaluation | None) -> Any:
            return (evaluation and performance.further(result, table)[title](evaluation)) or waiting

        return self.draw(pane, lambda: (self.state.result, evaluation_of(self.state.result)), view)

    def _show(self, result: Result, evaluation: Evaluation | None, cutoff: float) -> None:
        curve = evaluation.model.curves.get(result.model.main_side) if evaluation else None
        self._roc.show(performance.headline_chart(result, evaluation, True, cutoff) if evaluation else self._waiting())
        self._predictors.show(performance.predictor_grid(result, evaluation) if evaluation else None)
        self._no_baselines.visible = self.state.study is not None and not (evaluation and evaluation.baselines)
        self._confusion.show(performance.confusion_grid(result, curve, cutoff) if curve else None)
