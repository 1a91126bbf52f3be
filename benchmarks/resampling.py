"""Cross-validation, permutations, bootstraps and tuning, on the reference workload."""

from collections.abc import Iterator
from pathlib import Path

import smsma_viz as sv
from benchmarks.measure import SETTINGS, Row, fastest
from benchmarks.solver import study_of
from smsma_viz.core.progress import silent
from tests.reference.paper_size import make


def rows(folder: Path, plain: float) -> Iterator[Row]:
    study = study_of(make(seed=21))
    result = sv.fit(study, **SETTINGS)
    works = {
        "Held-out 10-fold ROC": (lambda: sv.evaluate(result.unexamined(), progress=silent), 3, 1 / 4),
        "999 permutations, first component and outcome": (lambda: sv.permutation_test(result, 999, 0, 1, silent), 1, 3),
        "200 bootstraps": (lambda: sv.stability(result, 200, progress=silent), 1, 1.5),
        "Tuning by BIC": (lambda: sv.tune(study, n_components=10, mu_yz=0.2, progress=silent), 1, None),
    }
    for name, (work, runs, target) in works.items():
        yield Row(name, fastest(work, runs), plain, target=target)
