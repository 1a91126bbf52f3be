"""A mesh seen from the side: for each pixel, the nearest face and the place within it."""

from typing import NamedTuple

import numpy as np


class Projection(NamedTuple):
    covered: np.ndarray
    """Rows x columns, the bottom row first: whether a pixel shows the mesh."""
    corners: np.ndarray
    """Covered pixels x 3: the vertices of its face."""
    weights: np.ndarray
    """Their shares in it."""


def project(points: np.ndarray, faces: np.ndarray, width: int) -> Projection:
    """`points` are across, up and toward the eye, and faces that look at it run anticlockwise."""
    flat = points[:, :2] - points[:, :2].min(axis=0)
    flat = flat * (width - 3) / flat[:, 0].max() + 1
    a, b, c = flat[faces.T]
    faces = faces[_cross(b - a, c - a) > 0]
    low, high = np.ceil(flat[faces].min(axis=1)).astype(int), np.floor(flat[faces].max(axis=1)).astype(int)
    spans = high - low + 1
    face = np.repeat(np.arange(len(faces)), counts := spans.prod(axis=1))
    within = np.arange(len(face)) - (counts.cumsum() - counts)[face]
    pixels = low[face] + np.column_stack(np.divmod(within, spans[face, 1]))
    a, b, c = flat[faces[face].T] - pixels
    weights = np.column_stack([_cross(b, c), _cross(c, a), _cross(a, b)])
    inside = (weights >= 0).all(axis=1)
    corners, weights = faces[face[inside]], weights[inside] / weights[inside].sum(axis=1, keepdims=True)
    nearest_first = np.argsort(-(points[corners, 2] * weights).sum(axis=1))
    places, first = np.unique((pixels[inside] @ [1, width])[nearest_first], return_index=True)
    covered = np.zeros((int(flat[:, 1].max()) + 2, width), bool)
    covered.flat[places] = True
    return Projection(covered, corners[nearest_first[first]], weights[nearest_first[first]])


def normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Of each vertex, outward and of length 1."""
    a, b, c = points[faces.T]
    summed = np.zeros_like(points)
    np.add.at(summed, faces, np.cross(b - a, c - a)[:, None])
    return summed / np.linalg.norm(summed, axis=1, keepdims=True)


def _cross(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
