"""FreeSurfer's average cortex, as nilearn bundles it. An array over it has the left vertices, then the right."""

from functools import cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING

import nibabel as nib
import numpy as np
from scipy import sparse

from smsma_viz.modalities.surfaces.desikan import REGIONS, SIDES
from smsma_viz.modalities.surfaces.icosahedra import Refinement, edges_of, refine
from smsma_viz.modalities.volumes.atlas import nilearn_file

if TYPE_CHECKING:
    from nilearn.surface import SurfaceImage

LEVELS = {10 * 4**level + 2: level for level in range(3, 8)}
"""By the vertices of a hemisphere: the number in the mesh's name. Plain fsaverage is 7."""
WORKING_LEVEL, N_VERTICES = 5, 10_242
"""Everything is analysed and drawn on fsaverage5, whose vertices are about 3 mm apart."""
HEMISPHERES = slice(0, N_VERTICES), slice(N_VERTICES, 2 * N_VERTICES)


@cache
def _bundled(name: str, array: int = 0) -> np.ndarray:
    paths = (nilearn_file(f"fsaverage5/{name}_{side}.gii.gz") for side in SIDES)
    return np.concatenate([nib.load(path).darrays[array].data for path in paths])


def points(shape: str) -> np.ndarray:
    """Vertices x 3, in millimetres, of the ``"white"``, ``"pial"``, ``"infl"`` or ``"sphere"`` surface."""
    return _bundled(shape)


def middle() -> np.ndarray:
    """Halfway through the cortex, where distances and areas are measured."""
    return (points("white") + points("pial")) / 2


def sulcal_depth() -> np.ndarray:
    return _bundled("sulc")


def faces() -> np.ndarray:
    """Of one hemisphere. Both have the same."""
    both = _bundled("sphere", 1)
    return both[: len(both) // 2]


@cache
def neighbours() -> sparse.csr_array:
    """1 for the vertices that share an edge."""
    start, end = edges_of(faces()).T
    one = sparse.coo_array((np.ones(len(start)), (start, end)), (N_VERTICES, N_VERTICES))
    return sparse.block_diag([one, one], "csr")


@cache
def vertex_areas() -> np.ndarray:
    """In square millimetres: a third of each face goes to each of its corners."""
    both = np.vstack([faces(), faces() + N_VERTICES])
    a, b, c = middle()[both.T]
    return np.bincount(both.ravel(), np.repeat(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6, 3))


@cache
def desikan_labels() -> np.ndarray:
    """For each vertex its place in `desikan.PLACES`, from 1; 0 on the medial wall."""
    halves = []
    for number, hemisphere in enumerate(("lh", "rh")):
        with as_file(files("smsma_viz") / "data" / f"desikan_{hemisphere}.label.gii") as path:
            image = nib.load(path)
        label_of = {name: number * len(REGIONS) + place for place, name in enumerate(REGIONS, 1)}
        names = image.labeltable.get_labels_as_dict()
        halves.append([label_of.get(names[key], 0) for key in image.agg_data().tolist()])
    return np.concatenate(halves)


@cache
def refinement(level: int) -> Refinement:
    """From one hemisphere of fsaverage5 to that of a mesh at least as fine."""
    return refine(faces(), level - WORKING_LEVEL)


def surface_image(values: np.ndarray, level: int = WORKING_LEVEL) -> "SurfaceImage":
    """Values by vertex, or vertices x maps, on the pial surface; interpolated if the `level` is finer."""
    from nilearn.surface import InMemoryMesh, SurfaceImage

    finer, halves = refinement(level), dict(zip(SIDES, HEMISPHERES, strict=True))
    mesh = {side: InMemoryMesh(finer.spread(points("pial")[half]), finer.faces) for side, half in halves.items()}
    return SurfaceImage(mesh, {side: finer.spread(values[half]) for side, half in halves.items()})


def save_gifti(values: np.ndarray, stem: Path, level: int = WORKING_LEVEL) -> None:
    """A file for each hemisphere, named as in BIDS, that Freeview and Connectome Workbench open."""
    for side, half in zip(SIDES, HEMISPHERES, strict=True):
        array = nib.gifti.GiftiDataArray(refinement(level).spread(values[half]))
        about = nib.gifti.GiftiMetaData(AnatomicalStructurePrimary=f"Cortex{side.capitalize()}")
        nib.GiftiImage(meta=about, darrays=[array]).to_filename(f"{stem}_hemi-{side[0].upper()}.func.gii")
