"""The sets of matrices in a folder, and their options in the Data step."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Self

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.connectomes.connectomes import Connectomes
from smsma_viz.modalities.connectomes.matrix_file import ENDINGS, read_matrix
from smsma_viz.modalities.connectomes.nodes import read_nodes
from smsma_viz.modalities.finder import MOST_OF_A_KIND, Finder, FolderSearch, Offer, Option, Outline, Shorten
from smsma_viz.modalities.patterns import FileType, files_by_subject, find_patterns
from smsma_viz.modalities.source import FEWEST_SUBJECTS

TEXT_AND_ARRAYS = FileType("matrix", ENDINGS)
FILES_TRIED = 3
FEWEST_PROPOSED = 5
"""Regions. A 4 x 4 matrix is a registration."""
REGION_LIST = re.compile(r"atlas|region|roi|label|node|parcel|dseg|lut|coord", re.IGNORECASE)
TRANSFORM_MENU = {"log(1 + value)": "log", "Fisher's z": "fisher", "None": "none"}


class ConnectomeFinder(Finder):
    """Its extras are the tables that could list the regions."""

    noun, shared_endings, side, by_pattern = "matrix", ENDINGS, "y", True

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        lists = [path for path in search.ending(*ENDINGS) if REGION_LIST.search(path.name)]
        patterns = find_patterns(search.files, search.folder, TEXT_AND_ARRAYS, search.ids)
        offers, personal = [], set[Path]()
        for pattern in [each for each, size in patterns.items() if size >= FEWEST_SUBJECTS][:MOST_OF_A_KIND]:
            members = {subject: min(paths) for subject, paths in files_by_subject(pattern, TEXT_AND_ARRAYS).items()}
            sizes = {subject: _size(path) for subject, path in members.items() if path in search.tables}
            members = {subject: path for subject, path in members.items() if sizes.get(subject, True)}
            tried = search.inside(list(members.values())[:FILES_TRIED])
            if len(members) >= FEWEST_SUBJECTS and (size := max(map(_size, tried), default=0)) >= FEWEST_PROPOSED:
                personal |= set(members.values())
                fitting = [path for path in lists if path not in personal and _lists(path, size)]
                regions = {"regions": fitting[0].as_posix()} if fitting else {}
                offers.append(Offer({Connectomes.key: pattern.as_posix()} | regions, [list(members)]))
        return cls(offers, [path for path in search.tables if path not in personal], personal=sorted(personal))

    def block(self, offer: Offer, folder: Path) -> tuple[str, Record]:
        return "connectivity", dict(offer.table)

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        return [
            [
                Option("Table of regions", "regions", "menu", self.named_extras(short), hint="None"),
                Option("Transform", "transform", "menu", TRANSFORM_MENU, hint="Judge from the values"),
            ],
            [
                Option(
                    "File pattern", Connectomes.key, "pattern", hint="{subject} stands for the ID, and * for any text."
                )
            ],
        ]

    def summary(self, table: Record, short: Shorten) -> list[str]:
        return ["A feature per edge", f"regions named by {short(table['regions'])}" if "regions" in table else ""]


def _size(path: Path) -> int:
    """0 for what is no matrix."""
    with suppress(InputError):
        return len(read_matrix(path).values)
    return 0


def _lists(path: Path, size: int) -> bool:
    with suppress(InputError):
        nodes = read_nodes(path)
        return len(nodes) == size or (2 * len(nodes) == size and not any(nodes.sides))
    return False
