"""The time to an event, with censoring: Cox regression, judged by concordance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smsma_viz.core.privacy import LEAST_GROUP, is_small
from smsma_viz.targets.concordance import N_CUTOFFS, Prognosis, by_thirds, concordance, roc_at
from smsma_viz.targets.cox import Cox, RiskSets
from smsma_viz.targets.follow_up import horizons
from smsma_viz.targets.intervals import bootstrap_draws, estimate_share
from smsma_viz.targets.target import Readout, Target

LEAST_EVENTS = 3


@dataclass(frozen=True, eq=False)
class Survival(Target):
    """`values` are rows x 2: the time, and 1 if the event ended it or 0 if the follow-up did."""

    readout, metrics, criterion = Cox, Prognosis, ("concordance", "Held-out concordance")
    needs = f"a time to an event, with at least {LEAST_EVENTS} events that somebody outlives"

    unit: str = ""

    @property
    def time(self) -> np.ndarray:
        return self.values[:, 0]

    @property
    def event(self) -> np.ndarray:
        return self.values[:, 1]

    def counts(self) -> dict[str, int]:
        return {"with the event": int(self.event.sum()), "censored": int((1 - self.event).sum())}

    def in_words(self) -> str:
        sizes = ", ".join(f"{count:,} {name}" for name, count in self.counts().items())
        return f"Predicted: {self.name}, in {self.unit}; {sizes}."

    def supervision(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.further_supervision(rows), np.ones(1)

    def further_supervision(self, rows: np.ndarray) -> np.ndarray:
        """Also beside an outcome."""
        return self.take(rows).working_response()[:, None]

    def strata(self) -> np.ndarray:
        return self.event

    def is_enough(self) -> bool:
        last = self.time == self.time.max(initial=0)
        return bool((self.event.sum() if not self.event[last].all() else self.event[~last].sum()) >= LEAST_EVENTS)

    def learn(self, predictors: np.ndarray) -> Cox:
        sets = RiskSets(self.time, self.event)
        return self._with_baseline(sets, predictors, sets.fit(predictors))

    def calibrated(self, scores: np.ndarray, slopes: np.ndarray, held_out: np.ndarray) -> Cox:
        sets = RiskSets(self.time, self.event)
        scale = np.maximum(sets.fit(held_out), 0)
        return replace(self._with_baseline(sets, held_out, scale), intercept=0.0, coefficients=slopes @ scale)

    def adopted(self, readout: Readout, teachers: Self, linear: np.ndarray) -> Cox:
        assert isinstance(readout, Cox)
        times = horizons(self.time, self.event, self.unit)
        hazards = RiskSets(self.time, self.event).hazards(linear - linear.mean(), times)
        return replace(readout, intercept=0.0, horizons=times, hazards=hazards)

    def _with_baseline(self, sets: RiskSets, predictors: np.ndarray, slopes: np.ndarray) -> Cox:
        intercept, times = -float(predictors.mean(axis=0) @ slopes), horizons(self.time, self.event, self.unit)
        return Cox(self.name, intercept, slopes, self.unit, times, sets.hazards(intercept + predictors @ slopes, times))

    def working_response(self) -> np.ndarray:
        """Martingale residuals: a feature's product with them is its log-rank score, whoever is censored."""
        residuals = self.event - RiskSets(self.time, self.event).expected(np.zeros(len(self.values)))
        return residuals * len(residuals) / max(self.event.sum(), 1)

    def statistics(self, linear: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return concordance(linear, self.time, self.event, counts)

    def measure(self, linear: np.ndarray, actual: np.ndarray, groups: np.ndarray, cross_validated: bool) -> Prognosis:
        draws, times = bootstrap_draws(groups), horizons(self.time, self.event, self.unit)
        shares = np.mean([self.statistics(each, draws) for each in linear], axis=0)
        curves = [roc_at(horizon, linear, self.time, self.event) for horizon in times]
        return Prognosis(
            estimate_share(shares, groups, cross_validated),
            self.unit,
            times,
            np.array([area for area, _ in curves]),
            np.array([curve for _, curve in curves]).reshape(len(times), N_CUTOFFS + 1, 3),
            *by_thirds(linear.mean(axis=0), self.time, self.event),
        )

    def too_few(self, people: np.ndarray) -> str | None:
        return f"fewer than {LEAST_GROUP} people had the event" if is_small(people[self.event > 0]) else None
