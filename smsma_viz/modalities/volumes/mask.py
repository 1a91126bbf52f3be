"""The automatic mask. Subjects vote on voxels, so neither their order nor their scales can change it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled

Content = Literal["intensity", "signed", "lesions"]

BRIGHT_SHARE = 0.4
SIGNED_SHARE = 0.1
LESION_SUBJECTS = 10
NEAR_ONE = 0.3
QUIET_SHARE = 0.25


class Signal(NamedTuple):
    """One image in a few numbers."""

    level: float
    """The mean size of the voxels above an eighth of the overall mean size, as SPM's global; 0 for a blank image."""
    negative_share: float
    binary: bool
    n_bright: int
    on_ones: bool
    """Its background is about 1, as a Jacobian's is, so that its bright voxels are those far from that."""


class ImageSurvey:
    """Running totals over images on one grid. Surveys of separate images merge.

    Parameters
    ----------
    shape : tuple of int
    n_images : int
        The most images that it will hold.
    """

    def __init__(self, shape: tuple[int, ...], n_images: int) -> None:
        self.shape = shape
        self.signals: list[Signal] = []
        self.total = np.zeros(math.prod(shape), np.float32)
        self.levelled_total = np.zeros_like(self.total)
        self.present = np.zeros(math.prod(shape), np.min_scalar_type(n_images))
        self.bright = np.zeros_like(self.present)

    def add(self, volume: np.ndarray) -> None:
        """Count a float32 volume, whose values that are not finite are set to 0 in place."""
        voxels = volume.ravel(order="F")
        size, negative = _clean_and_sum(voxels)
        level, binary = _level(voxels, size)
        _accumulate(voxels, np.float32(1 / level if level else 1), self.total, self.levelled_total, self.present)
        departure = _departure_from_ones(voxels.reshape(self.shape, order="F"))
        contrast, contrast_level = departure or (voxels, level)
        n_bright = _vote(contrast, np.float32(BRIGHT_SHARE * contrast_level), self.bright)
        self.signals.append(Signal(level, negative / size if size else 0, binary, n_bright, departure is not None))

    def merge(self, other: "ImageSurvey") -> None:
        self.signals += other.signals
        self.total += other.total
        self.levelled_total += other.levelled_total
        self.present += other.present
        self.bright += other.bright

    def mean_image(self, levelled: bool) -> np.ndarray:
        """If `levelled`, each image is first divided by its own level, as suits arbitrary scales."""
        total = self.levelled_total if levelled else self.total
        return (total / np.float32(len(self.signals))).reshape(self.shape, order="F")

    def negative_share(self) -> float:
        """How much of a typical image's total size is negative."""
        return float(np.median([signal.negative_share for signal in self.signals if signal.level]))

    def on_ones(self) -> bool:
        """Whether most images have a background of about 1."""
        return 2 * sum(signal.on_ones for signal in self.signals) > len(self.signals)

    def content(self) -> Content:
        """What kind of images these are."""
        signals = [signal for signal in self.signals if signal.level]
        if all(signal.binary for signal in signals):
            return "lesions"
        if self.negative_share() > SIGNED_SHARE:
            return "signed"
        if self.on_ones():
            return "intensity"
        # Smoothed or probabilistic lesions are not binary, but they too lie in other places in other people.
        shared = self.bright[self.bright > len(signals) / 2].sum(dtype=np.int64)
        return "intensity" if shared >= sum(signal.n_bright for signal in signals) / 2 else "lesions"


@dataclass(frozen=True)
class Mask:
    """Voxels to analyse, and the rule that chose them in words fit to show."""

    voxels: np.ndarray
    rule: str


def automatic_mask(survey: ImageSurvey) -> Mask:
    """The voxels where enough subjects have signal, by a rule that suits the images' content."""
    n = len(survey.signals)
    half = math.ceil(n / 2)
    bright = f"above {BRIGHT_SHARE:.0%} of the image's typical value"
    votes, needed, what = {
        "intensity": (survey.bright, half, "away from the background of 1" if survey.on_ones() else bright),
        "signed": (survey.present, half, "neither 0 nor missing"),
        "lesions": (survey.bright, min(max(math.ceil(n / 10), 2), LESION_SUBJECTS, n), "lesioned"),
    }[survey.content()]
    return Mask((votes >= needed).reshape(survey.shape, order="F"), f"{what} in at least {needed:,} of {n:,} subjects")


def _level(voxels: np.ndarray, size: float) -> tuple[float, bool]:
    """`Signal.level` and `Signal.binary` of voxels whose sizes sum to `size`."""
    above, n_above, n_other = _sum_above(voxels, np.float32(size / len(voxels) / 8))
    return above / max(n_above, 1), n_other == 0


def _departure_from_ones(volume: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The voxels less their background, and the level of that, if the image's border is flat and about 1."""
    if abs(volume[0, 0, 0] - 1) > NEAR_ONE:
        return None
    sides = [np.moveaxis(volume, axis, 0)[[0, -1]] for axis, length in enumerate(volume.shape) if length > 1]
    border = np.concatenate([side.ravel() for side in sides])
    background = np.median(border)
    departure = volume.ravel(order="F") - background
    level, _ = _level(departure, _clean_and_sum(departure)[0])
    is_flat = np.median(np.abs(border - background)) < QUIET_SHARE * level
    return (departure, level) if is_flat and abs(background - 1) <= NEAR_ONE else None


# Sums may be reordered, which lets them vectorise; full fastmath would assume that there is no NaN.
@compiled(fastmath={"reassoc", "nsz"})
def _clean_and_sum(voxels: np.ndarray) -> tuple[float, float]:
    size = negative = 0.0
    for i in range(len(voxels)):
        value = voxels[i] if abs(voxels[i]) < np.inf else np.float32(0)
        voxels[i] = value
        size += float(abs(value))
        negative -= float(min(value, np.float32(0)))
    return size, negative


@compiled(fastmath=True)
def _sum_above(voxels: np.ndarray, floor: np.float32) -> tuple[float, int, int]:
    """The sum and count of the sizes above `floor`, and the count of values other than 0 and 1."""
    total, n_above, n_other = 0.0, 0, 0
    for i in range(len(voxels)):
        size = abs(voxels[i])
        total += float(size if size > floor else np.float32(0))
        n_above += size > floor
        n_other += (size != 0) & (abs(voxels[i] - np.float32(1)) > np.float32(1e-4))
    return total, n_above, n_other


@compiled(fastmath=True)
def _accumulate(
    voxels: np.ndarray, scale: np.float32, total: np.ndarray, scaled_total: np.ndarray, present: np.ndarray
) -> None:
    for i in range(len(voxels)):
        value = voxels[i]
        total[i] += value
        scaled_total[i] += value * scale
        present[i] += value != 0


@compiled(fastmath=True)
def _vote(voxels: np.ndarray, floor: np.float32, bright: np.ndarray) -> int:
    n_bright = 0
    for i in range(len(voxels)):
        is_bright = abs(voxels[i]) > floor
        bright[i] += is_bright
        n_bright += is_bright
    return n_bright
