"""PLINK 1 filesets: .bed, .bim and .fam."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.genotypes.formats.plink_text import VariantFile, read_people
from smsma_viz.modalities.genotypes.formats.reader import Chunk, GenotypeReader, chunk_rows, reading

BY_VARIANT, BY_PERSON = b"\x6c\x1b\x01", b"\x6c\x1b\x00"
HEADER_BYTES = 3
PER_BYTE = 4
SAMPLED_VARIANTS = 4096
# So many calls away from one homozygote are expected that not even a long run of homozygosity explains none.
IMPOSSIBLE_RUN = 500


class BedReader(GenotypeReader):
    def files(self) -> list[Path]:
        return [self.path, self.path.with_suffix(".bim"), self.path.with_suffix(".fam")]

    def people(self) -> list[list[str]]:
        return read_people(self.files()[2])

    def n_variants(self) -> int:
        return max(self.path.stat().st_size - HEADER_BYTES, 0) // _bytes_for(len(self.people()[0]))

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        from bed_reader import open_bed

        bim, n_people = VariantFile(self.files()[1]), len(self.people()[0])
        with reading(self.path, ValueError):
            n_variants, start = bim.count(), 0
            self._check_size(n_people, n_variants)
            bed = open_bed(self.path.resolve(), iid_count=n_people, sid_count=n_variants, num_threads=1)
            for variants in bim.chunks(chunk_rows(len(columns))):
                yield variants, bed.read((columns, start + np.arange(len(variants))), "int8", order="F").T
                start += len(variants)

    def _check_size(self, n_people: int, n_variants: int) -> None:
        bed, bim, fam = self.files()
        with bed.open("rb") as file:
            header = file.read(HEADER_BYTES)
        if header not in (BY_VARIANT, BY_PERSON):
            raise InputError(f"{bed} is not a PLINK .bed file. Write one with `plink --make-bed`.")
        rows, across = (n_variants, n_people) if header == BY_VARIANT else (n_people, n_variants)
        size, expected = bed.stat().st_size, HEADER_BYTES + rows * _bytes_for(across)
        remedy = "Use the three files that PLINK wrote together; remove people or SNPs with PLINK, not by hand."
        if size != expected:
            room = _room(size, n_people, n_variants) if header == BY_VARIANT else ""
            raise InputError(
                f"{bed} has {size:,} bytes, but the {n_people:,} people of {fam.name} and the {n_variants:,} variants "
                f"of {bim.name} need {expected:,}{room}. {remedy}"
            )
        if header == BY_VARIANT and (held := self._people_held(n_people, n_variants)) != n_people:
            raise InputError(f"{bed} holds calls for {held:,} people, but {fam.name} lists {n_people:,}. {remedy}")

    def _people_held(self, n_people: int, n_variants: int) -> int:
        """Four people share a byte, so the size can hide a lost or added .fam line. The last byte's calls show it."""
        width = _bytes_for(n_people)
        rows = np.unique(np.linspace(0, n_variants - 1, SAMPLED_VARIANTS).astype(int))
        tail = np.empty((len(rows), min(width, 16)), np.uint8)
        with self.path.open("rb", buffering=0) as file:
            for row, into in zip(rows, tail, strict=True):
                file.seek(HEADER_BYTES + (row + 1) * width - len(into))
                file.readinto(into.data)
        codes = (tail[:, :, None] >> np.arange(0, 8, 2, dtype=np.uint8) & 3).reshape(len(rows), -1)
        listed = codes.shape[1] - (-n_people % PER_BYTE)
        varies = np.flatnonzero((codes != codes[0]).any(axis=0))
        if not len(varies):
            return n_people
        held = int(varies[-1]) + 1
        only_padding = not codes[:, held:].any() and np.count_nonzero(codes) / held >= IMPOSSIBLE_RUN
        return n_people + held - listed if held > listed or only_padding else n_people


def _bytes_for(n_calls: int) -> int:
    return -(-n_calls // PER_BYTE)


def _room(size: int, n_people: int, n_variants: int) -> str:
    """What a .bed file of this size does hold, where that can be told."""
    body = size - HEADER_BYTES
    if body and body % n_variants == 0:
        most = body // n_variants * PER_BYTE
        return f": it holds {most - PER_BYTE + 1:,} to {most:,} people"
    if body % _bytes_for(n_people) == 0:
        return f": it holds {body // _bytes_for(n_people):,} variants"
    return ""
