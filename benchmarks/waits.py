"""Whatever else a user waits for, by command and in the library."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import smsma_viz as sv
from benchmarks.measure import Row, fastest, run_python, ten_components
from benchmarks.solver import refit
from smsma_viz.analysis.sweeps import at_mu, at_sparsity, sweep
from smsma_viz.core.progress import silent
from smsma_viz.figures.report import report_html
from smsma_viz.study import cache
from smsma_viz.ui.workbench.tune_page import FACTORS, MUS


def first_calls(study: Path, picture: str, unit: float, against: str = "plain") -> Iterator[Row]:
    """Of a study whose scan is not in the cache. `picture` is its Y's, which needs only the scan's quick part."""
    result, draw = sv.fit(sv.Study.from_toml(study), progress=silent), getattr(sv.plot, picture)
    calls = {
        f"First `sv.plot.{picture}`": lambda: draw(result),
        "First `sv.plot.manhattan`, which scans": lambda: sv.plot.manhattan(result),
        "Then `sv.loci`": lambda: sv.loci(result, "snps"),
    }
    for work, call in calls.items():
        yield Row(work, fastest(call, 1), unit, against)


def rows(folder: Path, plain: float) -> Iterator[Row]:
    def command(*arguments: object, **environment: object) -> tuple[float, float]:
        return run_python("-m", "smsma_viz", *arguments, **environment)

    yield Row("`import smsma_viz`", run_python("-c", "import smsma_viz")[0], plain)
    yield Row("`smsma-viz --help`", command("--help")[0], plain)
    yield Row("`sample`", command("sample", folder / "small")[0], plain)
    yield Row("`sample --size paper`", command("sample", folder / "again", "--size", "paper")[0], plain)
    fit = ("fit", small := folder / "small" / "study.toml", "--out", folder / "out", "--overwrite")
    yield Row("`fit` on the sample, first run: compiles", command(*fit, NUMBA_CACHE_DIR=folder / "numba")[0], plain)
    yield Row("`fit` on the sample, again", command(*fit)[0], plain)
    at_paper_size = partial(command, "fit", ten_components(folder), *fit[2:], SMSMA_VIZ_CACHE=folder / "empty")
    seconds, peak = at_paper_size()
    yield Row("`fit` at paper size, empty cache", seconds, plain)
    yield Row("Its peak memory", peak, 700, "700 MB", 1, "MB")

    yield Row("`fit` at paper size, again", at_paper_size()[0], plain)
    cache.clear()
    yield from first_calls(ten_components(folder), "brain", plain)

    result = sv.fit(sv.Study.from_toml(small), progress=silent)
    cells = [at_sparsity(result, at_mu(result, mu), factor) for mu in MUS for factor in FACTORS.values()]
    yield Row(
        f"Landscape on the sample, {len(cells)} cells",
        fastest(lambda: list(sweep(result, cells, "", silent)), 1),
        plain,
    )
    yield Row("All the evidence on the sample", fastest(lambda: sv.evidence(result, progress=silent), 1), plain)
    result = sv.fit(sv.Study.from_toml(ten_components(folder)), progress=silent)
    sv.evaluate(result, progress=silent)
    yield Row("Report at paper size", fastest(lambda: report_html(result), 1), plain)
    yield Row("Save at paper size", fastest(lambda: sv.save(result, folder / "run.smsma", overwrite=True)), plain)
    yield Row("Load at paper size", fastest(lambda: sv.load(folder / "run.smsma")), plain)

    x, y = np.split(np.random.default_rng(0).standard_normal((40, 141)), [120], axis=1)
    tables = sv.Study(x={"genes": x}, y={"lipids": y}, diagnosis=(y[:, 0] > 0).astype(int))
    yield Row("Tables of 40 subjects: refit", refit(tables), plain)
    yield Row(
        "Tables of 40 subjects: fit and ROC", fastest(lambda: sv.evaluate(sv.fit(tables), progress=silent)), plain
    )
