"""The dashboard, for a notebook or a served page."""

import asyncio
import os
from pathlib import Path
from typing import Any

import panel as pn

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.study.study import Study
from smsma_viz.ui import look
from smsma_viz.ui.elements import Text
from smsma_viz.ui.jobs import explained
from smsma_viz.ui.state import State
from smsma_viz.ui.view import Screen
from smsma_viz.ui.widgets import Embedded
from smsma_viz.ui.workbench import Workbench, header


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

    def _fill(self, frame: Any) -> None:
        frame.styles = {"background": look.PAGE, "min-height": "100vh" if pn.state.curdoc else "auto"}
        Window(self, frame).show()


class Window:
    """One display of a dashboard. Opening another study in the Data step replaces its contents."""

    def __init__(self, dashboard: Dashboard, frame: Any) -> None:
        self._dashboard, self._frame = dashboard, frame
        self._screen: Screen | None = None
        self._error = Text(kind="error")

    def show(self) -> None:
        state = self._dashboard.state
        if self._screen:
            self._screen.close()
        if state is None:
            self._frame.objects = [header("smsma_viz", Text("Open a study", "subtitle")), self._data_step()]
        else:
            workbench = Workbench(state, self._dashboard.root, self._data_step)
            self._screen = Screen(workbench, self._frame)
            self._frame.objects = workbench.layout

    def _data_step(self) -> Any:
        from smsma_viz.ui.data.flow import start
        from smsma_viz.ui.data.step import DataStep

        state, self._error = self._dashboard.state, Text(kind="error")
        study = state.study if state else None
        step = DataStep(
            self._dashboard.root, lambda new: start(self._open, new), study, state.stored_settings if state else None
        )
        return look.stack(self._error, step, gap=0)

    async def _open(self, study: Study) -> None:
        old = self._dashboard.state
        self._frame.loading = True
        try:
            self._dashboard.state = (
                old if old and old.study is study else await asyncio.to_thread(explained, lambda: _first_fit(study))
            )
            self.show()
        except InputError as error:
            self._error.text = str(error)
        finally:
            self._frame.loading = False


def _first_fit(study: Study) -> State:
    state = State(study)
    state.scene.prepare()
    return state
