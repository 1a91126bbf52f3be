"""Slow work in a thread, so that the page never waits: it reports, can be cancelled, and fails with a message."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any, TypeVar

from param.parameterized import async_executor

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, Progress

TICK_SECONDS = 0.25
PAINT_SECONDS = 0.25  # for what a job gave way to, to reach the screen

Value = TypeVar("Value")


class Job:
    """`outcome` ends with the work's value, an `InputError`, or `Cancelled`."""

    def __init__(self, step: str, may_run: Event, changed: Callable[[], None]) -> None:
        self.latest = (step, 0, 0)
        """The step, the units done and their total; a total of 0 is unknown."""
        self.is_forgotten = False
        """Whether the user has moved on since it failed."""
        self.outcome: Future = Future()
        self.outcome.add_done_callback(lambda _: changed())
        self._may_run, self._changed, self._ticked = may_run, changed, 0.0

    def cancel(self) -> None:
        """Ends the job at once. Its thread stops at the next report."""
        with suppress(InvalidStateError):
            self.outcome.set_exception(Cancelled())

    def run(self, work: Callable[[Progress], object], delay: float) -> None:
        sleep(delay)
        with suppress(InvalidStateError):  # It was cancelled meanwhile.
            try:
                self._checkpoint()
                self.outcome.set_result(explained(partial(work, self._report)))
            except (InputError, Cancelled) as error:
                self.outcome.set_exception(error)

    def _checkpoint(self) -> None:
        while not self._may_run.is_set():
            self._may_run.wait()
            sleep(PAINT_SECONDS)
        if self.outcome.done():
            raise Cancelled

    def _report(self, step: str, done: int, total: int) -> None:
        self._checkpoint()
        self.latest = (step, done, total)
        if monotonic() - self._ticked > TICK_SECONDS:
            self._ticked = monotonic()
            self._changed()


class Jobs(dict[str, Job]):
    """The latest job of each name. They pause while `may_run` is clear, for something more urgent."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed, self.may_run = changed, Event()
        self.may_run.set()

    def start(self, name: str, work: Callable[[Progress], object], delay: float = 0, step: str = "Starting") -> Job:
        """Run `work` in place of any job of that name."""
        self.cancel(name)
        self[name] = job = Job(step, self.may_run, self._changed)
        Thread(target=job.run, args=(work, delay), daemon=True).start()
        if not delay:
            self._changed()
        return job

    def cancel(self, name: str) -> None:
        if job := self.get(name):
            job.cancel()

    def is_running(self, name: str) -> bool:
        return name in self and not self[name].outcome.done()

    def forget_failures(self) -> None:
        for name in filter(self.error, list(self)):
            self[name].is_forgotten = True

    def error(self, name: str) -> str:
        job = self.get(name)
        failure = job.outcome.exception() if job and job.outcome.done() and not job.is_forgotten else None
        return str(failure) if isinstance(failure, InputError) else ""


def step_words(step: str, done: int, total: int) -> str:
    return f"{step}, {100 * done // total}%" if total > 1 else f"{step}…"


def soon(action: Callable[..., Awaitable[None]], *arguments: Any) -> None:
    """Run a coroutine function on the page's event loop."""
    async_executor(partial(action, *arguments))


async def off_loop(work: Callable[..., Value], *arguments: Any) -> Value:
    """For work that has no progress to report."""
    return await asyncio.to_thread(explained, partial(work, *arguments))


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
