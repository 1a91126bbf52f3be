"""A dashboard for each browser tab of a server."""

import secrets
from collections.abc import Callable
from pathlib import Path
from threading import Timer
from typing import Any, TypeVar

import panel as pn

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.core.memory import release_freed_memory
from smsma_viz.core.progress import Progress
from smsma_viz.ui.access import refusal
from smsma_viz.ui.dashboard import Dashboard
from smsma_viz.ui.kit import off_loop
from smsma_viz.ui.kit.address import Address
from smsma_viz.ui.kit.jobs import step_words
from smsma_viz.ui.opening import READING, open_source
from smsma_viz.ui.shelf import Shelved

KEPT_SECONDS = 1800  # after a tab closes, for a reload or a laptop that slept
COLLECTED_SECONDS = 10  # by when Panel has collected a closed tab's garbage

Key = tuple[str | None, str]
"""A user, and the name of one of their tabs."""
Value = TypeVar("Value")


class Tabs:
    """Tabs share the first fit and its study's blocks, and nothing that happens afterwards."""

    def __init__(self, first: Result | None, root: Path) -> None:
        self._first, self._root = first, root
        self._dashboards: dict[Key, Dashboard | Shelved] = {}

    def page(self) -> Any:
        """A new tab's page. After a reload, the address names an earlier tab, whose work it copies."""
        user, asked = pn.state.user if pn.config.cookie_secret else None, pn.state.session_args.get("tab", [b""])[0]
        earlier = self._dashboards.get((user, asked.decode(errors="replace")))
        if isinstance(earlier, Shelved):
            return _after(earlier.refitted, lambda state: self._display(user, earlier.dashboard(state)))
        return self._display(
            user, earlier.copy() if earlier else Dashboard(self._first and self._first.unexamined(), self._root)
        )

    def _display(self, user: str | None, dashboard: Dashboard) -> Any:
        key = user, secrets.token_urlsafe(12)
        self._dashboards[key] = dashboard
        pn.state.on_session_destroyed(lambda _: self._shelve(key))
        return dashboard.display(Address(tab=key[1], margin=0))

    def _shelve(self, key: Key) -> None:
        dashboard, shared = self._dashboards[key], self._first and self._first.origin
        if isinstance(dashboard, Dashboard) and dashboard.state and dashboard.state.study:
            self._dashboards[key] = Shelved(dashboard, bool(shared and shared.study is dashboard.state.study))
        _later(COLLECTED_SECONDS, release_freed_memory)
        _later(KEPT_SECONDS, lambda: self._dashboards.pop(key).close())


def _later(seconds: float, action: Callable[[], object]) -> None:
    timer = Timer(seconds, action)
    timer.daemon = True
    timer.start()


def _after(work: Callable[[Progress], Value], page: Callable[[Value], Any]) -> Any:
    """Progress, and then the page. A session's token lasts five minutes, so the work waits for the connection."""

    def show(step: str, done: int, total: int) -> None:
        status.object = step_words(step, done, total)

    async def fill() -> None:
        try:
            frame.objects = [page(await off_loop(work, show))]
        except InputError as error:
            status.object = str(error)

    frame = pn.Column(status := pn.pane.Str(f"{READING}…"), sizing_mode="stretch_width")
    pn.state.onload(fill)
    return frame


def app(source: str | None = None, root: str | None = None) -> Any:
    """The page for ``panel serve``, with the arguments of ``smsma-viz serve``. The study is read once for all tabs."""
    if reason := refusal():
        return pn.pane.Str(reason)

    def shared_tabs(show: Progress) -> Tabs:
        paths = Path(source) if source else None, Path(root) if root else None
        return pn.state.as_cached(f"smsma_viz {source} {root}", lambda: Tabs(*open_source(*paths, show)))

    return _after(shared_tabs, Tabs.page)
