"""What a genotype file of any format offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.genotypes.formats.variants import Variants

MISSING = -1
MOST_CHUNK_ROWS, MOST_CHUNK_CALLS = 2**14, 2**22

Chunk = tuple[Variants, np.ndarray]
"""Variants, and the copies of their counted allele: int8, variants x people, negative where the call is missing."""


class GenotypeReader(ABC):
    """One file, or one PLINK fileset."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def files(self) -> list[Path]:
        return [self.path]

    def header(self) -> list[str]:
        """The lines that start with ``##``, in formats that have them."""
        return []

    @abstractmethod
    def people(self) -> list[list[str]]:
        """The IDs in file order, then any other spellings of them."""

    @abstractmethod
    def n_variants(self) -> int:
        """From sizes and headers, so for some formats only an estimate."""

    @abstractmethod
    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        """Every variant in file order, for the people at these indices."""


def chunk_rows(n_people: int) -> int:
    """How many variants make a chunk of a few megabytes."""
    return max(1, min(MOST_CHUNK_ROWS, MOST_CHUNK_CALLS // max(n_people, 1)))


def nearest_calls(dosages: np.ndarray) -> np.ndarray:
    """Best-guess calls. A dosage halfway between two is missing, so that it matters not which allele is counted."""
    calls = np.rint(dosages)
    usable = (np.abs(dosages - calls) < 0.4999) & (calls >= 0) & (calls <= 2)
    return np.where(usable, calls, MISSING).astype(np.int8)


def require_distinct(ids: Sequence[str], path: Path) -> None:
    if not ids:
        raise InputError(f"{path} lists no people. Give a file that holds each person's genotypes.")
    repeated = [f"{name} ({times} times)" for name, times in Counter(ids).items() if times > 1]
    if repeated:
        raise InputError(
            f"{path} has {len(ids):,} entries for {len(set(ids)):,} people; listed more than once: "
            f"{listing(repeated)}. Remove the repeats from the genotypes, or give them IDs of their own."
        )


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn a failure to read `path`, or one of a library's `faults`, into a message."""
    failures: tuple[type[Exception], ...] = (OSError, EOFError, *faults)
    try:
        yield
    except InputError:
        raise
    except failures as error:
        cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise InputError(
            f"Cannot read {path}: {cause}. Check that it is complete, and in the format that its name says."
        ) from error


def native_library(name: str, path: Path, conversion: str) -> ModuleType:
    """A reader that has no wheel on every platform."""
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs {name}, which is not installed (it has no Windows build). "
            f"Convert the file with `{conversion}`."
        ) from error
