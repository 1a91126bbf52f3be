"""Whole multiples of a unit, such as mean allele counts, at four bits a digit: an eighth of the memory of float32."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from smsma_viz.core.compiled import compiled, inner

BITS, BASE, PER_WORD = 4, 16, 8
LANES = 16  # words that the widest vector instruction takes


class Digits(NamedTuple):
    """What the loops read. Feature j is the sum of its rows, each worth `BASE` of the one before, over its divisor."""

    words: np.ndarray
    """Rows x words, uint32. Subject i is digit ``i // n_words`` of word ``i % n_words``, so vectors load in order."""
    first: np.ndarray
    """Each feature's first row, and then the number of rows."""
    divisor: np.ndarray


NO_DIGITS = Digits(np.zeros((0, 0), np.uint32), np.zeros(0, np.int64), np.zeros(0, np.float32))


def words_for(n_subjects: int) -> int:
    return -(-n_subjects // (PER_WORD * LANES)) * LANES


@dataclass(frozen=True, eq=False)
class Packed:
    """Features x subjects, with nothing missing. Indexing it as an array unpacks the features that are asked for."""

    digits: Digits
    n_subjects: int
    dtype: ClassVar = np.dtype(np.float32)

    @classmethod
    def empty(cls, largest: np.ndarray, divisor: np.ndarray, n_subjects: int) -> Self:
        """With room for whole numbers up to each feature's `largest`, for `pack` to fill."""
        n_digits = np.frexp(np.maximum(largest, 1))[1] + (BITS - 1)
        first = np.r_[0, np.cumsum(n_digits // BITS, dtype=np.int64)]
        words = np.empty((first[-1], words_for(n_subjects)), np.uint32)
        return cls(Digits(words, first, divisor.astype(np.float32)), n_subjects)

    def to_record(self) -> dict[str, Any]:
        return self.digits._asdict() | {"n_subjects": self.n_subjects}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(Digits(*(record[name] for name in Digits._fields)), record["n_subjects"])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_subjects

    def __len__(self) -> int:
        return len(self.digits.divisor)

    def __getitem__(self, index: Any) -> np.ndarray:
        wanted, subjects = index if isinstance(index, tuple) else (index, slice(None))
        features = np.arange(*wanted.indices(len(self))) if isinstance(wanted, slice) else np.arange(len(self))[wanted]
        values = np.empty((features.size, self.n_subjects), np.float32)
        _unpack_all(self.digits, features.ravel(), values)
        places = slice(None) if isinstance(wanted, slice) else np.arange(features.size).reshape(features.shape)
        return values[places, subjects]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def of_subjects(self, subjects: np.ndarray) -> Self:
        """These subjects, in this order; they may repeat."""
        digits = self.digits._replace(words=np.empty((len(self.digits.words), words_for(len(subjects))), np.uint32))
        _take(self.digits, np.asarray(subjects, np.intp), digits)
        return replace(self, digits=digits, n_subjects=len(subjects))


@inner()
def pack(whole: np.ndarray, digits: Digits, feature: int) -> None:
    """Store one feature's whole numbers, which are uint32 and padded to `PER_WORD` times the words."""
    n_words = digits.words.shape[1]
    for row in range(digits.first[feature], digits.first[feature + 1]):
        words, lower = digits.words[row], BITS * (row - digits.first[feature])
        for w in range(n_words):
            words[w] = 0
        for place in range(PER_WORD):
            part = whole[place * n_words :]
            for w in range(n_words):
                words[w] |= (part[w] >> lower & BASE - 1) << BITS * place


@inner(forceinline=True)
def digit_in_place(word: np.uint32, place: int) -> np.float32:
    """A digit times ``BASE ** place``, which spares a shift. The top one is shifted, as it holds the sign bit."""
    if place == PER_WORD - 1:
        return np.float32(np.int32(word >> np.uint32(BITS * place)))
    return np.float32(np.int32(word & np.uint32((BASE - 1) << BITS * place)))


PLACE_VALUES = np.array([*BASE ** np.arange(PER_WORD - 1), 1], np.float32)
"""What `digit_in_place` multiplies each place by."""


@inner(fastmath=True, _nrt=False)
def unpack_whole(digits: Digits, feature: int, out: np.ndarray) -> None:
    """Write one feature's whole numbers, padded to `PER_WORD` times the words."""
    n_words, first, last = digits.words.shape[1], digits.first[feature], digits.first[feature + 1] - 1
    for row in range(last, first - 1, -1):
        for place in range(PER_WORD):
            start, lower = np.uint64(place * n_words), np.uint32(BITS * place)
            for w in range(np.uint64(n_words)):
                digit = np.float32(np.int32(np.uint32(digits.words[row, w] >> lower) & np.uint32(BASE - 1)))
                out[start + w] = digit if row == last else digit + out[start + w] * np.float32(BASE)


@compiled()
def _unpack_all(digits: Digits, features: np.ndarray, out: np.ndarray) -> None:
    whole = np.empty(PER_WORD * digits.words.shape[1], np.float32)
    for k in range(len(features)):
        unpack_whole(digits, features[k], whole)
        row, divisor = out[k], digits.divisor[features[k]]
        for i in range(len(row)):
            row[i] = whole[i] / divisor


@compiled()
def _take(digits: Digits, subjects: np.ndarray, out: Digits) -> None:
    whole = np.empty(PER_WORD * digits.words.shape[1], np.float32)
    taken = np.zeros(PER_WORD * out.words.shape[1], np.uint32)
    for feature in range(len(digits.divisor)):
        unpack_whole(digits, feature, whole)
        for i in range(len(subjects)):
            taken[i] = whole[subjects[i]]
        pack(taken, out, feature)
