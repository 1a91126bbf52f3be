"""The sample study's images: smoothed grey matter and FDG-PET, varied around the MNI template."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip

from smsma_viz.core.progress import Progress
from smsma_viz.simulate.subjects import DISEASE, UNRELATED, Subjects

PATTERNS = {"mri": "mri/smwc1{subject}.nii.gz", "pet": "pet/{subject}.nii.gz"}
# Millimetres: the box that SPM normalises into, which is 121 x 145 x 121 voxels of 1.5 mm.
BOX = ((-90, 90), (-126, 90), (-72, 108))
NOISE_GRID_MM = 6
NOISE_SIGMA_MM = 5
NOISE = 0.07
"""Each subject's own smooth variation, as a fraction of the template's value."""
SITE_SHIFT = 0.5  # in units of NOISE


@dataclass(frozen=True)
class Region:
    """A Gaussian blob in MNI millimetres.

    `change` is the fraction of signal gained at its centre per standard deviation of the hidden `factor`.
    """

    name: str
    block: str
    factor: str
    centre: tuple[int, int, int]
    sigma: tuple[int, int, int]
    change: float


REGIONS = (
    Region("left medial temporal", "mri", DISEASE, (-26, -16, -20), (10, 17, 10), -0.14),
    Region("right medial temporal", "mri", DISEASE, (26, -16, -20), (9, 14, 9), -0.07),
    Region("left lateral temporal", "mri", DISEASE, (-56, -30, -12), (9, 16, 10), -0.07),
    Region("left parieto-temporal", "pet", DISEASE, (-48, -58, 30), (11, 13, 14), -0.10),
    Region("right parieto-temporal", "pet", DISEASE, (48, -58, 30), (11, 13, 14), -0.10),
    Region("precuneus", "pet", DISEASE, (0, -56, 34), (10, 13, 12), -0.12),
    Region("left frontal", "mri", UNRELATED, (-28, 40, 24), (17, 19, 19), 0.12),
    Region("right frontal", "mri", UNRELATED, (28, 40, 24), (17, 19, 19), 0.12),
    Region("left frontal", "pet", UNRELATED, (-28, 40, 24), (17, 19, 19), 0.10),
    Region("right frontal", "pet", UNRELATED, (28, 40, 24), (17, 19, 19), 0.10),
)


def write_images(
    folder: Path,
    subjects: Subjects,
    voxel_mm: float,
    rng: np.random.Generator,
    progress: Progress,
    blocks: Iterable[str] = PATTERNS,
    stretch: Mapping[str, float] | None = None,
) -> None:
    """Write these modalities of every subject under `folder`, at `PATTERNS`.

    With `stretch`, each SITE multiplies the noise by so much, and adds a pattern of its own.
    """
    axes = [np.arange(low, high + voxel_mm / 2, voxel_mm) for low, high in BOX]
    affine = nib.affines.from_matvec(voxel_mm * np.eye(3), [axis[0] for axis in axes])
    templates = {
        "mri": 0.8 * _tissue("gm", axes, sigma=2),
        # Grey matter takes up about four times as much FDG as white matter, and the scanner blurs both.
        "pet": _tissue("gm", axes, sigma=3) + 0.25 * _tissue("wm", axes, sigma=3),
    }
    noise_axes = [np.arange(low, high + 1, NOISE_GRID_MM) for low, high in BOX]
    smoothers = [_gaussian(axis, source, NOISE_SIGMA_MM) for axis, source in zip(axes, noise_axes, strict=True)]
    smoothers = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in smoothers]
    ageing = -0.003 * (subjects.clinical["AGE"] - subjects.clinical["AGE"].mean())

    shape = [len(axis) for axis in noise_axes]
    for block in blocks:
        template = templates[block]
        shifts = {site: rng.standard_normal(shape, np.float32) * SITE_SHIFT for site in stretch or ()}
        template[template < 0.02] = 0
        effects = {factor: _effect(block, factor, axes) for factor in subjects.factors}
        (folder / block).mkdir()
        for done, (subject, factors) in enumerate(subjects.factors.iterrows(), 1):
            noise = rng.standard_normal(shape, np.float32)
            if stretch:
                site = subjects.clinical["SITE"][subject]
                noise = noise * stretch[site] + shifts[site]
            volume = NOISE * _separable(noise, smoothers)
            for factor, effect in effects.items():
                volume += np.float32(factors[factor]) * effect
            volume += np.float32(1 + ageing[subject] + rng.normal(0, 0.006))
            volume *= template
            # The injected dose varies, so the scale of PET is arbitrary.
            unit = rng.lognormal(np.log(8), 0.2) if block == "pet" else 1
            _save(folder / PATTERNS[block].format(subject=subject), volume, unit, affine)
            progress(f"Simulating {block} images", done, len(subjects.factors))


def _gaussian(points: np.ndarray, centres: np.ndarray, sigma: float) -> np.ndarray:
    """Points x centres, 1 where they meet."""
    z = np.subtract.outer(points, centres) / sigma
    # Cut off, as products of the far tails would be subnormal numbers, which are slow.
    return np.where(np.abs(z) < 5, np.exp(-(z**2) / 2), 0).astype(np.float32)


def _separable(volume: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Apply a matrix along each axis. The result is in NIfTI's memory order."""
    x, y, z = matrices
    return (y @ np.tensordot(z, volume.T, 1) @ x.T).T


def _tissue(name: str, axes: list[np.ndarray], sigma: float) -> np.ndarray:
    """A tissue's probability on the grid, smoothed. Read from nilearn's files, as importing it takes seconds."""
    file = f"nilearn/datasets/data/mni_icbm152_{name}_tal_nlin_sym_09a_converted.nii.gz"
    image = nib.load(str(distribution("nilearn").locate_file(file)))
    volume = image.get_fdata(dtype=np.float32)
    sources = [origin + np.arange(size) for origin, size in zip(image.affine[:3, 3], image.shape, strict=True)]
    kernels = [_gaussian(axis, source, sigma) for axis, source in zip(axes, sources, strict=True)]
    return _separable(volume, [rows / rows.sum(axis=1, keepdims=True) for rows in kernels]) / volume.max()


def _effect(block: str, factor: str, axes: list[np.ndarray]) -> np.ndarray:
    """The fractional change of every voxel per standard deviation of `factor`."""
    total = np.zeros([len(axis) for axis in axes], np.float32, order="F")
    for region in REGIONS:
        if (region.block, region.factor) == (block, factor):
            shape = zip(axes, region.centre, region.sigma, strict=True)
            profiles = [_gaussian(axis, np.array([centre]), sigma) for axis, centre, sigma in shape]
            total += _separable(np.full((1, 1, 1), region.change, np.float32), profiles)
    return total


def _save(path: Path, volume: np.ndarray, unit: float, affine: np.ndarray) -> None:
    """Store `volume * unit` as bytes with a scale slope, as SPM does its tissue maps."""
    step = float(volume.max()) / 255
    image = nib.Nifti1Image(np.rint(volume.clip(0) / step).astype(np.uint8), affine)
    image.set_sform(affine, "mni")
    image.set_qform(affine, "mni")
    image.header.set_xyzt_units("mm")
    image.header.set_slope_inter(step * unit, 0)
    image.header["descrip"] = b"synthetic"
    path.write_bytes(igzip.compress(image.to_bytes(), mtime=0))
