"""A study as arrays, and the subjects of it that one fit learns from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.model.contrasts import with_further
from smsma_viz.model.design import Design
from smsma_viz.model.settings import Side
from smsma_viz.model.sites import HarmonisedBlock, Sites, learn_harmony
from smsma_viz.model.stores.store import ScaledBlock, Store

LEAST_SUBJECTS = 3


@dataclass(frozen=True, eq=False)
class Supervisor:
    """All that the solver knows of a target: values that pull on the scores."""

    values: np.ndarray

    def supervision(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows x items, and the weights that sum them into z, learned from these rows alone."""
        return self.values[rows].reshape(len(rows), -1), np.ones(1)

    def further_supervision(self, rows: np.ndarray) -> np.ndarray:
        """Rows x columns: what z alone cannot say, such as the other contrasts of several groups."""
        return np.zeros((len(rows), 0))


Supervising = TypeVar("Supervising", bound=Supervisor)


@dataclass(frozen=True, eq=False)
class Problem(Generic[Supervising]):
    """Everything is by stored subject. Only `rows` may be learned from; the others are set aside."""

    x: dict[str, Store]
    y: dict[str, Store]
    rows: np.ndarray
    covariates: np.ndarray
    """Subjects x covariates; it may have no columns."""
    targets: dict[str, Supervising] = field(default_factory=dict)
    """By name. The last gives z, and any may add further columns."""
    groups: np.ndarray | None = None
    """Codes of the people or families whose rows stay together; resampling follows their order, not the rows'."""
    pedigree: tuple[np.ndarray, np.ndarray] | None = None
    """The subjects, in order, of pedigrees so large that `groups` parts them, and their genetic relationship matrix."""
    usual: dict[str, int] = field(default_factory=dict)
    """By block: the number of features kept, unless the user or the data say otherwise."""
    overall: list[str] = field(default_factory=list)
    """The blocks whose overall measures are the last `covariates`: see `Design`."""
    lacking: dict[str, np.ndarray] = field(default_factory=dict)
    """For each block that some subjects lack: whether each does. All their values there are NaN."""
    sites: Sites | None = None
    tables: list[str] = field(default_factory=list)
    """The Y blocks whose variables are each predicted from X in cross-validation."""
    _whole: dict[bool, "Sample"] = field(default_factory=dict, init=False, repr=False)

    def side(self, side: Side) -> dict[str, Store]:
        return self.x if side == "x" else self.y

    @property
    def main_side(self) -> Side:
        """The side whose scores predict the targets."""
        return "y" if self.y else "x"

    def stores(self, names: Iterable[str]) -> dict[str, Store]:
        return {name: (self.x | self.y)[name] for name in names}

    def has(self, names: Iterable[str]) -> np.ndarray:
        """Stored subjects x these blocks."""
        nobody = np.zeros(len(self.covariates), bool)
        return ~np.array([self.lacking.get(name, nobody) for name in names], bool).reshape(-1, len(nobody)).T

    def kinds_of_row(self) -> np.ndarray:
        """Rows x columns: the blocks lacked, then the covariates. Shuffles stay within those that take two values."""
        return np.column_stack([*self.lacking.values(), self.covariates])[self.rows]

    def whole(self, scale: bool) -> "Sample":
        """The sample of all `rows`, kept so that a refit starts from its scales and Gram matrices."""
        if scale not in self._whole:
            self._whole[scale] = Sample(self, self.rows, scale)
        return self._whole[scale]


@dataclass(frozen=True)
class OutcomeScaler:
    """How the outcome is composed, adjusted and scaled."""

    item_weights: np.ndarray
    centre: float
    slopes: np.ndarray
    scale: float

    def apply(self, items: np.ndarray, design: np.ndarray) -> np.ndarray:
        return (items @ self.item_weights - self.centre - design @ self.slopes) / self.scale


class Sample:
    """All that is learned from the values of the training rows before the first component."""

    def __init__(self, problem: Problem, rows: np.ndarray, scale: bool) -> None:
        self.rows = rows = np.array(rows, np.intp)
        if len(rows) < LEAST_SUBJECTS:
            raise InputError(f"A fit needs at least {LEAST_SUBJECTS} subjects, but has {len(rows)}.")
        self.design = Design.learn(problem.covariates[rows], problem.overall)
        if len(rows) - self.design.rank < LEAST_SUBJECTS:
            raise InputError(
                f"{self.design.rank} covariate columns leave nothing to fit in {len(rows)} subjects. Use fewer.",
                "clinical.covariates",
            )
        columns = self.design.columns(problem.covariates)
        self.nuisance = np.vstack([np.full(len(rows), len(rows) ** -0.5), columns[rows].T])
        """The intercept and covariates as orthonormal rows."""

        def scaled(name: str, store: Store) -> ScaledBlock:
            if not problem.sites or name not in problem.sites.blocks:
                return store.scaled(rows, columns, scale)
            indicators = problem.covariates[np.ix_(rows, problem.sites.columns)]
            groups = rows if problem.groups is None else problem.groups[rows]
            harmony = learn_harmony(store, rows, columns * self.design.is_covariate, indicators, groups)
            return HarmonisedBlock(store, rows, columns, scale, harmony)

        self.x = {name: scaled(name, store) for name, store in problem.x.items()}
        self.y = {name: scaled(name, store) for name, store in problem.y.items()}
        self.columns, self.targets = columns, problem.targets
        """The design and the targets of every stored subject."""
        self.outcome_scaler: OutcomeScaler | None = None
        self.z = np.zeros(len(rows))
        self.contrasts = self.z[:, None]
        """Rows x columns, orthogonal and equally long: all that supervises the fit. The first is z."""
        if self.targets:
            supervisor = list(self.targets.values())[-1]
            items, weights = supervisor.supervision(rows)
            self.outcome_scaler = self._learn_outcome(items, weights, columns[rows] * self.design.is_covariate, scale)
            self.z = np.nan_to_num(self.outcome_scaler.apply(items, columns[rows]))
            overall = columns[rows][:, ~self.design.is_covariate]
            self.z -= overall @ (overall.T @ self.z)
            further = np.hstack([each.further_supervision(rows) for each in self.targets.values()])
            self.contrasts = with_further(self.z, further, self.nuisance)

    def side(self, side: Side) -> dict[str, ScaledBlock]:
        return self.x if side == "x" else self.y

    def _learn_outcome(self, items: np.ndarray, weights: np.ndarray, columns: np.ndarray, scale: bool) -> OutcomeScaler:
        outcome = Store((items @ weights)[None], "outcome").scaled(np.arange(len(items)), columns, scale)
        inverse_scale = outcome.inverse_scale[0]
        return OutcomeScaler(
            weights, float(outcome.centre[0]), outcome.slopes[0], float(1 / inverse_scale) if inverse_scale else np.inf
        )
