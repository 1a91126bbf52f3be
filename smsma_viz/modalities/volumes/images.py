"""A block of images: one volume per subject, reduced to radial basis functions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

from smsma_viz.core.errors import InputError, listing, refuse
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.likeness import likeness
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.modalities.volumes.basis import RadialBasis, check_spacing
from smsma_viz.modalities.volumes.image_file import image_suffix, parts
from smsma_viz.modalities.volumes.image_set import ImageSet
from smsma_viz.modalities.volumes.image_space import DIVISORS, ImageSpace
from smsma_viz.modalities.volumes.mask import Content, ImageSurvey, Mask, automatic_mask
from smsma_viz.modalities.volumes.reference import REGIONS, USUAL, named_region
from smsma_viz.modalities.volumes.scaling import Scaling, divide, judge_scale, named_kind
from smsma_viz.modalities.volumes.stream import Measures, Reducer, Volume, stream
from smsma_viz.modalities.volumes.voxel_grid import UNSTATED

BRAIN_SHARE_OF_GRID = 0.4
OTHER_UNITS_RATIO = 5.0
CUBIC_MM_PER_ML = 1000
LARGEST_FEATURE = 1e16  # Beyond it, sums of squares overflow in float32.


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
    normalise : "global", str, path or False, optional
        Divide each image by its mean over the mask, over a region or lobe of the CerebrA atlas such as
        ``"cerebellum"``, or over the non-zero voxels of a reference region's image;
        or by nothing. By default, images whose scale is arbitrary, such as raw PET, get "global", and others nothing.
    subjects : sequence of str or path, optional
        For a 4-D file: the subject of each volume, or a text file with one on each line.
    resample : bool
        Interpolate images and masks that lie on another grid, in place of refusing them.
    mni : bool, optional
        Whether the images are in MNI space. By default this is judged from their grid.
    square_root : bool
        For lesion maps: take each feature's square root, so that the few largest lesions do not decide the fit.
    adjust_volume : bool
        For lesion maps: regress the lesion's volume out of the features, so that maps show where damage matters
        beyond it. Predictions use both.
    """

    key, space_type = "images", ImageSpace
    path_keys: ClassVar = {"mask": [], "normalise": ["global", *REGIONS], "subjects": []}

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        mask: str | PathLike[str] | None = None,
        spacing: int = 4,
        normalise: str | PathLike[str] | bool | None = None,
        subjects: Sequence[str] | str | PathLike[str] | None = None,
        resample: bool = False,
        mni: bool | None = None,
        square_root: bool = True,
        adjust_volume: bool = True,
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
        self.square_root, self.adjust_volume = square_root, adjust_volume
        self._set = ImageSet(self.path, self.subjects, resample)

    def __repr__(self) -> str:
        return f"Images({str(self.path)!r}, spacing={self.spacing})"

    @classmethod
    def of_one(cls, path: Path, label: str, space: ImageSpace) -> Self:
        return cls(path, subjects=[label])

    def labels(self) -> list[str]:
        return list(self._set.paths)

    def files(self) -> list[Path]:
        images = dict.fromkeys([*self._set.paths.values(), self.mask, self.normalise])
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
            "square_root": None if self.square_root else False,
            "adjust_volume": None if self.adjust_volume else False,
        }
        return {name: value for name, value in options.items() if value is not None}

    def memory(self, n_subjects: int) -> int:
        grid = self._set.usual_grid()
        if grid is None:
            return 0  # `reduce` names every file at fault.
        knots = math.prod(math.ceil(length / max(self.spacing, 1)) for length in grid.shape)
        return int(4 * n_subjects * knots * BRAIN_SHARE_OF_GRID)

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        scans, grid = self._set.scans(labels)
        in_mni = grid.looks_like_mni() if self.mni is None else self.mni
        region = self._set.region(self.normalise, grid) if isinstance(self.normalise, Path) else None
        if self.normalise in REGIONS:
            region = named_region(str(self.normalise), grid, in_mni)
        survey = ImageSurvey(grid.shape, len(scans))
        if self.mask:
            mask = Mask(self._set.region(self.mask, grid), f"not 0 in {self.mask.name}")
        else:
            stream(scans, grid, "Finding the mask", progress, survey)
            mask = automatic_mask(survey)
            if not mask.voxels.any():
                raise InputError(f"No voxel of {self.path} is {mask.rule}. Check the images, or give a mask.")
        may_be_lesions = bool(self.mask) or survey.content() == "lesions"
        reducer = Reducer(RadialBasis(mask.voxels, self.spacing, grid.voxel_size), region, may_be_lesions)
        values, measures = stream(scans, grid, "Reducing images", progress, survey if self.mask else None, reducer)

        content = survey.content()
        _refuse_unusable(scans, values, measures, content)
        scaling = self._scaling(scans, values, measures, survey)
        mean_image = survey.mean_image(levelled=scaling.normalise is not None)
        if content == "lesions":
            mean_image[~mask.voxels] = 0  # Out there it would trace single patients' lesions.
        space = ImageSpace(
            grid,
            mask.voxels,
            mean_image,
            self.spacing,
            in_mni=in_mni,
            content=content,
            mask_rule=mask.rule,
            normalise=scaling.normalise,
            region=region,
            square_root=self.square_root and content == "lesions",
            adjust_volume=self.adjust_volume and content == "lesions",
        )
        return _finish(scans, values, measures, space, scaling.reason)

    def project(self, labels: Sequence[str], space: ImageSpace, progress: Progress) -> Reduced:
        scans, grid = self._set.scans(labels, space.grid)
        reducer = Reducer(space.basis, space.region, space.content == "lesions")
        values, measures = stream(scans, grid, "Reducing images", progress, reducer=reducer)
        unfit = _unfit_for_model(scans, measures, space)
        if len(unfit) == len(scans):
            refuse([f"{scan} cannot be scored: {unfit[scan.subject]}." for scan in scans])
        if unfit:  # One wrong file must not cost the others their scores.
            kept = [place for place, scan in enumerate(scans) if scan.subject not in unfit]
            scans, measures = [scans[place] for place in kept], [measures[place] for place in kept]
            values = values.take(kept, axis=1)
        _refuse_unusable(scans, values, measures, space.content)
        return replace(_finish(scans, values, measures, space, "as in training"), dropped=unfit)

    def _scaling(
        self, scans: list[Volume], values: np.ndarray, measures: list[Measures], survey: ImageSurvey
    ) -> Scaling:
        if isinstance(self.normalise, Path):
            return Scaling("region", "as asked")
        if self.normalise in REGIONS:
            return Scaling("region", f"that of the {self.normalise}")
        if self.normalise is False:
            return Scaling(None, "as asked")
        content = survey.content()
        if content != "intensity":
            kind = "lesion maps" if content == "lesions" else "signed maps"
            if self.normalise:
                raise InputError(
                    f"Images such as {scans[0].file.path} are {kind}, whose mean is not a scale. Leave normalise unset."
                )
            return Scaling(None, f"as they are {kind}")
        if self.normalise:
            return Scaling("global", "as asked")
        means = np.array([measured.global_mean for measured in measures])
        return judge_scale(scans, values, means, survey.negative_share(), named_kind(self.path, scans))


def _normalisation(normalise: str | PathLike[str] | bool | None) -> Path | str | Literal[False] | None:
    if normalise is None or normalise is False:
        return normalise
    if (word := str(normalise).strip().lower()) in ("global", *REGIONS):
        return word
    if isinstance(normalise, str | PathLike) and image_suffix(Path(normalise).name):
        return Path(normalise).expanduser()
    raise InputError(
        f'normalise must be "global", a region of the atlas ({listing(USUAL)} and others), the image file of a '
        f"reference region, or false; got {normalise!r}."
    )


def _refuse_unusable(scans: list[Volume], values: np.ndarray, measures: list[Measures], content: Content) -> None:
    absurd = ~(np.maximum(values.max(axis=0), -values.min(axis=0)) < LARGEST_FEATURE)
    refuse(
        [f"{scans[place]} holds values too large for an image." for place in np.flatnonzero(absurd)],
        "Check the scale slope and intercept in the header, or export the image again.",
    )
    if content != "lesions":
        blank = [scan for scan, measured in zip(scans, measures, strict=True) if measured.blank]
        refuse(
            [f"{scan} is 0 or missing throughout the mask." for scan in blank],
            "Check the preprocessing, or leave the subject out.",
        )


def _finish(
    scans: list[Volume], values: np.ndarray, measures: list[Measures], space: ImageSpace, reason: str
) -> Reduced:
    """Normalise, for this `reason`, and transform as `space` says, and gather the account."""
    global_mean, region_mean, missing_voxels, _, total = map(np.array, zip(*measures, strict=True))
    if space.normalise:
        divide(scans, values, region_mean)
    # Features shrink toward the mask's edge in everyone alike; as local means they show the image instead.
    whole = space.basis.reduce(space.mask).astype(float)
    quality = {
        "global_mean": global_mean,
        "missing_voxels": missing_voxels,
        "similarity": likeness(lambda subject: values[:, subject] / whole, len(scans)),
    }
    if space.content == "lesions":
        quality["lesion_volume"] = total.clip(0) * space.grid.voxel_size.prod() / CUBIC_MM_PER_ML
    if space.square_root:
        np.sqrt(values.clip(0, out=values), out=values)  # Interpolation can leave a map slightly negative.
    treatment = f"divided by their {DIVISORS[space.normalise]}" if space.normalise else "left in their own units"
    counts = {
        "images read": len(scans),
        f"images {treatment}, {reason}": len(scans),
        "lesion maps whose features are square roots": len(scans) if space.square_root else 0,
        "images whose qform lies elsewhere than their sform, which was used": sum(s.file.forms_differ for s in scans),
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
        quality=quality,
    )


def _unfit_for_model(scans: list[Volume], measures: list[Measures], space: ImageSpace) -> dict[str, str]:
    """By subject, why an image would be scored wrongly, with no other sign of it."""
    trained = space.mean_image[space.mask].mean(dtype=float)
    has_units = space.content == "intensity" and not space.normalise and trained > 0
    unfit = {}
    for scan, measured in zip(scans, measures, strict=True):
        if measured.blank and space.content != "lesions":
            unfit[scan.subject] = "the image is 0 or missing throughout the mask"
        elif space.normalise and measured.region_mean <= 0:
            unfit[scan.subject] = "the image has no positive mean to be divided by"
        elif has_units and not 1 / OTHER_UNITS_RATIO <= measured.global_mean / trained <= OTHER_UNITS_RATIO:
            unfit[scan.subject] = (
                f"the image has a mean of {measured.global_mean:.3g}, but the model's images had {trained:.3g}; "
                "give the same kind of scan, in the units of the training images"
            )
    return unfit
