"""A result that no longer needs its study, as a file holds it."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from smsma_viz.analysis.records import Details
from smsma_viz.analysis.result import Live, Result
from smsma_viz.model.fitted import Model

ALL_SUBSETS_UP_TO = 8  # blocks a side; past that, a file scores from all of them, all but one, or one


def detached(result: Result) -> Result:
    """With all that takes the data worked out."""
    if not isinstance(result.origin, Live):
        return result
    details = Details(
        result.n_tried,
        result.n_tried_with_test_set,
        {name: result.all_loadings(name).astype(np.float32, copy=False) for name in result.blocks()},
        result.all_nested_scores(),
        result.origin.ranges,
        result.origin.roster,
    )
    readouts = {result.subset_key(names): result.readout(names) for names in _subsets(result.model)}
    return replace(result, origin=details, readouts=readouts)


def _subsets(model: Model) -> list[list[str]]:
    subsets = []
    for names in map(model.names, model.sides):
        most = len(names)
        sizes = range(1, most + 1) if most <= ALL_SUBSETS_UP_TO else (1, most - 1, most)
        subsets += [list(subset) for size in sizes for subset in combinations(names, size)]
    return subsets
