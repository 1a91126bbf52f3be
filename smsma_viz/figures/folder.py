"""The results folder: what belongs to a run, and who may write there."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from smsma_viz.core.errors import InputError
from smsma_viz.figures.files import refuse_taken

FILES = (
    *("summary.json", "components.csv", "scores.csv", "evaluation.csv", "tuning.csv", "genes.txt", "report.html"),
    *("confounds.csv", "confusion.csv", "gains.csv", "held-out.csv", "subgroups.csv", "variables.csv", "run.smsma"),
)
CONTENTS = (*FILES, "study.toml", "weights", "stability", "maps", "regions", "loci", "scan", "figures")
SCRATCH = ".partial-export-"
LOCK = ".smsma-viz.lock"


@contextmanager
def reserved(folder: Path, overwrite: bool) -> Iterator[None]:
    """Keep `folder` for this thread, or refuse it before any slow work. A new one is private to its owner.

    The system frees the lock of a job that is killed.
    """
    is_new = not os.path.lexists(folder)
    lock = FileLock(folder.resolve() / LOCK, blocking=False, is_singleton=True)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another job is writing to {folder}. Wait for it, or choose another folder.") from error
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: it is not a folder that you may write in.") from error
    try:
        for killed in folder.glob(f"{SCRATCH}*"):
            shutil.rmtree(killed, ignore_errors=True)
        if (folder / "study.toml").exists() and "study.toml" not in _earlier_files(folder):
            raise InputError(
                f"{folder} holds a study.toml of your own, which is never replaced. Choose another folder."
            )
        if not overwrite:
            refuse_taken(folder / name for name in CONTENTS)
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows removes it on release.
                Path(lock.lock_file).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):  # Unless it holds results.
                folder.rmdir()


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A private scratch folder whose files, once all are written, take the place of the earlier run's."""
    try:
        with TemporaryDirectory(prefix=SCRATCH, dir=folder) as scratch:
            yield Path(scratch)
            targets = {path: folder / path.relative_to(scratch) for path in sorted(Path(scratch).rglob("*"))}
            outdated = {folder / name for name in _earlier_files(folder)} - set(targets.values())
            for earlier in filter(Path.is_file, [*outdated, *targets.values()]):
                earlier.rename(earlier)  # Windows refuses if it is open in Excel: stop before old and new are mixed.
            for earlier in outdated:
                earlier.unlink()
            for path, target in targets.items():
                if path.is_dir():
                    target.mkdir(exist_ok=True)
                else:
                    path.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {error.filename2 or folder}: {error.strerror}.") from error


def _earlier_files(folder: Path) -> set[str]:
    """What an earlier export wrote here: the names that every run uses, and whatever its summary lists."""
    ours = set(FILES)
    with suppress(OSError, ValueError, KeyError, TypeError):
        ours |= set(json.loads((folder / "summary.json").read_bytes())["files"])
    present = (path for name in CONTENTS for path in (folder / name, *(folder / name).glob("*")) if path.is_file())
    return ours & {path.relative_to(folder).as_posix() for path in present}
