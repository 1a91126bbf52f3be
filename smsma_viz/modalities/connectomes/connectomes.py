"""A block of connectivity matrices: one file for each subject."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from smsma_viz.core.errors import InputError, refuse, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.connectomes.edge_space import TRANSFORMS, EdgeSpace
from smsma_viz.modalities.connectomes.matrix_file import MATRIX_FILES, Square, read_matrix
from smsma_viz.modalities.connectomes.nodes import Nodes, read_nodes
from smsma_viz.modalities.likeness import quality_of
from smsma_viz.modalities.patterns import SUBJECT, match_pattern
from smsma_viz.modalities.source import Reduced, Source

FILES_SAMPLED = 5
ROUNDING = 1e-4
SKEWED = 1.5
"""Of the edges that are not 0, the mean over the median from which they are taken for streamline counts."""


class Connectomes(Source):
    """Connectivity matrices, functional or structural. Each pair of regions is a feature.

    Parameters
    ----------
    path : path
        A pattern such as ``"fc/{subject}.csv"``, for square matrices as delimited text or ``.npy``.
    regions : path, optional
        A table with a row for each region, in the matrices' order. Its columns may be ``name``, ``hemisphere``,
        ``network``, and ``x``, ``y`` and ``z`` in MNI space.
    transform : {"log", "fisher", "none"}, optional
        By default, skewed counts are taken as log(1 + value), and correlations as Fisher's z.
    """

    key, space_type = "connectomes", EdgeSpace
    path_keys: ClassVar = {"regions": []}

    def __init__(
        self, path: str | PathLike[str], *, regions: str | PathLike[str] | None = None, transform: str | None = None
    ) -> None:
        if transform is not None and transform not in TRANSFORMS:
            raise InputError(unknown("transform", transform, TRANSFORMS))
        self.path, self.transform = Path(path).expanduser(), transform
        self.regions = None if regions is None else Path(regions).expanduser()

    def __repr__(self) -> str:
        return f"Connectomes({str(self.path)!r})"

    @classmethod
    def of_one(cls, path: Path, label: str, space: EdgeSpace) -> Self:
        source = cls(path)
        source.paths = {label: path}
        return source

    @cached_property
    def paths(self) -> dict[str, Path]:
        if SUBJECT not in str(self.path):
            raise InputError(f"Cannot tell whose matrices {self.path} holds. Give a pattern such as fc/{SUBJECT}.csv.")
        found = match_pattern(self.path, MATRIX_FILES)
        return {subject: path for subject, path in found.items() if path != self.regions}

    def labels(self) -> list[str]:
        return list(self.paths)

    def files(self) -> list[Path]:
        return [*self.paths.values(), *filter(None, [self.regions])]

    def options(self) -> Record:
        options = {self.key: self.path, "regions": self.regions, "transform": self.transform}
        return {name: value for name, value in options.items() if value is not None}

    def memory(self, n_subjects: int) -> int:
        with suppress(InputError):  # `reduce` names every file at fault.
            return 2 * n_subjects * read_matrix(self.files()[0]).values.size
        return 0

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        sample, faults = [], []
        for label in labels[:: len(labels) // FILES_SAMPLED + 1]:
            try:
                sample.append(read_matrix(self.paths[label]))
            except InputError as error:
                faults.append(str(error))
        if not sample:
            refuse(faults, plural="matrices")
        size, header = Counter((len(each.values), tuple(each.names)) for each in sample).most_common(1)[0][0]
        edges, labels, dropped, counts = self._edges(labels, size, list(header), progress)
        numbered = Nodes.named(list(header) or [f"Region {number + 1}" for number in range(size)])
        space = EdgeSpace(numbered, self.transform or _suited_transform(edges), header)
        nodes = read_nodes(self.regions) if self.regions else numbered
        if 2 * len(nodes) == size and not any(nodes.sides):
            nodes = nodes.on_both_sides(space.matrix(np.nan_to_num(space.transformed(edges[:, 0]))).sum(axis=0))
            counts["regions listed once, and taken to be on the left and then on the right"] = size // 2
        if len(nodes) != size:
            raise InputError(
                f"{self.regions} lists {len(nodes):,} regions, but the matrices have {size:,}. "
                "Give a row for each, in the matrices' order."
            )
        return _finish(edges, EdgeSpace(nodes, space.transform, header), labels, dropped, counts)

    def project(self, labels: Sequence[str], space: EdgeSpace, progress: Progress) -> Reduced:
        edges, *rest = self._edges(labels, len(space.nodes), list(space.header), progress)
        return _finish(edges, space, *rest)  # type: ignore[arg-type]

    def _edges(
        self, labels: Sequence[str], size: int, header: list[str], progress: Progress
    ) -> tuple[np.ndarray, list[str], dict[str, str], dict[str, int]]:
        """Edges x subjects; those subjects; the others, with the reason; and what was met on the way."""
        upper, edges = np.triu_indices(size, 1), np.empty((size * (size - 1) // 2, len(labels)), np.float32)
        kept, dropped, faults, counts = list[str](), {}, [], Counter[str]()
        for done, label in enumerate(labels):
            progress("Reading matrices", done, len(labels))
            try:
                matrix = _in_order(read_matrix(self.paths[label]), size, header, self.paths[label])
            except InputError as error:
                faults.append(str(error))
                continue
            values, how = _undirected(matrix[upper], matrix.T[upper])
            if not np.nan_to_num(values).any():
                dropped[label] = "the matrix is 0 or missing throughout"
                continue
            edges[:, len(kept)] = values
            kept.append(label)
            counts.update(["matrices read", *how, *(["matrices with missing edges"] if np.isnan(values).any() else [])])
        refuse(faults, plural="matrices")
        if not kept:
            raise InputError(f"Every matrix of {self.path} is 0 or missing throughout.")
        return np.ascontiguousarray(edges[:, : len(kept)]), kept, dropped, dict(counts)


def _in_order(square: Square, size: int, header: list[str], path: Path) -> np.ndarray:
    if len(square.values) != size:
        raise InputError(f"{path} has {len(square.values):,} regions, but the study's matrices have {size:,}.")
    if not (header and square.names) or square.names == header:
        return square.values
    place = {name: number for number, name in enumerate(square.names)}
    if len(place) < size or place.keys() != set(header):
        raise InputError(f"{path} names other regions than the study's matrices. Use one atlas for all.")
    order = [place[name] for name in header]
    return square.values[np.ix_(order, order)]


def _undirected(upper: np.ndarray, lower: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The edges, and what had to be done for them."""
    if np.allclose(upper, lower, rtol=ROUNDING, equal_nan=True):
        return upper, []
    for half, other in ((upper, lower), (lower, upper)):
        if not np.nan_to_num(other).any():
            return half, ["matrices that hold one triangle"]
    return (upper + lower) / 2, ["matrices that are not symmetric, averaged with their transpose"]


def _suited_transform(edges: np.ndarray) -> str:
    low, high = np.nanmin(edges), np.nanmax(edges)
    if low < 0:
        return "fisher" if low >= -1 and high <= 1 else "none"
    present = edges[:, 0][edges[:, 0] > 0]
    return "log" if high > 1 and present.mean() >= SKEWED * np.median(present) else "none"


def _finish(
    edges: np.ndarray, space: EdgeSpace, labels: list[str], dropped: dict[str, str], counts: dict[str, int]
) -> Reduced:
    edges = space.transformed(edges)
    counts = counts | {"regions": len(space.nodes), f"edges, taken {TRANSFORMS[space.transform]}": space.n_features}
    return Reduced(edges, space, labels, dropped, counts, quality_of(np.nan_to_num(edges)))
