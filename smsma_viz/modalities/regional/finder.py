"""FreeSurfer's tables and subjects folders, as a block for each measure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from smsma_viz.core.confinement import is_under
from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.finder import Finder, FolderSearch, Offer, Option, Outline, Shorten
from smsma_viz.modalities.regional import names
from smsma_viz.modalities.regional.regional import HEAD_SIZE, Regional
from smsma_viz.modalities.regional.stats import stats_files
from smsma_viz.modalities.surfaces.hemispheres import with_hemi
from smsma_viz.tables.grid import TABLE_SUFFIXES

USUAL = ("thickness", "area", names.SUBCORTICAL, "volume")
"""Cortical volume is thickness times area, so it is proposed only where one of those is wanting."""
RECON_ALL = re.compile(r"fsaverage\d?/(mri|surf)|[^/]+/(mri/.*\.mgz$|(stats|label|scripts|touch|tmp)/)")
BLOCK_NAMES = {"volume": "cortical_volume", names.SUBCORTICAL: "subcortical_volume"}


@dataclass(frozen=True)
class RegionOffer(Offer):
    has_head_size: bool = False


class RegionFinder(Finder):
    noun, side, variant = "table or stats file", "y", "measure"
    shared_endings = (*TABLE_SUFFIXES, ".stats")

    @classmethod
    def search(cls, search: FolderSearch) -> Self:
        stats = [path for path in search.files if path.suffix == ".stats" and path.parent.name == "stats"]
        folders = [folder for folder in sorted({path.parents[2] for path in stats}) if is_under(folder, search.root)]
        offers = [*_table_offers(search.headers), *(offer for each in folders for offer in _folder_offers(each))]
        # The rest of what recon-all writes is in each subject's own space, and is no set of images or tables.
        own = [path for each in folders for path in search.files if _is_recon_all_output(path, each)]
        return cls(offers, personal=own)

    def choose(self, folder: Path, people: list[str], preset: str) -> list[Offer]:
        best: dict[str, Offer] = {}
        for offer in sorted(self.offers, key=lambda offer: (-offer.n_among(people), -len(offer.columns))):
            best.setdefault(offer.table["measure"], offer)
        wanted = USUAL[:-1] if {"thickness", "area"} <= best.keys() else USUAL
        return [best[measure] for measure in wanted if measure in best] or list(best.values())[:1]

    def block(self, offer: Offer, folder: Path) -> tuple[str, Record]:
        measure: str = offer.table["measure"]
        return BLOCK_NAMES.get(measure, measure), dict(offer.table)

    def covariates(self, offers: list[RegionOffer], header: list[str]) -> list[str]:
        if not any(offer.table["measure"] in names.SIZES for offer in offers):
            return []
        carried = [HEAD_SIZE for offer in offers if offer.has_head_size]
        return [*filter(names.is_head_size, header), *carried][:1]

    def outline(self, source: Regional) -> Outline:
        with suppress(InputError):
            regions = [*source.features(), *source.find(source.exclude, True)]
            return Outline(frame=source.rows.frame[regions], covariates=list(source.covariates()))
        return Outline()

    def options(self, table: Record, outline: Outline, short: Shorten) -> list[list[Option]]:
        return [[Option("Regions to leave out", "exclude", "several", list(outline.frame))]]

    def summary(self, table: Record, short: Shorten) -> list[str]:
        return ["A feature per region, drawn on a brain", "totals left out"]


def _is_recon_all_output(path: Path, subjects: Path) -> bool:
    return path.is_relative_to(subjects) and bool(RECON_ALL.match(path.relative_to(subjects).as_posix()))


def _table_offers(headers: dict[Path, list[str]]) -> Iterator[RegionOffer]:
    """The tables of the two hemispheres go together."""
    pairs: dict[Path, dict[Path, dict[str, str]]] = defaultdict(dict)
    for path, header in headers.items():
        full = names.qualified(header[0], header) if header else {}
        if len(names.recognise(full.values())) >= names.FEWEST_REGIONS:
            pairs[with_hemi(path)][path] = full
    for tables in pairs.values():
        paths = [path.as_posix() for path in sorted(tables)]
        written = {full: name for header in tables.values() for name, full in header.items()}
        by_measure = defaultdict(list)
        for column, region in names.recognise(written).items():
            by_measure[region.measure].append(written[column])
        spellings = []
        with suppress(InputError):  # The block's own error says why.
            spellings = [list(dict.fromkeys(Regional(paths).rows.people))]
        for measure, regions in by_measure.items():
            if len(regions) >= names.FEWEST_REGIONS:
                table = {Regional.key: paths if paths[1:] else paths[0], "measure": measure}
                yield RegionOffer(table, spellings, any(map(names.is_head_size, written)), columns=regions)


def _folder_offers(folder: Path) -> Iterator[RegionOffer]:
    for measure in USUAL:
        if subjects := list(stats_files(folder, measure)):
            # Before FreeSurfer 6, only aseg.stats holds the head's size.
            table = {Regional.key: folder.as_posix(), "measure": measure}
            yield RegionOffer(table, [subjects], has_head_size=measure == names.SUBCORTICAL)
