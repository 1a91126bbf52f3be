"""A block stored once, and that block as the fit, a fold or a bootstrap scales it."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np

from smsma_viz.core.compiled import compiled
from smsma_viz.core.errors import InputError
from smsma_viz.core.packed import NO_DIGITS, Packed
from smsma_viz.core.threads import in_parts
from smsma_viz.model.lazy import lazy
from smsma_viz.model.penalties import Shrinkage
from smsma_viz.model.scaler import Scaler
from smsma_viz.model.stores.gaps import filled
from smsma_viz.model.stores.rows import TOGETHER, StoredValues, add_rows, lay_out, place_of, products, room_for
from smsma_viz.model.stores.screening import Coarse, ScaledValues, make_coarse
from smsma_viz.model.stores.sketch import Sketch, nothing_known
from smsma_viz.model.stores.step import Stepper

LARGE_FROM = 4_000_000  # values; a smaller block stays in the processor's cache
SMALL_COHORT = 500  # subjects; up to here a Gram matrix is cheap, and rows are too short to be read one by one
GRAM_UP_TO = 3_000  # subjects, where a lambda or a dense fit needs the whole gradient's length at every step
FEWEST_KNOWN, MOST_KNOWN, SUBJECTS_PER_KNOWN = 32, 96, 16  # directions in a sketch
FEW_VECTORS = 12  # with more, BLAS sums the rows sooner
SAME_DIRECTION = 1e-9  # vectors that differ by less, relatively, share one pass
CHUNK = 250_000  # values standardised at a time
EXPLAINED = 1e-10  # a feature with less of its sum of squares left by the covariates is constant
LEAST_PRECISION = 1e-13  # of a mean


class Store:
    """Features x subjects, never changed or standardised in place. NaN is missing.

    `reread` gives the same values from a file, so that a cluster's workers need not be sent them.
    """

    def __init__(self, values: np.ndarray | Packed, name: str = "", reread: Callable[[], Any] | None = None) -> None:
        self.remake = partial(_remade, reread, name) if reread else None
        self.n_features, self.n_subjects = values.shape
        self.dtype: type[np.floating] = np.float32 if values.dtype == np.float32 else np.float64
        self.is_long = self.n_subjects > SMALL_COHORT
        self.is_large = self.n_features * self.n_subjects >= LARGE_FROM
        self._values: np.ndarray | Packed
        if isinstance(values, Packed) and self.is_long:
            self._values, self.incomplete = values, np.zeros(0, np.intp)
            return
        self._values = np.ascontiguousarray(values, self.dtype).view(np.ndarray)
        with np.errstate(invalid="ignore", over="ignore"):
            self.incomplete = np.flatnonzero(~np.isfinite(self._values @ np.ones(self.n_subjects, self.dtype)))
        if np.isinf(self[self.incomplete]).any():
            raise InputError(f"Block {name!r} holds an infinite value. Correct it, or mark it as missing.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_rows", "_coarse")}

    def __len__(self) -> int:
        return self.n_features

    def __getitem__(self, index: Any) -> np.ndarray:
        """Some of the values, indexed as an array is."""
        return self._values[index]

    def scaled(self, rows: np.ndarray, design: np.ndarray, scale: bool) -> "ScaledBlock":
        return ScaledBlock(self, rows, design, scale)

    @lazy
    def _coarse(self) -> Coarse:
        return make_coarse(self._rows.values)

    @lazy
    def _rows(self) -> StoredValues:
        if isinstance(self._values, Packed):
            values, digits = np.zeros((0, self.n_subjects), self.dtype), self._values.digits
        else:
            values, digits = self._values.view(), NO_DIGITS
        values.flags.writeable = False  # Read-only and writable arrays would each need their own compiled loops.
        return StoredValues(values, digits)

    @property
    def _divisor(self) -> np.ndarray | float:
        """How many of the numbers in `_rows` make one unit of each feature."""
        return self._values.digits.divisor if isinstance(self._values, Packed) else 1.0


def _remade(reread: Callable[[], Any], name: str) -> Store:
    return Store(reread(), name)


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
            store = Store(filled(store[:], store.incomplete, counts, design))
        self._store, self.rows, self.dtype = store, rows, store.dtype
        self.noise = 1e-5 if store.dtype == np.float32 else 1e-11
        """The relative round-off of a gradient."""
        self.centre, self.slopes = np.empty(n_features), np.empty((n_features, design.shape[1]))
        squares = np.empty(n_features)
        precision = max(2 * float(np.finfo(store.dtype).eps), LEAST_PRECISION)
        weighted = (design * counts[:, None]).T.copy()

        def measure(part: slice) -> None:
            room = room_for(store._rows, 1)
            _moments(
                store._rows, room, part.start, counts, weighted, precision, self.centre[part], self.slopes, squares
            )

        in_parts(measure, n_features, store.n_subjects)
        self.centre /= store._divisor
        self.slopes /= np.reshape(store._divisor, (-1, 1))
        squares /= np.square(store._divisor, dtype=float)
        varies = squares > 0
        variance = squares / np.maximum(observed - 1, 1) if scale else varies
        self.inverse_scale = np.divide(1, np.sqrt(variance, dtype=float), out=np.zeros(n_features), where=varies)
        self.squares = squares * self.inverse_scale**2
        self._known = nothing_known(len(rows))
        self.first_search: tuple[object, Any] = None, None
        """What stood beside this block in the last fit, and its first start, which no slider changes."""

    @lazy
    def total(self) -> float:
        """The sum of squares."""
        return float(self.squares.sum())

    @lazy
    def _values(self) -> ScaledValues:
        divisor = self._store._divisor
        centre = (self.centre * divisor).astype(self.dtype)
        inverse_scale = (self.inverse_scale / divisor).astype(self.dtype)
        longest = float(np.sqrt(self.squares.max()))
        return ScaledValues(self._store._rows, centre, inverse_scale, self.rows, longest, self.noise)

    def has_gram(self, rule: Shrinkage | None = None) -> bool:
        """Whether a fit by this rule uses the Gram matrix; never whether an earlier one happened to make it."""
        most = SMALL_COHORT if rule is None or rule.keep else GRAM_UP_TO
        return self._store.n_subjects <= min(most, self.n_features - 1)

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
        values, store = self._values, self._store
        if self.has_gram(rule) and not rule.keep:  # A count fixes the threshold without the gradient's length.
            values = values._replace(gram=self.gram)
        if not (store.is_large and values.longest and (rule.keep or rule.lam)):
            return Stepper(values, rule)
        if not store.is_long:
            return Stepper(values._replace(coarse=store._coarse), rule)
        room = min(max(store.n_subjects // SUBJECTS_PER_KNOWN, FEWEST_KNOWN), MOST_KNOWN)
        if rule.keep or self.has_gram(rule):
            return Stepper(values, rule, Sketch(self._known, room, self._gradient, partial(setattr, self, "_known")))
        # A lambda's threshold comes from the sketch, round-off and all, so no earlier fit may have a part in it.
        return Stepper(values, rule, Sketch(nothing_known(len(self.rows)), room, self._gradient, None))

    def gradients(self, vectors: np.ndarray) -> np.ndarray:
        """``X' vectors``, features x k, for vectors (rows x k) that are free of the intercept and covariates."""
        return self._gradients(vectors).astype(float, copy=False)

    def scores(self, weights: np.ndarray, among: np.ndarray) -> np.ndarray:
        """``X weights``, rows x k, with the intercept and covariates left for the caller to remove."""
        if not self._store.is_long or weights.shape[1] > FEW_VECTORS:
            parts = (chunk.T @ weights[places].astype(self.dtype) for places, chunk in self._chunks(self.rows, among))
            return sum(parts, np.zeros((len(self.rows), weights.shape[1])))
        block, shape = self._values, (weights.shape[1], self._store.n_subjects)

        def of_part(part: slice) -> np.ndarray:
            features, by_vector = among[part].astype(np.uint32), np.ascontiguousarray(weights[part].T, float)
            total, room = np.zeros(shape), room_for(block.stored, TOGETHER + shape[0])
            add_rows(block.stored, block.centre, block.inverse_scale, features, len(features), by_vector, room, total)
            return total

        return sum(in_parts(of_part, len(among), shape[1]), np.zeros(shape)).T[self.rows]

    def outer(self, vectors: np.ndarray, rule: Shrinkage | None = None) -> np.ndarray:
        """``X X' vectors``, rows x k, with the intercept and covariates left for the caller to remove."""
        if self.has_gram(rule):
            return self._gram_of_rows @ vectors
        return self.scores(self._gradients(vectors), np.arange(self.n_features))

    def squared_lengths(self, vectors: np.ndarray) -> np.ndarray:
        """Of the gradient of each of these vectors."""
        if not self._store.is_long:
            return np.maximum((vectors * self.outer(vectors)).sum(axis=0), 0)
        axes, sizes, blends = np.linalg.svd(vectors, full_matrices=False)
        real = sizes >= SAME_DIRECTION * sizes[0]
        gradients, parts = self._gradients(axes[:, real]), sizes[real, None] * blends[real]
        blended = parts.T.astype(self.dtype) @ gradients.T
        return np.array([each @ each for each in blended], float)

    def _gradient(self, vector: np.ndarray) -> np.ndarray:
        return self._gradients(vector[:, None])[:, 0]

    def _gradients(self, vectors: np.ndarray) -> np.ndarray:
        """In the block's own precision."""
        if not self._store.is_long:
            result, narrow = np.zeros((self.n_features, vectors.shape[1]), self.dtype), vectors.astype(self.dtype)
            for features, chunk in self._chunks(self.rows):
                result[features] = chunk @ narrow
            return result
        block, n_subjects = self._values, self._store.n_subjects
        by_subject = room_for(block.stored, vectors.shape[1])
        for vector, out in zip(vectors.T, by_subject, strict=True):
            lay_out(block.stored, np.bincount(self.rows, vector - vector.mean(), n_subjects), out)
        result = np.empty((len(by_subject), self.n_features), self.dtype)

        def fill(part: slice) -> None:
            products(block.stored, block.centre, np.arange(part.start, part.stop, dtype=np.uint32), by_subject, result)
            result[:, part] *= block.inverse_scale[part]

        in_parts(fill, self.n_features, n_subjects)
        return result.T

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
        narrowed._known, narrowed.first_search = nothing_known(len(self.rows)), (None, None)
        for derived in ("total", "_values", "gram", "_gram_of_rows"):
            vars(narrowed).pop(derived, None)
        return narrowed

    def _chunks(self, subjects: np.ndarray, among: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The features that vary, a few at a time: their places, and features x `subjects`, centred and scaled."""
        varying = np.flatnonzero(self.inverse_scale if among is None else self.inverse_scale[among])
        # Tall enough that a product with many subjects is not dominated by writing its result.
        height = max(CHUNK // len(subjects), min(4 * len(subjects), 2048))
        buffer = np.empty((min(height, len(varying)), len(subjects)), self.dtype)
        room = room_for(self._store._rows, 1)
        for first in range(0, len(varying), height):
            places = varying[first : first + height]
            _standardise(
                self._values, places if among is None else among[places], subjects.astype(np.uint32), room, buffer
            )
            yield places, buffer[: len(places)]


@compiled(fastmath=True, _nrt=False)
def _moments(
    rows: StoredValues,
    room: np.ndarray,
    first: int,
    counts: np.ndarray,
    design: np.ndarray,
    precision: float,
    centre: np.ndarray,
    slopes: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Of the features from `first` on, as many as `centre` has room for."""
    values, n_rows, someone = rows.values if len(rows.values) else room, 0.0, 0
    for i in range(len(counts)):
        n_rows, someone = n_rows + counts[i], i if counts[i] else someone
    for j in range(first, first + len(centre)):
        row = values[place_of(rows, j, room, 0)]
        origin, offset, total = np.float64(row[someone]), 0.0, 0.0  # Sums about one of the values do not cancel.
        for i in range(len(counts)):
            weighted = counts[i] * (row[i] - origin)
            offset += weighted
            total += weighted * (row[i] - origin)
        mean = origin + offset / n_rows
        left = total = total - offset * offset / n_rows
        for k in range(len(design)):
            slope, column = 0.0, design[k]
            for i in range(len(counts)):
                slope += column[i] * (row[i] - mean)
            slopes[j, k] = slope
            left -= slope * slope
        # What is left of a constant feature, or of one that the covariates explain, is round-off.
        round_off = EXPLAINED * total + n_rows * (precision * mean) ** 2
        centre[j - first], squares[j] = mean, left if left > round_off else 0.0


@compiled(fastmath=True, _nrt=False)
def _standardise(
    block: ScaledValues, features: np.ndarray, subjects: np.ndarray, room: np.ndarray, out: np.ndarray
) -> None:
    values = block.stored.values if len(block.stored.values) else room
    for k in range(len(features)):
        j = features[k]
        row, result = values[place_of(block.stored, j, room, 0)], out[k]
        centre, inverse_scale = block.centre[j], block.inverse_scale[j]
        for i in range(len(subjects)):
            result[i] = (row[subjects[i]] - centre) * inverse_scale
