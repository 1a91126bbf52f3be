"""Where variants are, and what they are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

LAST_AUTOSOME = 22
LAST_CHROMOSOME = 26
LAST_POSITION = 2**31 - 1
NO_ALLELE = "."
# Minimac marks typed SNPs in FILTER, and DeepVariant its homozygous reference calls.
HARMLESS_FILTERS = {"", ".", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "REFCALL"}
IMPUTATION_R2 = re.compile(r";(?:R2|DR2|RSQ|MACH_R2|INFO|INFO_SCORE)=(-?\d*\.?\d+(?:[eE][-+]?\d+)?)")
ANY_OTHER_ALLELE = ("<NON_REF>", "<*>", "<X>")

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
    filtered: np.ndarray
    """Whether the site failed a filter of the program that called it."""
    imputation_r2: np.ndarray
    """NaN where the file states none."""

    @classmethod
    def parse(
        cls,
        chromosome: Sequence[str],
        position: Sequence[int],
        snp: Sequence[str],
        counted: Sequence[str],
        other: Sequence[str],
        filters: Sequence[str] | None = None,
        info: Sequence[str] | None = None,
    ) -> Self:
        """From the columns of a file, however it spells chromosomes and alleles."""
        contig, contigs = _distinct(chromosome)
        first, firsts = _distinct(counted)
        second, seconds = _distinct(other)
        firsts = [_allele(name) for name in firsts]
        return cls(
            np.array([chromosome_code(name) for name in contigs], np.int8)[contig],
            np.clip(position, 0, LAST_POSITION).astype(np.int32),
            np.asarray(snp, object),
            np.array(firsts, object)[first],
            np.array([_allele(name) for name in seconds], object)[second],
            np.array(["," in name for name in firsts], bool)[first],
            np.zeros(len(snp), bool) if filters is None else _failed(filters),
            np.full(len(snp), np.nan) if info is None else _imputation_r2(info),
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
    """A gVCF lists a stand-in for the alleles that were not seen, which is no allele."""
    alleles = ",".join(allele for allele in name.upper().split(",") if allele not in ANY_OTHER_ALLELE)
    return NO_ALLELE if alleles in ("", "0") else alleles


def _failed(filters: Sequence[str]) -> np.ndarray:
    codes, distinct = _distinct(filters)
    return np.array([not HARMLESS_FILTERS.issuperset(text.upper().split(";")) for text in distinct], bool)[codes]


def _imputation_r2(info: Sequence[str]) -> np.ndarray:
    matches = (IMPUTATION_R2.search(f";{text}") for text in info)
    return np.array([float(match[1]) if match else np.nan for match in matches])
