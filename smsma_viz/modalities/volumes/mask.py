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


class Signal(NamedTuple):
    """One image in a few numbers."""

    level: float
    """The mean size of the voxels above an eighth of the overall mean size, as SPM's global; 0 for a blank image."""
    negative_share: float
    binary: bool
    n_bright: int


class Survey:
    """Running totals over images on one grid. Surveys of separate images merge.

    Parameters
    ----------
    shape : tuple of int
    n_images : int
        The most images that it will hold.
    levelled : bool
        Divide each image by its own level in the mean, for images whose scales are arbitrary.
    """

    def __init__(self, shape: tuple[int, ...], n_images: int, levelled: bool = False) -> None:
        self.shape, self.levelled = shape, levelled
        self.signals: list[Signal] = []
        self.total = np.zeros(math.prod(shape), np.float32)
        self.present = np.zeros(math.prod(shape), np.min_scalar_type(n_images))
        self.bright = np.zeros_like(self.present)

    def add(self, volume: np.ndarray) -> None:
        """Count a float32 volume, whose values that are not finite are set to 0 in place."""
        voxels = volume.ravel(order="F")
        size, negative = _clean_and_sum(voxels)
        above, n_above, n_other = _sum_above(voxels, np.float32(size / len(voxels) / 8))
        level = above / max(n_above, 1)
        scale = 1 / level if self.levelled and level else 1
        floor = np.float32(BRIGHT_SHARE * level)
        n_bright = _vote(voxels, floor, np.float32(scale), self.total, self.present, self.bright)
        self.signals.append(Signal(level, negative / size if size else 0, n_other == 0, n_bright))

    def merge(self, other: "Survey") -> None:
        self.signals += other.signals
        self.total += other.total
        self.present += other.present
        self.bright += other.bright

    def mean_image(self) -> np.ndarray:
        return (self.total / np.float32(len(self.signals))).reshape(self.shape, order="F")

    def content(self) -> Content:
        """What kind of images these are."""
        signals = [signal for signal in self.signals if signal.level]
        if all(signal.binary for signal in signals):
            return "lesions"
        if np.median([signal.negative_share for signal in signals]) > SIGNED_SHARE:
            return "signed"
        # Smoothed or probabilistic lesions are not binary, but they too lie in other places in other people.
        shared = self.bright[self.bright > len(signals) / 2].sum(dtype=np.int64)
        return "intensity" if shared >= sum(signal.n_bright for signal in signals) / 2 else "lesions"


@dataclass(frozen=True)
class Mask:
    """Voxels to analyse, and the rule that chose them in words fit to show."""

    voxels: np.ndarray
    rule: str


def automatic_mask(survey: Survey) -> Mask:
    """The voxels where enough subjects have signal, by a rule that suits the images' content."""
    n = len(survey.signals)
    half = math.ceil(n / 2)
    votes, needed, what = {
        "intensity": (survey.bright, half, f"above {BRIGHT_SHARE:.0%} of the image's typical value"),
        "signed": (survey.present, half, "neither 0 nor missing"),
        "lesions": (survey.bright, min(max(math.ceil(n / 10), 2), LESION_SUBJECTS, n), "lesioned"),
    }[survey.content()]
    return Mask((votes >= needed).reshape(survey.shape, order="F"), f"{what} in at least {needed:,} of {n:,} subjects")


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
def _vote(
    voxels: np.ndarray, floor: np.float32, scale: np.float32, total: np.ndarray, present: np.ndarray, bright: np.ndarray
) -> int:
    n_bright = 0
    for i in range(len(voxels)):
        value = voxels[i]
        total[i] += value * scale
        present[i] += value != 0
        bright[i] += abs(value) > floor
        n_bright += abs(value) > floor
    return n_bright
