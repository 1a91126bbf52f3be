"""Loops that Numba compiles. It is imported at the first call, which a study read from the cache never makes."""

import pickle
from collections.abc import Callable, Iterator
from functools import cached_property, partial, update_wrapper
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from smsma_viz.core.progress import announce_compilation

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class CompiledLoop:
    """A function that Python and other compiled loops can call."""

    def __init__(self, function: Any, is_inner: bool, **options: Any) -> None:
        update_wrapper(self, function)
        self._function, self._is_inner, self._options = function, is_inner, _OPTIONS | options
        self._source = Path(function.__code__.co_filename).read_bytes()

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments) if self._is_inner else self._dispatcher(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of an object that it meets in a loop."""
        from numba import typeof

        return typeof(self._dispatcher)

    @cached_property
    def _dispatcher(self) -> Any:
        from numba import njit

        announce_compilation()
        # Numba watches only a function's own file, but names its cache after the function.
        digest = sha256(b"".join(self._ingredients())).hexdigest()[:12]
        self._function.__qualname__ = f"{self._function.__name__}_{digest}"
        made = njit(cache=not self._is_inner, no_cpython_wrapper=self._is_inner, **self._options)(self._function)
        return vars(self).setdefault("_dispatcher", made)  # Of threads that race here, all must use the same one.

    def _ingredients(self) -> Iterator[bytes]:
        """All that may be compiled into this loop: its file, and the loops and constants that the file imports."""
        yield self._source + repr(self._options).encode()
        for value in list(self._function.__globals__.values()):
            if isinstance(value, CompiledLoop) and value.__module__ != self.__module__:
                yield from value._ingredients()
            elif isinstance(value, int | float | tuple | np.generic | np.ndarray):
                yield pickle.dumps(value)


class _Prefetch:
    """In a compiled loop, ``prefetch(address)`` asks the processor for memory that will be read soon."""

    def __call__(self, address: int) -> None:
        pass

    @cached_property
    def _numba_type_(self) -> Any:
        from llvmlite import ir
        from numba import extending, types
        from numba.core import cgutils, registry

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            word, pointer = ir.IntType(32), cgutils.voidptr_t
            kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
            hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
            to_read, to_keep, as_data = word(0), word(3), word(1)
            builder.call(hint, [builder.inttoptr(arguments[0], pointer), to_read, to_keep, as_data])

        self._intrinsic = extending.intrinsic(lambda _, address: (types.void(types.intp), emit))
        context = registry.cpu_target.typing_context
        context.refresh()
        return context.resolve_value_type(self._intrinsic)


prefetch = _Prefetch()


def compiled(**options: Any) -> Callable[[Callable[..., Any]], CompiledLoop]:
    """As `numba.njit`, kept on disk and without the GIL. Scratch arrays made by the caller shorten compilation."""
    return partial(CompiledLoop, is_inner=False, **options)


def inner(**options: Any) -> Callable[[Callable[..., Any]], CompiledLoop]:
    """For a loop that compiled ones call, which saves compile time. Called from Python, it runs as plain Python."""
    return partial(CompiledLoop, is_inner=True, **options)
