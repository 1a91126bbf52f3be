"""How a view follows the state, in a served page and in a notebook alike."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from threading import RLock
from typing import Any

import panel as pn
from panel.io.notebook import block_comm

from smsma_viz.core.errors import InputError
from smsma_viz.core.threads import serial_blas
from smsma_viz.ui.jobs import explained
from smsma_viz.ui.state import State

_UNSET = object()


class View:
    """Builds its `layout` once. `refresh` then makes it match the state, and sends only what differs."""

    layout: Any

    def __init__(self, state: State) -> None:
        self.state = state
        self.parts: list[View] = []
        self._shown: dict[str, object] = {}
        self._syncing = False

    def refresh(self) -> None:
        for part in self.parts:
            part.refresh()

    def add(self, part: "View") -> Any:
        """Refresh `part` along with this view, and return its layout."""
        self.parts.append(part)
        return part.layout

    def is_new(self, what: str, *inputs: object) -> bool:
        """Whether `what` was last drawn from other inputs."""
        if self._shown.get(what, _UNSET) == inputs:
            return False
        self._shown[what] = inputs
        return True

    def on(self, widget: Any, action: Callable[[Any], object], name: str = "value") -> Any:
        """Call `action` with each value that the user, and not `sync`, gives the widget. Returns the widget."""

        def act(event: Any) -> None:
            if not self._syncing:
                try:
                    action(event.new)
                except InputError as error:
                    self.state.error = str(error)

        widget.param.watch(act, name)
        return widget

    def sync(self, widget: Any, **values: Any) -> None:
        if changes := {name: value for name, value in values.items() if getattr(widget, name) != value}:
            self._syncing = True
            try:
                widget.param.update(**changes)
            finally:
                self._syncing = False


class Screen:
    """Repaints one displayed view on its own event loop. Changes that come faster than it paints are merged."""

    def __init__(self, view: View, root: Any) -> None:
        self.view, self.root = view, root
        self._pending, self._lock, self._open = False, RLock(), True
        self._schedule: Callable[[Callable[[], None]], object] = lambda paint: paint()
        view.refresh()
        document = pn.state.curdoc
        self._is_served = document is not None and document.session_context is not None
        if self._is_served:
            self._schedule = document.add_next_tick_callback
            pn.state.on_session_destroyed(lambda _: self.close())
            if not pn.state.loaded:
                # What is sent while the browser is still building the page is lost.
                self._pending = True
                pn.state.onload(lambda: self._schedule(self._paint))
        else:
            with suppress(RuntimeError):  # A script has no loop, and paints at once.
                self._schedule = asyncio.get_running_loop().call_soon_threadsafe
        view.state.listen(self._changed)

    def close(self) -> None:
        if self._open:
            self._open = False
            self.view.state.forget(self._changed)

    def _changed(self) -> None:
        if not self._pending:
            self._pending = True
            self._schedule(self._paint)

    def _paint(self) -> None:
        with self._lock:
            self._pending = False
            # A notebook would otherwise be sent each change by itself.
            with pn.io.hold() if self._is_served else block_comm(), serial_blas():
                try:
                    explained(self.view.refresh)
                except InputError as error:
                    self.view.state.error = str(error)
            if not self._is_served:
                pn.io.push_notebook(self.root)
