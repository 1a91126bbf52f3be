"""Missing cells, filled so that they standardise to 0."""

import numpy as np

from smsma_viz.core.compiled import compiled
from smsma_viz.model.deflation import dot

SOLVED = 1e-26  # of the first residual's sum of squares
MOST_ROUNDS = 10  # for each term; without round-off, one would do
UNDETERMINED = 1e-10  # along a direction with less of its information left, the missing subjects alone had any


def filled(values: np.ndarray, incomplete: np.ndarray, counts: np.ndarray, design: np.ndarray) -> np.ndarray:
    """A copy with each missing cell at its feature's fit to the training subjects, who are counted in `counts`."""
    values = values.copy()
    terms = np.column_stack([np.full(len(counts), counts.sum() ** -0.5), design])
    weighted, part = terms * counts[:, None], values[incomplete]
    moments = np.where(np.isnan(part), 0, part) @ weighted
    scratch = np.empty((3, terms.shape[1]))
    _fill(values, incomplete, np.ascontiguousarray(terms), counts, moments, np.empty(len(counts), np.intp), *scratch)
    return values


@compiled()
def _fill(
    values: np.ndarray,
    incomplete: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    moments: np.ndarray,
    gaps: np.ndarray,
    fit: np.ndarray,
    step: np.ndarray,
    product: np.ndarray,
) -> None:
    """Least squares by conjugate gradients, which give the shortest solution.

    The terms are orthonormal on everyone, so a feature's normal matrix is the identity less its missing subjects' part.
    """
    for number in range(len(incomplete)):
        row, residual, n_gaps = values[incomplete[number]], moments[number], 0
        for i in range(len(row)):
            gaps[n_gaps] = i
            n_gaps += np.isnan(row[i])
        for a in range(len(fit)):
            fit[a], step[a] = 0.0, residual[a]
        squares = first_squares = dot(residual, residual)
        for _ in range(MOST_ROUNDS * len(fit)):
            if squares <= SOLVED * first_squares:
                break
            for a in range(len(fit)):
                product[a] = step[a]
            for i in gaps[:n_gaps]:
                along = counts[i] * dot(terms[i], step)
                for a in range(len(fit)):
                    product[a] -= along * terms[i, a]
            curvature = dot(step, product)
            if curvature <= UNDETERMINED * dot(step, step):
                break
            for a in range(len(fit)):
                fit[a] += squares / curvature * step[a]
                residual[a] -= squares / curvature * product[a]
            last, squares = squares, dot(residual, residual)
            for a in range(len(fit)):
                step[a] = residual[a] + squares / last * step[a]
        for i in gaps[:n_gaps]:
            row[i] = dot(terms[i], fit)
