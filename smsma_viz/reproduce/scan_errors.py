"""How often a scan passes anything that is not there."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.analysis.scan import Scan, scan
from smsma_viz.core.progress import Progress, silent
from smsma_viz.evaluation.scan.tails import LEVEL
from smsma_viz.reproduce.calibration import N_SUBJECTS, rates
from smsma_viz.simulate import confounded, designs, scans
from smsma_viz.study import cache

SCAN_CASES: dict[str, confounded.Maker] = {
    "skewed features": scans.skewed,
    "rare alleles, skewed features": scans.rare_alleles,
    "rare lesions": scans.rare_lesions,
    "sites": confounded.sites,
    "mixed ancestry": confounded.mixed_ancestry,
    "siblings": confounded.siblings,
    "one pedigree": confounded.pedigree,
    "three groups": designs.three_groups,
    "a true locus": scans.true_locus,
}
"""Nothing is declared but the outcome."""


def scan_errors(
    cases: dict[str, confounded.Maker], replicates: int, rng: np.random.Generator, progress: Progress
) -> pd.DataFrame:
    """By case and family of tests: the share of studies in which any of them passes."""
    rows: list[dict[str, Any]] = []
    for done, ((name, make), _) in enumerate(product(cases.items(), range(replicates)), 1):
        with TemporaryDirectory() as folder, cache.switched_off():
            found = scan(make(Path(folder), N_SUBJECTS, rng), int(rng.integers(2**32)), silent)
            families = _beside_a_locus(found) if make is scans.true_locus else _under_the_null(found)
        for test, effect, p in families:
            rows.append({"case": name, "test": test, "effect": effect, "rejected": bool((p <= LEVEL).any())})
        progress("Calibrating the scan", done, len(cases) * replicates)
    return rates(rows)


def _under_the_null(found: Scan) -> list[tuple[str, bool, Any]]:
    of_outcome = [each.p_corrected for blocks in found.found.outcomes.values() for each in blocks.values()]
    of_links = [each.p_corrected for each in found.found.links.values()]
    families = {"any locus": of_links, "any feature, for the outcome": of_outcome}
    return [(test, False, np.concatenate(p)) for test, p in families.items() if p]


def _beside_a_locus(found: Scan) -> list[tuple[str, bool, Any]]:
    loci, named = found.loci, pd.concat([found.pairs, found.loci.dropna(subset="y_row")])
    named = named[named["x_row"] == scans.CAUSE]
    is_moved = named["y_row"] < scans.N_MOVED
    return [
        ("any other locus", False, loci["p_corrected"][loci["x_row"] != scans.CAUSE]),
        ("any feature that it does not move", False, named["p_corrected"][~is_moved]),
        ("any feature that it moves", True, named["p_corrected"][is_moved]),
    ]
