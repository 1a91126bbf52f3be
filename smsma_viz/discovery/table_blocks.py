"""Blocks for a study without images: tables of measurements, and runs of the clinical table's columns."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable

from smsma_viz.discovery import roles as guess
from smsma_viz.discovery.contents import TableFile
from smsma_viz.tables.grid import name_key

FEWEST_IN_A_FAMILY = 5
MOST_FAMILIES = 8
NUMERIC_SHARE = 0.8
BRAIN_COLUMN = re.compile(r"(ctx-|wm-)?(lh|rh|left|right)[_.-]", re.IGNORECASE)
BRAIN_FAMILIES = {
    "thickness": ["?h_*_thickness"],
    "area": ["?h_*_area"],
    "cortical_volume": ["?h_*_volume"],
    "subcortical_volume": ["Left-*", "Right-*"],
}
"""As FreeSurfer names its columns."""


def measurements(table: TableFile) -> list[str]:
    """The table's features; none if it is a clinical table, which has a diagnosis or is not mostly numbers."""
    others = set(guess.role_columns(table.header))
    features = [name for name in table.numeric if name not in others]
    mostly = len(features) >= max(NUMERIC_SHARE * (len(table.header) - len(others) - 1), 2)
    return features if mostly and not guess.diagnosis_columns(table.header) else []


def is_of_brain(columns: list[str]) -> bool:
    """Whether these are measures of brain regions, which belong on side Y as images do."""
    return 2 * sum(bool(BRAIN_COLUMN.match(name)) for name in columns) > len(columns)


def families(columns: Iterable[str]) -> dict[str, int]:
    """Patterns such as ``cca_*`` for runs of numbered columns, with their sizes."""
    names = list(columns)
    keys = list(map(name_key, names))
    stems = Counter(found[1] for name in names if (found := re.fullmatch(r"([^*?[]*[^\d*?[])\d+", name)))
    return {
        f"{stem}*": count
        for stem, count in stems.most_common(MOST_FAMILIES)
        if count >= FEWEST_IN_A_FAMILY and count == len(fnmatch.filter(keys, f"{name_key(stem)}*"))
    }


def column_blocks(columns: Iterable[str]) -> dict[str, list[str]]:
    """By name, the patterns of each run of columns that could be a block."""
    names = list(columns)
    keys = list(map(name_key, names))
    brain = {
        name: patterns
        for name, patterns in BRAIN_FAMILIES.items()
        if all(len(fnmatch.filter(keys, name_key(pattern))) >= FEWEST_IN_A_FAMILY for pattern in patterns)
    }
    return brain | {pattern.strip("*_.- "): [pattern] for pattern in families(names)}
