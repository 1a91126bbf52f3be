"""Compiled loops are kept on disk, but never outlive an edit, and stay within their arrays."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CALLER = """
from callee import OFFSET, middle
from smsma_viz.core.compiled import compiled

@compiled()
def outer(x):
    return middle(x) + OFFSET
"""
CALLEE = """
from deepest import scaled
from smsma_viz.core.compiled import inner

OFFSET = 100

@inner()
def middle(x):
    return scaled(x)
"""
DEEPEST = """
from smsma_viz.core.compiled import inner

@inner()
def scaled(x):
    return 2 * x
"""


def python(*arguments, cache, **variables):
    paths = os.pathsep.join([str(ROOT), str(cache.parent)])
    variables |= {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split()


@pytest.mark.slow
def test_an_edit_in_another_file_is_compiled_and_nothing_else_is(tmp_path):
    def answer_and_cache_hits(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        script = "from caller import outer; print(outer(3), len(outer._dispatcher.stats.cache_hits))"
        return python("-c", script, cache=tmp_path / "numba")

    assert answer_and_cache_hits(caller=CALLER, callee=CALLEE, deepest=DEEPEST) == ["106", "0"]
    assert answer_and_cache_hits() == ["106", "1"]
    assert answer_and_cache_hits(deepest=DEEPEST.replace("2 * x", "5 * x")) == ["115", "0"]
    assert answer_and_cache_hits(callee=CALLEE.replace("100", "200")) == ["215", "0"]


def test_defining_loops_does_not_import_numba(tmp_path):
    modules = "smsma_viz.study.study, smsma_viz.modalities.genotypes.gabriel, smsma_viz.modalities.volumes.mask"
    assert python("-c", f"import sys, {modules}; print('numba' in sys.modules)", cache=tmp_path / "numba") == ["False"]


@pytest.mark.slow
def test_the_solvers_loops_stay_within_their_arrays(tmp_path):
    python("-m", "tests.core.awkward_fits", cache=tmp_path / "numba", NUMBA_BOUNDSCHECK="1")
