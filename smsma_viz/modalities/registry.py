"""Every kind of block. A kind's code is named here, and imported only when a study or a saved file has that kind."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from smsma_viz.core.errors import InputError, unknown


class Kind(NamedTuple):
    """Where a kind's classes are, each as ``module:Class`` within `package`."""

    name: str
    """Its `Space.kind`, under which it is saved."""
    package: str
    source: str
    space: str
    finder: str
    recognises: str = ""
    """A quick test of column names, as ``module:function``. A table that passes has `space`, a `ColumnSpace`."""

    def load(self, part: str) -> Any:
        return resolve_name(f"{self.package}.{part}")


KINDS = {
    "genotypes": Kind(
        "genotypes",
        "smsma_viz.modalities.genotypes",
        "genotypes:Genotypes",
        "genotype_space:GenotypeSpace",
        "finder:GenotypeFinder",
    ),
    "regional": Kind(
        "regional",
        "smsma_viz.modalities.regional",
        "regional:Regional",
        "region_space:RegionSpace",
        "finder:RegionFinder",
        "names:are_regions",
    ),
    "surfaces": Kind(
        "surfaces",
        "smsma_viz.modalities.surfaces",
        "surfaces:Surfaces",
        "surface_space:SurfaceSpace",
        "finder:SurfaceFinder",
    ),
    "connectomes": Kind(
        "connectomes",
        "smsma_viz.modalities.connectomes",
        "connectomes:Connectomes",
        "edge_space:EdgeSpace",
        "finder:ConnectomeFinder",
    ),
    "images": Kind(
        "images", "smsma_viz.modalities.volumes", "images:Images", "image_space:ImageSpace", "finder:ImageFinder"
    ),
    "table": Kind(
        "columns", "smsma_viz.modalities.columns", "table:Table", "column_space:ColumnSpace", "finder:TableFinder"
    ),
}
"""By `Source.key`."""


def source_type(key: str) -> Any:
    return KINDS[key].load(KINDS[key].source)


def finder_type(key: str) -> Any:
    return KINDS[key].load(KINDS[key].finder)


def key_of(name: str) -> str:
    """From a `Space.kind`."""
    return next(key for key, kind in KINDS.items() if kind.name == name)


def space_of_columns(columns: list[str]) -> Any:
    """The type of `Space` of the kind that knows these names, if one does."""
    knowing = (kind for kind in KINDS.values() if kind.recognises and kind.load(kind.recognises)(columns))
    return next((kind.load(kind.space) for kind in knowing), None)


def space_from_record(name: str, record: dict[str, Any]) -> Any:
    """The `Space` that was saved under this kind's name. The kind checks its own record."""
    kinds = {kind.name: kind for kind in KINDS.values()}
    if name not in kinds:
        raise InputError(unknown("kind of block", name, kinds))
    return kinds[name].load(kinds[name].space).from_record(record)
