"""Rows of the table, and the yardstick that most are measured by."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from timeit import repeat

from tests.reference import paper_size, plain_smsma

SETTINGS = paper_size.SETTINGS | {"balance": False}
"""The published method, which is what the plain fit does."""


@dataclass(frozen=True)
class Row:
    """`value` over `reference` should not pass `target`."""

    work: str
    value: float
    reference: float
    against: str = "plain"
    target: float | None = None
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.value / self.reference
        goal = ""
        if self.target is not None:
            goal = _ratio(self.target) + (", missed" if ratio > self.target else "")
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"| {self.work} | {value} {self.unit} | {_ratio(ratio)} {self.against} | {goal} |"


def _ratio(ratio: float) -> str:
    if ratio < 0.095:
        return f"1/{1 / ratio:.0f}"
    return f"{ratio:.2f} ×" if ratio < 9.95 else f"{ratio:.0f} ×"


def fastest(work: Callable[[], object], runs: int = 3) -> float:
    return min(repeat(work, number=1, repeat=runs))


def plain_fit(data: tuple, **options: float) -> dict:
    snps, images, outcome, _ = data
    settings = dict(paper_size.SETTINGS)
    lambdas = {"lambda_x": [settings.pop("lambda_x")], "lambda_y": [settings.pop("lambda_y")] * 2}
    return plain_smsma.fit([snps], images, outcome, **settings, **lambdas, **options)


def plain_seconds() -> float:
    data = paper_size.make()
    return fastest(lambda: plain_fit(data), 2)


def run_python(*arguments: object, **environment: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a new process. Linux counts memory in kilobytes."""
    started, variables = perf_counter(), os.environ | {name: str(value) for name, value in environment.items()}
    # Started from a small process, as a child's peak begins at its parent's size.
    meter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", meter, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return perf_counter() - started, int(done.stdout) * 1024 / 1e6


def ten_components(folder: Path) -> Path:
    """The paper-size sample with the paper's ten components and mu."""
    toml = folder / "paper" / "ten_components.toml"
    toml.write_text((folder / "paper" / "study.toml").read_text() + "\n[model]\nn_components = 10\nmu_yz = 0.2\n")
    return toml
