"""Reading and reducing images, beside a nibabel loop that only reads them."""

from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip

from benchmarks.measure import Row, fastest
from smsma_viz import Images
from smsma_viz.core.progress import silent

NAME = "smwc1{subject}.nii.gz"


def rows(folder: Path, plain: float) -> list[Row]:
    as_bytes = folder / "paper" / "mri"
    as_floats = _float_copies(as_bytes, folder / "float_images")
    usual = _reducing(as_bytes)
    tenfold = _reducing(_tenfold(as_bytes, folder / "tenfold_images"), runs=1)
    return [
        Row("Read and reduce 100 images, 8-bit", usual, _reading(as_bytes), "nibabel, reading only", 1),
        Row(
            "Read and reduce 100 images, float32", _reducing(as_floats), _reading(as_floats), "nibabel, reading only", 1
        ),
        Row("Read and reduce 1,000 images", tenfold, usual, "100 images", 12),
        Row("Read and reduce 100 images, spacing 2", _reducing(as_bytes, spacing=2), usual, "spacing 4", 12),
    ]


def _reducing(images: Path, spacing: int = 4, runs: int = 3) -> float:
    source = Images(images / NAME, spacing=spacing)
    return fastest(lambda: source.reduce(source.labels(), silent), runs)


def _reading(images: Path) -> float:
    def read() -> None:
        for path in images.iterdir():
            nib.load(path).get_fdata()

    return fastest(read, 3)


def _float_copies(images: Path, target: Path) -> Path:
    """Dithered, as real maps use every bit and so compress less."""
    target.mkdir()
    random = np.random.default_rng(0)
    for path in sorted(images.iterdir()):
        image = nib.load(path)
        volume = image.get_fdata(dtype=np.float32)
        volume *= 1 + random.random(volume.shape, np.float32) / 256
        (target / path.name).write_bytes(igzip.compress(nib.Nifti1Image(volume, image.affine).to_bytes()))
    return target


def _tenfold(images: Path, target: Path) -> Path:
    target.mkdir()
    for number, path in enumerate(10 * sorted(images.iterdir())):
        (target / NAME.format(subject=number)).hardlink_to(path)
    return target
