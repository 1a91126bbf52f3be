"""Where variants are, and what they are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

LAST_AUTOSOME = 22
LAST_CHROMOSOME = 26
LAST_POSITION = 2**31 - 1
NO_ALLELE = "."

_CODES = {str(code): code for code in range(1, LAST_CHROMOSOME + 1)}
_CODES |= {"X": 23, "Y": 24, "XY": 25, "PAR1": 25, "PAR2": 25, "MT": 26, "M": 26}


def chromosome_code(name: str) -> int:
    """1 to 26, as PLINK numbers them, or 0 for a contig that is not placed."""
    return _CODES.get(name.upper().removeprefix("CHR").lstrip("0"), 0)


def locus(chromosome: np.ndarray, position: np.ndarray) -> np.ndarray:
    """One integer that sorts in genome order."""
    return (np.asarray(chromosome, np.int64) << 32) + np.asarray(position, np.int64)


@dataclass(frozen=True, eq=False)
class Variants:
    """Parallel arrays; those of text hold `str` objects."""

    chromosome: np.ndarray
    position: np.ndarray
    snp: np.ndarray
    counted: np.ndarray
    """The allele whose copies are counted: several, with commas between, at a multiallelic site."""
    other: np.ndarray
    multiallelic: np.ndarray

    @classmethod
    def parse(
        cls,
        chromosome: Sequence[str],
        position: Sequence[int],
        snp: Sequence[str],
        counted: Sequence[str],
        other: Sequence[str],
    ) -> Self:
        """From the columns of a file, however it spells chromosomes and alleles."""
        contig, contigs = _distinct(chromosome)
        first, firsts = _distinct(counted)
        second, seconds = _distinct(other)
        return cls(
            np.array([chromosome_code(name) for name in contigs], np.int8)[contig],
            np.clip(position, 0, LAST_POSITION).astype(np.int32),
            np.asarray(snp, object),
            np.array([_allele(name) for name in firsts], object)[first],
            np.array([_allele(name) for name in seconds], object)[second],
            np.array(["," in name for name in firsts], bool)[first],
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def placed(self) -> np.ndarray:
        return (self.chromosome > 0) & (self.position > 0)

    @property
    def locus(self) -> np.ndarray:
        return locus(self.chromosome, self.position)


def _distinct(texts: Sequence[str]) -> tuple[np.ndarray, Sequence[str]]:
    return pd.factorize(np.asarray(texts, object))


def _allele(name: str) -> str:
    return NO_ALLELE if name == "0" else name.upper()
