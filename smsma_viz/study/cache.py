"""Reduced blocks on disk, so that a study reopens at once. Only the owner can read them."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import platformdirs

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record, read_record, write_record
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.modalities.space import Space

SUFFIX = ".smsma-cache"
ABANDONED_SECONDS = 3600
CODE = ["core/*.py", "tables/*.py", "modalities/**/*.py"]
"""What computes the entries; a new version of it must not meet old ones."""
SPACES = {
    "images": "volumes.image_space.ImageSpace",
    "genotypes": "genotypes.genotype_space.GenotypeSpace",
    "columns": "columns.column_space.ColumnSpace",
}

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
    """For simulations, whose thousands of studies are each read once."""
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


def space_from_record(kind: str, record: Record) -> Space:
    module, name = SPACES[kind].rsplit(".", 1)
    return getattr(import_module(f"smsma_viz.modalities.{module}"), name).from_record(record)


def reduced(source: Source, labels: Sequence[str], progress: Progress) -> Reduced:
    """`source.reduce`, from the cache where nothing that it depends on has changed."""

    def pack(block: Reduced) -> Record:
        return vars(block) | {"space": block.space.to_record(), "kind": block.space.kind}

    def unpack(record: Record) -> Reduced:
        space = space_from_record(record.pop("kind"), record.pop("space"))
        return Reduced(space=space, **record)

    return remembered(
        type(source).__name__.lower(), source, labels, lambda: source.reduce(labels, progress), pack, unpack
    )


def remembered(
    kind: str,
    source: Source,
    labels: Sequence[str],
    compute: Callable[[], Value],
    pack: Callable[[Value], Record],
    unpack: Callable[[Record], Value],
) -> Value:
    if not _IS_ON.get():
        return compute()
    key = _key(source, labels)
    path = folder() / f"{kind}-{key}{SUFFIX}"
    with suppress(InputError, KeyError, TypeError, ValueError):  # absent or damaged
        return unpack(read_record(path))
    value = compute()
    try:
        if _key(source, labels) == key:  # the files did not change while they were read
            folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            _sweep(older_than=ABANDONED_SECONDS)
            write_record(path, pack(value))
    except OSError as error:  # a full or read-only disk costs only time
        logging.getLogger(__name__).warning(
            f"Cannot write to the cache in {folder()}: {error.strerror}. Set SMSMA_VIZ_CACHE to another folder."
        )
    return value


def _key(source: Source, labels: Sequence[str]) -> str:
    code = [path for pattern in CODE for path in Path(__file__).parents[1].glob(pattern)]
    stamps = []
    for path in sorted([*source.files(), *code]):
        with suppress(OSError):  # the source says what is absent, when it reads
            status = path.stat()
            stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def plain(value: object) -> object:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    text = json.dumps([source.options(), list(labels), stamps], default=plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _sweep(older_than: float) -> None:
    """Remove what a killed process left half-written."""
    for path in folder().glob(".partial-*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime >= older_than:
                path.unlink()
