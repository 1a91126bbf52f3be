"""Values that are read a part at a time."""

from typing import Any, Protocol

import numpy as np


class Indexable(Protocol):
    """An array, or a store that gives the parts asked of it as arrays."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> np.ndarray: ...
