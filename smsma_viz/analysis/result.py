"""A fitted study."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from smsma_viz.analysis import tables
from smsma_viz.analysis.prediction import Contributions, Scored
from smsma_viz.analysis.solution import Component, Solution
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.study.study import Study

if TYPE_CHECKING:
    from nibabel import Nifti1Image

__all__ = ["Component", "Result", "check_result"]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Solution):
    """What `fit`, `tune` and `load` return. The fit never changes; analyses of it only add to its `findings`.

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

    @property
    def components(self) -> pd.DataFrame:
        """The 2017 paper's Table 1. Its p-values are descriptive: the scores have seen the outcome."""
        return tables.component_table(self)

    @property
    def scores(self) -> pd.DataFrame:
        """Super scores by subject: ``x_1``, ..., ``y_1``, ... A test set is left out."""
        people = self.per_subject()
        return tables.score_table(people.known_scores, people.subjects)

    @property
    def nested_scores(self) -> pd.DataFrame:
        """By subject: ``x_1_1``, ``x_1_2``, ... for component 1's first and second nested score."""
        subjects, nested = self.per_subject().subjects, self.details.nested_scores
        by_component = {
            f"{side}_{k + 1}": nested[side][:, k] for side in self.model.sides for k in range(self.n_components)
        }
        return tables.score_table(by_component, subjects)

    def weights(self, block: str) -> pd.DataFrame:
        """A row per SNP, knot or column, with ``component_1``, ... and their sums ``diagnosis`` and ``outcome``."""
        return tables.feature_table(self, block, "weights")

    def loadings(self, block: str) -> pd.DataFrame:
        """As `weights`, but how far each feature moves with the score, whether or not it was selected.

        The sums are activation patterns: each feature's covariance with the predicted score, over its variance.
        """
        return tables.feature_table(self, block, "loadings")

    def brain_map(self, block: str, component: Component = 1, layer: str = "weights") -> Any:
        """The composite function ``B w`` on the input grid, or each region's or edge's weight.

        `layer` may also be ``"loadings"``, or ``"stability"`` after `stability`; those are means over nearby knots.

        Returns
        -------
        Nifti1Image, SurfaceImage or DataFrame
            For volumes and subcortical regions; for the cortex, as nilearn plots it; for a connectome.
        """
        if block not in (drawn := [name for name, space in self.spaces.items() if space.picture == "brain"]):
            raise InputError(unknown("block with a brain map", block, drawn))
        return self.spaces[block].brain_map(self.feature_values(block, component, layer), layer != "weights")

    def clusters(self, n_clusters: int = 2, side: str | None = None) -> pd.Series:
        """Ward clusters of the subjects, numbered from 1, on one side's standardised scores (Y's by default)."""
        return tables.clusters(self, n_clusters, side or self.model.main_side)

    def confounds(self) -> pd.DataFrame:
        """Each score against each covariate, global image mean and clinical column: r, or eta for categories."""
        return tables.confounds(self)

    def predict(
        self, study: Study, progress: Progress | None = None, *, reveal: bool = False, prevalence: float | None = None
    ) -> pd.DataFrame:
        """Score new people from whichever of the model's blocks they have.

        The model's test set is left out until `sv.reveal` has scored it, or unless `reveal` is set.
        `prevalence` is the share of cases among people like these; by default, probabilities assume the study's.

        Returns
        -------
        DataFrame
            By subject: scores, the ``probability`` of being a case and the predicted ``outcome``; and, where the
            model has covariates or two sides, the same from all together, as ``combined_probability`` and so on.
            Its ``attrs`` hold the ``blocks`` used, ``counts`` such as absent SNPs, ``notes``, who was ``dropped``
            and why, and who was ``refused`` and why: those far outside the training data, whose rows are NaN.
        """
        return Scored.of(self, study, progress, reveal).table(prevalence)

    def predict_features(self, study: Study, block: str, progress: Progress | None = None) -> np.ndarray:
        """One Y block's features, subjects x features, predicted from the study's X blocks as in RBF-sPLS.

        The rows have no IDs, so an unrevealed test set and those whom `predict` refuses keep their places, as NaN.
        """
        scored = Scored.of(self, study, progress).accepted()
        predicted = np.full((len(scored.cohort.subjects), self.space(block).n_features), np.nan)
        predicted[scored.rows] = scored.features(block)
        return predicted

    def predict_image(self, study: Study, block: str, subject: str, progress: Progress | None = None) -> "Nifti1Image":
        """One person's `predict_features` as an image on the input grid, blurred by the basis."""
        space, one = self.space(block, "images"), Scored.of(self, study, progress).only(subject)
        return space.to_image(space.smooth_image(one.features(block)[0]))

    def contributions(self, study: Study, subject: str, progress: Progress | None = None) -> Contributions:
        """What each feature adds to one person's log odds."""
        return Scored.of(self, study, progress).contributions(subject)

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
