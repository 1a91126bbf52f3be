"""Synthetic studies with nothing to find, whose subjects have a structure that the study does not declare."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import to_bed

from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from smsma_viz.study.study import Study

N_SNPS, N_COLUMNS, N_CHROMOSOMES = 3000, 150, 22
FST = 0.05
"""Between populations; that of continents is about 0.1."""
SHARED = 0.6
"""The share of each feature's and the outcome's variance that is inherited, or that a family or a person shares."""
FOUNDER = -1

Maker = Callable[[Path, int, np.random.Generator], Study]
"""Writes a study of so many subjects to an empty folder."""


def mixed_ancestry(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Three populations, and a fifth of the people admixed. Ancestry shifts every feature and the outcome."""
    shares = np.where(rng.random((n, 1)) < 0.2, rng.dirichlet(np.ones(3), n), np.eye(3)[rng.integers(3, size=n)])
    common, size = rng.uniform(0.15, 0.85, N_SNPS), (1 - FST) / FST
    calls = rng.binomial(2, (shares @ rng.beta(common * size, (1 - common) * size, (3, N_SNPS))).clip(0, 1))
    return _study(shares @ _normal(3, rng) + _normal(n, rng), genotypes=write_calls(folder, calls))


def siblings(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Sibships of one to four, who share a home. Their parents are not in the study."""
    family = np.repeat(np.arange(n), rng.integers(1, 5, n))[:n]
    parents = np.vstack([np.full((2 * n, 2), FOUNDER), np.column_stack([2 * family, 2 * family + 1])])
    return _study(_shared_by(family, rng), genotypes=write_calls(folder, inherited_calls(parents, rng)[2 * n :]))


def pedigree(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """One family tree holds everyone, and all traits are heritable, though not through the typed SNPs."""
    parents, unmarried = [(FOUNDER, FOUNDER)], [0]
    while len(parents) < n:
        couple, n_children = (unmarried.pop(0), len(parents)), rng.integers(2, 5)
        unmarried += range(len(parents) + 1, len(parents) + 1 + n_children)
        parents += [(FOUNDER, FOUNDER), *[couple] * n_children]
    inherited = _normal(n, rng)
    for child, couple in enumerate(parents[:n]):
        if FOUNDER not in couple:
            inherited[child] = inherited[list(couple)].mean(axis=0) + 0.5**0.5 * inherited[child]
    values = SHARED**0.5 * inherited + (1 - SHARED) ** 0.5 * _normal(n, rng)
    return _study(values, genotypes=write_calls(folder, inherited_calls(np.array(parents[:n]), rng)))


def sites(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Four sites shift both sides and the outcome. A column names them."""
    site = rng.integers(4, size=n)
    return _study(_normal(4, rng)[site] + _normal(n, rng), {"Centre": np.array(list("ABCD"))[site]})


def numbered_sites(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """The same, with the sites numbered, and named as a covariate."""
    site = rng.integers(4, size=n)
    return _study(_normal(4, rng)[site] + _normal(n, rng), {"site": site + 1}, covariates=["site"])


def small_sites(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Three people to a site on average, as in a subset of ADNI."""
    site = rng.integers(n // 3, size=n)
    return _study(_normal(n, rng)[site] + _normal(n, rng), {"SITEID": site})


def repeated_scans(folder: Path, n: int, rng: np.random.Generator) -> Study:
    """Three scans of each person, keyed by scan, beside a column of patients."""
    person = np.arange(n) // 3
    return _study(_shared_by(person, rng), {"patient": [f"P{number:03d}" for number in person]})


def inherited_calls(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """People x SNPs, from each person's two parents, who come before them. Each chromosome crosses over once."""
    haplotypes = rng.random((len(parents), 2, N_SNPS)) < rng.uniform(0.15, 0.85, N_SNPS)
    chromosome, place = np.divmod(np.arange(N_SNPS) * N_CHROMOSOMES / N_SNPS, 1)
    for child in np.flatnonzero(parents[:, 0] != FOUNDER):
        for side, parent in enumerate(parents[child]):
            crossing, start = rng.random((2, N_CHROMOSOMES))[:, chromosome.astype(int)]
            haplotypes[child, side] = np.where((place < crossing) == (start < 0.5), *haplotypes[parent])
    return haplotypes.sum(axis=1)


def write_calls(folder: Path, calls: np.ndarray) -> Genotypes:
    """People x SNPs as a PLINK fileset, spread over the chromosomes."""
    snps, people = np.arange(calls.shape[1]), subject_ids(len(calls))
    properties = {
        "iid": people,
        "chromosome": snps * N_CHROMOSOMES // len(snps) + 1,
        "bp_position": 50_000_000 + min(10_000, 100_000_000 // len(snps)) * snps,
        "allele_1": ["A"] * len(snps),
        "allele_2": ["G"] * len(snps),
    }
    to_bed(folder / "genotypes.bed", calls.astype(np.int8), properties)
    return Genotypes(folder / "genotypes.bed", ld_blocks="snp")


def subject_ids(n: int) -> list[str]:
    return [f"S{number:04d}" for number in range(n)]


def _normal(n: int, rng: np.random.Generator) -> np.ndarray:
    """A column for the outcome, and then those of both sides."""
    return rng.standard_normal((n, 1 + 2 * N_COLUMNS))


def _shared_by(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return SHARED**0.5 * _normal(len(group), rng)[group] + (1 - SHARED) ** 0.5 * _normal(len(group), rng)


def _study(
    values: np.ndarray, columns: dict[str, Any] | None = None, genotypes: Genotypes | None = None, **roles: Any
) -> Study:
    ids = subject_ids(len(values))
    x, y = (pd.DataFrame(part, ids).add_prefix("v") for part in np.split(values[:, 1:], 2, axis=1))
    clinical = Table(pd.DataFrame({"scan": ids, "score": values[:, 0]} | (columns or {})), id="scan")
    return Study({"x": genotypes or x}, {"y": y}, clinical, outcome="score", synthetic=True, **roles)
