"""Slow work in a thread, watched from the event loop, so that the page never waits."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from smsma_viz.core.progress import Cancelled, Progress
from smsma_viz.ui.jobs import explained

TICK_SECONDS = 0.15

Value = TypeVar("Value")


class Job:
    def __init__(self, step: str) -> None:
        self.latest = (step, 0, 0)
        """The step, the units done and their total; a total of 0 is unknown."""
        self.cancelled = False

    async def run(self, work: Callable[[Progress], Value], on_tick: Callable[[], None] = lambda: None) -> Value:
        """Raises `InputError`, or `Cancelled` at once: the thread then stops at its next report."""
        task = asyncio.ensure_future(asyncio.to_thread(explained, lambda: work(self._report)))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # no one awaits an abandoned one
        while not (task.done() or self.cancelled):
            await asyncio.wait([task], timeout=TICK_SECONDS)
            on_tick()
        if self.cancelled:
            raise Cancelled
        return task.result()

    def _report(self, step: str, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self.latest = (step, done, total)
