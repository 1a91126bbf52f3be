"""Covariates and blocks of either side predicting together, by stacking each block's cross-fitted prediction."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from smsma_viz.evaluation.direct import Chains
from smsma_viz.evaluation.readouts import (
    direct_for,
    first_scores,
    learn_readouts,
    reproducing,
    side_scores,
    targets_at,
    teachers,
)
from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Sample
from smsma_viz.targets.target import Readout, Target


@dataclass(frozen=True)
class SidePredictor:
    """A readout of the super scores that some blocks of one side give."""

    blocks: list[str]
    readout: Readout

    def terms(self, model: Model, projections: Mapping[str, np.ndarray], design: np.ndarray) -> np.ndarray:
        """What the readout takes, for subjects with these block scores and design columns."""
        return side_scores(model, projections, self.blocks)

    def removed(self, design: np.ndarray) -> np.ndarray:
        """The design, as far as the target that is predicted was adjusted for it."""
        return design

    def parts(self, slopes: np.ndarray) -> list[tuple[list[str], np.ndarray]]:
        """The blocks that are scored together, and what these slopes on the terms come to on their scores."""
        return [(self.blocks, slopes)]


@dataclass(frozen=True)
class Combination(SidePredictor):
    """A readout of some design columns, then of each block's own prediction."""

    given: np.ndarray
    """For each design column, whether it predicts."""
    slopes: np.ndarray
    """Blocks x components x columns: from a block's scores to its prediction."""

    def terms(self, model: Model, projections: Mapping[str, np.ndarray], design: np.ndarray) -> np.ndarray:
        own = only_from(model, projections, design, self.blocks)
        found = (side_scores(model, own, [name]) @ each for name, each in zip(self.blocks, self.slopes, strict=True))
        return np.hstack([design[:, self.given], *found])

    def removed(self, design: np.ndarray) -> np.ndarray:
        return design * ~self.given

    def parts(self, slopes: np.ndarray) -> list[tuple[list[str], np.ndarray]]:
        weights = slopes[self.given.sum() :].reshape(len(self.blocks), -1)
        return [([name], self.slopes[n] @ weights[n]) for n, name in enumerate(self.blocks)]


def is_combined(model: Model, covariates: bool) -> bool:
    """Whether more than one side's scores go into a prediction."""
    return covariates or bool(model.design.overall)


def by_blocks_had(has: np.ndarray, names: Sequence[str]) -> Iterator[tuple[np.ndarray, list[str]]]:
    """From subjects x `names`: the places of the subjects who have the same blocks, and those blocks."""
    patterns, pattern_of = np.unique(has, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        yield np.flatnonzero(pattern_of == number), list(compress(names, pattern))


def only_from(
    model: Model, projections: Mapping[str, np.ndarray], design: np.ndarray, names: list[str]
) -> dict[str, np.ndarray]:
    """These blocks' scores, as they would be if the overall measures of all other blocks were not known."""
    unknown, found = design - model.design.known_from(design, names), {}
    columns = unknown.any(axis=0)
    for name in names:
        block = model.blocks[name]
        slopes = (block.scaler.slopes[:, columns].T * block.scaler.inverse_scale) @ block.weights
        found[name] = projections[name] + unknown[:, columns] @ slopes
    return found


class Combiner:
    """Learns the combinations of a fit's first `n_components`. Each block's own prediction is found once."""

    def __init__(self, chains: Chains, fit: Fit, n_components: int | None = None) -> None:
        self.chains, self.fit, self._n_components = chains, fit, n_components
        self._model, self._sample = fit.model, fit.sample
        self._own: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}
        self._learned: dict[tuple, Mapping[str, SidePredictor]] = {}

    def adjusted_as(self, model: Model, sample: Sample) -> Self:
        """For the same weights under another coding of the covariates."""
        other = copy(self)
        other._model, other._sample, other._learned = model, sample, {}
        return other

    def predictors(self, names: list[str], covariates: bool = False) -> Mapping[str, SidePredictor]:
        """By target: from these blocks and their overall measures. Blocks of both sides need the `covariates`."""
        if (key := (*names, covariates)) not in self._learned:
            is_stacked = is_combined(self.fit.model, covariates)
            self._learned[key] = self._combinations(names, covariates) if is_stacked else self._of_side(names)
        return self._learned[key]

    def _of_side(self, names: list[str]) -> dict[str, SidePredictor]:
        readouts = learn_readouts(self.chains, self.fit, names, self._n_components)
        return {key: SidePredictor(names, readout) for key, readout in readouts.items()}

    def _combinations(self, names: list[str], covariates: bool) -> dict[str, Combination]:
        model, sample, found = self._model, self._sample, {}
        design, given = sample.columns[sample.rows], model.design.of_blocks(names)
        if covariates:
            given |= model.design.is_covariate
        unadjusted = only_from(model, dict.fromkeys(names, np.zeros((len(design), model.n_components))), design, names)
        for key, target in targets_at(sample, sample.rows, ~given).items():
            width = target.working_response()[0].size
            slopes, terms = np.zeros((len(names), model.n_components, width)), [design[:, given]]
            for number, name in enumerate(names):
                slopes[number], held_out = self._own_prediction(name, key, target)
                terms.append(held_out + side_scores(model, unadjusted, [name]) @ slopes[number])
            stacked, holding = np.hstack(terms), [name for name, each in zip(names, slopes, strict=True) if each.any()]
            rows = teachers(self.chains.problem, target, holding, stacked.any(axis=0).sum())
            taught = target.take(rows)
            found[key] = Combination(names, taught.rebased(taught.learn(stacked[rows]), target.prior()), given, slopes)
        return found

    def _own_prediction(self, name: str, key: str, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """The slopes on this block's scores, and the held-out values of the prediction that they reproduce."""
        if (name, key) not in self._own:
            direct = direct_for(self.chains, self.fit, [name], target.working_response())
            slopes = reproducing(first_scores(self.fit, [name], self._n_components), direct)
            self._own[name, key] = slopes, direct.held_out if slopes.any() else np.zeros_like(direct.held_out)
        return self._own[name, key]
