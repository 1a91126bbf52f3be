"""A block stored once, and the views of it that the fit, folds and bootstraps take."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.model.compiled import kernel
from smsma_viz.model.lazy import lazy
from smsma_viz.model.scaler import Scaler
from smsma_viz.model.screening import Coarse, Features, make_coarse, no_coarse

COARSE_FROM = 4_000_000  # values; a smaller block stays in the processor's cache
GRAM_UP_TO = 3_000  # subjects; past this the Gram matrix costs more than the passes it saves
CHUNK = 250_000  # values standardised at a time


class Block:
    """Features x subjects, never changed or standardised in place. NaN is missing."""

    def __init__(self, values: np.ndarray, name: str = "") -> None:
        self.values = _frozen(np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float))
        with np.errstate(invalid="ignore", over="ignore"):
            self.incomplete = np.flatnonzero(~np.isfinite(self.values @ np.ones(values.shape[1], self.values.dtype)))
        if np.isinf(self.values[self.incomplete]).any():
            raise InputError(f"Block {name!r} holds an infinite value. Correct it, or mark it as missing.")

    @lazy
    def coarse(self) -> Coarse:
        return make_coarse(self.values) if self.values.size >= COARSE_FROM else no_coarse()


class View:
    """A block centred, adjusted and scaled on some of its subjects, without a copy.

    `rows` may repeat. `design` holds, for every stored subject, columns that are centred and orthonormal on `rows`.
    """

    def __init__(self, block: Block, rows: np.ndarray, design: np.ndarray, scale: bool) -> None:
        n_features, n_subjects = block.values.shape
        counts = np.bincount(rows, minlength=n_subjects).astype(float)
        observed = np.full(n_features, float(len(rows)))
        if len(block.incomplete):
            observed[block.incomplete] = ~np.isnan(block.values[block.incomplete]) @ counts
            block = Block(_filled(block, counts, design))
        self.block, self.rows = block, rows
        self.centre, self.slopes = np.empty(n_features), np.empty((n_features, design.shape[1]))
        squares = np.empty(n_features)
        precision = float(np.finfo(block.values.dtype).eps)
        _moments(
            block.values, counts, (design * counts[:, None]).T.copy(), precision, self.centre, self.slopes, squares
        )
        varies = squares > 0
        variance = squares / np.maximum(observed - 1, 1) if scale else varies
        self.inverse_scale = np.divide(1, np.sqrt(variance, dtype=float), out=np.zeros(n_features), where=varies)
        self.squares = squares * self.inverse_scale**2

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @lazy
    def total(self) -> float:
        """The sum of squares."""
        return float(self.squares.sum())

    @lazy
    def features(self) -> Features:
        values = self.block.values
        centre, inverse_scale = self.centre.astype(values.dtype), self.inverse_scale.astype(values.dtype)
        noise = 1e-5 if values.dtype == np.float32 else 1e-11
        return Features(values, centre, inverse_scale, self.rows, float(np.sqrt(self.squares.max())), noise)

    @property
    def has_gram(self) -> bool:
        n_features, n_subjects = self.block.values.shape
        return n_subjects <= GRAM_UP_TO and n_subjects < n_features

    @lazy
    def gram(self) -> np.ndarray:
        """Stored subjects x stored subjects, 0 for those outside `rows`; covariates are not yet removed."""
        present = np.unique(self.rows)
        among = np.zeros((len(present), len(present)))
        for _, chunk in self._chunks(present):
            among += chunk.T @ chunk
        gram = np.zeros((self.block.values.shape[1],) * 2)
        gram[np.ix_(present, present)] = among
        return gram

    @lazy
    def gram_of_rows(self) -> np.ndarray:
        is_everyone = np.array_equal(self.rows, np.arange(len(self.gram)))
        return self.gram if is_everyone else self.gram[np.ix_(self.rows, self.rows)]

    def gradients(self, vectors: np.ndarray) -> np.ndarray:
        """``X' vectors``, features x k, for vectors (rows x k) that are free of the intercept and covariates."""
        result = np.zeros((self.n_features, vectors.shape[1]))
        narrow = vectors.astype(self.block.values.dtype)
        for features, chunk in self._chunks(self.rows):
            result[features] = chunk @ narrow
        return result

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        """``X X' vectors``, rows x k, with the intercept and covariates left for the caller to remove."""
        if self.has_gram:
            return self.gram_of_rows @ vectors
        narrow = vectors.astype(self.block.values.dtype)
        return sum((chunk.T @ (chunk @ narrow) for _, chunk in self._chunks(self.rows)), np.zeros(vectors.shape))

    def scaler(self, features: np.ndarray | None = None) -> Scaler:
        features = np.arange(self.n_features) if features is None else features
        return Scaler(features, self.centre[features], self.slopes[features], self.inverse_scale[features])

    def screened(self, outcome: np.ndarray, count: int, forced: np.ndarray) -> Self:
        """This view with only the `count` features most correlated with the outcome, and the forced ones."""
        strength = np.abs(self.gradients(outcome[:, None])[:, 0]) / np.sqrt(np.maximum(self.squares, 1e-300))
        passes = strength >= np.partition(strength, -count)[-count]
        passes[forced] = True
        view = copy(self)
        view.inverse_scale, view.squares = self.inverse_scale * passes, self.squares * passes
        for derived in ("total", "features", "gram", "gram_of_rows"):
            vars(view).pop(derived, None)
        return view

    def _chunks(self, subjects: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The features that vary, a few at a time, centred and scaled: features x `subjects`."""
        varying = np.flatnonzero(self.inverse_scale)
        # Tall enough that a product with many subjects is not dominated by writing its result.
        height = max(CHUNK // len(subjects), min(4 * len(subjects), 2048))
        buffer = np.empty((min(height, len(varying)), len(subjects)), self.block.values.dtype)
        for first in range(0, len(varying), height):
            features = varying[first : first + height]
            _standardise(self.features, features, subjects.astype(np.uint32), buffer)
            yield features, buffer[: len(features)]


def _frozen(values: np.ndarray) -> np.ndarray:
    # Read-only and writable arrays would each need their own compiled loops.
    view = values.view(np.ndarray)
    view.flags.writeable = False
    return view


def _filled(block: Block, counts: np.ndarray, design: np.ndarray) -> np.ndarray:
    """A copy with each missing cell at its feature's fit to the training subjects, so that it standardises to 0."""
    values = block.values.copy()
    terms = np.column_stack([np.full(len(counts), counts.sum() ** -0.5), design])
    products = np.einsum("ia,ib->iab", terms, terms).reshape(len(terms), -1)
    for features in np.array_split(block.incomplete, len(block.incomplete) // 4096 + 1):
        part = values[features]
        missing = np.isnan(part)
        weights = ~missing * counts
        normal = (weights @ products).reshape(len(part), terms.shape[1], -1)
        moments = (weights * np.nan_to_num(part)) @ terms
        coefficients = np.einsum("jab,jb->ja", np.linalg.pinv(normal, 1e-10, hermitian=True), moments)
        values[features] = np.where(missing, coefficients @ terms.T, part)
    return values


@kernel
def _moments(
    values: np.ndarray,
    counts: np.ndarray,
    design: np.ndarray,
    precision: float,
    centre: np.ndarray,
    slopes: np.ndarray,
    squares: np.ndarray,
) -> None:
    n_rows = 0.0
    for count in counts:
        n_rows += count
    for j in range(len(values)):
        row = values[j]
        mean = 0.0
        for i in range(len(row)):
            mean += counts[i] * row[i]
        mean /= n_rows
        total = 0.0
        for i in range(len(row)):
            total += counts[i] * (row[i] - mean) ** 2
        left = total
        for k in range(len(design)):
            slope, column = 0.0, design[k]
            for i in range(len(row)):
                slope += column[i] * (row[i] - mean)
            slopes[j, k] = slope
            left -= slope * slope
        # What is left of a constant feature, or of one that the covariates explain, is round-off.
        round_off = 1e-10 * total + n_rows * (max(2 * precision, 1e-13) * mean) ** 2
        centre[j], squares[j] = mean, left if left > round_off else 0.0


@kernel
def _standardise(block: Features, features: np.ndarray, subjects: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(features)):
        j = features[k]
        row, centre, inverse_scale, result = block.values[j], block.centre[j], block.inverse_scale[j], out[k]
        for i in range(len(subjects)):
            result[i] = (row[subjects[i]] - centre) * inverse_scale
