"""What a result needs in order to do without its study."""

from itertools import combinations

import numpy as np

from smsma_viz.analysis.live import subset_key
from smsma_viz.analysis.records import Details
from smsma_viz.analysis.result import Result
from smsma_viz.model.fitted import Model

ALL_SUBSETS_UP_TO = 8  # blocks a side; past that, a file scores from all of them, all but one, or one


def details_of(result: Result) -> Details:
    """With all that takes the data worked out."""
    details, model = result.details, result.model
    return Details(
        {name: details.loadings[name].astype(np.float32, copy=False) for name in result.blocks()},
        details.nested_scores,
        {subset_key(model, names): result.readouts(names) for names in _subsets(model)},
        details.ranges,
        details.roster,
        details.display,
        {
            name: {block: result.feature_values(block, name, "loadings").astype(np.float32) for block in model.blocks}
            for name in result.summed_components
        },
        {subset_key(model, *choice): result.predictors(*choice) for choice in stacked_choices(result)},
        details.direct if result.combines else None,
    )


def _subsets(model: Model) -> list[list[str]]:
    return [subset for side in model.sides for subset in _choices(model.names(side))]


def _choices(names: list[str]) -> list[list[str]]:
    most = len(names)
    sizes = range(1, most + 1) if most <= ALL_SUBSETS_UP_TO else (1, most - 1, most)
    return [list(subset) for size in sizes for subset in combinations(names, size)]


def stacked_choices(result: Result) -> list[tuple[list[str], bool]]:
    """The choices of blocks that are stacked, with the covariates or without."""
    model = result.model
    alone = [(names, False) for names in _subsets(model) if model.design.overall]
    return alone + [(names, True) for names in _choices(list(model.blocks)) if result.combines]
