"""New people: one patient's scans, or a second cohort."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import panel_material_ui as mui

from smsma_viz.analysis.prediction import Scored
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.validation import assess, can_assess
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress
from smsma_viz.figures.files import csv_text
from smsma_viz.modalities.volumes.images import Images
from smsma_viz.study.config import confine
from smsma_viz.study.study import Study
from smsma_viz.ui import look, parts
from smsma_viz.ui.brain import Films
from smsma_viz.ui.canvas import Canvas
from smsma_viz.ui.elements import Table, Text
from smsma_viz.ui.pages.export import download
from smsma_viz.ui.state import State
from smsma_viz.ui.view import View
from smsma_viz.views import patient, performance
from smsma_viz.views.brain import BrainMap
from smsma_viz.views.chart import Grid, message, number

PATIENT = "patient"


def _width(label: str) -> int:
    return min(max(130, 8 * len(label) + 40), 320)


class Sources(View):
    """Asks for files under the data folder, and hands on a way to open them."""

    def __init__(self, state: State, root: Path, on_study: Callable[[Callable[[], Study]], None]) -> None:
        super().__init__(state)
        result, self._root = state.result, root
        self._scans = {
            block: parts.field(mui.TextInput, f"{block} image file", 250) for block in result.blocks("images")
        }
        levels = result.covariate_space.levels if result.covariate_space else {}
        self._covariates = {
            name: parts.field(
                mui.Select, name, _width(name), options={"Choose…": ""} | {level: level for level in levels[name]}
            )
            if name in levels
            else parts.field(mui.TextInput, name, _width(name))
            for name in result.about.covariates
        }
        self._file = parts.field(mui.TextInput, "Their study.toml", 320)
        one = parts.card(
            Text("One patient", "title"),
            Text("Scans prepared like the study's, by their paths in the data folder. One is enough.", "hint"),
            parts.toolbar(
                *self._scans.values(),
                *self._covariates.values(),
                look.button("Score the patient", lambda: on_study(self._one), "contained", size="small"),
            ),
            basis=560,
        )
        many = parts.card(
            Text("A second cohort", "title"),
            Text("With blocks named as here: images, genotypes or tables. A diagnosis validates the model.", "hint"),
            parts.toolbar(
                self._file, look.button("Score the cohort", lambda: on_study(self._many), "contained", size="small")
            ),
            basis=380,
        )
        self.layout = parts.cards(*[one] * bool(self._scans), many)

    def _path(self, text: str) -> Path:
        confine([path := self._root / text.strip().strip("\"'")], self._root)
        return path

    def _one(self) -> Study:
        scans = {
            block: Images(self._path(each.value), subjects=[PATIENT])
            for block, each in self._scans.items()
            if each.value.strip()
        }
        if not scans:
            raise InputError("Give the path of at least one image.")
        confine([path for scan in scans.values() for path in scan.files()], self._root)
        values = {name: widget.value.strip() for name, widget in self._covariates.items()}
        if empty := [name for name, value in values.items() if not value]:
            raise InputError(f"The model adjusts for {listing(empty)}: fill that in too.")
        return Study(y=scans, clinical=pd.DataFrame(values, [PATIENT]) if values else None)

    def _many(self) -> Study:
        if not self._file.value.strip():
            raise InputError("Give the path of a study.toml. The Data page can write one.")
        return Study.from_toml(self._path(self._file.value), self._root)


class PatientPage(View):
    def __init__(self, state: State, root: Path) -> None:
        super().__init__(state)
        self._people: Scored | None = None
        self._scored: Scored
        self._maps: dict[str, BrainMap] = {}
        self._who = self.on(parts.field(mui.Select, "Person", 220, options=[PATIENT]), lambda _: state.changed())
        self._headline, self._account = (
            parts.filler(Text(kind="headline", css_classes=["probability"]), 260),
            Text(kind="hint"),
        )
        self._validation, self._position, self._drivers = (
            Table(css_classes=["validation"]),
            Canvas(260, "position"),
            Canvas(260, "drivers"),
        )
        table = download("Scores (CSV)", "predictions.csv", lambda: csv_text(self._scored.table()).encode(), state)
        self._details = parts.page(
            parts.cards(
                parts.card(Text("Among cases and controls", "title"), self._position.pane),
                parts.card(Text("What drives the score", "title"), self._drivers.pane),
            ),
            self.add(Films(state, lambda: self._maps)),
        )
        self._found = parts.page(
            parts.cards(parts.card(parts.toolbar(self._who, self._headline, table), self._account, self._validation)),
            self._details,
        )
        sources = self.add(Sources(state, root, self._load))
        self.layout = parts.page(
            Text(patient.RESEARCH_ONLY, "warning"), sources, self.add(parts.JobBar(state, "patients")), self._found
        )

    def _load(self, open_study: Callable[[], Study]) -> None:
        def work(progress: Progress) -> None:
            self._people = Scored.of(self.state.result, open_study(), progress)

        self._people = None  # Nobody's score may linger beside another's files.
        self.state.start("patients", work)
        self.state.changed()

    def refresh(self) -> None:
        people, result = self._people, self.state.result
        if people and self.is_new("cohort", people, result, id(result.findings.test)):
            self._scored = Scored(result, people.cohort, np.arange(len(people.cohort.subjects)))
        self._found.visible = has_people = bool(people and self._scored.subjects)
        if has_people and self.is_new("scored", scored := self._scored):
            self.sync(
                self._who,
                options=scored.subjects,
                value=self._who.value if self._who.value in scored.subjects else scored.subjects[0],
            )
            self._account.text = " ".join(scored.account())
            self._validation.show(
                performance.predictor_grid(result, assess(scored)) if can_assess(scored) else Grid([], [])
            )
        if has_people and self.is_new("person", self._scored, self._who.value, id(result.findings.evaluation)):
            self._show(result, self._who.value)
        super().refresh()

    def _show(self, result: Result, subject: str) -> None:
        scored, evaluation = self._scored, result.findings.evaluation
        self._details.visible = "diagnosis" in result.summed_components
        if not self._details.visible:
            outcome = scored.table().loc[subject].get("outcome")
            self._headline.text = (
                "Scored." if outcome is None else f"Predicted {result.about.outcome_name}: {number(outcome)}"
            )
            return
        found = scored.contributions(subject)
        self._headline.text = f"Probability of {result.about.case_name}: {min(max(found.probability, 0.01), 0.99):.0%}"
        curve = evaluation.model.curves.get(scored.main_side) if evaluation else None
        self._position.show(
            patient.position(result, curve, found.probability) if curve else message("This needs the ROC.")
        )
        self._drivers.show(patient.drivers(result, found))
        self._maps = patient.maps(result, found)
