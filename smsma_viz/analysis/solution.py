"""The arrays and records of a fitted study, which its tables and predictions are made from."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from smsma_viz.analysis.ledger import Findings, Ledger
from smsma_viz.analysis.live import Live, subset_key
from smsma_viz.analysis.patterns import pattern, pattern_from_loadings
from smsma_viz.analysis.records import About, Details, People
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.evaluation.combination import SidePredictor, is_combined
from smsma_viz.modalities.space import Space
from smsma_viz.model.fitted import Model
from smsma_viz.model.settings import Settings, Side
from smsma_viz.model.summary import Summary
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.targets.target import Readout

Component = int | str
"""A number from 1; or the components summed as they predict ``"diagnosis"``, ``"outcome"``, ``"risk"``, or among
several groups a contrast such as ``"AD against CN"``."""

LAYERS = ("weights", "loadings", "stability")
PICKED = "This fit follows a locus that was picked with all subjects, so its held-out figures are optimistic."
Finding = TypeVar("Finding")


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The fields of a `Result`."""

    settings: Settings
    about: About
    model: Model
    summary: Summary
    spaces: dict[str, Space]
    covariate_space: Adjustment | None
    people: People | None
    details: Details | Live
    ledger: Ledger
    origin: Live | None = None
    """The study's data, unless this came from a file."""
    shareable: bool = False
    """Whether the model is known to describe no small group."""

    @property
    def findings(self) -> Findings:
        return self.ledger.findings

    @property
    def n_tried(self) -> int:
        return self.findings.n_tried

    @property
    def n_tried_with_test_set(self) -> int:
        return self.findings.n_tried_with_test_set

    @property
    def n_components(self) -> int:
        """The number found, which is fewer than asked for where nothing was left to fit."""
        return self.model.n_components

    @property
    def notes(self) -> list[str]:
        """What did not converge, stopped early or was left undriven."""
        return [*self.summary.notes, PICKED] if self.settings.start_x else self.summary.notes

    @property
    def summed_components(self) -> dict[str, np.ndarray]:
        """What can stand for a component, such as ``"diagnosis"``, with how much of each component goes in."""
        return self._maps(self.model.main_side)

    @property
    def headline(self) -> Readout | None:
        """The readout of the first target."""
        return next(iter(self.readouts().values()), None)

    @property
    def combines(self) -> bool:
        """Whether covariates or a second side can predict beside the main side."""
        if isinstance(self.details, Details):
            return self.details.direct is not None
        return bool(self.headline and (self.model.design.is_covariate.any() or len(self.model.sides) == 2))

    def feature_values(self, block: str, component: Component, layer: str = "weights") -> np.ndarray:
        """One value per feature. Stability is the share of bootstraps that select it, with its usual sign."""
        self.space(block)
        if (layer, component) == ("stability", "any") and self.findings.selection:
            return self.findings.selection.in_any[block]
        fitted = self.model.blocks[block]
        mix = self.mix(component, fitted.side)
        summed = isinstance(component, str)
        if layer == "weights":
            return fitted.full(fitted.weights @ (mix * fitted.super_weights if summed else mix))
        if layer == "loadings":
            return self._pattern(block, str(component), mix) if summed else self.details.loadings[block] @ mix
        if layer != "stability":
            raise InputError(unknown("layer", layer, LAYERS))
        if (selection := self.findings.selection) is None:
            raise InputError("This result has no bootstraps yet. Run `stability` on it first.")
        frequency = selection.frequency[block] * (mix != 0)
        steadiest = np.arange(len(frequency)), frequency.argmax(axis=1)  # of the components that go in
        return frequency[steadiest] * np.where((selection.sign[block] * mix)[steadiest] < 0, -1, 1)

    def _pattern(self, block: str, name: str, mix: np.ndarray) -> np.ndarray:
        if isinstance(self.details, Live):
            return pattern(self.details.fit, block, mix)
        if name in self.details.patterns:
            return self.details.patterns[name][block]
        return pattern_from_loadings(self.model, self.summary, self.details.loadings, block, mix)

    def space(self, block: str, kind: str | None = None) -> Any:
        """What a block's features stand for."""
        if block not in (choices := self.blocks(kind)):
            raise InputError(unknown(f"block of {kind}" if kind else "block", block, choices))
        return self.spaces[block]

    def blocks(self, kind: str | None = None) -> list[str]:
        """The names of all blocks, or of the ``"images"``, ``"genotypes"`` or ``"columns"``."""
        return [name for name, space in self.spaces.items() if kind in (None, space.kind)]

    def readouts(self, names: list[str] | None = None) -> dict[str, Readout]:
        """By target: its readout from the scores of these blocks of one side; by default, all of Y's."""
        try:
            return self.details.readouts[subset_key(self.model, names or self.model.names(self.model.main_side))]
        except KeyError:
            raise _needs_data("Scoring from this choice of blocks") from None

    def predictors(self, names: list[str], covariates: bool = False) -> Mapping[str, SidePredictor]:
        """By target: its prediction from these blocks of one side, or from any blocks with the `covariates`."""
        if not is_combined(self.model, covariates):
            return {target: SidePredictor(names, readout) for target, readout in self.readouts(names).items()}
        try:
            return self.details.combinations[subset_key(self.model, names, covariates)]
        except KeyError:
            raise _needs_data("Scoring from this choice of blocks") from None

    def recall(self, kind: str, protocol: Hashable, compute: Callable[[], Finding]) -> Finding:
        """This fit's finding under this protocol, which is computed only once."""
        if self.ledger.get(kind, protocol) is None:
            live = self.live("This analysis")
            self.ledger.keep(kind, protocol, compute())
            self.ledger.show(**live.workspace.tally(self.settings, live.test_size))
        return self.ledger.get(kind, protocol)

    def unexamined(self) -> Self:
        """The same fit, such that further work on either does not show in the other."""
        return replace(self, ledger=self.ledger.copy())

    def live(self, purpose: str) -> Live:
        if self.origin is None:
            raise _needs_data(purpose)
        return self.origin

    def per_subject(self) -> People:
        if self.people is None:
            raise InputError("This result was saved without its per-subject scores.")
        return self.people

    def mix(self, component: Component, side: Side | None = None) -> np.ndarray:
        """How much of each component goes in, on the main side unless another is named."""
        numbers = range(1, self.n_components + 1)
        if component in numbers:
            return np.eye(self.n_components)[int(component) - 1]
        side = side if side and self.about.is_judged else self.model.main_side
        if component in (maps := self._maps(side)):
            return maps[str(component)]
        for readout in self.readouts(self.model.names(side)).values():
            if (mix := readout.map_named(str(component))) is not None:
                return mix
        raise InputError(unknown("component", component, [*numbers, *maps]))

    def holds(self) -> dict[str, np.ndarray]:
        """By side, which components have a part in predicting a target out of sample. Empty if nothing is judged."""
        sides = self.model.sides if self.about.is_judged else []
        by_side = {side: self.readouts(self.model.names(side)).values() for side in sides}
        return {side: np.any([each.holds for each in found], axis=0) for side, found in by_side.items() if found}

    def _maps(self, side: Side) -> dict[str, np.ndarray]:
        readouts = self.readouts(self.model.names(side))
        return {name: mix for target, each in readouts.items() for name, mix in each.maps(target).items()}


def _needs_data(purpose: str) -> InputError:
    return InputError(f"{purpose} needs the study's data, which a saved file does not hold. Fit the study again.")
