"""A surface block's features: radial basis functions on the cortex."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from smsma_viz.core.citations import RBF_SPLS
from smsma_viz.core.records import Record
from smsma_viz.modalities.likeness import outliers
from smsma_viz.modalities.space import SHARE_KEPT, Space, reading_saved
from smsma_viz.modalities.surfaces import desikan, fsaverage
from smsma_viz.modalities.surfaces.basis import basis_matrix, check_spacing, cortex


@dataclass(frozen=True, eq=False, repr=False)
class SurfaceSpace(Space):
    kind, unit, item, picture = "surfaces", "basis functions", "surface map", "brain"
    anatomy = "smsma_viz.modalities.surfaces.view:SurfaceAnatomy"
    remedy = "Check that it is the study's measure, in its units, and that the hemispheres are not swapped."
    can_name_features = False

    knots: np.ndarray
    """Vertices of fsaverage5."""
    spacing: float
    level: int = fsaverage.WORKING_LEVEL
    """Of the mesh on which maps are given back."""
    measure: str = ""
    """Such as ``"thickness"``, if the files' name tells."""

    @property
    def n_features(self) -> int:
        return len(self.knots)

    @cached_property
    def basis(self) -> sparse.csr_array:
        return basis_matrix(self.knots, self.spacing)

    @cached_property
    def _cover(self) -> np.ndarray:
        return self.basis.sum(axis=1)

    def map_values(self, values: np.ndarray, interpolated: bool) -> np.ndarray:
        """By vertex: the local means of a value per knot, or else their composite function ``B w``."""
        composite = self.basis @ values.astype(np.float32)
        return np.divide(composite, self._cover, out=composite, where=self._cover > 0) if interpolated else composite

    def brain_map(self, values: np.ndarray, interpolated: bool) -> Any:
        return fsaverage.surface_image(self.map_values(values, interpolated), self.level)

    def save_map(self, values: np.ndarray, interpolated: bool, stem: Path) -> None:
        fsaverage.save_gifti(self.map_values(values, interpolated), stem, self.level)

    def describe(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        places = pd.DataFrame(desikan.PLACES, columns=["region", "side"])
        places = places.iloc[fsaverage.desikan_labels()[self.knots] - 1].reset_index(drop=True)
        places["vertex"] = self.knots % fsaverage.N_VERTICES
        places[["x_mm", "y_mm", "z_mm"]] = fsaverage.middle()[self.knots].astype(float).round(1)
        return pd.concat([places, pd.DataFrame(weights, columns=list(columns))], axis=1)

    def usual_kept(self, predicts: bool = False) -> int:
        return max(round(SHARE_KEPT * self.n_features), 1)

    def in_words(self) -> str:
        what = f"radial B-spline basis functions with knots {self.spacing:g} mm apart" if self.spacing else "vertices"
        return f"{self.n_features:,} {what} along the cortex of fsaverage5, without the medial wall"

    def citations(self) -> list[str]:
        return [RBF_SPLS, desikan.CITATION]

    def unusual(self, quality: Record) -> np.ndarray:
        return outliers(quality, is_signed=quality["global_mean"].min() <= 0)

    def to_record(self) -> Record:
        return {"knots": self.knots, "spacing": self.spacing, "level": self.level, "measure": self.measure}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        with reading_saved("a surface block"):
            knots, level = record["knots"], record["level"]
            if knots.ndim != 1 or not np.isin(knots, np.flatnonzero(cortex())).all() or knots.dtype.kind != "i":
                raise ValueError("its knots are no vertices of the cortex")
            if level not in fsaverage.LEVELS.values() or level < fsaverage.WORKING_LEVEL:
                raise ValueError("its mesh is unknown")
            return cls(knots, check_spacing(record["spacing"]), int(level), str(record["measure"]))
