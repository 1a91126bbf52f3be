"""Products with some rows of a block. The rows lie scattered in memory, so they are fetched ahead, four at a time."""

from typing import Any, NamedTuple

import numpy as np

from smsma_viz.core.compiled import compiled, inner, prefetch
from smsma_viz.core.packed import BASE, PER_WORD, PLACE_VALUES, Digits, digit_in_place, unpack_whole

TOGETHER = 4  # rows, written out as a, b, c and d
AHEAD = 12  # rows
LINE = 64  # bytes
MOST_AHEAD = 512  # bytes of a row; the processor follows a longer one by itself
FLUSH = 128  # rows summed in the block's own precision before the sum moves to float64
AT_ONCE = 3  # vectors, written out as x, y and z

Four = tuple[Any, Any, Any, Any]

# These make no arrays, and counting the references to their views would cost as much as a short row.
_inlined = inner(fastmath=True, forceinline=True, _nrt=False)


class StoredValues(NamedTuple):
    """Features x subjects. Where there are `digits`, `values` has no rows, and the values are their whole numbers."""

    values: np.ndarray
    digits: Digits


@_inlined
def _fetch(values: np.ndarray, features: np.ndarray, first: int, count: int) -> None:
    start, stride = np.intp(values.ctypes.data), values.strides[0]
    for k in range(first, min(first + TOGETHER, count) if len(values) else 0):
        for offset in range(0, min(stride + LINE - 1, MOST_AHEAD), LINE):
            prefetch(start + features[k] * stride + offset)


def room_for(rows: StoredValues, count: int) -> np.ndarray:
    """Zeros for so many features or vectors. They start on a cache line, as a load that straddles two costs double."""
    width, dtype = max(rows.values.shape[1], PER_WORD * rows.digits.words.shape[1]), rows.values.dtype
    spare = np.zeros(count * width + LINE, dtype)
    return spare[-spare.ctypes.data % LINE // dtype.itemsize :][: count * width].reshape(count, width)


@_inlined
def place_of(rows: StoredValues, feature: int, room: np.ndarray, free: int) -> int:
    """The feature's row in `values`, where there are any; else in `room`, once it is unpacked there."""
    if len(rows.values):
        return feature
    unpack_whole(rows.digits, feature, room[free])
    return free


@_inlined
def _plus(sums: Four, terms: Four, factor: Any) -> Four:
    a, b, c, d = terms
    return sums[0] + a * factor, sums[1] + b * factor, sums[2] + c * factor, sums[3] + d * factor


@_inlined
def _four_from(features: np.ndarray, first: int, count: int) -> Four:
    """The last feature stands in for any past it."""
    last = count - 1
    return (
        features[first],
        features[min(first + 1, last)],
        features[min(first + 2, last)],
        features[min(first + 3, last)],
    )


@_inlined
def _mask(is_kept: bool) -> np.uint32:
    return np.uint32(-1 if is_kept else 0)


@_inlined
def _digit_products(digits: Digits, four: Four, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> tuple[Four, Four, Four]:
    """Four packed features times three vectors. The compiler drops the work for any vector whose sums are not used."""
    words, first, zero = digits.words, digits.first, np.float32(0)
    n_words = np.uint64(words.shape[1])
    a, b, c, d = first[four[0]], first[four[1]], first[four[2]], first[four[3]]
    na, nb, nc, nd = first[four[0] + 1] - a, first[four[1] + 1] - b, first[four[2] + 1] - c, first[four[3] + 1] - d
    with_x = with_y = with_z = (zero, zero, zero, zero)
    for level in range(max(na, nb, nc, nd) - 1, -1, -1):
        of_x = of_y = of_z = (zero, zero, zero, zero)
        ra, rb, rc, rd = a + min(level, na - 1), b + min(level, nb - 1), c + min(level, nc - 1), d + min(level, nd - 1)
        ma, mb, mc, md = _mask(level < na), _mask(level < nb), _mask(level < nc), _mask(level < nd)
        for w in range(n_words):
            wa, wb, wc, wd = words[ra, w] & ma, words[rb, w] & mb, words[rc, w] & mc, words[rd, w] & md
            for place in range(PER_WORD):
                i = np.uint64(place) * n_words + w
                terms = (
                    digit_in_place(wa, place),
                    digit_in_place(wb, place),
                    digit_in_place(wc, place),
                    digit_in_place(wd, place),
                )
                of_x, of_y, of_z = _plus(of_x, terms, x[i]), _plus(of_y, terms, y[i]), _plus(of_z, terms, z[i])
        base = np.float32(BASE)
        with_x, with_y, with_z = _plus(of_x, with_x, base), _plus(of_y, with_y, base), _plus(of_z, with_z, base)
    return with_x, with_y, with_z


@compiled(fastmath=True, _nrt=False)
def lay_out(rows: StoredValues, vector: np.ndarray, out: np.ndarray) -> None:
    """Write a vector by stored subject, which sums to 0, as `dots` and `products` take it."""
    n_words = rows.digits.words.shape[1]
    for i in range(len(vector)):
        out[i] = vector[i]
    for place in range(PER_WORD):
        for i in range(place * n_words, (place + 1) * n_words):
            out[i] /= PLACE_VALUES[place]


@inner(fastmath=True, _nrt=False)
def dots(
    rows: StoredValues, centre: np.ndarray, features: np.ndarray, count: int, vector: np.ndarray, out: np.ndarray
) -> None:
    """``out[k] = (values[j] - centre[j]) @ vector`` for each ``j = features[k]``; `out` has room for a whole four."""
    values, zero = rows.values, centre[0] - centre[0]
    for k in range(0, count, TOGETHER):
        four, sums = _four_from(features, k, count), (zero, zero, zero, zero)
        if len(values):
            _fetch(values, features, k + AHEAD, count)
            a, b, c, d = values[four[0]], values[four[1]], values[four[2]], values[four[3]]
            ca, cb, cc, cd = centre[four[0]], centre[four[1]], centre[four[2]], centre[four[3]]
            for i in range(len(vector)):
                sums = _plus(sums, (a[i] - ca, b[i] - cb, c[i] - cc, d[i] - cd), vector[i])
        else:
            sums = _digit_products(rows.digits, four, vector, vector, vector)[0]
        out[k], out[k + 1], out[k + 2], out[k + 3] = sums


@compiled(fastmath=True, _nrt=False)
def products(
    rows: StoredValues, centre: np.ndarray, features: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """``out[v, j] = (values[j] - centre[j]) @ vectors[v]``. With long rows and few vectors, BLAS is far slower."""
    values, count, zero = rows.values, len(features), centre[0] - centre[0]
    for k in range(0, count, TOGETHER):
        four = _four_from(features, k, count)
        for v in range(0, len(vectors), AT_ONCE):
            second, third = min(v + 1, len(vectors) - 1), min(v + 2, len(vectors) - 1)
            x, y, z = vectors[v], vectors[second], vectors[third]
            of_x = of_y = of_z = (zero, zero, zero, zero)
            if len(values):
                a, b, c, d = values[four[0]], values[four[1]], values[four[2]], values[four[3]]
                ca, cb, cc, cd = centre[four[0]], centre[four[1]], centre[four[2]], centre[four[3]]
                for i in range(len(x)):
                    terms = a[i] - ca, b[i] - cb, c[i] - cc, d[i] - cd
                    of_x, of_y, of_z = _plus(of_x, terms, x[i]), _plus(of_y, terms, y[i]), _plus(of_z, terms, z[i])
            elif second == v:
                of_x = of_y = of_z = _digit_products(rows.digits, four, x, x, x)[0]
            else:
                of_x, of_y, of_z = _digit_products(rows.digits, four, x, y, z)
            for j in range(TOGETHER):
                out[v, four[j]], out[second, four[j]], out[third, four[j]] = of_x[j], of_y[j], of_z[j]


@compiled(fastmath=True, _nrt=False)
def add_rows(
    rows: StoredValues,
    centre: np.ndarray,
    scale: np.ndarray,
    features: np.ndarray,
    count: int,
    weights: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out[v] += weights[v, k] * scale[j] * (values[j] - centre[j])`` for each ``j = features[k]``.

    `room` is for `TOGETHER` features and then the sums, which it must hold at 0, and is left so.
    """
    narrow, values = room.dtype.type, rows.values if len(rows.values) else room
    for k in range(0, count, TOGETHER):
        _fetch(rows.values, features, k + AHEAD, count)
        ja, jb, jc, jd = _four_from(features, k, count)
        a, b = values[place_of(rows, ja, room, 0)], values[place_of(rows, jb, room, 1)]
        c, d = values[place_of(rows, jc, room, 2)], values[place_of(rows, jd, room, 3)]
        ca, cb, cc, cd = centre[ja], centre[jb], centre[jc], centre[jd]
        for v in range(len(out)):
            wa, part = narrow(weights[v, k] * scale[ja]), room[TOGETHER + v]
            wb = narrow(weights[v, k + 1] * scale[jb] if k + 1 < count else 0.0)
            wc = narrow(weights[v, k + 2] * scale[jc] if k + 2 < count else 0.0)
            wd = narrow(weights[v, k + 3] * scale[jd] if k + 3 < count else 0.0)
            for i in range(out.shape[1]):
                part[i] += wa * (a[i] - ca) + wb * (b[i] - cb) + wc * (c[i] - cc) + wd * (d[i] - cd)
            if (k + TOGETHER) % FLUSH == 0 or k + TOGETHER >= count:
                for i in range(out.shape[1]):
                    out[v, i] += part[i]
                    part[i] = 0
