"""The parts of a fit that describe fewer people than may be shared."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smsma_viz.analysis.live import Live
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.workspace import people_in
from smsma_viz.core.indexable import Indexable
from smsma_viz.core.privacy import LEAST_GROUP, is_small, rare_features, rests_on_few, singled_out
from smsma_viz.modalities.space import Space
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Problem
from smsma_viz.study.adjustment import Adjustment

Levels = dict[str, list[str]]


@dataclass(frozen=True)
class InBlock:
    features: np.ndarray
    """For each feature: whether few people have it, so that its mean is their value and its loadings their scores."""
    levels: Levels
    cells: dict[int, np.ndarray]
    """By feature with gaps: stored subjects whose values its slopes would give, such as a site's only measurement."""
    loadings: np.ndarray
    """For each component: whether the block's score rests on few people, so that its loadings are their data."""
    direct: np.ndarray
    """The same for each column of its direct prediction, and the weights of that."""


@dataclass(frozen=True)
class SmallGroups:
    rows: np.ndarray
    """Stored subjects whom the covariates single out, so that the slopes give their values."""
    levels: Levels
    """Of the covariates."""
    components: np.ndarray
    """For each: whether a side's score rests on few people, so that the weights are their data."""
    blocks: dict[str, InBlock]
    within_site: bool
    """Whether the covariates single out a few people within a site, whose values harmonised slopes would give."""

    @classmethod
    def find(cls, result: Result, live: Live) -> Self:
        problem, fit = live.problem, live.fit
        rows, people = problem.rows, people_in(problem, problem.rows)
        everyone = people_in(problem, live.workspace.everyone.rows)
        alone = singled_out(problem.covariates[rows], people)
        blocks = {}
        for name, values in problem.stores(result.blocks()).items():
            features = rare_features(values, rows, people)
            features[_complements(result.spaces[name], values, rows, people)] = True
            used, direct = fit.model.blocks[name].scaler.features, np.zeros(0, bool)
            if result.combines:
                used = np.union1d(used, live.direct.blocks[name].scaler.features)
                predicted = live.direct.project({name: values}, problem.covariates, rows)[name]
                direct = np.array([rests_on_few(each, people) for each in predicted.T])
            gapped = np.intersect1d(used, (problem.x | problem.y)[name].incomplete)
            cells = _lone_cells(problem, values, gapped[~features[gapped]], rows[~alone])
            loadings = np.array([rests_on_few(each, people) for each in fit.blocks[name].dual])
            blocks[name] = InBlock(
                features, _rare_levels(result.spaces[name], values, everyone), cells, loadings, direct
            )
        scores = [*map(fit.scores, fit.model.sides), *(_unharmonised(fit.model, problem) if problem.sites else ())]
        components = [[rests_on_few(each, people) for each in by_side.T] for by_side in scores]
        levels = _rare_levels(result.covariate_space, problem.covariates.T, everyone) if result.covariate_space else {}
        return cls(rows[alone], levels, np.any(components, axis=0), blocks, _within_site(problem))

    @property
    def in_slopes(self) -> bool:
        return bool(len(self.rows)) or self.within_site or any(block.cells for block in self.blocks.values())

    def __bool__(self) -> bool:
        in_blocks = any(
            each.levels or np.r_[each.features, each.loadings, each.direct].any() for each in self.blocks.values()
        )
        return bool(in_blocks or self.in_slopes or self.levels or self.components.any())


def obstacle(result: Result, live: Live) -> str | None:
    """Why nothing of this result can be shared, if the small group is one that the whole model rests on."""
    problem, few = live.problem, f"fewer than {LEAST_GROUP} people"
    people = people_in(problem, problem.rows)
    if is_small(people):
        return f"it was fitted on {few}"
    for target in problem.targets.values():
        if reason := target.take(problem.rows).too_few(people):
            return reason
    # The mean image and the allele frequencies cover everyone, and the features' means all but the test set.
    has_means = any(space.holds_means for space in result.spaces.values()) or (
        result.covariate_space and result.covariate_space.ancestry
    )
    if has_means and is_small(people_in(problem, live.test_rows)):
        return f"its test set is {few}, whose data the means would give"
    return None


def _unharmonised(model: Model, problem: Problem) -> list[np.ndarray]:
    """Each side's scores from the values as read. Harmonising shrinks an outlier, but the weights stay theirs."""
    blocks = {name: replace(each, scaler=replace(each.scaler, harmony=None)) for name, each in model.blocks.items()}
    projections = replace(model, blocks=blocks).project(problem.stores(blocks), problem.covariates, problem.rows)
    return list(model.scores(projections).values())


def _within_site(problem: Problem) -> bool:
    if not problem.sites or not problem.sites.blocks:
        return False
    by_site = (problem.rows[problem.covariates[problem.rows, column] == 1] for column in problem.sites.columns)
    return any(singled_out(problem.covariates[rows], people_in(problem, rows)).any() for rows in by_site)


def _rare_levels(space: Space, values: Indexable, people: np.ndarray) -> Levels:
    """By text column: the levels whose very names are a few people's values. Small sites are pooled already."""
    sites = space.sites if isinstance(space, Adjustment) else {}
    rare = {
        column: [level for level, holders in has.items() if is_small(people[holders])]
        for column, has, _ in space.categories(values)
    }
    return {column: levels for column, levels in rare.items() if levels and column not in sites}


def _complements(space: Space, values: Indexable, rows: np.ndarray, people: np.ndarray) -> list[int]:
    """A rare first level has no feature, but the other levels' would sum to it: the smallest of them goes too."""
    features = []
    for _, has, coded in space.categories(values):
        sizes = {level: len(np.unique(people[holders[rows]])) for level, holders in has.items()}
        common = [(sizes.pop(level), feature) for level, feature in coded.items()]
        common = [(size, feature) for size, feature in common if size >= LEAST_GROUP]
        if common and 0 < sum(sizes.values()) < LEAST_GROUP:
            features.append(min(common)[1])
    return features


def _lone_cells(problem: Problem, values: Indexable, features: np.ndarray, rows: np.ndarray) -> dict[int, np.ndarray]:
    cells: dict[int, np.ndarray] = {}
    if not problem.covariates.size or not len(rows):
        return cells
    patterns, pattern_of = np.unique(~np.isnan(values[np.ix_(features, rows)]), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        measured = rows[known]
        if len(alone := measured[singled_out(problem.covariates[measured], people_in(problem, measured))]):
            cells |= dict.fromkeys(features[pattern_of.ravel() == number].tolist(), alone)
    return cells
