"""A scan as files: what passes, t maps, and summary statistics for LocusZoom and FUMA."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from smsma_viz.analysis.scan import Scan
from smsma_viz.analysis.scan_tables import for_upload
from smsma_viz.figures.files import csv_text, file_stems
from smsma_viz.figures.folder import staged

FOLDER = "scan"


def write_alone(scan: Scan, folder: Path) -> None:
    """As the only results in a folder that is reserved."""
    with staged(folder) as scratch:
        write_findings(scan, scratch)
        write_summary_statistics(scan, scratch)
        files = sorted(f"{FOLDER}/{path.name}" for path in (scratch / FOLDER).iterdir())
        summary = {"n_subjects": scan.found.n_subjects, "scan": list(scan.sentences()), "files": files}
        (scratch / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def write_findings(scan: Scan, parent: Path) -> None:
    folder = _made(parent)
    tables = {"loci": scan.loci, "pairs": scan.pairs} if scan.found.links else {}
    for block, target, stem in _tested(scan, genetic=False):
        tables[stem] = scan.outcome(block, target)
        if scan.spaces[block].picture == "brain":
            scan.spaces[block].save_map(tables[stem]["t"].fillna(0).to_numpy(), True, folder / f"{stem}_t")
    for stem, table in tables.items():
        (folder / f"{stem}.csv").write_text(csv_text(table), encoding="utf-8")


def write_summary_statistics(scan: Scan, parent: Path) -> None:
    """This takes the study's data."""

    def write(stem: str, table: pd.DataFrame) -> None:
        text = csv_text(table, "\t").encode()
        (_made(parent) / f"{stem}.tsv.gz").write_bytes(gzip.compress(text, compresslevel=1, mtime=0))

    for block, stem in file_stems(scan.spaces).items():
        if block in scan.found.links and scan.spaces[block].picture == "manhattan":
            write(f"{stem}.whole_y", for_upload(scan.links(block).assign(n=scan.found.n_subjects)))
    for block, target, stem in _tested(scan, genetic=True):
        write(stem, scan.gwas(block, feature=target))


def _tested(scan: Scan, genetic: bool) -> Iterator[tuple[str, str, str]]:
    """Each block of SNPs, or each other one, with each target, and the stem of their file."""
    for block, stem in file_stems(scan.spaces).items():
        if (scan.spaces[block].picture == "manhattan") == genetic:
            for target, target_stem in file_stems(scan.found.outcomes).items():
                yield block, target, f"{stem}.{target_stem}"


def _made(parent: Path) -> Path:
    (parent / FOLDER).mkdir(exist_ok=True)
    return parent / FOLDER
