"""Small synthetic images for the tests of the image path."""

import nibabel as nib
import numpy as np

from smsma_viz.core.progress import silent
from smsma_viz.modalities.volumes.images import Images

SHAPE = (18, 21, 16)
AFFINE = nib.affines.from_matvec(2 * np.eye(3), [-17, -20, -15])
RADIUS = np.linalg.norm(
    [(axis - (n - 1) / 2) / (n / 2) for axis, n in zip(np.indices(SHAPE), SHAPE, strict=True)], axis=0
)
BRAIN = RADIUS < 0.85


def brains(n=6, seed=0):
    """Volumes by subject that are brighter on the left, in steps of 1/64, which every file type holds exactly."""
    rng = np.random.default_rng(seed)
    anatomy = 1.6 - np.indices(SHAPE)[0] / SHAPE[0]
    return {
        f"{subject:03}": (np.round(64 * BRAIN * (anatomy + 0.2 * rng.random(SHAPE))) / 64).astype(np.float32)
        for subject in range(1, n + 1)
    }


def write(folder, volumes, name="{subject}.nii.gz", affine=AFFINE):
    """Save the volumes, and give their pattern."""
    for subject, volume in volumes.items():
        path = folder / name.format(subject=subject)
        path.parent.mkdir(parents=True, exist_ok=True)
        nib.Nifti1Image(volume, affine).to_filename(path)
    return folder / name


def reduce(path, **options):
    source = Images(path, **options)
    return source.reduce(source.labels(), silent)
