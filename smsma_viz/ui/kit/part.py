"""How the parts of a page follow a state that has no widgets, in a served page and in a notebook alike."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from threading import RLock
from typing import Any, Generic, TypeVar

import panel as pn

from smsma_viz.core.errors import InputError
from smsma_viz.core.threads import serial_blas
from smsma_viz.ui.compat.notebook import put_off, sent_together
from smsma_viz.ui.kit.jobs import Jobs, explained

FADED = "0.3"


class Observed:
    """A state, with its background jobs. Its listeners are called after every change, on any thread."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[], None]] = []
        self.painters: dict[Any, Painter] = {}
        """By the layout that each paints."""
        self.jobs = Jobs(self.changed)
        self.notice = ""
        """Why the user's last action failed. The next one clears it."""

    def listen(self, listener: Callable[[], None]) -> None:
        self.listeners.append(listener)

    def forget(self, listener: Callable[[], None]) -> None:
        """With the last listener gone, the jobs stop."""
        with suppress(ValueError):  # Its page was closed before it had loaded.
            self.listeners.remove(listener)
        while self.jobs and not self.listeners:
            self.jobs.popitem()[1].cancel()

    def changed(self, *_: object) -> None:
        for listener in list(self.listeners):
            listener()

    def fail(self, error: InputError) -> None:
        self._set_notice(str(error))

    def dismiss(self, *_: object) -> None:
        self._set_notice("")

    def _set_notice(self, notice: str) -> None:
        if notice != self.notice:
            self.notice = notice
            self.changed()


Source = TypeVar("Source", bound=Observed)


class Part(Generic[Source]):
    """Builds its `layout` once, and says what each piece shows. `refresh` then sends only what differs."""

    layout: Any

    def __init__(self, state: Source) -> None:
        self.state = state
        self._steps: list[Callable[[], None]] = []
        self._syncing = False

    def refresh(self) -> None:
        """In the order in which the pieces were declared."""
        for step in self._steps:
            step()

    def add(self, part: "Part") -> Any:
        """Refresh `part` along with this one, and return its layout."""
        self._steps.append(part.refresh)
        return part.layout

    def bind(self, widget: Any, edit: Callable[[Any], object] | None = None, **shows: Callable[[], Any]) -> Any:
        """`shows` gives the widget's parameters, and `edit` takes each value that the user gives it."""

        def edited(event: Any) -> None:
            if edit and not self._syncing:
                self.state.dismiss()
                try:
                    edit(event.new)
                except InputError as error:
                    self.state.fail(error)

        if edit:
            widget.param.watch(edited, "value")
        self._steps.append(lambda: self.sync(widget, **{name: value() for name, value in shows.items()}))
        return widget

    def fade(self, layout: Any, is_outdated: Callable[[], bool]) -> Any:
        return self.bind(layout, styles=lambda: layout.styles | {"opacity": FADED if is_outdated() else "1"})

    def sync(self, widget: Any, **values: Any) -> None:
        """Set a widget's parameters, without that counting as the user's edit."""
        if changes := {name: value for name, value in values.items() if getattr(widget, name) != value}:
            self._syncing = True
            try:
                widget.param.update(**changes)
            finally:
                self._syncing = False

    def follow(self, inputs: Callable[[], tuple | None], show: Callable[..., object]) -> None:
        """Call `show` with the inputs whenever they are new. While they are None, what is on show stays."""
        shown: tuple | None = None

        def step() -> None:
            nonlocal shown
            if (latest := inputs()) is not None and not _same(latest, shown):
                shown = latest
                show(*latest)

        self._steps.append(step)

    def draw(self, target: Any, inputs: Callable[[], tuple | None], make: Callable[..., Any]) -> Any:
        """Have a canvas or a table show the record that `make` gives for the inputs."""
        self.follow(inputs, lambda *latest: target.show(make(*latest)))
        return target


def _same(a: object, b: object) -> bool:
    """Plain values by equality; records, which may hold arrays, by identity."""
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    return a is b or (isinstance(a, str | int | float) and a == b)


def is_served() -> bool:
    return pn.state.curdoc is not None and pn.state.curdoc.session_context is not None


def _next_tick(document: Any) -> Callable[[Callable[[], None]], object]:
    """For any thread. A callback added just as the document's hold ends could stay held, so its own loop adds it."""
    if (server := document.session_context.server_context) is None:  # Jupyter's preview
        return document.add_next_tick_callback
    return lambda paint: server.application_context.io_loop.add_callback(document.add_next_tick_callback, paint)


class Painter:
    """Refreshes a part, displayed in `root`, on its page's event loop. Changes that come faster are merged."""

    def __init__(self, part: Part, root: Any) -> None:
        self._part, self._root, self._is_served = part, root, is_served()
        self._pending, self._lock = False, RLock()
        self._schedule: Callable[[Callable[[], None]], object] = lambda paint: paint()
        part.refresh()
        if self._is_served:
            self._schedule = _next_tick(pn.state.curdoc)
            pn.state.on_session_destroyed(lambda _: self.close())
        else:
            with suppress(RuntimeError):  # A script has no loop, and paints at once.
                self._schedule = asyncio.get_running_loop().call_soon_threadsafe
        if self._is_served and not pn.state.loaded:
            # What is sent while the browser is still building the page is lost, and jobs would slow that down.
            pn.state.onload(self._begin)
        else:
            part.state.listen(self._changed)
        if earlier := part.state.painters.get(root):
            earlier.close()
        part.state.painters[root] = self

    @property
    def _is_open(self) -> bool:
        return self._part.state.painters.get(self._root) is self

    def _begin(self) -> None:
        if self._is_open:
            self._part.state.listen(self._changed)
            self._changed()

    def close(self) -> None:
        if self._is_open:
            del self._part.state.painters[self._root]
            self._part.state.forget(self._changed)

    def _changed(self) -> None:
        if not self._pending:
            self._pending = True
            self._schedule(self._paint)

    def _paint(self) -> None:
        if not self._is_served and put_off(self._root, lambda: self._schedule(self._paint)):
            return
        with self._lock, pn.io.hold() if self._is_served else sent_together(self._root), serial_blas():
            self._pending = False
            try:
                explained(self._part.refresh)
            except InputError as error:
                self._part.state.fail(error)
