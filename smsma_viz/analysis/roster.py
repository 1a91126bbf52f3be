"""Who was in a model's study, so that they are known when they turn up among new people."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.analysis.ranges import MOST_FEATURES, thinned
from smsma_viz.study.cohort import Cohort

SAME = 1e-3  # in standard deviations
MOSTLY = 0.9
N_MARKS = 2


@dataclass(frozen=True)
class Roster:
    """The training subjects and the test set. It is saved only with the scores."""

    subjects: list[str]
    set_aside: np.ndarray
    marks: dict[str, np.ndarray]
    """By block, subjects x 2: sums of the features with weights that owe nothing to the model."""

    @classmethod
    def of(cls, cohort: Cohort, test_rows: np.ndarray) -> Self:
        return cls(cohort.subjects, np.isin(np.arange(len(cohort.subjects)), test_rows), _marks(cohort))

    def find(self, cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
        """For each of the cohort's subjects: whether they were fitted, and whether they were set aside."""
        now = _marks(cohort)
        then = np.hstack([self.marks[name] for name in now])
        known = recognised(self.subjects, then, cohort.subjects, np.hstack(list(now.values())))
        places = pd.Index(self.subjects).get_indexer(cohort.subjects)
        for name, marks in now.items():  # Where other blocks were prepared anew, one that is theirs alone is enough.
            is_own = ~pd.DataFrame(self.marks[name]).duplicated(keep=False).to_numpy()
            known |= is_own[places] & recognised(self.subjects, self.marks[name], cohort.subjects, marks)
        aside = self.set_aside[places]
        return known & ~aside, known & aside


def recognised(known: list[str], then: np.ndarray, subjects: list[str], now: np.ndarray) -> np.ndarray:
    """Which `subjects` are `known`. Two cohorts may number their people alike, so their values must agree too."""
    places = pd.Index(known).get_indexer(subjects)
    shared = (places >= 0) & then.any()
    agree = shared & (np.abs(now - then[places]) <= SAME * then.std(axis=0)).all(axis=1)
    # Where nearly all agree, the IDs mean the same people, and the rest have had their data corrected.
    return shared if agree.sum() >= MOSTLY * shared.sum() else agree


def _marks(cohort: Cohort) -> dict[str, np.ndarray]:
    marks = {}
    for name, block in cohort.blocks.items():
        features = thinned(np.arange(len(block.values)), MOST_FEATURES)
        weights = np.cos(np.outer(features + 1, np.arange(1, N_MARKS + 1)))
        marks[name] = np.nan_to_num(block.values[features]).T @ weights
    return marks
