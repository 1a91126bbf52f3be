"""A fitted study."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from smsma_viz.analysis import tables
from smsma_viz.analysis.ranges import Ranges
from smsma_viz.analysis.records import About, Details, Findings, People
from smsma_viz.analysis.roster import Roster
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.held_out import has_two_classes
from smsma_viz.evaluation.readout import Readout, side_scores
from smsma_viz.modalities.space import Space
from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import Settings
from smsma_viz.model.summary import Summary
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.study import Study

if TYPE_CHECKING:
    from nibabel import Nifti1Image

    from smsma_viz.analysis.prediction import Contributions

Component = int | str
"""A number from 1; or ``"diagnosis"`` or ``"outcome"`` for the components summed as they predict that."""

LAYERS = ("weights", "loadings", "stability")


@dataclass(frozen=True, eq=False)
class Live:
    """The data behind a result, which a loaded file lacks."""

    study: Study
    cohort: Cohort
    test_size: float
    fit: Fit

    @property
    def workspace(self) -> Workspace:
        return Workspace.of(self.cohort)

    @property
    def problem(self) -> Problem:
        return self.workspace.problem(self.test_size)

    @property
    def test_rows(self) -> np.ndarray:
        return np.setdiff1d(self.workspace.everyone.rows, self.problem.rows)

    @cached_property
    def ranges(self) -> Ranges | None:
        return Ranges.learn(self.fit.model, self.cohort, self.problem.rows)

    @cached_property
    def roster(self) -> Roster:
        return Roster.of(self.cohort, self.test_rows)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `fit`, `tune` and `load` return.

    Attributes
    ----------
    settings : Settings
    about : About
        Counts and names.
    summary : Summary
        Variance, BIC, thresholds and convergence, by block and component.
    findings : Findings
        The latest evaluation, permutation test, bootstraps and tuning.
    """

    settings: Settings
    about: About
    model: Model
    summary: Summary
    spaces: dict[str, Space]
    covariate_space: Adjustment | None
    people: People | None
    origin: Live | Details
    findings: Findings = field(default_factory=Findings)
    readouts: dict[str, Readout] = field(default_factory=dict)
    """By `subset_key`."""

    @property
    def n_components(self) -> int:
        """The number found, which is fewer than asked for where nothing was left to fit."""
        return self.model.n_components

    @property
    def notes(self) -> list[str]:
        """What did not converge, stopped early or was left undriven."""
        return self.summary.notes

    @property
    def components(self) -> pd.DataFrame:
        """The 2017 paper's Table 1. Its p-values are descriptive: the scores have seen the outcome."""
        return tables.component_table(self)

    @property
    def scores(self) -> pd.DataFrame:
        """Super scores by subject: ``x_1``, ..., ``y_1``, ... A test set is left out."""
        people = self.per_subject()
        return tables.score_table(people.scores, people.subjects)

    @property
    def nested_scores(self) -> pd.DataFrame:
        """By subject: ``x_1_1``, ``x_1_2``, ... for component 1's first and second nested score."""
        subjects, nested = self.per_subject().subjects, self.all_nested_scores()
        by_component = {
            f"{side}_{k + 1}": nested[side][:, k] for side in self.model.sides for k in range(self.n_components)
        }
        return tables.score_table(by_component, subjects)

    @property
    def summed_components(self) -> list[str]:
        """Which of ``"diagnosis"`` and ``"outcome"`` can stand for a component."""
        has = {"diagnosis": self.readout().diagnosis is not None, "outcome": self.model.outcome is not None}
        return [name for name, present in has.items() if present]

    @property
    def n_tried(self) -> int:
        """How many distinct settings have been fitted to this study since it was opened."""
        return self.origin.workspace.n_tried() if isinstance(self.origin, Live) else self.origin.n_tried

    @property
    def n_tried_with_test_set(self) -> int:
        """How many others saw subjects of this result's test set."""
        if isinstance(self.origin, Live):
            return self.origin.workspace.n_tried_with_test_set(self.settings, self.origin.test_size)
        return self.origin.n_tried_with_test_set

    def weights(self, block: str) -> pd.DataFrame:
        """A row per SNP, knot or column, with ``component_1``, ... and their sums ``diagnosis`` and ``outcome``."""
        return tables.feature_table(self, block, "weights")

    def loadings(self, block: str) -> pd.DataFrame:
        """As `weights`, but how far each feature moves with the score, whether or not it was selected."""
        return tables.feature_table(self, block, "loadings")

    def brain_map(self, block: str, component: Component = 1, layer: str = "weights") -> "Nifti1Image":
        """The composite function ``B w`` on the input grid.

        `layer` may also be ``"loadings"``, or ``"stability"`` after `stability`; those are means over nearby knots.
        """
        space = self.space(block, "images")
        return space.to_image(space.spread(self.feature_values(block, component, layer), layer != "weights"))

    def feature_values(self, block: str, component: Component, layer: str = "weights") -> np.ndarray:
        """One value per feature. Stability is the share of bootstraps that select it, with its usual sign."""
        self.space(block)
        if (layer, component) == ("stability", "any") and self.findings.selection:
            return self.findings.selection.in_any[block]
        fitted, mix = self.model.blocks[block], self.mix(component)
        summed = isinstance(component, str)
        if layer == "weights":
            return fitted.full(fitted.weights @ (mix * fitted.super_weights if summed else mix))
        if layer == "loadings":
            return self.all_loadings(block) @ mix
        if layer != "stability":
            raise InputError(unknown("layer", layer, LAYERS))
        if (selection := self.findings.selection) is None:
            raise InputError("This result has no bootstraps yet. Run `stability` on it first.")
        frequency = selection.in_any[block] if summed else selection.frequency[block] @ mix
        return frequency * np.where(selection.sign[block] @ mix < 0, -1, 1)

    def clusters(self, n_clusters: int = 2, side: str | None = None) -> pd.Series:
        """Ward clusters of the subjects, numbered from 1, on one side's standardised scores (Y's by default)."""
        return tables.clusters(self, n_clusters, side or self.model.main_side)

    def confounds(self) -> pd.DataFrame:
        """Each score against each covariate, global image mean and clinical column: r, or eta for categories."""
        return tables.confounds(self)

    def predict(self, study: Study, progress: Progress | None = None, *, reveal: bool = False) -> pd.DataFrame:
        """Score new people from whichever of the model's blocks they have.

        The model's test set is left out until `sv.reveal` has scored it, or unless `reveal` is set.

        Returns
        -------
        DataFrame
            By subject: scores, the ``probability`` of being a case and the predicted ``outcome``. Its ``attrs``
            hold the ``blocks`` used, ``counts`` such as absent SNPs, ``notes``, who was ``dropped`` and why, and
            who was ``refused`` and why: those far outside the training data, whose rows are NaN.
        """
        from smsma_viz.analysis.prediction import Scored

        return Scored.of(self, study, progress, reveal).table()

    def predict_features(self, study: Study, block: str, progress: Progress | None = None) -> np.ndarray:
        """One Y block's features, subjects x features, predicted from the study's X blocks as in RBF-sPLS.

        The rows have no IDs, so an unrevealed test set and those whom `predict` refuses keep their places, as NaN.
        """
        from smsma_viz.analysis.prediction import Scored

        scored = Scored.of(self, study, progress).accepted()
        predicted = np.full((len(scored.cohort.subjects), self.space(block).n_features), np.nan)
        predicted[scored.rows] = scored.features(block)
        return predicted

    def predict_image(self, study: Study, block: str, subject: str, progress: Progress | None = None) -> "Nifti1Image":
        """One person's `predict_features` as an image on the input grid, blurred by the basis."""
        from smsma_viz.analysis.prediction import Scored

        space, one = self.space(block, "images"), Scored.of(self, study, progress).only(subject)
        return space.to_image(space.smooth_image(one.features(block)[0]))

    def contributions(self, study: Study, subject: str, progress: Progress | None = None) -> "Contributions":
        """What each feature adds to one person's log odds."""
        from smsma_viz.analysis.prediction import Scored

        return Scored.of(self, study, progress).contributions(subject)

    def space(self, block: str, kind: str | None = None) -> Any:
        """What a block's features stand for."""
        if block not in (choices := self.blocks(kind)):
            raise InputError(unknown(f"block of {kind}" if kind else "block", block, choices))
        return self.spaces[block]

    def blocks(self, kind: str | None = None) -> list[str]:
        """The names of all blocks, or of the ``"images"``, ``"genotypes"`` or ``"columns"``."""
        return [name for name, space in self.spaces.items() if kind in (None, space.kind)]

    def all_loadings(self, block: str) -> np.ndarray:
        """Features x components."""
        return self.origin.fit.loadings(block) if isinstance(self.origin, Live) else self.origin.loadings[block]

    def all_nested_scores(self) -> dict[Any, np.ndarray]:
        """By side, subjects x components x n_nested."""
        return self.origin.fit.nested_scores() if isinstance(self.origin, Live) else self.origin.nested_scores

    def readout(self, names: list[str] | None = None) -> Readout:
        """The diagnosis and outcome models on the scores of these blocks of one side; by default, all of Y's."""
        names = names or self.model.names(self.model.main_side)
        if (key := self.subset_key(names)) not in self.readouts:
            fit = self.live("Scoring from this choice of blocks").fit
            diagnosis = fit.sample.diagnosis if has_two_classes(fit.sample.diagnosis) else None
            self.readouts[key] = Readout.learn(side_scores(self.model, fit.projections, names), diagnosis, fit.sample.z)
        return self.readouts[key]

    def subset_key(self, names: list[str]) -> str:
        return "".join("01"[name in names] for name in self.model.blocks)

    def unexamined(self) -> "Result":
        """The same fit, such that work done on either does not show in the other."""
        return replace(self, findings=replace(self.findings))

    def live(self, purpose: str) -> Live:
        if not isinstance(self.origin, Live):
            raise InputError(
                f"{purpose} needs the study's data, which a saved file does not hold. Fit the study again."
            )
        return self.origin

    def per_subject(self) -> People:
        if self.people is None:
            raise InputError("This result was saved without its per-subject scores.")
        return self.people

    def mix(self, component: Component) -> np.ndarray:
        """How much of each component goes in."""
        numbers = range(1, self.n_components + 1)
        if component in numbers:
            return np.eye(self.n_components)[int(component) - 1]
        if component not in self.summed_components:
            raise InputError(unknown("component", component, [*numbers, *self.summed_components]))
        readout = self.readout()
        return readout.diagnosis.slopes if component == "diagnosis" and readout.diagnosis else readout.outcome_slopes

    def __repr__(self) -> str:
        blocks = ", ".join(f"{name} ({space.n_features:,} features)" for name, space in self.spaces.items())
        return f"Result: {self.n_components} components, {self.about.n_subjects:,} subjects; {blocks}"

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in (repr(self), *self.notes))
        return lines + self.components.to_html(float_format="{:.3g}".format, na_rep="")


def check_result(result: object) -> None:
    if not isinstance(result, Result):
        raise InputError(
            f"Expected the Result of sv.fit, sv.tune or sv.load, not {type(result).__name__}. "
            "For matrices, use sv.fit(sv.Study(x=X, y=Y, outcome=z), ...), which takes the settings of sv.SMSMA."
        )
