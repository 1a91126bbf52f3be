"""Which genotype files of a folder make one set, and which cannot be read as they are."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import silent
from smsma_viz.modalities.genotypes.formats.fileset import CHROMOSOME_NAMES, COMPANIONS, PLACEHOLDER, READERS, Fileset
from smsma_viz.study.config import confine

NUMBER = re.compile(r"\d+|(?<![A-Z])(?:XY|X|Y|MT?)(?![A-Za-z])")
"""What could number a file or its chromosome."""
CONVERSIONS = {
    ".ped": "plink --file {stem} --make-bed --out {stem}",
    ".tped": "plink --tfile {stem} --make-bed --out {stem}",
    ".bgen": "plink2 --bgen {stem}.bgen ref-first --sample {stem}.sample --make-pgen --out {stem}",
    ".gen": "plink2 --gen {stem}.gen ref-unknown --sample {stem}.sample --make-pgen --out {stem}",
}

Start = tuple[int, int]
"""The chromosome and position of a file's first variant."""


def group_genotypes(files: list[Path], folder: Path, root: Path) -> list[tuple[str | list[str], list[Path]]]:
    """Each set's value of `genotypes` in study.toml, with its files.

    Files make a set if their names differ only in numbers, and they begin at different places of the genome.
    """
    paths = [path for path in files if path.name.lower().endswith(tuple(READERS)) and not _lists_regions(path)]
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


def unreadable_genotypes(files: list[Path], folder: Path) -> list[str]:
    """A note for each kind of genotype file that cannot be read, unless its conversion lies beside it."""
    present = set(files)

    def alone(suffix: str) -> list[str]:
        stems = (str(path).removesuffix(suffix) for path in files if path.name.endswith(suffix))
        lone = (stem for stem in stems if present.isdisjoint(Path(stem + ending) for ending in READERS))
        return [Path(stem + suffix).relative_to(folder).as_posix() for stem in lone]

    notes = []
    for suffix, command in CONVERSIONS.items():
        if names := alone(suffix):
            example = command.format(stem=shlex.quote(names[0].removesuffix(suffix)))
            notes.append(f"Not used: {listing(names, 3)}. Convert genotypes in this format first: `{example}`.")
    if halves := [f"{name} (no {main})" for suffix, main in COMPANIONS.items() for name in alone(suffix)]:
        notes.append(
            f"Not used: {listing(halves, 4)}. Keep a PLINK fileset's three files in one folder, under one name, "
            "or write them again with `plink2 --make-bed`."
        )
    return notes


def _lists_regions(path: Path) -> bool:
    """Without PLINK's other files, a .bed file is a list of regions."""
    return path.suffix == ".bed" and not any(path.with_suffix(other).exists() for other in (".bim", ".fam"))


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
