"""A block of regional measures: from tables, or from a FreeSurfer subjects folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.column_space import ColumnSpace
from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.regional import names
from smsma_viz.modalities.regional.parcellation import Parcellation, atlas_files, read_parcellation
from smsma_viz.modalities.regional.region_space import RegionSpace, regions_of
from smsma_viz.modalities.regional.stats import stats_files, stats_table
from smsma_viz.modalities.source import Reduced
from smsma_viz.modalities.surfaces.hemispheres import MARK, both_hemispheres
from smsma_viz.tables.rows import Rows

HEAD_SIZE = "head size"
USUAL_PARCELLATION = "aparc"


class Regional(Table):
    """Measures of brain regions, which are drawn on a brain. Totals and other columns are left out.

    Parameters
    ----------
    path : path or list of paths
        A table; several with the same IDs, such as one for each hemisphere; or a FreeSurfer subjects folder.
    id, exclude, visit
        As in `Table`.
    measure : str, optional
        Such as ``"thickness"``, ``"area"``, ``"volume"`` or ``"subcortical"``. By default all that the tables hold,
        or a subjects folder's thickness.
    parcellation : str
        For a subjects folder: which stats files to read, such as ``"aparc.DKTatlas"``.
    atlas, atlas_names : path, optional
        For regions other than Desikan-Killiany's, DKT's and aseg's: ``{hemi}.NAME.annot`` or GIFTI labels on
        fsaverage; or a volume of labels in MNI space, and a table of their names.
    """

    key, space_type = "regional", RegionSpace
    path_keys: ClassVar = {"atlas": [], "atlas_names": []}
    list_keys = ("exclude",)  # type: ignore[assignment]

    def __init__(
        self,
        path: str | PathLike[str] | Sequence[str | PathLike[str]],
        id: str | None = None,
        *,
        measure: str | None = None,
        parcellation: str = USUAL_PARCELLATION,
        atlas: str | PathLike[str] | None = None,
        atlas_names: str | PathLike[str] | None = None,
        exclude: Sequence[str] = (),
        visit: str | float | None = None,
    ) -> None:
        given = [path] if isinstance(path, str | PathLike) else list(path)
        if not given:
            raise InputError("A regional block names no file. Give a table, or a FreeSurfer subjects folder.")
        super().__init__(given[0], id, exclude=exclude, visit=visit)
        self.paths = [Path(each).expanduser().absolute() for each in given]
        self.measure, self.parcellation = measure, parcellation
        self.atlas, self.atlas_names = (Path(each).expanduser() if each else None for each in (atlas, atlas_names))
        self._only: str | None = None

    def __repr__(self) -> str:
        return f"Regional({listing(repr(path.name) for path in self.paths)})"

    @classmethod
    def of_one(cls, path: Path, label: str, space: RegionSpace) -> Self:
        """A table of one row, a subject's folder or one of its stats files."""
        if path.suffix == ".stats":
            parcellation = USUAL_PARCELLATION if path.stem == "aseg" else path.stem.partition(".")[2]
            source = cls(path.parents[1], measure=space.layers[0].measure, parcellation=parcellation)
        elif path.is_dir():
            source = cls(path, measure=space.layers[0].measure)
        else:
            pair = both_hemispheres(path) if MARK.search(path.name) else []
            source = cls([each for each in pair if each.exists()] or path)
        source._only = label
        return source

    @cached_property
    def rows(self) -> Rows:
        if self.paths[0].is_dir():
            rows = self._from_frame(stats_table(self._stats, self.measure or "thickness"))
        else:
            rows = _side_by_side({path: Table(path, self.id, visit=self.visit).rows for path in self.paths})
        if self._only is None:
            return rows
        if len(rows.people) > 1:
            raise InputError(f"{self.name} holds {len(rows.people):,} people. Give one person's, or score a cohort.")
        return Rows(rows.frame.set_axis([self._only]), [self._only], problems=rows.problems)

    def features(self) -> list[str]:
        found = regions_of(self._measures(), self._atlas)
        if not found:
            raise InputError(
                f"No column of {self.name} ({listing(self.rows.frame.columns, 3)}) is a region of "
                + (f"the atlas ({listing(map(' '.join, self._atlas.places), 3)})." if self._atlas else "FreeSurfer's.")
                + " Give an `atlas` with the table's names, or use it as a plain table."
            )
        measures = dict.fromkeys(region.measure for region in found.values())
        if self.measure is not None and self.measure not in measures:
            raise InputError(f"{self.name}: {unknown('measure', self.measure, measures)}")
        found = {name: each for name, each in found.items() if self.measure in (None, each.measure)}
        counts = Counter(found.values())
        if repeated := [name for name, region in found.items() if counts[region] > 1]:
            raise InputError(f"{self.name}: {listing(repeated, 4)} name regions twice. Leave one of each pair out.")
        return self._usable(list(found))

    def covariates(self) -> dict[str, pd.Series]:
        frame = self.rows.frame
        sizes = [name for name in frame if names.is_head_size(name) and frame[name].dtype.kind == "f"]
        return {HEAD_SIZE: frame[sizes[0]].where(frame[sizes[0]] > 0)} if sizes else {}

    def files(self) -> list[Path]:
        tables = [path for paths in self._stats.values() for path in paths] if self.paths[0].is_dir() else self.paths
        return [*tables, *(atlas_files(self.atlas) if self.atlas else []), *filter(None, [self.atlas_names])]

    def options(self) -> Record:
        given = {name: getattr(self, name) for name in ("id", "measure", "atlas", "atlas_names", "exclude", "visit")}
        if self.parcellation != USUAL_PARCELLATION:
            given["parcellation"] = self.parcellation
        stated = {name: value for name, value in given.items() if value not in (None, [])}
        return {self.key: self.paths if self.paths[1:] else self.paths[0]} | stated

    def _learn(self, frame: pd.DataFrame) -> RegionSpace:
        return replace(RegionSpace.learn(frame), atlas=self._atlas)

    def project(self, labels: Sequence[str], space: ColumnSpace, progress: Progress) -> Reduced:
        """A region is found however it is spelled here."""
        assert isinstance(space, RegionSpace)
        here = {region: name for name, region in regions_of(self.rows.frame, space.atlas).items()}
        there = regions_of(space.columns, space.atlas)
        wanted = [here.get(there[name], name) if name in there else name for name in space.columns]
        return self._encoded(self.rows.frame.loc[list(labels), self.find(wanted)], space)

    @cached_property
    def _atlas(self) -> Parcellation | None:
        return read_parcellation(self.atlas, self.atlas_names) if self.atlas else None

    @cached_property
    def _stats(self) -> dict[str, list[Path]]:
        if not (files := stats_files(self.paths[0], self.measure or "thickness", self.parcellation)):
            raise InputError(
                f"No subject in {self.paths[0]} has the stats files of this measure, such as "
                f"SUBJECT/stats/lh.{self.parcellation}.stats or aseg.stats. Name FreeSurfer's subjects folder."
            )
        return files


def _side_by_side(tables: dict[Path, Rows]) -> Rows:
    """The rows that all the tables have. A total that several hold comes once."""
    first = next(iter(tables.values()))
    every = [(rows, names.qualified(rows.id_column or "", rows.frame)) for rows in tables.values()]
    frames = [rows.frame.rename(columns=new) for rows, new in every]
    frame = pd.concat(frames, axis=1, join="inner")
    files = listing(path.name for path in tables)
    if not len(frame):
        raise InputError(f"{files} have no subject in common. Spell the IDs alike, or make each a block of its own.")
    if twice := names.recognise(frame.columns[frame.columns.duplicated()]):
        raise InputError(f"{files} both hold {listing(twice, 3)}. Give each region once.")
    kept = first.frame.index.get_indexer(frame.index)

    def chosen(values: list[str]) -> list[str]:
        return [values[row] for row in kept]

    return replace(
        first,
        frame=frame.loc[:, ~frame.columns.duplicated()],
        people=chosen(first.people),
        visits=first.visits and chosen(first.visits),
        scans=first.scans and chosen(first.scans),
        other_ids={name: chosen(ids) for name, ids in first.other_ids.items()},
        problems={new.get(name, name): each for rows, new in every for name, each in rows.problems.items()},
        notes={new.get(name, name): each for rows, new in every for name, each in rows.notes.items()},
    )
