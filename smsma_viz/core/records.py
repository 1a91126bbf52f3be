"""Nested plain values and arrays in one zip file, with no pickle: the cache's entries and `.smsma` files."""

import json
import math
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.core.memory import available_memory

Record = dict[str, Any]
"""JSON values, with NumPy arrays of numbers or text at any depth."""

INDEX = "record.json"
ARRAY_KEY = "$array"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch file, private to its owner, that replaces `path` only if the block ends without an error."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=_scratch_prefix(path))
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Remove the scratch files of jobs that were killed while they wrote `path`."""
    for scratch in path.parent.glob(f"{_scratch_prefix(path)}*"):
        with suppress(OSError):  # It may be another user's.
            scratch.unlink()


def _scratch_prefix(path: Path) -> str:
    return f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-"


def write_record(path: Path, record: Record, compress: bool = False) -> None:
    arrays: list[np.ndarray] = []

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"A record cannot hold {type(value).__name__}.")
        arrays.append(value)
        return {ARRAY_KEY: f"{len(arrays) - 1}.npy"}

    index = json.dumps(record, default=set_aside)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", method, compresslevel=1) as archive:
        archive.writestr(INDEX, index)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_record(path: Path) -> Record:
    try:
        with zipfile.ZipFile(path) as archive:
            if {member.compress_type for member in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("it is compressed in another way")
            size = sum(member.file_size for member in archive.infolist())
            if size > available_memory():
                raise ValueError(f"it unpacks to {size / 1e9:,.1f} GB, more than the free memory")
            arrays: dict[str, np.ndarray] = {}

            def restore(node: Record) -> object:
                name = node.get(ARRAY_KEY)
                if not isinstance(name, str):
                    return node
                if name not in arrays:
                    arrays[name] = _read_array(archive, name)
                return arrays[name]

            record = json.loads(archive.read(INDEX), object_hook=restore)
            if not isinstance(record, dict):
                raise ValueError("it holds no record")
            return record
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a file that smsma_viz wrote: {error}.") from error


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        try:
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        except (SyntaxError, TokenError, TypeError) as error:  # NumPy parses the header as Python
            raise ValueError(f"{name} has no readable header") from error
        if math.prod(shape) * max(dtype.itemsize, 1) > archive.getinfo(name).file_size:
            raise ValueError(f"{name} claims more values than it holds")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
