"""Prediction of a whole block from X's scores, as in RBF-sPLS."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.model.fit import Fit, ratio


@dataclass(frozen=True)
class Reconstruction:
    centre: np.ndarray
    coefficients: np.ndarray
    """Features x components, in the features' own units."""
    slopes: np.ndarray
    """Features x design columns."""

    @classmethod
    def learn(cls, fit: Fit, name: str) -> Self:
        scaled = (fit.sample.x | fit.sample.y)[name]
        standardised = scaled.gradients(np.linalg.pinv(fit.scores("x")).T)
        return cls(scaled.centre, ratio(standardised, scaled.inverse_scale[:, None]), scaled.slopes)

    def predict(self, x_scores: np.ndarray, design: np.ndarray | None = None) -> np.ndarray:
        """Subjects x features. `design` holds the subjects' covariates, whose part is added back."""
        predicted = self.centre + x_scores @ self.coefficients.T
        return predicted if design is None else predicted + design @ self.slopes.T
