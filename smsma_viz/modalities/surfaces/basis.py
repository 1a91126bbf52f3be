"""The papers' radial basis on the cortex, with distances taken along it."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.surfaces import fsaverage
from smsma_viz.modalities.volumes.basis import radial_spline

CLOSEST_MM, WIDEST_MM = 4, 30
KNOTS_AT_ONCE = 256


def check_spacing(spacing: object) -> float:
    is_number = isinstance(spacing, int | float) and not isinstance(spacing, bool)
    if not (is_number and (spacing == 0 or CLOSEST_MM <= spacing <= WIDEST_MM)):  # type: ignore[operator]
        raise InputError(f"spacing must be {CLOSEST_MM} to {WIDEST_MM} mm, or 0 for no basis; got {spacing!r}.")
    return float(spacing)  # type: ignore[arg-type]


def cortex() -> np.ndarray:
    """Whether each vertex lies off the medial wall."""
    return fsaverage.desikan_labels() > 0


@cache
def _steps() -> sparse.csr_array:
    """Millimetres to the vertices up to two edges away: along single edges, a path would zigzag."""
    inside = sparse.diags_array(cortex().astype(float))
    near = inside @ fsaverage.neighbours() @ inside
    start, end = (near @ near).nonzero()
    middle = fsaverage.middle()
    lengths = np.linalg.norm(middle[start] - middle[end], axis=1)
    return sparse.csr_array((lengths, (start.astype(np.int32), end.astype(np.int32))), near.shape, float)


def distances(vertices: np.ndarray | int, limit: float) -> np.ndarray:
    """Along the cortex, from these vertices to all; infinite beyond `limit` millimetres and on the other side."""
    return dijkstra(_steps(), indices=vertices, limit=limit)


@cache
def spread_knots(spacing: float) -> np.ndarray:
    """Vertices at least `spacing` apart, with none of the cortex further than that from one."""
    free, knots = cortex(), []
    if not spacing:
        return np.flatnonzero(free)
    for vertex in np.flatnonzero(free).tolist():  # The mesh's own order goes from coarse to fine.
        if free[vertex]:
            knots.append(vertex)
            free &= distances(vertex, spacing) >= spacing
    return np.array(knots)


def basis_matrix(knots: np.ndarray, spacing: float) -> sparse.csr_array:
    """B, vertices x knots. As in the papers, h is the diagonal of a cell between knots."""
    if not spacing:
        return sparse.eye_array(len(cortex()), dtype=np.float32, format="csr")[:, knots]
    h, parts = np.sqrt(2) * spacing, []
    for start in range(0, len(knots), KNOTS_AT_ONCE):
        far = distances(knots[start : start + KNOTS_AT_ONCE], 2 * h)
        knot, vertex = np.nonzero(far < 2 * h)
        parts.append(sparse.coo_array((radial_spline(far[knot, vertex], h), (vertex, knot)), far.T.shape, np.float32))
    return sparse.hstack(parts, "csr")
