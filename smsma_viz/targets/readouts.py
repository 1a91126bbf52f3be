"""The one place where a fit's readouts are learned, for the result and for every fold."""

from collections.abc import Mapping

import numpy as np

from smsma_viz.model.fit import Fit
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Sample
from smsma_viz.targets.target import Readout, Target


def side_scores(model: Model, projections: Mapping[str, np.ndarray], names: list[str]) -> np.ndarray:
    """Super scores from these blocks of one side, and nothing else."""
    return model.scores({name: projections[name] for name in names})[model.blocks[names[0]].side]


def targets_at(sample: Sample, rows: np.ndarray) -> dict[str, Target]:
    """The targets of these rows, held out or not, as the sample sees them."""
    design = sample.columns[rows]
    return {name: each.take(rows).adjusted(sample.outcome_scaler, design) for name, each in sample.targets.items()}


def learn_readouts(
    fit: Fit, names: list[str], n_components: int | None = None, lenders: Mapping[str, Readout] | None = None
) -> dict[str, Readout]:
    """By target: its readout from the first `n_components` scores of these blocks of one side.

    `lenders` are the main side's readouts, for the kinds that judge both sides by one.
    """
    scores = side_scores(fit.model, fit.projections, names)[:, :n_components]
    lent = {name: readout.lent_to(scores) for name, readout in (lenders or {}).items()}
    targets = targets_at(fit.sample, fit.sample.rows)
    return {name: lent.get(name) or target.learn(scores) for name, target in targets.items()}
