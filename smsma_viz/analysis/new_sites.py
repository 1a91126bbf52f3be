"""People from sites that a model never saw, harmonised from their own data."""

from collections.abc import Collection

import numpy as np

from smsma_viz.analysis.workspace import covariates_of
from smsma_viz.core.indexable import Indexable
from smsma_viz.model.fitted import Model
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.confounding import FEWEST_AT_NEW_SITE


def harmonised(model: Model, cohort: Cohort, name: str, refused: Collection[int]) -> Indexable:
    """The block's values. Those who are `refused` have no part in their site's mean and variance."""
    block, scaler = cohort.blocks[name], model.blocks[name].scaler
    if scaler.harmony is None:
        return block.values
    values, design = np.array(block.values), model.design.columns(covariates_of(cohort))
    for rows in cohort.new_sites:
        rows = np.setdiff1d(rows[block.has[rows]], list(refused))
        if len(rows) >= FEWEST_AT_NEW_SITE:
            cells = np.ix_(scaler.features, rows)
            values[cells] = scaler.harmony.adopt(values[cells], design[rows])
    return values
