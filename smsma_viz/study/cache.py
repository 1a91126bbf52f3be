"""Reduced blocks on disk, so that a study reopens at once. Only the owner can read them."""

import hashlib
import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import platformdirs

from smsma_viz.core.errors import InputError
from smsma_viz.core.packed import Packed
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record, read_record, write_record
from smsma_viz.modalities.source import Reduced, Source

SUFFIX = ".smsma-cache"
ABANDONED_SECONDS = 3600

Value = TypeVar("Value")
_IS_ON = ContextVar("cache", default=True)


@dataclass(frozen=True)
class Entry:
    path: Path
    kind: str
    size: int
    """In bytes."""
    written: datetime


def folder() -> Path:
    """``SMSMA_VIZ_CACHE``, or the system's place for a user's caches."""
    return Path(os.environ.get("SMSMA_VIZ_CACHE") or platformdirs.user_cache_dir("smsma-viz")).expanduser()


@contextmanager
def switched_off() -> Iterator[None]:
    """For simulations, whose thousands of studies are each read once, and for files that must leave no trace."""
    token = _IS_ON.set(False)
    try:
        yield
    finally:
        _IS_ON.reset(token)


def entries() -> list[Entry]:
    """What the cache holds, newest first."""
    found = []
    for path in folder().glob(f"*{SUFFIX}"):
        with suppress(FileNotFoundError):  # another process may be clearing it
            status = path.stat()
            found.append(Entry(path, path.name.split("-")[0], status.st_size, datetime.fromtimestamp(status.st_mtime)))
    return sorted(found, key=lambda entry: entry.written, reverse=True)


def clear() -> int:
    """Remove every entry, half-written ones too, and nothing else in the folder. Returns the bytes freed."""
    found = entries()
    try:
        for entry in found:
            entry.path.unlink(missing_ok=True)
        _sweep(older_than=0)
    except OSError as error:
        raise InputError(f"Cannot clear the cache in {folder()}: {error.strerror}.") from error
    return sum(entry.size for entry in found)


def reduced(source: Source, labels: Sequence[str], progress: Progress) -> Reduced:
    """`source.reduce`, from the cache where nothing that it depends on has changed."""

    def pack(block: Reduced) -> Record:
        values = block.values.to_record() if isinstance(block.values, Packed) else block.values
        return vars(block) | {"space": block.space.to_record(), "values": values}

    def unpack(record: Record) -> Reduced:
        return Reduced(_values_in(record.pop("values")), source.space_type.from_record(record.pop("space")), **record)

    block = remembered(source.key, source, labels, lambda: source.reduce(labels, progress), pack, unpack)
    path = _path(source.key, source, labels)
    return replace(block, reread=partial(_read_values, path.absolute())) if path and path.exists() else block


def _read_values(path: Path) -> np.ndarray | Packed:
    return _values_in(read_record(path)["values"])


def _values_in(stored: np.ndarray | Record) -> np.ndarray | Packed:
    return Packed.from_record(stored) if isinstance(stored, dict) else stored


def remembered(
    kind: str,
    source: Source,
    labels: Sequence[str],
    compute: Callable[[], Value],
    pack: Callable[[Value], Record],
    unpack: Callable[[Record], Value],
) -> Value:
    if not (path := _path(kind, source, labels)):
        return compute()
    with suppress(InputError, KeyError, TypeError, ValueError):  # absent or damaged
        return unpack(read_record(path))
    value = compute()
    try:
        if _path(kind, source, labels) == path:  # the files did not change while they were read
            folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            _sweep(older_than=ABANDONED_SECONDS)
            write_record(path, pack(value))
    except OSError as error:  # a full or read-only disk costs only time
        logging.getLogger(__name__).warning(
            f"Cannot write to the cache in {folder()}: {error.strerror}. Set SMSMA_VIZ_CACHE to another folder."
        )
    return value


def _path(kind: str, source: Source, labels: Sequence[str]) -> Path | None:
    code = _code(type(source)) if _IS_ON.get() else []
    return folder() / f"{kind}-{_key(source, labels, code)}{SUFFIX}" if code else None


def _code(kind: type) -> list[Path]:
    """Every module of the packages that a source's class comes from. None for a notebook's, which may change unseen."""
    code = []
    for name in {each.__module__.partition(".")[0] for each in kind.__mro__ if issubclass(each, Source)}:
        module = vars(sys.modules[name])
        if "__path__" in module:
            code += [path for place in module["__path__"] for path in Path(place).rglob("*.py")]
        elif "__file__" in module:
            code.append(Path(module["__file__"]))
        else:
            return []
    return code


def _key(source: Source, labels: Sequence[str], code: list[Path]) -> str:
    stamps = []
    for path in sorted([*source.files(), *code]):
        with suppress(OSError):  # the source says what is absent, when it reads
            status = path.stat()
            stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def plain(value: object) -> object:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)

    text = json.dumps([source.options(), list(labels), stamps], default=plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _sweep(older_than: float) -> None:
    """Remove what a killed process left half-written."""
    for path in folder().glob(".partial-*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime >= older_than:
                path.unlink()
