"""Surface maps: reading them beside nibabel, and drawing them beside slices."""

from pathlib import Path

import nibabel as nib
import numpy as np

import smsma_viz as sv
from benchmarks.measure import Row, fastest
from smsma_viz.core.progress import silent
from smsma_viz.views.brain import Look
from smsma_viz.views.scene import Scene

N_SUBJECTS, N_VERTICES = 100, 163_842


def rows(folder: Path, plain: float) -> list[Row]:
    (maps := folder / "surfaces").mkdir()
    random = np.random.default_rng(0)
    for name in (f"{subject}_{side}.mgh" for subject in range(N_SUBJECTS) for side in ("lh", "rh")):
        nib.MGHImage(random.random((N_VERTICES, 1, 1), np.float32), np.eye(4)).to_filename(maps / name)
    source = sv.Surfaces(maps / "{subject}_{hemi}.mgh")
    reducing = fastest(lambda: source.reduce(source.labels(), silent))
    reading = fastest(lambda: [nib.load(path).get_fdata() for path in maps.iterdir()])
    images = sv.Images(folder / "paper" / "mri" / "smwc1{subject}.nii.gz")
    return [
        Row("Read and reduce 100 subjects on fsaverage", reducing, reading, "nibabel, reading only"),
        Row("A new fit's weights to four views of the cortex", _drawing(source), _drawing(images), "three slices", 1),
    ]


def _drawing(source: object) -> float:
    result = sv.fit(sv.Study(y=source), n_components=1, progress=silent)
    return fastest(lambda: Scene(result, 1, "weights", ()).maps["y"].chart(Look()), 10)
