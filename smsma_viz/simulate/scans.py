"""Synthetic studies that strain a scan: far from normal, or with a true locus beside features that it leaves alone."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from smsma_viz.simulate.confounded import N_COLUMNS, N_SNPS, subject_ids, write_calls
from smsma_viz.study.study import Study

CAUSE, N_MOVED = 0, 10
"""In `true_locus`, this SNP moves the first so many features."""


def skewed(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Log-normal features and outcome."""
    return _study(folder, _calls(n, 0.05, 0.5, rng), np.exp(_correlated(n, rng)), rng.lognormal(size=n))


def rare_alleles(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """The same, and most SNPs have ten carriers or fewer."""
    return _study(folder, _calls(n, 2.5 / n, 6 / n, rng), np.exp(_correlated(n, rng)), rng.lognormal(size=n))


def rare_lesions(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Each person has one lesion, a run of features, so that a feature is damaged in about a tenth of them."""
    centre, radius = rng.uniform(0, N_COLUMNS, (n, 1)), rng.exponential(N_COLUMNS / 20, (n, 1))
    lesions = np.abs(np.arange(N_COLUMNS) - centre) <= radius
    return _study(folder, _calls(n, 0.05, 0.5, rng), lesions.astype(float), rng.lognormal(size=n))


def true_locus(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """One SNP explains half of each of ten features, which share their noise with the others."""
    calls, y = _calls(n, 0.2, 0.5, rng), _correlated(n, rng)
    y[:, :N_MOVED] += (calls[:, CAUSE] / calls[:, CAUSE].std())[:, None]
    return _study(folder, calls, y, rng.standard_normal(n))


def _calls(n: int, rarest: float, commonest: float, rng: np.random.Generator) -> np.ndarray:
    return rng.binomial(2, rng.uniform(rarest, commonest, N_SNPS), (n, N_SNPS))


def _correlated(n: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise, under three patterns that all features share."""
    noise = gaussian_filter1d(rng.standard_normal((n, N_COLUMNS)), 1, axis=1)
    values = noise / noise.std() + rng.standard_normal((n, 3)) @ rng.normal(0, 0.5, (3, N_COLUMNS))
    return values / values.std(axis=0)


def _study(folder: Path, calls: np.ndarray, y: np.ndarray, outcome: np.ndarray) -> Study:
    ids = subject_ids(len(y))
    x, clinical = write_calls(folder, calls), pd.DataFrame({"score": outcome}, ids)
    return Study({"x": x}, {"y": pd.DataFrame(y, ids).add_prefix("v")}, clinical, outcome="score", synthetic=True)
