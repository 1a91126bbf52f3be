"""A dashboard for each browser tab of a server."""

import secrets
from collections.abc import Callable
from pathlib import Path
from threading import Timer
from typing import Any

import panel as pn

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.ui.access import refusal
from smsma_viz.ui.dashboard import Dashboard
from smsma_viz.ui.kit import off_loop
from smsma_viz.ui.kit.address import Address
from smsma_viz.ui.opening import READING, open_source

KEPT_SECONDS = 1800  # after a tab closes, for a reload or a laptop that slept


class Tabs:
    """Tabs share the first fit and its study's blocks, and nothing that happens afterwards."""

    def __init__(self, first: Result | None, root: Path) -> None:
        self._first, self._root = first, root
        self._dashboards: dict[tuple[str | None, str], Dashboard] = {}

    def page(self) -> Any:
        """A new tab's page. After a reload, the address names an earlier tab, whose work it copies."""
        user, asked = pn.state.user if pn.config.cookie_secret else None, pn.state.session_args.get("tab", [b""])[0]
        earlier = self._dashboards.get((user, asked.decode(errors="replace")))
        dashboard = earlier.copy() if earlier else Dashboard(self._first and self._first.unexamined(), self._root)
        name = secrets.token_urlsafe(12)
        self._dashboards[user, name] = dashboard

        def expire() -> None:
            self._dashboards.pop((user, name), None)
            dashboard.close()

        pn.state.on_session_destroyed(lambda _: _later(expire))
        return dashboard.display(Address(tab=name, margin=0))


def _later(action: Callable[[], object]) -> None:
    timer = Timer(KEPT_SECONDS, action)
    timer.daemon = True
    timer.start()


def app(source: str | None = None, root: str | None = None) -> Any:
    """The page for ``panel serve``, with the arguments of ``smsma-viz serve``. The study is read once for all tabs."""
    if reason := refusal():
        return pn.pane.Str(reason)

    def show(step: str, done: int, total: int) -> None:
        status.object = f"{step}: {done / total:.0%}" if total > 1 else f"{step}…"

    def tabs() -> Tabs:
        return Tabs(*open_source(Path(source) if source else None, Path(root) if root else None, show))

    async def fill() -> None:
        try:
            shared = await off_loop(pn.state.as_cached, f"smsma_viz {source} {root}", tabs)
            frame.objects = [shared.page()]
        except InputError as error:
            frame.objects = [pn.pane.Str(str(error))]

    # A session's token lasts five minutes, and a study can take longer: so it is read once the page is connected.
    frame = pn.Column(status := pn.pane.Str(f"{READING}…"), sizing_mode="stretch_width")
    pn.state.onload(fill)
    return frame
