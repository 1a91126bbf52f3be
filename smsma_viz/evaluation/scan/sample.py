"""The subjects that are scanned, and ordinary regression among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse

from smsma_viz.core.privacy import LEAST_GROUP, NEARLY_ALL, people_of, rare_features, rests_on_few
from smsma_viz.evaluation.resampling import group_codes
from smsma_viz.evaluation.shuffling import Shuffler
from smsma_viz.model.design import Design
from smsma_viz.model.problem import Problem

CHUNK = 1024  # features at a time
RIDGE = 1e-10  # for a covariate that is constant among those who have a value
EXPLAINED = 1e-9  # the share of its variance that a feature must keep once adjusted


class Features(Protocol):
    """Features x stored subjects, read some features at a time. NaN is missing."""

    def __len__(self) -> int: ...

    def __getitem__(self, features: Any, /) -> np.ndarray: ...


def chunks(n_features: int) -> list[slice]:
    return [slice(first, first + CHUNK) for first in range(0, n_features, CHUNK)]


def dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Row by row; a single row meets every row of the other."""
    return np.einsum("...n,...n->...", one, other)


def unit(rows: np.ndarray) -> np.ndarray:
    """In single precision. A row of zeros stays so."""
    lengths = np.sqrt(dots(rows, rows))
    return (rows / np.where(lengths > 0, lengths, 1)[:, None]).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Effects:
    """Least-squares slopes, with the covariates in the model. NaN where nothing was tested."""

    effect: np.ndarray
    se: np.ndarray
    r: np.ndarray
    df: np.ndarray

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(each) for each in zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def t(self) -> np.ndarray:
        return self.effect / self.se


@dataclass(frozen=True, eq=False)
class ScanSample:
    rows: np.ndarray
    nuisance: np.ndarray
    """The intercept and covariates as orthonormal rows."""
    shuffler: Shuffler
    people: np.ndarray
    relation: sparse.csr_array
    """Between different rows: 1 within a group, and the genetic relationship within a pedigree."""

    @classmethod
    def of(cls, problem: Problem, rows: np.ndarray | None = None) -> Self:
        problem = problem if rows is None else replace(problem, rows=rows)
        covariates, groups, n = problem.covariates[problem.rows], group_codes(problem), len(problem.rows)
        nuisance = np.vstack([np.full(n, n**-0.5), Design.learn(covariates).columns(covariates).T])
        members, relationship = problem.pedigree or (np.zeros(0, int), np.zeros((0, 0)))
        _, related, kept = np.intersect1d(problem.rows, members, return_indices=True)
        grouped = np.setdiff1d(np.arange(n), related)
        in_group = sparse.csr_array((np.ones(len(grouped)), (grouped, groups[grouped])), (n, n))
        placed = sparse.csr_array((np.ones(len(kept)), (related, kept)), (n, len(members)))
        relation = in_group @ in_group.T + placed @ sparse.csr_array(relationship) @ placed.T
        relation = (sparse.triu(relation, 1) + sparse.tril(relation, -1)).tocsr()
        shuffler = Shuffler(nuisance, groups, problem.kinds_of_row(), (related, relationship[np.ix_(kept, kept)]))
        return cls(problem.rows, nuisance, shuffler, people_of(groups), relation)

    @property
    def df(self) -> int:
        return len(self.rows) - len(self.nuisance)

    @cached_property
    def few_rows(self) -> int:
        """The most rows that a group too small to describe can have."""
        return (LEAST_GROUP - 1) * int(np.bincount(self.people).max())

    def read(self, block: Features, features: Any) -> np.ndarray:
        """These subjects' values. A feature that rests on too few people to test, or to share, is all 0."""
        values = block[features].take(self.rows, axis=1)
        values[self.is_rare(values)] = 0
        return values

    def is_rare(self, values: np.ndarray) -> np.ndarray:
        # One count clears nearly every SNP, which `rare_features` would examine person by person.
        few, n = self.few_rows, len(self.rows)
        n_like_first = np.count_nonzero(values == values[:, :1], axis=1)
        rare = (n_like_first <= few) | (n_like_first >= n - few) | np.isnan(values.sum(axis=1))
        rare[rare] = rare_features(values[rare], np.arange(n), self.people)
        return rare

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Each row less its regression on the covariates among those who have it; the others get 0.

        So does a whole row that is left to a few people, such as one wild scan: its slopes would be their data.
        """
        means = values.mean(axis=1, keepdims=True)
        left, nuisance = values - means, self.nuisance.astype(values.dtype)
        if len(gapped := np.flatnonzero(np.isnan(means))):
            known = ~np.isnan(values[gapped])
            given = np.where(known, values[gapped], 0.0).astype(float)
            given -= known * given.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
            left[gapped] = given
        before = dots(left, left)
        left -= (left @ nuisance.T) @ nuisance
        if len(gapped):
            grams = np.stack([known @ (self.nuisance * row).T for row in self.nuisance], axis=1)
            slopes = np.linalg.solve(grams + RIDGE * np.eye(len(nuisance)), (given @ self.nuisance.T)[..., None])
            left[gapped] = known * (given - slopes[..., 0] @ self.nuisance)
        after = dots(left, left)
        left[(after <= EXPLAINED * before) | (values == values[:, :1]).all(axis=1)] = 0
        shares = left**2 / np.where(after > 0, after, 1)[:, None]
        for row in np.flatnonzero(dots(shares, shares) > NEARLY_ALL**2 / self.few_rows):  # No other can be.
            if rests_on_few(left[row], self.people):
                left[row] = 0
        return left

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """Rows whose products are partial correlations."""
        return unit(self.residuals(values))

    def shuffled(self, adjusted: np.ndarray, seed: tuple[int, ...]) -> np.ndarray:
        return self.shuffler.draw(seed).apply(adjusted.T).T.astype(np.float32)

    def effects(self, x: np.ndarray, y: np.ndarray) -> Effects:
        """Of each row of `x` on the same row of `y`, among those who have both. Either may have a single row."""
        gaps = np.isnan(x) | np.isnan(y)
        if gaps.any():
            x, y = np.where(gaps, np.nan, x), np.where(gaps, np.nan, y)
        x, y = self.residuals(x), self.residuals(y)
        df = self.df - 1 - np.count_nonzero(gaps, axis=1)
        xx, yy, xy = (dots(*pair).astype(float) for pair in ((x, x), (y, y), (x, y)))
        with np.errstate(divide="ignore", invalid="ignore"):
            r = np.where(df > 0, xy / np.sqrt(xx * yy), np.nan)
            variance = np.maximum(1 - r**2, EXPLAINED) / df * self._design_effect(x, y)
            return Effects(r * np.sqrt(yy / xx), np.sqrt(variance * yy / xx), r, df)

    def _design_effect(self, x: np.ndarray, y: np.ndarray) -> np.ndarray | float:
        """Moulton's factor: how much a slope's variance grows when relatives are alike in both variables."""
        if not self.relation.nnz:
            return 1.0
        alike_x, alike_y = (dots(each @ self.relation, each) / dots(each, each) for each in (x, y))
        return np.maximum(1 + len(self.rows) * alike_x * alike_y / (self.relation.data**2).sum(), 1)
