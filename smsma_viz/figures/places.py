"""Where a component lies, as tables: regions of the brain and loci of the genome."""

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Component, Result, check_result
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.views.brain import Look
from smsma_viz.views.scene import require_shown_as, scene_with_scan

GROUPINGS = ("cluster", "region")


def regions(
    result: Result,
    block: str,
    component: Component = 1,
    threshold: float = Look.threshold,
    by: str = "cluster",
    *,
    layer: str = "weights",
) -> pd.DataFrame:
    """A row per ``"cluster"`` or atlas ``"region"`` of an image block's map, above `threshold` times its peak.

    `layer` may also be ``"loadings"``, the pattern map, ``"stability"`` or ``"t"``. For a map that is 0 everywhere,
    ``attrs["notes"]`` says why there are no rows. ``effect``, ``low``, ``high`` and ``p_corrected`` are the scan's, of
    the outcome at the row's strongest knot.
    """
    check_result(result)
    require_shown_as(result, "brain", block)
    if by not in GROUPINGS:
        raise InputError(unknown("grouping", by, GROUPINGS))
    brain_map = scene_with_scan(result, component, layer, whole=False).maps[block]
    return brain_map.table(Look(threshold=threshold).threshold, by)


def loci(result: Result, block: str, component: Component = 1) -> pd.DataFrame:
    """A row per locus, strongest first. After `stability`, ``frequency`` is that of the lead SNP's feature.

    A locus that passes the scan has ``scan_snp``, ``passes_for``, ``effect``, ``low`` and ``high``. All have
    ``p_corrected``.
    """
    check_result(result)
    require_shown_as(result, "manhattan", block)
    scene = scene_with_scan(result, component, "weights")
    table, note = scene.loci(block), scene.empty_note(block)
    table.attrs["notes"] = [note] if note else []
    features = result.space(block).feature[table.pop("lead").to_numpy(int)]
    if result.findings.selection:
        table["frequency"] = np.abs(result.feature_values(block, component, "stability"))[features]
    return table
