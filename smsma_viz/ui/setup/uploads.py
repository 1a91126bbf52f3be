"""One browser tab's uploaded files, in a folder that only it uses."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from smsma_viz.core.errors import InputError
from smsma_viz.study import cache
from smsma_viz.study.study import Study

MOST_BYTES = 200_000_000


class Uploads:
    def __init__(self) -> None:
        self._directory: TemporaryDirectory[str] | None = None
        self.folder: Path | None = None
        self._n_holders = 1

    def shared(self) -> "Uploads":
        """For a copy of the tab. The files stay until every holder has called `release`."""
        self._n_holders += 1
        return self

    def add(self, files: Mapping[str, bytes]) -> list[Path]:
        """Store the files under their own names, with no folders."""
        if self.folder is None:
            self._directory = TemporaryDirectory(prefix="smsma-viz-upload-")
            self.folder = Path(self._directory.name).resolve()
        paths = [self.folder / _plain_name(name) for name in files]
        stored = dict(zip(paths, files.values(), strict=True))
        kept = sum(path.stat().st_size for path in self.folder.iterdir() if path not in stored)
        if kept + sum(map(len, stored.values())) > MOST_BYTES:
            raise InputError(
                f"Uploads are limited to {MOST_BYTES / 1e6:.0f} MB in all. Put larger files in the data folder."
            )
        for path, content in stored.items():
            path.write_bytes(content)
        return paths

    def used_by(self, study: Study) -> list[Path]:
        return [path for path in study.files() if self.folder and path.is_relative_to(self.folder)]

    def reading(self, study: Study) -> AbstractContextManager:
        """What is computed from uploads must not outlive them in the cache."""
        return cache.switched_off() if self.used_by(study) else nullcontext()

    def release(self) -> None:
        self._n_holders -= 1
        if self._directory is not None and not self._n_holders:
            self._directory.cleanup()


def _plain_name(name: str) -> str:
    plain = re.sub(r"[\0-\x1f:]", "_", PureWindowsPath(name).name).strip(". ")
    if not plain:
        raise InputError(f"{name!r} is not a file name. Rename the file.")
    return plain
