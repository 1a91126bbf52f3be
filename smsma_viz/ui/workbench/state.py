"""What the workbench shows, without widgets."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import param

from smsma_viz.analysis.fitting import fit, fit_with
from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.turns import shared_in_turn
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.model.settings import Settings
from smsma_viz.study.study import Study
from smsma_viz.targets.logistic import Logistic
from smsma_viz.ui.kit.part import Observed
from smsma_viz.ui.workbench.fitter import Fitter
from smsma_viz.ui.workbench.history import History
from smsma_viz.ui.workbench.request import Request
from smsma_viz.ui.workbench.scanner import Scanner
from smsma_viz.ui.workbench.snapshot import Snapshot
from smsma_viz.ui.workbench.work import Examination, Sweep, Tuning, Work
from smsma_viz.views.brain import BrainMap, Look, Position
from smsma_viz.views.comparison import Orientation
from smsma_viz.views.components import first_component
from smsma_viz.views.genome import candidate_genes
from smsma_viz.views.scene import Scene, shown_as

ROC_DELAY = 0.3  # seconds of quiet, so that a drag starts no cross-validation
SCENES_KEPT = 3  # the fit, the pinned one and the next


def evaluation_of(result: Result | None) -> Evaluation | None:
    return result.findings.evaluation if result else None


class State(param.Parameterized, Observed):
    """One live analysis. Views that are given the same state move together.

    Parameters
    ----------
    source : Study or Result
        A result from `load` can be looked at, but not refitted.
    **settings
        As in `fit`.
    """

    component = param.Parameter(None, doc='A number, "diagnosis" or "outcome"; None for the most telling.')
    layer = param.Selector(objects=["weights", "loadings", "stability", "t"])
    look = param.Parameter(Look())
    positions = param.Dict({}, doc="By block, the crosshair in millimetres; a block without one follows its peak.")
    linked = param.Boolean(False, doc="Whether all blocks share one crosshair.")
    candidates = param.List(item_type=str, doc="The genes to mark.")
    locus = param.Parameter(None, doc="The `Focus`: the SNP or feature whose own effects are shown.")
    pinned = param.Parameter(None, doc="A result to compare with.")
    page = param.String("Overview", doc="The page that is open.")

    def __init__(self, source: Study | Result, **settings: Any) -> None:
        if isinstance(source, Result) and settings:
            asked = Request.of(source).changed(**settings).settled()
            source = fit_with(asked.study, asked.settings, asked.test_size, tuning=asked.tuning)
        result = source if isinstance(source, Result) else fit(source, **settings)
        param.Parameterized.__init__(self, candidates=list(candidate_genes(result)))
        Observed.__init__(self)
        self.fitter, self.history = Fitter(result, self.jobs.may_run, self), History()
        self.scanner, self.orientation = Scanner(self.jobs), Orientation()
        self.study = result.origin.study if result.origin else None
        if result.origin:
            result.origin.workspace.note_opening(result.settings, result.origin.test_size)
        self.works: dict[str, Work] = {"tune": Tuning(result=result)} if result.findings.tuning else {}
        """The latest of each name; its job has the same name."""
        self.images, self.genotypes, self.tables = (
            shown_as(result, each) for each in ("brain", "manhattan", "weights")
        )
        self.has_diagnosis, self.has_outcome = isinstance(result.headline, Logistic), result.model.outcome is not None
        self.evaluated = result if evaluation_of(result) else None
        """The latest result whose ROC is known."""
        self._scene = lru_cache(SCENES_KEPT)(lambda *choices, findings: Scene(*choices))
        self.param.watch(self.changed, list(self.param))

    @property
    def settings(self) -> Settings:
        """What the controls ask for."""
        return self.fitter.request.settings if self.study else self.result.settings

    @property
    def result(self) -> Result:
        """The latest fit that worked."""
        return self.fitter.result

    @property
    def error(self) -> str:
        return self.fitter.error or self.notice

    @property
    def fitting(self) -> bool:
        return not self.fitter.idle.is_set()

    @property
    def is_behind(self) -> bool:
        """Whether `result` is not what the controls ask for."""
        return self.study is not None and Request.of(self.result) != self.fitter.request

    @property
    def stale(self) -> bool:
        """Whether the ROC on show belongs to other settings."""
        return self.evaluated is not self.result or self.is_behind

    @property
    def scene(self) -> Scene:
        return self.scene_of(self.fitter.preview or self.result)

    @property
    def n_components(self) -> int:
        """Those on show, with those still to come."""
        preview = self.fitter.preview
        return preview.settings.n_components if preview else self.result.n_components

    def crosshair(self, block: str, maps: dict[str, BrainMap]) -> Position:
        """Linked blocks follow the one that was moved last or, until then, the first that has a peak."""
        if self.linked:
            block = next(chain(reversed(self.positions), (name for name in maps if not maps[name].is_empty)), block)
        return self.positions.get(block) or maps[block].peak

    def move_crosshair(self, block: str, position: Position) -> None:
        self.positions = {name: at for name, at in self.positions.items() if name != block} | {block: position}

    def scene_of(self, result: Result, component: Component | None = None) -> Scene:
        """The chosen component and layer of a result, or the nearest that it has."""
        component = component or self.component
        if component not in [*range(1, result.n_components + 1), *result.summed_components]:
            component = first_component(result)
        selection = result.findings.selection if self.layer == "stability" else None
        scan = self.scanner.give(result)
        layer = self.layer if {"stability": selection, "t": scan and scan.outcomes}.get(self.layer, True) else "weights"
        return self._scene(result, component, layer, tuple(self.candidates), findings=(id(selection), id(scan)))

    def copy(self) -> "State":
        """An independent state that shows the same, and goes on with the same work."""
        return State.restored(self.snapshot())

    def snapshot(self) -> Snapshot:
        fitter, works = self.fitter, self.works.copy()
        return Snapshot(
            self.result,
            fitter.first,
            list(fitter.kept),
            {name: value for name, value in self.param.values().items() if name != "name"},
            fitter.request if self.study and not fitter.error else None,
            list(self.history.steps),
            works,
            list(filter(self.jobs.is_running, works)),
        )

    @classmethod
    def restored(cls, snapshot: Snapshot) -> "State":
        again = cls(snapshot.result)
        again.fitter.first = snapshot.first
        again.fitter.kept = deque(snapshot.kept, again.fitter.kept.maxlen)
        again.history.steps.extend(snapshot.steps)
        again.param.update(snapshot.params)
        if snapshot.request:
            again._submit(snapshot.request)
        again.works |= snapshot.works
        for name in snapshot.running:
            again.start(name, snapshot.works[name].copy())
        return again

    def update(self, **changes: Any) -> Result:
        """Change some settings, as in `fit`, and return the new result."""
        self._step(self.fitter.request.changed(**changes))
        return self.wait()

    def wait(self) -> Result:
        """The result, once it has caught up with the controls."""
        self.fitter.idle.wait()
        if self.fitter.error:
            raise InputError(self.fitter.error)
        return self.result

    def ask(self, settings: Settings, gesture: str = "") -> None:
        """Refit in the background. `undo` takes back all the moves of one `gesture` at once."""
        self._step(self.fitter.request.with_settings(settings), gesture)

    def set_aside(self, test_size: float) -> None:
        """Nothing else changes the test set: not Undo, nor going back to earlier work."""
        self._submit(self.fitter.request.with_test_size(test_size))

    def leave_to_the_data(self) -> None:
        self._step(self.fitter.request.left_to_the_data())

    def undo(self) -> None:
        if self.history.steps:
            self._submit(self.history.back().with_test_size(self.fitter.request.test_size))

    def show(self, result: Result) -> None:
        """Move the controls to a result that was fitted earlier."""
        self.fitter.keep(result)
        self.go_to(Request.of(result))

    def go_to(self, earlier: Request) -> None:
        self._step(earlier.with_test_size(self.fitter.request.test_size))

    def start(self, name: str, work: Work) -> None:
        """Do slow work in the background, on the fit that the controls ask for."""

        def run(progress: Progress) -> None:
            work.result = start = work.result or self.wait()
            self.fitter.keep(start)
            if better := work.run(start, progress):
                progress("Done", 1, 1)  # It may have been cancelled.
                work.result = better
                if Request.of(start) == self.fitter.request:
                    self.show(better)

        self.works[name] = work
        self.jobs.start(name, run)

    def examine(self, name: str, analyse: Callable[[Result, Progress], object]) -> None:
        """`start`, for an analysis that adds to the fit's findings."""
        self.start(name, Examination(analyse))

    def swept(self, name: str) -> tuple[Evaluation, ...]:
        """What the `Sweep` of this name has found so far."""
        work = self.works.get(name)
        return work.found if isinstance(work, Sweep) else ()

    def is_outdated(self, name: str) -> bool:
        """Whether the work of this name was done on other settings, or other people, than the fit on show."""
        work = self.works.get(name)
        return bool(work and work.result and (self.fitter.error or not work.holds_for(self.result)))

    def can_return_to(self, name: str) -> bool:
        result = self.works[name].result if name in self.works else None
        return bool(result and result.origin and result.origin.test_size == self.fitter.request.test_size)

    def return_to(self, name: str) -> None:
        if result := self.works[name].result:
            self.show(result)

    def choose(self, component: Component) -> None:
        self.param.update(positions={}, component=component)

    def restyle(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)

    def listen(self, listener: Callable[[], None]) -> None:
        super().listen(listener)
        if "roc" not in self.jobs:
            self.rested()

    def would_preview(self, n_components: int) -> bool:
        return bool(self.listeners) and not (isinstance(self.component, int) and self.component > n_components)

    def prepare(self, result: Result) -> None:
        if self.listeners:
            self.scene_of(result).prepare()

    def rested(self) -> None:
        """Cross-validate the fit and scan its subjects, if anyone is looking. Tabs share the ROC that they open on."""
        result = self.result
        if self.listeners:
            self.scanner.start(result)

        def work(progress: Progress) -> None:
            find = partial(any_evaluation, result, progress)
            if result is self.fitter.first and (live := result.origin) and not result.findings.tuning:
                name = f"evaluation {live.test_size} {result.settings}"
                find = partial(shared_in_turn, live.workspace, name, find, progress, "Cross-validating")
            result.ledger.offer("evaluation", find())
            if result is self.result:
                self.evaluated = result

        if evaluation_of(result):
            self.evaluated = result
        elif self.study and self.listeners and not self.fitter.error:
            self.jobs.start("roc", work, ROC_DELAY)

    def _step(self, request: Request, gesture: str = "") -> None:
        before = self.fitter.request
        if request.settings != before.settings or request.tuning is not before.tuning:
            self.history.record(before, gesture)
        self._submit(request)

    def _submit(self, request: Request) -> None:
        """Even the present request, as it may now stand for another result that was kept."""
        self.notice = ""
        self.jobs.cancel("roc")
        self.jobs.forget_failures()
        self.fitter.ask(request)
        self.changed()
