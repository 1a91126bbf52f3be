"""A study once it is read: aligned arrays, one entry per subject."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from smsma_viz.modalities.source import Reduced
from smsma_viz.study.adjustment import Adjustment


@dataclass(frozen=True)
class Confounding:
    """Sentences on sites, ancestry and relatives, with no value of any one subject."""

    done: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    inseparable: str = ""
    """Set if the site decides the diagnosis."""

    @property
    def sentences(self) -> list[str]:
        return [*self.done, *self.unchecked, *filter(None, [self.inseparable])]


@dataclass(frozen=True, eq=False)
class Cohort:
    """Everything is in the order of `subjects`."""

    subjects: list[str]
    x: dict[str, Reduced]
    y: dict[str, Reduced]
    clinical: pd.DataFrame
    """All clinical columns, typed, indexed by subject; no columns where there is no table."""
    outcome: np.ndarray | None = None
    """No missing values. The diagnosis as 0 and 1 where no outcome is named."""
    outcome_name: str = ""
    outcome_items: pd.DataFrame | None = None
    """Set when the composite's weights are to be learned in every fit; `outcome` is then None."""
    diagnosis: np.ndarray | None = None
    """1 for a case, 0 for a control, NaN for a subject who is fitted but left out of the ROC."""
    case_name: str = "case"
    control_name: str = "control"
    covariates: pd.DataFrame | None = None
    """Numeric (text columns dummy-coded), no missing values, no intercept."""
    groups: np.ndarray | None = None
    """Integer codes of the people or families whose rows stay together."""
    covariate_space: Adjustment | None = None
    """How `covariates` were coded; `Study.project` codes new subjects' with it."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Subjects left out, with the reason."""
    relatives: list[tuple[str, str, float]] = field(default_factory=list)
    """The pairs that the genotypes show, with their kinship."""
    pedigree: tuple[np.ndarray, np.ndarray] | None = None
    """The rows of pedigrees so large that `groups` parts them, and their genetic relationship matrix."""
    confounding: Confounding = field(default_factory=Confounding)
    remarks: list[str] = field(default_factory=list)
    """For new people: what the model had to take as average."""

    @property
    def blocks(self) -> dict[str, Reduced]:
        return self.x | self.y
