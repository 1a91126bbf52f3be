"""Keeps the files that a visitor can name within one folder."""

import os
from pathlib import Path

from smsma_viz.core.errors import InputError, listing


def confine(paths: list[Path], root: Path | None) -> None:
    """Refuse paths that lead out of `root`, by themselves or through a link."""
    if outside := [path for path in paths if root is not None and not is_under(path, root)]:
        raise InputError(f"{listing(outside, 3)} lies outside the data folder {root}. Move or copy it there.")


def is_under(path: Path, root: Path) -> bool:
    # Drives first: resolving a Windows network path would contact its host.
    inside = Path(os.path.realpath(root))
    is_near = path.absolute().drive.lower() in (root.absolute().drive.lower(), inside.drive.lower())
    return is_near and Path(os.path.realpath(path)).is_relative_to(inside)
