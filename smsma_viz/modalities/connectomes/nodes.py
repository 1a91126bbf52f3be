"""The regions of a matrix: their names, sides, networks and places."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.connectomes.matrix_file import COMMENT, NUMBER
from smsma_viz.tables.grid import name_key
from smsma_viz.tables.lists import find_column, pick, read_rows
from smsma_viz.tables.sides import SIDE_HEADINGS, SIDES, sided, split_side

NAME_HEADINGS = ("name", "region", "region_name", "roi_name", "label_name", "structure", "label", "node", "roi")
NETWORK_HEADINGS = ("network", "network_label", "system", "community", "module", "macrostructure", "lobe", "group")
AXES = (
    ("x", "x_mm", "mni_x", "x.mni", "r"),
    ("y", "y_mm", "mni_y", "y.mni", "a"),
    ("z", "z_mm", "mni_z", "z.mni", "s"),
)
SCHAEFER = re.compile(r"\d+Networks[ _]([^ _]+)")
BACKGROUND = {"background", "unknown", "???"}


@dataclass(frozen=True, eq=False)
class Nodes:
    """A side or a network that is not known is ``""``."""

    names: list[str]
    sides: list[str]
    networks: list[str]
    points: np.ndarray | None = None
    """Regions x 3, in millimetres."""

    @classmethod
    def named(cls, names: list[str]) -> Self:
        """With what the names themselves tell."""
        plain, sides = zip(*map(split_side, names), strict=True)
        networks = [found[1] if (found := SCHAEFER.match(name)) else "" for name in plain]
        return cls([re.sub(r"^\d+Networks[ _]", "", name).replace("_", " ") for name in plain], list(sides), networks)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def labels(self) -> list[str]:
        """Distinct."""
        labels = pd.Series(map(sided, self.names, self.sides))
        return list(labels.where(~labels.duplicated(keep=False), labels + [f" #{n + 1}" for n in labels.index]))

    @cached_property
    def groups(self) -> pd.Categorical:
        """Each region's network with its side. Their order is the left's as listed, the right's, then the rest."""
        names = [
            sided(network, side) if network else side for network, side in zip(self.networks, self.sides, strict=True)
        ]
        rank = {network: place for place, network in enumerate(dict.fromkeys(self.networks))}
        order = sorted(range(len(self)), key=lambda n: (not self.sides[n], self.sides[n], rank[self.networks[n]]))
        return pd.Categorical(names, list(dict.fromkeys(names[n] for n in order)))

    def on_both_sides(self, strengths: np.ndarray) -> Self:
        """For a list of one hemisphere's regions: left before right, in halves or in pairs.

        A region is about as strongly linked as its twin, which tells the two layouts apart.
        """
        n = len(self)
        in_halves = np.abs(strengths[:n] - strengths[n:]).sum() <= np.abs(strengths[::2] - strengths[1::2]).sum()
        is_right, region = np.divmod(np.arange(2 * n), n) if in_halves else np.divmod(np.arange(2 * n), 2)[::-1]
        names, networks = ([each[at] for at in region] for each in (self.names, self.networks))
        return type(self)(names, np.where(is_right, "right", "left").tolist(), networks)

    def to_record(self) -> Record:
        return {"names": self.names, "sides": self.sides, "networks": self.networks, "points": self.points}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        names, sides, networks = (list(map(str, record[key])) for key in ("names", "sides", "networks"))
        points = record["points"]
        fits = points is None or (points.shape == (len(names), 3) and np.isfinite(points).all())
        if not (fits and len(names) == len(sides) == len(networks) > 1):
            raise ValueError("its regions do not agree")
        return cls(names, sides, networks, points)


def read_nodes(path: Path) -> Nodes:
    """A row for each region, in the matrix's order. Without a header, the first column of words has the names."""
    rows = [(line, cells) for line, cells in read_rows(path) if not COMMENT.match(cells[0])]
    known = {*NAME_HEADINGS, *NETWORK_HEADINGS, *SIDE_HEADINGS, "x"}
    header = next((at for at, (_, cells) in enumerate(rows) if known & set(map(name_key, cells))), -1)
    headings, rows = (list(map(name_key, rows[header][1])) if header >= 0 else []), rows[header + 1 :]
    if not rows:
        raise InputError(f"{path} lists no region. Give a row for each, with its name and network.")
    typical = rows[len(rows) // 2][1]
    worded = [at for at, cell in enumerate(typical) if cell and not NUMBER.fullmatch(cell)]
    named = [headings.index(name) for name in NAME_HEADINGS if name in headings]
    candidates = [at for at in named if at in worded] if headings else worded
    name_at = next(iter(candidates), -1)
    rows = [(line, cells) for line, cells in rows if pick(cells, [name_at])[0].lower() not in BACKGROUND]

    def column(at: int) -> list[str]:
        return [pick(cells, [at])[0] for _, cells in rows]

    nodes = Nodes.named([name or f"Region {number}" for number, name in enumerate(column(name_at), 1)])
    stated = [SIDES.get(cell.lower(), "") for cell in column(find_column(headings, SIDE_HEADINGS))]
    networks = [cell.replace("_", " ") for cell in column(find_column(headings, NETWORK_HEADINGS))]
    sides, points = stated if any(stated) else nodes.sides, None
    if min(axes := [find_column(headings, names) for names in AXES]) >= 0:
        if faulty := [line for line, cells in rows if not all(map(NUMBER.fullmatch, pick(cells, axes)))]:
            raise InputError(f"{path} lacks a number for x, y or z on line {faulty[0]}. Give all three, in mm.")
        points = np.array([[cell.replace(",", ".") for cell in column(at)] for at in axes], float).T
        sides = sides if any(sides) else np.where(points[:, 0] < 0, "left", "right").tolist()
    return Nodes(nodes.names, sides, networks if any(networks) else nodes.networks, points)
