"""Censored times: the Kaplan-Meier estimate, and the round times at which results are given."""

import numpy as np

from smsma_viz.core.errors import counted
from smsma_viz.core.privacy import LEAST_GROUP

YEARS = "years"
ROUND = np.array([1, 2, 3, 5])  # times a power of ten
ROUND_MONTHS = np.array([1, 3, 6])
ROUND_ENDS = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10])
MOST_HORIZONS = 3
FOLLOWED = 0.1  # the share of people that must be left for a curve to mean much


def kaplan_meier(time: np.ndarray, event: np.ndarray, at: np.ndarray, has_left: np.ndarray | None = None) -> np.ndarray:
    """The share without the event after each time in `at`. Those who `has_left` are not at risk at their own time."""
    times, place = np.unique(time, return_inverse=True)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1] - (0 if has_left is None else np.bincount(place, has_left))
    shares = np.cumprod(1 - np.bincount(place, event) / np.maximum(at_risk, 1))
    return np.r_[1, shares][np.searchsorted(times, at, "right")]


def last_followed(time: np.ndarray) -> float:
    """Roughly when few are left: a time with round fifths, and so nobody's own."""
    end = np.quantile(time, 1 - FOLLOWED) or 1.0
    ends = ROUND_ENDS * 10 ** np.floor(np.log10(end))
    return float(ends[np.abs(ends - end).argmin()])


def horizons(time: np.ndarray, event: np.ndarray, unit: str) -> np.ndarray:
    """The latest round times by which enough people have had the event, and past which enough are followed."""
    if not time.any():
        return np.zeros(0)
    power = np.floor(np.log10(time.max()))
    times = np.outer(10 ** np.arange(power - 2, power + 1), ROUND).ravel()
    if unit == YEARS:
        times = np.r_[ROUND_MONTHS / 12, times[times >= 1]]
    n_before, n_after = event @ (time[:, None] <= times), (time[:, None] > times).sum(axis=0)
    return times[(n_before >= LEAST_GROUP) & (n_after >= max(LEAST_GROUP, FOLLOWED * len(time)))][-MOST_HORIZONS:]


def span(time: float, unit: str) -> str:
    """Such as ``6 months`` and ``1 year``; only the number where the unit is not known."""
    if unit != YEARS:
        return f"{time:g}"
    return counted(round(12 * time), "month") if time < 1 else counted(round(time), "year")
