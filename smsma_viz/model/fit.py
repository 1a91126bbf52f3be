"""Run the solver, and gather its components into a model."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.core.threads import serial_blas
from smsma_viz.model.fitted import BlockModel, Model
from smsma_viz.model.lazy import lazy
from smsma_viz.model.problem import Sample
from smsma_viz.model.settings import SIDES, Settings, Side
from smsma_viz.model.solver import Component, Solver
from smsma_viz.model.stores.step import BlockStep
from smsma_viz.model.stores.store import ScaledBlock


@dataclass(frozen=True)
class FittedBlock:
    """One block's course through a fit."""

    side: Side
    scaled: ScaledBlock
    dual: np.ndarray
    """Components x rows: see `Deflation`."""
    steps: list[BlockStep]
    deflators: np.ndarray
    """Components x rows."""
    super_weights: np.ndarray

    @property
    def n_nonzero(self) -> np.ndarray:
        dense = np.count_nonzero(self.scaled.inverse_scale)
        return np.array([dense if step.features is None else len(step.features) for step in self.steps])


class Fit:
    """A model, with what it knows of the subjects that it was fitted on."""

    def __init__(self, sample: Sample, settings: Settings, on_component: "Callable[[Fit], None] | None" = None) -> None:
        self.sample, self.settings = sample, settings
        self.solver = Solver(sample, settings)
        self.components: list[Component] = []
        with serial_blas():
            for component in self.solver.components():
                self.components.append(component)
                if on_component:
                    on_component(self)
        if not self.components:
            raise InputError(
                "Nothing can be fitted: the features are constant, or the mu values leave every side without a target."
            )
        self._gather()

    def so_far(self) -> "Fit":
        """For `on_component`: exactly the fit that asking for this many components would give."""
        part = copy(self)
        part.components, part.settings = (
            list(self.components),
            replace(self.settings, n_components=len(self.components)),
        )
        part._gather()
        return part

    def _gather(self) -> None:
        self._loadings: dict[str, np.ndarray] = {}
        self.blocks = {
            name: self._follow(side, number) for side in SIDES for number, name in enumerate(self.sample.side(side))
        }

    def _follow(self, side: Side, number: int) -> FittedBlock:
        state = self.solver.side(side).blocks[number]
        return FittedBlock(
            side,
            state.scaled,
            state.deflation.dual[len(self.sample.nuisance) :],
            [component.side(side).blocks[number] for component in self.components],
            np.array([self.solver.deflator(component, side, number) for component in self.components]),
            np.array([component.side(side).super_weights[number] for component in self.components]),
        )

    @lazy
    def projections(self) -> dict[str, np.ndarray]:
        """Each block's scores before deflation, rows x components."""
        nuisance = self.sample.nuisance
        raw = {name: np.column_stack([step.undeflated for step in block.steps]) for name, block in self.blocks.items()}
        return {name: scores - nuisance.T @ (nuisance @ scores) for name, scores in raw.items()}

    def scores(self, side: Side) -> np.ndarray:
        return np.column_stack([component.side(side).score for component in self.components])

    @lazy
    def model(self) -> Model:
        stand_in = None
        if self.settings.deflation == "regression":
            t, u = self.scores("x" if self.sample.x else "y"), self.scores("y")
            stand_in = ratio((t * u).sum(axis=0), (u * u).sum(axis=0))
        blocks = {name: self._block_model(block, self.projections[name]) for name, block in self.blocks.items()}
        return Model(
            blocks, self.sample.design, self.sample.outcome_scaler, stand_in, self.settings.deflation == "joint"
        )

    def _block_model(self, block: FittedBlock, projections: np.ndarray) -> BlockModel:
        scaled, steps = block.scaled, block.steps
        dense = [k for k, step in enumerate(steps) if step.features is None]
        used = scaled.inverse_scale > 0 if dense else np.zeros(scaled.n_features, bool)
        for step in steps:
            if step.features is not None:
                used[step.features] = True
        features = np.flatnonzero(used)
        weights = np.zeros((len(features), len(steps)))
        for k, step in enumerate(steps):
            if step.features is not None:
                weights[np.searchsorted(features, step.features), k] = step.weights
        if dense:
            gradients = scaled.gradients(np.column_stack([steps[k].direction for k in dense]))
            gradients = gradients if used.all() else gradients[features]
            gradients /= np.sqrt(np.einsum("jk,jk->k", gradients, gradients))
            if len(dense) == len(steps):
                weights = gradients
            else:
                weights[:, dense] = gradients
        amounts = block.dual @ projections
        replay = np.triu(ratio(amounts, np.linalg.norm(block.deflators, axis=1, keepdims=True)), 1)
        return BlockModel(block.side, scaled.n_features, scaled.scaler(features), weights, block.super_weights, replay)

    def loadings(self, name: str) -> np.ndarray:
        """The regression of each deflated feature on the score that deflates it, features x components."""
        if name not in self._loadings:
            block = self.blocks[name]
            per_length = ratio(block.dual.T, np.linalg.norm(block.deflators, axis=1))
            self._loadings[name] = block.scaled.gradients(per_length).astype(block.scaled.dtype, copy=False)
        return self._loadings[name]

    def nested_scores(self) -> dict[Side, np.ndarray]:
        """By side, rows x components x n_nested."""
        nested = [self.solver.nested_scores(component) for component in self.components]
        return {
            side: np.array([[each.side(side).score for each in levels] for levels in nested]).transpose(2, 0, 1)
            for side in SIDES
        }


def ratio(top: np.ndarray, bottom: np.ndarray | float) -> np.ndarray:
    """Division in which anything over 0 is 0."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=np.not_equal(bottom, 0))
