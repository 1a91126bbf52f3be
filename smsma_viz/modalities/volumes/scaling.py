"""Whether images have an arbitrary scale, as raw PET has, or a level that is the signal, as SUVR has."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from smsma_viz.core.errors import InputError, refuse
from smsma_viz.modalities.patterns import TISSUE_PREFIX
from smsma_viz.modalities.volumes.image_space import Normalisation
from smsma_viz.modalities.volumes.stream import Volume

Kind = Literal["calibrated", "amyloid", "raw", "unknown"]

# Standard deviations of the logarithms of the images' means.
NARROW_SPREAD = 0.05
WIDE_SPREAD = 0.15  # More than head size gives tissue maps, or than FDG SUVR has.
EXTREME_SPREAD = 0.4  # More than amyloid gives SUVR.
STRAY_RATIO, MOST_STRAY_SHARE = 5, 0.05
# Means over the mask.
HIGHEST_FRACTION = 1  # tissue, FA and diffusivity
HIGHEST_RATIO = 3  # SUVR and Jacobians
LOWEST_CENTILOID, HIGHEST_CENTILOID = 10, 300  # Blood flow and percentages lie here too.
NEGATIVE_SHARE = 0.01
# A region is steady if it gains less than this share of what the whole image gains.
STEADY_SLOPE = 0.4
STEADY_PERCENT = 2

PET_UNITS = r"suvrs?|centiloids?|dvr|bp(nd)?|cmrglc?u?"
AMYLOID = r"amyloid|abeta|av-?45|pib|fbb|fbp|fmm|florbeta(pir|ben)|flutemetamol"
EMISSION = r"pet|spect|fdg|suv|tau|av-?1451|ftp|flortaucipir|datscan|bqml"
MRI_MAPS = (
    r"gm|wm|csf|gr[ae]y|white|tissue|probseg|pve|vbm|fa|md|rd|adc|jac(obians?|det)?|jd|wj|tbm|r?cbf|reho|[fmz]alff"
    r"|(t1|t2|r1|r2)(star)?map|con|cope|beta|thickness"
)
WEIGHTED_MRI = r"t1w?|t2w?|flair|mprage"


class Scaling(NamedTuple):
    """What each image is divided by, and why, in words fit to show."""

    normalise: Normalisation
    reason: str


def named_kind(pattern: Path, scans: list[Volume]) -> Kind:
    """What most of the images are called, in their names, headers and nearest folders."""
    # Folders further up than the one that holds the whole set are named for the study, not for these images.
    n_varying = next((len(pattern.parts) - at for at, part in enumerate(pattern.parts) if re.search(r"[*{]", part)), 1)

    def kind(scan: Volume) -> Kind:
        name, *folders = (part.replace(scan.subject, " ") for part in scan.file.path.parts[::-1][: n_varying + 1])
        return _kind([f"{name} {scan.file.description}".lower(), *map(str.lower, folders)])

    return Counter(map(kind, scans)).most_common(1)[0][0]


def _kind(texts: list[str]) -> Kind:
    """The nearest text comes first."""

    def says(words: str, text: str) -> bool:
        return bool(re.search(f"(?<![a-z])(s?wr?|18f|11c)?({words})(?![a-z])", text))  # SPM prefixes its steps

    everything = " ".join(texts)
    if says(PET_UNITS, everything) or TISSUE_PREFIX.match(texts[0]):
        return "calibrated"
    for text in texts:
        if says(f"{AMYLOID}|{EMISSION}", text):
            return "amyloid" if says(AMYLOID, everything) else "raw"
        if says(MRI_MAPS, text):
            return "calibrated"
    return "raw" if says(WEIGHTED_MRI, everything) else "unknown"


def judge_scale(
    scans: list[Volume], values: np.ndarray, means: np.ndarray, negative_share: float, kind: Kind
) -> Scaling:
    """Decide from every image's features and mean, or raise an `InputError` that asks."""
    if np.median(means) <= 0 or (means.min() <= 0 and means.max() <= HIGHEST_CENTILOID):
        return Scaling(None, "as they are signed maps")
    spread, typical = _spread(means[means > 0], kind), np.median(means)
    if spread < NARROW_SPREAD:
        return Scaling(None, "as they share one scale")
    scaled_whole = not _has_steady_region(values, means)

    if kind == "calibrated":
        if typical <= HIGHEST_CENTILOID or spread < WIDE_SPREAD or not scaled_whole:
            return Scaling(None, "as they are named as maps whose level is the signal")
    elif typical <= HIGHEST_RATIO:
        fractions = kind == "unknown" and means.max() <= HIGHEST_FRACTION
        if spread < WIDE_SPREAD or (spread < EXTREME_SPREAD and (fractions or not scaled_whole)):
            return Scaling(None, "as their values are those of SUVR, tissue or similar maps")
    elif scaled_whole:
        like_centiloid = typical >= LOWEST_CENTILOID and means.max() <= HIGHEST_CENTILOID
        if like_centiloid:
            is_raw = kind == "raw" and negative_share < NEGATIVE_SHARE
        else:
            is_raw = kind != "unknown" or spread >= WIDE_SPREAD
        if is_raw:
            return Scaling("global", "as their scale is arbitrary")

    raise InputError(
        f"Cannot tell whether the scale of these images is arbitrary: their means run from {means.min():.4g} in "
        f"{scans[means.argmin()]} to {means.max():.4g} in {scans[means.argmax()]}. If it is, as in raw PET, set "
        'normalise = "global", or to the image of a reference region. If their level is the signal, as in SUVR, '
        "Centiloid, blood flow or tissue maps, set normalise = false."
    )


def _spread(means: np.ndarray, kind: Kind) -> float:
    """Unless the images are named as raw, a few far from the rest are faulty files, which `outliers` lists."""
    logs = np.log(means / np.median(means))
    stray = np.abs(logs) > np.log(STRAY_RATIO)
    if kind in ("calibrated", "unknown") and stray.mean() <= MOST_STRAY_SHARE:
        logs = logs[~stray]
    return float(logs.std())


def _has_steady_region(values: np.ndarray, means: np.ndarray) -> bool:
    """A dose raises every part of an image alike; in a ratio map, the reference region stays where it is."""
    relative = means / means.mean() - 1
    average = values.mean(axis=1)
    gains = values @ (relative / (relative @ relative)).astype(np.float32)
    slopes = gains[average > 0] / average[average > 0]
    return not len(slopes) or bool(np.percentile(slopes, STEADY_PERCENT) < STEADY_SLOPE)


def divide(scans: list[Volume], values: np.ndarray, reference_means: np.ndarray) -> None:
    """Divide each scan's features by its mean, in place."""
    refuse(
        [f"{scans[at]} has a mean of {reference_means[at]:.3g}." for at in np.flatnonzero(reference_means <= 0)],
        "Normalising needs a positive mean over the reference region. Check the image and the region.",
    )
    values /= reference_means.astype(np.float32)
