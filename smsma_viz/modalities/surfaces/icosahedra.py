"""Each fsaverage mesh splits the faces of the one before in four, and numbers the new vertices by a fixed rule."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Refinement:
    faces: np.ndarray
    interpolation: sparse.csr_array
    """Fine vertices x coarse vertices."""

    def spread(self, values: np.ndarray) -> np.ndarray:
        return (self.interpolation @ values).astype(np.float32)


def edges_of(faces: np.ndarray) -> np.ndarray:
    """Three pairs of vertices for each face. On a closed mesh, every edge comes once in each direction."""
    return faces[:, [[2, 0], [1, 2], [0, 1]]].reshape(-1, 2)


def refine(faces: np.ndarray, times: int, children_together: bool = False) -> Refinement:
    """From fsaverage5 on, a face's first child takes its place; up to fsaverage4, its `children_together` do."""
    interpolation = sparse.eye_array(faces.max() + 1, format="csr")
    for _ in range(times):
        n_vertices, edges = interpolation.shape[0], np.sort(edges_of(faces)).astype(np.int64)
        _, first, which = np.unique(edges @ [n_vertices, 1], return_index=True, return_inverse=True)
        (a, b, c), (ca, bc, ab) = faces.T, (n_vertices + first.argsort().argsort()[which]).reshape(-1, 3).T
        children = np.array([[a, ab, ca], [ca, bc, c], [ab, bc, ca], [ab, b, bc]]).transpose(2, 0, 1)
        faces = children.reshape(-1, 3) if children_together else np.vstack([children[:, 0], *children[:, 1:]])
        start, end = edges[np.sort(first)].T
        interpolation = sparse.vstack([interpolation, (interpolation[start] + interpolation[end]) / 2], "csr")
    return Refinement(faces, interpolation)
