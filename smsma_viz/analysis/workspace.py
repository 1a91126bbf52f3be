"""A cohort as the solver sees it. Every fit of a study, in any thread or browser tab, shares one."""

from collections import defaultdict
from dataclasses import replace
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.evaluation.resampling import set_aside, without
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings
from smsma_viz.model.stores.store import Store
from smsma_viz.study.cohort import Cohort

LARGEST_TEST_SIZE = 0.5
REVEALED = -1.0
"""Settings that were scored on a test set are counted as fitted under this test size."""


class Workspace:
    def __init__(self, cohort: Cohort) -> None:
        x, y = ({name: Store(each.values, name) for name, each in side.items()} for side in (cohort.x, cohort.y))
        rows = np.arange(len(cohort.subjects))
        self.spaces = {name: block.space for name, block in cohort.blocks.items()}
        self.everyone = Problem(
            x, y, rows, covariates_of(cohort), outcome_of(cohort), cohort.diagnosis, groups_of(cohort), cohort.pedigree
        )
        self._problems = {0.0: self.everyone}
        self._tried: dict[float, set[int]] = defaultdict(set)

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        return cohort.derived.get("workspace") or cohort.derived.setdefault("workspace", cls(cohort))

    def problem(self, test_size: float) -> Problem:
        """The subjects that may be learned from, once this share is set aside."""
        if not isinstance(test_size, Real) or not 0 <= test_size <= LARGEST_TEST_SIZE:
            raise InputError(
                f"test_size must be a share from 0 to {LARGEST_TEST_SIZE}, not {test_size!r}.", "model.test_size"
            )
        if test_size not in self._problems:
            self._problems[test_size] = without(self.everyone, set_aside(self.everyone, test_size))
        return self._problems[test_size]

    def by_index(self, settings: Settings) -> Settings:
        """The settings with each forced feature's name replaced by its index."""
        for side in SIDES:
            settings.check_blocks(side, self.everyone.side(side))
        x, y = (
            {
                name: [
                    *(each for each in forced if not isinstance(each, str)),
                    *self.spaces[name].find([each for each in forced if isinstance(each, str)]).tolist(),
                ]
                for name in self.everyone.side(side)
                if (forced := settings.of("forced", side, name))
            }
            for side in SIDES
        )
        return replace(settings, forced_x=x or None, forced_y=y or None)

    def note_tried(self, settings: Settings, test_size: float) -> None:
        self._tried[test_size].add(hash(repr(settings)))

    def n_tried(self) -> int:
        """Distinct settings fitted so far, each a chance to pick a lucky one."""
        return len(set().union(*self._tried.values()))

    def n_tried_with_test_set(self, settings: Settings, test_size: float) -> int:
        """Other settings that were fitted on, or scored on, some of this test set."""
        seen = set().union(*(tried for size, tried in list(self._tried.items()) if size != test_size))
        return len(seen - {hash(repr(settings))})


def covariates_of(cohort: Cohort) -> np.ndarray:
    return np.zeros((len(cohort.subjects), 0)) if cohort.covariates is None else cohort.covariates.to_numpy(float)


def outcome_of(cohort: Cohort) -> np.ndarray | None:
    """Subjects x items."""
    if cohort.outcome_items is not None:
        return cohort.outcome_items.to_numpy(float)
    return None if cohort.outcome is None else cohort.outcome[:, None]


def groups_of(cohort: Cohort) -> np.ndarray:
    """Group codes in the order of the subject IDs, so that folds do not depend on the order of a file's rows."""
    rank = np.argsort(np.argsort(cohort.subjects))
    return rank if cohort.groups is None else pd.Series(rank).groupby(cohort.groups).transform("min").to_numpy()
