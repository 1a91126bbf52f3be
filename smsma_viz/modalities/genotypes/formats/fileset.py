"""One cohort's genotypes, in one file or one for each chromosome."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.formats.bed import BedReader
from smsma_viz.modalities.genotypes.formats.conversion import conversion
from smsma_viz.modalities.genotypes.formats.pgen import PgenReader
from smsma_viz.modalities.genotypes.formats.reader import Chunk, GenotypeReader
from smsma_viz.modalities.genotypes.formats.variants import LAST_CHROMOSOME
from smsma_viz.modalities.genotypes.formats.vcf import BcfReader, VcfReader

PLACEHOLDER = "{chromosome}"
READERS: dict[str, type[GenotypeReader]] = {
    ".bed": BedReader,
    ".pgen": PgenReader,
    ".vcf": VcfReader,
    ".vcf.gz": VcfReader,
    ".vcf.bgz": VcfReader,
    ".bcf": BcfReader,
}
COMPANIONS = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".pvar.zst": ".pgen", ".psam": ".pgen"}
CHROMOSOME_NAMES = [
    *(str(code) for code in range(1, LAST_CHROMOSOME + 1)),
    *(f"0{code}" for code in range(1, 10)),
    *("X", "Y", "XY", "M", "MT"),
]


class Fileset:
    """Files that hold the same people, in any order.

    Each path names a file, any member of a PLINK fileset or its prefix, and may hold ``{chromosome}``.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        found = {path: _readers(path) for path in paths}
        if absent := [path for path, readers in found.items() if not readers]:
            raise InputError(f"No genotypes at {listing(absent)}. Check the path.")
        self.readers = list({reader.path: reader for readers in found.values() for reader in readers}.values())
        if absent := [path for path in self.files() if not path.is_file()]:
            raise InputError(
                f"Missing from the fileset: {listing(absent)}. Keep its three files in one folder under one name, or "
                "join three that are named apart with `plink2 --bed FILE --bim FILE --fam FILE --make-bed`."
            )

    @property
    def name(self) -> str:
        others = len(self.readers) - 1
        return str(self.readers[0].path) + (f" and {others} more" if others else "")

    def files(self) -> list[Path]:
        return [path for reader in self.readers for path in reader.files()]

    def people(self) -> list[list[str]]:
        """The IDs, then any other spellings of them."""
        first, *rest = [reader.people() for reader in self.readers]
        differing = [
            f"{reader.path.name} ({len(people[0]):,} people; not in both: {listing(sorted(apart), 3)})"
            for reader, people in zip(self.readers[1:], rest, strict=True)
            if (apart := set(first[0]) ^ set(people[0]))
        ]
        if differing:
            raise InputError(
                f"{self.readers[0].path} has {len(first[0]):,} people, but these have others: {listing(differing)}. "
                "Keep the same people in every chromosome's file."
            )
        return first

    def header(self) -> list[str]:
        return [line for reader in self.readers for line in reader.header()]

    def n_variants(self) -> int:
        return sum(reader.n_variants() for reader in self.readers)

    def chunks(self, labels: Sequence[str], progress: Progress, step: str) -> Iterator[Chunk]:
        """Every variant, for these people in this order."""
        if absent := sorted(set(labels) - set(self.people()[0])):
            raise InputError(f"{self.name} has no genotypes for {listing(absent)}.")
        done, total = 0, max(self.n_variants(), 1)
        progress(step, done, total)
        for reader in self.readers:
            column = {label: index for index, label in enumerate(reader.people()[0])}
            for variants, calls in reader.chunks(np.array([column[label] for label in labels], np.intp)):
                yield variants, calls
                done += len(variants)
                progress(step, min(done, total - 1), total)
        if not done:
            raise InputError(f"{self.name} lists no variants. Check that it is complete.")
        progress(step, total, total)


def _readers(pattern: Path) -> list[GenotypeReader]:
    if PLACEHOLDER in str(pattern):
        paths = [Path(str(pattern).replace(PLACEHOLDER, name)) for name in CHROMOSOME_NAMES]
        return [reader for path in paths for reader in _readers(path)]
    for companion, main in COMPANIONS.items():
        if pattern.name.endswith(companion) and pattern.is_file():
            pattern = pattern.with_name(pattern.name.removesuffix(companion) + main)
            return [READERS[main](pattern)]
    for path in [pattern, Path(f"{pattern}.bed"), Path(f"{pattern}.pgen")]:
        for suffix, reader in READERS.items():
            if path.name.lower().endswith(suffix) and path.is_file():
                return [reader(path)]
    for path in [pattern, Path(str(pattern).removesuffix(".map") + ".ped")]:
        if path.is_file() and (advice := conversion(path)):
            raise InputError(advice)
    if pattern.is_file():
        raise InputError(
            f"{pattern} is not in a genotype format that can be read: {listing(READERS)}. "
            "Convert it with `plink2 --make-bed`."
        )
    return []
