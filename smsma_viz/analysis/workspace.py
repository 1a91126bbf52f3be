"""A cohort as the solver sees it. Every fit of a study, in any thread or browser tab, shares one."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.privacy import people_of
from smsma_viz.core.progress import Progress, checkpoint
from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.evaluation.direct import Chains
from smsma_viz.evaluation.resampling import set_aside, without
from smsma_viz.modalities.columns.column_space import ColumnSpace
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import SIDES, Settings, Side
from smsma_viz.model.sites import Sites
from smsma_viz.model.stores.store import Store
from smsma_viz.study.cohort import Cohort

LARGEST_TEST_SIZE = 0.5
REVEALED = -1.0
"""Settings that were scored on a test set are counted as fitted under this test size."""
Attempt = tuple[float, int]
"""A test size, and a hash of the settings."""


class Workspace:
    _open: ClassVar[WeakKeyDictionary[Cohort, "Workspace"]] = WeakKeyDictionary()
    """Each lasts as long as its cohort, so it must not refer to that, or to a result."""

    def __init__(self, cohort: Cohort) -> None:
        x, y = (
            {name: Store(each.values, name, each.reread) for name, each in side.items()}
            for side in (cohort.x, cohort.y)
        )
        rows = np.arange(len(cohort.subjects))
        self.spaces = {name: block.space for name, block in cohort.blocks.items()}
        predicting = (cohort.y or cohort.x) if cohort.targets else {}
        usual = {name: space.usual_kept(name in predicting) for name, space in self.spaces.items()}
        overall = list(cohort.covariate_space.measures) if cohort.covariate_space else []
        lacking = {name: block.lacking for name, block in cohort.blocks.items() if block.lacking is not None}
        self.everyone = Problem(
            x,
            y,
            rows,
            covariates_of(cohort),
            cohort.targets,
            groups_of(cohort),
            cohort.pedigree,
            usual,
            overall,
            lacking,
            _sites(cohort),
            [name for name in y if x and isinstance(self.spaces[name], ColumnSpace)],
        )
        self._problems = {0.0: self.everyone}
        self._tried: set[Attempt] = set()
        self._tested: set[Attempt] = set()
        self._opening: set[Attempt] = set()
        self._shared: dict[str, Any] = {}

    @classmethod
    def of(cls, cohort: Cohort) -> "Workspace":
        return cls._open.get(cohort) or cls._open.setdefault(cohort, cls(cohort))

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
        """The settings with the names in their lists of features replaced by indices."""
        for side in SIDES:
            settings.check_blocks(side, self.everyone.side(side))

        def indices(kind: str, side: Side) -> dict[str, list[int]] | None:
            return {
                name: [
                    *(each for each in listed if not isinstance(each, str)),
                    *self.spaces[name].find([each for each in listed if isinstance(each, str)]).tolist(),
                ]
                for name in self.everyone.side(side)
                if (listed := settings.of(kind, side, name))
            } or None

        forced_x, forced_y = (indices("forced", side) for side in SIDES)
        return replace(settings, forced_x=forced_x, forced_y=forced_y, start_x=indices("start", "x"))

    def chains(self, test_size: float, scale: bool) -> Chains:
        problem = self.problem(test_size)
        return self.shared(f"chains {test_size} {scale}", lambda: Chains(problem, problem.whole(scale)))

    def choose(self, settings: Settings, test_size: float, progress: Progress) -> Settings:
        """With each value that is marked as chosen, chosen from the subjects who are not set aside."""

        def compute() -> Settings:
            outer = checkpoint.set(lambda: progress("Choosing the settings", 0, 1))
            try:
                chains = self.chains(test_size, settings.scale)
                found = chosen_again(chains.problem, self.by_index(settings), chains)
            finally:
                checkpoint.reset(outer)
            progress("Choosing the settings", 1, 1)
            return found.with_lists_of(settings)

        return self.shared(f"choice {test_size} {settings}", compute) if settings.chosen else settings

    def note_tried(self, settings: Settings, test_size: float) -> None:
        self._tried.add(_attempt(settings, test_size))

    def note_opening(self, settings: Settings, test_size: float) -> None:
        """A dashboard's first fit comes before a test set can be set aside, and picks among nothing."""
        if self._tried == {_attempt(settings, test_size)}:
            self._opening = self._tried.copy()

    def note_tested(self, settings: Settings, test_size: float) -> None:
        self._tested.add(_attempt(settings, test_size))

    def tally(self, settings: Settings, test_size: float) -> dict[str, Any]:
        """Distinct settings fitted so far, each a chance to pick a lucky one, and those that saw this test set."""
        fits = self._tried.copy()
        harmless = (self._opening - self._tested) | {_attempt(settings, REVEALED)}
        return {
            "n_tried": len({name for _, name in fits}),
            "n_tried_with_test_set": len({name for size, name in fits - harmless if size != test_size}),
        }

    def shared(self, name: str, compute: Callable[[], Any]) -> Any:
        """Something that depends on the data alone, computed once for all fits."""
        if name not in self._shared:
            self._shared.setdefault(name, compute())
        return self._shared[name]


def _attempt(settings: Settings, test_size: float) -> Attempt:
    return test_size, hash(repr(replace(settings, chosen=None)))


def _sites(cohort: Cohort) -> Sites | None:
    space = cohort.covariate_space
    return Sites(np.flatnonzero(space.is_of([space.finest_site])), cohort.harmonised) if space and space.sites else None


def covariates_of(cohort: Cohort) -> np.ndarray:
    return np.zeros((len(cohort.subjects), 0)) if cohort.covariates is None else cohort.covariates.to_numpy(float)


def groups_of(cohort: Cohort) -> np.ndarray:
    """Group codes in the order of the subject IDs, so that folds do not depend on the order of a file's rows."""
    rank = np.argsort(np.argsort(cohort.subjects))
    return rank if cohort.groups is None else pd.Series(rank).groupby(cohort.groups).transform("min").to_numpy()


def people_in(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """For each of these rows, a code that one person's or one small family's rows share."""
    return people_of(rows if problem.groups is None else problem.groups[rows])
