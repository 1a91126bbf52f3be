"""A study of raw PET in which only the images' arbitrary scale follows the outcome, for calibrating the tests."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from smsma_viz.modalities.volumes.images import Images
from smsma_viz.study.study import Study

SHAPE = (10, 12, 10)
VOXEL_MM = 16
N_X_FEATURES = 40
TYPICAL_COUNTS = 5000
DOSE_SPREAD = 0.25
"""The standard deviation of the logarithm of the images' scale."""
DOSE_OUTCOME_CORRELATION = 0.6
VOXEL_NOISE = 0.1


def raw_pet_study(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """`n` subjects, with their images written to `folder` and nothing declared.

    The dose follows the outcome, as it would follow body weight. The pattern of uptake, and X, are linked to nothing.
    """
    subjects = [f"SIM{number:04}" for number in range(n)]
    dose, rest = rng.standard_normal((2, n))
    outcome = DOSE_OUTCOME_CORRELATION * dose + (1 - DOSE_OUTCOME_CORRELATION**2) ** 0.5 * rest
    axes = np.meshgrid(*(np.linspace(-1, 1, length) for length in SHAPE), indexing="ij")
    brain = np.linalg.norm(axes, axis=0) < 1
    scales = TYPICAL_COUNTS * np.exp(DOSE_SPREAD * dose)
    volumes = brain[..., None] * scales * rng.normal(1, VOXEL_NOISE, (*SHAPE, n))
    image = nib.Nifti1Image(volumes.astype(np.float32), nib.affines.from_matvec(VOXEL_MM * np.eye(3)))
    image.header["descrip"] = b"synthetic"
    path = folder / "images" / "scans.nii"  # The nearest folder's name is read, and a temporary one may spell "fa".
    path.parent.mkdir()
    image.to_filename(path)
    x = pd.DataFrame(rng.standard_normal((n, N_X_FEATURES)), subjects).add_prefix("x")
    return Study(
        x={"x": x},
        y={"pet": Images(path, subjects=subjects, spacing=1)},
        outcome=pd.Series(outcome, subjects, name="outcome"),
        synthetic=True,
    )
