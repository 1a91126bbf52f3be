"""Run the simulation studies, and write their tables and figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from smsma_viz.core.errors import check_count
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.core.threads import serial_blas
from smsma_viz.reproduce import calibration, drawing
from smsma_viz.reproduce.gains import GAIN_CASES, gain_coverage
from smsma_viz.reproduce.protocols import roc_protocols
from smsma_viz.reproduce.rbf_spls_2013 import knot_spacing
from smsma_viz.reproduce.scan_errors import SCAN_CASES, scan_errors
from smsma_viz.reproduce.smsma_2017 import NOISE_LEVELS, many_starts, supervision
from smsma_viz.simulate.staging import new_files

PAPER_TABLES = ("2017-supervision.csv", "2017-starts.csv", "2017-roc.csv", "2013-spacing.csv")
PAPER_FIGURES = (
    "2017-supervision.png",
    "2017-maps.png",
    "2017-maps-noisy.png",
    "2017-roc.png",
    "2013-spacing.png",
    "2013-maps.png",
)
CALIBRATION_TABLES = ("permutation-tests.csv", "auc-intervals.csv", "scan-errors.csv")
DECIMALS = 4
DPI = 100


def reproduce(
    out_folder: str | Path, replicates: int = 100, seed: int = 0, progress: Progress | None = None
) -> list[Path]:
    """Rerun the simulation studies of both papers, and compare the 2017 ROC protocol with this package's.

    Parameters
    ----------
    out_folder
        Where to write. It is made if need be, and nothing in it is overwritten.
    replicates
        Data sets per setting, and random starts per data set. The papers have 100 of each.
    seed
        The same seed gives the same tables.
    progress
        Told of each step; by default, bars on standard error.

    Returns
    -------
    list of Path
        The tables (CSV) and figures (PNG).
    """
    folder, names = Path(out_folder).expanduser(), PAPER_TABLES + PAPER_FIGURES
    with _running(folder, names, replicates, seed) as staging, reporting(progress) as report:
        streams = np.random.default_rng(seed).spawn(4)
        supervised, supervised_maps = supervision(replicates, streams[0], report)
        starts = many_starts(replicates, streams[1], report)
        protocols = roc_protocols(replicates, streams[2], report)
        spacings, spacing_maps = knot_spacing(replicates, streams[3], report)
        for name, table in zip(PAPER_TABLES, (supervised, starts, protocols, spacings), strict=True):
            table.round(DECIMALS).to_csv(staging / name, index=False)
        figures = (
            drawing.supervision_curves(supervised),
            *(drawing.supervision_maps(supervised_maps, e_0) for e_0 in NOISE_LEVELS),
            drawing.protocol_curves(protocols),
            drawing.spacing_curves(spacings),
            drawing.spacing_maps(spacing_maps),
        )
        for name, figure in zip(PAPER_FIGURES, figures, strict=True):
            figure.savefig(staging / name, dpi=DPI)
    return [folder / name for name in names]


def calibrate(
    out_folder: str | Path, replicates: int = 300, seed: int = 0, progress: Progress | None = None
) -> list[Path]:
    """Measure the permutation tests' false positives and power, the held-out AUC's coverage, and the scan's errors.

    The parameters are those of `reproduce`; `replicates` is the number of simulated studies per scenario.

    Returns
    -------
    list of Path
        The three tables (CSV).
    """
    folder = Path(out_folder).expanduser()
    with _running(folder, CALIBRATION_TABLES, replicates, seed) as staging, reporting(progress) as report:
        for_tests, for_intervals, for_undeclared, for_scans, for_gains = np.random.default_rng(seed).spawn(5)
        declared = calibration.rejections(calibration.TEST_CASES, replicates, for_tests, report)
        studies = calibration.UNDECLARED_CASES | calibration.DESIGN_CASES
        undeclared = calibration.undeclared_rejections(studies, replicates, for_undeclared, report)
        intervals = calibration.coverage(calibration.AUC_CASES, replicates, for_intervals, report)
        intervals = pd.concat([intervals, gain_coverage(GAIN_CASES, replicates, for_gains, report)])
        scans = scan_errors(SCAN_CASES, replicates, for_scans, report)
        for name, table in zip(CALIBRATION_TABLES, (pd.concat([declared, undeclared]), intervals, scans), strict=True):
            table.round(DECIMALS).to_csv(staging / name, index=False)
    return [folder / name for name in CALIBRATION_TABLES]


@contextmanager
def _running(folder: Path, names: tuple[str, ...], replicates: int, seed: int) -> Iterator[Path]:
    check_count("replicates", replicates, 2)
    check_count("seed", seed, 0)
    with new_files(folder, names) as staging, serial_blas():
        yield staging
