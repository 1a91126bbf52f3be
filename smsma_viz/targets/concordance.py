"""How well a held-out risk orders the times to an event."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smsma_viz.core.compiled import compiled
from smsma_viz.core.privacy import runs_of
from smsma_viz.core.records import Record
from smsma_viz.targets.follow_up import kaplan_meier, last_followed
from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.roc import auc
from smsma_viz.targets.target import Metrics, array_in

N_TIMES, N_CUTOFFS = 200, 100
COARSE_EVERY = 10  # times
THIRDS = ("Low", "Middle", "High")


@dataclass(frozen=True)
class Prognosis(Metrics):
    """Harrell's concordance, an ROC curve at each horizon, and a Kaplan-Meier curve for each third of the risk."""

    kind, label, heading, chance, chart = "survival", "concordance", "concordance", 0.5, "survival"

    unit: str
    horizons: np.ndarray
    areas: np.ndarray
    """By horizon: the AUC of those who have had the event against those who are still without it."""
    roc: np.ndarray
    """Horizons x cut-offs x (number called, 1 - specificity, sensitivity)."""
    times: np.ndarray
    at_risk: np.ndarray
    """Thirds x times: how many are still followed, and without the event."""
    event_free: np.ndarray
    """Thirds x times."""

    def coarse(self, least: int, n_subjects: int) -> Self | None:
        """At full detail, a step is one person's event, and gives its time."""
        if n_subjects < len(THIRDS) * least:
            return None
        at_risk, event_free = self.at_risk[:, ::COARSE_EVERY].copy(), self.event_free[:, ::COARSE_EVERY].copy()
        for followed, shares in zip(at_risk, event_free, strict=True):
            ends = _ends_of_runs(followed[0] - followed, least)
            followed[:], shares[:] = followed[ends], shares[ends]
        roc = np.array([curve[_ends_of_runs(curve[:, 0], least)] for curve in self.roc]).reshape(self.roc.shape)
        return replace(self, roc=roc, times=self.times[::COARSE_EVERY], at_risk=at_risk, event_free=event_free)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        horizons, times = array_in(record, "horizons", -1), array_in(record, "times", -1)
        if len(times) < 2:
            raise ValueError("a Kaplan-Meier curve lacks its times.")
        return cls(
            Estimate.from_record(record["estimate"]),
            str(record["unit"]),
            horizons,
            array_in(record, "areas", len(horizons)),
            array_in(record, "roc", len(horizons), -1, 3),
            times,
            *(array_in(record, key, len(THIRDS), len(times)) for key in ("at_risk", "event_free")),
        )


def _ends_of_runs(totals: np.ndarray, least: int) -> np.ndarray:
    """For a running total from 0: at each place, the last one so far that closes a run of `least`."""
    ends = np.zeros(len(totals), int)
    if totals[-1] >= least:
        closing = [run[-1] for run in runs_of(np.diff(totals, prepend=0), least)]
        ends[closing] = closing
    return np.maximum.accumulate(ends)


def concordance(risk: np.ndarray, time: np.ndarray, event: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Under each row of `counts` (draws x rows): the share of comparable pairs in which the riskier fails first.

    Tied risks count half. Someone censored at the time of an event has outlived it. NaN where no pair compares.
    """
    order = np.lexsort((event, -time))
    ranks = np.unique(risk, return_inverse=True)[1][order] + 1
    is_new = np.r_[True, (np.diff(time[order]) != 0) | (np.diff(event[order]) != 0)]
    found = np.zeros((len(counts), 2))
    starts, weights = np.r_[np.flatnonzero(is_new), len(order)], np.ascontiguousarray(counts[:, order], float)
    _count_pairs(ranks, event[order] > 0, starts, weights, np.zeros(len(order) + 1), found)
    with np.errstate(invalid="ignore"):
        return found[:, 0] / found[:, 1]


@compiled()
def _count_pairs(
    ranks: np.ndarray, event: np.ndarray, starts: np.ndarray, counts: np.ndarray, tree: np.ndarray, found: np.ndarray
) -> None:
    """Rows come latest first, in runs of ties. A Fenwick tree holds those who outlived the run, by rank of risk."""
    for draw in range(len(counts)):
        tree[:] = 0
        outlived = 0.0
        for run in range(len(starts) - 1):
            for row in range(starts[run], starts[run + 1]):
                if event[row]:
                    found[draw, 1] += counts[draw, row] * outlived
                    for place in (ranks[row] - 1, ranks[row]):  # the mean of "below" and "up to" halves the ties
                        while place > 0:
                            found[draw, 0] += counts[draw, row] * tree[place] / 2
                            place -= place & -place
            for row in range(starts[run], starts[run + 1]):
                outlived += counts[draw, row]
                place = ranks[row]
                while place < len(tree):
                    tree[place] += counts[draw, row]
                    place += place & -place


def roc_at(horizon: float, risk: np.ndarray, time: np.ndarray, event: np.ndarray) -> tuple[float, np.ndarray]:
    """The AUC and the curve, from repeats x rows. A case stands also for those like it who were censored."""
    uncensored = kaplan_meier(time, 1 - event, np.minimum(time, horizon), has_left=event)
    cases, controls = event * (time <= horizon) / uncensored, (time > horizon).astype(float)
    area = np.mean([auc(each, 1 - controls, (cases + controls)[None]) for each in risk])
    cutoffs = np.r_[np.inf, np.quantile(risk, np.linspace(1, 0, N_CUTOFFS), method="lower")]
    called = (risk >= cutoffs[:, None, None]).mean(axis=1)
    weights = np.column_stack([cases + controls > 0, controls / controls.sum(), cases / cases.sum()])
    return float(area), called @ weights


def by_thirds(risk: np.ndarray, time: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, and at each the number at risk and the share without the event. Equal risks stay in one third."""
    times = np.linspace(0, last_followed(time), N_TIMES + 1)
    low, high = np.quantile(risk, [1 / 3, 2 / 3])
    thirds = [risk < low, (risk >= low) & (risk <= high), risk > high]
    at_risk = [len(time[inside]) - np.searchsorted(np.sort(time[inside]), times, "right") for inside in thirds]
    event_free = np.array([kaplan_meier(time[inside], event[inside], times) for inside in thirds])
    followed = np.array(at_risk, float)
    followed[:, 0], event_free[:, 0] = np.sum(thirds, axis=1), 1  # before any event at time 0
    return times, followed, event_free
