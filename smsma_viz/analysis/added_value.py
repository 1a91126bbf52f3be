"""What each block adds to a prediction, in plain words."""

from collections.abc import Iterator

from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.solution import Solution
from smsma_viz.core.errors import listing
from smsma_viz.evaluation.ladder import COMBINED, COVARIATES, Gain

NEGLIGIBLE = 0.02
"""A block could be spared if its gain is surely smaller than this."""

Sentence = tuple[str, bool | None]
"""With whether it reports a gain; None for a remark."""


def headline_gains(evaluation: Evaluation) -> dict[tuple[str, str], Gain]:
    """The first target's gains, by the two predictors compared."""
    target, gains = next(iter(evaluation.model.metrics), None), evaluation.ladder.gains if evaluation.ladder else []
    return {(each.predictor, each.against): each for each in gains if each.target == target}


def added_value(result: Solution, evaluation: Evaluation) -> Iterator[Sentence]:
    gains = headline_gains(evaluation)
    if not evaluation.ladder or not any(each.adds for each in gains.values()):
        return
    target, main = next(iter(evaluation.model.metrics)), result.model.names(result.model.main_side)
    kind, rungs = evaluation.kind(target), evaluation.ladder.rungs[target]
    for gain in gains.values():
        if gain.against == COVARIATES and gain.adds == main:
            is_real = gain.difference.low > 0
            verb = "raises" if is_real else "is not shown to raise"
            known = f"{listing(result.about.covariates)} alone ({rungs[COVARIATES].value:.2f})"
            yield (
                f"Adding {' + '.join(main)} {verb} the {kind.heading} of {known}: {_figure(gain, evaluation)}.",
                is_real,
            )
    yield f"Everything together gives {kind.label} {rungs[COMBINED]}.", None
    if len(result.model.blocks) == 1 or rungs[COMBINED].low <= kind.chance:
        return
    last = [each for each in gains.values() if each.predictor == COMBINED and len(each.adds) == 1]
    needed = [each for each in last if each.difference.low > 0]
    spare = [each for each in last if each.difference.low <= 0 and each.difference.high < NEGLIGIBLE]
    sorts: list[tuple[str, list[Gain], bool | None]] = [
        ("Adding to all the rest", needed, True),
        (
            "In this model, could be spared" if len(spare) == 1 else "In this model, any one could be spared",
            spare,
            None,
        ),
        (
            "This study cannot tell whether it adds to the rest",
            [each for each in last if each not in needed + spare],
            None,
        ),
    ]
    for opening, found, holds in sorts:
        if found:
            yield f"{opening}: {'; '.join(f'{each.adds[0]}, {_figure(each, evaluation)}' for each in found)}.", holds


def _figure(gain: Gain, evaluation: Evaluation) -> str:
    among = f" in the {gain.n_subjects:,} who have it" if gain.n_subjects < evaluation.n_subjects else ""
    return _difference(gain) + among


def _difference(gain: Gain) -> str:
    found = gain.difference
    return f"{found.value:+.3f} (95% CI {found.low:.3f} to {found.high:.3f})"


def against_ridge(result: Solution, evaluation: Evaluation) -> Iterator[Sentence]:
    if gain := headline_gains(evaluation).get((result.model.main_side, "ridge")):
        found = gain.difference
        verb = "cannot be told from"
        if found.low > 0 or found.high < 0:
            verb = "does better than" if found.low > 0 else "does worse than"
        yield f"The model {verb} ridge regression: {_difference(gain)}.", None
