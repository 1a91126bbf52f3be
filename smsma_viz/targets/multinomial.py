"""Multinomial logistic regression: a probability for each of several groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from smsma_viz.core.records import Record
from smsma_viz.model.problem import OutcomeScaler
from smsma_viz.targets.newton import INTERCEPT_PRECISION, PRIOR_SD, most_probable
from smsma_viz.targets.target import AGAINST, Leaning, Readout, array_in, names_in

THE_REST = "the rest"


@dataclass(frozen=True)
class Multinomial(Readout):
    """Its linear predictor has a column for each group, whose differences are log odds."""

    kind = "groups"
    method = (
        "Each component was led by the contrast of the groups that was clearest in what the earlier ones left. "
        "Probabilities came from multinomial logistic regression on that prediction's cross-fitted values, with a "
        f"weak normal prior (SD {PRIOR_SD}). The AUC is the mean of each group's against the rest."
    )

    groups: list[str]
    intercepts: np.ndarray
    coefficients: np.ndarray
    """Predictors x groups."""

    @property
    def slopes(self) -> np.ndarray:
        return self.coefficients

    @property
    def phrase(self) -> str:
        return f"{self.name} ({', '.join(self.groups)})"

    @property
    def title(self) -> str:
        return "ROC: each group against the rest"

    def linear(self, scores: np.ndarray) -> np.ndarray:
        return self.intercepts + scores @ self.coefficients

    def shifted(self, offset: np.ndarray | float) -> Self:
        return replace(self, intercepts=self.intercepts + offset)

    def columns(self, scores: np.ndarray, scaler: OutcomeScaler, design: np.ndarray) -> dict[str, np.ndarray]:
        shares = softmax(self.linear(scores), axis=1)
        by_group = {f"probability_{name}": column for name, column in zip(self.groups, shares.T, strict=True)}
        return by_group | {"predicted": np.array(self.groups, object)[shares.argmax(axis=1)]}

    def maps(self, target: str) -> dict[str, np.ndarray]:
        everyone = range(len(self.groups))
        found = {name: self.slopes[:, one] - self.slopes[:, other] for name, (one, other) in pairs(self.groups).items()}
        for one, name in enumerate(self.groups):
            found[f"{name}{AGAINST}{THE_REST}"] = self._contrast([one], [each for each in everyone if each != one])
        return found

    def map_named(self, name: str) -> np.ndarray | None:
        """Any other contrast, such as ``AD or MCI against CN``."""
        sides = [side.split(" or ") for side in name.split(AGAINST)]
        named = [group for side in sides for group in side]
        if len(sides) != 2 or len(set(named) & set(self.groups)) < len(named):
            return None
        return self._contrast(*([self.groups.index(group) for group in side] for side in sides))

    def _contrast(self, some: list[int], others: list[int]) -> np.ndarray:
        return self.slopes[:, some].mean(axis=1) - self.slopes[:, others].mean(axis=1)

    def leaning(self, scores: np.ndarray) -> Leaning:
        """The likeliest group against the next."""
        first, second = np.argsort(-self.linear(scores), kind="stable")[:2]
        baseline, names = self.intercepts[first] - self.intercepts[second], self.groups
        quantity = f"Log odds of {names[first]}{AGAINST}{names[second]}"
        return Leaning(float(baseline), self._contrast([first], [second]), quantity, names[first], names[second])

    @classmethod
    def from_record(cls, record: Record) -> Self:
        groups = names_in(record, "groups")
        arrays = array_in(record, "intercepts", len(groups)), array_in(record, "coefficients", -1, len(groups))
        return cls(str(record["name"]), groups, *arrays)


def pairs(groups: Sequence[str]) -> dict[str, tuple[int, int]]:
    """By name, each later group and an earlier one, the furthest apart first."""
    ordered = sorted(combinations(range(len(groups)), 2), key=lambda pair: pair[0] - pair[1])
    return {f"{groups[later]}{AGAINST}{groups[earlier]}": (later, earlier) for earlier, later in ordered}


def fit_multinomial(
    predictors: np.ndarray, members: np.ndarray, inverse_scale: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Intercepts, and predictors x groups. `members` is rows x groups, with a row of 0 for whoever is in none.

    The prior is on the coefficients of ``predictors * inverse_scale``.
    """
    centre, known, n_groups = predictors.mean(axis=0), members.any(axis=1), members.shape[1]
    terms = np.column_stack([np.ones(known.sum()), (predictors[known] - centre) * inverse_scale])
    members = members[known]

    def likelihood(flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        logs = log_softmax(terms @ flat.reshape(-1, n_groups), axis=1)
        shares = np.exp(logs)
        weighted = (terms[:, :, None] * shares[:, None]).reshape(len(terms), len(flat))
        own = (weighted.T @ terms).repeat(n_groups, axis=1) * np.tile(np.eye(n_groups), (terms.shape[1],) * 2)
        return (members * logs).sum(), (terms.T @ (members - shares)).ravel(), own - weighted.T @ weighted

    precision = np.r_[INTERCEPT_PRECISION, np.full(predictors.shape[1], PRIOR_SD**-2)].repeat(n_groups)
    found = most_probable(likelihood, precision).reshape(-1, n_groups)
    slopes = (found[1:].T * inverse_scale).T
    return found[0] - centre @ slopes, slopes
