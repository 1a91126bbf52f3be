"""PLINK 2 filesets: .pgen, .pvar or .pvar.zst, and .psam."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.genotypes.formats.plink_text import VariantFile, read_people
from smsma_viz.modalities.genotypes.formats.reader import (
    Chunk,
    GenotypeReader,
    chunk_rows,
    native_library,
    nearest_calls,
    reading,
)

HEADER = struct.Struct("<2sBII")  # magic number, storage mode, variants, people
MAGIC = b"\x6c\x1b"


class PgenReader(GenotypeReader):
    def files(self) -> list[Path]:
        plain, compressed = self.path.with_suffix(".pvar"), self.path.with_suffix(".pvar.zst")
        pvar = compressed if compressed.is_file() and not plain.is_file() else plain
        return [self.path, pvar, self.path.with_suffix(".psam")]

    def people(self) -> list[list[str]]:
        return read_people(self.files()[2])

    def header(self) -> list[str]:
        return VariantFile(self.files()[1]).header()

    def n_variants(self) -> int:
        return self._shape()[0]

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        pgenlib = native_library("pgenlib", self.path, "plink2 --make-bed")
        pvar, psam, n_people = VariantFile(self.files()[1]), self.files()[2], len(self.people()[0])
        n_alleles, held = pvar.n_alleles(), self._shape()
        if held != (len(n_alleles), n_people):
            raise InputError(
                f"{self.path} holds {held[0]:,} variants and {held[1]:,} people, but {pvar.path.name} lists "
                f"{len(n_alleles):,} and {psam.name} {n_people:,}. Use the three files that PLINK wrote together."
            )
        offsets = np.insert(n_alleles.cumsum(), 0, 0)
        subset, order = np.unique(columns.astype(np.uint32), return_inverse=True)
        with (
            reading(self.path, RuntimeError),
            pgenlib.PgenReader(os.fsencode(self.path), sample_subset=subset, allele_idx_offsets=offsets) as pgen,
        ):
            start = 0
            for variants in pvar.chunks(chunk_rows(len(columns))):
                dosages = np.empty((len(variants), len(subset)), np.float32)
                pgen.read_dosages_range(start, start + len(variants), dosages)
                yield variants, nearest_calls(dosages).take(order, axis=1)
                start += len(variants)

    def _shape(self) -> tuple[int, int]:
        with reading(self.path, struct.error), self.path.open("rb") as file:
            magic, mode, n_variants, n_people = HEADER.unpack(file.read(HEADER.size))
        if magic != MAGIC or mode < 2:
            raise InputError(f"{self.path} is not a PLINK 2 .pgen file. Write one with `plink2 --make-pgen`.")
        return n_variants, n_people
