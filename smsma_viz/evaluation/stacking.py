"""Learns the predictors of a fit: a side's readouts, and stacks of the blocks' cross-fitted predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from smsma_viz.core.threads import serial_blas
from smsma_viz.evaluation.combination import Combination, SidePredictor, is_combined, only_from
from smsma_viz.evaluation.direct import Chains, Direct
from smsma_viz.evaluation.readouts import (
    direct_for,
    first_scores,
    learn_readouts,
    n_kept,
    reproducing,
    side_scores,
    targets_at,
    teachers,
)
from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import BlockModel, Model
from smsma_viz.model.lazy import lazy
from smsma_viz.model.problem import Problem, Sample


@dataclass(frozen=True)
class Stack:
    """Each block's own prediction of each target. The dicts are by block and target."""

    model: Model
    problem: Problem
    sample: Sample
    slopes: dict[tuple[str, str], np.ndarray]
    """From the block's scores under `model`: components x columns."""
    held_out: dict[tuple[str, str], np.ndarray]
    """Rows x columns, from the inner folds."""

    def learn(self, names: list[str], covariates: bool) -> dict[str, Combination]:
        model, sample, found = self.model, self.sample, {}
        design, given = sample.columns[sample.rows], model.design.of_blocks(names)
        if covariates:
            given |= model.design.is_covariate
        unadjusted = only_from(model, dict.fromkeys(names, np.zeros((len(design), model.n_components))), design, names)
        for key, target in targets_at(sample, sample.rows, ~given).items():
            slopes, terms = np.zeros((len(names), model.n_components, target.working_response()[0].size)), []
            for number, name in enumerate(names):
                slopes[number] = self.slopes[name, key]
                terms.append(self.held_out[name, key] + side_scores(model, unadjusted, [name]) @ slopes[number])
            stacked = np.hstack([design[:, given], *terms])
            holding = [name for name in names if self.held_out[name, key].any()]
            rows = teachers(self.problem, target, holding, stacked.any(axis=0).sum())
            readout = (taught := target.take(rows)).learn(stacked[rows])
            found[key] = Combination(names, target.adopted(readout, taught, readout.linear(stacked)), given, slopes)
        return found


class Combiner:
    """The predictors of a fit's first `n_components`, each learned once."""

    def __init__(self, chains: Chains, fit: Fit, n_components: int | None = None) -> None:
        self.chains, self.fit, self._n_components = chains, fit, n_components
        self._learned: dict[tuple, Mapping[str, SidePredictor]] = {}

    def predictors(self, names: list[str], covariates: bool = False) -> Mapping[str, SidePredictor]:
        """By target: from these blocks of one side; or, under the `direct` model, from any with the `covariates`."""
        if (key := (*names, covariates)) not in self._learned:
            if is_combined(self.fit.model, covariates):
                self._learned[key] = (self.direct if covariates else self.of_components).learn(names, covariates)
            else:
                readouts = learn_readouts(self.chains, self.fit, names, self._n_components)
                self._learned[key] = {target: SidePredictor(names, readout) for target, readout in readouts.items()}
        return self._learned[key]

    @lazy
    def _responses(self) -> dict[str, np.ndarray]:
        sample = self.fit.sample
        targets = targets_at(sample, sample.rows).items()
        return {key: target.working_response().reshape(len(sample.rows), -1) for key, target in targets}

    @lazy
    def of_components(self) -> Stack:
        """Each block predicts through its part in the fit's components."""
        slopes, held_out = {}, {}
        for name in self.fit.model.blocks:
            for key, response in self._responses.items():
                direct = direct_for(self.chains, self.fit, [name], response)
                slopes[name, key] = reproducing(first_scores(self.fit, [name], self._n_components), direct)
                held_out[name, key] = direct.held_out if slopes[name, key].any() else np.zeros_like(response)
        return Stack(self.fit.model, self.chains.problem, self.fit.sample, slopes, held_out)

    @lazy
    def direct(self) -> Stack:
        """Each block predicts as if it were the only one, at the fit's sparsity.

        The fit's components would not do: they may leave out what a block knows and the other side does not.
        The stack's model has a component for each column of each target.
        """
        fit, blocks, slopes, held_out = self.fit, {}, {}, {}
        ends = np.cumsum([response.shape[1] for response in self._responses.values()])
        for name, block in fit.model.blocks.items():
            with serial_blas():
                chain = self.chains.at(block.side, {name: n_kept(fit, block.side, name)})
                directs = [Direct(chain.scores(), each, self.chains.folds) for each in self._responses.values()]
            weights = chain.weights(name) @ np.hstack([each.slopes for each in directs])
            features = np.flatnonzero(weights.any(axis=1))
            scaler, nothing = chain.blocks[name].scaler(features), np.zeros((ends[-1],) * 2)
            blocks[name] = BlockModel(
                block.side, block.n_features, scaler, weights[features], np.ones(ends[-1]), nothing
            )
            for key, direct, own in zip(self._responses, directs, np.hsplit(np.eye(ends[-1]), ends[:-1]), strict=True):
                slopes[name, key], held_out[name, key] = own, direct.held_out
        model = Model(blocks, fit.model.design, fit.model.outcome, None)
        return Stack(model, self.chains.problem, fit.sample, slopes, held_out)
