"""A connectome block's features: an edge for each pair of regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.core.records import Record
from smsma_viz.modalities.connectomes.nodes import Nodes
from smsma_viz.modalities.likeness import outliers
from smsma_viz.modalities.space import SHARE_KEPT, Space, reading_saved

TRANSFORMS = {"log": "as log(1 + value)", "fisher": "as Fisher's z", "none": "as they are"}
LARGEST_R = 0.9999


@dataclass(frozen=True, eq=False, repr=False)
class EdgeSpace(Space):
    kind, unit, item, picture = "connectomes", "edges", "matrix", "brain"
    anatomy = "smsma_viz.modalities.connectomes.view:EdgeAnatomy"
    remedy = "Check that it has the study's measure, and its regions in the same order."

    nodes: Nodes
    transform: str = "none"
    header: Sequence[str] = ()
    """The regions as the files name them, if they do."""

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's two regions: the upper triangle, row by row."""
        first, second = np.triu_indices(len(self.nodes), 1)
        return first, second

    @property
    def n_features(self) -> int:
        return len(self.ends[0])

    @cached_property
    def names(self) -> list[str]:
        labels = self.nodes.labels
        return [f"{labels[first]} – {labels[second]}" for first, second in np.column_stack(self.ends).tolist()]

    def transformed(self, edges: np.ndarray) -> np.ndarray:
        if self.transform == "log":
            return np.log1p(edges.clip(0))
        return np.arctanh(edges.clip(-LARGEST_R, LARGEST_R)) if self.transform == "fisher" else edges

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Symmetric, with 0 on the diagonal."""
        upper = np.zeros((len(self.nodes), len(self.nodes)), np.float32)
        upper[self.ends] = values
        return upper + upper.T

    def brain_map(self, values: np.ndarray, interpolated: bool) -> pd.DataFrame:
        return pd.DataFrame(self.matrix(values), self.nodes.labels, self.nodes.labels)

    def save_map(self, values: np.ndarray, interpolated: bool, stem: Path) -> None:
        """Bare numbers in the input's order, as BrainNet Viewer and MRtrix read them."""
        np.savetxt(f"{stem}.csv", self.matrix(values), "%.6g", ",")

    def describe_briefly(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        return self.describe(weights, columns)[weights.any(axis=1)]

    def usual_kept(self, predicts: bool = False) -> int:
        return max(round(SHARE_KEPT * self.n_features), min(self.n_features, len(self.nodes)))

    def in_words(self) -> str:
        return f"{self.n_features:,} edges among {len(self.nodes):,} regions, taken {TRANSFORMS[self.transform]}"

    def unusual(self, quality: Record) -> np.ndarray:
        return outliers(quality, has_units=self.transform != "fisher" and quality["global_mean"].min() > 0)

    def to_record(self) -> Record:
        return self.nodes.to_record() | {"transform": self.transform, "header": list(self.header)}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        with reading_saved("a connectome block"):
            if record["transform"] not in TRANSFORMS:
                raise ValueError("its transform is unknown")
            return cls(Nodes.from_record(record), record["transform"], list(map(str, record["header"])))
