"""A scan as files: what passes, t maps, and summary statistics for LocusZoom and FUMA."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from isal import igzip

from smsma_viz.analysis.scan import Scan
from smsma_viz.analysis.scan_tables import for_upload
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.figures.files import csv_text, file_stems
from smsma_viz.figures.folder import staged

FOLDER = "scan"
STEP = "Writing the summary statistics"


def write_alone(scan: Scan, folder: Path) -> None:
    """As the only results in a folder that is reserved."""
    with staged(folder) as scratch, reporting(None) as report:
        write_findings(scan, scratch)
        write_summary_statistics(scan, scratch, report)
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


def write_summary_statistics(scan: Scan, parent: Path, progress: Progress) -> None:
    """This takes the study's data."""
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        f"{stem}.whole_y": partial(_against_y, scan, block)
        for block, stem in file_stems(scan.spaces).items()
        if block in scan.found.links and scan.spaces[block].picture == "manhattan"
    }
    tables |= {stem: partial(scan.gwas, block, feature=target) for block, target, stem in _tested(scan, genetic=True)}
    for done, (stem, table) in enumerate(tables.items()):
        progress(STEP, done, len(tables))
        text = csv_text(table(), "\t").encode()
        (_made(parent) / f"{stem}.tsv.gz").write_bytes(igzip.compress(text, compresslevel=2, mtime=0))
        progress(STEP, done + 1, len(tables))


def _against_y(scan: Scan, block: str) -> pd.DataFrame:
    return for_upload(scan.links(block).assign(n=scan.found.n_subjects))


def _tested(scan: Scan, genetic: bool) -> Iterator[tuple[str, str, str]]:
    """Each block of SNPs, or each other one, with each target, and the stem of their file."""
    for block, stem in file_stems(scan.spaces).items():
        if (scan.spaces[block].picture == "manhattan") == genetic:
            for target, target_stem in file_stems(scan.found.outcomes).items():
                yield block, target, f"{stem}.{target_stem}"


def _made(parent: Path) -> Path:
    (parent / FOLDER).mkdir(exist_ok=True)
    return parent / FOLDER
