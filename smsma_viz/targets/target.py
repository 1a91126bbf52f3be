"""What a kind of outcome provides: a `Target`, the `Readout` that it learns, and the `Metrics` that judge it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Self

import numpy as np

from smsma_viz.core.records import Record
from smsma_viz.model.problem import OutcomeScaler, Supervisor
from smsma_viz.targets.intervals import Estimate

AGAINST = " against "


@dataclass(frozen=True)
class Leaning:
    """What one person's contributions add up to: ``baseline + scores @ slopes``."""

    baseline: float
    slopes: np.ndarray
    quantity: str
    """Such as ``Log odds of AD``."""
    toward: str
    away: str
    """What a positive and a negative contribution speak for."""


@dataclass(frozen=True)
class Saved(ABC):
    kind: ClassVar[str]

    def to_record(self) -> Record:
        return {"kind": self.kind, **asdict(self)}

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record) -> Self:
        """Raises `KeyError`, `TypeError` or `ValueError` if the record is damaged."""


def array_in(record: Record, key: str, *shape: int) -> np.ndarray:
    """A record's array of numbers, of this shape; -1 stands for any length."""
    array = record[key]
    is_sound = isinstance(array, np.ndarray) and array.dtype.kind in "fiu" and array.ndim == len(shape)
    if not is_sound or any(wanted not in (-1, length) for wanted, length in zip(shape, array.shape, strict=True)):
        raise ValueError(f"its {key} do not fit the rest.")
    return array


def names_in(record: Record, key: str) -> list[str]:
    """A record's list of two or more different names."""
    names = record[key]
    if not (
        isinstance(names, list) and all(isinstance(each, str) for each in names) and 2 <= len(set(names)) == len(names)
    ):
        raise ValueError(f"its {key} are not a list of names.")
    return names


@dataclass(frozen=True)
class Readout(Saved):
    """From one side's scores to a target. It holds no value of any one subject."""

    name: str
    """What is predicted, such as ``AD against CN``."""
    method: ClassVar[str] = ""
    """Its sentence in the methods text."""

    @property
    @abstractmethod
    def slopes(self) -> np.ndarray:
        """By component, on the scores' own scale; components x columns where there are several linear predictors."""

    @abstractmethod
    def columns(self, scores: np.ndarray, scaler: OutcomeScaler, design: np.ndarray) -> dict[str, np.ndarray]:
        """What `predict` returns for these subjects."""

    def linear(self, scores: np.ndarray) -> np.ndarray:
        """The linear predictor, such as the log odds."""
        return scores @ self.slopes

    def shifted(self, offset: np.ndarray | float) -> Self:
        """With this added to its linear predictor. A kind whose `Target.prior` is always 0 has no need to."""
        return self

    def maps(self, target: str) -> dict[str, np.ndarray]:
        """By the name of each map: how much of each component goes into it."""
        return {target: self.slopes}

    def map_named(self, name: str) -> np.ndarray | None:
        """A map that it can give but does not list."""
        return None

    def leaning(self, scores: np.ndarray) -> Leaning | None:
        """For one person's scores: the quantity to explain, if there is one."""
        return None

    def component_columns(self) -> dict[str, np.ndarray]:
        """Its part of the component table."""
        return {}

    @property
    def holds(self) -> np.ndarray:
        """By component: whether it has a part in the prediction."""
        return np.count_nonzero(self.slopes.reshape(len(self.slopes), -1), axis=1) > 0

    @property
    def phrase(self) -> str:
        """What follows "predict" in the verdict."""
        return self.name

    @property
    def title(self) -> str:
        """Of the chart of its metrics."""
        return f"Predicting {self.name}"


@dataclass(frozen=True)
class Metrics(Saved):
    """How well one side or baseline predicts a target in held-out subjects, with no row for any one of them."""

    estimate: Estimate
    label: ClassVar[str]
    """The estimate's name in a sentence; in lower case, its column of ``evaluation.table``."""
    heading: ClassVar[str]
    """Its name over a column or along an axis."""
    chance: ClassVar[float]
    chart: ClassVar[str] = "intervals"
    """A key of ``views.performance.CHARTS``."""

    def coarse(self, least: int, n_subjects: int) -> Self | None:
        """With every step or bin resting on `least` rows or more; None if there are too few."""
        return self

    def __str__(self) -> str:
        return f"{self.label} {self.estimate}"


@dataclass(frozen=True, eq=False)
class Target(Supervisor, ABC):
    """One thing to predict, with a row of `values` for each subject.

    A study's first target is its headline, and its last supervises the fit.
    """

    name: str = ""
    readout: ClassVar[type[Readout]]
    metrics: ClassVar[type[Metrics]]
    criterion: ClassVar[tuple[str, str]]
    """The name and the label of the tuning criterion that maximises `statistic`."""
    needs: ClassVar[str]
    """What `is_enough` asks for, in words."""
    is_adjusted: ClassVar[bool] = False
    """Whether `adjusted` removes the covariates, which then make no baseline."""

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def adjusted(self, scaler: OutcomeScaler, design: np.ndarray) -> Self:
        """As a fit with this scaler sees it. Readouts are learned from that, and judged against it."""
        return self

    @property
    def listed_groups(self) -> dict[str, int]:
        """If `values` are codes of groups: each group's code by its name, in the order in which they are listed."""
        return {}

    def counts(self) -> dict[str, int]:
        """How many rows there are of each sort, such as each group, by what follows the number in a sentence."""
        return {name: int((self.values == code).sum()) for name, code in self.listed_groups.items()}

    def comparisons(self, name: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        """What single features are tested against, by name: a value per row, or NaN to leave the row out."""
        items, weights = self.supervision(rows)
        return {name: items @ weights}

    def coded_as(self, readout: Readout, level_key: Callable[[str], str]) -> Self:
        """A second cohort's target, in the codes of the study that this readout comes from.

        `level_key` gives what the spellings of one group share.
        """
        return self

    def strata(self) -> np.ndarray:
        """For each row, a number that folds are balanced on."""
        return np.zeros(len(self.values))

    def is_lacking(self) -> np.ndarray:
        """For each row: whether it has no value and must be left out. Groups pass over such rows themselves."""
        if self.listed_groups:
            return np.zeros(len(self.values), bool)
        return np.isnan(self.values).any(axis=tuple(range(1, self.values.ndim)))

    def is_enough(self) -> bool:
        """Whether these rows can teach a readout, or judge one."""
        return True

    def is_predicted_by(self, readout: Readout, scaler: OutcomeScaler) -> bool:
        """Whether another study's readout predicts the same thing."""
        return isinstance(readout, self.readout)

    def prior(self) -> np.ndarray | float:
        """The linear predictor of a readout that knows nothing."""
        return 0.0

    def evidence(self, readout: Readout, predictors: np.ndarray) -> np.ndarray:
        """The linear predictor less the `prior` of these training rows, which would differ between folds."""
        linear = readout.linear(predictors)
        return linear - self.prior() if readout.slopes.any() else np.zeros_like(linear)

    def rebased(self, readout: Readout, prior: np.ndarray | float) -> Readout:
        """A readout that these rows taught, with the same `evidence` added to another `prior`."""
        own = self.prior() if readout.slopes.any() else readout.linear(np.zeros(len(readout.slopes)))
        return readout.shifted(prior - own)

    def adopted(self, readout: Readout, teachers: Self, linear: np.ndarray) -> Readout:
        """A readout that some of these rows taught, at the base rate of all, whose `linear` predictor is given."""
        return teachers.rebased(readout, self.prior())

    @abstractmethod
    def learn(self, predictors: np.ndarray) -> Readout:
        """From a few predictors that have not seen this target: rows x predictors."""

    @abstractmethod
    def calibrated(self, scores: np.ndarray, slopes: np.ndarray, held_out: np.ndarray) -> Readout:
        """The readout of ``scores @ slopes``, which predicts the `working_response`, rows x columns.

        The training scores have seen the target, so its scale is learned from the `held_out` predictions.
        """

    @abstractmethod
    def working_response(self) -> np.ndarray:
        """Centred values whose least-squares prediction stands for `evidence`."""

    def statistic(self, linear: np.ndarray) -> float:
        """How good these predictions are: larger is better, and NaN if these rows cannot tell."""
        return self.statistics(linear, np.ones((1, len(linear))))[0]

    @abstractmethod
    def statistics(self, linear: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The `statistic` under each row of `counts`, which is draws x rows."""

    @abstractmethod
    def measure(self, linear: np.ndarray, actual: np.ndarray, groups: np.ndarray, cross_validated: bool) -> Metrics:
        """From held-out predictions and `adjusted` values, each repeats x rows."""

    @abstractmethod
    def too_few(self, people: np.ndarray) -> str | None:
        """Why a model of these rows, which are of these `people`, would describe a small group."""
