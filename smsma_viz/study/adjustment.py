"""How covariates, sites and ancestry components are coded, for the subjects fitted and for new people."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.column_space import ColumnSpace
from smsma_viz.study.terms import Products
from smsma_viz.tables.cells import level_key

UNKNOWN_SITE = "(unknown)"
"""The first level of a site, which has no column: the solver puts such a row at the training average."""


@dataclass(frozen=True, eq=False)
class Adjustment(ColumnSpace):
    """Its columns are the stated covariates, their `products`, the sites, the ancestry components and `measures`."""

    sites: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each column of sites, the level that stands for each of its values. An empty cell is the value ``""``."""
    ancestry: Record | None = None
    """The record of the axes that place new people on the ancestry components."""
    measures: dict[str, str] = field(default_factory=dict)
    """By block, the column of its overall measure, such as a lesion's volume."""
    products: Products = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        covariates: pd.DataFrame,
        sites: dict[str, dict[str, str]],
        ancestry: Record | None,
        overall: dict[str, str],
        products: Products,
    ) -> Self:
        stated = ColumnSpace.learn(covariates)
        levels = {name: [UNKNOWN_SITE, *sorted(set(pools.values()), key=level_key)] for name, pools in sites.items()}
        components = [f"ancestry_{k + 1}" for k in range(ancestry["loadings"].shape[1] if ancestry else 0)]
        components = [f"{name} (genotypes)" if name in stated.columns else name for name in components]
        overall = {block: f"{measure} ({block})" for block, measure in overall.items()}
        columns = [*stated.columns, *products, *sites, *components, *overall.values()]
        return cls(columns, stated.levels | levels, sites, ancestry, overall, products)

    @property
    def components(self) -> list[str]:
        """The names of the ancestry components."""
        return self.covariates[-self.ancestry["loadings"].shape[1] :] if self.ancestry else []

    @property
    def covariates(self) -> list[str]:
        """The columns that the outcome is adjusted for too."""
        return [name for name in self.columns if name not in self.measures.values()]

    @property
    def stated(self) -> list[str]:
        """The covariates that nobody can be scored without."""
        return [name for name in self.covariates if name not in (*self.products, *self.sites, *self.components)]

    @property
    def finest_site(self) -> str:
        """The column of sites with the most levels, between which the blocks are harmonised; empty if there is none."""
        return max(self.sites, key=lambda name: len(self.levels[name]), default="")

    @property
    def is_site(self) -> np.ndarray:
        return self.is_of(self.sites)

    def is_of(self, columns: Collection[str]) -> np.ndarray:
        """For each of the `names`."""
        widths = [len(self._names_of(name)) for name in self.columns]
        return np.repeat([name in columns for name in self.columns], widths)

    def site_levels(self, name: str, cells: pd.Series) -> pd.Series:
        """The level of each cell; `UNKNOWN_SITE` for a site that the training subjects did not have."""
        by_key = {level_key(value): level for value, level in self.sites[name].items() if value}
        return cells.map(lambda cell: UNKNOWN_SITE if pd.isna(cell) else by_key.get(level_key(cell), UNKNOWN_SITE))

    def table(self, covariates: pd.DataFrame, levels: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        """Subjects x `names`. `scores` are those of ancestry, then the overall measures."""
        stated = covariates.set_axis(self.stated, axis=1)

        def coded(name: str) -> np.ndarray:
            levels = {name: self.levels[name]} if name in self.levels else {}
            return ColumnSpace([name], levels).encode(stated[[name]])[0]

        products = pd.DataFrame({name: coded(a) * coded(b) for name, (a, b) in self.products.items()}, stated.index)
        frame = pd.concat([covariates, products, levels, pd.DataFrame(scores, covariates.index)], axis=1)
        return pd.DataFrame(self.encode(frame).T, index=frame.index, columns=self.names)

    def to_record(self) -> Record:
        return super().to_record() | {key: getattr(self, key) for key in ("sites", "ancestry", "measures", "products")}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        space, sites = super().from_record(record), dict(record.get("sites", {}))
        for name, pools in sites.items():
            if not isinstance(pools, dict) or any(level not in space.levels[name] for level in pools.values()):
                raise InputError("The saved sites do not fit the saved covariates.")
        measures, products = (dict(record.get(key, {})) for key in ("measures", "products"))
        space = replace(space, sites=sites, ancestry=record.get("ancestry"), measures=measures, products=products)
        if any(len(pair) != 2 or not set(pair) <= set(space.stated) for pair in products.values()):
            raise InputError("The saved products do not fit the saved covariates.")
        return space
