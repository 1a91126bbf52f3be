"""One pass over a cohort's images, a few in memory at a time, on threads or on an active Dask client's workers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from smsma_viz.core.errors import InputError, refuse
from smsma_viz.core.memory import available_memory
from smsma_viz.core.progress import Progress
from smsma_viz.core.workers import Workers
from smsma_viz.modalities.volumes.basis import RadialBasis
from smsma_viz.modalities.volumes.image_file import ImageFile
from smsma_viz.modalities.volumes.mask import ImageSurvey
from smsma_viz.modalities.volumes.voxel_grid import VoxelGrid, resample

WORKER_BYTES_PER_VOXEL = 56
FILES_PER_TASK = 25
UNPACKED_PER_TASK = 4
ON_WORKERS = "The Dask workers read the images, so each needs the files at the same paths."


@dataclass(frozen=True)
class Volume:
    """One subject's volume in a file."""

    subject: str
    file: ImageFile
    index: int = 0
    unpacked: np.ndarray | None = None

    def read(self, grid: VoxelGrid, scratch: np.ndarray) -> np.ndarray:
        """The volume on `grid`: in `scratch`, or resampled if it lies on another."""
        out = scratch if self.file.grid.matches(grid) else None
        volume = self.file.read(self.index, out) if self.unpacked is None else self.file.decode(self.unpacked, out)
        return volume if volume is scratch else resample(volume, self.file.grid, grid)

    def __str__(self) -> str:
        return f"{self.file.path} (subject {self.subject})"


class Measures(NamedTuple):
    """One image within the mask."""

    global_mean: float
    region_mean: float
    missing_voxels: int
    blank: bool
    total: float
    """The sum of all its finite voxels, also those outside the mask, if the reducer `sums`."""


class Reducer:
    """Turns a volume into features and measures. The region is the reference for normalising, if there is one."""

    def __init__(self, basis: RadialBasis, region: np.ndarray | None, sums: bool) -> None:
        self.basis, self._sums = basis, sums
        self._inside = np.flatnonzero(basis.mask.T)
        self._region = None if region is None else np.flatnonzero(region.T)

    def __call__(self, volume: np.ndarray) -> tuple[np.ndarray, Measures]:
        voxels = volume.ravel(order="F")
        inside = voxels.take(self._inside)
        missing = ~np.isfinite(inside)
        inside[missing] = 0
        n_missing = np.count_nonzero(missing)
        global_mean = region_mean = inside.mean(dtype=float)
        if self._region is not None:
            reference = voxels.take(self._region)
            finite = reference[np.isfinite(reference)]
            region_mean = finite.sum(dtype=float) / max(len(finite), 1)
        blank = global_mean == 0 and not inside.any()
        total = _finite_sum(voxels) if self._sums else math.nan
        return self.basis.reduce(volume), Measures(global_mean, region_mean, int(n_missing), bool(blank), total)


def _finite_sum(voxels: np.ndarray) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        total = voxels.sum()  # Few images need the slower way.
    return float(total if np.isfinite(total) else voxels[np.isfinite(voxels)].sum(dtype=float))


@dataclass
class _Done:
    n_scans: int
    survey: ImageSurvey | None
    reduced: dict[str, tuple[np.ndarray, Measures]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def stream(
    scans: Sequence[Volume],
    grid: VoxelGrid,
    step: str,
    progress: Progress,
    survey: ImageSurvey | None = None,
    reducer: Reducer | None = None,
) -> tuple[np.ndarray, list[Measures]]:
    """Read each scan once, to add it to `survey`, to reduce it, or both.

    Returns the features (features x scans) and each scan's measures; both are empty without a `reducer`.
    """
    n_features = len(reducer.basis.knots) if reducer else 0
    free = available_memory() - 4 * n_features * len(scans)
    if free < 0:
        raise InputError(
            f"{len(scans):,} images of {n_features:,} features need {4 * n_features * len(scans) / 1e9:,.1f} GB, "
            "more than the free memory. Choose a wider spacing or a smaller mask."
        )
    workers = Workers(most_threads=free // (WORKER_BYTES_PER_VOXEL * math.prod(grid.shape)))
    values = np.empty((n_features, len(scans)), np.float32)
    column = {scan.subject: place for place, scan in enumerate(scans)}
    measures: dict[str, Measures] = {}
    faults: list[str] = []

    def collect(done: _Done) -> int:
        faults.extend(done.faults)
        if survey and done.survey:
            survey.merge(done.survey)
        for subject, (features, measured) in done.reduced.items():
            values[:, column[subject]], measures[subject] = features, measured
        return done.n_scans

    n_done = 0
    progress(step, 0, len(scans))
    if workers.are_remote:  # They have working directories of their own.
        scans = [replace(scan, file=replace(scan.file, path=scan.file.path.absolute())) for scan in scans]
    batches = _batches(scans, workers.count)
    task = partial(_work, grid, survey is not None)
    while n_done < len(scans):
        # One batch for each worker at a time, so that finished surveys cannot pile up in memory.
        n_done += sum(map(collect, workers.map(task, list(islice(batches, workers.count)), reducer)))
        progress(step, n_done, len(scans))
    refuse(faults, ON_WORKERS if workers.are_remote else "")
    return values, [measures[scan.subject] for scan in scans] if reducer else []


def damaged(scans: Sequence[Volume], grid: VoxelGrid) -> list[str]:
    """What is wrong with each scan whose voxels cannot be read."""
    return _work(grid, False, list(scans), None).faults


def _batches(scans: Sequence[Volume], workers: int) -> Iterator[list[Volume]]:
    file = scans[0].file
    size = math.ceil(len(scans) / (workers * math.ceil(len(scans) / (workers * FILES_PER_TASK))))
    queue = iter(scans)
    if file.compressed and file.n_volumes > 1:
        # A compressed series cannot be entered midway, so it is unpacked here, in order, as workers come free.
        ordered = sorted(scans, key=lambda scan: scan.index)
        volumes = file.stored([scan.index for scan in ordered])
        queue = (replace(scan, unpacked=volume) for scan, volume in zip(ordered, volumes, strict=True))
        size = UNPACKED_PER_TASK
    while batch := list(islice(queue, size)):
        yield batch


def _work(grid: VoxelGrid, surveyed: bool, batch: list[Volume], reducer: Reducer | None) -> _Done:
    """Survey the batch if it is to be `surveyed`, and reduce it if there is a `reducer`."""
    done = _Done(len(batch), ImageSurvey(grid.shape, len(batch)) if surveyed else None)
    scratch = np.empty(grid.shape, np.float32, order="F")  # Fresh memory for each image costs more than decoding it.
    for scan in batch:
        try:
            volume = scan.read(grid, scratch)
        except InputError as error:
            done.faults.append(str(error))
            continue
        if reducer:
            done.reduced[scan.subject] = reducer(volume)
        if done.survey:
            done.survey.add(volume)
    return done
