"""A block stored once, and that block as the fit, a fold or a bootstrap scales it."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from smsma_viz.core.compiled import compiled
from smsma_viz.core.errors import InputError
from smsma_viz.model.lazy import lazy
from smsma_viz.model.penalties import Shrinkage
from smsma_viz.model.scaler import Scaler
from smsma_viz.model.stores.screening import NO_COARSE, Coarse, ScaledValues, make_coarse
from smsma_viz.model.stores.step import Stepper

COARSE_FROM = 4_000_000  # values; a smaller block stays in the processor's cache
GRAM_UP_TO = 3_000  # subjects; past this the Gram matrix costs more than the passes it saves
CHUNK = 250_000  # values standardised at a time
FILLED_AT_ONCE = 4096  # features
EXPLAINED = 1e-10  # a feature with less of its sum of squares left by the covariates is constant
LEAST_PRECISION = 1e-13  # of a mean


class Store:
    """Features x subjects, never changed or standardised in place. NaN is missing."""

    def __init__(self, values: np.ndarray, name: str = "") -> None:
        self.n_features, self.n_subjects = values.shape
        self.dtype: type[np.floating] = np.float32 if values.dtype == np.float32 else np.float64
        self._values = np.ascontiguousarray(values, self.dtype).view(np.ndarray)
        self._values.flags.writeable = False  # Read-only and writable arrays would each need their own compiled loops.
        with np.errstate(invalid="ignore", over="ignore"):
            self.incomplete = np.flatnonzero(~np.isfinite(self._values @ np.ones(self.n_subjects, self.dtype)))
        if np.isinf(self[self.incomplete]).any():
            raise InputError(f"Block {name!r} holds an infinite value. Correct it, or mark it as missing.")

    def __len__(self) -> int:
        return self.n_features

    def __getitem__(self, index: Any) -> np.ndarray:
        """Some of the values, indexed as an array is."""
        return self._values[index]

    def scaled(self, rows: np.ndarray, design: np.ndarray, scale: bool) -> "ScaledBlock":
        return ScaledBlock(self, rows, design, scale)

    @lazy
    def _coarse(self) -> Coarse:
        return make_coarse(self._values) if self._values.size >= COARSE_FROM else NO_COARSE


class ScaledBlock:
    """The method's X: a block centred, adjusted and scaled on some of its subjects, without a copy.

    `rows` may repeat. `design` holds, for every stored subject, columns that are centred and orthonormal on `rows`.
    """

    def __init__(self, store: Store, rows: np.ndarray, design: np.ndarray, scale: bool) -> None:
        self.n_features = n_features = store.n_features
        counts = np.bincount(rows, minlength=store.n_subjects).astype(float)
        observed = np.full(n_features, float(len(rows)))
        if len(store.incomplete):
            observed[store.incomplete] = ~np.isnan(store[store.incomplete]) @ counts
            store = Store(_filled(store, counts, design))
        self._store, self.rows, self.dtype = store, rows, store.dtype
        self.noise = 1e-5 if store.dtype == np.float32 else 1e-11
        """The relative round-off of a gradient."""
        self.centre, self.slopes = np.empty(n_features), np.empty((n_features, design.shape[1]))
        squares = np.empty(n_features)
        precision = max(2 * float(np.finfo(store.dtype).eps), LEAST_PRECISION)
        weighted = (design * counts[:, None]).T.copy()
        _moments(store._values, counts, weighted, precision, self.centre, self.slopes, squares)
        varies = squares > 0
        variance = squares / np.maximum(observed - 1, 1) if scale else varies
        self.inverse_scale = np.divide(1, np.sqrt(variance, dtype=float), out=np.zeros(n_features), where=varies)
        self.squares = squares * self.inverse_scale**2

    @lazy
    def total(self) -> float:
        """The sum of squares."""
        return float(self.squares.sum())

    @lazy
    def _values(self) -> ScaledValues:
        centre, inverse_scale = self.centre.astype(self.dtype), self.inverse_scale.astype(self.dtype)
        longest = float(np.sqrt(self.squares.max()))
        return ScaledValues(self._store._values, centre, inverse_scale, self.rows, longest, self.noise)

    @property
    def _has_gram(self) -> bool:
        return self._store.n_subjects <= GRAM_UP_TO and self._store.n_subjects < self.n_features

    @lazy
    def gram(self) -> np.ndarray:
        """Stored subjects x stored subjects, 0 for those outside `rows`; covariates are not yet removed."""
        present = np.unique(self.rows)
        among = np.zeros((len(present), len(present)))
        for _, chunk in self._chunks(present):
            among += chunk.T @ chunk
        gram = np.zeros((self._store.n_subjects,) * 2)
        gram[np.ix_(present, present)] = among
        return gram

    @lazy
    def _gram_of_rows(self) -> np.ndarray:
        is_everyone = np.array_equal(self.rows, np.arange(len(self.gram)))
        return self.gram if is_everyone else self.gram[np.ix_(self.rows, self.rows)]

    def stepper(self, rule: Shrinkage) -> Stepper:
        values = self._values
        if self._has_gram and not rule.keep:  # A count of features fixes the threshold without the gradient's length.
            values = values._replace(gram=self.gram)
        if rule.keep or (rule.lam and self._has_gram):
            values = values._replace(coarse=self._store._coarse)
        return Stepper(values, rule)

    def gradients(self, vectors: np.ndarray) -> np.ndarray:
        """``X' vectors``, features x k, for vectors (rows x k) that are free of the intercept and covariates."""
        result = np.zeros((self.n_features, vectors.shape[1]))
        narrow = vectors.astype(self.dtype)
        for features, chunk in self._chunks(self.rows):
            result[features] = chunk @ narrow
        return result

    def scores(self, weights: np.ndarray, among: np.ndarray) -> np.ndarray:
        """``X weights``, rows x k, with the intercept and covariates left for the caller to remove."""
        parts = (chunk.T @ weights[places].astype(self.dtype) for places, chunk in self._chunks(self.rows, among))
        return sum(parts, np.zeros((len(self.rows), weights.shape[1])))

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        """``X X' vectors``, rows x k, with the intercept and covariates left for the caller to remove."""
        if self._has_gram:
            return self._gram_of_rows @ vectors
        narrow = vectors.astype(self.dtype)
        return sum((chunk.T @ (chunk @ narrow) for _, chunk in self._chunks(self.rows)), np.zeros(vectors.shape))

    def scaler(self, features: np.ndarray | None = None) -> Scaler:
        features = np.arange(self.n_features) if features is None else features
        return Scaler(features, self.centre[features], self.slopes[features], self.inverse_scale[features])

    def screened(self, contrasts: np.ndarray, count: int, forced: np.ndarray) -> Self:
        """This block with only the `count` features that the contrasts explain best, and the forced ones."""
        strength = np.linalg.norm(self.gradients(contrasts), axis=1) / np.sqrt(np.maximum(self.squares, 1e-300))
        passes = strength >= np.partition(strength, -count)[-count]
        passes[forced] = True
        narrowed = copy(self)
        narrowed.inverse_scale, narrowed.squares = self.inverse_scale * passes, self.squares * passes
        for derived in ("total", "_values", "gram", "_gram_of_rows"):
            vars(narrowed).pop(derived, None)
        return narrowed

    def _chunks(self, subjects: np.ndarray, among: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The features that vary, a few at a time: their places, and features x `subjects`, centred and scaled."""
        varying = np.flatnonzero(self.inverse_scale if among is None else self.inverse_scale[among])
        # Tall enough that a product with many subjects is not dominated by writing its result.
        height = max(CHUNK // len(subjects), min(4 * len(subjects), 2048))
        buffer = np.empty((min(height, len(varying)), len(subjects)), self.dtype)
        for first in range(0, len(varying), height):
            places = varying[first : first + height]
            _standardise(self._values, places if among is None else among[places], subjects.astype(np.uint32), buffer)
            yield places, buffer[: len(places)]


def _filled(store: Store, counts: np.ndarray, design: np.ndarray) -> np.ndarray:
    """A copy with each missing cell at its feature's fit to the training subjects, so that it standardises to 0."""
    values = store[:].copy()
    terms = np.column_stack([np.full(len(counts), counts.sum() ** -0.5), design])
    products = np.einsum("ia,ib->iab", terms, terms).reshape(len(terms), -1)
    for features in np.array_split(store.incomplete, len(store.incomplete) // FILLED_AT_ONCE + 1):
        part = values[features]
        missing = np.isnan(part)
        weights = ~missing * counts
        normal = (weights @ products).reshape(len(part), terms.shape[1], -1)
        moments = (weights * np.nan_to_num(part)) @ terms
        coefficients = np.einsum("jab,jb->ja", np.linalg.pinv(normal, 1e-10, hermitian=True), moments)
        values[features] = np.where(missing, coefficients @ terms.T, part)
    return values


@compiled(fastmath=True)
def _moments(
    values: np.ndarray,
    counts: np.ndarray,
    design: np.ndarray,
    precision: float,
    centre: np.ndarray,
    slopes: np.ndarray,
    squares: np.ndarray,
) -> None:
    n_rows = counts.sum()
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
        round_off = EXPLAINED * total + n_rows * (precision * mean) ** 2
        centre[j], squares[j] = mean, left if left > round_off else 0.0


@compiled(fastmath=True)
def _standardise(block: ScaledValues, features: np.ndarray, subjects: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(features)):
        j = features[k]
        row, centre, inverse_scale, result = block.values[j], block.centre[j], block.inverse_scale[j], out[k]
        for i in range(len(subjects)):
            result[i] = (row[subjects[i]] - centre) * inverse_scale
