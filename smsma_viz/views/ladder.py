"""The table of added value."""

from smsma_viz.analysis.added_value import headline_gains
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import listing
from smsma_viz.evaluation.ladder import COMBINED, COVARIATES, Gain
from smsma_viz.views.chart import Grid, capitalised, number
from smsma_viz.views.performance import interval

TITLE = "What each modality adds"
HINT = "Held out, on the same folds. A gain is real where its 95% interval lies above 0."


def ladder_grid(result: Result, evaluation: Evaluation | None) -> Grid | None:
    """For the first target. None without the baselines, or where there is nothing to add a block to."""
    if not evaluation or not evaluation.ladder:
        return None
    gains, target = headline_gains(evaluation), next(iter(evaluation.model.metrics), "")
    if len(rungs := evaluation.ladder.rungs.get(target, {})) < 2:
        return None

    def cell(gain: Gain | None) -> str:
        if gain is None:
            return ""
        among = f", in {gain.n_subjects:,}" if gain.n_subjects < evaluation.n_subjects else ""
        value, low, high = (number(each, 3) for each in vars(gain.difference).values())
        return f"{value} ({low} to {high}){among}"

    names = {COVARIATES: f"Covariates: {listing(result.about.covariates, 4)}", COMBINED: "Everything together"}
    rows = [
        [
            names.get(rung, capitalised(rung)),
            interval(estimate),
            cell(gains.get((rung, COVARIATES))),
            cell(gains.get((COMBINED, rung)) if rung != COVARIATES else None),
        ]
        for rung, estimate in rungs.items()
    ]
    header = ["Predictors", f"{evaluation.kind(target).heading} (95% CI)", "Gain over covariates", "The rest would add"]
    return Grid(header, rows).without_blanks()
