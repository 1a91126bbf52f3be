"""Image files to RAS volumes: headers first, voxels on demand."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import FileBasedImage
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError, SpatialImage

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.patterns import FileType
from smsma_viz.modalities.volumes.voxel_grid import ALIGNED, UNSTATED, VoxelGrid

SUFFIXES = (".nii.gz", ".nii", ".hdr.gz", ".hdr", ".img.gz", ".img", ".mgz", ".mgh")
MOST_VOXELS = 100_000_000
BEST_GZIP_RATIO = 1032
SURFACE_SUFFIXES = (".gii", ".gii.gz", ".dscalar.nii", ".dtseries.nii")
FSAVERAGE_VERTICES = (10_242, 40_962, 163_842)
SPACE_UNIT_BITS = 0b111
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
WIDEST_FIELD_MM = 3000


def image_suffix(name: str) -> str:
    """The ending that marks `name` as an image, as it is spelled there, or ``""``."""
    return IMAGE_FILES.ending(name)


def parts(path: Path) -> list[Path]:
    """The files that make up an image: itself, or a header and its voxels, with SPM's .mat file if there is one."""
    if not image_suffix(path.name).lower().startswith((".hdr", ".img")):
        return [path]
    names = {part: Path(holder.filename) for part, holder in nib.Spm2AnalyzeImage.filespec_to_file_map(path).items()}
    return [names["header"], names["image"], *([names["mat"]] if names["mat"].exists() else [])]


IMAGE_FILES = FileType("image", SUFFIXES, lambda path: parts(path)[0])


def refuse_surface_format(path: Path) -> None:
    """Refuse a file, or a pattern, that is named as GIFTI or CIFTI."""
    if path.name.lower().endswith(SURFACE_SUFFIXES):
        raise _surface_error(path)


@dataclass(frozen=True)
class ImageFile:
    """What a header says: enough to read any of the file's volumes."""

    path: Path
    """The file that holds the voxels."""
    grid: VoxelGrid
    n_volumes: int
    dtype: np.dtype
    offset: int
    slope: float
    intercept: float
    description: str = ""
    """The header's free text."""
    mm_per_unit: float = 1
    """What the header's coordinates were multiplied by to give `grid`."""
    forms_differ: bool = False
    """Whether the qform puts the voxels elsewhere than the sform does."""

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in (".gz", ".mgz")

    @property
    def volume_bytes(self) -> int:
        return math.prod(self.grid.stored_shape) * self.dtype.itemsize

    def in_units_of(self, saved: VoxelGrid) -> Self:
        """This file in its header's own unit, if a saved model holds its grid so."""
        if self.mm_per_unit == 1:
            return self
        as_written = self.grid.scaled(1 / self.mm_per_unit)
        return replace(self, grid=as_written) if as_written.matches(saved) else self

    def stored(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        """Volumes as flat arrays of stored numbers. Ascending `indices` unpack a compressed file only once."""
        try:
            # ISA-L inflates twice as fast as the zlib that nibabel uses, and straight into the array.
            with igzip.open(self.path) if self.compressed else self.path.open("rb") as stream:
                for index in indices:
                    stream.seek(self.offset + index * self.volume_bytes)
                    raw = np.empty(self.volume_bytes, np.uint8)
                    if stream.readinto(raw.data) < len(raw):
                        raise EOFError("it ends before its last voxel")
                    if index == self.n_volumes - 1:
                        stream.read(1 << 16)  # The checksum is verified only at the end of the stream.
                    yield raw.view(self.dtype)
        except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
            raise InputError(f"{self.path} is truncated or damaged ({error}). Copy or export it again.") from error

    def decode(self, stored: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """One of `stored` as a float32 RAS volume in Fortran order, written to `out` if that is given."""
        scaled = (self.slope, self.intercept) != (1, 0)
        if not scaled and self.dtype.kind in "iu" and stored.max() == 255 and np.all((stored == 0) | (stored == 255)):
            stored = stored != 0  # Drawing programs save a mask as 0 and 255.
        volume = np.empty(self.grid.shape, np.float32, order="F") if out is None else out
        with np.errstate(over="ignore", invalid="ignore"):
            np.copyto(volume, self.grid.to_ras(stored))
            if self.slope != 1:
                volume *= np.float32(self.slope)
            if self.intercept:
                volume += np.float32(self.intercept)
        return volume

    def read(self, index: int = 0, out: np.ndarray | None = None) -> np.ndarray:
        """One volume, as `decode` gives it."""
        (stored,) = self.stored([index])
        return self.decode(stored, out)


def open_image(path: Path) -> ImageFile:
    """Read and check a header. No voxel is read, and nothing is allocated for them."""
    refuse_surface_format(path)
    if not image_suffix(path.name):
        raise InputError(f"{path} is not an image file. Expected a name ending in {', '.join(SUFFIXES)}.")
    _check_present(path)
    try:
        image = _load(path)
        if not isinstance(image, nib.AnalyzeImage | nib.MGHImage):
            raise _surface_error(path)
        voxels = image.dataobj
        shape = tuple(map(int, voxels.shape))
        if len(shape) > 3 and (min(shape) < 1 or sum(length > 1 for length in shape[3:]) > 1):
            raise ValueError(f"its shape {shape} is not that of an image or a series of images")
        grid = VoxelGrid.of(shape[:3], image.affine, _space_code(image, path))
        if _holds_vertices(grid.stored_shape):
            raise _surface_error(path)
        file = ImageFile(
            Path(image.file_map["image"].filename or path),
            grid,
            math.prod(shape[3:]),
            voxels.dtype,
            int(voxels.offset),
            float(voxels.slope),
            float(voxels.inter),
            image.header["descrip"].item().decode("latin-1") if isinstance(image, nib.AnalyzeImage) else "",
        )
        if isinstance(image, nib.Nifti1Pair):
            file = _with_nifti_rules(file, image.header)
    except InputError:
        raise
    except Exception as error:  # nibabel's readers fail on a damaged header with errors of a dozen kinds.
        raise InputError(f"{path} cannot be read as an image ({error}). Export it again as NIfTI.") from error
    _check_size(file)
    return file


def open_volume(path: Path) -> ImageFile:
    """As `open_image`, for a file that must hold one volume."""
    file = open_image(path)
    if file.n_volumes > 1:
        raise InputError(f"{path} holds {file.n_volumes:,} volumes, where one is expected. Average them or pick one.")
    return file


def _load(path: Path) -> FileBasedImage:
    try:
        return nib.load(path, mmap=False)
    except HeaderDataError:
        # nibabel refuses a vox_offset inside the header, which nifti1.h allows: it stands for the header's end.
        with ImageOpener(path) as stream:
            header = nib.Nifti1Header(stream.read(nib.Nifti1Header.sizeof_hdr), check=False)
        if header["magic"] != header.single_magic or header["vox_offset"] >= header.single_vox_offset:
            raise
        header["vox_offset"] = header.single_vox_offset
        return nib.Nifti1Image.from_bytes(header.binaryblock.ljust(header.single_vox_offset, b"\0"))


def _surface_error(path: Path) -> InputError:
    return InputError(
        f"{path} is surface data, with a value for each vertex, and only volumes can be analysed as images. "
        "Give it as `surfaces`, with a file for each hemisphere on fsaverage."
    )


def _holds_vertices(shape: tuple[int, ...]) -> bool:
    """FreeSurfer stores vertices in one row, or folds that row to fit NIfTI's limit on a length."""
    return math.prod(shape) == max(shape) or (shape[1] == 1 and math.prod(shape) in FSAVERAGE_VERTICES)


def _with_nifti_rules(file: ImageFile, header: nib.Nifti1Header) -> ImageFile:
    """What nifti1.h lays down and nibabel leaves to its caller."""
    unit = MM_PER_UNIT.get(int(header["xyzt_units"]) & SPACE_UNIT_BITS, 1)
    if unit != 1 and unit * np.ptp(file.grid.corners, axis=0).max() > WIDEST_FIELD_MM:
        unit = 1  # No scanner is so wide: these are millimetres under the wrong code.
    return replace(
        file,
        grid=file.grid if unit == 1 else file.grid.scaled(unit),
        mm_per_unit=unit,
        offset=max(file.offset, header.single_vox_offset) if header.is_single else file.offset,
        forms_differ=_forms_differ(header, file.grid),
    )


def _forms_differ(header: nib.Nifti1Header, grid: VoxelGrid) -> bool:
    if not (header["sform_code"] and header["qform_code"]):
        return False
    try:
        gap = header.get_qform() - grid.stored_affine
    except (ValueError, HeaderDataError):  # A broken qform is no reason to refuse a sound sform.
        return True
    far_corner = [*(*grid.stored_shape, 1)[:3], 1]
    return not np.max(np.abs(gap) @ far_corner) <= grid.voxel_size.min() / 2


def _check_present(path: Path) -> None:
    files = parts(path)
    if not any(file.is_file() for file in files):
        raise InputError(f"{path} does not exist. Check the path.")
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} is missing. A .hdr file and its .img file must lie side by side.")
        if not file.stat().st_size:
            raise InputError(f"{file} is empty. Copy or export it again.")


def _space_code(image: SpatialImage, path: Path) -> int:
    if isinstance(image, nib.MGHImage):
        return ALIGNED
    if not isinstance(image, nib.Nifti1Pair):
        return ALIGNED if len(parts(path)) == 3 else UNSTATED
    header = image.header
    sform_code, qform_code = int(header["sform_code"]), int(header["qform_code"])
    # A quaternion is a rotation, so the qform's handedness is the sign in pixdim[0].
    if sform_code and qform_code and np.linalg.det(image.affine[:3, :3]) * header["pixdim"][0] < 0:
        raise InputError(
            f"{path} has an sform and a qform that disagree on left and right. "
            "Find out which is true and copy it over the other, as fslorient does."
        )
    return sform_code or qform_code


def _check_size(file: ImageFile) -> None:
    if file.dtype.kind not in "iuf":
        raise InputError(f"{file.path} holds colours or complex numbers. Export it with one real number per voxel.")
    if math.prod(file.grid.stored_shape) > MOST_VOXELS:
        raise InputError(
            f"{file.path} claims {' x '.join(map(str, file.grid.stored_shape))} voxels "
            f"({file.volume_bytes / 1e9:,.1f} GB); the limit is {MOST_VOXELS:,} voxels. "
            "If the header is right, resample the image to larger voxels."
        )
    needed, size = file.offset + file.n_volumes * file.volume_bytes, file.path.stat().st_size
    if file.offset < 0 or needed > size * (BEST_GZIP_RATIO if file.compressed else 1):
        raise InputError(
            f"{file.path} is truncated or damaged: its {size:,} bytes cannot hold the {needed:,} that its header "
            "claims. Copy or export it again."
        )
