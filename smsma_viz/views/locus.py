"""One SNP or X feature by itself: its t across Y, and its effect by genotype."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Result
from smsma_viz.analysis.scan import Scan, scan_of
from smsma_viz.analysis.scan_tables import genotype_table
from smsma_viz.evaluation.scan.run import target_samples
from smsma_viz.views import palette
from smsma_viz.views.brain import BrainMap, Position
from smsma_viz.views.chart import Axis, Chart, Line, Points, effect_cells, message, shorten
from smsma_viz.views.genome import Focus
from smsma_viz.views.overlay import Overlay
from smsma_viz.views.scene import backdrop, feature_chart


@dataclass(frozen=True, eq=False)
class LocusView:
    name: str
    start: dict[str, list[int | str]]
    """The `start_x` that fits a component from it."""
    finding: str
    """In a sentence: whether it passes, and for what."""
    maps: dict[str, BrainMap]
    charts: dict[str, Chart]
    """For the blocks of Y that are not images."""
    positions: dict[str, Position]
    """Where to slice each map: at the feature that the locus is named for, or else at its own peak."""
    feature: str
    by_genotype: Chart | None
    """That feature by genotype; None for what is not a SNP."""

    @classmethod
    def of(cls, result: Result, locus: Focus) -> Self:
        """For a live result that has a scan."""
        result.live("A locus's own map")
        scan, drawn_on = scan_of(result), backdrop(result)
        overlay = drawn_on.overlay(result)
        assert scan and overlay
        block, row, is_snp = locus.block, locus.row, locus.block in drawn_on.genomes
        y_blocks = [name for name in scan.found.y_blocks if name not in drawn_on.genomes and block in scan.found.links]
        t = {name: np.nan_to_num(scan.effects(name, row, block)["t"].to_numpy()) for name in y_blocks}
        name = overlay.describe(block, row)[0]
        allele = result.space(block).minor_allele[row] if is_snp else ""
        where = f"per {shorten(allele, 8)}" if is_snp else f"at higher {shorten(name, 14)}"
        anatomies = drawn_on.anatomies
        maps = {each: BrainMap.of_t(anatomies[each], t[each], where) for each in t if each in anatomies}
        charts = {each: feature_chart(result.space(each), t[each], "t") for each in t if each not in anatomies}

        hits = overlay.hits_of(block)
        hits = hits[hits["row"] == row]
        strongest = _strongest(hits, t)
        positions = {each: brain_map.peak for each, brain_map in maps.items()}
        if strongest and strongest[0] in maps:
            positions[strongest[0]] = anatomies[strongest[0]].feature_position(strongest[1])
        feature = overlay.feature_name(*strongest) if strongest else overlay.target_name
        view = cls(
            name,
            {block: [_reference(result, locus)]},
            _finding(overlay, locus, hits),
            maps,
            charts,
            positions,
            feature,
            None,
        )
        if not is_snp or not (strongest or overlay.target):
            return view
        table = scan.by_genotype(row, *strongest, block) if strongest else _target_by_genotype(scan, overlay, locus)
        return replace(view, by_genotype=genotype_chart(table, allele))


def _reference(result: Result, locus: Focus) -> int | str:
    """A name where one stands for this feature alone, so that the settings can be read; else its index."""
    space = result.space(locus.block)
    if space.picture == "manhattan":
        snp = space.snp[locus.row]
        return snp if np.count_nonzero(space.snp == snp) == 1 else int(space.feature[locus.row])
    return space.names[locus.row] if space.names else locus.row


def _strongest(hits: pd.DataFrame, t: dict[str, np.ndarray]) -> tuple[str, int] | None:
    """The block and row of the Y feature that the scan names, or else of the largest t."""
    for hit in hits[hits["y_block"].isin(t)].itertuples():
        return hit.y_block, int(hit.y_row)
    block = max(t, key=lambda name: np.abs(t[name]).max(), default=None)
    return None if block is None else (block, int(np.abs(t[block]).argmax()))


def _target_by_genotype(scan: Scan, overlay: Overlay, locus: Focus) -> pd.DataFrame:
    assert scan.data
    target = target_samples(scan.data.problem)[overlay.target]
    copies = target.sample.read(scan.data.block(locus.block).measured, [locus.row])[0]
    return genotype_table(copies, target.values, target.sample)


def _finding(overlay: Overlay, locus: Focus, hits: pd.DataFrame) -> str:
    sentences = []
    for hit in hits.itertuples():
        effect, p = effect_cells(hit)
        sentences.append(f"Passes for {hit.against}: {effect and f'effect {effect}, '}corrected p {p}.")
    if sentences:
        return " ".join(sentences)
    links, track = overlay.found.links.get(locus.block), overlay.tracks.get(locus.block)
    if (tested := links or track) is None or np.isnan(tested.p_corrected[locus.row]):
        return "It was not tested against a whole block."
    p, against = tested.p_corrected[locus.row], track.against if track else overlay.y_name
    if tested.log_p[locus.row] >= tested.line:
        return f"Passes for {against} (corrected p {p:.2g}), but does not lead its locus."
    return f"Does not pass for {against} (corrected p {p:.2g}): what is drawn here may well be chance."


def genotype_chart(table: pd.DataFrame, allele: str) -> Chart:
    """Means with their 95% intervals. No point is one subject's."""
    if table.empty:
        return message("Too few subjects differ in genotype.")
    x, low, high = np.arange(len(table)) + 0.5, float(table["low"].min()), float(table["high"].max())
    margin = 0.1 * (high - low) or 1
    ticks = {float(at): f"{row.copies} (n = {row.n:,})" for at, row in zip(x, table.itertuples(), strict=True)}
    lines = [Line(x, table["mean"].to_numpy(), palette.FAINT)]
    lines += [
        Line([at, at], ends, palette.PRIMARY, 2) for at, ends in zip(x, table[["low", "high"]].to_numpy(), strict=True)
    ]
    tips = [f"{row.mean:.4g} ({row.low:.4g} to {row.high:.4g})" for row in table.itertuples()]
    points = Points(x, table["mean"].to_numpy(), [palette.PRIMARY] * len(x), tips, 10)
    axes = (
        Axis(f"Copies of {shorten(allele)}", 0, len(x), ticks),
        Axis("Adjusted mean (95% CI)", low - margin, high + margin),
    )
    return Chart(*axes, lines=lines, points=points)
