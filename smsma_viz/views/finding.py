"""What a fit has found, in one sentence of plain words."""

import re

import numpy as np

from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.verdict import judge
from smsma_viz.model.settings import Side
from smsma_viz.views.chart import number, shorten
from smsma_viz.views.naming import in_a_sentence, in_words, side_label
from smsma_viz.views.performance import interval
from smsma_viz.views.scene import Scene

MOST_NAMED = 3
NOISE = "so the pictures may show only noise"


def finding(scene: Scene, evaluation: Evaluation) -> str:
    """`scene` is the result's most telling. Features are named only for a side that predicts held-out subjects."""
    result = scene.result
    if result.about.confounding.inseparable or result.findings.permutations or result.findings.test:
        return judge(result).headline
    metrics = {side: evaluation.model.headline.get(side) for side in result.model.sides[::-1]}
    found = {side: each for side, each in metrics.items() if each}
    if not (found and result.headline):
        return _link(scene, evaluation)
    passing = [side for side, each in found.items() if each.estimate.low > each.chance]
    side, *others = passing or list(found)
    start = f"In held-out subjects, {side_label(result, side)}"
    target = in_a_sentence(result.headline.name)
    target = re.sub(r"^(.+) = (.+) against \1 = (.+)", r"\1 (\2 against \3)", target)
    claim = f"predict {target}, with {found[side].label} {interval(found[side].estimate)}"
    if not passing:
        return f"{start} cannot be shown to {claim}, {NOISE}."
    also = "".join(f"; so can {side_label(result, each)}{_led_by(scene, each)}" for each in others)
    return f"{start} can {claim}{_led_by(scene, side)}{also}."


def _link(scene: Scene, evaluation: Evaluation) -> str:
    result, link = scene.result, evaluation.model.link
    if not len(link):
        return f"With no outcome, these are the main ways in which {side_label(result, result.model.main_side)} vary."
    sides = f"{side_label(result, 'x')} with {side_label(result, 'y')}"
    return f"In held-out subjects, the first pattern links {sides} at r = {number(link[0])}; Evidence tests that."


def _led_by(scene: Scene, side: Side) -> str:
    """The largest weights of a side, with room for each of its blocks."""
    blocks = [block for block in scene.result.model.names(side) if scene.values[block].any()]
    each = max(MOST_NAMED // max(len(blocks), 1), 1)
    names = [name for block in blocks for name in _largest(scene, block, each) if name]
    return f", led by {in_words(list(dict.fromkeys(names))[:MOST_NAMED])}" if names else ""


def _largest(scene: Scene, block: str, count: int) -> list[str]:
    values, space = scene.values[block], scene.result.space(block)
    if brain_map := scene.maps.get(block):
        return brain_map.anatomy.leaders(brain_map, count)
    if block in scene.backdrop.genomes:  # A sparse fit always selects some gene, so only those that pass are named.
        loci = scene.loci(block)
        passing = loci[loci["passes_for"] != ""] if "passes_for" in loci else loci.head(0)
        return [row.gene or row.snp for row in passing.head(count).itertuples()]
    largest = np.argsort(-np.abs(values), kind="stable")[: min(count, np.count_nonzero(values))]
    return [shorten(space.names[feature], 32) for feature in largest] if space.can_name_features else []
