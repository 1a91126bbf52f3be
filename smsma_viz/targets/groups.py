"""Three or more groups, ordered or not: multinomial regression, judged by each group's ROC curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp

from smsma_viz.core.privacy import LEAST_GROUP, is_small
from smsma_viz.core.records import Record
from smsma_viz.model.fit import ratio
from smsma_viz.targets.binary import LEAST_PER_CLASS
from smsma_viz.targets.intervals import Estimate, bootstrap_draws, estimate_share
from smsma_viz.targets.logistic import inverse_sd
from smsma_viz.targets.multinomial import Multinomial, fit_multinomial, pairs
from smsma_viz.targets.roc import Curve, auc, roc_curve
from smsma_viz.targets.target import Metrics, Readout, Target, array_in, names_in


@dataclass(frozen=True)
class GroupCurves(Metrics):
    """The estimate is the mean of each group's AUC against the rest."""

    kind, label, heading, chance, chart = "groups", "AUC", "mean AUC", 0.5, "groups"

    groups: list[str]
    curves: dict[str, Curve]
    """By group, against the rest. A group that nobody here is in has none."""
    counts: np.ndarray
    """True x likeliest group; with repeated folds, means."""

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    def coarse(self, least: int, n_subjects: int) -> Self | None:
        sizes = self.counts.sum(axis=1).round()
        if ((sizes > 0) & (sizes < least)).any():
            return None
        curves = {name: curve.coarse(least, n_subjects) for name, curve in self.curves.items()}
        return replace(self, curves={name: curve for name, curve in curves.items() if curve})

    def to_record(self) -> Record:
        return super().to_record() | {"curves": [each.to_record() | {"of": name} for name, each in self.curves.items()]}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        groups = names_in(record, "groups")
        curves = {groups[groups.index(each["of"])]: Curve.from_record(each) for each in record["curves"]}
        counts = array_in(record, "counts", len(groups), len(groups))
        return cls(Estimate.from_record(record["estimate"]), groups, curves, counts)

    def __str__(self) -> str:
        return f"mean AUC {self.estimate}, with {self.accuracy:.0%} put in the right group"


@dataclass(frozen=True, eq=False)
class Groups(Target):
    """`values` are places in `levels`, and NaN for a subject who is fitted but in no group.

    The order of the levels sets only the signs and names of the contrasts: a fit finds any trend for itself.
    """

    readout, metrics, criterion = Multinomial, GroupCurves, ("mean_auc", "Held-out mean AUC")
    needs = f"a diagnosis with at least {LEAST_PER_CLASS} people in each of two of the model's groups"

    levels: tuple[str, ...] = ()

    @property
    def listed_groups(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.levels)}

    def in_words(self) -> str:
        sizes = ", ".join(f"{name} ({count:,})" for name, count in self.counts().items())
        n_others = np.isnan(self.values).sum()
        others = f"; {n_others:,} in none, fitted but left out of the ROC" if n_others else ""
        return f"Diagnosis: {len(self.levels)} groups of {self.name}: {sizes}{others}."

    @property
    def members(self) -> np.ndarray:
        """Rows x groups: 1 or 0."""
        return (self.values[:, None] == np.arange(len(self.levels))).astype(float)

    def further_supervision(self, rows: np.ndarray) -> np.ndarray:
        return self.take(rows).working_response()

    def comparisons(self, name: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        codes = self.values[rows]
        return {
            pair: np.select([codes == one, codes == other], [1.0, 0.0], np.nan)
            for pair, (one, other) in pairs(self.levels).items()
        }

    def coded_as(self, readout: Readout, level_key: Callable[[str], str]) -> Self:
        return self.with_levels(readout.groups, level_key) if isinstance(readout, Multinomial) else self

    def with_levels(self, levels: list[str], level_key: Callable[[str], str]) -> Self:
        """Whoever is in none of these is then in no group."""
        places = {level_key(name): place for place, name in enumerate(levels)}
        codes = np.array([*(places.get(level_key(name), np.nan) for name in self.levels), np.nan])
        return replace(self, values=codes[self.strata().astype(int)], levels=tuple(levels))

    def strata(self) -> np.ndarray:
        return np.nan_to_num(self.values, nan=len(self.levels))

    def is_enough(self) -> bool:
        return bool((self.members.sum(axis=0) >= LEAST_PER_CLASS).sum() >= 2)

    def prior(self) -> np.ndarray:
        logs = np.log(np.maximum(self.members.sum(axis=0), 0.5))
        return logs - logs.mean()

    def learn(self, predictors: np.ndarray) -> Multinomial:
        found = fit_multinomial(predictors, self.members, inverse_sd(predictors))
        return Multinomial(self.name, list(self.levels), *found)

    def calibrated(self, scores: np.ndarray, slopes: np.ndarray, held_out: np.ndarray) -> Multinomial:
        # One scale for all columns, so that a contrast which is barely predicted is not blown up to match the rest.
        intercepts, mixing = fit_multinomial(held_out, self.members, ratio(np.ones(1), held_out.std()))
        return Multinomial(self.name, list(self.levels), intercepts, slopes @ mixing)

    def working_response(self) -> np.ndarray:
        members = self.members
        known = members.any(axis=1, keepdims=True)
        return len(self.levels) * (members - members.sum(axis=0) / max(known.sum(), 1)) * known

    def statistics(self, linear: np.ndarray, counts: np.ndarray) -> np.ndarray:
        members, known = self.members, ~np.isnan(self.values)
        areas = np.ma.masked_invalid(
            [
                auc(_log_odds(linear[known], group), members[known, group], counts[:, known])
                for group in np.flatnonzero(members.any(axis=0)).tolist()
            ]
        )
        return areas.reshape(-1, len(counts)).mean(axis=0).filled(np.nan)

    def measure(self, linear: np.ndarray, actual: np.ndarray, groups: np.ndarray, cross_validated: bool) -> GroupCurves:
        members, known, draws = self.members, ~np.isnan(self.values), bootstrap_draws(groups)
        curves = {
            name: roc_curve(_log_odds(linear, place), np.where(known, inside, np.nan), groups, cross_validated)
            for place, (name, inside) in enumerate(zip(self.levels, members.T, strict=True))
            if inside.any()
        }
        areas = np.mean([self.statistics(each, draws) for each in linear], axis=0)
        called = np.eye(len(self.levels))[linear.argmax(axis=-1)].mean(axis=0)
        estimate = estimate_share(areas, groups[known], cross_validated)
        return GroupCurves(estimate, list(self.levels), curves, members.T @ called)

    def too_few(self, people: np.ndarray) -> str | None:
        if any(is_small(people[inside > 0]) for inside in self.members.T):
            return f"one of its groups is fewer than {LEAST_GROUP} people"
        return None


def _log_odds(linear: np.ndarray, group: int) -> np.ndarray:
    """Of one group against the rest."""
    return linear[..., group] - logsumexp(np.delete(linear, group, axis=-1), axis=-1)
