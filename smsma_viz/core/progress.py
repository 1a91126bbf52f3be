"""How long steps report progress and learn that they are cancelled."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from threading import Lock
from time import monotonic
from typing import Any

Progress = Callable[[str, int, int], None]
"""Called with a step's name, the units done and their total. It raises `Cancelled` to stop the work."""

QUIET_SECONDS = 1.0
COMPILE_EVENT, COMPILING = "numba:compile", "Compiling for this machine, which takes some seconds and happens once"

checkpoint: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)
"""Called now and then within a fit, so that a resampling thread can be held back or cancelled half-way."""


class Cancelled(Exception):
    """The user stopped the work."""


def silent(step: str, done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def reporting(progress: Progress | None) -> Iterator[Progress]:
    """The caller's `progress`, or else bars on standard error once the work has proved slow."""
    if progress is not None:
        yield progress
        return
    started, lock = monotonic(), Lock()
    bars: Any = None
    tasks: dict[str, Any] = {}

    def show(step: str, done: int, total: int) -> None:
        nonlocal bars
        if monotonic() - started < QUIET_SECONDS:
            return
        with lock:
            bars = bars or _start_bars()
            if step not in tasks:
                tasks[step] = bars.add_task(step)
                if not (bars.console.is_terminal or bars.console.is_jupyter):
                    print(f"{step} ...", file=sys.stderr)
            bars.update(tasks[step], completed=done, total=total)

    try:
        yield show
    finally:
        if bars is not None:
            bars.live.stop()


@cache
def announce_compilation() -> None:
    """Say so when this package's loops are compiled, so that the first run does not seem stuck."""
    from numba.core import event

    event.register(COMPILE_EVENT, _compile_listener(cache(lambda: print(f"{COMPILING} ...", file=sys.stderr))))


def reporting_compilation(progress: Progress) -> AbstractContextManager:
    """Meanwhile, compiling is a step of `progress`."""
    from numba.core import event

    return event.install_listener(COMPILE_EVENT, _compile_listener(lambda: progress(COMPILING, 0, 0)))


def _compile_listener(tell: Callable[[], None]) -> Any:
    from numba.core import event

    class Notice(event.Listener):
        def on_start(self, started: Any) -> None:
            # Numba calls this for everyone's functions, and one made by exec has no module.
            function = getattr(started.data.get("dispatcher"), "py_func", None)
            if str(getattr(function, "__module__", None)).startswith("smsma_viz."):
                tell()

        def on_end(self, ended: Any) -> None:
            pass

    return Notice()


def _start_bars() -> Any:
    from rich import console, progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True, force_jupyter=None if find_spec("ipywidgets") else False),
        transient=True,
    )
    bars.start()
    return bars
