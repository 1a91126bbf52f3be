"""Files of vertex values, brought to fsaverage5."""

from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.patterns import FileType
from smsma_viz.modalities.surfaces import fsaverage
from smsma_viz.modalities.surfaces.fsaverage import LEVELS, N_VERTICES, WORKING_LEVEL
from smsma_viz.modalities.surfaces.icosahedra import edges_of, refine

ENDINGS = (".mgh", ".mgz", ".gii", ".gii.gz")
MEASURES = ("thickness", "area", "volume", "curv", "sulc")
"""FreeSurfer's own files, such as lh.thickness, end in what they hold."""
VERTEX_FILES = FileType("surface map", (*ENDINGS, ""))
CURV_MAGIC = b"\xff\xff\xff"
FS_LR_VERTICES = (32_492, 59_292)
# The icosahedron from which FreeSurfer made fsaverage3 and 4, and its corners among fsaverage5's vertices.
FIRST_FACES = (
    *((0, 3, 4), (0, 4, 5), (0, 5, 1), (0, 1, 2), (0, 2, 3), (3, 2, 8), (3, 8, 9), (3, 9, 4), (4, 9, 10), (4, 10, 5)),
    *((5, 10, 6), (5, 6, 1), (1, 6, 7), (1, 7, 2), (2, 7, 8), (8, 11, 9), (9, 11, 10), (10, 11, 6), (6, 11, 7)),
    (7, 11, 8),
)
FIRST_CORNERS = (0, 2, 3, 4, 5, 1, 7, 8, 9, 10, 6, 11)


def measure_of(name: str) -> str:
    return next((measure for measure in MEASURES if measure in name.lower()), "")


def read_vertices(path: Path) -> np.ndarray:
    """Vertices x maps, float32, of one hemisphere of an fsaverage mesh."""
    try:
        values = _read(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is cut short or damaged'}.") from error
    except Exception as error:  # nibabel raises whatever its parsers do
        raise InputError(f"{path} is damaged, or holds no value for each vertex.") from error
    if len(values) not in LEVELS:
        remedy = (
            "It seems to be on fs_LR: resample it with wb_command -metric-resample."
            if len(values) in FS_LR_VERTICES
            else "If it is on the subject's own surface, resample it with recon-all -qcache or mris_preproc."
        )
        raise InputError(f"{path} has {len(values):,} values, which fits no fsaverage mesh. {remedy}")
    return values


def _read(path: Path) -> np.ndarray:
    if not path.name.lower().endswith(ENDINGS):
        with path.open("rb") as file:
            if file.read(len(CURV_MAGIC)) != CURV_MAGIC:
                raise ValueError("not FreeSurfer's format")
        return nib.freesurfer.read_morph_data(path).astype(np.float32)[:, None]
    image = nib.load(path)
    if not isinstance(image, nib.GiftiImage):
        return image.get_fdata(dtype=np.float32).reshape(np.prod(image.shape[:3]), -1, order="F")
    if any(image.get_arrays_from_intent(intent) for intent in ("pointset", "label")):
        raise ValueError("a mesh or an atlas")
    return np.column_stack([array.data for array in image.darrays]).astype(np.float32)


def on_fsaverage5(values: np.ndarray) -> np.ndarray:
    """One map. A finer one is averaged around each vertex, over its finite values; a coarser one is interpolated."""
    level, is_known = LEVELS[len(values)], np.isfinite(values)
    filled = np.where(is_known, values, 0)
    if level >= WORKING_LEVEL:
        weights = fsaverage.refinement(level).interpolation.T
    else:
        # FreeSurfer numbers these meshes in a way of its own, and nilearn renumbers them. Only one way is smooth.
        start, end = edges_of(fsaverage.faces()).T
        weights = min(_coarse_orders(level), key=lambda each: np.abs((each[start] - each[end]) @ filled).sum())
    total = weights @ is_known.astype(np.float32)
    return np.divide(weights @ filled, total, out=np.full(N_VERTICES, np.nan), where=total > 0)


@cache
def _coarse_orders(level: int) -> list[sparse.csr_array]:
    """Fsaverage5's vertices x a coarser mesh's, as FreeSurfer numbers them and as fsaverage5 does."""
    sphere = fsaverage.points("sphere")[:N_VERTICES]
    faces, placed = np.array(FIRST_FACES), sphere[list(FIRST_CORNERS)]
    interpolation = sparse.eye_array(10 * 4**level + 2, format="csr")
    for done in range(WORKING_LEVEL):
        step = refine(faces, 1, children_together=True)
        faces, placed = step.faces, step.interpolation @ placed
        placed *= np.linalg.norm(sphere[0]) / np.linalg.norm(placed, axis=1, keepdims=True)
        if done >= level:
            interpolation = step.interpolation @ interpolation
    own = interpolation[KDTree(placed).query(sphere)[1]]
    return [own, own[:, own[: own.shape[1]].indices]]
