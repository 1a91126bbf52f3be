"""How well X predicts each variable of a table on the Y side, held out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.evaluation.combination import only_from
from smsma_viz.evaluation.readouts import side_scores
from smsma_viz.model.fit import Fit, ratio
from smsma_viz.model.problem import Problem
from smsma_viz.model.regression import Reconstruction


@dataclass(frozen=True)
class Accuracy:
    """By variable, adjusted and scaled as in training."""

    names: list[str]
    n_subjects: np.ndarray
    r: np.ndarray
    q2: np.ndarray
    """The share of the squared error of the training mean that the prediction removes."""

    @classmethod
    def of(cls, names: list[str], sums: np.ndarray, repeats: int) -> Self:
        """From the total of every fold's `held_out_sums`."""
        n, a, p, aa, pp, ap = sums
        squares = (n * aa - a * a) * (n * pp - p * p)
        return cls(names, np.rint(n / repeats), ratio(n * ap - a * p, np.sqrt(squares.clip(0))), ratio(2 * ap - pp, aa))


def held_out_sums(
    problem: Problem, fit: Fit, rows: np.ndarray, projections: dict[str, np.ndarray], name: str
) -> np.ndarray:
    """6 x variables: the count, and the sums of the actual and predicted values, their squares and their products."""
    model, scaled, names = fit.model, fit.sample.y[name], fit.model.names("x")
    design = fit.sample.columns[rows]
    scores = side_scores(model, only_from(model, projections, design, names), names)
    slopes = Reconstruction.learn(fit, name).coefficients * scaled.inverse_scale[:, None]
    has_x, sums = problem.has(names)[rows].any(axis=1), np.zeros((6, scaled.n_features))
    for part, actual in scaled.scaler().chunks(problem.y[name], rows, design):
        predicted, known = slopes[part] @ scores.T, ~np.isnan(problem.y[name][part][:, rows]) & has_x
        terms = (1, actual, predicted, actual**2, predicted**2, actual * predicted)
        sums[:, part] = [(known * each).sum(axis=1) for each in terms]
    return sums
