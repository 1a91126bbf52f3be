"""Keeps BLAS to one thread while small products or parallel fits run, and shares a long loop among the cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from smsma_viz.core.workers import n_threads

Answer = TypeVar("Answer")

PART = 2**25  # values that a thread takes at a time; never set by the cores, so that sums come out alike everywhere


class _SerialBlas:
    """BLAS has one setting for the whole process, so overlapping users are counted and the last one restores it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._controller: Any = None
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._controller = self._controller or ThreadpoolController()
            if not self._users:
                with self._in_control():
                    self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    with self._in_control():
                        self._limit.restore_original_limits()

    def _in_control(self) -> Any:
        """From 3.8, threadpoolctl ignores all other threads until the one that set a limit leaves a ``with`` block.

        The last user may be on another thread than the first, so each leaves a block that limits nothing.
        """
        return self._controller.select(user_api=[]).limit()


serial_blas = _SerialBlas()


def in_parts(task: Callable[[slice], Answer], n_rows: int, row_length: int) -> list[Answer]:
    """`task` for slices that cover the rows, on this machine's cores."""
    height = max(PART // row_length, 1)
    parts = [slice(first, min(first + height, n_rows)) for first in range(0, n_rows, height)]
    if len(parts) < 2:
        return list(map(task, parts))
    with ThreadPoolExecutor(n_threads()) as pool:
        return list(pool.map(task, parts))
