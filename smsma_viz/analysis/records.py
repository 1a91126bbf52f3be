"""What a result knows beside its model."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.analysis.ranges import Ranges
from smsma_viz.analysis.roster import Roster
from smsma_viz.core.errors import InputError
from smsma_viz.evaluation.baselines import OVERALL
from smsma_viz.evaluation.combination import SidePredictor
from smsma_viz.evaluation.held_out import Performance
from smsma_viz.evaluation.ladder import Ladder
from smsma_viz.evaluation.variables import Accuracy
from smsma_viz.model.fitted import Model
from smsma_viz.study.cohort import Confounding
from smsma_viz.targets.groups import GroupCurves
from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.target import Metrics, Readout

BASELINES = {
    "covariates": "Covariates alone",
    OVERALL: "Lesion volume alone",
    "unsupervised": "No supervision (mu = 0)",
    "ridge": "Ridge regression",
}


@dataclass(frozen=True)
class About:
    """The study in counts and names, with no value of any one subject."""

    title: str
    synthetic: bool
    n_subjects: int
    n_groups: int
    n_set_aside: int
    n_cases: int
    n_controls: int
    outcome_name: str
    case_name: str
    control_name: str
    covariates: list[str]
    counts: dict[str, dict[str, int]]
    """By block: what was read, removed and kept."""
    n_left_out: int
    candidate_genes: list[str] | None
    confounding: Confounding = field(default_factory=Confounding)
    is_judged: bool = True
    """False for a file of version 1, whose readouts believed the training scores, and whose X used the sums of Y."""
    groups: dict[str, int] = field(default_factory=dict)
    """Each group's code in `People.diagnosis`, by its name."""
    sizes: dict[str, int] = field(default_factory=dict)
    """How many are in each group, had the event, or were censored."""
    n_people: int | None = None
    """Set where some of the subjects are visits of one person."""

    @property
    def unit(self) -> str:
        """What follows `n_subjects` in a sentence."""
        rows = f"visits of {self.n_people:,} people" if self.n_people else "subjects"
        return f"{rows} in {self.n_groups:,} groups" if self.n_groups < (self.n_people or self.n_subjects) else rows


@dataclass(frozen=True)
class People:
    """The values of single subjects."""

    subjects: list[str]
    scores: dict[str, np.ndarray]
    """By side, subjects x components."""
    diagnosis: np.ndarray | None
    outcome: np.ndarray | None
    """Adjusted and scaled, as the fit saw it."""
    lacking: dict[str, np.ndarray] = field(default_factory=dict)
    """By side: whether each has none of its blocks, and so has scores of 0."""

    @property
    def known_scores(self) -> dict[str, np.ndarray]:
        """With NaN for those who lack the side."""
        return self.scores | {
            side: np.where(each[:, None], np.nan, self.scores[side]) for side, each in self.lacking.items()
        }


@dataclass(frozen=True)
class Protocol:
    """Who was held out, and how often."""

    n_folds: int = 10
    repeats: int = 1
    by: str | None = None
    seed: int = 0
    tuned: bool = False
    picked: bool = False
    """Whether the fit follows a locus that was picked with all subjects, and not again in each fold."""

    def __str__(self) -> str:
        folds = f"{self.n_folds}-fold cross-validation" if self.by is None else f"leaving out each {self.by} in turn"
        repeats = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        how = folds + repeats + (", tuned in each fold" if self.tuned else "")
        return f"optimistic {how} (a locus was picked with all subjects)" if self.picked else how


@dataclass(frozen=True)
class HeldOut:
    """The predictions of single subjects, from the first repeat of the folds."""

    subjects: list[str]
    columns: dict[str, list]


@dataclass(frozen=True)
class Subgroup:
    """The first target's held-out measure among those who have one `level` of a clinical `column`."""

    target: str
    column: str
    level: str
    n_subjects: int
    estimate: Estimate


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Performance on subjects whom the model never saw. The dicts are by side.

    Attributes
    ----------
    protocol : Protocol or None
        None for a test set or a second cohort.
    model, baselines : Performance
        ROC curves, intervals and correlations by component.
    q2 : ndarray or None
        Cumulative Q2 by number of components, under regression deflation.
    blocks : dict
        For a second cohort, the blocks that each side was scored from.
    notes : list of str
        For a second cohort, who and what was left out.
    """

    protocol: Protocol | None
    n_subjects: int
    model: Performance
    baselines: Performance | None = None
    q2: np.ndarray | None = None
    blocks: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    ladder: Ladder | None = None
    held_out: HeldOut | None = None
    by_subgroup: list[Subgroup] = field(default_factory=list)
    by_variable: dict[str, Accuracy] = field(default_factory=dict)

    @property
    def auc(self) -> dict[str, float]:
        """Empty without a diagnosis. Of several groups, the mean of each one's AUC against the rest."""
        return {side: each.value for side, each in self._estimates("diagnosis").items()}

    @property
    def auc_interval(self) -> dict[str, tuple[float, float]]:
        """95% intervals, from bootstraps of the held-out people or families."""
        return {side: (each.low, each.high) for side, each in self._estimates("diagnosis").items()}

    @property
    def concordance(self) -> dict[str, float]:
        """Harrell's, of the risk with the time to the event. Empty without one."""
        return {side: each.value for side, each in self._estimates("risk").items()}

    @property
    def confusion(self) -> dict[str, pd.DataFrame]:
        """For three or more groups: how many of each true group (rows) were called each group (columns)."""
        return {
            side: pd.DataFrame(each.counts, pd.Index(each.groups, name="truth"), pd.Index(each.groups, name="called"))
            for side, each in self.model.metrics.get("diagnosis", {}).items()
            if isinstance(each, GroupCurves)
        }

    def _estimates(self, target: str) -> dict[str, Estimate]:
        return {side: each.estimate for side, each in self.model.metrics.get(target, {}).items()}

    @property
    def outcome_r(self) -> dict[str, float]:
        """The correlation of the predicted with the actual outcome."""
        return {side: estimate.value for side, estimate in self.model.outcome.items()}

    @property
    def table(self) -> pd.DataFrame:
        """A row per side, baseline and rung of the ladder: AUC and r, each with its interval, and any `blocks`."""
        estimates = [
            (target, name, metrics.estimate)
            for performance in filter(None, (self.model, self.baselines))
            for target, found in performance.metrics.items()
            for name, metrics in found.items()
        ]
        for target, found in self.ladder.rungs.items() if self.ladder else ():
            estimates += [(target, name, estimate) for name, estimate in found.items()]
        rows: dict[str, dict[str, float]] = {}
        for target, name, each in estimates:
            label = self.kind(target).label.lower()
            rows.setdefault(name, {}).update({label: each.value, f"{label}_low": each.low, f"{label}_high": each.high})
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("predictor")
        return table.assign(blocks=[" + ".join(self.blocks[side]) for side in rows]) if self.blocks else table

    @property
    def gains(self) -> pd.DataFrame:
        """Paired differences between rows of `table`, with 95% intervals, in the `subjects` who have what is added."""
        if self.ladder is None:
            raise InputError("Gains need an outcome and the baselines: use sv.evaluate(result, baselines=True).")
        rows = [
            (each.predictor, each.against, " + ".join(each.adds), self.kind(each.target).label.lower())
            + (*astuple(each.difference), each.n_subjects)
            for each in self.ladder.gains
        ]
        columns = ["predictor", "against", "adds", "measure", "difference", "low", "high", "subjects"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def subgroups(self) -> pd.DataFrame:
        """The main side's first measure within each sex and each site of 20 or more people, with 95% intervals."""
        rows = [
            (each.column, each.level, each.n_subjects, self.kind(each.target).label.lower(), *astuple(each.estimate))
            for each in self.by_subgroup
        ]
        return pd.DataFrame(rows, columns=["column", "level", "subjects", "measure", "value", "low", "high"])

    @property
    def variables(self) -> pd.DataFrame:
        """For each variable of a table in Y: the held-out r and Q2 of its prediction from X."""
        rows = [
            (block, *row)
            for block, each in self.by_variable.items()
            for row in zip(each.names, each.n_subjects.astype(int), each.r, each.q2, strict=True)
        ]
        return pd.DataFrame(rows, columns=["block", "variable", "subjects", "r", "q2"])

    @property
    def predictions(self) -> pd.DataFrame:
        """By subject: the fold, the actual values, and the columns of `predict` from the fit without that fold."""
        if self.held_out is None:
            raise InputError("Only a cross-validation that was saved with its scores holds single subjects.")
        return pd.DataFrame(self.held_out.columns, pd.Index(self.held_out.subjects, name="subject"))

    def kind(self, target: str) -> Metrics:
        """Any of this target's metrics, for their names."""
        return next(iter(self.model.metrics[target].values()))

    def __repr__(self) -> str:
        lines = [f"Evaluation of {self.n_subjects:,} subjects, {self.protocol or 'never fitted'}"]
        if not (table := self.table).empty:
            lines.append(str(table.round(3)))
        for name, values in (("r of X with Y", self.model.link if table.empty else None), ("Cumulative Q2", self.q2)):
            if values is not None and len(values):
                lines.append(f"{name}, by component: {', '.join(f'{value:.3f}' for value in values)}")
        return "\n".join([*lines, *self.notes])


@dataclass(frozen=True)
class Details:
    """What takes the data to compute, so that a saved file carries it."""

    loadings: dict[str, np.ndarray]
    """By block, features x components."""
    nested_scores: dict[str, np.ndarray]
    """By side, subjects x components x n_nested."""
    readouts: dict[str, dict[str, Readout]]
    """By `subset_key`, then by target."""
    ranges: Ranges | None
    roster: Roster | None
    display: dict[str, Any] = field(default_factory=dict)
    """The study's own background and atlas, which no file holds."""
    patterns: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """By summed map, then by block: a value per feature."""
    combinations: dict[str, Mapping[str, SidePredictor]] = field(default_factory=dict)
    """By `subset_key`, then by target."""
    direct: Model | None = None
    """Each block's own prediction of the targets, which the combinations with the covariates take."""
