"""Slow work beside the sliders: it reports, can be cancelled, and waits while a refit runs."""

import logging
from collections.abc import Callable
from threading import Event, Thread
from time import monotonic
from typing import TypeVar

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, Progress

TICK_SECONDS = 0.25

Value = TypeVar("Value")


class Job:
    """`may_run` is clear while something more urgent needs the processor."""

    def __init__(self, work: Callable[[Progress], object], may_run: Event, changed: Callable[[], None]) -> None:
        self.latest = ("Starting", 0, 0)
        self.error = ""
        self.finished, self._cancelled = Event(), Event()
        self._work, self._may_run, self._changed, self._ticked = work, may_run, changed, 0.0

    def start(self, delay: float = 0) -> None:
        Thread(target=self._run, args=(delay,), daemon=True).start()

    @property
    def running(self) -> bool:
        return not (self.finished.is_set() or self._cancelled.is_set())

    def cancel(self) -> None:
        self._cancelled.set()
        self._changed()

    def _run(self, delay: float) -> None:
        try:
            if not self._cancelled.wait(delay):
                explained(lambda: self._work(self._report))
        except Cancelled:
            pass
        except InputError as error:
            self.error = str(error)
        finally:
            self.finished.set()
            if not self._cancelled.is_set():
                self._changed()

    def _report(self, step: str, done: int, total: int) -> None:
        self._may_run.wait()
        if self._cancelled.is_set():
            raise Cancelled
        self.latest = (step, done, total)
        if monotonic() - self._ticked > TICK_SECONDS:
            self._ticked = monotonic()
            self._changed()


def explained(work: Callable[[], Value]) -> Value:
    """The work's result; any failure becomes a message for the page."""
    try:
        return work()
    except (InputError, Cancelled):
        raise
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.") from error
    except Exception as error:
        logging.getLogger(__name__).exception("A step of the dashboard failed")
        raise InputError(f"Something unexpected went wrong ({error!r}). The server's log has the details.") from error
