"""Reference regions for PET, named from the CerebrA atlas."""

from importlib.resources import as_file, files

import numpy as np
from nibabel.affines import apply_affine

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.volumes.atlas import cerebra
from smsma_viz.modalities.volumes.voxel_grid import VoxelGrid
from smsma_viz.tables.lists import read_rows

USUAL = ("cerebellum", "cerebellum gray matter", "cerebellum white matter", "brainstem")


def _labels_by_name() -> dict[str, set[int]]:
    """Each region and each lobe, on both sides, in lower case."""
    found: dict[str, set[int]] = {name: set() for name in USUAL}
    with as_file(files("smsma_viz") / "data" / "cerebra.csv") as path:
        for _, (label, name, _, lobe) in read_rows(path)[1:]:
            for each in filter(None, (name, lobe)):
                found.setdefault(each.lower(), set()).add(int(label))
    return found


REGIONS = _labels_by_name()


def named_region(name: str, grid: VoxelGrid, in_mni: bool) -> np.ndarray:
    """The voxels of the grid whose centres lie in the region."""
    if not in_mni:
        raise InputError(
            f"The atlas can place the {name} only in MNI space, and these images have {grid}. "
            "Give the region as an image, or set mni = true."
        )
    points = apply_affine(grid.affine, np.moveaxis(np.indices(grid.shape), 0, -1))
    voxels = np.isin(cerebra().labels_at(points), list(REGIONS[name]))
    if not voxels.any():
        raise InputError(f"The images do not reach the {name}. Choose another reference region.")
    return voxels
