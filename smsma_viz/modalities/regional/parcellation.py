"""Labelled regions, on the average cortex or in a volume."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.regional import names
from smsma_viz.modalities.surfaces import desikan, fsaverage
from smsma_viz.modalities.surfaces.hemispheres import HEMI, both_hemispheres
from smsma_viz.modalities.volumes.atlas import cerebra, read_atlas
from smsma_viz.tables.sides import split_side

SURFACE_ENDINGS = (".annot", ".gii", ".gii.gz")
NO_REGION = {"", "unknown", "medialwall", "corpuscallosum", "background", "backgroundfreesurferdefinedmedialwall"}

Place = tuple[str, str]
"""A region's name and side."""


@dataclass(frozen=True, eq=False)
class Parcellation:
    labels: np.ndarray
    """For each vertex or RAS voxel, its region among `places`, counted from 1; 0 for none."""
    places: list[Place]
    affine: np.ndarray | None = None
    """None on the cortex."""

    @cached_property
    def known(self) -> dict[str, names.Measured]:
        """As `names.FREESURFER`. A side may stand anywhere in a name, so `RegionSpace` also tries it at the end."""
        return names.measured(
            {stem: names.Measured(*place, "") for place in self.places for stem in names.spellings(*place)}
        )

    @classmethod
    def of_volume(cls, labels: np.ndarray, affine: np.ndarray, regions: dict[int, Place]) -> Self:
        """Only these regions, in the smallest box that holds them."""
        number_of = {place: number for number, place in enumerate(dict.fromkeys(regions.values()), 1)}
        numbers = np.zeros(max(labels.max(), *regions) + 1, np.min_scalar_type(len(number_of)))
        numbers[list(regions)] = [number_of[place] for place in regions.values()]
        volume = numbers[labels]
        if not volume.any():
            raise InputError("None of the atlas's named labels is in its image. Check that the two belong together.")
        spans = [np.flatnonzero(volume.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        shifted = affine.copy()
        shifted[:3, 3] = apply_affine(affine, [span[0] for span in spans])
        return cls(volume[tuple(slice(span[0], span[-1] + 1) for span in spans)].copy(), list(number_of), shifted)

    def to_record(self) -> Record:
        return {"labels": self.labels, "places": self.places, "affine": self.affine}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        labels, affine = record["labels"], record["affine"]
        places = [(str(name), str(side)) for name, side in record["places"]]
        fits = labels.shape == (2 * fsaverage.N_VERTICES,) if affine is None else labels.ndim == 3
        if not fits or labels.dtype.kind not in "iu" or not 0 <= labels.min() <= labels.max() <= len(places):
            raise ValueError("its labels do not fit its regions")
        if affine is not None and not (affine.shape == (4, 4) and abs(np.linalg.det(affine)) > 0):
            raise ValueError("its affine is none")
        return cls(labels, places, affine)


@cache
def cortex() -> Parcellation:
    return Parcellation(fsaverage.desikan_labels(), desikan.PLACES)


@cache
def subcortex() -> Parcellation:
    """CerebrA was drawn with aseg's structures, but parts those of the midline in two."""
    atlas = cerebra()
    regions = {
        label: (name, side if name in names.STRUCTURES else "")
        for label, (name, side) in atlas.regions.items()
        if name in names.STRUCTURES | names.MIDLINE_STRUCTURES
    }
    return Parcellation.of_volume(atlas.labels, atlas.affine, regions)


def atlas_files(path: Path) -> list[Path]:
    return both_hemispheres(path) if path.name.lower().endswith(SURFACE_ENDINGS) else [path]


def read_parcellation(path: Path, names_table: Path | None) -> Parcellation:
    """A volume in MNI space with its table of names, or a pair of label files on fsaverage, which hold their own."""
    if not path.name.lower().endswith(SURFACE_ENDINGS):
        if names_table is None:
            raise InputError(f"{path.name} holds only numbers. Give `atlas_names`, a table of its labels and names.")
        atlas = read_atlas(path, names_table)
        return Parcellation.of_volume(atlas.labels, atlas.affine, {k: v for k, v in atlas.regions.items() if k})
    number_of: dict[Place, int] = {}
    halves = []
    for side, file in zip(desikan.SIDES, atlas_files(path), strict=True):
        keys, name_of = _read_labels(file)
        if fsaverage.LEVELS.get(len(keys), 0) < fsaverage.WORKING_LEVEL:
            raise InputError(
                f"{file} has {len(keys):,} vertices. Give the atlas on fsaverage, fsaverage6 or fsaverage5, "
                f"as in fsaverage/label/{HEMI}.aparc.a2009s.annot."
            )
        keys = keys[: fsaverage.N_VERTICES].tolist()  # A finer mesh begins with fsaverage5's vertices.
        named = {key: split_side(name_of.get(key, ""))[0] for key in sorted(set(keys))}
        numbers = {
            key: number_of.setdefault((name, side), len(number_of) + 1)
            for key, name in named.items()
            if names.spelling(name) not in NO_REGION
        }
        halves.append([numbers.get(key, 0) for key in keys])
    return Parcellation(np.concatenate(halves), list(number_of))


def _read_labels(path: Path) -> tuple[np.ndarray, dict[int, str]]:
    try:
        if path.suffix.lower() == ".annot":
            keys, _, found = nib.freesurfer.read_annot(path)
            return keys, {key: name.decode() for key, name in enumerate(found)}
        image = nib.load(path)
        return np.ravel(image.darrays[0].data), image.labeltable.get_labels_as_dict()
    except Exception as error:  # nibabel raises whatever its parsers do, and a bare Exception too
        raise InputError(f"Cannot read the labels in {path}: {error}.") from error
