"""Slow work on a fit. Each piece knows the fit that it came from, and so whether it still holds for another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.sweeps import sweep
from smsma_viz.analysis.tuning import tune
from smsma_viz.core.progress import Progress
from smsma_viz.model.settings import Settings
from smsma_viz.ui.workbench.request import Request


@dataclass(kw_only=True)
class Work:
    """What `State.start` takes."""

    result: Result | None = None
    """The fit that it is about; None until that is known."""

    def run(self, result: Result, progress: Progress) -> Result | None:
        """Do the work, or what is left of it. A result that is returned takes the place of this one."""
        raise NotImplementedError

    def holds_for(self, result: Result) -> bool:
        return result is self.result

    def copy(self) -> Self:
        return replace(self)

    def finished(self, result: Any) -> "Work":
        """What it has found, as being about `result`. It will not run again."""
        return replace(self, result=result)


@dataclass
class Examination(Work):
    """An analysis that leaves what it finds in the fit's own `findings`."""

    analyse: Callable[[Result, Progress], object]

    def run(self, result: Result, progress: Progress) -> None:
        self.analyse(result, progress)

    def finished(self, result: Any) -> Work:
        return Work(result=result)  # `analyse` may hold a whole page.


@dataclass
class Sweep(Work):
    """Cross-validation of the settings that `plan` makes of a fit. It holds wherever the plan comes out the same."""

    plan: Callable[[Result], list[Settings]]
    step: str
    found: tuple[Evaluation, ...] = ()

    def run(self, result: Result, progress: Progress) -> None:
        for evaluation in sweep(result, self.plan(result)[len(self.found) :], self.step, progress):
            self.found += (evaluation,)

    def holds_for(self, result: Result) -> bool:
        return self.result is not None and self._basis(result) == self._basis(self.result)

    def _basis(self, result: Result) -> tuple:
        return Request.of(result).test_size, self.plan(result)


@dataclass
class Tuning(Work):
    criterion: str | None = None

    def run(self, result: Result, progress: Progress) -> Result:
        start = Request.of(result)
        return tune(start.study, self.criterion, settings=start.settings, test_size=start.test_size, progress=progress)
