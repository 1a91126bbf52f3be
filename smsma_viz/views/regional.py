"""The close-up of one locus, over its genes."""

import numpy as np

from smsma_viz.core.indexable import Indexable
from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, Points, round_numbers, stagger
from smsma_viz.views.genome import Focus, Genome, chromosome_name
from smsma_viz.views.manhattan import CHARACTER, PASSES, QUANTITY, Track

WINDOW = 250_000


def regional(
    genome: Genome,
    values: np.ndarray,
    layer: str,
    locus: Focus,
    features: tuple[Indexable, np.ndarray] | None,
    track: Track | None,
) -> Chart:
    """The scan's p-values around a SNP, or else the fit's values. Given a block's values and rows, colour is LD."""
    space, lead = genome.space, locus.row
    chromosome, centre = int(space.chromosome[lead]), int(space.position[lead])
    first, last = centre - WINDOW, centre + WINDOW
    if gene := space.gene(locus.gene):
        first, last = min(first, gene.start - WINDOW // 10), max(last, gene.end + WINDOW // 10)
    snps = np.flatnonzero((space.chromosome == chromosome) & (space.position >= first) & (space.position <= last))
    owners, low, high = space.feature[snps], first / 1e6, last / 1e6
    heights = np.nan_to_num(track.log_p[snps]) if track else np.abs(values[owners])
    top = float(heights.max(initial=track.line if track else 0)) or 1.0
    linkage = (owners == space.feature[lead]) * 1.0
    key = [(1.0, "same LD feature"), (0.0, "other features")]
    tips = genome.value_tips(snps, values)
    if features is not None:
        distinct, which = np.unique(owners, return_inverse=True)
        centred = features[0][np.ix_(distinct, features[1])]
        centred -= centred.mean(axis=1, keepdims=True)
        centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
        linkage = ((centred @ centred[np.searchsorted(distinct, space.feature[lead])]) ** 2)[which]
        key = [(1.0, "r² with its LD feature: 1"), (0.75, "0.75"), (0.5, "0.5"), (0.25, "0.25"), (0.0, "0")]
        tips = [f"{tip} · r² {r2:.2f}" for tip, r2 in zip(tips, linkage, strict=True)]
    labels = [
        Label(
            centre / 1e6, float(heights[snps.searchsorted(lead)]) + 0.09 * top, space.snp[lead], palette.INK, bold=True
        )
    ]
    for row, ((_, text), colour) in enumerate(
        zip(key, palette.sequential(np.array([level for level, _ in key])), strict=True)
    ):
        labels.append(Label(high - 0.01, top * (1.12 - 0.125 * row), f"{text} ●", colour, "right", bold=True))
    boxes, names = _genes(genome, chromosome, low, high, top, locus.gene)
    ticks = {level: f"{level:g}" for level in round_numbers(0, top, 4)}
    axes = (
        Axis(f"Chromosome {chromosome_name(chromosome)} (Mb)", low, high),
        Axis("−log₁₀ p" if track else QUANTITY[layer], -0.75 * top, 1.22 * top, ticks),
    )
    points = Points(space.position[snps] / 1e6, heights, palette.sequential(linkage), tips, 8)
    lines = [Line([low, high], [track.line] * 2, PASSES, dashed=True)] if track else []
    return Chart(*axes, boxes=boxes, lines=lines, points=points, labels=labels + names)


def _genes(
    genome: Genome, chromosome: int, low: float, high: float, top: float, sought: str
) -> tuple[list[Box], list[Label]]:
    genes = genome.space.genes
    if genes is None:
        return [], [Label((low + high) / 2, -0.35 * top, "Genes appear once the genome build is known.", palette.MUTED)]
    near = genes[(genes["chromosome"] == chromosome) & (genes["end"] > low * 1e6) & (genes["start"] < high * 1e6)]
    if near.empty:
        return [], [Label((low + high) / 2, -0.35 * top, "No gene lies here.", palette.MUTED)]
    near = near.iloc[np.lexsort((np.abs((near["start"] + near["end"]) / 1e6 - low - high), near["gene"] != sought))]
    left, right = np.maximum(near["start"] / 1e6, low), np.minimum(near["end"] / 1e6, high)
    widths = np.maximum(right - left, (near["gene"].str.len() + 1) * 1.9 * CHARACTER * (high - low))
    boxes, labels = [], []
    for name, a, b, row in zip(
        near["gene"], left, right, stagger(list((left + right) / 2), list(widths), 4), strict=True
    ):
        level = -top * (0.12 + 0.155 * (3 if row is None else row))
        colour = palette.GREEN if name == sought else palette.PRIMARY
        boxes.append(Box(a, b, level - 0.012 * top, level + 0.012 * top, colour, name))
        if row is not None:
            labels.append(Label((a + b) / 2, level - 0.06 * top, name, palette.INK, size=10, bold=name == sought))
    return boxes, labels
