"""Anatomy to draw over and to name places by: the MNI template, the CerebrA atlas, or a user's own."""

import re
from dataclasses import dataclass, field, replace
from importlib.resources import as_file, files
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.volumes.image_file import open_volume
from smsma_viz.tables.lists import find_column, pick, read_rows
from smsma_viz.tables.sides import SIDE_HEADINGS, SIDES, split_side

TEMPLATE = "mni_icbm152_{}_tal_nlin_sym_09a_converted.nii.gz"
LARGEST_LABEL = 2**24  # Whole numbers are exact in float32 up to here.
LABEL_HEADINGS = ("label", "index", "id", "value", "number")
NAME_HEADINGS = ("name", "region", "label name", "label_name", "label")


@dataclass(frozen=True, eq=False)
class Atlas:
    """Labelled regions on a RAS grid; label 0 is no region."""

    labels: np.ndarray
    affine: np.ndarray
    regions: dict[int, tuple[str, str]]
    """The name and side of each label that has them."""
    lobes: dict[int, str] = field(default_factory=dict)

    def labels_at(self, points_mm: np.ndarray) -> np.ndarray:
        """The label of the voxel nearest each point (... x 3, in millimetres); 0 outside the grid."""
        voxels = np.floor(apply_affine(np.linalg.inv(self.affine), np.asarray(points_mm, float)) + 0.5)
        inside = np.all((voxels >= 0) & (voxels < self.labels.shape), axis=-1)
        found = np.zeros(voxels.shape[:-1], int)
        found[inside] = self.labels[tuple(voxels[inside].astype(int).T)]
        return found

    def name(self, label: int) -> str:
        """The region's name without its side; ``""`` for label 0."""
        return self.regions.get(int(label), (f"Region {label}", ""))[0] if label else ""

    def lobe(self, label: int) -> str:
        """The larger part of the brain that holds the region; where none is known, the region itself."""
        return self.lobes.get(int(label)) or self.name(label)

    def side(self, label: int) -> str:
        """``"left"``, ``"right"`` or ``""``."""
        return self.regions.get(int(label), ("", ""))[1] if label else ""


def cerebra() -> Atlas:
    """The CerebrA atlas (Manera and others 2020): 51 regions a side, in MNI space at 1 mm. Read on every call."""
    data = files("smsma_viz") / "data"
    with as_file(data / "cerebra.nii.gz") as image, as_file(data / "cerebra.csv") as names:
        lobes = {int(label): lobe for _, (label, _, _, lobe) in read_rows(names)[1:]}
        return replace(read_atlas(image, names), lobes=lobes)


def read_atlas(image_path: str | PathLike[str], names_table_path: str | PathLike[str] | None = None) -> Atlas:
    """An image of whole-number labels, with their names.

    The table has the headings label (or index), name and optionally side; or no heading, and a label and a name on
    each line. With no side column, a side is read from names such as ``Hippocampus_L`` and ``Left-Putamen``.
    """
    volume, affine = read_volume(image_path)
    is_whole = all(np.abs(plane - np.rint(plane)).max() <= 0.05 for plane in volume.T)
    labels = np.rint(volume, out=volume)
    if labels.min() < 0 or labels.max() > LARGEST_LABEL or not is_whole:
        raise InputError(
            f"{image_path} is not an atlas: expected a whole number from 0 in every voxel. "
            "If it was resampled, do that again by nearest neighbour."
        )
    regions = {} if names_table_path is None else _read_regions(Path(names_table_path))
    return Atlas(labels.astype(np.min_scalar_type(int(labels.max()))), affine, regions)


def mni_template() -> tuple[np.ndarray, np.ndarray]:
    """The 1 mm ICBM152 T1 brain that nilearn bundles, as a uint8 RAS volume, and its affine. Read on every call."""
    volume, affine = _nilearn_template("t1")
    volume *= 255 / volume.max()
    return np.rint(volume, out=volume).astype(np.uint8), affine


def white_matter() -> Atlas:
    """Label 1 where the ICBM152 template that nilearn bundles is more likely white matter than not."""
    volume, affine = _nilearn_template("wm")
    return Atlas(volume > volume.max() / 2, affine, {})


def _nilearn_template(kind: str) -> tuple[np.ndarray, np.ndarray]:
    return read_volume(nilearn_file(TEMPLATE.format(kind)))


def nilearn_file(name: str) -> Path:
    """A file that nilearn bundles."""
    nilearn = find_spec("nilearn")  # Importing it would take seconds.
    assert nilearn and nilearn.origin
    return Path(nilearn.origin).parent / "datasets" / "data" / name


def read_volume(path: str | PathLike[str]) -> tuple[np.ndarray, np.ndarray]:
    """One image as a float32 volume in closest-RAS order, with 0 for missing values, and its affine."""
    file = open_volume(Path(path))
    volume = file.read()
    volume[~np.isfinite(volume)] = 0
    return volume, file.grid.affine


def _read_regions(path: Path) -> dict[int, tuple[str, str]]:
    rows = [(number, cells) for number, cells in read_rows(path) if not cells[0].startswith("#")]
    headings = [cell.lower() for cell in rows.pop(0)[1]] if rows and not rows[0][1][0].isdecimal() else []
    name_at = find_column(headings, NAME_HEADINGS, 1)
    label_at = find_column(["" if at == name_at else text for at, text in enumerate(headings)], LABEL_HEADINGS, 0)
    side_at = find_column(headings, SIDE_HEADINGS)

    regions, faulty = {}, []
    for number, cells in rows:
        label, name, side = pick(cells, [label_at, name_at, side_at])
        if not re.fullmatch(r"\d{1,9}", label) or not name or int(label) in regions:
            faulty.append(number)
        else:
            regions[int(label)] = (name, SIDES.get(side.lower(), "")) if side else split_side(name)
    if faulty or not regions:
        where = f" on line {listing(faulty)}" if faulty else ""
        raise InputError(f"{path} lacks a new label and its name{where}. Expected the columns label and name.")
    return regions
