"""The files of one block of images: whose they are, and whether they share a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import nibabel as nib
import numpy as np

from smsma_viz.core.errors import InputError, listing, refuse
from smsma_viz.modalities.patterns import SUBJECT, find_patterns, list_files, match_pattern
from smsma_viz.modalities.volumes.image_file import (
    IMAGE_FILES,
    ImageFile,
    open_image,
    open_volume,
    refuse_surface_format,
)
from smsma_viz.modalities.volumes.stream import Volume, damaged
from smsma_viz.modalities.volumes.voxel_grid import UNSTATED, VoxelGrid, commonest, resample
from smsma_viz.tables.lists import read_subjects

HEADERS_SAMPLED = 12
OTHER_GRID_REMEDY = (
    "Normalise every image to one template. If they are in one space already and only their grids differ, "
    "set resample = true."
)


@dataclass(frozen=True)
class ImageSet:
    """A pattern, or a 4-D file with its subjects. The fields are as in `Images`."""

    path: Path
    subjects: Path | list[str] | None
    resample: bool

    @cached_property
    def paths(self) -> dict[str, Path]:
        """Each subject's file."""
        refuse_surface_format(self.path)
        if (SUBJECT in str(self.path)) == (self.subjects is not None):
            found = find_patterns(list_files(self.path), self.path, IMAGE_FILES) if self.path.is_dir() else {}
            offers = listing(f"{pattern} ({count:,} images)" for pattern, count in found.items())
            raise InputError(
                f"Cannot tell whose images {self.path} holds. Give either a pattern with {SUBJECT} where the ID "
                f"stands, such as {offers or f'mri/smwc1{SUBJECT}.nii.gz'}, "
                "or one 4-D file with subjects = its list of IDs."
            )
        if self.subjects is None:
            return match_pattern(self.path, IMAGE_FILES)
        subjects = read_subjects(self.subjects, self.path)
        n_volumes = open_image(self.path).n_volumes
        if n_volumes != len(subjects):
            raise InputError(
                f"{self.path} holds {n_volumes:,} volumes, but {len(subjects):,} subjects are listed for it. "
                "List one ID for each volume, in order, with no heading."
            )
        return dict.fromkeys(subjects, self.path)

    def usual_grid(self) -> VoxelGrid | None:
        """The commonest grid among a few headers, spread over the cohort; None if none can be read."""
        labels = list(self.paths)
        files = self._open(labels[:: math.ceil(len(labels) / HEADERS_SAMPLED)])[0]
        return commonest(file.grid for file in files.values()) if files else None

    def _open(self, labels: Sequence[str]) -> tuple[dict[str, ImageFile], list[str]]:
        """The headers that can be read, by subject, and what is wrong with the others."""
        if absent := [label for label in labels if label not in self.paths]:
            raise InputError(f"{self.path} has no image for {listing(absent)}.")
        if self.subjects is not None:
            return dict.fromkeys(labels, open_image(self.path)), []
        files, faults = {}, []
        for label in labels:
            try:
                files[label] = open_volume(self.paths[label])
            except InputError as error:
                faults.append(str(error))
        return files, faults

    def _scans(self, files: dict[str, ImageFile]) -> list[Volume]:
        index = {} if self.subjects is None else {label: place for place, label in enumerate(self.paths)}
        return [Volume(label, file, index.get(label, 0)) for label, file in files.items()]

    def scans(self, labels: Sequence[str], trained: VoxelGrid | None = None) -> tuple[list[Volume], VoxelGrid]:
        """The subjects' scans and their common grid, or an error that lists every file at fault."""
        files, faults = self._open(labels)
        if not files:
            refuse(faults or [f"No subject is left to read from {self.path}."])
        if trained:
            files = {label: file.in_units_of(trained) for label, file in files.items()}
        grids = {file.path: file.grid for file in files.values()}
        grid = trained or commonest(grids.values())
        fits = {other: other.matches(grid) for other in set(grids.values())}
        elsewhere = [
            f"{path} has {other}, but {'the model has' if trained else 'most have'} {grid}."
            for path, other in grids.items()
            if not (fits[other] or self.resample)
        ]
        faults += elsewhere + _unoriented(grids, [*fits, grid])
        if faults:
            # Damage past the header shows only on reading; find it now, so that one round of repairs is enough.
            readable = [scan for scan in self._scans(files) if fits[scan.file.grid] and self.subjects is None]
            refuse(faults + damaged(readable, grid), OTHER_GRID_REMEDY if elsewhere else "")
        return self._scans(files), grid

    def region(self, path: Path, grid: VoxelGrid) -> np.ndarray:
        """The non-zero voxels of a mask or reference region, on the images' grid."""
        file = open_volume(path)
        refuse(_unoriented({path: file.grid}, [grid]))
        voxels = np.nan_to_num(file.read(), posinf=0, neginf=0) != 0
        if not file.grid.matches(grid):
            if not self.resample:
                raise InputError(
                    f"{path} has {file.grid}, but the images have {grid}. "
                    "If they are in the same space, set resample = true."
                )
            voxels = resample(voxels.astype(np.float32), file.grid, grid) != 0
        if not voxels.any():
            raise InputError(f"{path} marks no voxel of the images. Give an image that is not 0 inside the region.")
        return voxels


def _unoriented(grids: dict[Path, VoxelGrid], others: Sequence[VoxelGrid]) -> list[str]:
    """Files that do not say which side is left are trusted only if stored like those that do."""
    stated = {nib.aff2axcodes(grid.stored_affine) for grid in others if grid.code != UNSTATED}
    return [
        f"{path} does not say which side is left, and the other images are stored in another order than is usual "
        "for such files. Convert it to NIfTI with its true orientation."
        for path, grid in grids.items()
        if grid.code == UNSTATED and stated and nib.aff2axcodes(grid.stored_affine) not in stated
    ]
