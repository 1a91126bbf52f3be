"""A FreeSurfer subjects folder as the table that aparcstats2table or asegstats2table would write."""

from pathlib import Path

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.regional.names import SUBCORTICAL, is_head_size
from smsma_viz.tables.grid import read_utf8

COLUMNS = {
    "thickness": "ThickAvg",
    "area": "SurfArea",
    "volume": "GrayVol",
    SUBCORTICAL: "Volume_mm3",
    "thicknessstd": "ThickStd",
    "meancurv": "MeanCurv",
    "gauscurv": "GausCurv",
    "foldind": "FoldInd",
    "curvind": "CurvInd",
}
"""By measure, its heading in a stats file."""
RENAMED = {f"{side}-Thalamus-Proper": f"{side}-Thalamus" for side in ("Left", "Right")}  # by FreeSurfer 7
MOST_BYTES = 1_000_000


def stats_files(folder: Path, measure: str, parcellation: str = "aparc") -> dict[str, list[Path]]:
    """By subject, for those who have them all. `folder` may also be one subject's own."""
    if measure not in COLUMNS:
        raise InputError(unknown("measure", measure, COLUMNS))
    names = ["aseg.stats"] if measure == SUBCORTICAL else [f"{side}.{parcellation}.stats" for side in ("lh", "rh")]
    homes = [folder] if (folder / "stats").is_dir() else sorted(folder.iterdir())
    files = {home.name: [home / "stats" / name for name in names] for home in homes}
    return {
        subject: paths
        for subject, paths in files.items()
        if not subject.startswith(("fsaverage", ".")) and all(path.is_file() for path in paths)
    }


def stats_table(files: dict[str, list[Path]], measure: str) -> pd.DataFrame:
    rows: dict[str, dict[str, float]] = {subject: {} for subject in files}
    faulty = []
    for subject, paths in files.items():
        for path in paths:
            try:
                rows[subject] |= _read_stats(path, measure)
            except (InputError, KeyError, ValueError):
                faulty.append(path)
    if faulty:
        raise InputError(
            f"These stats files are cut short or damaged: {listing(faulty)}. "
            "Run recon-all on those subjects again, or move their folders away."
        )
    return pd.DataFrame.from_dict(rows, orient="index")


def _read_stats(path: Path, measure: str) -> dict[str, float]:
    name = "{}" if measure == SUBCORTICAL else f"{path.name[:2]}_{{}}_{measure}"
    values, totals = {}, {}
    headings: list[str] = []
    for line in filter(str.strip, read_utf8(path, MOST_BYTES).splitlines()):
        if line.startswith("# ColHeaders"):
            headings = line.split()[2:]
        elif line.startswith("# Measure") and is_head_size(line.split(",")[1]):
            totals["eTIV"] = float(line.split(",")[-2])
        elif not line.startswith("#"):
            row = dict(zip(headings, line.split(), strict=True))
            values[name.format(RENAMED.get(row["StructName"], row["StructName"]))] = float(row[COLUMNS[measure]])
    if not values:
        raise ValueError("no regions")
    return values | totals
