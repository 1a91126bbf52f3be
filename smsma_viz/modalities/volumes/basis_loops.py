"""A radial convolution sampled at knots, and its adjoint. Arrays are indexed [z, y, x]; a row runs along x.

Kernel rows equally far from the knot are equal: at spacing 4, its 600 rows form 70 such rings. Knots on one line
along x share the work on whole rows, so only a few operations are left for each knot.

Offsets into flat arrays are unsigned, since Numba's check for negative indices would stop the loops vectorising.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64

from smsma_viz.core.compiled import compiled

LANES = 64  # Loops whose length is a multiple of this have no slow scalar remainder.
CACHE_LINE = 16  # in float32 values
RUN = 1024  # Values worked on at once: enough to repay starting a loop, few enough to stay in cache.


class Rings(NamedTuple):
    """A kernel that is symmetric along each axis, with equal rows stored once."""

    profiles: np.ndarray
    """Rings x taps: each ring's values from the centre outward, the strongest ring first."""
    starts: np.ndarray
    """Where each ring begins in `rows`, and where the last one ends."""
    rows: np.ndarray
    """The (z, y) offsets from the knot."""

    @classmethod
    def of(cls, kernel: np.ndarray) -> Self:
        centre = np.array(kernel.shape) // 2
        halves = kernel[:, :, centre[2] :]
        offsets = np.argwhere(halves[:, :, 0] > 0)
        profiles, ring = np.unique(-halves[tuple(offsets.T)], axis=0, return_inverse=True)
        starts = np.concatenate([[0], np.cumsum(np.bincount(ring.ravel()))])
        rows = offsets[np.argsort(ring.ravel(), kind="stable")] - centre[:2]
        return cls(np.ascontiguousarray(-profiles), starts, np.ascontiguousarray(rows))


def convolve_at(
    knots: np.ndarray, spacing: int, rings: Rings, voxels: np.ndarray, mask: np.ndarray, box: np.ndarray
) -> np.ndarray:
    """The kernel's sum over the finite, masked voxels around each knot. `box` is the mask's first and end corner."""
    # Rows are dealt out by y modulo the spacing, which puts those that neighbouring lines of knots need end to end.
    corner = box[0] - [0, np.abs(rings.rows[:, 1]).max(), 0]
    depth, height, width = box[1] + box[0] - 2 * corner
    width = _padded(width, CACHE_LINE)
    packed = _aligned_zeros(depth + 1, spacing, height // spacing + 1, width)
    filled = np.zeros(depth, bool)
    _pack(voxels.ravel(), mask.ravel(), mask.shape[1], mask.shape[2], box, corner[1], packed, filled)
    profiles = np.vstack([rings.profiles, np.zeros((3, rings.profiles.shape[1]), np.float32)])
    lines = max(RUN // width, 1)
    sums, by_tap = _aligned_zeros(4, lines * width), _aligned_zeros(profiles.shape[1], lines * width)
    members, features = np.zeros(len(rings.rows) + 4, np.uint64), np.zeros(len(knots), np.float32)
    _gather(knots - corner, profiles, rings.starts, rings.rows, packed, filled, members, sums, by_tap, features)
    return features


def spread_from(knots: np.ndarray, rings: Rings, weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The sum of a weighted kernel at each knot, within `shape`. Knots come sorted by z, y and x."""
    taps = rings.profiles.shape[1]
    mirrored = np.zeros((len(rings.profiles), _padded(2 * taps - 1, LANES)), np.float32)
    mirrored[:, : 2 * taps - 1] = np.hstack([rings.profiles[:, :0:-1], rings.profiles])
    # The margins take what falls beyond the ends of a row, so that no loop needs clipping.
    window = np.zeros((*shape[:2], shape[2] + mirrored.shape[1] + LANES), np.float32)
    _scatter(knots, weights, mirrored, rings.starts, rings.rows, np.zeros(window.shape[2], np.float32), window)
    return window[:, :, taps - 1 : taps - 1 + shape[2]]


def _padded(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple


def _aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector load straddles two."""
    spare = np.zeros(math.prod(shape) + CACHE_LINE, np.float32)
    return spare[-spare.ctypes.data // 4 % CACHE_LINE :][: math.prod(shape)].reshape(shape)


@compiled()
def _pack(
    voxels: np.ndarray,
    mask: np.ndarray,
    height: int,
    width: int,
    box: np.ndarray,
    first_y: int,
    packed: np.ndarray,
    filled: np.ndarray,
) -> None:
    """Copy the finite, masked voxels, and note which planes hold any. The last plane of `packed` stays 0."""
    spacing = packed.shape[1]
    for plane in range(len(filled)):
        found = False
        for y in range(box[0, 1], box[1, 1]):
            source = uint64(((box[0, 0] + plane) * height + y) * width + box[0, 2])
            line, phase = divmod(y - first_y, spacing)
            for x in range(uint64(box[1, 2] - box[0, 2])):
                value = voxels[source + x]
                value = value if mask[source + x] & (abs(value) < np.float32(np.inf)) else np.float32(0)
                packed[plane, phase, line, x] = value
                found |= value != np.float32(0)
        filled[plane] = found


@compiled(fastmath=True)
def _gather(
    knots: np.ndarray,
    profiles: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    packed: np.ndarray,
    filled: np.ndarray,
    members: np.ndarray,
    sums: np.ndarray,
    by_tap: np.ndarray,
    features: np.ndarray,
) -> None:
    """Rows are added four at a time, and rings weighted four at a time, as loads and stores bound these loops."""
    _, spacing, n_lines, width = packed.shape
    flat, zeros = packed.reshape(-1), len(filled) * spacing * n_lines * width
    taps, n_rings, span = len(by_tap), len(starts) - 1, by_tap.shape[1] // width * spacing
    begin = 0
    for end in range(1, len(knots) + 1):
        if end < len(knots) and knots[end, 0] == knots[begin, 0] and knots[end, 1] < knots[begin, 1] + span:
            continue
        length = uint64(((knots[end - 1, 1] - knots[begin, 1]) // spacing + 1) * width)
        for tap in range(taps):
            for x in range(length):
                by_tap[tap, x] = 0
        for lead in range(0, n_rings, 4):
            found = 0
            for slot in range(min(4, n_rings - lead)):
                n = 0
                for member in range(starts[lead + slot], starts[lead + slot + 1]):
                    z, y = knots[begin, 0] + rows[member, 0], knots[begin, 1] + rows[member, 1]
                    if 0 <= z < len(filled) and filled[z]:
                        members[n] = ((z * spacing + y % spacing) * n_lines + y // spacing) * width
                        n += 1
                found += n
                members[n] = members[n + 1] = members[n + 2] = members[n + 3] = zeros
                for m in range(0, max(n, 1), 4):
                    a, b, c, d = members[m], members[m + 1], members[m + 2], members[m + 3]
                    for x in range(length):
                        so_far = sums[slot, x] if m else np.float32(0)
                        sums[slot, x] = so_far + flat[a + x] + flat[b + x] + flat[c + x] + flat[d + x]
            for tap in range(taps if found else 0):
                p, q = profiles[lead, tap], profiles[lead + 1, tap]
                r, s = profiles[lead + 2, tap], profiles[lead + 3, tap]
                if p == 0:
                    break
                for x in range(length):
                    by_tap[tap, x] += p * sums[0, x] + q * sums[1, x] + r * sums[2, x] + s * sums[3, x]
        for k in range(begin, end):
            start, centre, total = (knots[k, 1] - knots[begin, 1]) // spacing * width, knots[k, 2], np.float32(0)
            for x in range(max(centre - taps + 1, 0), min(centre + taps, width)):
                total += by_tap[abs(x - centre), start + x]
            features[k] = total
        begin = end


@compiled(fastmath=True)
def _scatter(
    knots: np.ndarray,
    weights: np.ndarray,
    profiles: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    line: np.ndarray,
    window: np.ndarray,
) -> None:
    depth, height, _ = window.shape
    begin = 0
    for end in range(1, len(knots) + 1):
        if end < len(knots) and knots[end, 0] == knots[begin, 0] and knots[end, 1] == knots[begin, 1]:
            continue
        left = uint64(knots[begin, 2])
        length = uint64(-((knots[begin, 2] - knots[end - 1, 2]) // LANES) * LANES + profiles.shape[1])
        for ring in range(len(profiles)):
            drawn = False
            for member in range(starts[ring], starts[ring + 1]):
                z, y = knots[begin, 0] + rows[member, 0], knots[begin, 1] + rows[member, 1]
                if not (0 <= z < depth and 0 <= y < height):
                    continue
                if not drawn:
                    for x in range(length):
                        line[left + x] = 0
                    for k in range(begin, end):
                        place, weight = uint64(knots[k, 2]), weights[k]
                        for x in range(uint64(profiles.shape[1])):
                            line[place + x] += weight * profiles[ring, x]
                    drawn = True
                for x in range(length):
                    window[z, y, left + x] += line[left + x]
        begin = end
