"""A block of images: one volume per subject, reduced to radial basis functions."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path

import nibabel as nib
import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress, silent
from smsma_viz.core.records import Record
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.modalities.space import Space
from smsma_viz.modalities.volumes.basis import RadialBasis, check_spacing
from smsma_viz.modalities.volumes.image_file import ImageFile, image_suffix, open_image, open_volume, parts
from smsma_viz.modalities.volumes.image_space import ImageSpace
from smsma_viz.modalities.volumes.mask import Mask, Survey, automatic_mask
from smsma_viz.modalities.volumes.pattern import SUBJECT, find_patterns, match_pattern
from smsma_viz.modalities.volumes.quality import SCALE_RATIO, likeness, outliers
from smsma_viz.modalities.volumes.stream import Measures, Reducer, Scan, damaged, refuse, stream
from smsma_viz.modalities.volumes.voxel_grid import UNSTATED, Grid, commonest, resample
from smsma_viz.tables.lists import read_rows

BRAIN_SHARE_OF_GRID = 0.4
SCALE_SAMPLE = 12
OTHER_UNITS_RATIO = 5.0
LARGEST_FEATURE = 1e16  # Beyond it, sums of squares overflow in float32.
OTHER_GRID_REMEDY = (
    "Normalise every image to one template. If they are in one space already and only their grids differ, "
    "set resample = true."
)


class Images(Source):
    """Spatially normalised images of one modality.

    Parameters
    ----------
    path : path
        A pattern such as ``"mri/smwc1{subject}.nii.gz"``, where ``*`` stands for any text within a name;
        or one 4-D file.
    mask : path, optional
        An image whose non-zero voxels are analysed. By default the mask is found from the images.
    spacing : int
        Voxels between knots; 0 for a feature per voxel.
    normalise : "global" or path, optional
        Divide each image by its mean over the mask, or over the non-zero voxels of a reference region's image.
    subjects : sequence of str or path, optional
        For a 4-D file: the subject of each volume, or a text file with one on each line.
    resample : bool
        Interpolate images and masks that lie on another grid, in place of refusing them.
    mni : bool, optional
        Whether the images are in MNI space. By default this is judged from their grid.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        mask: str | PathLike[str] | None = None,
        spacing: int = 4,
        normalise: str | PathLike[str] | None = None,
        subjects: Sequence[str] | str | PathLike[str] | None = None,
        resample: bool = False,
        mni: bool | None = None,
    ) -> None:
        self.path = Path(path).expanduser()
        self.mask = None if mask is None else Path(mask).expanduser()
        self.spacing = check_spacing(spacing)
        self.normalise = _normalisation(normalise)
        self.subjects: Path | list[str] | None = None
        if subjects is not None:
            listed = not isinstance(subjects, str | PathLike)
            self.subjects = list(map(str, subjects)) if listed else Path(subjects).expanduser()  # type: ignore[arg-type]
        self.resample = resample
        self.mni = mni

    def __repr__(self) -> str:
        return f"Images({str(self.path)!r}, spacing={self.spacing})"

    def labels(self) -> list[str]:
        return list(self._paths)

    def files(self) -> list[Path]:
        images = dict.fromkeys([*self._paths.values(), self.mask, self.normalise])
        listed = [self.subjects] if isinstance(self.subjects, Path) else []
        return [part for path in images if isinstance(path, Path) for part in parts(path)] + listed

    def options(self) -> Record:
        options = {
            "images": self.path,
            "mask": self.mask,
            "spacing": self.spacing,
            "normalise": self.normalise,
            "subjects": self.subjects,
            "resample": self.resample or None,
            "mni": self.mni,
        }
        return {name: value for name, value in options.items() if value is not None}

    def memory(self, n_subjects: int) -> int:
        files = self._open(self._sample())[0]
        if not files:
            return 0  # `reduce` names every file at fault.
        shape = commonest(file.grid for file in files.values()).shape
        knots = math.prod(math.ceil(length / max(self.spacing, 1)) for length in shape)
        return int(4 * n_subjects * knots * BRAIN_SHARE_OF_GRID)

    def scales_differ(self) -> bool:
        """Whether a few of the images differ so much in scale that they need normalising, as raw PET does."""
        files = self._open(self._sample())[0]
        if not files:
            return False
        grid = commonest(file.grid for file in files.values())
        scans = [scan for scan in self._scans(files) if scan.file.grid.matches(grid)]
        survey = Survey(grid.shape, len(scans))
        with suppress(InputError):  # The readable files answer the question; `reduce` names the others.
            stream(scans, grid, "Comparing image scales", silent, survey)
        levels = [signal.level for signal in survey.signals if signal.level]
        return survey.content() == "intensity" and max(levels) > SCALE_RATIO * min(levels)

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        scans, grid = self._checked_scans(labels)
        region = self._read_region(self.normalise, grid) if isinstance(self.normalise, Path) else None
        survey = Survey(grid.shape, len(scans), levelled=self.normalise is not None)
        if self.mask:
            mask = Mask(self._read_region(self.mask, grid), f"not 0 in {self.mask.name}")
        else:
            stream(scans, grid, "Finding the mask", progress, survey)
            mask = automatic_mask(survey)
            if not mask.voxels.any():
                raise InputError(f"No voxel of {self.path} is {mask.rule}. Check the images, or give a mask.")
        reducer = Reducer(RadialBasis(mask.voxels, self.spacing, grid.voxel_size), region)
        values, measures = stream(scans, grid, "Reducing images", progress, survey if self.mask else None, reducer)

        content, mean_image = survey.content(), survey.mean_image()
        if content == "lesions":
            mean_image[~mask.voxels] = 0  # Out there it would trace single patients' lesions.
        space = ImageSpace(
            grid,
            mask.voxels,
            mean_image,
            self.spacing,
            in_mni=grid.looks_like_mni() if self.mni is None else self.mni,
            content=content,
            mask_rule=mask.rule,
            normalise="region" if region is not None else "global" if self.normalise else None,
            region=region,
        )
        return _finish(scans, values, measures, space)

    def project(self, labels: Sequence[str], space: Space, progress: Progress) -> Reduced:
        if not isinstance(space, ImageSpace):
            raise InputError(f"The model was trained on {space.kind} for this block, but {self.path} holds images.")
        scans, grid = self._checked_scans(labels, space.grid)
        values, measures = stream(scans, grid, "Reducing images", progress, reducer=Reducer(space.basis, space.region))
        reduced = _finish(scans, values, measures, space)
        _check_units(scans, reduced.quality["global_mean"], space)
        return reduced

    @cached_property
    def _paths(self) -> dict[str, Path]:
        if (SUBJECT in str(self.path)) == (self.subjects is not None):
            found = find_patterns(self.path) if self.path.is_dir() else {}
            offers = listing(f"{pattern} ({count:,} images)" for pattern, count in found.items())
            raise InputError(
                f"Cannot tell whose images {self.path} holds. Give either a pattern with {SUBJECT} where the ID "
                f"stands, such as {offers or f'mri/smwc1{SUBJECT}.nii.gz'}, "
                "or one 4-D file with subjects = its list of IDs."
            )
        if self.subjects is None:
            return match_pattern(self.path)
        subjects = _read_subjects(self.subjects) if isinstance(self.subjects, Path) else self.subjects
        if repeated := [subject for subject, count in Counter(subjects).items() if count > 1]:
            raise InputError(f"The subjects of {self.path} repeat: {listing(repeated)}. Give each volume its own ID.")
        n_volumes = open_image(self.path).n_volumes
        if n_volumes != len(subjects):
            raise InputError(
                f"{self.path} holds {n_volumes:,} volumes, but {len(subjects):,} subjects are listed for it. "
                "List one ID for each volume, in order, with no heading."
            )
        return dict.fromkeys(subjects, self.path)

    def _sample(self) -> list[str]:
        labels = self.labels()
        # Spread over the cohort, as sites differ; but a compressed series is quick to read only from its start.
        return labels[:SCALE_SAMPLE] if self.subjects else labels[:: math.ceil(len(labels) / SCALE_SAMPLE)]

    def _open(self, labels: Sequence[str]) -> tuple[dict[str, ImageFile], list[str]]:
        """The headers that can be read, by subject, and what is wrong with the others."""
        if absent := [label for label in labels if label not in self._paths]:
            raise InputError(f"{self.path} has no image for {listing(absent)}.")
        if self.subjects is not None:
            return dict.fromkeys(labels, open_image(self.path)), []
        files, faults = {}, []
        for label in labels:
            try:
                files[label] = open_volume(self._paths[label])
            except InputError as error:
                faults.append(str(error))
        return files, faults

    def _scans(self, files: dict[str, ImageFile]) -> list[Scan]:
        index = {} if self.subjects is None else {label: place for place, label in enumerate(self._paths)}
        return [Scan(label, file, index.get(label, 0)) for label, file in files.items()]

    def _checked_scans(self, labels: Sequence[str], trained: Grid | None = None) -> tuple[list[Scan], Grid]:
        """The subjects' scans and their common grid, or an error that lists every file at fault."""
        files, faults = self._open(labels)
        if not files:
            refuse(faults or [f"No subject is left to read from {self.path}."])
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

    def _read_region(self, path: Path, grid: Grid) -> np.ndarray:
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


def unlike_the_rest(reduced: Reduced) -> list[str]:
    """Subjects whose image deserves a look: its pattern, or its scale if not normalised, lies far from the others'.

    Lesions differ by nature, so none of them is listed.
    """
    if not isinstance(reduced.space, ImageSpace):
        return []
    odd = outliers(reduced.quality["similarity"], reduced.quality["global_mean"], reduced.space)
    return [label for label, flagged in zip(reduced.labels, odd, strict=True) if flagged]


def _normalisation(normalise: str | PathLike[str] | None) -> str | Path | None:
    if normalise is None or normalise == "global":
        return None if normalise is None else "global"
    if isinstance(normalise, str | PathLike) and image_suffix(Path(normalise).name):
        return Path(normalise).expanduser()
    raise InputError(f'normalise must be "global" or the image file of a reference region; got {normalise!r}.')


def _read_subjects(path: Path) -> list[str]:
    rows = read_rows(path)
    if wide := [number for number, cells in rows if any(cells[1:])]:
        raise InputError(f"{path} has more than an ID on line {listing(wide)}. Give one subject ID on each line.")
    return [cells[0] for _, cells in rows]


def _unoriented(grids: dict[Path, Grid], others: Sequence[Grid]) -> list[str]:
    """Files that do not say which side is left are trusted only if stored like those that do."""
    stated = {nib.aff2axcodes(grid.stored_affine) for grid in others if grid.code != UNSTATED}
    return [
        f"{path} does not say which side is left, and the other images are stored in another order than is usual "
        "for such files. Convert it to NIfTI with its true orientation."
        for path, grid in grids.items()
        if grid.code == UNSTATED and stated and nib.aff2axcodes(grid.stored_affine) not in stated
    ]


def _finish(scans: list[Scan], values: np.ndarray, measures: list[Measures], space: ImageSpace) -> Reduced:
    """Refuse blank and absurd images, normalise, and gather the account."""
    global_mean, region_mean, missing_voxels, blank = map(np.array, zip(*measures, strict=True))
    absurd = ~(np.maximum(values.max(axis=0), -values.min(axis=0)) < LARGEST_FEATURE)
    refuse(
        [f"{scans[place]} holds values too large for an image." for place in np.flatnonzero(absurd)],
        "Check the scale slope and intercept in the header, or export the image again.",
    )
    if space.content != "lesions":
        refuse(
            [f"{scans[place]} is 0 or missing throughout the mask." for place in np.flatnonzero(blank)],
            "Check the preprocessing, or leave the subject out.",
        )
    if space.normalise:
        if space.content != "intensity" and space.normalise == "global":
            kind = "lesion maps" if space.content == "lesions" else "signed maps"
            raise InputError(
                f"Images such as {scans[0].file.path} are {kind}, whose mean is not a scale. Leave normalise unset."
            )
        refuse(
            [f"{scans[place]} has a mean of {region_mean[place]:.3g}." for place in np.flatnonzero(region_mean <= 0)],
            "Normalising needs a positive mean over the reference region. Check the image and the region.",
        )
        values /= region_mean.astype(np.float32)
    counts = {
        "images read": len(scans),
        "images resampled": sum(not scan.file.grid.matches(space.grid) for scan in scans),
        "images with no stated orientation, read as radiological": sum(s.file.grid.code == UNSTATED for s in scans),
        "images with missing voxels in the mask": int(np.count_nonzero(missing_voxels)),
        f"voxels in the mask ({space.mask_rule})": int(space.mask.sum()),
        "basis functions": space.n_features if space.spacing else 0,
    }
    return Reduced(
        values,
        space,
        [scan.subject for scan in scans],
        counts={phrase: count for phrase, count in counts.items() if count},
        quality={"global_mean": global_mean, "missing_voxels": missing_voxels, "similarity": likeness(values, space)},
    )


def _check_units(scans: list[Scan], global_mean: np.ndarray, space: ImageSpace) -> None:
    """New images in other units than the training images would be scored wrongly, with no other sign of it."""
    if space.content != "intensity" or space.normalise:
        return
    trained = space.mean_image[space.mask].mean(dtype=float)
    ratio = global_mean / trained
    refuse(
        [
            f"{scans[place]} has a mean of {global_mean[place]:.3g}, but the model's images had {trained:.3g}."
            for place in np.flatnonzero((ratio > OTHER_UNITS_RATIO) | (ratio < 1 / OTHER_UNITS_RATIO))
        ],
        'Give new images in the units of the training images, or train with normalise = "global".',
    )
