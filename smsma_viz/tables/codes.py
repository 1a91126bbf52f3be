"""Numbers that by custom mean "missing", told from true values by how far they lie from the rest of a column."""

import re

import numpy as np

CUSTOMARY = frozenset(
    [-1, -4, 9, -9, 88, -88, 99, -99, 777, -777, 888, -888, 999, -999, 999.9, -999.9]
    + [7777, -7777, 8888, -8888, 9999, -9999, 99999, -99999, 999999, -999999]
)
COMMON_VALUES = (-1, 9, 88, 99)
FEWEST_TO_COMPARE = 3
FEWEST_FOR_A_PILE = 3
LOWEST_LEVELS = 5
NEAREST_FAR = 8
"""A number this far below a column that has no negative values is far, whatever the column's steps."""
VARIANT_NAME = re.compile(r"(?i)^rs\d|_[ACGT]+$|apoe|allele")


def suspect_columns(values: np.ndarray) -> list[int]:
    """The columns of a matrix that begin or end in a customary code. Only they can hold a far one."""
    lows, highs = (end.reduce(values, axis=0, initial=np.nan).tolist() for end in (np.fmin, np.fmax))
    return [
        place
        for place, (low, high) in enumerate(zip(lows, highs, strict=True))
        if high in CUSTOMARY or (low in CUSTOMARY and (low != -1 or values[:, place].all()))  # -1 lies next to 0
    ]


def far_codes(values: np.ndarray) -> list[float]:
    """The customary codes among a column's values that cannot be measurements like its others."""
    if not suspect_columns(values[:, None]):
        return []
    values = values[np.isfinite(values)]
    is_customary = np.isin(values, list(CUSTOMARY))
    others = values[~is_customary]
    suspects, counts = np.unique(values[is_customary], return_counts=True)
    times = dict(zip(suspects.tolist(), counts.tolist(), strict=True))
    # ADNI writes both -1 and -4. A signed score with that many at -4 would have some at -2 or -3.
    is_adni = times.get(-4, 0) >= FEWEST_FOR_A_PILE and not (others < 0).any()
    codes = []
    for suspect in sorted(times, key=abs):
        if len(others) >= FEWEST_TO_COMPARE:
            is_code = _is_far_above(suspect, others) if suspect > 0 else _is_far_below(suspect, others)
        else:
            is_code = suspect <= -99 or (times[suspect] >= FEWEST_FOR_A_PILE and suspect not in COMMON_VALUES)
        if is_code or (is_adni and suspect in (-1, -4)):
            codes.append(suspect)
        else:
            others = np.append(others, values[values == suspect])
    return codes


def _is_far_above(suspect: float, others: np.ndarray) -> bool:
    if suspect == 9:
        return set(others.tolist()) in ({0, 1}, {1, 2})
    high = others.max()
    return bool(suspect >= 2 * np.abs(others).max() and suspect - high > 3 * (high - np.median(others)))


def _is_far_below(suspect: float, others: np.ndarray) -> bool:
    low = others.min()
    if low < 0:
        # Among fractions, a whole number is suspect in itself.
        tails = 1.5 if (others % 1).any() else 3
        return bool(suspect <= 2 * low and low - suspect > tails * (np.median(others) - low))
    lowest = np.unique(others)[:LOWEST_LEVELS]
    step = np.diff(lowest).max() if len(lowest) > 1 else 1
    return bool(low - suspect > min((5 if suspect == -1 else 3) * step, NEAREST_FAR))


def is_plink_status(name: str, values: np.ndarray) -> bool:
    """Whether a column of a PLINK file has 1 for a control and 2 for a case, so that its 0 means "missing".

    A count of alleles has the same three values, but there 0 is seldom the rarest.
    """
    if values.dtype.kind != "f":
        return False
    zeros, controls, cases = ((values == code).sum() for code in (0, 1, 2))
    if not (zeros and controls and cases) or zeros + controls + cases < np.isfinite(values).sum():
        return False
    return name.upper() in ("SEX", "PHENOTYPE", "PHENO1") or (
        zeros < min(controls, cases) and not VARIANT_NAME.search(name)
    )
