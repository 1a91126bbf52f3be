"""Loops that Numba compiles. It is imported at the first call, which a study read from the cache never makes."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from smsma_viz.core.progress import announce_compilation

Loop = Callable[..., Any]


def compiled(**options: Any) -> Callable[[Loop], Loop]:
    """As `numba.njit`, for a function that only Python calls. Scratch arrays made by the caller shorten compilation."""

    def decorate(function: Loop) -> Loop:
        @cache
        def build() -> Loop:
            from numba import njit

            announce_compilation()
            return njit(cache=True, nogil=True, no_cfunc_wrapper=True, **options)(function)

        return wraps(function)(lambda *arguments: build()(*arguments))

    return decorate
