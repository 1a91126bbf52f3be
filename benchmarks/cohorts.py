"""Cohorts of a real size, from files, in reads of the SNP block. Each has its own process, for its peak memory.

``python -m benchmarks.cohorts SUBJECTS [SNPS]`` times one size. 50,000 subjects need 20 GB of memory and 15 GB of disk.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np

import smsma_viz as sv
from benchmarks.measure import Row
from smsma_viz.core.progress import silent
from smsma_viz.core.threads import serial_blas
from tests.reference.cohort_size import SETTINGS, write

N_SNPS, N_FEATURES = 550_000, 300_000
MOST_TIMED = 100_000_000  # values; a read is scaled from these, which are far more than any cache holds
MOVES = ({"mu_yz": 0.45}, {"mu_yz": 0.4}, {"keep_x": 40}, {"keep_y": 0.1}, {"mu_yz": 0.8})
TARGETS = {
    1_500: {"first": 250, "refit": 5, "roc": 40, "memory": 2_500},
    10_000: {"first": 250, "refit": 6, "memory": 7_000},
    50_000: {"memory": 20_000},
}


def rows(folder: Path, plain: float) -> Iterator[str]:
    for n_subjects in (1_500, 10_000):
        command = [sys.executable, "-m", "benchmarks.cohorts", str(n_subjects)]
        yield subprocess.check_output(command, text=True).strip()


def timed(work: Callable[[], object]) -> np.ndarray:
    """Seconds on the clock, and of all threads' CPU time, which other work on the machine changes far less."""
    started = np.array([perf_counter(), process_time()])
    work()
    return np.array([perf_counter(), process_time()]) - started


def one_read(n_subjects: int, n_features: float) -> np.ndarray:
    """On the clock with all cores, and in CPU time with one."""
    block = np.ones((MOST_TIMED // n_subjects, n_subjects), np.float32)
    read = partial(np.matmul, block, np.ones(n_subjects, np.float32))
    clock = min(timed(read)[0] for _ in range(9))
    with serial_blas():
        return np.array([clock, min(timed(read)[1] for _ in range(9))]) * n_features / len(block)


def measured(folder: Path, n_subjects: int, n_snps: int) -> Iterator[Row]:
    targets = TARGETS.get(n_subjects, {})
    read, read_on_one = one_read(n_subjects, N_FEATURES * n_snps / N_SNPS).tolist()

    def both(work: str, seconds: np.ndarray, target: str = "") -> Iterator[Row]:
        clock, cpu = seconds.tolist()
        yield Row(f"{n_subjects:,} subjects: {work}", clock, read, "a read", targets.get(target))
        yield Row("The same in CPU time", cpu, read_on_one, "a read on one core")

    x, y = {"snps": sv.Genotypes(folder / "cohort.bed")}, write(folder, n_subjects, n_snps)
    study = sv.Study(x=x, y=y, clinical=folder / "clinical.csv", outcome="score", diagnosis="case")
    fit = partial(sv.fit, study, progress=silent, **SETTINGS)
    yield from both("files to the first fit", timed(lambda: fit().holds()), "first")
    results, refits, readouts = [], [], []
    for move in MOVES:
        refits.append(timed(lambda move=move: results.append(fit(**move))))
        readouts.append(timed(results.pop().holds))
    yield from both("refit at new settings", np.median(refits, axis=0), "refit")
    yield from both("its readout, at most", np.max(readouts, axis=0))
    result = fit()
    yield from both("ten-fold ROC", timed(lambda: sv.evaluate(result, progress=silent)), "roc")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    limit = targets.get("memory", peak)
    yield Row(f"{n_subjects:,} subjects: peak memory, with the generator's", peak, limit, "the limit", 1, "MB")


if __name__ == "__main__":
    size, width = [*map(int, sys.argv[1:]), N_SNPS][:2]
    with TemporaryDirectory() as name:
        os.environ["SMSMA_VIZ_CACHE"] = str(Path(name) / "cache")
        for row in measured(Path(name), size, width):
            print(row, flush=True)
