"""A fitted model: what it takes to score anyone, with no value of any one subject."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from smsma_viz.core.indexable import Indexable
from smsma_viz.model.design import Design
from smsma_viz.model.problem import OutcomeScaler
from smsma_viz.model.scaler import Scaler
from smsma_viz.model.settings import SIDES, Side


@dataclass(frozen=True)
class BlockModel:
    """Arrays by feature cover only the scaler's features: those with a weight in some component."""

    side: Side
    n_features: int
    scaler: Scaler
    weights: np.ndarray
    """Features x components."""
    super_weights: np.ndarray
    replay: np.ndarray
    """Components x components: entry (j, k) is how much of deflator j leaves block score k."""

    def full(self, values: np.ndarray) -> np.ndarray:
        """Values by used feature, with zeros for all other features."""
        result = np.zeros((self.n_features, *values.shape[1:]))
        result[self.scaler.features] = values
        return result


@dataclass(frozen=True)
class Model:
    blocks: dict[str, BlockModel]
    design: Design
    outcome: OutcomeScaler | None
    stand_in: np.ndarray | None
    """Under regression deflation, each t per unit of u: with no X at hand, Y is deflated by that estimate."""
    is_joint: bool = False
    """Whether each block is deflated by its side's super score."""

    @property
    def n_components(self) -> int:
        return len(next(iter(self.blocks.values())).super_weights)

    @property
    def sides(self) -> list[Side]:
        return [side for side in SIDES if self.names(side)]

    @property
    def main_side(self) -> Side:
        """The side whose scores predict the diagnosis."""
        return self.sides[-1]

    def names(self, side: Side) -> list[str]:
        return [name for name, block in self.blocks.items() if block.side == side]

    def project(
        self, values: Mapping[str, Indexable], covariates: np.ndarray, subjects: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Block scores before deflation, for the blocks given (each features x subjects)."""
        subjects = np.arange(len(covariates)) if subjects is None else subjects
        design = self.design.columns(covariates[subjects])
        return {
            name: self.blocks[name].scaler.project(block, subjects, design, self.blocks[name].weights)
            for name, block in values.items()
        }

    def scores(self, projections: Mapping[str, np.ndarray]) -> dict[Side, np.ndarray]:
        """Super scores, subjects x components, of each side that has a block here: the deflation replayed."""
        blocks = {name: self.blocks[name] for name in projections}
        left = {name: np.array(projection) for name, projection in projections.items()}
        shape = next(iter(left.values())).shape
        scores = {side: np.zeros(shape) for side in SIDES if any(block.side == side for block in blocks.values())}
        for k in range(self.n_components):
            for name, block in blocks.items():
                scores[block.side][:, k] += block.super_weights[k] * left[name][:, k]
            for name, block in blocks.items():
                if self.is_joint:
                    deflator = scores[block.side][:, k]
                elif self.stand_in is None:
                    deflator = left[name][:, k]
                else:
                    deflator = scores["x"][:, k] if "x" in scores else scores["y"][:, k] * self.stand_in[k]
                left[name] -= np.outer(deflator, block.replay[k])
        return scores

    def rotations(self, names: list[str]) -> dict[str, np.ndarray]:
        """For blocks of one side, used features x components: standardised values times these sum to the scores."""
        size, side = self.n_components, self.blocks[names[0]].side
        return {
            name: self.blocks[name].weights @ self.scores({each: np.eye(size) * (each == name) for each in names})[side]
            for name in names
        }
