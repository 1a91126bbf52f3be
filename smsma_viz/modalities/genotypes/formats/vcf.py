"""VCF text, plain or gzipped, and BCF. A person's GT is used, or else their DS, or else their GP."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice, takewhile
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from isal import igzip, isal_zlib

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.genotypes.formats.ploidy import PERHAPS_SINGLE, Ploidy, may_be_haploid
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
from smsma_viz.modalities.genotypes.formats.variants import NO_ALLELE, Variants
from smsma_viz.modalities.genotypes.formats.vcf_fields import copies_from_probabilities, parse_people

FIXED_COLUMNS = 9
CHUNK_BYTES = 2**22
GZIP_MAGIC = b"\x1f\x8b"
CALL_FIELDS = ("GT", "DS", "GP")


class SiteBatch(NamedTuple):
    variants: Variants
    dosages: np.ndarray
    """Sites x everyone in the file; NaN is missing."""
    has: np.ndarray
    """Sites x `CALL_FIELDS`: which of them the site's FORMAT lists."""

    @property
    def of_unknown_ploidy(self) -> np.ndarray:
        has_gt, has_ds, _ = self.has.T
        return has_ds & ~has_gt & may_be_haploid(self.variants, PERHAPS_SINGLE)


class VcfReader(GenotypeReader):
    def header(self) -> list[str]:
        with self._open() as (_, text):
            lines = (line.decode("utf-8-sig", errors="replace") for line in text)
            return list(takewhile(lambda line: line.startswith("##"), lines))

    def people(self) -> list[list[str]]:
        with self._open() as (_, text):
            return self._spellings(self._read_header(text)[0])

    def n_variants(self) -> int:
        with self._open() as (file, text):
            self._read_header(text)
            n_lines = len(text.readlines(CHUNK_BYTES))
            return n_lines * self.path.stat().st_size // file.tell()

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        any_calls, ploidy = False, None
        for sites in self._sites():
            variants, dosages, has = sites
            any_calls |= bool(has.any())
            if (rows := sites.of_unknown_ploidy).any():
                ploidy = ploidy or Ploidy(self._dosages_of_unknown_ploidy(), dosages.shape[1])
                dosages[rows] = ploidy.as_diploid(variants[rows], dosages[rows])
            calls = nearest_calls(dosages).take(columns, axis=1)
            unnamed = variants.counted == NO_ALLELE  # a call of a gVCF's stand-in says nothing of any one allele
            calls[unnamed] = np.where(calls[unnamed] == 0, 0, MISSING)
            yield variants, calls
        if not any_calls:
            raise InputError(f"{self.path} has no variant with a GT, DS or GP field. Give called or imputed genotypes.")

    def _dosages_of_unknown_ploidy(self) -> Iterator[tuple[Variants, np.ndarray]]:
        for sites in self._sites():
            rows = sites.of_unknown_ploidy
            yield sites.variants[rows], sites.dosages[rows]

    def _sites(self) -> Iterator[SiteBatch]:
        faulty: list[int] = []
        with self._open() as (_, text):
            names, number = self._read_header(text)
            while lines := text.readlines(CHUNK_BYTES):
                numbers = [at for at, line in enumerate(lines, number + 1) if not line.isspace()]
                rows = [line.rstrip().split(b"\t", FIXED_COLUMNS) for line in lines if not line.isspace()]
                number += len(lines)
                sound = np.array([len(row) > FIXED_COLUMNS and row[1].isdigit() and len(row[1]) < 11 for row in rows])
                if rows := [row for row, whole in zip(rows, sound, strict=True) if whole]:
                    sites, sound[sound] = _parse(rows, len(names))
                    if not faulty and sound.all():
                        yield sites
                faulty += [numbers[row] for row in np.flatnonzero(sound == 0)]
        if faulty:
            lines_word = "lines" if len(faulty) > 1 else "line"
            raise InputError(
                f"{self.path}, {lines_word} {listing(faulty)}: expected {FIXED_COLUMNS} fields with a "
                f"number as POS, then the calls of {len(names):,} people, with tabs between. Write or copy it again."
            )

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


class BcfReader(VcfReader):
    def header(self) -> list[str]:
        with self._records() as records:
            return records.raw_header.splitlines()

    def people(self) -> list[list[str]]:
        with self._records() as records:
            return self._spellings(records.samples)

    def n_variants(self) -> int:
        n_people = len(self.people()[0])
        with self._open() as (file, data):
            n_bytes = len(data.read(CHUNK_BYTES))
            return n_bytes * self.path.stat().st_size // file.tell() // (60 + 2 * n_people)

    def _sites(self) -> Iterator[SiteBatch]:
        with self._records() as records:
            n_people = len(records.samples)
            # Records are slow to hold, so fewer make a chunk than in other formats.
            while part := list(islice(records, min(chunk_rows(n_people), 2**11))):
                yield _decode(part, n_people)

    @contextmanager
    def _records(self) -> Iterator[Any]:
        cyvcf2 = native_library("cyvcf2", self.path, "plink2 --bcf FILE --make-bed")
        # cyvcf2 raises plain Exceptions. An absolute path can never be taken for a URL.
        with reading(self.path, Exception), closing(cyvcf2.VCF(str(self.path.resolve()))) as records:
            yield records


def _decode(records: list[Any], n_people: int) -> SiteBatch:
    alleles = np.full((len(records), n_people, 2), MISSING, np.int16)
    dosages = np.full((len(records), n_people), np.nan, np.float32)
    has = np.array([[key in keys for key in CALL_FIELDS] for keys in (record.FORMAT for record in records)])
    for row, (record, (has_gt, has_ds, has_gp)) in enumerate(zip(records, has.tolist(), strict=True)):
        if has_gt:
            alleles[row] = record.genotype.array()[:, :-1][:, :2]
        if has_ds:
            dosages[row] = record.format("DS")[:, 0]
        elif has_gp:
            given, probabilities = record.format("GP")[:, :3], np.full((n_people, 3), np.nan, np.float32)
            probabilities[:, : given.shape[1]] = given
            dosages[row] = copies_from_probabilities(probabilities)
    variants = Variants.parse(*zip(*map(_site, records), strict=True))
    first, second = alleles[..., 0], alleles[..., 1]
    haploid = second < MISSING  # a haploid call counts twice, as in PLINK
    dosages[haploid & (may_be_haploid(variants) & has[:, CALL_FIELDS.index("DS")])[:, None]] *= 2
    second = np.where(haploid, first, second)
    low, high = np.minimum(first, second), np.maximum(first, second)
    calls = np.where((low >= 0) & (high <= 1), low + high, np.float32(np.nan))
    return SiteBatch(variants, np.where(high >= 0, calls, dosages), has)


def _site(record: Any) -> tuple[Any, ...]:
    """The columns that `Variants.parse` takes. INFO's numbers are stored in single precision."""
    info = ";".join(f"{key}={value:.6g}" for key, value in record.INFO if isinstance(value, int | float))
    return record.CHROM, record.POS, record.ID or ".", ",".join(record.ALT), record.REF, record.FILTER or ".", info


def _parse(rows: list[list[bytes]], n_people: int) -> tuple[SiteBatch, np.ndarray]:
    """The sites, and which rows are sound."""
    chromosome, position, snp, ref, alt, _, filters, info, formats, people = zip(*rows, strict=True)
    texts = map(_texts, (snp, alt, ref, filters, info))
    variants = Variants.parse(_texts(chromosome), list(map(int, position)), *texts)
    keys = {text: text.decode(errors="replace").split(":") for text in set(formats)}
    places = {text: [each.index(key) if key in each else -1 for key in CALL_FIELDS] for text, each in keys.items()}
    code = {text: index for index, text in enumerate(places)}
    fields = np.array(list(places.values()))[list(map(code.__getitem__, formats))]
    # A header with far more people than the lines hold must not decide how much is allocated.
    dosages = np.empty((len(rows), min(n_people, max(map(len, people)))), np.float32)
    n_read = np.empty(len(rows), np.int64)
    parse_people(np.frombuffer(b"\n".join([*people, b""]), np.uint8), fields, may_be_haploid(variants), dosages, n_read)
    return SiteBatch(variants, dosages, fields >= 0), n_read == n_people


def _texts(column: tuple[bytes, ...]) -> list[str]:
    return b"\n".join(column).decode(errors="replace").split("\n")
