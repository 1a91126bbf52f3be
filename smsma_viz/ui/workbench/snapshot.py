"""All that a state shows, apart from the state; and the same without its fits, which can be made again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from smsma_viz.analysis.fitting import fit_with
from smsma_viz.analysis.ledger import Ledger
from smsma_viz.analysis.result import Result
from smsma_viz.study.study import Study
from smsma_viz.ui.workbench.request import Request
from smsma_viz.ui.workbench.work import Work


@dataclass(frozen=True, eq=False)
class Recipe:
    """Stands for a result: a fit comes out the same every time, so only what was found about it need be kept."""

    request: Request
    ledger: Ledger


@dataclass(frozen=True)
class Snapshot:
    """Each fit in it is a `Result` or, once it is `shelved`, a `Recipe`."""

    result: Any
    first: Any
    kept: list[Any]
    params: dict[str, Any]
    request: Request | None
    """What the controls ask for, unless that cannot be fitted."""
    steps: list[Request]
    works: dict[str, Work]
    running: list[str]

    def shelved(self, study: Study) -> "Snapshot":
        """With `study`, such as an unread copy, in place of its own."""
        return self._turned(lambda result: Recipe(replace(Request.of(result), study=study), result.ledger), study)

    def refitted(self, study: Study, has_same_data: bool) -> "Snapshot":
        """The inverse of `shelved`. What was found in other data is dropped."""

        def refit(recipe: Recipe) -> Result:
            result = fit_with(study, recipe.request.settings, recipe.request.test_size, tuning=recipe.request.tuning)
            return replace(result, ledger=recipe.ledger.copy()) if has_same_data else result

        return (self if has_same_data else replace(self, works={}))._turned(refit, study)

    def _turned(self, turn: Callable[[Any], Any], study: Study) -> "Snapshot":
        turned = cache(lambda fit: fit and turn(fit))  # once each, as fits are told apart by identity
        return Snapshot(
            turned(self.result),
            turned(self.first),
            list(map(turned, self.kept)),
            self.params | {"pinned": turned(self.params["pinned"])},
            self.request and replace(self.request, study=study),
            [replace(each, study=study) for each in self.steps],
            {name: work.finished(turned(work.result)) for name, work in self.works.items()},
            running=[],
        )
