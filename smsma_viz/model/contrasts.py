"""Supervision by several columns: each component is led by the one blend of them that the data show best."""

from collections.abc import Callable

import numpy as np

NOTHING_NEW = 1e-6  # of a column's length


def with_further(z: np.ndarray, further: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    """Rows x columns: z, then what each further column adds to it and to `nuisance`, at z's length."""
    columns = [z]
    for column in further.T if z.any() else ():
        rest = column - nuisance.T @ (nuisance @ column)
        rest -= sum(each * (each @ rest) for each in columns) / (z @ z)
        if (length := np.linalg.norm(rest)) > NOTHING_NEW * np.linalg.norm(column):
            columns.append(rest * np.linalg.norm(z) / length)
    return np.column_stack(columns)


def leading_contrast(contrasts: np.ndarray, outer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The unit blend of columns (... x rows x columns) with the longest gradient, turned to rise with the first.

    `outer` multiplies such an array by the deflated ``X X'``. A single column is returned at no cost.
    """
    if contrasts.shape[-1] == 1:
        return contrasts[..., 0]
    blend = np.linalg.eigh(contrasts.swapaxes(-1, -2) @ outer(contrasts))[1][..., -1:]
    return (contrasts @ np.where(blend[..., :1, :] < 0, -blend, blend))[..., 0]
