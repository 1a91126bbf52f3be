"""How often the interval of a gain in AUC covers the gain that the fitted model has in new subjects."""

from itertools import product

import numpy as np
import pandas as pd

from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.held_out import Pool
from smsma_viz.evaluation.ladder import COMBINED, COVARIATES, Contest, predict_ladder
from smsma_viz.evaluation.resampling import folds
from smsma_viz.reproduce.calibration import N_NEW_SUBJECTS, Case, coverage_row, coverage_table
from smsma_viz.reproduce.protocols import N_FOLDS, as_problem
from smsma_viz.simulate.scenarios import Scenario, draw

N_SUBJECTS = 120
GAIN_CASES = {
    "gain: the blocks only follow age": Case(Scenario(age=0.6)),
    "gain: the same, with telling gaps": Case(Scenario(age=0.6, has_gaps=True)),
    "gain: Y predicts, and X mirrors it": Case(Scenario(links=(0.9,), outcome_y=0.7, age=0.4)),
    "gain: Y predicts weakly": Case(Scenario(outcome_y=0.4, age=0.4)),
    "gain: both sides predict": Case(Scenario(outcome_x=0.55, outcome_y=0.55, age=0.4)),
    "gain: both, with telling gaps": Case(Scenario(outcome_x=0.55, outcome_y=0.55, age=0.4, has_gaps=True)),
}
COMPARISONS = {
    "all over the covariates": (COVARIATES, ["y1", "y2", "x"]),
    "x over the rest": ("covariates + y1 + y2", ["x"]),
    "y1 over the rest": ("covariates + y2 + x", ["y1"]),
}
"""The rung that the combined prediction is set against, and what it adds."""


def gain_coverage(
    cases: dict[str, Case], replicates: int, rng: np.random.Generator, progress: Progress
) -> pd.DataFrame:
    """As `coverage`, with a comparison for each side and a difference for each AUC."""
    rows = []
    for done, ((name, case), _) in enumerate(product(cases.items(), range(replicates)), 1):
        data = draw(case.scenario, N_SUBJECTS + N_NEW_SUBJECTS, rng)
        study, everyone = as_problem(data, rows=slice(N_SUBJECTS)), as_problem(data)
        split, new = folds(study, N_FOLDS, rng), everyone.rows[N_SUBJECTS:]
        by_rung = [predict_ladder(study, (held_out, case.settings))[1] for held_out in split]
        contest = Contest(Pool(study, [split]), "diagnosis", by_rung)
        fresh = predict_ladder(everyone, (new, case.settings))[1].evidence["diagnosis"]
        for comparison, (against, adds) in COMPARISONS.items():
            has = everyone.has(adds)[new].any(axis=1)
            judge = everyone.targets["diagnosis"].take(new[has]).statistic
            if gain := contest.gain(COMBINED, against, adds):
                true = judge(fresh[COMBINED][has]) - judge(fresh[against][has])
                rows.append(coverage_row(name, comparison, gain.difference, true))
        progress("Calibrating the gains", done, len(cases) * replicates)
    return coverage_table(rows)
