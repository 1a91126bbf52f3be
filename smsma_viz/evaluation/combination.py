"""What predicts a target: one side's scores, or covariates and blocks of either side together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from smsma_viz.evaluation.readouts import side_scores
from smsma_viz.model.fitted import Model
from smsma_viz.targets.target import Readout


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
