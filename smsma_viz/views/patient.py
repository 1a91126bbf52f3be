"""One person's score: how likely, where among the others, and why."""

import numpy as np
import pandas as pd

from smsma_viz.analysis.prediction import Contributions
from smsma_viz.analysis.solution import Solution
from smsma_viz.targets.roc import Curve
from smsma_viz.views import palette
from smsma_viz.views.brain import NOTHING_HOLDS, BrainMap
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, message, shorten
from smsma_viz.views.regions import region_sums
from smsma_viz.views.scene import backdrop
from smsma_viz.views.weights import bars

EDGES = np.linspace(0, 1, 11)
RESEARCH_ONLY = (
    "For research use only. This is not a diagnosis, and the probability holds only for people like the study's."
)


def position(result: Solution, curve: Curve, probability: float) -> Chart:
    """Held-out probabilities of the cases, above, and the controls, below, with this person's marked."""
    boxes, labels, reach = [], [], 0.0
    about, table = result.about, curve.confusion(probability)
    groups = [
        (about.case_name, palette.CASE, curve.cases, 1, 1 - table.sensitivity),
        (about.control_name, palette.CONTROL, curve.controls, -1, table.specificity),
    ]
    for name, colour, counts, sign, _ in groups:
        shares = np.histogram(curve.cutoffs, EDGES, weights=np.diff(counts, prepend=0))[0] / counts[-1]
        reach = max(reach, 1.35 * shares.max())
        boxes += [
            Box(
                left + 0.005, left + 0.095, min(sign * share, 0), max(sign * share, 0), colour, f"{share:.0%} of {name}"
            )
            for left, share in zip(EDGES, shares, strict=False)
        ]
    for name, colour, _, sign, below in groups:
        align, x = ("right", probability - 0.015) if probability > 0.5 else ("left", probability + 0.015)
        labels.append(
            Label(x, sign * 0.88 * reach, f"higher than {below:.0%} of {shorten(name)}", colour, align, 12, True)
        )
    mark = Line([probability] * 2, [-reach, reach], palette.INK, 2)
    return Chart(
        Axis("Probability, beside the study's held-out subjects", -0.01, 1.01),
        Axis("", -reach, reach, {}),
        boxes=boxes,
        lines=[mark],
        labels=labels,
    )


def drivers(result: Solution, contributions: Contributions) -> Chart:
    """Regions, genes and columns by what they add to the log odds."""
    scenery, parts = backdrop(result), []
    for block, values in contributions.features.items():
        if block in scenery.anatomies:
            sums = region_sums(scenery.anatomies[block], values)
        elif block in scenery.genomes:
            genome, used = scenery.genomes[block], np.flatnonzero(values)
            leads = np.unique(genome.space.feature, return_index=True)[1][used]
            genes = genome.nearest_genes(leads)
            sums = pd.Series(values[used]).groupby(np.where(genes == "", genome.space.snp[leads], genes)).sum()
        else:
            sums = pd.Series(values, result.space(block).names)
        parts.append(sums.add_prefix(f"{shorten(block, 12)}: " * (len(contributions.features) > 1)))
    others = pd.Series(contributions.others, dtype=float).rename(str.capitalize)
    if not (joined := pd.concat([*parts, others])).any():
        return message(NOTHING_HOLDS)
    return bars(list(joined.index), joined.to_numpy(), shorten(contributions.leaning.quantity, 44))


def maps(result: Solution, contributions: Contributions) -> dict[str, BrainMap]:
    meanings = tuple(
        f"toward {shorten(name, 20)}" for name in (contributions.leaning.away, contributions.leaning.toward)
    )
    return {
        block: BrainMap(
            anatomy, contributions.features[block], (meanings[0], meanings[1]), "contribution", why_empty=NOTHING_HOLDS
        )
        for block, anatomy in backdrop(result).anatomies.items()
        if block in contributions.features
    }
