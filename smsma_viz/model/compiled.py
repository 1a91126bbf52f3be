"""How the inner loops are compiled."""

from numba import njit

from smsma_viz.core.progress import announce_compilation

announce_compilation()

# Sums may be reordered so that they vectorise. NaN never reaches these loops: blocks are filled in first.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
kernel = njit(cache=True, **_OPTIONS)
inner = njit(no_cpython_wrapper=True, **_OPTIONS)
"""For a loop that only kernels call. It compiles sooner, but a call from Python would crash."""
