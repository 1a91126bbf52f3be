"""New people: one patient's scans, or a second cohort."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import panel_material_ui as mui

from smsma_viz.analysis.prediction import Scored
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.validation import assess, can_assess
from smsma_viz.core.confinement import confine
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress
from smsma_viz.figures.files import csv_text
from smsma_viz.modalities.volumes.images import Images
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, JobBar, Part, Text, TextTable, card, field, heading
from smsma_viz.ui.workbench.maps import Films
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views import patient, performance
from smsma_viz.views.brain import BrainMap
from smsma_viz.views.chart import message, number

PATIENT = "patient"


def _covariate(name: str, levels: Sequence[str] | None, nothing: str) -> Any:
    width = min(max(130, 8 * len(name) + 40), 320)
    if levels is None:
        return field(mui.TextInput, name, width)
    return field(mui.Select, name, width, options={nothing: ""} | {level: level for level in levels})


class NewPeople(Part[State]):
    """Asks for files under the data folder, and hands on a way to open them."""

    def __init__(self, state: State, root: Path, on_study: Callable[[Callable[[], Study]], None]) -> None:
        super().__init__(state)
        self._root, self._file = root, field(mui.TextInput, "Their study.toml", 320)
        self._scans = {block: field(mui.TextInput, f"{block} image file", 250) for block in state.images}
        self._needed = space.stated if (space := state.result.covariate_space) else []
        levels = {name: space.levels.get(name) for name in self._needed} if space else {}
        sites = {name: list(filter(None, values)) for name, values in space.sites.items()} if space else {}
        self._covariates = {name: _covariate(name, known, "Choose…") for name, known in levels.items()}
        self._covariates |= {name: _covariate(name, known, "Another, or unknown") for name, known in sites.items()}
        score_one = kit.button("Score the patient", lambda: on_study(self._one), "contained", size="small")
        score_many = kit.button("Score the cohort", lambda: on_study(self._many), "contained", size="small")
        hint = "Scans prepared like the study's, by their paths in the data folder. One is enough."
        fields = kit.toolbar(*self._scans.values(), *self._covariates.values(), score_one)
        one = card(heading("One patient", hint), fields, basis=560) if state.images else None
        hint = "With blocks named as here: images, genotypes or tables. A diagnosis validates the model."
        self.layout = [one, card(heading("A second cohort", hint), kit.toolbar(self._file, score_many), basis=380)]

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
        values = {name: widget.value.strip() for name, widget in self._covariates.items() if widget.value.strip()}
        if empty := [name for name in self._needed if name not in values]:
            raise InputError(f"The model adjusts for {listing(empty)}: fill that in too.")
        return Study(y=scans, clinical=pd.DataFrame(values, [PATIENT]) if values else None)

    def _many(self) -> Study:
        if not self._file.value.strip():
            raise InputError("Give the path of a study.toml. The Data page can write one.")
        return Study.from_toml(self._path(self._file.value), self._root)


class PatientPage(Part[State]):
    def __init__(self, state: State, root: Path) -> None:
        super().__init__(state)
        self._people: Scored | None = None
        self._scored: Scored | None = None
        self._scored_by = state.result
        self._maps: dict[str, BrainMap] = {}
        self._who = self.bind(field(mui.Select, "Person", 220, options=[PATIENT]), state.changed)
        self._headline = kit.filler(Text(kind="headline", css_classes=["probability"]), 260)
        self._refusal, self._account = Text(kind="warning"), Text(kind="hint")
        self._validation = TextTable("validation")
        self._position, self._drivers = Canvas(260, "position"), Canvas(260, "drivers")
        self.follow(lambda: (self._people, state.result, state.result.findings.test), self._score)
        self.follow(lambda: (self._scored, self._who.value, evaluation_of(self._scored_by)), self._show)
        among = card(heading("Among cases and controls"), self._position, basis=420)
        drivers = card(heading("What drives the score"), self._drivers, basis=420)
        self._details = kit.page([among, drivers], self.add(Films(state, lambda: self._maps)))
        table = kit.download("Scores (CSV)", "predictions.csv", self._csv, state.fail)
        summary = card(kit.toolbar(self._who, self._headline, table), self._refusal, self._account, self._validation)
        self.layout = kit.page(
            Text(patient.RESEARCH_ONLY, "warning"),
            self.add(NewPeople(state, root, self._load)),
            self.add(JobBar(state, "patients")),
            self.bind(kit.page(summary, self._details), visible=lambda: self._scored is not None),
        )

    def _csv(self) -> bytes:
        return csv_text(self._scored.table()).encode() if self._scored else b""

    def _load(self, open_study: Callable[[], Study]) -> None:
        def work(progress: Progress) -> None:
            self._people = Scored.of(self.state.result, open_study(), progress)

        self._people = None  # Nobody's score may linger beside another's files.
        self.state.jobs.start("patients", work)

    def _score(self, people: Scored | None, result: Result, _test: object) -> None:
        scored = people and Scored(result, people.cohort, np.arange(len(people.cohort.subjects)))
        self._scored, self._scored_by = scored if scored and scored.subjects else None, result
        if scored := self._scored:
            chosen = self._who.value if self._who.value in scored.subjects else scored.subjects[0]
            self.sync(self._who, options=scored.subjects, value=chosen)
            self._account.text = " ".join(scored.account())
            self._validation.show(performance.predictor_grid(result, assess(scored)) if can_assess(scored) else None)

    def _show(self, scored: Scored | None, subject: str, evaluation: Evaluation | None) -> None:
        if scored is None:
            return
        result = self._scored_by
        self._refusal.text = scored.refused.get(subject, "")
        self._details.visible = self.state.has_diagnosis and subject not in scored.refused
        if subject in scored.refused:
            self._headline.text = "No score"
            return
        if not self.state.has_diagnosis:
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
