"""Held-out performance within each site and each sex."""

import numpy as np

from smsma_viz.analysis.records import Subgroup
from smsma_viz.core.privacy import LEAST_GROUP, people_of
from smsma_viz.discovery.roles import SEXES, named
from smsma_viz.evaluation.held_out import Pool, Predictions, is_predicted
from smsma_viz.study.cohort import Cohort
from smsma_viz.tables.cells import level_key
from smsma_viz.tables.grid import cell_text
from smsma_viz.tables.sites import site_columns

FEWEST_PEOPLE = 4 * LEAST_GROUP


def subgroups(cohort: Cohort, pool: Pool, predictions: list[Predictions], side: str) -> list[Subgroup]:
    """For the first target, from this side. A level with too few people, cases or events has no entry."""
    if not (name := next(iter(predictions[0].evidence), "")):
        return []
    linear, actual = pool.linear(predictions, name)[side], pool(each.actual[name] for each in predictions)
    people, known, found = people_of(pool.groups), is_predicted(linear[0]), []
    for column in _columns(cohort):
        cells = cohort.clinical[column].iloc[pool.rows]
        if cells.nunique() < 2:
            continue
        for level in sorted(cells.dropna().unique(), key=level_key):
            among = known & (cells == level).to_numpy()
            target = pool.problem.targets[name].take(pool.rows[among])
            if len(np.unique(people[among])) < FEWEST_PEOPLE or not target.is_enough() or target.too_few(people[among]):
                continue
            metrics = target.measure(linear[:, among], actual[:, among], pool.groups[among], pool.is_cross_validated)
            found.append(Subgroup(name, column, cell_text(level), int(among.sum()), metrics.estimate))
    return found


def _columns(cohort: Cohort) -> list[str]:
    frame, stated = cohort.clinical, cohort.covariate_space.sites if cohort.covariate_space else {}
    sexes = [name for name in named(frame.columns, SEXES) if frame[name].nunique() <= LEAST_GROUP]
    return list(dict.fromkeys([*sexes[:1], *(name for name in stated if name in frame), *site_columns(frame)]))
