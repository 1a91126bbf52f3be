"""A study once it is read: aligned arrays, one entry per subject."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from smsma_viz.modalities.source import Reduced
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.target import Target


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
    targets: dict[str, Target] = field(default_factory=dict)
    """Any of ``"risk"``, ``"diagnosis"`` and ``"outcome"``; by default the last is a diagnosis of two groups."""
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
    people: np.ndarray | None = None
    """Codes from 0, which one person's visits share; None for new people."""
    new_sites: list[np.ndarray] = field(default_factory=list)
    """For new people: the rows of each site that the model never saw, if they are enough to be harmonised."""

    @property
    def blocks(self) -> dict[str, Reduced]:
        return self.x | self.y

    @property
    def harmonised(self) -> list[str]:
        """The blocks whose variance is evened out, if there are sites."""
        return [name for name, block in self.blocks.items() if block.space.is_harmonised]

    @property
    def two_groups(self) -> Binary:
        """The cases and controls; nobody, where the study has none."""
        return next(
            (each for each in self.targets.values() if isinstance(each, Binary)),
            Binary(np.full(len(self.subjects), np.nan)),
        )
