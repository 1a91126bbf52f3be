"""python -m benchmarks [GROUP ...]: print the speed table. Plain is timed again for each group, as machines drift."""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import plain_seconds
from smsma_viz.core.progress import silent
from smsma_viz.simulate.sample import write_sample

GROUPS = (
    "solver",
    "defaults",
    "resampling",
    "dashboard",
    "images",
    "cortex",
    "genotypes",
    "waits",
    "scale",
    "scan",
    "peer",
)
ON_REQUEST = ("cohorts", "cohort_dashboard")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*GROUPS, *ON_REQUEST}:
        sys.exit(f"No group {', '.join(unknown)}. There are {', '.join(GROUPS + ON_REQUEST)}.")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SMSMA_VIZ_CACHE"] = str(folder / "cache")
        write_sample(folder / "paper", "paper", progress=silent)
        for group in sys.argv[1:] or GROUPS:
            plain = plain_seconds()
            print(f"\n| {group.capitalize()} (plain: {plain:.1f} s) | Measured | Ratio | Target |\n|---|---|---|---|")
            for row in import_module(f"benchmarks.{group}").rows(folder, plain):
                print(row, flush=True)
