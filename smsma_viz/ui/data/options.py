"""Each kind of modality's folded options, and the line that sums them up."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from smsma_viz.discovery.draft import Columns, Draft, Modality
from smsma_viz.discovery.image_sets import WIDEST_SPACING
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.modalities.genotypes.qc import Thresholds
from smsma_viz.modalities.genotypes.selection import list_items
from smsma_viz.tables.grid import cell_text
from smsma_viz.ui import look
from smsma_viz.ui.data import form
from smsma_viz.ui.data.flow import Flow

LD_BLOCKS = {"Haplotype blocks (Gabriel)": "gabriel", "One block per gene": "gene", "One block per SNP": "snp"}
BUILDS = ["GRCh37", "GRCh38", "NCBI36"]
THRESHOLDS = {
    "min_maf": "Min. allele frequency",
    "min_snp_call_rate": "Min. SNP call rate",
    "min_subject_call_rate": "Min. subject call rate",
    "min_hwe_p": "Min. Hardy-Weinberg p",
}
SPACES = {"Judge from the grid": "", "MNI": True, "Not MNI": False}
SPACINGS = [1, 2, 3, 4, 5, 6, 8, 12, 0]


class ModalityOptions:
    def __init__(self, flow: Flow, draft: Draft, modality: Modality, fields: form.Form) -> None:
        self._flow, self._draft, self._modality, self._fields = flow, draft, modality, fields
        self._table = modality.table
        makers = {"images": self._images, "genotypes": self._genotypes, "table": self._columns}
        self.fold = look.Fold("Options", *(makers[modality.kind]() if modality.kind in makers else []))
        self.fold.body.margin = (6, 0)
        if self._table.get("images", "").endswith("/"):
            self.fold.set(True)

    def summary(self) -> str:
        table, short = self._table, self._flow.short
        if self._modality.kind == "images":
            spacing, reference = table.get("spacing", WIDEST_SPACING), table.get("normalise")
            phrases = [
                f"Mask: {short(table['mask'])}" if "mask" in table else "Automatic mask",
                f"knots {self._spacing(spacing)} apart" if spacing else "a feature per voxel",
                reference and f"divided by {'the global mean' if reference == 'global' else short(reference)}",
            ]
        elif self._modality.kind == "genotypes":
            blocks = table.get("ld_blocks", "gabriel")
            named = next((label for label, word in LD_BLOCKS.items() if word == blocks), f"Blocks of {short(blocks)}")
            phrases = [named, table.get("build"), "restrict" in table and "some SNPs only"]
        else:
            phrases = ["A feature per column"]
        return " · ".join(filter(None, phrases))

    def _images(self) -> list[Any]:
        table, regions = self._table, lambda: self._named(self._flow.findings.regions)

        def spacings() -> dict[str, Any]:
            return {self._spacing(each) if each else "None: a feature per voxel": each for each in SPACINGS}

        def references() -> dict[str, str]:
            return {"Global mean": "global"} | {f"Mean in {label}": path for label, path in regions().items()}

        pattern = form.text("File pattern", 400, helper_text="{subject} stands for the ID, and * for any text.")
        resample = form.check("Resample images that lie on another grid")
        self._fields.bind(pattern, lambda: {"value": self._relative(table["images"])}, self._set_pattern)
        self._fields.bind(
            resample,
            lambda: {"value": table.get("resample", False)},
            lambda on: form.put(table, "resample", on or None),
        )
        return [
            look.row(
                self._menu("Mask", "mask", regions, "Automatic"),
                self._menu("Knot spacing", "spacing", spacings, default=WIDEST_SPACING),
                self._menu("Divide each image by", "normalise", references, "Nothing"),
            ),
            look.row(pattern, self._menu("Space", "mni", lambda: SPACES)),
            resample,
        ]

    def _genotypes(self) -> list[Any]:
        table = self._table

        def groupings() -> dict[str, str]:
            return LD_BLOCKS | self._named(self._flow.findings.ld_files)

        def listed() -> dict[str, Any]:
            return {"value": " ".join(map(self._flow.short, as_list(table.get("restrict", []))))}

        def threshold(key: str, label: str) -> Any:
            return self._fields.bind(
                form.text(label, 150),
                lambda: {"value": cell_text(table.get(key, getattr(Thresholds, key)))},
                lambda typed: form.put(table, key, form.as_number(typed)),
            )

        restrict = form.text("Keep only these genes, SNPs or regions", placeholder="APOE rs7412 19:45400000-45500000")
        self._fields.bind(restrict, listed, lambda text: form.put(table, "restrict", list_items(text)))
        return [
            look.row(
                self._menu("LD blocks", "ld_blocks", groupings, default="gabriel"),
                self._menu("Genome build", "build", lambda: dict(zip(BUILDS, BUILDS, strict=True)), "Detect it"),
            ),
            look.row(restrict),
            look.row(*(threshold(key, label) for key, label in THRESHOLDS.items())),
        ]

    def _columns(self) -> list[Any]:
        table = self._table

        def columns() -> Columns:
            return self._flow.review.columns.get(self._modality.key, Columns())

        def ids() -> dict[str, Any]:
            return form.choices(columns().header, table.get("id", columns().id_column))

        def excluded() -> dict[str, Any]:
            return form.choices(columns().frame, table.get("exclude", []))

        return [
            look.row(
                self._fields.bind(form.select("Its ID column"), ids, partial(form.put, table, "id")),
                self._fields.bind(form.several("Columns to leave out"), excluded, partial(form.put, table, "exclude")),
            )
        ]

    def _menu(
        self,
        label: str,
        key: str,
        options: Callable[[], dict[str, Any]],
        nothing: str | None = None,
        default: Any = None,
    ) -> Any:
        def state() -> dict[str, Any]:
            return form.labelled(options(), self._table.get(key, default), nothing, self._flow.short)

        return self._fields.bind(form.select(label, 170), state, partial(form.put, self._table, key))

    def _named(self, paths: list[Path]) -> dict[str, str]:
        return {self._flow.short(path): path.as_posix() for path in paths}

    def _spacing(self, voxels: int) -> str:
        grids = (offer.grid for offer in self._flow.findings.images if offer.table["images"] == self._table["images"])
        grid = next(grids, None)
        return look.counted(voxels, "voxel") + (f" ({voxels * grid.voxel_size.min():.3g} mm)" if grid else "")

    def _relative(self, pattern: str) -> str:
        return pattern.removeprefix(f"{self._draft.folder.as_posix()}/")

    def _set_pattern(self, text: str) -> None:
        # With .. resolved here, the folder that is checked against the root is the one that is searched.
        self._table["images"] = Path(os.path.normpath(self._draft.folder / text.strip().replace("\\", "/"))).as_posix()
