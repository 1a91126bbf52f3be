"""How far each subject's values lie from the others'."""

from collections.abc import Callable

import numpy as np

from smsma_viz.core.records import Record

FEWEST_TO_COMPARE = 5
UNLIKENESS_RATIO = 3.0
SIGNED_UNLIKENESS = 0.3
SCALE_RATIO = 2.0
ROBUST_DEVIATIONS, DEVIATION_PER_MAD = 4, 1.4826


def likeness(values_of: Callable[[int], np.ndarray], n_subjects: int) -> np.ndarray:
    """Each subject's correlation with the average pattern of the others; 0 where either is flat."""

    def pattern(subject: int) -> np.ndarray:
        local = values_of(subject).astype(float)
        centred = local - local.mean()
        size = np.linalg.norm(centred)
        return centred / size if size > 1e-5 * np.linalg.norm(local) else np.zeros_like(local)

    total = sum(map(pattern, range(n_subjects)))
    correlations = np.zeros(n_subjects)
    for subject in range(n_subjects):
        own = pattern(subject)
        others = total - own
        correlations[subject] = own @ others / max(float(np.linalg.norm(others)), 1e-9)
    return correlations


def quality_of(values: np.ndarray) -> Record:
    """`Reduced.quality`, from features x subjects that have no gaps."""
    similarity = likeness(lambda subject: values[:, subject], values.shape[1])
    return {"similarity": similarity, "global_mean": values.mean(axis=0, dtype=float)}


def outliers(quality: Record, is_signed: bool = False, has_units: bool = True) -> np.ndarray:
    """The places of the subjects who are far from the rest, both for this cohort's spread and by a plain ratio."""
    similarity = quality["similarity"]
    if len(similarity) < FEWEST_TO_COMPARE:
        return np.empty(0, int)
    odd = _far_above(np.log(np.maximum(1 - similarity, 1e-6)), np.log(UNLIKENESS_RATIO))
    if is_signed:
        # Contrasts are so noisy that even a wrong image is not three times as unlike the rest.
        odd |= _far_above(-similarity, SIGNED_UNLIKENESS)
    elif has_units:
        scale = np.log(np.maximum(np.abs(quality["global_mean"]), 1e-30))
        odd |= _far_above(scale, np.log(SCALE_RATIO)) | _far_above(-scale, np.log(SCALE_RATIO))
    return np.flatnonzero(odd)


def _far_above(values: np.ndarray, least: float) -> np.ndarray:
    excess = values - np.median(values)
    return excess > max(ROBUST_DEVIATIONS * DEVIATION_PER_MAD * np.median(np.abs(excess)), least)
