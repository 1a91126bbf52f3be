"""What the dashboard shows, without widgets, and the loop that keeps the fit up to date."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock, Thread
from time import monotonic, sleep
from typing import Any

import param

from smsma_viz.analysis.fitting import fit, fit_with, model_table, resolve
from smsma_viz.analysis.held_out import evaluate
from smsma_viz.analysis.result import Component, Live, Result
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, Progress
from smsma_viz.model.settings import Settings
from smsma_viz.study.study import Study
from smsma_viz.ui.jobs import Job, explained
from smsma_viz.views.brain import Look, Position
from smsma_viz.views.components import first_component
from smsma_viz.views.genome import candidate_genes
from smsma_viz.views.scene import Scene

ROC_DELAY = 0.3  # seconds of quiet, so that a drag starts no cross-validation
ONE_GESTURE = 0.8  # seconds; changes this close together are undone as one
MOST_KEPT = 6
AT_ONCE, SLOW_FIT, NEXT_PREVIEW = 0.06, 0.2, 1.5  # seconds
WIDE = 100_000  # features; until one is timed, a fit of such a block is taken to be slow
PAINT_PAUSE = 0.05  # seconds in which a fit leaves the processor to its preview


class State(param.Parameterized):
    """One live analysis. Views that are given the same state move together.

    Parameters
    ----------
    source : Study or Result
        A result from `load` can be looked at, but not refitted.
    **settings
        As in `fit`.
    """

    settings = param.Parameter(doc="What the controls ask for. Assigning a `Settings` refits in the background.")
    test_size = param.Number(0.0)
    result = param.Parameter(doc="The latest fit that worked. Watchers are called on the fitting thread.")
    error = param.String("", doc="Why the latest settings could not be fitted.")
    component = param.Parameter(None, doc='A number, "diagnosis" or "outcome"; None for the most telling.')
    layer = param.Selector(objects=["weights", "loadings", "stability"])
    look = param.Parameter(Look())
    position = param.Parameter(None, doc="The crosshair in millimetres; None follows the peaks.")
    candidates = param.List(item_type=str, doc="The genes to mark.")
    locus = param.Parameter(None, doc="The block and SNP index of the regional plot.")
    pinned = param.Parameter(None, doc="A result to compare with.")

    def __init__(self, source: Study | Result, **settings: Any) -> None:
        if isinstance(source, Result) and settings:
            live = source.live("Changing the settings")
            source = fit(live.study, source.settings, **dict[str, Any](test_size=live.test_size) | settings)
        result = source if isinstance(source, Result) else fit(source, **settings)
        origin = result.origin
        self.study = origin.study if isinstance(origin, Live) else None
        test_size = origin.test_size if isinstance(origin, Live) else 0.0
        super().__init__(
            settings=result.settings, result=result, test_size=test_size, candidates=list(candidate_genes(result))
        )
        self.first: Result = result
        self.evaluated: Result | None = result if result.findings.evaluation else None
        """The latest result whose ROC is known."""
        self.preview: Result | None = None
        """The first components of a slow fit, shown while the rest are found."""
        self._was_slow, self._n_quick = any(each.n_features > WIDE for each in result.model.blocks.values()), 2
        self.jobs: dict[str, Job] = {}
        self.history: deque[Settings] = deque(maxlen=200)
        self._kept = deque([result], MOST_KEPT)
        self._listeners: list[Callable[[], None]] = []
        self._scenes: list[tuple[tuple, Scene]] = []
        self._idle, self._lock, self._last_change = Event(), Lock(), ("", 0.0)
        self._idle.set()
        self.param.watch(self._wake, ["settings", "test_size"])
        self.param.watch(lambda *_: self.changed(), list(self.param))

    @property
    def fitting(self) -> bool:
        return not self._idle.is_set()

    @property
    def stale(self) -> bool:
        """Whether the ROC on show belongs to other settings."""
        return self.evaluated is not self.result or self.fitting or bool(self.error)

    @property
    def scene(self) -> Scene:
        return self.scene_of(self.preview or self.result)

    @property
    def n_components(self) -> int:
        """Those on show, with those still to come."""
        preview = self.preview
        return preview.settings.n_components if preview else self.result.n_components

    @property
    def crosshair(self) -> Position:
        return self.position or self.scene.position

    def scene_of(self, result: Result) -> Scene:
        """The chosen component and layer of a result, or the nearest that it has."""
        component = self.component
        if component not in [*range(1, result.n_components + 1), *result.summed_components]:
            component = first_component(result)
        selection = result.findings.selection if self.layer == "stability" else None
        layer = "weights" if self.layer == "stability" and not selection else self.layer
        key = (result, component, layer, id(selection), tuple(self.candidates))
        scenes = self._scenes
        scene = next((scene for known, scene in scenes if known == key), None) or Scene(
            result, component, layer, key[-1]
        )
        self._scenes = [(key, scene), *(pair for pair in scenes if pair[0] != key)][:3]
        return scene

    def copy(self) -> "State":
        """An independent state that shows the same."""
        other = State(self.result.unexamined())
        other.first, other.history = self.first, self.history.copy()
        for name in ("component", "layer", "look", "position", "candidates", "locus", "pinned"):
            setattr(other, name, getattr(self, name))
        if self.settings != other.settings and not self.error:
            other.settings = self.settings
        return other

    def stored_settings(self) -> dict[str, Any]:
        """The [model] table of a study.toml that gives the fit on show."""
        return model_table(self.result)

    def update(self, **changes: Any) -> Result:
        """Change some settings, as in `fit`, and return the new result."""
        study = self.result.live("Changing the settings").study
        settings, self.test_size = resolve(study, self.settings, {"test_size": self.test_size} | changes, None)
        self.ask(settings)
        return self.wait()

    def wait(self) -> Result:
        """The result, once it has caught up with the controls."""
        self._idle.wait()
        if self.error:
            raise InputError(self.error)
        return self.result

    def ask(self, settings: Settings, control: str = "") -> None:
        """Refit, in a way that `undo` takes back. `control` names the slider, whose drag counts as one step."""
        if settings != self.settings:
            last_control, when = self._last_change
            if not control or control != last_control or monotonic() - when > ONE_GESTURE:
                self.history.append(self.settings)
            self._last_change = (control, monotonic())
            self.settings = settings

    def undo(self) -> None:
        self._last_change = ("", 0.0)
        if self.history:
            self.settings = self.history.pop()

    def reset(self) -> None:
        self.ask(self.first.settings)

    def choose(self, component: Component) -> None:
        self.position, self.component = None, component

    def restyle(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)

    def keep(self, result: Result) -> None:
        """Have these settings return this very result, with the slow work that was done on it."""
        if result not in self._kept:
            self._kept.append(result)

    def show(self, result: Result) -> None:
        """Move the controls to a result that was fitted elsewhere."""
        self.keep(result)
        self.test_size = result.live("Refitting").test_size
        self.ask(result.settings)
        self._wake()

    def start(self, name: str, work: Callable[[Progress], object], delay: float = 0) -> None:
        """Run `work` in the background, in place of any job of that name."""
        self.cancel(name)
        self.jobs[name] = job = Job(work, self._idle, self.changed)
        job.start(delay)

    def cancel(self, name: str) -> None:
        if (job := self.jobs.get(name)) and job.running:
            job.cancel()

    def listen(self, listener: Callable[[], None]) -> None:
        """`listener` is called after every change, on any thread."""
        self._listeners.append(listener)
        if "roc" not in self.jobs:
            self._cross_validate()

    def forget(self, listener: Callable[[], None]) -> None:
        """With its last listener gone, a state stops its jobs."""
        self._listeners.remove(listener)
        if not self._listeners:
            for name in list(self.jobs):
                self.cancel(name)
            self.jobs.pop("roc", None)

    def changed(self) -> None:
        for listener in list(self._listeners):
            listener()

    def _wake(self, *_: object) -> None:
        self.cancel("roc")
        with self._lock:
            self._outdated = True
            if self._idle.is_set():
                self._idle.clear()
                Thread(target=self._refit, daemon=True).start()

    def _refit(self) -> None:
        """Fit the latest settings, show them, and repeat while they have changed meanwhile."""
        while True:
            with self._lock:
                if not self._outdated:
                    self._cross_validate()
                    self._idle.set()
                    break
                self._outdated = False
            try:
                explained(self._fit_latest)
            except Cancelled:
                pass
            except InputError as error:
                self.preview, self.error = None, str(error)
        self.changed()

    def _fit_latest(self) -> None:
        study, settings, test_size = self.first.live("Refitting").study, self.settings, self.test_size
        known = (
            each
            for each in reversed(list(self._kept))
            if each.settings == settings and each.live("").test_size == test_size
        )
        result = next(known, None) or self._fit_in_view(study, settings, test_size)
        if self._listeners:
            self.scene_of(result).prepare()
        self.error, self.result = "", result
        self.preview = None
        self.changed()

    def _fit_in_view(self, study: Study, settings: Settings, test_size: float) -> Result:
        """A slow fit shows its components as they finish, and once it has shown some, gives way to newer settings."""
        started, n_quick = monotonic(), self._n_quick if self._was_slow else settings.n_components
        due, has_shown = started + SLOW_FIT, False

        def watch(n_done: int, so_far: Callable[[], Result]) -> None:
            nonlocal due, has_shown
            if n_done == 1 or monotonic() - started < AT_ONCE:
                self._n_quick = n_done
            if n_done == settings.n_components:
                self._was_slow = monotonic() - started > SLOW_FIT
                return
            # After a slow fit, the next shows what came quickly then without waiting for a further component.
            is_due = monotonic() > due or (n_done >= n_quick and not has_shown)
            if self._listeners and is_due and n_done >= (self.component if isinstance(self.component, int) else 1):
                self.scene_of(preview := so_far()).prepare()
                self.preview, due, has_shown = preview, monotonic() + NEXT_PREVIEW, True
                self.changed()
                sleep(PAINT_PAUSE)
            if has_shown and self._outdated:
                self._was_slow = True
                raise Cancelled

        return fit_with(study, settings, test_size, watch)

    def _cross_validate(self) -> None:
        result = self.result

        def work(progress: Progress) -> None:
            evaluate(result, progress=progress)
            if result is self.result:
                self.evaluated = result

        if result.findings.evaluation:
            self.evaluated = result
        elif self.study and self._listeners and not self.error:
            self.start("roc", work, ROC_DELAY)
