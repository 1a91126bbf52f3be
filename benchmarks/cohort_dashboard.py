"""The dashboard, the figures and the `fit` command at 1,500 subjects, whose Y is two wide tables."""

from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import smsma_viz as sv
from benchmarks.cohorts import N_FEATURES, N_SNPS, one_read
from benchmarks.dashboard import MOVES, SCANNED, WATCH, sliding
from benchmarks.measure import Row, run_python
from benchmarks.waits import first_calls
from smsma_viz.study import cache
from tests import browser
from tests.reference.cohort_size import SETTINGS, write

N_SUBJECTS = 1_500
PATIENCE = 900_000  # milliseconds


def written(folder: Path, n_subjects: int, n_snps: int) -> Path:
    folder.mkdir()
    tables = {}
    for name, frame in write(folder, n_subjects, n_snps).items():
        frame.to_csv(path := folder / f"{name}.csv", index_label="id", float_format="%.4f")
        tables[name] = sv.Table(path)
    x = {"snps": sv.Genotypes(folder / "cohort.bed")}
    study = sv.Study(x=x, y=tables, clinical=folder / "clinical.csv", outcome="score", diagnosis="case")
    return study.to_toml(folder / "study.toml", SETTINGS)


def rows(folder: Path, plain: float, n_subjects: int = N_SUBJECTS, n_snps: int = N_SNPS) -> Iterator[Row]:
    study, read = written(folder / "cohort", n_subjects, n_snps), float(one_read(n_subjects, N_FEATURES)[0])
    started = perf_counter()
    with browser.chromium() as chromium, browser.launched(study) as address, browser.opened(chromium, address) as page:
        page.set_default_timeout(PATIENCE)
        page.locator(".components td").first.wait_for()
        yield Row("Files to the first picture, empty cache", perf_counter() - started, read, "a read")
        page.evaluate(WATCH)
        yield Row("Slider to every component painted, during the scan", sliding(page, MOVES[:3])[1], read, "a read", 10)
        page.get_by_text(SCANNED).first.wait_for()
        yield Row("The same after it", sliding(page, MOVES[3:])[1], read, "a read", 10)
    cache.clear()
    yield from first_calls(study, "weights", read, "a read")
    command = ("-m", "smsma_viz", "fit", study, "--out", folder / "cohort" / "out")
    yield Row("`fit`, with the scan in the cache", run_python(*command)[0], read, "a read")
