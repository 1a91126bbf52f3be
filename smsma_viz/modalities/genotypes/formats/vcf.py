"""VCF text, plain or gzipped, and BCF. A person's GT is used, or else their DS."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from isal import igzip, isal_zlib

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.genotypes.formats.reader import (
    MISSING,
    Chunk,
    GenotypeReader,
    chunk_rows,
    native_library,
    nearest_calls,
    reading,
    require_distinct,
)
from smsma_viz.modalities.genotypes.formats.variants import Variants

FIXED_COLUMNS = 9
CHUNK_BYTES = 2**22
GZIP_MAGIC = b"\x1f\x8b"


class VcfReader(GenotypeReader):
    def people(self) -> list[list[str]]:
        with self._open() as (_, text):
            return self._spellings(self._read_header(text)[0])

    def n_variants(self) -> int:
        with self._open() as (file, text):
            self._read_header(text)
            n_lines = len(text.readlines(CHUNK_BYTES))
            return n_lines * self.path.stat().st_size // file.tell()

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        faulty: list[int] = []
        any_calls = False
        with self._open() as (_, text):
            names, number = self._read_header(text)
            while lines := text.readlines(CHUNK_BYTES):
                numbers = [at for at, line in enumerate(lines, number + 1) if not line.isspace()]
                rows = [line.rstrip().split(b"\t", FIXED_COLUMNS) for line in lines if not line.isspace()]
                number += len(lines)
                sound = np.array([len(row) > FIXED_COLUMNS and row[1].isdigit() and len(row[1]) < 11 for row in rows])
                if rows := [row for row, whole in zip(rows, sound, strict=True) if whole]:
                    variants, dosages, sound[sound], has_calls = _parse(rows, len(names))
                    any_calls |= has_calls
                    if not faulty and sound.all():
                        yield variants, nearest_calls(dosages).take(columns, axis=1)
                faulty += [numbers[row] for row in np.flatnonzero(sound == 0)]
        if faulty:
            raise InputError(
                f"{self.path}, line{'s' * (len(faulty) > 1)} {listing(faulty)}: expected {FIXED_COLUMNS} fields with a "
                f"number as POS, then the calls of {len(names):,} people, with tabs between. Write or copy it again."
            )
        self._require_calls(any_calls)

    @contextmanager
    def _open(self) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        """The file as stored, and its text."""
        with reading(self.path, isal_zlib.error), self.path.open("rb") as file:  # type: ignore[arg-type]
            yield file, io.BufferedReader(igzip.open(file), 2**16) if file.peek().startswith(GZIP_MAGIC) else file

    def _read_header(self, text: BinaryIO) -> tuple[list[str], int]:
        """The people, and the number of lines read."""
        for number, raw in enumerate(text, 1):
            line = raw.decode("utf-8-sig", errors="replace").strip()
            if line.startswith("#CHROM\t"):
                return line.split("\t")[FIXED_COLUMNS:], number
            if line and not line.startswith("##"):
                break
        raise InputError(f"{self.path} has no #CHROM header line, with tabs between its fields. Give a VCF file.")

    def _spellings(self, names: list[str]) -> list[list[str]]:
        require_distinct(names, self.path)
        # PLINK writes FID_IID, and the FID is often a copy of the IID.
        inner = [name[len(name) // 2 + 1 :] for name in names]
        if names != [f"{name}_{name}" for name in inner]:
            inner = [name.partition("_")[2] for name in names]
        return [names, inner] if all(inner) and len(set(inner)) == len(names) else [names]

    def _require_calls(self, any_calls: bool) -> None:
        if not any_calls:
            raise InputError(f"{self.path} has no variant with a GT or DS field. Give called or imputed genotypes.")


class BcfReader(VcfReader):
    def people(self) -> list[list[str]]:
        with self._records() as records:
            return self._spellings(records.samples)

    def n_variants(self) -> int:
        n_people = len(self.people()[0])
        with self._open() as (file, data):
            n_bytes = len(data.read(CHUNK_BYTES))
            return n_bytes * self.path.stat().st_size // file.tell() // (60 + 2 * n_people)

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        any_calls = False
        with self._records() as records:
            n_people = len(records.samples)
            # Records are slow to hold, so fewer make a chunk than in other formats.
            while part := list(islice(records, min(chunk_rows(n_people), 2**11))):
                alleles = np.full((len(part), n_people, 2), MISSING, np.int16)
                dosages = np.full((len(part), n_people), np.nan, np.float32)
                for row, record in enumerate(part):
                    keys = record.FORMAT
                    any_calls |= "GT" in keys or "DS" in keys
                    if "GT" in keys:
                        alleles[row] = record.genotype.array()[:, :-1][:, :2]
                    if "DS" in keys:
                        dosages[row] = record.format("DS")[:, 0]
                first, second = alleles[..., 0], alleles[..., 1]
                second = np.where(second < MISSING, first, second)  # a haploid call counts twice, as in PLINK
                low, high = np.minimum(first, second), np.maximum(first, second)
                calls = np.where((low >= 0) & (high <= 1), low + high, MISSING).astype(np.int8)
                sites = [(r.CHROM, r.POS, r.ID or ".", ",".join(r.ALT) or ".", r.REF) for r in part]
                calls = np.where(high >= 0, calls, nearest_calls(dosages))
                yield Variants.parse(*zip(*sites, strict=True)), calls.take(columns, axis=1)
        self._require_calls(any_calls)

    @contextmanager
    def _records(self) -> Iterator[Any]:
        cyvcf2 = native_library("cyvcf2", self.path, "plink2 --bcf FILE --make-bed")
        # cyvcf2 raises plain Exceptions. An absolute path can never be taken for a URL.
        with reading(self.path, Exception), closing(cyvcf2.VCF(str(self.path.resolve()))) as records:
            yield records


def _parse(rows: list[list[bytes]], n_people: int) -> tuple[Variants, np.ndarray, np.ndarray, bool]:
    """The variants, their dosages, which rows are sound, and whether any has a GT or DS field."""
    from smsma_viz.modalities.genotypes.formats.vcf_fields import parse_people

    chromosome, position, snp, ref, alt, _, _, _, formats, people = zip(*rows, strict=True)
    keys = {text: text.split(b":") for text in set(formats)}
    places = {text: [each.index(key) if key in each else -1 for key in (b"GT", b"DS")] for text, each in keys.items()}
    code = {text: index for index, text in enumerate(places)}
    fields = np.array(list(places.values()))[list(map(code.__getitem__, formats))]
    # A header with far more people than the lines hold must not decide how much is allocated.
    dosages = np.empty((len(rows), min(n_people, max(map(len, people)))), np.float32)
    n_read = np.empty(len(rows), np.int64)
    parse_people(np.frombuffer(b"\n".join([*people, b""]), np.uint8), fields, dosages, n_read)
    variants = Variants.parse(_texts(chromosome), list(map(int, position)), _texts(snp), _texts(alt), _texts(ref))
    return variants, dosages, n_read == n_people, bool((fields >= 0).any())


def _texts(column: tuple[bytes, ...]) -> list[str]:
    return b"\n".join(column).decode(errors="replace").split("\n")
