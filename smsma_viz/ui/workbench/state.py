"""What the workbench shows, without widgets."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

import param

from smsma_viz.analysis.fitting import fit, resolve
from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Component, Result
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.model.settings import Settings
from smsma_viz.study.study import Study
from smsma_viz.targets.logistic import Logistic
from smsma_viz.ui.kit.part import Observed
from smsma_viz.ui.workbench.fitter import Fitter, Request
from smsma_viz.ui.workbench.history import History
from smsma_viz.views.brain import BrainMap, Look, Position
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
    layer = param.Selector(objects=["weights", "loadings", "stability"])
    look = param.Parameter(Look())
    positions = param.Dict({}, doc="By block, the crosshair in millimetres; a block without one follows its peak.")
    linked = param.Boolean(False, doc="Whether all blocks share one crosshair.")
    candidates = param.List(item_type=str, doc="The genes to mark.")
    locus = param.Parameter(None, doc="The block and SNP index of the regional plot.")
    pinned = param.Parameter(None, doc="A result to compare with.")

    def __init__(self, source: Study | Result, **settings: Any) -> None:
        if isinstance(source, Result) and settings:
            live = source.live("Changing the settings")
            source = fit(live.study, source.settings, **dict[str, Any](test_size=live.test_size) | settings)
        result = source if isinstance(source, Result) else fit(source, **settings)
        param.Parameterized.__init__(self, candidates=list(candidate_genes(result)))
        Observed.__init__(self)
        self.fitter, self.history = Fitter(result, self.jobs.may_run, self), History()
        self.study = self.fitter.request.study
        self.images, self.genotypes, self.tables = (
            shown_as(result, each) for each in ("brain", "manhattan", "weights")
        )
        self.has_diagnosis, self.has_outcome = isinstance(result.headline, Logistic), result.model.outcome is not None
        self.evaluated = result if evaluation_of(result) else None
        """The latest result whose ROC is known."""
        self._scene = lru_cache(SCENES_KEPT)(lambda *choices, bootstraps: Scene(*choices))
        self.param.watch(self.changed, list(self.param))

    @property
    def settings(self) -> Settings:
        """What the controls ask for."""
        return self.fitter.request.settings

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
    def stale(self) -> bool:
        """Whether the ROC on show belongs to other settings."""
        return self.evaluated is not self.result or self.fitting or bool(self.fitter.error)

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

    def scene_of(self, result: Result) -> Scene:
        """The chosen component and layer of a result, or the nearest that it has."""
        component = self.component
        if component not in [*range(1, result.n_components + 1), *result.summed_components]:
            component = first_component(result)
        selection = result.findings.selection if self.layer == "stability" else None
        layer = "weights" if self.layer == "stability" and not selection else self.layer
        return self._scene(result, component, layer, tuple(self.candidates), bootstraps=id(selection))

    def copy(self) -> "State":
        """An independent state that shows the same."""
        other = State(self.result.unexamined())
        other.fitter.first, other.history.steps = self.fitter.first, self.history.steps.copy()
        other.param.update({name: value for name, value in self.param.values().items() if name != "name"})
        if not self.fitter.error:
            other.refit(settings=self.settings)
        return other

    def update(self, **changes: Any) -> Result:
        """Change some settings, as in `fit`, and return the new result."""
        study, test_size = self.result.live("Changing the settings").study, self.fitter.request.test_size
        settings, test_size = resolve(study, self.settings, {"test_size": test_size} | changes, None)
        self.ask(settings, test_size=test_size)
        return self.wait()

    def wait(self) -> Result:
        """The result, once it has caught up with the controls."""
        self.fitter.idle.wait()
        if self.fitter.error:
            raise InputError(self.fitter.error)
        return self.result

    def ask(self, settings: Settings, control: str = "", **more: Any) -> None:
        """Refit, in a way that `undo` takes back. `control` names the slider, whose drag counts as one step."""
        if settings != self.settings:
            self.history.record(self.settings, control)
        self.refit(settings=settings, **more)

    def refit(self, **changes: Any) -> None:
        """Change fields of the `Request`, and fit it in the background."""
        if (request := replace(self.fitter.request, **changes)) != self.fitter.request:
            self._submit(request)

    def undo(self) -> None:
        if self.history.steps:
            self.refit(settings=self.history.back())

    def show(self, result: Result) -> None:
        """Move the controls to a result that was fitted elsewhere."""
        self.fitter.keep(result)
        self.ask(result.settings, test_size=Request.of(result).test_size)
        self._submit(self.fitter.request)  # The same request may now stand for another result.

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
        """Cross-validate the fit, if anyone is looking."""
        result = self.result

        def work(progress: Progress) -> None:
            any_evaluation(result, progress)
            if result is self.result:
                self.evaluated = result

        if evaluation_of(result):
            self.evaluated = result
        elif self.study and self.listeners and not self.fitter.error:
            self.jobs.start("roc", work, ROC_DELAY)

    def _submit(self, request: Request) -> None:
        self.notice = ""
        self.jobs.cancel("roc")
        self.fitter.ask(request)
        self.changed()
