"""Products with some rows of a block. The rows lie scattered in memory, so they are fetched ahead, four at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from smsma_viz.core.compiled import inner

TOGETHER = 4  # rows, written out as a, b, c and d
AHEAD = 12  # rows
LINE = 64  # bytes
MOST_AHEAD = 512  # bytes of a row; the processor follows a longer one by itself
FLUSH = 128  # rows summed in the block's own precision before the sum moves to float64


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, to_keep, as_data = word(0), word(3), word(1)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), to_read, to_keep, as_data])

    return types.void(types.intp), emit


@inner(fastmath=True)
def _fetch(values: np.ndarray, features: np.ndarray, first: int, count: int) -> None:
    start, stride = np.intp(values.ctypes.data), values.strides[0]
    for k in range(first, min(first + TOGETHER, count)):
        for offset in range(0, min(stride + LINE - 1, MOST_AHEAD), LINE):
            _prefetch(start + features[k] * stride + offset)  # type: ignore[call-arg]


@inner(fastmath=True)
def dots(
    values: np.ndarray, centre: np.ndarray, features: np.ndarray, count: int, vector: np.ndarray, out: np.ndarray
) -> None:
    """``out[k] = (values[j] - centre[j]) @ vector`` for each ``j = features[k]``."""
    last = count - 1
    for k in range(0, count, TOGETHER):
        _fetch(values, features, k + AHEAD, count)
        l, m, n = min(k + 1, last), min(k + 2, last), min(k + 3, last)  # noqa: E741
        a, b, c, d = values[features[k]], values[features[l]], values[features[m]], values[features[n]]
        ca, cb, cc, cd = centre[features[k]], centre[features[l]], centre[features[m]], centre[features[n]]
        sa = sb = sc = sd = ca - ca
        for i in range(len(vector)):
            sa += (a[i] - ca) * vector[i]
            sb += (b[i] - cb) * vector[i]
            sc += (c[i] - cc) * vector[i]
            sd += (d[i] - cd) * vector[i]
        out[k], out[l], out[m], out[n] = sa, sb, sc, sd


@inner(fastmath=True)
def add_rows(
    values: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    features: np.ndarray,
    count: int,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out += weights[k] * scale[j] * (values[j] - centre[j])`` for each ``j = features[k]``."""
    last, part, four = count - 1, np.zeros(len(out), values.dtype), np.zeros(TOGETHER, values.dtype)
    for k in range(0, count, TOGETHER):
        _fetch(values, features, k + AHEAD, count)
        for i in range(TOGETHER):
            four[i] = weights[k + i] * scale[features[k + i]] if k + i < count else 0.0
        ja, jb, jc, jd = features[k], features[min(k + 1, last)], features[min(k + 2, last)], features[min(k + 3, last)]
        a, b, c, d = values[ja], values[jb], values[jc], values[jd]
        ca, cb, cc, cd = centre[ja], centre[jb], centre[jc], centre[jd]
        wa, wb, wc, wd = four[0], four[1], four[2], four[3]
        for i in range(len(part)):
            part[i] += wa * (a[i] - ca) + wb * (b[i] - cb) + wc * (c[i] - cc) + wd * (d[i] - cd)
        if (k + TOGETHER) % FLUSH == 0 or k + TOGETHER >= count:
            for i in range(len(part)):
                out[i] += part[i]
                part[i] = 0
