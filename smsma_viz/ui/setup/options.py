"""Each kind of modality's folded options, and the line that sums them up."""

import os
from pathlib import Path
from typing import Any

from smsma_viz.discovery.draft import Columns, Draft, Modality
from smsma_viz.discovery.image_sets import WIDEST_SPACING
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.modalities.genotypes.qc import Thresholds
from smsma_viz.modalities.genotypes.selection import list_items
from smsma_viz.tables.grid import cell_text
from smsma_viz.ui import kit
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.form import Form, as_number
from smsma_viz.ui.setup.inspection import counted

LD_BLOCKS = {"Haplotype blocks (Gabriel)": "gabriel", "One block per gene": "gene", "One block per SNP": "snp"}
BUILDS = ["GRCh37", "GRCh38", "NCBI36"]
THRESHOLDS = {
    "min_maf": "Min. allele frequency",
    "min_snp_call_rate": "Min. SNP call rate",
    "min_subject_call_rate": "Min. subject call rate",
    "min_hwe_p": "Min. Hardy-Weinberg p",
}
REFERENCES = {"Nothing": False, "Global mean": "global"}
SPACES = {"MNI": True, "Not MNI": False}
SPACINGS = [1, 2, 3, 4, 5, 6, 8, 12, 0]
HINTS = {
    "images": "{subject} stands for the ID, and * for any text.",
    "restrict": "Such as: APOE rs7412 19:45400000-45500000",
}


class ModalityOptions(Form):
    def __init__(self, flow: Flow, draft: Draft, modality: Modality) -> None:
        super().__init__(flow, lambda: modality.table, hints=HINTS)
        self._draft, self._modality = draft, modality
        makers = {"images": self._images, "genotypes": self._genotypes, "table": self._columns}
        self.fold = kit.Fold("Options", *makers.get(modality.kind, list)())
        self.layout = self.fold.body
        self.fold.set(self.table.get("images", "").endswith("/"))

    def summary(self) -> str:
        table, short = self.table, self.state.short
        if self._modality.kind == "images":
            spacing, reference = table.get("spacing", WIDEST_SPACING), table.get("normalise")
            named = {None: "", False: "not normalised", "global": "divided by the global mean"}
            phrases = [
                f"Mask: {short(table['mask'])}" if "mask" in table else "Automatic mask",
                f"knots {self._spacing(spacing)} apart" if spacing else "a feature per voxel",
                named.get(reference, f"divided by {short(reference)}"),
            ]
        elif self._modality.kind == "genotypes":
            blocks = table.get("ld_blocks", "gabriel")
            label = next((label for label, word in LD_BLOCKS.items() if word == blocks), f"Blocks of {short(blocks)}")
            phrases = [label, table.get("build", ""), "some SNPs only" if "restrict" in table else ""]
        else:
            phrases = ["A feature per column"]
        return " · ".join(filter(None, phrases))

    def _images(self) -> list[Any]:
        table = self.table

        def regions() -> dict[str, str]:
            return self._named(self.state.findings.regions)

        def spacings() -> dict[str, int]:
            return {self._spacing(each) if each else "None: a feature per voxel": each for each in SPACINGS}

        def references() -> dict[str, Any]:
            return REFERENCES | {f"Mean in {label}": path for label, path in regions().items()}

        pattern = self.text("File pattern", "images", self._absolute, width=400, value=self._relative)
        resample = kit.switch("Resample images that lie on another grid")
        return [
            kit.row(
                self.menu("Mask", "mask", regions, "Automatic"),
                self.menu("Knot spacing", "spacing", spacings, value=lambda: table.get("spacing", WIDEST_SPACING)),
                self.menu("Divide each image by", "normalise", references, "Judge from the images"),
            ),
            kit.row(pattern, self.menu("Space", "mni", lambda: SPACES, "Judge from the grid")),
            self.edits(
                resample, lambda on: self.put("resample", on or None), value=lambda: table.get("resample", False)
            ),
        ]

    def _genotypes(self) -> list[Any]:
        table = self.table

        def groupings() -> dict[str, str]:
            return LD_BLOCKS | self._named(self.state.findings.ld_files)

        def listed() -> str:
            return " ".join(map(self.state.short, as_list(table.get("restrict", []))))

        def threshold(key: str, label: str) -> Any:
            usual = getattr(Thresholds, key)
            return self.text(label, key, as_number, width=150, value=lambda: cell_text(table.get(key, usual)))

        blocks = self.menu("LD blocks", "ld_blocks", groupings, value=lambda: table.get("ld_blocks", "gabriel"))
        return [
            kit.row(blocks, self.menu("Genome build", "build", lambda: BUILDS, "Detect it")),
            kit.row(self.text("Keep only these genes, SNPs or regions", "restrict", list_items, value=listed)),
            kit.row(*map(threshold, THRESHOLDS, THRESHOLDS.values())),
        ]

    def _columns(self) -> list[Any]:
        def found() -> Columns:
            return self.state.review.columns.get(self._modality.key, Columns())

        def id_column() -> str:
            return self.table.get("id", found().id_column) or ""

        ids = self.menu("Its ID column", "id", lambda: found().header, value=id_column)
        return [kit.row(ids, self.several("Columns to leave out", "exclude", lambda: list(found().frame)))]

    def _named(self, paths: list[Path]) -> dict[str, str]:
        return {self.state.short(path): path.as_posix() for path in paths}

    def _spacing(self, voxels: int) -> str:
        grids = (offer.grid for offer in self.state.findings.images if offer.table["images"] == self.table["images"])
        grid = next(grids, None)
        return counted(voxels, "voxel") + (f" ({voxels * grid.voxel_size.min():.3g} mm)" if grid else "")

    def _relative(self) -> str:
        return self.table["images"].removeprefix(f"{self._draft.folder.as_posix()}/")

    def _absolute(self, pattern: str) -> str:
        # With .. resolved here, the folder that is checked against the root is the one that is searched.
        return Path(os.path.normpath(self._draft.folder / pattern.strip().replace("\\", "/"))).as_posix()
