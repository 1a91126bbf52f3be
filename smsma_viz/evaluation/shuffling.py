"""Permutations that respect covariates, earlier components and groups.

Residuals are not exchangeable: they all lie in the space that the covariates leave, so shuffling them and then
comparing with other residuals finds links too easily (Winkler and others 2020). They are first reflected into
Theil's BLUS coordinates, which have as many entries as degrees of freedom; those are shuffled and reflected back.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth, qr

from smsma_viz.model.side import SideState, SideStep

LEAST_IN_STRATUM = 8  # groups; shuffles within fewer would leave too much of a real effect in place


class Shuffler:
    """Draws orthogonal maps that leave `nuisance` (k x rows) alone and exchange whole groups of equal size.

    Groups also stay within the levels of the two-valued `covariates` (rows x columns), such as site and sex:
    regression removes a site's mean, but not its spread. A family with too few of its size to exchange with is also
    given a random sign.

    The rows of a `pedigree` cannot be exchanged, as everyone resembles someone. Along the axes of its relationship
    matrix the values are independent, however heritable they are, so each axis is given a random sign.
    """

    def __init__(
        self,
        nuisance: np.ndarray,
        groups: np.ndarray,
        covariates: np.ndarray | None = None,
        pedigree: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        by_group = np.argsort(groups, kind="stable")
        basis = orth(nuisance.T, 1e-8)
        rank = basis.shape[1]
        # A row that is given up loses its likeness to its group, so those of small groups go first. The tilt settles
        # ties between rows by their group, not by where they happen to be stored.
        tilted = (basis.T / np.bincount(groups)[groups])[:, by_group] * (1 - 1e-6 * np.linspace(0, 1, len(groups)))
        given_up = by_group[qr(tilted, mode="r", pivoting=True)[1][:rank]]
        left, _, right = np.linalg.svd(basis[given_up])
        self._mirror = basis @ (left @ right).T
        self._mirror[given_up] += np.eye(rank)
        self._dual = np.linalg.solve(self._mirror[given_up], self._mirror.T)
        rows, relationship = pedigree or (np.zeros(0, int), np.zeros((0, 0)))
        is_free = ~np.isin(rows, given_up)
        reflection = (np.eye(len(rows)) - self._mirror[rows] @ self._dual[:, rows])[is_free]
        self._related = rows[is_free]
        self._axes = np.linalg.eigh(reflection @ (relationship - np.eye(len(rows))) @ reflection.T)[1]

        free = by_group[~np.isin(by_group, np.r_[given_up, rows])]
        sizes = np.bincount(groups[free])[groups[free]]
        self._alike = [free[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
        self._turned = [members for members in self._alike if len(members) < LEAST_IN_STRATUM and members.shape[1] > 1]
        for column in () if covariates is None else covariates.T:
            if len(np.unique(column)) == 2:
                self._alike = [part for members in self._alike for part in _split(members, column == column.max())]

    def to_independent(self, vector: np.ndarray) -> np.ndarray:
        coordinates = self._reflect(vector)
        coordinates[self._related] = self._axes.T @ coordinates[self._related]
        return coordinates

    def from_independent(self, coordinates: np.ndarray) -> np.ndarray:
        coordinates[self._related] = self._axes @ coordinates[self._related]
        return self._reflect(coordinates)

    def _reflect(self, vector: np.ndarray) -> np.ndarray:
        return vector - self._mirror @ (self._dual @ vector)

    def draw(self, seed: tuple[int, ...] | None) -> "Shuffle":
        """A seeded shuffle; for None, the one that changes nothing."""
        order, signs = np.arange(len(self._mirror)), np.ones(len(self._mirror))
        if seed is not None:
            rng = np.random.default_rng(seed)
            for members in self._alike:
                order[members] = rng.permutation(members)
            for members in self._turned:
                signs[members] = rng.choice([-1, 1], (len(members), 1))
            signs[self._related] = rng.choice([-1, 1], len(self._related))
        return Shuffle(self, order, order.argsort(), signs)


def _split(members: np.ndarray, flagged: np.ndarray) -> list[np.ndarray]:
    """Part the groups (groups x their rows) that have a flagged row from the others, if enough are of each kind."""
    has_flag = flagged[members].any(axis=1)
    parts = [members[has_flag], members[~has_flag]]
    return parts if min(map(len, parts)) >= LEAST_IN_STRATUM else [members]


@dataclass(frozen=True)
class Shuffle:
    shuffler: Shuffler
    order: np.ndarray
    inverse: np.ndarray
    signs: np.ndarray

    def apply(self, vector: np.ndarray) -> np.ndarray:
        """Also for several vectors, as columns."""
        return self.shuffler.from_independent((self.shuffler.to_independent(vector)[self.order].T * self.signs).T)

    def undo(self, vector: np.ndarray) -> np.ndarray:
        return self.shuffler.from_independent((self.shuffler.to_independent(vector).T * self.signs).T[self.inverse])


@dataclass(frozen=True)
class ShuffledSide:
    """A side as the solver would see it with its rows shuffled; the data stay where they are."""

    side: SideState
    shuffle: Shuffle

    def restart(self) -> None:
        self.side.restart()

    def update(self, v: np.ndarray) -> np.ndarray:
        return self.shuffle.apply(self.side.update(self.shuffle.undo(v)))

    def snapshot(self) -> SideStep:
        step = self.side.snapshot()
        return replace(step, score=self.shuffle.apply(step.score))
