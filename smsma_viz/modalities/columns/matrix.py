"""A matrix in memory as a block. Its rows have no IDs, so its subjects are its row numbers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.column_space import ColumnSpace
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.modalities.space import Space

TILE = 1 << 17
"""Values transposed at a time: a tile that stays in the processor's cache is several times quicker."""


class Matrix(Source):
    key, space_type = "array", Space  # It may stand for the features of any kind.
    is_cached = has_ids = False

    def __init__(self, values: ArrayLike) -> None:
        try:
            array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)  # type: ignore[union-attr]
            self.values = array if array.dtype.kind in "biuf" else array.astype(float, casting="unsafe")
        except (TypeError, ValueError) as error:
            raise InputError(
                "A block is Images(...), Genotypes(...), Table(...), a list of clinical columns, a DataFrame "
                "or an array of numbers."
            ) from error
        if self.values.ndim == 1:
            self.values = self.values[:, None]
        if self.values.ndim != 2 or not self.values.size:
            raise InputError(f"An array block is subjects x features, but this one has shape {self.values.shape}.")
        self.dtype = np.dtype(np.float32 if self.values.dtype == np.float32 else np.float64)

    def labels(self) -> list[str]:
        return _numbers(len(self.values))

    def files(self) -> list[Path]:
        return []

    def options(self) -> Record:
        raise InputError("A study.toml names files, so it cannot hold an array. Save the block as CSV first.")

    def memory(self, n_subjects: int) -> int:
        return n_subjects * self.values.shape[1] * self.dtype.itemsize

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        return self.project(labels, ColumnSpace(_numbers(self.values.shape[1])), progress)

    def project(self, labels: Sequence[str], space: Space, progress: Progress) -> Reduced:
        n_features = self.values.shape[1]
        if space.n_features != n_features:
            raise InputError(
                f"The model was fitted on {space.n_features:,} features, but the array has {n_features:,}."
            )
        rows = slice(None) if list(labels) == self.labels() else np.array(labels, dtype=int)
        transposed = np.empty((n_features, len(labels)), self.dtype)
        step = max(16, TILE // len(labels))
        for start in range(0, n_features, step):
            tile = transposed[start : start + step]
            tile[:] = self.values[rows, start : start + step].T
            if np.isinf(tile).any():
                raise InputError("The array holds infinite values. Replace them with numbers or NaN.")
        return Reduced(transposed, space, list(labels), counts={"columns": n_features})


def _numbers(count: int) -> list[str]:
    return list(map(str, range(count)))
