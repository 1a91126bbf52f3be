"""New people: one patient's scans, or a second cohort."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as mui

from smsma_viz.analysis.prediction import Scored
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.validation import assess, can_assess
from smsma_viz.core.confinement import confine
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress
from smsma_viz.figures.files import csv_text
from smsma_viz.modalities.registry import finder_type, key_of, source_type
from smsma_viz.study.study import Study
from smsma_viz.targets.continuous import LeastSquares
from smsma_viz.targets.logistic import Logistic
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, JobBar, Part, Text, TextTable, card, field, heading
from smsma_viz.ui.kit.jobs import Job
from smsma_viz.ui.setup.form import as_number
from smsma_viz.ui.setup.uploads import Uploads
from smsma_viz.ui.workbench.chooser import BESIDE_A_FIELD, FileChooser
from smsma_viz.ui.workbench.maps import Films
from smsma_viz.ui.workbench.state import State, evaluation_of
from smsma_viz.views import patient, performance
from smsma_viz.views.brain import BrainMap, Position
from smsma_viz.views.chart import shorten

PATIENT, JOB = "patient", "patients"


def _covariate(name: str, levels: Sequence[str] | None, nothing: str) -> Any:
    width = min(max(130, 8 * len(name) + 40), 320)
    if levels is None:
        return field(mui.TextInput, name, width)
    return field(mui.Select, name, width, options={nothing: ""} | {level: level for level in levels})


class NewPeople(Part[State]):
    """Asks for files, and hands on a way to open them. Any change to what was given calls `on_change`."""

    def __init__(
        self, state: State, root: Path, on_study: Callable[[Callable[[], Study]], None], on_change: Callable[[], None]
    ) -> None:
        super().__init__(state)
        self._root, self.uploads = root, Uploads()
        if kit.is_served():
            pn.state.on_session_destroyed(lambda _: self.uploads.release())
        self._file = FileChooser(state, "Their study.toml", root, (".toml",), on_change)
        self._spaces = {block: state.result.space(block) for block in state.images}
        finders = {block: finder_type(key_of(space.kind)) for block, space in self._spaces.items()}
        self._scans = {
            block: FileChooser(
                state, f"{block} {finder.noun}", root, finder.endings + finder.shared_endings, on_change, self.uploads
            )
            for block, finder in finders.items()
        }
        self._needed = space.stated if (space := state.result.covariate_space) else []
        levels = {name: space.levels.get(name) for name in self._needed} if space else {}
        sites = {name: list(filter(None, values)) for name, values in space.sites.items()} if space else {}
        self._covariates = {name: _covariate(name, known, "Choose…") for name, known in levels.items()}
        self._covariates |= {name: _covariate(name, known, "Another, or unknown") for name, known in sites.items()}
        for widget in self._covariates.values():
            widget.param.watch(lambda _: on_change(), "value")
        score_one = kit.button("Score the patient", lambda: on_study(self._one), "contained", **BESIDE_A_FIELD)
        clear = kit.button("Clear", self._clear, **BESIDE_A_FIELD)
        score_many = kit.button("Score the cohort", lambda: on_study(self._many), "contained", **BESIDE_A_FIELD)
        hint = "Scans prepared like the study's. One is enough."
        scans = kit.row(*(kit.filler(each.layout, 420) for each in self._scans.values()))
        rest = kit.row(*self._covariates.values(), score_one, clear, gap=8)
        one = card(heading("One patient", hint), scans, rest, basis=560, grow=2) if state.images else None
        hint = "Set up on the Data page, with its modalities named as here. A diagnosis validates the model."
        self.layout = [one, card(heading("A second cohort", hint), self._file.layout, score_many, basis=320)]

    def _clear(self) -> None:
        for widget in [*self._covariates.values(), *(each.field for each in self._scans.values())]:
            widget.value = ""

    def _one(self) -> Study:
        paths = {block: each.path() for block, each in self._scans.items()}
        scans = {
            block: source_type(key_of(space.kind)).of_one(path, PATIENT, space)
            for block, space in self._spaces.items()
            if (path := paths[block])
        }
        if not scans:
            raise InputError("Browse for at least one image, or upload it.")
        private = self.uploads.folder
        confine([path for scan in scans.values() for path in scan.files() if path.parent != private], self._root)
        values = {name: widget.value.strip() for name, widget in self._covariates.items() if widget.value.strip()}
        known = {*values, *(name for scan in scans.values() for name in scan.covariates())}
        if empty := [name for name in self._needed if name not in known]:
            raise InputError(f"The model adjusts for {listing(empty)}: fill that in too.")
        return Study(y=scans, clinical=pd.DataFrame(values, [PATIENT]) if values else None)

    def _many(self) -> Study:
        if (path := self._file.path()) is None:
            raise InputError("Browse for their study.toml. The Data page can write one.")
        return Study.from_toml(path, self._root)


class OwnCrosshairs(dict[str, Position]):
    """A person's maps open at their own peaks, wherever the study's crosshairs are."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed

    def crosshair(self, block: str, maps: dict[str, BrainMap]) -> Position:
        return self.get(block) or maps[block].peak

    def move_crosshair(self, block: str, position: Position) -> None:
        self[block] = position
        self._changed()


class PatientPage(Part[State]):
    def __init__(self, state: State, root: Path) -> None:
        super().__init__(state)
        self._job: Job | None = None
        self._scored: Scored | None = None
        self._scored_by = state.result
        self._maps: dict[str, BrainMap] = {}
        self._crosshairs, self._files = OwnCrosshairs(state.changed), NewPeople(state, root, self._load, self._forget)
        self._who = field(mui.Select, "Person", 220, options=[PATIENT])
        self.bind(self._who, state.changed)
        self._headline = Text(kind="headline", css_classes=["probability"])
        self._combined = Text(kind="headline", css_classes=["combined"])
        self._typed = field(
            mui.TextInput, f"Your clinic's share of {shorten(state.result.about.case_name, 12)} (%)", 250
        )
        self.bind(self._typed, state.changed, error_state=self._is_mistyped, helper_text=self._prevalence_hint)
        self._typed.visible = isinstance(state.result.headline, Logistic)
        self._refusal, self._account = Text(kind="warning"), Text(kind="hint")
        self._validation = TextTable("validation")
        self._position, self._drivers = Canvas(230, "position"), Canvas(230, "drivers")
        self.follow(lambda: (self._people, state.result, state.result.findings.test), self._score)
        self.follow(
            lambda: (self._scored, self._who.value, evaluation_of(self._scored_by), self._prevalence()), self._show
        )
        among = card(heading("Among the study's subjects"), self._position, basis=420)
        drivers = card(heading("What drives the score"), self._drivers, basis=420)
        films = self.add(Films(state, lambda: self._maps, crosshairs=self._crosshairs))
        self._details = kit.page([None if isinstance(state.result.headline, LeastSquares) else among, drivers], films)
        self.bind(self._who, visible=lambda: len(self._who.options) > 1)
        table = kit.download("Scores (CSV)", "predictions.csv", self._csv, state.fail)
        statements = kit.filler(kit.stack(self._headline, self._combined, gap=2), 260)
        summary = card(
            kit.toolbar(self._who, statements, self._typed, table), self._refusal, self._account, self._validation
        )
        self.layout = kit.page(
            Text(patient.RESEARCH_ONLY, "warning"),
            self.add(self._files),
            self.add(JobBar(state, JOB)),
            self.bind(kit.page(summary, self._details), visible=lambda: self._scored is not None),
        )

    def _prevalence(self) -> float | None:
        typed = as_number(self._typed.value.replace("%", ""))
        return typed / 100 if isinstance(typed, float) and 0 < typed < 100 else None

    def _is_mistyped(self) -> bool:
        return bool(self._typed.value.strip()) and self._prevalence() is None

    def _prevalence_hint(self) -> str:
        about = self.state.result.about
        usual = f"If empty, the study's: {about.n_cases / max(about.n_cases + about.n_controls, 1):.0%}"
        return "Give a number between 0 and 100." if self._is_mistyped() else usual

    def _csv(self) -> bytes:
        return csv_text(self._scored.table(self._prevalence())).encode() if self._scored else b""

    def _load(self, open_study: Callable[[], Study]) -> None:
        def work(progress: Progress) -> Scored:
            with self._files.uploads.reading(study := open_study()):
                return Scored.of(self.state.result, study, progress)

        self._forget()
        self._job = self.state.jobs.start(JOB, work)

    def _forget(self) -> None:
        """Nobody's score may linger beside another's files."""
        self._job = None
        self.state.jobs.cancel(JOB)
        self.state.jobs.pop(JOB, None)
        self.state.changed()

    @property
    def _people(self) -> Scored | None:
        done = self._job and self._job.outcome.done() and not self._job.outcome.exception()
        return self._job.outcome.result() if self._job and done else None

    def _score(self, people: Scored | None, result: Result, _test: object) -> None:
        scored = people and Scored(result, people.cohort, np.arange(len(people.cohort.subjects)))
        self._scored, self._scored_by = scored if scored and scored.subjects else None, result
        if scored := self._scored:
            chosen = self._who.value if self._who.value in scored.subjects else scored.subjects[0]
            self.sync(self._who, options=scored.subjects, value=chosen)
            counts = tuple(f"{block}: " for block in scored.cohort.blocks) if scored.subjects == [PATIENT] else ()
            self._account.text = " ".join(line for line in scored.account() if not line.startswith(counts))
            self._validation.show(performance.predictor_grid(result, assess(scored)) if can_assess(scored) else None)

    def _show(
        self, scored: Scored | None, subject: str, evaluation: Evaluation | None, prevalence: float | None
    ) -> None:
        if scored is None:
            return
        result = self._scored_by
        self._refusal.text = scored.refused.get(subject, "")
        is_explained = bool(result.headline and result.headline.leaning(np.zeros(result.n_components)))
        self._details.visible = is_explained and subject not in scored.refused
        if subject in scored.refused:
            self._headline.text, self._combined.text = "No score", ""
            return
        one = scored.only(subject)
        row, blocks = one.table(prevalence).loc[subject], list(chain(*reversed(one.names.values())))
        self._combined.text = patient.combined_statement(result, row, blocks)
        source = f" from {listing(one.names[one.main_side])} alone" if self._combined.text else ""
        self._headline.text = patient.statement(result, row) + source
        if not self._details.visible:
            return
        found = scored.contributions(subject)
        metrics = evaluation.model.headline.get(one.main_side) if evaluation else None
        # The study's subjects were scored at the study's share of cases.
        self._position.show(patient.among_others(result, metrics, one.table().loc[subject]))
        self._drivers.show(patient.drivers(result, found))
        self._crosshairs.clear()
        self._maps = patient.maps(result, found)
