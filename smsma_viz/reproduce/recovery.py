"""Fit simulated data, and measure how well the selected variables and pixels match the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.modalities.volumes.basis import RadialBasis
from smsma_viz.model.fit import Fit
from smsma_viz.model.problem import Problem, Supervisor
from smsma_viz.model.settings import Settings
from smsma_viz.model.stores.store import Store
from smsma_viz.simulate.papers import SIDE, Simulated

THRESHOLD = 1.5
"""Lambda is ``THRESHOLD / sqrt(features)``: a feature stays if its gradient is this many times the root mean square."""

Selected = dict[str, np.ndarray]
"""By block, "x" first: components x variables or components x `SIDE` x `SIDE`; True where selected."""
Shares = dict[tuple[float, ...], dict[str, np.ndarray]]
"""By setting, the share of replicates that selected each entry of a `Selected`."""
MEASURES = ["sensitivity", "specificity", "c_index", "c_index_by_side"]


@dataclass(frozen=True, eq=False)
class Maps:
    """The true images, and how often each pixel was selected."""

    truth: Selected
    probability: Shares


def square_basis(spacing: int) -> RadialBasis:
    """The basis on a whole simulated image; spacing 0 leaves the pixels as they are."""
    return RadialBasis(np.ones((SIDE, SIDE), bool), spacing)


class Simulation:
    """One simulated data set in one basis."""

    def __init__(self, data: Simulated, basis: RadialBasis) -> None:
        self.basis = basis
        self.truth: Selected = {"x": data.true_x} | data.true_images
        n = len(data.x)
        x = {"x": Store(np.ascontiguousarray(data.x.T))}
        y = {name: Store(np.column_stack([basis.reduce(i) for i in images])) for name, images in data.images.items()}
        targets = {} if data.outcome is None else {"outcome": Supervisor(data.outcome)}
        self.sample = Problem(x, y, np.arange(n), np.zeros((n, 0)), targets).whole(scale=True)
        self.settings = Settings(
            n_components=2, lambda_x=THRESHOLD / data.x.shape[1] ** 0.5, lambda_y=THRESHOLD / len(basis.knots) ** 0.5
        )

    def fit(self, **settings: Any) -> Selected:
        model = Fit(self.sample, replace(self.settings, **settings)).model
        return self.selection({name: block.full(block.weights) for name, block in model.blocks.items()})

    def selection(self, weights: Mapping[str, np.ndarray]) -> Selected:
        """What weights (features x components) select, in the order of components that fits the truth better.

        A pixel is selected where the composite function is not 0.
        """
        found = {
            name: np.array([(w if name == "x" else self.basis.expand(w)) != 0 for w in weights[name].T])
            for name in self.truth
        }
        return self._better_order(found)

    def _better_order(self, found: Selected) -> Selected:
        swapped = {name: selected[::-1] for name, selected in found.items()}
        return max(found, swapped, key=lambda each: sum(accuracy(each[n], self.truth[n])[2].sum() for n in each))

    def accuracies(self, selection: Selected) -> list[dict[str, Any]]:
        """A row per block and component. For `c_index_by_side`, each side's components take their own better order."""
        rows = []
        for side, names in {"x": ["x"], "y": list(self.truth)[1:]}.items():
            alone = self._better_order({name: selection[name] for name in names})
            for name in names:
                measures = [*accuracy(selection[name], self.truth[name]), accuracy(alone[name], self.truth[name])[2]]
                for component, values in enumerate(np.transpose(measures), 1):
                    rows.append({"side": side, "component": component} | dict(zip(MEASURES, values, strict=True)))
        return rows


def accuracy(selected: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Rows of sensitivity, specificity and c-index (their sum less 1), with a column per component."""
    selected, truth = selected.reshape(len(truth), -1), truth.reshape(len(truth), -1)
    sensitivity, specificity = selected.mean(axis=1, where=truth), (~selected).mean(axis=1, where=~truth)
    return np.array([sensitivity, specificity, sensitivity + specificity - 1])


def tally(probability: Shares, key: tuple[float, ...], selection: Selected, replicates: int) -> None:
    """Count one replicate towards the shares under `key`."""
    shares = probability.setdefault(key, {})
    for name, selected in selection.items():
        shares[name] = shares.get(name, 0) + selected / replicates


def mean_and_error(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Means over a side's blocks and then over replicates, with the c-index's standard error."""
    table = pd.DataFrame(rows)
    labels = [column for column in table if column not in (*MEASURES, "replicate")]
    replicates = table.groupby([*labels, "replicate"]).mean().groupby(labels)
    return replicates.mean().assign(c_index_se=replicates["c_index"].sem()).reset_index()
