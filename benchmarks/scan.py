"""The scan of the paper's SNPs and features, beside plink2 on a sample of them. Each size has a process of its own."""

import json
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from bed_reader import open_bed

import smsma_viz as sv
from benchmarks.measure import Row, run_python
from smsma_viz.analysis.scan_data import ScanData
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.scan.loci import Block
from smsma_viz.evaluation.scan.run import run_scan
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.single_snps import SingleSnps
from smsma_viz.simulate.confounded import subject_ids, write_calls
from smsma_viz.simulate.sample import SIZES
from tests.reference.paper_size import make

N_SNPS, N_FOR_PLINK, AT_ONCE = SIZES["paper"].n_snps, 8, 10_000


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """On the clock, and of all processors, this process's children included."""

    def now() -> np.ndarray:
        used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return np.array([perf_counter(), sum(each.ru_utime + each.ru_stime for each in used)])

    started = now()
    work()
    return tuple(now() - started)


def write_snps(folder: Path, n: int) -> None:
    rng, calls = np.random.default_rng(0), np.empty((n, N_SNPS), np.int8, order="F")
    for first in range(0, N_SNPS, AT_ONCE):
        cut = rng.integers(25, 128, (AT_ONCE, 1), np.uint8)
        calls[:, first : first + AT_ONCE] = (rng.integers(0, 256, (2, AT_ONCE, n), np.uint8) < cut).sum(0, np.int8).T
    write_calls(folder, calls)


def read_snps(path: Path) -> Block:
    """Without the LD features, which are the fit's, and would hide the scan's own memory."""
    with open_bed(path) as bed:
        parts = (np.s_[:, first : first + AT_ONCE] for first in range(0, N_SNPS, AT_ONCE))
        bits = np.vstack([Calls.pack(bed.read(part, "int8").T).bits for part in parts])
        n, places = bed.iid_count, (bed.chromosome.astype(int), bed.bp_position)
    snps = SingleSnps(Calls(bits, n), np.arange(n), np.zeros(N_SNPS, np.float32), places)
    return Block(snps, snps.with_gaps(), False, *places)


def measure(folder: Path, n: int) -> dict[str, float]:
    snps, (mri, pet), outcome, _ = make(n, 20)
    data = ScanData(sv.Study({"snps": snps}, {"mri": mri, "pet": pet}, outcome=outcome), 0.0)
    y = {name: data.block(name) for name in ("mri", "pet")}
    wall, used = seconds(lambda: run_scan(data.problem, y | {"snps": read_snps(folder / "genotypes.bed")}, 0, silent))
    measured = {"wall": wall, "used": used, "each": used / (mri.shape[1] + pet.shape[1])}
    if shutil.which("plink2"):
        some = pd.DataFrame(mri, subject_ids(n)).add_prefix("v").sample(N_FOR_PLINK, axis=1, random_state=0)
        some.rename_axis("#IID").to_csv(folder / "features", sep="\t")
        command = ["plink2", "--bfile", "genotypes", "--pheno", "features", "--glm", "allow-no-covars"]
        quiet = ["--pfilter", "1e-6", "--memory", "2000"]  # so that writing does not count against it
        _, used = seconds(lambda: subprocess.run(command + quiet, cwd=folder, check=True, capture_output=True))
        measured["plink"] = used / N_FOR_PLINK
    return measured


def rows(folder: Path, plain: float) -> Iterator[Row]:
    for n, limit, against in ((100, plain, "plain"), (1500, 60, "a minute")):
        (own := folder / f"scan{n}").mkdir()
        write_snps(own, n)
        _, peak = run_python("-m", "benchmarks.scan", own, n)
        measured = json.loads((own / "measured.json").read_text())
        yield Row(f"Scan, {n:,} subjects", measured["wall"], limit, against, 1)
        yield Row(f"Peak memory, {n:,} subjects", peak, n * N_SNPS * 4 / 1e6, "the calls as floats", unit="MB")
        if "plink" in measured:
            each, plink = 1000 * measured["each"], 1000 * measured["plink"]
            yield Row(f"Processor time a feature, {n:,} subjects", each, plink, "plink2", 1 / 20, "ms")


if __name__ == "__main__":
    out = Path(sys.argv[1])
    (out / "measured.json").write_text(json.dumps(measure(out, int(sys.argv[2]))))
