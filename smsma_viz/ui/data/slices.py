"""Slices through a block's mean image, with the outline of its mask, over the template."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from smsma_viz.modalities.volumes.image_space import ImageSpace

PIXELS = 340
OUTLINE = (0.25, 0.85, 1.0)
OVERLAY_OPACITY = 0.7
BRIGHTEST_GREY = 0.8  # the outline would be lost on white
# The axis across each slice, and the share of the mask that lies before it.
CUTS = [(2, 0.2), (2, 0.5), (2, 0.8), (1, 0.5), (0, 0.3)]


@dataclass(frozen=True)
class Slice:
    png: bytes
    aspect: float
    caption: tuple[str, str, str]
    """What lies on the picture's left, where the slice is, and what lies on its right."""


def mask_slices(space: ImageSpace, template: tuple[np.ndarray, np.ndarray] | None) -> list[Slice]:
    """Left is on the left. Without a template, the mean image is drawn in grey."""
    shape = space.mask.shape
    cuts = [(shape.index(1), 0.5)] if 1 in shape else CUTS
    top = np.percentile(np.abs(space.mean_image[space.mask]), 99) or 1
    return [_slice(space, template, axis, share, top) for axis, share in cuts]


def _slice(
    space: ImageSpace, template: tuple[np.ndarray, np.ndarray] | None, axis: int, share: float, top: float
) -> Slice:
    from matplotlib import colormaps, image

    across, up = (other for other in range(3) if other != axis)
    counts = space.mask.sum(axis=(across, up)).cumsum()
    index = int(np.searchsorted(counts, share * counts[-1]))
    extent = np.array(space.mask.shape) * space.grid.voxel_size
    width, height = np.maximum(np.rint(PIXELS * extent[[across, up]] / extent.max()).astype(int), 1)
    voxels = np.full((3, height, width), float(index))
    voxels[across] = np.linspace(0, space.mask.shape[across] - 1, width)
    voxels[up] = np.linspace(space.mask.shape[up] - 1, 0, height)[:, None]

    def sampled(volume: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(volume.take(index, axis).astype(float), voxels[[across, up]], order=1)

    level = np.clip(np.abs(sampled(space.mean_image)) / top, 0, 1)
    millimetres = apply_affine(space.affine, np.moveaxis(voxels, 0, -1))
    if template is None:
        picture = np.repeat(BRIGHTEST_GREY * level[..., None], 3, axis=-1)
    else:
        anatomy, affine = template
        places = np.moveaxis(apply_affine(np.linalg.inv(affine), millimetres), -1, 0)
        grey = ndimage.map_coordinates(anatomy, places, output=float, order=1)[..., None] / 255
        opacity = OVERLAY_OPACITY * np.minimum(2 * level, 1)[..., None]
        picture = (1 - opacity) * grey + opacity * colormaps["inferno"](0.3 + 0.6 * level)[..., :3]
    inside = sampled(space.mask) > 0.5
    picture[inside & ~ndimage.binary_erosion(inside, iterations=2)] = OUTLINE

    png = BytesIO()
    image.imsave(png, picture.clip(0, 1), format="png")
    place = f"{'xyz'[axis]} = {round(millimetres[height // 2, width // 2, axis])}"
    return Slice(png.getvalue(), width / height, ("P", place, "A") if axis == 0 else ("L", place, "R"))
