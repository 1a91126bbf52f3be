"""Writing for other programs: users' text stays text, and nothing of theirs is replaced unasked."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.records import atomic, remove_leftovers


def as_text(cell: object) -> object:
    """With a leading apostrophe where a spreadsheet would see a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and len(cell) > 1
    return f"'{cell}" if is_formula else cell


def csv_text(table: pd.DataFrame, separator: str = ",") -> str:
    """A named index becomes the first column."""
    table = table.reset_index(drop=table.index.name is None)
    texts = {name: table[name].map(as_text) for name in table if table[name].dtype.kind == "O"}
    for name in table.select_dtypes("floating"):
        table[name] = _written(table[name])
    table = table.assign(**texts).rename(columns=as_text)
    return table.to_csv(sep=separator, index=False, lineterminator="\n")


def _written(numbers: pd.Series) -> pd.Series:
    """Twice as fast as pandas's own `float_format`."""
    cells = [f"{number:.8g}" for number in numbers.to_numpy(float, na_value=np.nan).tolist()]
    return pd.Series(cells, dtype=object).where(numbers.notna(), "")


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name, a distinct one that is safe in a path on any system."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "block"
        while stem.casefold() in map(str.casefold, stems.values()) or re.fullmatch(
            r"(?i)con|prn|aux|nul|(com|lpt)\d", stem
        ):
            stem += "_"
        stems[name] = stem
    return stems


def refuse_taken(paths: Iterable[Path]) -> None:
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise InputError(
            f"This would replace {listing(taken, 3)}. Choose another place, or ask for it with overwrite (--overwrite)."
        )


def write_private(path: Path, text: str) -> None:
    """Write a file whole or not at all, so that only its owner can read it."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_leftovers(path)
        with atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from error
