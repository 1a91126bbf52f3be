"""What any point is called: its atlas region, or the white matter or unlabelled place beside one."""

from functools import cache, cached_property

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine, voxel_sizes

from smsma_viz.modalities.volumes.atlas import Atlas, cerebra, white_matter
from smsma_viz.tables.sides import sided

REGION, WHITE_MATTER, UNLABELLED = range(3)
"""The kinds of place."""
KINDS = {WHITE_MATTER: ("White matter", " near "), UNLABELLED: ("Unlabelled", ", closest to ")}
MIDLINE_MM = 1
SULCUS_MM = 4  # CerebrA leaves the sulci out, and templates differ by about this much
DEEPEST_WHITE_MATTER_MM = 20
SEARCH_STEP_MM = 2
CEREBRA_NOTE = (
    "Names are from the CerebrA atlas, on the MNI ICBM152 2009c symmetric template. "
    "SPM's and FSL's templates differ from it by a few millimetres, so a name at a border may be the neighbour's."
)

_white_matter = cache(white_matter)


class Gazetteer:
    """An unlabelled point within `margin_mm` of a region counts as part of it, unless it is white matter."""

    def __init__(self, atlas: Atlas, in_mni: bool, margin_mm: float = 0, note: str = "") -> None:
        self.atlas, self.in_mni, self.margin_mm = atlas, in_mni, margin_mm
        self.note = note or "Names are from the study's own atlas."

    def places(self, points_mm: np.ndarray) -> pd.DataFrame:
        """A row per point: its ``kind``, the ``label`` of its region or the nearest, and its ``side``."""
        labels, kinds = self.atlas.labels_at(points_mm), np.full(len(points_mm), REGION)
        if (gaps := labels == 0).any():
            labels[gaps], kinds[gaps] = self._beside(points_mm[gaps])
        inside = pd.Series(np.where(kinds == REGION, labels, 0))  # The nearest region may be on the other side.
        sides = hemispheres(points_mm) if self.in_mni else inside.map(cache(self.atlas.side))
        return pd.DataFrame({"kind": kinds, "label": labels, "side": sides})

    def name_at(self, point_mm: np.ndarray) -> str:
        """With the side."""
        kind, label, side = self.places(point_mm[None]).iloc[0]
        return sided(place_name(kind, self.atlas.name(label)), side)

    def preload(self) -> None:
        """Do now what the first unlabelled point would wait for."""
        self._beside(np.zeros((1, 3)))

    def _beside(self, points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        affine, nearest = self._nearest
        voxels = np.rint(apply_affine(np.linalg.inv(affine), points_mm)).astype(int)
        found = apply_affine(affine, nearest[:, *np.clip(voxels, 0, np.array(nearest.shape[1:]) - 1).T].T)
        distances = np.linalg.norm(found - points_mm, axis=1)
        kinds = np.where(distances < self.margin_mm, REGION, UNLABELLED)
        if self.in_mni:
            kinds[(_white_matter().labels_at(points_mm) > 0) & (distances < DEEPEST_WHITE_MATTER_MM)] = WHITE_MATTER
        return self.atlas.labels_at(found), kinds

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """A coarse grid's affine, and for each of its voxels the indices of the nearest labelled one."""
        from scipy.ndimage import distance_transform_edt

        steps = np.maximum(SEARCH_STEP_MM // voxel_sizes(self.atlas.affine), 1).astype(int)
        affine = self.atlas.affine @ np.diag([*steps, 1])
        gaps = self.atlas.labels[:: steps[0], :: steps[1], :: steps[2]] == 0
        return affine, distance_transform_edt(gaps, voxel_sizes(affine), return_distances=False, return_indices=True)


@cache
def standard_gazetteer() -> Gazetteer:
    return Gazetteer(cerebra(), True, SULCUS_MM, CEREBRA_NOTE)


def hemispheres(points_mm: np.ndarray) -> pd.Categorical:
    """Of points in MNI space."""
    x = points_mm[:, 0]
    return pd.Categorical.from_codes((x > -MIDLINE_MM).astype(int) + (x >= MIDLINE_MM), ["left", "midline", "right"])


def place_name(kind: int, region: str) -> str:
    if kind == REGION:
        return region
    what, relation = KINDS[kind]
    return what + relation + region if region else what
