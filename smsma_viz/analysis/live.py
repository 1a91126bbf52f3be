"""A fit with its data at hand."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from smsma_viz.analysis.ranges import Ranges
from smsma_viz.analysis.roster import Roster
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.evaluation.direct import Chains
from smsma_viz.evaluation.readouts import learn_readouts, targets_at
from smsma_viz.evaluation.stacking import Combiner
from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import Model
from smsma_viz.study.study import Study
from smsma_viz.targets.target import Readout


class OnDemand(dict):
    """Works a value out when it is first asked for."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        return self.setdefault(key, self._compute(key))


class Live:
    """The data behind a result, which a loaded file lacks. It has each of the `Details`, worked out when needed."""

    def __init__(self, study: Study, test_size: float, fit: Fit) -> None:
        self.study, self.cohort, self.test_size, self.fit = study, study.cohort(), test_size, fit
        self.workspace = Workspace.of(self.cohort)
        self.problem = self.workspace.problem(test_size)
        self.display = study.display
        chains = self.workspace.chains(test_size, fit.settings.scale)
        self.loadings, self.readouts = OnDemand(fit.loadings), OnDemand(partial(_readout, chains, fit))
        self.combiner = Combiner(chains, fit)
        self.combinations = OnDemand(partial(_combination, self.combiner))

    @property
    def test_rows(self) -> np.ndarray:
        return np.setdiff1d(self.workspace.everyone.rows, self.problem.rows)

    @property
    def direct(self) -> Model:
        return self.combiner.direct.model

    @cached_property
    def nested_scores(self) -> dict[Any, np.ndarray]:
        return self.fit.nested_scores()

    @cached_property
    def ranges(self) -> Ranges | None:
        return Ranges.learn(self.fit.model, self.cohort, self.problem.rows)

    @cached_property
    def roster(self) -> Roster:
        return Roster.of(self.cohort, self.test_rows)


def subset_key(model: Model, names: list[str], covariates: bool = False) -> str:
    """A digit for each of the model's blocks: 1 for these. A plus stands for the covariates."""
    digits = "".join(str(int(name in names)) for name in model.blocks)
    return f"{digits}+" if covariates else digits


def _names(model: Model, key: str) -> list[str]:
    return [name for name, digit in zip(model.blocks, key.rstrip("+"), strict=True) if digit == "1"]


def _readout(chains: Chains, fit: Fit, key: str) -> dict[str, Readout]:
    return _taught(fit, learn_readouts(chains, fit, _names(fit.model, key)))


def _combination(combiner: Combiner, key: str) -> dict[str, Any]:
    return _taught(combiner.fit, combiner.predictors(_names(combiner.fit.model, key), key.endswith("+")))


def _taught(fit: Fit, by_target: Mapping[str, Any]) -> dict[str, Any]:
    targets = targets_at(fit.sample, fit.sample.rows)
    return {name: each for name, each in by_target.items() if targets[name].is_enough()}
