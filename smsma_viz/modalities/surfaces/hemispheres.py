"""Files that come in pairs, one for each hemisphere."""

import re
from pathlib import Path

from smsma_viz.core.errors import InputError

HEMI = "{hemi}"
PAIRS = (("lh", "rh"), ("L", "R"), ("left", "right"))
# A lone L or R could be part of an ID, so it counts only after hemi- or between dots.
MARK = re.compile(r"(?<![^\W_])(?:[lr]h|left|right)(?![^\W_])|(?<=hemi-)[LR](?![^\W_])|(?<=[._])[LR](?=\.)")


def with_hemi(path: Path) -> Path:
    """With ``{hemi}`` where the file's name tells its hemisphere."""
    return path if HEMI in str(path) else path.parent / MARK.sub(HEMI, path.name, count=1)


def is_left(path: Path) -> bool:
    return (mark := MARK.search(path.name)) is not None and mark[0][0] in "lL"


def spelled(path: Path) -> list[list[Path]]:
    """Left and right, in each spelling. `path` holds ``{hemi}``, or names either hemisphere."""
    if HEMI not in (text := str(with_hemi(path))):
        raise InputError(f"{path} does not tell the hemispheres apart. Put {HEMI} where lh and rh, or L and R, stand.")
    return [[Path(text.replace(HEMI, word)) for word in pair] for pair in PAIRS]


def both_hemispheres(path: Path) -> list[Path]:
    """The left file and the right."""
    options = spelled(path)
    return next((pair for pair in options if any(each.exists() for each in pair)), options[0])
