"""What has been found out about one fit."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from smsma_viz.analysis.records import Evaluation
from smsma_viz.evaluation.permutation import Permutations
from smsma_viz.evaluation.scan.records import Scanned
from smsma_viz.evaluation.stability import Selection
from smsma_viz.evaluation.tuning import Searched


@dataclass(frozen=True)
class Findings:
    """The latest of each slow analysis of one fit, as the report and a saved file give them."""

    evaluation: Evaluation | None = None
    compared: Evaluation | None = None
    """The latest evaluation with baselines, which belong to its own folds."""
    permutations: Permutations | None = None
    selection: Selection | None = None
    tuning: Searched | None = None
    test: Evaluation | None = None
    scan: Scanned | None = None
    n_tried: int = 1
    """Distinct settings fitted to the study by the time of this fit, or of its newest finding."""
    n_tried_with_test_set: int = 0
    """The others among them that saw subjects of this fit's test set."""


class Ledger:
    """Every finding of one fit, under its kind and protocol. None is ever replaced, and all go when the fit does.

    Each change is one step on a dict, so threads need no lock.
    """

    def __init__(self, findings: Findings) -> None:
        self._kept: dict[tuple[str, Hashable], Any] = {}
        self._shown = {kind: finding for kind, finding in vars(findings).items() if finding is not None}

    @property
    def findings(self) -> Findings:
        return Findings(**self._shown)

    def get(self, kind: str, protocol: Hashable) -> Any:
        return self._kept.get((kind, protocol))

    def keep(self, kind: str, protocol: Hashable, finding: Any) -> None:
        self._kept.setdefault((kind, protocol), finding)

    def show(self, **findings: Any) -> None:
        self._shown.update(findings)

    def offer(self, kind: str, finding: Any) -> Any:
        """Show this only for want of another of its kind, and return the one on show."""
        return self._shown.setdefault(kind, finding)

    def copy(self) -> "Ledger":
        other = Ledger(self.findings)
        other._kept = self._kept.copy()
        return other
