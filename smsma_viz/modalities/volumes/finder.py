"""The sets of images in a folder, and their options in the Data step."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Self

from smsma_viz.core.confinement import confine
from smsma_viz.core.errors import InputError, counted
from smsma_viz.core.records import Record
from smsma_viz.modalities.finder import MOST_OF_A_KIND, Finder, FolderSearch, Offer, Option, Outline, Shorten
from smsma_viz.modalities.patterns import files_by_subject, find_patterns
from smsma_viz.modalities.source import FEWEST_SUBJECTS
from smsma_viz.modalities.volumes.image_file import (
    IMAGE_FILES,
    SUFFIXES,
    SURFACE_SUFFIXES,
    ImageFile,
    image_suffix,
    open_image,
    parts,
)
from smsma_viz.modalities.volumes.proposal import ImageOffer, choose_images, image_name
from smsma_viz.modalities.volumes.reference import USUAL
from smsma_viz.tables.lists import read_rows

HEADERS_SAMPLED = 6
REGION = re.compile(r"mask|template|atlas|region|roi|pons|cereb", re.IGNORECASE)
KNOT_MM = 6
"""As in the 2017 paper."""
WIDEST_SPACING = 4
SPACINGS = [1, 2, 3, 4, 5, 6, 8, 12]


class ImageFinder(Finder):
    """Its extras are images of no subject, which could be a mask or a reference region."""

    noun, endings, side, by_pattern = "image file", SUFFIXES, "y", True

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        surfaces = [path for path in search.files if path.name.lower().endswith(SURFACE_SUFFIXES)]
        notes = [f"Not used: {fault}" for fault in _headers(surfaces[:1], search.root)[1]]
        patterns = list(find_patterns(search.files, search.folder, IMAGE_FILES, search.ids))[:MOST_OF_A_KIND]
        offers, scans = [], set()
        for done, pattern in enumerate(patterns):
            search.progress("Grouping images", done, len(patterns))
            offer, members, fault = _image_set(pattern, search.root)
            if offer.n_subjects >= FEWEST_SUBJECTS:
                scans |= {path for subject, path in members.items() if not REGION.search(subject)}
                if fault:
                    notes.append(f"Not used: {pattern.relative_to(search.folder).as_posix()}. {fault}")
                else:
                    offers.append(offer)
        others = {parts(path)[0] for path in search.files if image_suffix(path.name)} - scans
        regions = search.inside(sorted(others, key=lambda path: (not REGION.search(path.name), len(path.parts), path)))
        lists = search.ending(".txt")
        series = {path: found for path in regions if (found := _series(path, lists))}
        return cls([*offers, *series.values()], [path for path in regions if path not in series], notes)

    def choose(self, folder: Path, people: list[str], preset: str) -> list[Offer]:
        return [*choose_images(self.offers, folder, people, preset == "bids")]

    def block(self, offer: Offer, folder: Path) -> tuple[str, Record]:
        table = dict(offer.table)
        if size := self._voxel_size(table):
            table["spacing"] = min(max(round(KNOT_MM / size), 1), WIDEST_SPACING)
        return image_name(table["images"], folder), table

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        regions = self.named_extras(short)
        spacings = {self._distance(table, each): each for each in SPACINGS} | {"None: a feature per voxel": 0}
        divisors = {"Nothing": False, "Global mean": "global"} | {f"Mean in the {name}": name for name in USUAL}
        divisors |= {f"Mean in {name}": regions[name] for name in regions}
        return [
            [
                Option("Mask", "mask", "menu", regions, hint="Automatic"),
                Option("Knot spacing", "spacing", "menu", spacings, WIDEST_SPACING),
                Option("Divide each image by", "normalise", "menu", divisors, hint="Judge from the images"),
            ],
            [
                Option("File pattern", "images", "pattern", hint="{subject} stands for the ID, and * for any text."),
                Option("Space", "mni", "menu", {"MNI": True, "Not MNI": False}, hint="Judge from the grid"),
            ],
            [Option("Resample images that lie on another grid", "resample", "switch")],
        ]

    def summary(self, table: Record, short: Shorten) -> list[str]:
        spacing, reference = table.get("spacing", WIDEST_SPACING), table.get("normalise")
        named = {None: "", False: "not normalised", "global": "divided by the global mean"}
        return [
            f"Mask: {short(table['mask'])}" if "mask" in table else "Automatic mask",
            f"knots {self._distance(table, spacing)} apart" if spacing else "a feature per voxel",
            named.get(reference, f"divided by {short(reference)}"),
        ]

    def _voxel_size(self, table: Record) -> float | None:
        grid = next((offer.grid for offer in self.offers if offer.table["images"] == table["images"]), None)
        return float(min(grid.voxel_size)) if grid else None

    def _distance(self, table: Record, voxels: int) -> str:
        size = self._voxel_size(table)
        return counted(voxels, "voxel") + (f" ({voxels * size:.3g} mm)" if size else "")


def _image_set(pattern: Path, root: Path) -> tuple[ImageOffer, dict[str, Path], str]:
    """The offer, its files and, if none of those tried is a volume that can be read, the reason."""
    members = {subject: min(paths) for subject, paths in files_by_subject(pattern, IMAGE_FILES).items()}
    headers, faults = _headers(list(members.values())[:: len(members) // HEADERS_SAMPLED + 1], root)
    # One odd file must not hide a good set: loading names it.
    alike = [[other for other in headers if other.n_volumes == 1 and other.grid.matches(one.grid)] for one in headers]
    most = max(alike, key=len, default=[])
    offer = ImageOffer(
        {"images": pattern.as_posix()}, [list(members)], most[0].grid if 2 * len(most) > len(headers) else None
    )
    return offer, members, faults[0] if faults and not headers else ""


def _headers(paths: list[Path], root: Path) -> tuple[list[ImageFile], list[str]]:
    """The headers that can be read, and what is wrong with the others."""
    headers, faults = [], []
    for path in paths:
        try:
            confine(parts(path), root)
            headers.append(open_image(path))
        except InputError as error:
            faults.append(str(error))
    return headers, faults


def _series(path: Path, lists: list[Path]) -> ImageOffer | None:
    """A 4-D file and a list with one ID for each volume. Among several such lists, only its namesake will do."""
    try:
        file = open_image(path)
    except InputError:
        return None
    if file.n_volumes < FEWEST_SUBJECTS:
        return None
    fitting = {}
    for listed in (other for other in lists if other.parent == path.parent):
        with suppress(InputError):
            rows = [cells for _, cells in read_rows(listed)]
            if len(rows) == file.n_volumes and not any(any(cells[1:]) for cells in rows):
                fitting[listed] = [cells[0] for cells in rows]
    namesake = path.with_name(path.name.removesuffix(image_suffix(path.name)) + ".txt")
    chosen = next(iter(fitting)) if len(fitting) == 1 else namesake
    if chosen not in fitting:
        return None
    return ImageOffer({"images": path.as_posix(), "subjects": chosen.as_posix()}, [fitting[chosen]], file.grid)
