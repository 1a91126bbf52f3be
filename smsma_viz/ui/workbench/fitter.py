"""The loop that keeps a fit up to date with what the controls ask for."""

from collections import deque
from collections.abc import Callable
from threading import Event, Lock, Thread
from time import monotonic, sleep
from typing import Protocol

from smsma_viz.analysis.fitting import fit_with
from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled
from smsma_viz.ui.kit.jobs import explained
from smsma_viz.ui.workbench.request import Request

MOST_KEPT = 8
AT_ONCE, NEXT_PREVIEW = 0.06, 1.5  # seconds
SLOW_FIT, SLOW_IN_A_DRAG = 0.4, 0.2  # seconds past which a preview is worth the tenth of a second that it costs
PAINT_PAUSE = 0.05  # seconds in which a fit leaves the processor to its preview


class Audience(Protocol):
    """Those for whom a `Fitter` works. They are called on its thread."""

    def changed(self) -> None: ...
    def would_preview(self, n_components: int) -> bool: ...
    def prepare(self, result: Result) -> None: ...
    def rested(self) -> None: ...


class Fitter:
    """One thread, which always takes the latest request. `idle` is set while there is nothing to fit."""

    def __init__(self, first: Result, idle: Event, audience: Audience) -> None:
        self.first = self.result = first
        self._request = Request.of(first) if first.origin else None
        self.preview: Result | None = None
        """The first components of a slow fit, shown while the rest are found."""
        self.error = ""
        """Why the latest request could not be fitted. `result` is then the last fit that worked."""
        self.idle, self._audience, self._lock = idle, audience, Lock()
        self.kept = deque([first], MOST_KEPT)
        self._last_seconds, self._n_quick = 0.0, 2

    @property
    def request(self) -> Request:
        """The latest. A saved result has none, and says so."""
        return self._request or Request.of(self.first)

    def keep(self, result: Result) -> None:
        """Have its request return this very result, with the slow work that was done on it."""
        self.kept = deque([*(each for each in self.kept if each is not result), result], MOST_KEPT)

    def ask(self, request: Request) -> None:
        with self._lock:
            self._request, self._outdated = request, True
            if self.idle.is_set():
                self.idle.clear()
                Thread(target=self._refit, daemon=True).start()

    def _refit(self) -> None:
        while True:
            with self._lock:
                if not self._outdated:
                    self._audience.rested()
                    self.idle.set()
                    break
                self._outdated = False
            try:
                explained(self._fit_latest)
            except Cancelled:
                pass
            except InputError as error:
                self.preview, self.error = None, str(error)
                self._audience.changed()
        self._audience.changed()

    def _fit_latest(self) -> None:
        asked = self.request
        request = asked.settled()
        with self._lock:
            if self._request is asked:
                self._request = request
        known = [each for each in (self.result, *self.kept) if Request.of(each) == request]
        result = known[-1] if known else self._fit_in_view(request)
        self._audience.prepare(result)
        self.error, self.result, self.preview = "", result, None
        self._audience.changed()

    def _fit_in_view(self, request: Request) -> Result:
        """A slow fit shows its components as they finish, and once it has shown some, gives way to a newer request."""
        settings = request.settings
        started, n_quick = monotonic(), self._n_quick
        due, has_shown = started, False

        def watch(n_done: int, so_far: Callable[[], Result]) -> None:
            nonlocal due, has_shown
            seconds, slow = monotonic() - started, SLOW_IN_A_DRAG if self._outdated else SLOW_FIT
            if n_done == 1 or seconds < AT_ONCE:
                self._n_quick = n_done
            if n_done == settings.n_components:
                self._last_seconds = seconds
                return
            # After a slow fit, the next shows what came quickly then without waiting for a further component.
            is_slow = seconds > slow or (self._last_seconds > slow and n_done >= n_quick)
            is_due = monotonic() > due if has_shown else is_slow
            if is_due and self._audience.would_preview(n_done):
                self._audience.prepare(preview := so_far())
                self.preview, due, has_shown = preview, monotonic() + NEXT_PREVIEW, True
                self._audience.changed()
                sleep(PAINT_PAUSE)
            if has_shown and self._outdated:
                self._last_seconds = max(self._last_seconds, seconds)
                raise Cancelled

        return fit_with(request.study, settings, request.test_size, watch, request.tuning)
