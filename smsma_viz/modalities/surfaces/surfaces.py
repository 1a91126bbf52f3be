"""A block of vertex data: two hemispheres for each subject, reduced to radial basis functions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from smsma_viz.core.errors import InputError, counted, listing, refuse
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.likeness import quality_of
from smsma_viz.modalities.patterns import SUBJECT, files_by_subject, match_pattern
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.modalities.surfaces import fsaverage
from smsma_viz.modalities.surfaces.basis import check_spacing, cortex, spread_knots
from smsma_viz.modalities.surfaces.desikan import SIDES
from smsma_viz.modalities.surfaces.hemispheres import HEMI, both_hemispheres, spelled
from smsma_viz.modalities.surfaces.surface_space import SurfaceSpace
from smsma_viz.modalities.surfaces.vertex_file import VERTEX_FILES, measure_of, on_fsaverage5, read_vertices
from smsma_viz.tables.lists import read_subjects

KNOT_MM = 6
"""As in the 2017 paper."""
CORTEX_MM2 = 72_000
"""What the knots number, times the square of their spacing."""


class Surfaces(Source):
    """A measure such as cortical thickness, at each vertex of an fsaverage mesh.

    Parameters
    ----------
    path : path
        A pattern such as ``"{subject}/surf/{hemi}.thickness.fsaverage.mgh"``, where ``{hemi}`` is lh and rh, or L and
        R, and ``*`` any text within a name. The files are MGH, GIFTI or FreeSurfer's own.
    spacing : float
        Millimetres between knots, along the cortex; 0 for a feature per vertex of fsaverage5.
    subjects : sequence of str or path, optional
        For one pair of files with a map per subject, as mris_preproc writes: their IDs, or a text file of them.
    """

    key, space_type = "surfaces", SurfaceSpace
    path_keys: ClassVar = {"subjects": []}

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        spacing: float = KNOT_MM,
        subjects: Sequence[str] | str | PathLike[str] | None = None,
    ) -> None:
        self.path, self.spacing = Path(path).expanduser(), check_spacing(spacing)
        self.subjects = Path(subjects).expanduser() if isinstance(subjects, str | PathLike) else subjects

    def __repr__(self) -> str:
        return f"Surfaces({str(self.path)!r}, spacing={self.spacing:g})"

    @classmethod
    def of_one(cls, path: Path, label: str, space: SurfaceSpace) -> Self:
        return cls(path, subjects=[label])

    @cached_property
    def paths(self) -> list[dict[str, Path]]:
        """For the left and the right, each subject's file."""
        if (SUBJECT in str(self.path)) == (self.subjects is not None):
            raise InputError(
                f"Cannot tell whose maps {self.path} holds. Give either a pattern such as "
                f"{SUBJECT}/surf/{HEMI}.thickness.fsaverage.mgh, or one pair of files with subjects = their IDs."
            )
        if self.subjects is not None:
            subjects = read_subjects(self.subjects, self.path)
            return [dict.fromkeys(subjects, path) for path in both_hemispheres(self.path)]
        for pair in spelled(self.path):
            if files_by_subject(pair[0], VERTEX_FILES):
                return [match_pattern(pattern, VERTEX_FILES) for pattern in pair]
        raise InputError(f"No surface map matches {self.path}. Check the folder, the name and its ending.")

    def labels(self) -> list[str]:
        return list(self.paths[0] | self.paths[1])

    def files(self) -> list[Path]:
        maps = dict.fromkeys(path for side in self.paths for path in side.values())
        return [*maps, *([self.subjects] if isinstance(self.subjects, Path) else [])]

    def options(self) -> Record:
        listed = self.subjects if isinstance(self.subjects, Path | None) else list(map(str, self.subjects))
        spacing = int(self.spacing) if self.spacing.is_integer() else self.spacing
        return {self.key: self.path, "spacing": spacing} | ({"subjects": listed} if listed else {})

    def memory(self, n_subjects: int) -> int:
        return int(4 * n_subjects * (CORTEX_MM2 / self.spacing**2 if self.spacing else 2 * fsaverage.N_VERTICES))

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        progress("Placing the knots", 0, 0)
        space = SurfaceSpace(spread_knots(self.spacing), self.spacing, measure=measure_of(self.path.name))
        return self._reduced(labels, space, progress, learns=True)

    def project(self, labels: Sequence[str], space: SurfaceSpace, progress: Progress) -> Reduced:
        return self._reduced(labels, space, progress, learns=False)

    def _reduced(self, labels: Sequence[str], space: SurfaceSpace, progress: Progress, learns: bool) -> Reduced:
        summing, inside, read = space.basis.T.tocsr(), cortex(), self._reader()
        columns, dropped, faults, levels, n_gapped = {}, {}, [], Counter[int](), 0
        for done, label in enumerate(labels):
            progress("Reducing surface maps", done, len(labels))
            if absent := [side for side, paths in zip(SIDES, self.paths, strict=True) if label not in paths]:
                dropped[label] = f"no file of the {absent[0]} hemisphere"
                continue
            try:
                halves = [read(paths, label) for paths in self.paths]
            except InputError as error:
                faults.append(str(error))
                continue
            values = np.concatenate([on_fsaverage5(half) for half in halves])
            is_known = inside & ~np.isnan(values)
            if not all(np.any(values[half][is_known[half]]) for half in fsaverage.HEMISPHERES):
                dropped[label] = "a hemisphere is 0 or missing throughout"
                continue
            levels[fsaverage.LEVELS[len(halves[0])]] += 1
            n_gapped += bool((inside & ~is_known).any())
            # Means, so that effects are in the maps' units. A knot with nothing around it gets the whole cortex's.
            sums, cover = summing @ np.where(is_known, values, 0), summing @ is_known.astype(np.float32)
            means = np.divide(sums, cover, out=np.full(len(sums), values[is_known].mean()), where=cover > 0)
            columns[label] = means.astype(np.float32)
        refuse(list(dict.fromkeys(faults)), plural="surface maps")
        if not columns:
            raise InputError(f"No subject can be read: {listing(f'{who} has {why}' for who, why in dropped.items())}.")
        if learns:
            space = replace(space, level=max(levels.most_common(1)[0][0], fsaverage.WORKING_LEVEL))
        values = np.column_stack(list(columns.values()))
        counts = {f"subjects read on fsaverage{level}": count for level, count in levels.items()}
        counts |= {"subjects with missing vertices": n_gapped} if n_gapped else {}
        counts |= {"vertices of fsaverage5 off the medial wall": int(inside.sum()), "basis functions": space.n_features}
        return Reduced(values, space, list(columns), dropped, counts, quality_of(values))

    def _reader(self) -> Callable[[dict[str, Path], str], np.ndarray]:
        """From a hemisphere's files and a subject to their map. A file of many subjects is read once."""
        opened = lru_cache(len(SIDES))(read_vertices)
        column_of = {label: column for column, label in enumerate(self.paths[0]) if self.subjects is not None}

        def read(paths: dict[str, Path], label: str) -> np.ndarray:
            maps, n_expected = opened(paths[label]), len(column_of) or 1
            if maps.shape[1] != n_expected:
                raise InputError(
                    f"{paths[label]} holds {counted(maps.shape[1], 'map')} for {counted(n_expected, 'subject')}. "
                    "Give one map for each subject."
                )
            return maps[:, column_of.get(label, 0)]

        return read
