"""How far each subject's image lies from the others'."""

import numpy as np

from smsma_viz.modalities.volumes.basis import RadialBasis
from smsma_viz.modalities.volumes.mask import Content

FEWEST_TO_COMPARE = 5
UNLIKENESS_RATIO = 3.0
SCALE_RATIO = 2.0


def likeness(values: np.ndarray, basis: RadialBasis, mask: np.ndarray) -> np.ndarray:
    """Each subject's correlation with the average pattern of the others; 0 where either is flat."""
    # Features shrink toward the mask's edge in everyone alike; as local means they show the image instead.
    reach = basis.reduce(mask).astype(float)

    def pattern(subject: int) -> np.ndarray:
        local = values[:, subject] / reach
        centred = local - local.mean()
        size = np.linalg.norm(centred)
        return centred / size if size > 1e-5 * np.linalg.norm(local) else np.zeros_like(local)

    subjects = range(values.shape[1])
    total = sum(map(pattern, subjects))
    correlations = np.zeros(len(subjects))
    for subject in subjects:
        own = pattern(subject)
        others = total - own
        correlations[subject] = own @ others / max(float(np.linalg.norm(others)), 1e-9)
    return correlations


def outliers(similarity: np.ndarray, global_mean: np.ndarray, content: Content, normalised: bool) -> np.ndarray:
    """Whether each subject is far from the rest, both for this cohort's spread and by a plain ratio."""
    if content == "lesions" or len(similarity) < FEWEST_TO_COMPARE:
        return np.zeros(len(similarity), bool)
    odd = _far_above(np.log(np.maximum(1 - similarity, 1e-6)), np.log(UNLIKENESS_RATIO))
    if content == "signed":
        # Contrasts are so noisy that even a wrong image is not three times as unlike the rest.
        odd |= _far_above(-similarity, 0.3)
    elif not normalised:
        scale = np.log(np.maximum(np.abs(global_mean), 1e-30))
        odd |= _far_above(scale, np.log(SCALE_RATIO)) | _far_above(-scale, np.log(SCALE_RATIO))
    return odd


def _far_above(values: np.ndarray, least: float) -> np.ndarray:
    """More than four robust standard deviations, and more than `least`, above the median."""
    excess = values - np.median(values)
    return excess > max(4 * 1.4826 * np.median(np.abs(excess)), least)
