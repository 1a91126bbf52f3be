"""What passes a scan, as a table; and whether its p-values behave, as a QQ plot."""

import numpy as np
import pandas as pd

from smsma_viz.analysis.scan_tables import inflation, qq_table
from smsma_viz.views import palette
from smsma_viz.views.chart import EFFECT_HEADER, Axis, Chart, Grid, Label, Line, Points, effect_cells, message
from smsma_viz.views.manhattan import PASSES, Track

INFLATION = "Near 1 is expected. It is higher if confounding is left, or if many SNPs have true effects."
NOTHING_PASSES = "Nothing passes."


def strongest_hits(hits: pd.DataFrame, most: int) -> pd.DataFrame:
    """So many of each block."""
    return hits.groupby("block", sort=False).head(most)


def hit_grid(hits: pd.DataFrame, most: int) -> Grid:
    """From `Overlay.linked` or `Overlay.for_outcome`. A column that is the same in every row is for the title."""
    if hits.empty:
        return Grid([NOTHING_PASSES], [])
    has_blocks, has_features = hits["block"].nunique() > 1, hits["y_block"].any()
    rows = [
        [hit.block if has_blocks else "", hit.name, hit.place, hit.against if has_features else "", *effect_cells(hit)]
        for hit in strongest_hits(hits, most).itertuples()
    ]
    return Grid(["Block", "What", "Position", "Strongest effect on", *EFFECT_HEADER], rows).without_blanks()


def hit_title(hits: pd.DataFrame, against: str, most: int) -> str:
    n_shown = len(strongest_hits(hits, most))
    return f"Passes for {against}" + (f" (the strongest {n_shown} of {len(hits):,})" if len(hits) > n_shown else "")


def qq_chart(track: Track) -> Chart:
    if (table := qq_table(track.log_p)).empty:
        return message("No SNP could be tested.")
    expected, observed = table["expected"].to_numpy(), table["observed"].to_numpy()
    right, top = 1.05 * expected[0], 1.08 * max(observed[0], table["high"].iloc[0])
    lines = [Line(expected, table[edge].to_numpy(), palette.MUTED, dashed=True) for edge in ("low", "high")]
    lines.append(Line([0, right], [0, right], palette.MUTED))
    colours = np.where(observed >= track.line, PASSES, palette.PRIMARY).tolist()
    points = Points(expected, observed, colours, [f"{each:.1f}" for each in observed], 4)
    label = Label(
        0.04 * right, 0.93 * top, f"Inflation factor {inflation(track.log_p):.2f}", palette.INK, "left", 12, True
    )
    axes = Axis("Expected −log₁₀ p", 0, right), Axis("Observed −log₁₀ p", 0, top)
    return Chart(*axes, lines=lines, points=points, labels=[label])
