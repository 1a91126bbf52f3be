"""Where a component lies, as tables: regions of the brain and loci of the genome."""

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Component, Result, check_result
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.views.brain import BrainMap, Look
from smsma_viz.views.genome import candidate_genes
from smsma_viz.views.regions import region_table
from smsma_viz.views.scene import Scene, backdrop, require_shown_as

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

    `layer` may also be ``"loadings"``, the pattern map, or ``"stability"``. For a map that is 0 everywhere,
    ``attrs["notes"]`` says why there are no rows.
    """
    check_result(result)
    require_shown_as(result, "brain", block)
    if by not in GROUPINGS:
        raise InputError(unknown("grouping", by, GROUPINGS))
    brain_map = BrainMap.of(result, backdrop(result).anatomies[block], block, component, layer)
    return region_table(brain_map, Look(threshold=threshold).threshold, by)


def loci(result: Result, block: str, component: Component = 1) -> pd.DataFrame:
    """A row per locus, strongest first. After `stability`, ``frequency`` is that of the lead SNP's feature."""
    check_result(result)
    require_shown_as(result, "manhattan", block)
    scene = Scene(result, component, "weights", candidate_genes(result))
    table, note = scene.loci(block), scene.empty_note(block)
    table.attrs["notes"] = [note] if note else []
    features = result.space(block).feature[table.pop("lead").to_numpy(int)]
    if result.findings.selection:
        table["frequency"] = np.abs(result.feature_values(block, component, "stability"))[features]
    return table
