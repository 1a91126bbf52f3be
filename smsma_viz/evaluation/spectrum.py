"""The eigenvalues of a side's ``X X'``, as far as ridge regression on some targets needs them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from smsma_viz.core.progress import checkpoint
from smsma_viz.model.krylov import Subspace
from smsma_viz.model.stores.store import ScaledBlock

EXACT_UP_TO = 3_000  # subjects
N_PROBES, N_PASSES = 4, 40


class Spectrum(NamedTuple):
    sizes: np.ndarray
    axes: np.ndarray
    """Rows x sizes, orthonormal, and free of the intercept and covariates."""
    counts: np.ndarray
    """How many of the true eigenvalues each size stands for."""


def spectrum(blocks: list[ScaledBlock], nuisance: np.ndarray, targets: np.ndarray) -> Spectrum:
    """Whole for a small cohort. For a large one, by block Lanczos from the targets (rows x k) and random probes.

    The probes give Hutchinson's estimate of any trace, by Gauss quadrature (Golub and Meurant 2010).
    """
    rows = blocks[0].rows
    if len(rows) <= EXACT_UP_TO:
        free, gram = null_space(nuisance), np.sum([each.gram for each in blocks], axis=0)[np.ix_(rows, rows)]
        sizes, axes = np.linalg.eigh(free.T @ gram @ free)
        return Spectrum(np.maximum(sizes, 0), free @ axes, np.ones(len(sizes)))

    def freed(vectors: np.ndarray) -> np.ndarray:
        return vectors - nuisance.T @ (nuisance @ vectors)

    def outer(vectors: np.ndarray) -> np.ndarray:
        return freed(np.sum([each.outer(freed(vectors)) for each in blocks], axis=0))

    probes = freed(np.random.default_rng(0).choice([-1.0, 1.0], (len(rows), N_PROBES)))
    space, newest = Subspace.empty(len(rows), 1), np.column_stack([freed(targets), probes]).T
    for _ in range(N_PASSES):
        checkpoint.get()()
        known = len(space.basis)
        space = space.extended(newest, [outer])
        if not len(newest := space.products[0][known:]):
            break
    sizes, blends = np.linalg.eigh(space.basis @ space.products[0].T)
    axes = freed(space.basis.T @ blends)
    return Spectrum(np.maximum(sizes, 0), axes, ((axes.T @ probes) ** 2).mean(axis=1))
