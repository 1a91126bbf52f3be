"""All that decides a fit. What was made for another request than the present one is out of date."""

from dataclasses import dataclass, replace
from typing import Any

from smsma_viz.analysis.defaults import reopened
from smsma_viz.analysis.fitting import resolve
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.tuning import Searched
from smsma_viz.model.settings import Settings
from smsma_viz.study.study import Study


@dataclass(frozen=True, eq=False)
class Request:
    study: Study
    settings: Settings
    test_size: float
    tuning: Searched | None = None
    """The search that found these settings, which every fold repeats."""
    is_open: bool = False
    """Whether the values that are marked as chosen have yet to be chosen, without this test set."""

    @classmethod
    def of(cls, result: Result) -> "Request":
        live = result.live("Refitting")
        return cls(live.study, result.settings, live.test_size, result.findings.tuning)

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Request) and self._key == other._key

    @property
    def _key(self) -> tuple:
        return self.study, self.settings, self.test_size, id(self.tuning), self.is_open

    def with_settings(self, settings: Settings) -> "Request":
        return self if settings == self.settings else replace(self, settings=settings, tuning=None)

    def with_test_size(self, test_size: float) -> "Request":
        if test_size == self.test_size:
            return self
        return Request(self.study, self.settings, test_size, is_open=bool(self.settings.chosen))

    def changed(self, **changes: Any) -> "Request":
        """With changes as `fit` takes them."""
        changes = {"test_size": self.test_size} | changes
        settings, test_size = resolve(self.study, self.settings, changes, None, choose=False)
        return self.with_settings(settings).with_test_size(test_size)

    def left_to_the_data(self) -> "Request":
        problem = Workspace.of(self.study.cohort()).problem(self.test_size)
        return Request(self.study, reopened(problem, self.settings), self.test_size, is_open=True)

    def settled(self) -> "Request":
        """With its open values chosen, which takes about as long as a few fits."""
        if not self.is_open:
            return self
        settings = Workspace.of(self.study.cohort()).choose(self.settings, self.test_size, silent)
        return replace(self, settings=settings, is_open=False)
