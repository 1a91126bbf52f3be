"""Write a set of files into a folder, all or none, and overwrite nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from smsma_viz.core.errors import InputError, listing


@contextmanager
def new_files(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A scratch folder in which to write `names`. They move to `folder`, in order, once the block has succeeded."""
    _check_free(folder, names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
            yield Path(staging)
            _check_free(folder, names)  # minutes may have passed
            for name in names:
                Path(staging, name).rename(folder / name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error


def _check_free(folder: Path, names: Sequence[str]) -> None:
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} already holds {listing(taken)}, which would be overwritten. Choose a new or empty folder."
        )
