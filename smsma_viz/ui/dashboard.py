"""The dashboard, for a notebook or a served page."""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import panel as pn

from smsma_viz.analysis.fitting import model_table
from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.discovery.carrying import without_choices
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Text
from smsma_viz.ui.widgets import Embedded
from smsma_viz.ui.workbench.shell import Workbench, header
from smsma_viz.ui.workbench.state import State

if TYPE_CHECKING:  # It is imported when the Data page is first opened, so that the first screen need not wait.
    from smsma_viz.ui.setup.flow import Flow

JUPYTER_BARS = "118px"  # its menu, tabs, toolbar and status bar


def explore(
    source: Study | Result | State | None = None, root: str | os.PathLike[str] | None = None, **settings: Any
) -> "Dashboard":
    """The whole dashboard. Display it in a notebook, or call ``.servable()`` in a script for ``panel serve``.

    Parameters
    ----------
    source : Study, Result or State, optional
        With none, it opens on the Data step.
    root : path, optional
        The folder that the Data step and the Patient page may read; by default the current one.
    **settings
        As in `fit`.
    """
    return Dashboard(source, root, **settings)


class Dashboard(Embedded):
    """Its `result` is the fit on show, and its `state` can be shared with `widgets`."""

    def __init__(
        self, source: Study | Result | State | None, root: str | os.PathLike[str] | None, **settings: Any
    ) -> None:
        super().__init__(source, **settings)
        self.root = Path(root or Path.cwd()).expanduser().absolute()
        self._flow: Flow | None = None

    @property
    def flow(self) -> "Flow":
        """The Data step's choices and uploads."""
        from smsma_viz.ui.setup.flow import Flow

        self._flow = self._flow or Flow(self.root, self._sliders)
        return self._flow

    def copy(self) -> "Dashboard":
        """An independent dashboard that shows the same."""
        return self.with_state(self.state.copy() if self.state else None)

    def with_state(self, state: State | None) -> "Dashboard":
        """Another dashboard, with a copy of this one's Data step."""
        other = Dashboard(state, self.root)
        other._flow = self._flow.copy(other._sliders) if self._flow else None
        return other

    def exchange(self, study: Study, same: Study) -> None:
        if self._flow:
            self._flow.exchange(study, same)

    def reading(self, source: Study | Result) -> AbstractContextManager:
        """Within which uploaded files leave nothing in the cache."""
        return self._flow.uploads.reading(source) if self._flow and isinstance(source, Study) else nullcontext()

    def close(self) -> None:
        """Give up its uploaded files."""
        if self._flow:
            self._flow.close()

    def _sliders(self) -> dict[str, Any]:
        return model_table(self.state.result) if self.state else {}

    def _fill(self, frame: Any) -> None:
        host = {"min-height": "100vh"} if pn.state.curdoc else {"--host-bars": JUPYTER_BARS}
        frame.styles = {"background": kit.PAGE} | host
        Window(self, frame).show()


class Window:
    """One display of a dashboard. Opening another study in the Data step replaces its contents."""

    def __init__(self, dashboard: Dashboard, frame: Any) -> None:
        self._dashboard, self._frame = dashboard, frame
        self._painters: list[kit.Painter] = []
        self._error = Text(kind="error")

    def show(self) -> None:
        state = self._dashboard.state
        while self._painters:
            self._painters.pop().close()
        if state is None:
            self._frame.objects = [header("smsma_viz", Text("Open a study", "subtitle")), self._data_step()]
        else:
            workbench = Workbench(state, self._dashboard.root, self._data_step, partial(kit.soon, self._leave_out))
            self._painters.append(kit.Painter(workbench, self._frame))
            self._frame.objects = workbench.layout

    def _data_step(self) -> Any:
        from smsma_viz.ui.setup.step import DataStep

        state, self._error = self._dashboard.state, Text(kind="error")
        step = DataStep(self._dashboard.flow, partial(kit.soon, self._open), state.study if state else None)
        self._painters.append(step.painter)
        return kit.stack(self._error, step.layout, gap=0)

    async def _open(self, source: Study | Result) -> None:
        try:
            await self._turn_to(source, "Overview")
        except InputError as error:
            self._error.text = self._dashboard.flow.say(error)

    async def _leave_out(self, subjects: list[str]) -> None:
        state = self._dashboard.state
        assert state is not None and state.study is not None
        study = state.study.leaving_out(subjects)
        study.model = without_choices(model_table(state.result))
        try:
            await self._turn_to(study, state.page)
        except InputError as error:
            state.fail(error)

    async def _turn_to(self, source: Study | Result, page: str) -> None:
        old, flow = self._dashboard.state, self._dashboard.flow

        def first_fit() -> State:
            with self._dashboard.reading(source):
                state = State(source)
            state.scene.prepare()
            return state

        self._frame.loading = True
        try:
            self._dashboard.state = state = old if old and old.study is source else await kit.off_loop(first_fit)
            state.page = page
            flow.showing(state.study)
            self.show()
        finally:
            self._frame.loading = False
