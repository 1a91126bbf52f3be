"""What the estimator is given, checked and turned into arrays. DataFrames are known by their attributes alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from smsma_viz.core.errors import InputError, listing


def named(blocks: Any, side: str) -> dict[str, Any]:
    """A side's blocks by name. A bare matrix takes the side's name."""
    if isinstance(blocks, list | tuple) and any(len(getattr(each, "shape", ())) > 1 for each in blocks):
        raise InputError(f'{side.upper()} is a list of blocks. Name them in a dict, as in {{"genes": a, "lipids": b}}.')
    if issparse(blocks):  # one kind of sparse matrix is a Mapping too
        raise InputError(f"{side.upper()} is a sparse matrix. Make it dense with .toarray().")
    if blocks is None:
        return {}
    return dict(blocks) if isinstance(blocks, Mapping) else {side: blocks}


def label(side: str, name: str) -> str:
    """What a message calls a block."""
    return side.upper() if name == side else f"{side.upper()}[{name!r}]"


def numbers(matrix: Any, what: str, may_be_vector: bool = False) -> np.ndarray:
    """Subjects x features."""
    try:
        array = check_array(
            matrix, dtype=[np.float64, np.float32], ensure_all_finite=False, ensure_2d=not may_be_vector
        )
    except (TypeError, ValueError) as error:
        types = matrix.dtypes.items() if hasattr(matrix, "columns") and hasattr(matrix.dtypes, "items") else ()
        if text := [repr(name) for name, dtype in types if dtype.kind not in "biuf"]:
            raise InputError(f"{what} has columns that are not numbers: {listing(text)}. Code or drop them.") from error
        raise InputError(f"{what} must hold numbers, with a row per subject: {error}") from error
    return array.reshape(len(array), -1)


def outcome_column(z: Any) -> np.ndarray:
    if (outcome := numbers(z, "z", may_be_vector=True)).shape[1] > 1:
        raise InputError(
            f"z must be one column, but has {outcome.shape[1]}. Combine several outcomes in a weighted sum."
        )
    return outcome.astype(float)


def is_vector(target: Any) -> bool:
    return target is not None and not isinstance(target, Mapping) and np.asarray(target).ndim == 1


def coded(target: Any) -> Any:
    """A classifier's two labels as 0 and 1, in sorted order as in its ``classes_``; anything else as it is."""
    if not is_vector(target) or not all(isinstance(each, str) for each in np.asarray(target, object)):
        return target
    classes, codes = np.unique(np.asarray(target, str), return_inverse=True)
    if len(classes) != 2:
        raise InputError(f"Labels in text must name two classes, not {listing(classes)}. Code them as numbers.")
    return codes


def _n_rows(block: Any) -> int:
    if issparse(block):
        return block.shape[0]
    return len(block) if hasattr(block, "__len__") else len(np.atleast_1d(np.asarray(block)))


def check_rows(sides: Mapping[Any, Mapping[str, Any]], z: Any = None) -> None:
    """Rows are paired by position, so lengths must agree, and so must the indexes of those that have one."""
    given = {label(side, name): block for side, blocks in sides.items() for name, block in blocks.items()}
    given |= {} if z is None or not given else {"z": z}
    lengths = {what: _n_rows(each) for what, each in given.items()}
    if len(set(lengths.values())) != 1:
        found = listing(f"{what} has {length}" for what, length in lengths.items()) or "there is none"
        raise InputError(f"Every block needs one row per subject, but {found}.")
    indexes = [(what, each.index) for what, each in given.items() if hasattr(getattr(each, "index", None), "equals")]
    for what, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {what} have different indexes, and rows are paired by position. Align them with "
                ".loc, pass .to_numpy() if the order is right, or use sv.Study, which matches subjects by ID."
            )
