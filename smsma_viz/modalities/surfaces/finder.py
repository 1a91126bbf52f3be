"""The sets of surface maps in a folder, and their options in the Data step."""

import re
from pathlib import Path
from typing import Self

from smsma_viz.core.confinement import confine
from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.finder import MOST_OF_A_KIND, Finder, FolderSearch, Offer, Option, Outline, Shorten
from smsma_viz.modalities.patterns import find_patterns
from smsma_viz.modalities.source import FEWEST_SUBJECTS
from smsma_viz.modalities.surfaces.hemispheres import HEMI, MARK, is_left, with_hemi
from smsma_viz.modalities.surfaces.surfaces import KNOT_MM, Surfaces
from smsma_viz.modalities.surfaces.vertex_file import MEASURES, VERTEX_FILES, measure_of, read_vertices

SPACINGS = {f"{mm} mm": mm for mm in (4, 6, 8, 12, 16)} | {"None: a feature per vertex": 0}
NO_MEASURE = re.compile(r"\.(surf|label)\.gii|ribbon|Labels")
SMOOTHED = re.compile(r"fwhm[1-9]|^s\d+\.")
FILES_TRIED = 3


class SurfaceFinder(Finder):
    noun, side, by_pattern = "surface map", "y", True
    endings, shared_endings = (".gii", ".gii.gz"), (".mgh", ".mgz", *MEASURES)

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        endings = cls.endings + cls.shared_endings
        maps = [path for path in search.files if path.name.lower().endswith(endings) and MARK.search(path.name)]
        lefts = [path for path in maps if is_left(path) and not NO_MEASURE.search(path.name)]
        lefts = [path for path in lefts if not path.match("fsaverage*/surf/*")]
        patterns = find_patterns(lefts, search.folder, VERTEX_FILES, search.ids)
        large = [with_hemi(pattern) for pattern, size in patterns.items() if size >= FEWEST_SUBJECTS]
        offers, notes = list[Offer](), []
        for pattern in sorted(large, key=lambda pattern: _preference(pattern.name))[:MOST_OF_A_KIND]:
            search.progress("Grouping surface maps", len(offers), len(large))
            try:
                offers.append(_offer(pattern, search.root))
            except InputError as error:
                notes.append(f"Not used: {pattern.relative_to(search.folder).as_posix()}. {error}")
        return cls(offers, notes=[] if offers else notes[:1], personal=maps if offers else [])

    def choose(self, folder: Path, people: list[str], preset: str) -> list[Offer]:
        most = max((offer.n_among(people) for offer in self.offers), default=0)
        return [offer for offer in self.offers if 2 * offer.n_among(people) >= most][:1]

    def block(self, offer: Offer, folder: Path) -> tuple[str, Record]:
        return measure_of(Path(offer.table[Surfaces.key]).name) or "surface", dict(offer.table)

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        hint = f"{{subject}} stands for the ID, {HEMI} for lh and rh or L and R, and * for any text."
        pattern = Option("File pattern", Surfaces.key, "pattern", hint=hint)
        return [[pattern, Option("Knot spacing", "spacing", "menu", SPACINGS, KNOT_MM)]]

    def summary(self, table: Record, short: Shorten) -> list[str]:
        spacing = table.get("spacing", KNOT_MM)
        return ["Both hemispheres", f"knots {spacing:g} mm apart" if spacing else "a feature per vertex"]


def _preference(name: str) -> tuple[int, bool, int, str]:
    """Thickness first, and unsmoothed, as the basis smooths."""
    return [*MEASURES, ""].index(measure_of(name)), bool(SMOOTHED.search(name)), len(name), name


def _offer(pattern: Path, root: Path) -> Offer:
    """One odd file must not hide a good set: loading names it."""
    source, faults = Surfaces(pattern), []
    for path in list(source.paths[0].values())[:FILES_TRIED]:
        try:
            confine([path], root)
            if read_vertices(path).shape[1] == 1:
                return Offer({Surfaces.key: pattern.as_posix()}, [source.labels()])
            faults.append(InputError(f"{path} holds a series of maps. Give one map for each subject."))
        except InputError as error:
            faults.append(error)
    raise faults[0]
