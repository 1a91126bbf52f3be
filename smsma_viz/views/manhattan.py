"""The mirrored Manhattan plot: a fit's weights above the axis, and the scan's p-values below it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Box, Chart, Label, Line, Points, Raster, p_text, round_numbers, shorten, stagger
from smsma_viz.views.genome import Genome, chromosome_name

QUANTITY = {"weights": "Weight", "loadings": "Loading", "stability": "Share of bootstraps"}
MOST_POINTS, MOST_SCAN_POINTS = 1000, 200  # the rest become pixels
RASTER, SCAN_RASTER = (70, 420), (100, 1000)
LOCI_NAMED = 14
CHARACTER, BOLD_CHARACTER = 0.0085, 0.015  # of the plot's width
HEADROOM, NAMES_ROOM = 1.1, 1.45
P_TICKS = (2, 5, 10, 20, 50, 100, 300)
TICK_GAP, LABEL_GAP = 0.24, 0.15  # of a half's height
SCAN_COLOURS = ("#7d8894", "#b4bdc6")
PASSES = palette.VERMILION


@dataclass(frozen=True, eq=False)
class Track:
    """A scan of one block's SNPs."""

    genome: Genome
    log_p: np.ndarray
    p_corrected: np.ndarray
    line: float
    against: str
    leads: list[int]
    """Of the loci that pass, strongest first."""

    def depth(self, log_p: np.ndarray | float) -> np.ndarray:
        """From 0 to -1. The scale shrinks past the line, so that one strong locus does not flatten the rest."""
        return -np.log1p(log_p / self.line) / np.log1p(self._deepest / self.line)

    @cached_property
    def _deepest(self) -> float:
        return max(float(np.nanmax(self.log_p, initial=0)), 1.15 * self.line)

    @cached_property
    def drawn(self) -> tuple[Chart, np.ndarray]:
        """The lower half, which no slider changes, and the SNP behind each of its points."""
        genome, log_p = self.genome, np.nan_to_num(self.log_p)
        depths, passes = self.depth(log_p), log_p >= self.line
        # The best SNP of each stretch, so that one locus does not take every point.
        order = np.argsort(-log_p, kind="stable")
        firsts = np.sort(np.unique((genome.x[order] * MOST_SCAN_POINTS).astype(int), return_index=True)[1])
        snps = np.union1d(order[firsts], np.array(self.leads[:MOST_SCAN_POINTS], int))
        colours = np.where(passes[snps], PASSES, np.array(SCAN_COLOURS)[_shades(genome, genome.x[snps])]).tolist()
        figures = [f"p {10.0 ** -float(log_p[snp]):.1e}, corrected {p_text(self.p_corrected[snp])}" for snp in snps]
        points = Points(genome.x[snps], depths[snps], colours, genome.tips(snps, figures))

        level = float(self.depth(self.line))
        rgba = _pixels(genome, genome.x, 1 + depths, SCAN_RASTER, SCAN_COLOURS, is_round=True)
        rgba[: round((1 + level) * len(rgba)), :, :3] = palette.rgb(PASSES)
        ticks = {0.0: "0"}
        for tick in P_TICKS:
            if -1 <= (depth := float(self.depth(tick))) < min(ticks) - TICK_GAP:
                ticks[depth] = str(tick)
        lines = [Line([0, 1], [0, 0], palette.MUTED), Line([0, 1], [level, level], PASSES, dashed=True)]
        y = Axis("−log₁₀ p", -1 - 1.6 * LABEL_GAP, 0, ticks)
        raster = Raster(rgba, 0, -1, 1, 1)
        return Chart(y=y, rasters=[raster], lines=lines, points=points, labels=self._names(depths)), snps

    def _names(self, depths: np.ndarray) -> list[Label]:
        """Each under its lead, unless it would lie on a deeper locus or on another name."""
        labels: list[Label] = []
        leads = np.array(self.leads[:MOST_SCAN_POINTS], int)
        for snp, gene in zip(leads, self.genome.nearest_genes(leads), strict=True):
            text = shorten(gene or self.genome.space.snp[snp], 16)
            width = BOLD_CHARACTER * len(text)
            x, y = _inside(float(self.genome.x[snp]), width), float(depths[snp]) - 0.8 * LABEL_GAP
            under = depths[slice(*self.genome.x.searchsorted([x - width / 2, x + width / 2]))]
            if under.min(initial=0) > y + LABEL_GAP / 3 and all(
                abs(x - old.x) > BOLD_CHARACTER * len(text + old.text) / 2 or abs(y - old.y) > LABEL_GAP
                for old in labels
            ):
                labels.append(Label(x, y, text, palette.INK, bold=True))
        return labels[:LOCI_NAMED]


def manhattan(
    genome: Genome, values: np.ndarray, layer: str, candidates: Sequence[str], track: Track | None, note: str = ""
) -> tuple[Chart, np.ndarray]:
    """The chart for values by feature, and the index of the SNP behind each of its points.

    Heights are shares of the largest, so that a refit moves no axis. `note` is written over the upper half.
    """
    sizes = np.abs(values).astype(np.float32)
    heights = (sizes if layer == "stability" else sizes / (sizes.max() or 1))[genome.space.feature]
    snps, rasters = np.flatnonzero(heights), []
    if len(snps) > MOST_POINTS:
        rasters = [Raster(_pixels(genome, genome.x[snps], heights[snps], RASTER, palette.CHROMOSOMES), 0, 0, 1, 1)]
        snps = snps[np.argpartition(heights[snps], -MOST_POINTS)[-MOST_POINTS:]]
    below, scanned = track.drawn if track else (Chart(y=Axis("", 0, 0, {0.0: "0"})), np.zeros(0, int))
    points = Points(
        np.r_[genome.x[snps], below.points.x],
        np.r_[heights[snps], below.points.y],
        [*(palette.CHROMOSOMES[each] for each in _shades(genome, genome.x[snps])), *below.points.colours],
        [*genome.value_tips(snps, values), *below.points.tips],
        5,
    )
    lines, labels = _candidates(genome, candidates, below.y.low)
    top = NAMES_ROOM if lines else HEADROOM
    labels += [Label(0.5, 0.5, note, palette.MUTED, size=12)] if note else []
    bands = [Box(left, right, below.y.low, top, "#1f5f8b0c") for left, right in genome.spans[1::2].tolist()]
    ticks = {**(below.y.ticks or {}), 1.0: "1" if layer == "stability" else "max"}
    y = Axis("        ".join(filter(None, [below.y.label, QUANTITY[layer]])), below.y.low, top, ticks)
    layers = [*below.rasters, *rasters], bands, [*lines, *below.lines], points, [*labels, *below.labels]
    return Chart(_chromosome_axis(genome), y, *layers), np.r_[snps, scanned]


def _chromosome_axis(genome: Genome) -> Axis:
    if len(genome.chromosomes) == 1:
        chromosome, position = genome.chromosomes[0], genome.space.position
        marks = round_numbers(position[0] / 1e6, position[-1] / 1e6)
        places = genome.place(chromosome, np.array(marks) * 1e6).tolist()
        in_mb = {place: f"{mark:.10g}" for place, mark in zip(places, marks, strict=True)}
        return Axis(f"Chromosome {chromosome_name(chromosome)} (Mb)", 0, 1, in_mb)
    middles = genome.spans.mean(axis=1).tolist()
    names = [chromosome_name(each) for each in genome.chromosomes]
    fits = stagger(middles, [BOLD_CHARACTER * (len(name) + 0.4) for name in names], 1)
    ticks = {middle: name for middle, name, row in zip(middles, names, fits, strict=True) if row is not None}
    return Axis("Chromosome", 0, 1, ticks)


def _shades(genome: Genome, x: np.ndarray) -> np.ndarray:
    """0 and 1 for chromosomes in turn."""
    return np.searchsorted(genome.spans[:, 1] + 1e-9, x) % 2


def _pixels(
    genome: Genome, x: np.ndarray, y: np.ndarray, shape: tuple[int, int], shades: Sequence[str], is_round: bool = False
) -> np.ndarray:
    """RGBA for points in the unit square: a pixel each, or a dot if it `is_round`."""
    height, width = shape
    filled = np.zeros(shape, bool)
    filled[np.clip((y * height).astype(np.intp), 0, height - 1), (x * width).astype(np.intp)] = True
    if is_round:
        from scipy.ndimage import binary_dilation

        filled = binary_dilation(filled, np.ones((3, 3)))
    colours = np.array([palette.rgb(colour) for colour in shades])[_shades(genome, np.arange(width) / width)]
    return np.dstack([np.broadcast_to(colours, (*shape, 3)), filled * np.uint8(255)])


def _inside(x: float, width: float) -> float:
    return min(max(x, width / 2), 1 - width / 2)


def _candidates(genome: Genome, names: Sequence[str], bottom: float) -> tuple[list[Line], list[Label]]:
    genes = genome.genes_named(names)
    places = [float(genome.place(np.array(on), np.array((start + end) / 2))) for _, on, start, end in genes]
    widths = [CHARACTER * (len(gene.name) + 1) for gene in genes]
    lines, labels = [], []
    for gene, x, width, row in zip(genes, places, widths, stagger(places, widths, 2), strict=True):
        level = NAMES_ROOM - LABEL_GAP * (0.7 + (1 if row is None else row))
        lines.append(Line([x, x], [bottom, level - LABEL_GAP / 2], "#66717d77", dashed=True))
        if row is not None and 0 <= x <= 1:
            labels.append(Label(_inside(x, width), level, gene.name, palette.MUTED, size=10))
    return lines, labels
