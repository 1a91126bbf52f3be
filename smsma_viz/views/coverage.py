"""Slices through a block's mean image, with the outline of its mask, over the template."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from smsma_viz.modalities.volumes.image_space import ImageSpace
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Chart, Label, Raster

PIXELS, GAP, CAPTION = 240, 8, 28
OUTLINE = (64, 217, 255)
OVERLAY_OPACITY = 0.7
BRIGHTEST_GREY, HOTTEST = 204, 0.6  # the outline would be lost on white or yellow
# The axis across each slice, and the share of the mask that lies before it.
CUTS = [(2, 0.2), (2, 0.5), (2, 0.8), (1, 0.5), (0, 0.3)]


def coverage(space: ImageSpace, template: tuple[np.ndarray, np.ndarray] | None) -> Chart:
    """The slices side by side, with left on the left. Without a template, the mean image is drawn in grey."""
    shape = space.mask.shape
    cuts = [(shape.index(1), 0.5)] if 1 in shape else CUTS
    top = np.percentile(np.abs(space.mean_image[space.mask]), 99) or 1
    strip, labels, left = np.zeros((PIXELS, len(cuts) * (PIXELS + GAP), 4), np.uint8), [], 0
    for axis, share in cuts:
        picture, place = _slice(space, template, axis, share, top)
        height, width, _ = picture.shape
        bottom = (PIXELS - height) // 2
        strip[bottom : bottom + height, left : left + width] = np.dstack([picture, np.full((height, width), 255)])
        captions = {0.1: "P", 0.5: place, 0.9: "A"} if axis == 0 else {0.1: "L", 0.5: place, 0.9: "R"}
        labels += [Label(left + at * width, -CAPTION / 2, text, palette.FILM_TEXT) for at, text in captions.items()]
        left += width + GAP
    raster = Raster(strip[:, :left], 0, 0, left, PIXELS)
    return Chart(Axis("", -GAP, left), Axis("", -CAPTION, PIXELS + GAP), rasters=[raster], labels=labels)


def _slice(
    space: ImageSpace, template: tuple[np.ndarray, np.ndarray] | None, axis: int, share: float, top: float
) -> tuple[np.ndarray, str]:
    """RGB from 0 to 255, the bottom row first; and where it lies."""
    across, up = (other for other in range(3) if other != axis)
    counts = space.mask.sum(axis=(across, up)).cumsum()
    index = int(np.searchsorted(counts, share * counts[-1]))
    extent = np.array(space.mask.shape) * space.grid.voxel_size
    width, height = np.maximum(np.rint(PIXELS * extent[[across, up]] / extent.max()).astype(int), 1)
    voxels = np.full((3, height, width), float(index))
    voxels[across] = np.linspace(0, space.mask.shape[across] - 1, width)
    voxels[up] = np.linspace(0, space.mask.shape[up] - 1, height)[:, None]

    def sampled(volume: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(volume.take(index, axis).astype(float), voxels[[across, up]], order=1)

    level = np.clip(np.abs(sampled(space.mean_image)) / top, 0, 1)
    millimetres = apply_affine(space.affine, np.moveaxis(voxels, 0, -1))
    if template is None:
        picture = np.repeat(BRIGHTEST_GREY * level[..., None], 3, axis=-1)
    else:
        anatomy, affine = template
        places = np.moveaxis(apply_affine(np.linalg.inv(affine), millimetres), -1, 0)
        grey = ndimage.map_coordinates(anatomy, places, output=float, order=1)[..., None]
        opacity = OVERLAY_OPACITY * np.minimum(2 * level, 1)[..., None]
        picture = (1 - opacity) * grey + opacity * palette.cold_to_hot(HOTTEST * level)
    inside = sampled(space.mask) > 0.5
    picture[inside & ~ndimage.binary_erosion(inside, iterations=2)] = OUTLINE
    return picture.clip(0, 255), f"{'xyz'[axis]} = {round(millimetres[height // 2, width // 2, axis])}"
