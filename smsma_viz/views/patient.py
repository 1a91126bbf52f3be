"""One person's score: how likely, where among the others, and why."""

import numpy as np
import pandas as pd

from smsma_viz.analysis.prediction import Contributions
from smsma_viz.analysis.solution import Solution
from smsma_viz.core.errors import listing
from smsma_viz.evaluation.ladder import COMBINED
from smsma_viz.targets.concordance import Prognosis
from smsma_viz.targets.cox import Cox
from smsma_viz.targets.follow_up import span
from smsma_viz.targets.groups import GroupCurves
from smsma_viz.targets.multinomial import Multinomial
from smsma_viz.targets.roc import Curve
from smsma_viz.targets.target import Metrics
from smsma_viz.views import palette, prognosis
from smsma_viz.views.brain import NOTHING_HOLDS, BrainMap
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, message, number, shorten
from smsma_viz.views.scene import backdrop
from smsma_viz.views.weights import bars

EDGES = np.linspace(0, 1, 11)
RESEARCH_ONLY = (
    "For research use only. This is not a diagnosis, and the prediction holds only for people like the study's."
)


def statement(result: Solution, row: pd.Series) -> str:
    """One person's row of `predict`, in words."""
    readout = result.headline
    if isinstance(readout, Multinomial):
        return "Probabilities: " + ", ".join(f"{name} {_share(row[f'probability_{name}'])}" for name in readout.groups)
    if isinstance(readout, Cox):
        chances = [f"{percent(chance)} by {span(time, readout.unit)}" for time, chance in _chances(result, row).items()]
        ratio = f"Hazard {number(row['risk'])} times the study's average"
        return f"{ratio}; chance of the event {', '.join(chances)}" if chances else ratio
    if "probability" in row:
        return f"Probability of {result.about.case_name}: {percent(row['probability'])}"
    return f"Predicted {result.about.outcome_name}: {number(row['outcome'])}" if "outcome" in row else "Scored."


def combined_statement(result: Solution, row: pd.Series, blocks: list[str]) -> str:
    """The same from the covariates and all these blocks together; empty where that is nothing more."""
    prefix, covariates = f"{COMBINED}_", result.about.covariates
    combined = row[row.index.str.startswith(prefix)].rename(lambda name: name.removeprefix(prefix))
    if combined.empty or not (covariates or len({result.model.blocks[name].side for name in blocks}) > 1):
        return ""
    return f"{statement(result, combined)} from {listing([*blocks, *covariates], 6)} together"


def percent(probability: float) -> str:
    """No model is sure."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def _share(probability: float) -> str:
    """As `percent`, but such that several still add up."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else percent(probability)


def _chances(result: Solution, row: pd.Series) -> dict[float, float]:
    """Of the event, by each horizon."""
    readout = result.headline
    assert isinstance(readout, Cox)
    return dict(zip(readout.horizons, row[readout.horizon_columns], strict=True))


def among_others(result: Solution, metrics: Metrics | None, row: pd.Series) -> Chart:
    """One person beside the held-out subjects, whose `metrics` these are."""
    if isinstance(metrics, Curve):
        return position(metrics, row["probability"], result.about.case_name, result.about.control_name)
    if isinstance(metrics, GroupCurves) and (likeliest := row["predicted"]) in metrics.curves:
        return position(metrics.curves[likeliest], row[f"probability_{likeliest}"], likeliest, "the others")
    if isinstance(metrics, Prognosis):
        return prognosis.with_person(metrics, _chances(result, row))
    return message("This needs the cross-validation.")


def position(curve: Curve, probability: float, case_name: str, control_name: str) -> Chart:
    """Held-out probabilities of the cases, above, and the controls, below, with this person's marked."""
    boxes, labels, limit = [], [], 0.0
    table = curve.confusion(probability)
    groups = [
        (case_name, palette.CASE, curve.cases, 1, 1 - table.sensitivity),
        (control_name, palette.CONTROL, curve.controls, -1, table.specificity),
    ]
    for name, colour, counts, sign, _ in groups:
        shares = np.histogram(curve.cutoffs, EDGES, weights=np.diff(counts, prepend=0))[0] / counts[-1]
        limit = max(limit, 1.35 * shares.max())
        boxes += [
            Box(
                left + 0.005, left + 0.095, min(sign * share, 0), max(sign * share, 0), colour, f"{share:.0%} of {name}"
            )
            for left, share in zip(EDGES, shares, strict=False)
        ]
    for name, colour, _, sign, below in groups:
        align, x = ("right", probability - 0.015) if probability > 0.5 else ("left", probability + 0.015)
        labels.append(
            Label(x, sign * 0.88 * limit, f"higher than {below:.0%} of {shorten(name)}", colour, align, 12, True)
        )
    mark = Line([probability] * 2, [-limit, limit], palette.INK, 2)
    return Chart(
        Axis("Probability, beside the study's held-out subjects", -0.01, 1.01),
        Axis("", -limit, limit, {}),
        boxes=boxes,
        lines=[mark],
        labels=labels,
    )


def drivers(result: Solution, contributions: Contributions) -> Chart:
    """Regions, genes and columns by what they add to the log odds."""
    scenery, parts = backdrop(result), []
    for block, values in contributions.features.items():
        if block in scenery.anatomies:
            sums = scenery.anatomies[block].sums(values)
        elif block in scenery.genomes:
            genome, used = scenery.genomes[block], np.flatnonzero(values)
            leads = np.unique(genome.space.feature, return_index=True)[1][used]
            genes = genome.nearest_genes(leads)
            sums = pd.Series(values[used]).groupby(np.where(genes == "", genome.space.snp[leads], genes)).sum()
        else:
            sums = pd.Series(values, result.space(block).names)
        parts.append(sums.add_prefix(f"{shorten(block, 12)}: ") if len(contributions.features) > 1 else sums)
    others = pd.Series(contributions.others, dtype=float).rename(str.capitalize)
    if not (joined := pd.concat([*parts, others])).any():
        return message(NOTHING_HOLDS)
    return bars(list(joined.index), joined.to_numpy(), shorten(contributions.leaning.quantity, 44))


def maps(result: Solution, contributions: Contributions) -> dict[str, BrainMap]:
    meanings = tuple(
        f"toward {shorten(name, 20)}" for name in (contributions.leaning.away, contributions.leaning.toward)
    )
    return {
        block: anatomy.map_type(
            anatomy, contributions.features[block], (meanings[0], meanings[1]), "contribution", why_empty=NOTHING_HOLDS
        )
        for block, anatomy in backdrop(result).anatomies.items()
        if block in contributions.features
    }
