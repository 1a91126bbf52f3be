"""Which genotype files of a folder make one set, and which cannot be read as they are."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Self

from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.core.records import Record
from smsma_viz.modalities.finder import MOST_OF_A_KIND, Finder, FolderSearch, Offer, Option, Outline, Shorten
from smsma_viz.modalities.genotypes.formats.bed import BY_PERSON, BY_VARIANT, HEADER_BYTES
from smsma_viz.modalities.genotypes.formats.conversion import IMPORTS
from smsma_viz.modalities.genotypes.formats.fileset import CHROMOSOME_NAMES, COMPANIONS, PLACEHOLDER, READERS, Fileset
from smsma_viz.modalities.genotypes.qc import Thresholds
from smsma_viz.modalities.genotypes.selection import list_items

NUMBER = re.compile(r"\d+|(?<![A-Z])(?:XY|X|Y|MT?)(?![A-Za-z])")
"""What could number a file or its chromosome."""
LD_BLOCKS = {"Haplotype blocks (Gabriel)": "gabriel", "One block per gene": "gene", "One block per SNP": "snp"}
THRESHOLDS = {
    "min_maf": "Min. allele frequency",
    "min_snp_call_rate": "Min. SNP call rate",
    "min_subject_call_rate": "Min. subject call rate",
    "min_hwe_p": "Min. Hardy-Weinberg p",
}

Start = tuple[int, int]
"""The chromosome and position of a file's first variant."""


@dataclass(frozen=True)
class GenotypeOffer(Offer):
    n_variants: int = 0


class GenotypeFinder(Finder):
    noun, endings, n_consulted = "genotype file", tuple(READERS), 2

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        search.progress("Reading the genotypes' IDs", 0, 0)
        sets = group_genotypes(search.files, search.folder, search.root)[:MOST_OF_A_KIND]
        offers = [_genotype_set(*each, search.root) for each in sets]
        return cls(offers, search.ending(".blocks.det"), unreadable_genotypes(search.files))

    def choose(self, folder: Path, people: list[str], preset: str) -> list[Offer]:
        """Of the sets with most of the people, the widest, so that one chromosome never stands for the genome."""

        def merit(offer: GenotypeOffer) -> tuple[bool, int, int]:
            matched = offer.n_among(people)
            return 2 * matched > min(len(people), offer.n_subjects), offer.n_variants, matched

        return sorted(self.offers, key=merit, reverse=True)[:1]

    def block(self, offer: Offer, folder: Path) -> tuple[str, Record]:
        return "snps", dict(offer.table)

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        blocks = Option("LD blocks", "ld_blocks", "menu", LD_BLOCKS | self.named_extras(short), "gabriel")
        hint = "Such as: APOE rs7412 19:45400000-45500000"
        return [
            [blocks, Option("Genome build", "build", "menu", ["GRCh37", "GRCh38", "NCBI36"], hint="Detect it")],
            [Option("Keep only these genes, SNPs or regions", "restrict", "words", hint=hint, parse=list_items)],
            [Option(label, key, "number", default=getattr(Thresholds, key)) for key, label in THRESHOLDS.items()],
        ]

    def summary(self, table: Record, short: Shorten) -> list[str]:
        blocks = table.get("ld_blocks", "gabriel")
        label = next((label for label, word in LD_BLOCKS.items() if word == blocks), f"Blocks of {short(blocks)}")
        return [label, table.get("build", ""), "some SNPs only" if "restrict" in table else ""]


def group_genotypes(files: list[Path], folder: Path, root: Path) -> list[tuple[str | list[str], list[Path]]]:
    """Each set's value of `genotypes` in study.toml, with its files.

    Files make a set if their names differ only in numbers, and they begin at different places of the genome.
    """
    paths = [path for path in files if path.name.lower().endswith(tuple(READERS)) and not _lists_regions(path, root)]
    alike: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        for shape in _shapes(path.relative_to(folder).as_posix()):
            alike[shape].append(path)
    start = cache(partial(_start, root=root))
    sets: list[tuple[str | list[str], list[Path]]] = []
    left = dict.fromkeys(paths)
    for shape, members in sorted(alike.items(), key=lambda item: (-len(item[1]), item[0].count(PLACEHOLDER))):
        if len(members) > 1 and all(path in left for path in members) and _are_parts(members, start):
            spelled = {folder / shape.replace(PLACEHOLDER, name) for name in CHROMOSOME_NAMES}
            listed = [path.as_posix() for path in members]
            sets.append(((folder / shape).as_posix() if spelled.issuperset(members) else listed, members))
            left = {path: None for path in left if path not in members}
    return sets + [(path.as_posix(), [path]) for path in left]


def unreadable_genotypes(files: list[Path]) -> list[str]:
    """A note for each other format, and for half a fileset, unless a readable file of that name lies beside it."""
    present, notes, noted = set(files), [], set()
    for suffix in [*IMPORTS, *COMPANIONS]:
        stems = [str(path).removesuffix(suffix) for path in files if path.name.endswith(suffix)]
        lone = [stem for stem in stems if stem not in noted and present.isdisjoint(Path(stem + e) for e in READERS)]
        noted.update(lone)
        try:
            Fileset([Path(stem + suffix) for stem in lone[:1]])
        except InputError as error:
            notes.append(f"Not used, with {len(lone) - 1} more like it: {error}" if lone[1:] else f"Not used: {error}")
    return notes


def _lists_regions(path: Path, root: Path) -> bool:
    """A .bed file is a list of regions, unless it has PLINK's other files or PLINK's first bytes."""
    if path.suffix != ".bed" or any(path.with_suffix(other).exists() for other in (".bim", ".fam")):
        return False
    if is_under(path, root) and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(HEADER_BYTES) not in (BY_VARIANT, BY_PERSON)
    return True


def _shapes(name: str) -> list[str]:
    """The name with a placeholder for one number, for one number wherever it stands, and for every number."""
    numbers = list(NUMBER.finditer(name))

    def without(number: str) -> str:
        return NUMBER.sub(lambda other: PLACEHOLDER if other[0] == number else other[0], name)

    single = [name[: number.start()] + PLACEHOLDER + name[number.end() :] for number in numbers]
    return list(dict.fromkeys([*single, *(without(number[0]) for number in numbers), NUMBER.sub(PLACEHOLDER, name)]))


def _are_parts(members: list[Path], start: Callable[[Path], Start | None]) -> bool:
    """Versions and batches begin on one chromosome. A faulty file stays in its set, whose error then names it."""
    starts = [found for path in members if (found := start(path))]
    several = len({chromosome for chromosome, _ in starts}) > 1
    return len(starts) < 2 or (several and len(set(starts)) == len(starts))


def _start(path: Path, root: Path) -> Start | None:
    with suppress(InputError):
        fileset = Fileset([path])
        confine(fileset.files(), root)
        for variants, _ in fileset.chunks(fileset.people()[0][:1], silent, ""):
            if len(variants):
                return int(variants.chromosome[0]), int(variants.position[0])
    return None


def _genotype_set(value: str | list[str], members: list[Path], root: Path) -> GenotypeOffer:
    with suppress(InputError):
        fileset = Fileset(members)
        confine(fileset.files(), root)
        return GenotypeOffer({"genotypes": value}, fileset.readers[0].people(), fileset.n_variants())
    return GenotypeOffer({"genotypes": value})
