"""The Manhattan plot of weights, and the close-up of one locus."""

from collections.abc import Sequence

import numpy as np

from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, Points, Raster, shorten, stagger
from smsma_viz.views.genome import Genome, chromosome_name, locus_name

QUANTITY = {"weights": "Weight (absolute)", "loadings": "Loading (absolute)", "stability": "Share of bootstraps"}
MOST_POINTS = 1000  # the rest become pixels
RASTER = (70, 420)
LOCI_NAMED = 8
CHARACTER = 0.0085  # of the plot's width
HEADROOM = 1.45
WINDOW = 250_000


def manhattan(genome: Genome, values: np.ndarray, layer: str, candidates: Sequence[str]) -> tuple[Chart, np.ndarray]:
    """The chart for values by feature, and the index of the SNP behind each of its points."""
    space, sizes = genome.space, np.abs(values).astype(np.float32)
    top = 1.0 if layer == "stability" else float(sizes.max()) or 1.0
    by_snp = sizes[space.feature]
    snps, rasters = np.flatnonzero(by_snp), []
    shade = np.zeros(genome.chromosomes.max() + 1, int)
    shade[genome.chromosomes[1::2]] = 1
    if len(snps) > MOST_POINTS:
        rasters = [_raster(genome, genome.x[snps], by_snp[snps] / top, top)]
        snps = snps[np.argpartition(by_snp[snps], -MOST_POINTS)[-MOST_POINTS:]]
    colours = [palette.CHROMOSOMES[each] for each in shade[space.chromosome[snps]]]
    points = Points(genome.x[snps], by_snp[snps], colours, genome.tips(snps, values))

    lines, labels = _candidates(genome, candidates, top)
    labels += _top_loci(genome, values, candidates, top)
    middles = genome.spans.mean(axis=1).tolist()
    names = [chromosome_name(each) for each in genome.chromosomes]
    fits = stagger(middles, [CHARACTER * (len(name) + 0.6) for name in names], 1)
    ticks = {middle: name for middle, name, row in zip(middles, names, fits, strict=True) if row is not None}
    bands = [Box(left, right, 0, top * HEADROOM, "#1f5f8b0c") for left, right in genome.spans[1::2].tolist()]
    axes = Axis("Chromosome", 0, 1, ticks), Axis(QUANTITY[layer], 0, top * HEADROOM)
    return Chart(*axes, rasters, bands, lines, points, labels), snps


def _raster(genome: Genome, x: np.ndarray, y: np.ndarray, top: float) -> Raster:
    height, width = RASTER
    filled = np.zeros(RASTER, bool)
    filled[np.minimum((y * height).astype(np.intp), height - 1), (x * width).astype(np.intp)] = True
    shade = np.searchsorted(genome.spans[:, 1], np.arange(width) / width) % 2
    colours = np.array([palette.rgb(colour) for colour in palette.CHROMOSOMES])[shade]
    return Raster(np.dstack([np.broadcast_to(colours, (*RASTER, 3)), filled * np.uint8(255)]), 0, 0, 1, top)


def _inside(x: float, width: float) -> float:
    return min(max(x, width / 2), 1 - width / 2)


def _candidates(genome: Genome, names: Sequence[str], top: float) -> tuple[list[Line], list[Label]]:
    genes = genome.genes_named(names)
    places = [float(genome.place(np.array(on), np.array((start + end) / 2))) for _, on, start, end in genes]
    widths = [CHARACTER * (len(gene[0]) + 1) for gene in genes]
    lines, labels = [], []
    for gene, x, width, row in zip(genes, places, widths, stagger(places, widths, 3), strict=True):
        level = top * (1.39 - 0.095 * (2 if row is None else row))
        lines.append(Line([x, x], [0, level - 0.05 * top], "#66717d77", dashed=True))
        if row is not None and 0 <= x <= 1:
            labels.append(Label(_inside(x, width), level, gene[0], palette.MUTED, size=9))
    return lines, labels


def _top_loci(genome: Genome, values: np.ndarray, candidates: Sequence[str], top: float) -> list[Label]:
    labels: list[Label] = []
    for row in genome.loci(values, candidates, 5 * LOCI_NAMED).head(LOCI_NAMED).itertuples():
        text = shorten(locus_name(row), 16)
        x, y = _inside(float(genome.x[row.lead]), CHARACTER * (len(text) + 2)), abs(row.weight) + 0.08 * top
        if all(
            abs(x - old.x) > CHARACTER * (len(text + old.text) + 4) / 2 or abs(y - old.y) > 0.1 * top for old in labels
        ):
            labels.append(Label(x, y, text, palette.INK, bold=bool(row.candidate)))
    return labels


def regional(
    genome: Genome, values: np.ndarray, layer: str, lead: int, features: tuple[np.ndarray, np.ndarray] | None
) -> Chart:
    """The SNPs around one, over the genes there. Given a block's values and rows, colour is LD with its feature."""
    space = genome.space
    chromosome, centre = int(space.chromosome[lead]), int(space.position[lead])
    snps = np.flatnonzero((space.chromosome == chromosome) & (np.abs(space.position - centre) <= WINDOW))
    owners = space.feature[snps]
    low, high = (centre - WINDOW) / 1e6, (centre + WINDOW) / 1e6
    top = float(np.abs(values[owners]).max()) or 1.0
    linkage = (owners == space.feature[lead]) * 1.0
    key = [(1.0, "same LD feature"), (0.0, "other features")]
    tips = genome.tips(snps, values)
    if features is not None:
        distinct, which = np.unique(owners, return_inverse=True)
        centred = features[0][np.ix_(distinct, features[1])]
        centred -= centred.mean(axis=1, keepdims=True)
        centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
        linkage = ((centred @ centred[np.searchsorted(distinct, space.feature[lead])]) ** 2)[which]
        key = [(1.0, "r² with its LD feature: 1"), (0.75, "0.75"), (0.5, "0.5"), (0.25, "0.25"), (0.0, "0")]
        tips = [f"{tip} · r² {r2:.2f}" for tip, r2 in zip(tips, linkage, strict=True)]
    labels = [
        Label(centre / 1e6, abs(values[space.feature[lead]]) + 0.09 * top, space.snp[lead], palette.INK, bold=True)
    ]
    for row, ((_, text), colour) in enumerate(
        zip(key, palette.sequential(np.array([level for level, _ in key])), strict=True)
    ):
        labels.append(Label(high - 0.01, top * (1.12 - 0.09 * row), f"{text} ●", colour, "right", bold=True))
    boxes, names = _genes(genome, chromosome, low, high, top)
    ticks = {round(level, 9): f"{level:.2g}" for level in (0, top / 2, top)}
    axes = (
        Axis(f"Chromosome {chromosome_name(chromosome)} (Mb)", low, high),
        Axis(QUANTITY[layer], -0.75 * top, 1.22 * top, ticks),
    )
    points = Points(space.position[snps] / 1e6, np.abs(values[owners]), palette.sequential(linkage), tips, 8)
    return Chart(*axes, boxes=boxes, points=points, labels=labels + names)


def _genes(genome: Genome, chromosome: int, low: float, high: float, top: float) -> tuple[list[Box], list[Label]]:
    genes = genome.space.genes
    if genes is None:
        return [], [Label((low + high) / 2, -0.35 * top, "Genes appear once the genome build is known.", palette.MUTED)]
    near = genes[(genes["chromosome"] == chromosome) & (genes["end"] > low * 1e6) & (genes["start"] < high * 1e6)]
    near = near.iloc[np.abs((near["start"] + near["end"]) / 1e6 - low - high).argsort()]
    left, right = np.maximum(near["start"] / 1e6, low), np.minimum(near["end"] / 1e6, high)
    widths = np.maximum(right - left, (near["gene"].str.len() + 1) * 1.9 * CHARACTER * (high - low))
    boxes, labels = [], []
    for name, a, b, row in zip(
        near["gene"], left, right, stagger(list((left + right) / 2), list(widths), 4), strict=True
    ):
        level = -top * (0.12 + 0.155 * (3 if row is None else row))
        boxes.append(Box(a, b, level - 0.012 * top, level + 0.012 * top, palette.PRIMARY, name))
        if row is not None:
            labels.append(Label((a + b) / 2, level - 0.06 * top, name, palette.INK, size=10))
    return boxes, labels
