"""One browser tab's uploaded files, in a folder that only it uses."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from smsma_viz.core.errors import InputError
from smsma_viz.discovery.draft import files_of
from smsma_viz.study.study import Study

MOST_BYTES = 200_000_000


class Uploads:
    def __init__(self) -> None:
        self._directory: TemporaryDirectory[str] | None = None
        self.folder: Path | None = None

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

    def serve(self, study: Study) -> bool:
        """Whether the study reads an uploaded file."""
        return self.folder is not None and any(path.is_relative_to(self.folder) for path in files_of(study))

    def remove(self) -> None:
        if self._directory is not None:
            self._directory.cleanup()
        self._directory = self.folder = None


def _plain_name(name: str) -> str:
    plain = re.sub(r"[\0-\x1f:]", "_", PureWindowsPath(name).name).strip(". ")
    if not plain:
        raise InputError(f"{name!r} is not a file name. Rename the file.")
    return plain
