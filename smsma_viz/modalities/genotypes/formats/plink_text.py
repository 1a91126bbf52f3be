"""PLINK's text files: .fam, .psam, .bim, .pvar and .blocks.det."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import zstandard

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.genotypes.formats.reader import chunk_rows, reading, require_distinct
from smsma_viz.modalities.genotypes.formats.variants import LAST_POSITION, Variants, chromosome_code, locus

BIM_COLUMNS = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
NEEDED_COLUMNS = {"CHROM": "object", "POS": "float64", "ID": "object", "ALT": "object", "REF": "object"}
QUALITY_COLUMNS = ("FILTER", "INFO")
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX"]
BLOCK_COLUMNS = ["CHR", "BP1", "BP2", "KB", "NSNPS", "SNPS"]


def read_people(path: Path) -> list[list[str]]:
    """The IDs of a .fam or .psam file, then their other spellings."""
    rows = [(number, fields) for number, fields in _lines(path) if not fields[0].startswith("##")]
    header = FAM_COLUMNS
    if rows and rows[0][1][0] in ("#FID", "#IID", "FID"):
        header = [name.removeprefix("#") for name in rows.pop(0)[1]]
    if "IID" not in header:
        raise InputError(f"The header of {path} has no IID column. Write the file again with PLINK.")
    widths = pd.Series([len(fields) for _, fields in rows], dtype=int)
    usual = max(len(header), max(widths.mode(), default=0))
    # In a .fam file, an ID with a space in it shows only as a line longer than the rest.
    most = usual if header is FAM_COLUMNS else np.inf
    _refuse_lines(path, [n for n, fields in rows if not len(header) <= len(fields) <= most], f"{usual} fields")

    ids = [fields[header.index("IID")] for _, fields in rows]
    if header[0] != "FID":
        require_distinct(ids, path)
        return [ids]
    families = [fields[0] for _, fields in rows]
    joined = [f"{family}_{person}" for family, person in zip(families, ids, strict=True)]
    times = Counter(ids)
    if len(times) == len(ids):
        spellings = [ids, joined]
    else:  # to PLINK, a person is an FID and an IID together
        require_distinct(joined, path)
        shortest = [person if times[person] == 1 else both for person, both in zip(ids, joined, strict=True)]
        numbered_within_families = 2 * sum(n for n in times.values() if n > 1) >= len(ids)
        spellings = [joined] if numbered_within_families else [joined, shortest]
    row_numbers = [str(row + 1) for row in range(len(ids))]
    if len(set(families)) == len(families) and families not in (ids, row_numbers):
        spellings.append(families)
    return spellings


class VariantFile:
    """A .bim, .pvar or .pvar.zst file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        number, fields = next(((n, fields) for n, fields in _lines(path) if not fields[0].startswith("##")), (0, []))
        if not fields:
            raise InputError(f"{path} lists no variants. Write the fileset again with PLINK.")
        self._headed = fields[0] == "#CHROM"
        self._first_line = number + self._headed
        bim_columns = [name for name in BIM_COLUMNS if name != "CM" or len(fields) != 5]
        self._header = ["CHROM", *fields[1:]] if self._headed else bim_columns
        if absent := [name for name in NEEDED_COLUMNS if name not in self._header]:
            raise InputError(f"The header of {path} lacks {listing(absent)}. Write the file again with PLINK.")
        used = [name for name in (*NEEDED_COLUMNS, *QUALITY_COLUMNS) if name in self._header]
        self._places = {name: self._header.index(name) for name in used}

    def header(self) -> list[str]:
        with _open(self.path) as text:
            return list(takewhile(lambda line: line.startswith("##"), text))

    def count(self) -> int:
        with self._body() as text:
            return sum(1 for line in text if line.strip(" \t\n"))

    def n_alleles(self) -> np.ndarray:
        """How many each line lists, a gVCF's stand-in included."""
        alts = (alt for columns in self._columns(chunk_rows(1)) for alt in columns["ALT"])
        return np.fromiter((2 + alt.count(",") for alt in alts), np.uintp)

    def chunks(self, n_rows: int) -> Iterator[Variants]:
        for columns in self._columns(n_rows):
            yield Variants.parse(*(columns[name] for name in NEEDED_COLUMNS), *map(columns.get, QUALITY_COLUMNS))

    def _columns(self, n_rows: int) -> Iterator[dict[str, Any]]:
        try:
            with self._body() as text:
                tables = pd.read_csv(
                    text,
                    sep=r"\s+",
                    header=None,
                    usecols=list(self._places.values()) if self._headed else None,
                    dtype={place: NEEDED_COLUMNS.get(name, "object") for name, place in self._places.items()},
                    na_filter=False,
                    quoting=csv.QUOTE_NONE,
                    low_memory=False,
                    chunksize=n_rows,
                )
                yield from map(self._checked, tables)
        except InputError:
            raise
        except (ValueError, KeyError, IndexError) as error:
            faulty = [n for n, fields in _lines(self.path) if n >= self._first_line and not self._is_sound(fields)]
            _refuse_lines(self.path, faulty, f"the fields {' '.join(self._header)}, with a number as POS")
            raise InputError(f"{self.path} is not a table of variants. Write it again with PLINK.") from error

    @contextmanager
    def _body(self) -> Iterator[TextIO]:
        with _open(self.path) as text:
            for _ in range(self._first_line - 1):
                text.readline()
            yield text

    def _checked(self, table: pd.DataFrame) -> dict[str, Any]:
        columns = {name: table[place].to_numpy() for name, place in self._places.items()}
        last = table[max(self._places.values())].to_numpy()
        whole = (self._headed or table.shape[1] == len(self._header)) and all(last != "")
        if not whole or not (np.abs(columns["POS"]) <= LAST_POSITION).all():
            raise ValueError("a line is malformed")
        return columns

    def _is_sound(self, fields: list[str]) -> bool:
        whole = len(fields) > max(self._places.values()) if self._headed else len(fields) == len(self._header)
        return whole and _is_position(fields[self._header.index("POS")])


@dataclass(frozen=True, eq=False)
class ListedBlocks:
    """LD blocks in genome order: their first and last loci, and their SNP IDs with ``|`` between."""

    start: np.ndarray
    end: np.ndarray
    snps: list[str]


def read_blocks(path: Path) -> ListedBlocks:
    """The blocks that ``plink --blocks`` wrote to a .blocks.det file."""
    lines = _lines(path)
    if [name.upper() for name in next(lines, (0, []))[1]] != BLOCK_COLUMNS:
        raise InputError(
            f"{path} does not start with the header {' '.join(BLOCK_COLUMNS)}. "
            "Give the .blocks.det file that `plink --blocks` writes, not the .blocks file."
        )
    rows, faulty = [], []
    for number, fields in lines:
        if _is_block(fields):
            rows.append((chromosome_code(fields[0]), int(float(fields[1])), int(float(fields[2])), number, fields[5]))
        elif fields != BLOCK_COLUMNS:  # files of single chromosomes, joined, repeat the header
            faulty.append(number)
    _refuse_lines(path, faulty, f"{' '.join(BLOCK_COLUMNS)}, with BP1 <= BP2 and as many SNPS as NSNPS says")
    rows = sorted(row for row in rows if row[0])
    if not rows:
        raise InputError(f'{path} lists no blocks. Leave out ld_blocks, or set it to "snp".')
    chromosome, first, last, numbers = np.array([row[:4] for row in rows]).T
    blocks = ListedBlocks(locus(chromosome, first), locus(chromosome, last), [row[4] for row in rows])
    overlapping = numbers[1:][blocks.start[1:] < blocks.end[:-1]]
    _refuse_lines(path, sorted(overlapping), "a block that overlaps no other")
    return blocks


def _is_block(fields: list[str]) -> bool:
    if len(fields) != len(BLOCK_COLUMNS) or not (_is_position(fields[1]) and _is_position(fields[2])):
        return False
    return 0 <= float(fields[1]) <= float(fields[2]) and fields[4] == str(fields[5].count("|") + 1)


def _is_position(text: str) -> bool:
    try:
        return abs(float(text)) <= LAST_POSITION  # R writes 100000 as 1e+05
    except ValueError:
        return False


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    opener: Callable[..., TextIO] = zstandard.open if path.suffix == ".zst" else open
    with reading(path, zstandard.ZstdError), opener(path, "rt", encoding="utf-8-sig", errors="replace") as text:
        yield text


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line that is not blank."""
    with _open(path) as text:
        for number, line in enumerate(text, 1):
            if fields := line.split():
                yield number, fields


def _refuse_lines(path: Path, numbers: list[int], expected: str) -> None:
    if numbers:
        where = f"{'lines' if len(numbers) > 1 else 'line'} {listing(numbers)}"
        raise InputError(f"{path}, {where}: expected {expected}. Mend the file, or write it again with PLINK.")
