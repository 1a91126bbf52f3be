"""Where a genotype block's SNPs lie, which genes are near them, and how they group into loci."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.modalities.genotypes.formats.variants import locus
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.views.chart import Grid, number

ALZHEIMER_GENES = ["APOE", "BIN1", "CLU", "ABCA7", "CR1", "PICALM", "MS4A6A", "CD33", "MS4A4E", "CD2AP"]
"""The candidates of the 2017 paper's Figure 3."""
CHROMOSOME_NAMES = {23: "X", 24: "Y", 25: "XY", 26: "MT"}
LOCUS_GAP = 250_000
FARTHEST_GENE = 1_000_000
MOST_LOCI = 500
NO_BUILD = "Gene names need the genome build: set it under Data, in the genotypes' Options."


def candidate_genes(result: Result) -> list[str]:
    return ALZHEIMER_GENES if result.about.candidate_genes is None else result.about.candidate_genes


def chromosome_name(chromosome: int) -> str:
    return CHROMOSOME_NAMES.get(chromosome, str(chromosome))


class Genome:
    """Chromosomes laid end to end on an axis from 0 to 1."""

    def __init__(self, space: GenotypeSpace) -> None:
        self.space = space
        starts = np.flatnonzero(np.r_[True, np.diff(space.chromosome) > 0])
        self.chromosomes = space.chromosome[starts].astype(int)
        first, last = space.position[starts], space.position[np.r_[starts[1:], 0] - 1]
        lengths = (last - first).astype(float)
        gap = max(lengths.sum() * 0.004, 1)
        ends = np.cumsum(lengths + gap)
        self._per_base = 1 / (ends[-1] + gap)
        self._offset = np.full(max(CHROMOSOME_NAMES) + 1, np.nan)
        self._offset[self.chromosomes] = ends - last
        self.spans = np.column_stack([ends - lengths, ends]) * self._per_base
        self.x = self.place(space.chromosome, space.position)

    def place(self, chromosome: np.ndarray, position: np.ndarray) -> np.ndarray:
        return (self._offset[chromosome] + position) * self._per_base

    @cached_property
    def _gene_index(self) -> tuple[np.ndarray, ...]:
        genes = self.space.genes
        assert genes is not None
        starts, ends = (locus(genes["chromosome"].to_numpy(), genes[edge].to_numpy()) for edge in ("start", "end"))
        order = starts.argsort(kind="stable")
        reach = np.maximum.accumulate(ends[order])
        furthest = np.maximum.accumulate(np.where(ends[order] == reach, np.arange(len(order)), 0))
        return genes["gene"].to_numpy(object)[order], starts[order], ends[order], furthest

    def nearest_genes(self, snps: np.ndarray) -> np.ndarray:
        """For SNPs by index; empty where the build is not known, or no gene is near."""
        if self.space.genes is None:
            return np.full(len(snps), "", object)
        names, starts, ends, furthest = self._gene_index
        at = locus(self.space.chromosome[snps], self.space.position[snps])
        after = np.searchsorted(starts, at, "right")
        before = np.maximum(after - 1, 0)
        options = np.array([before, furthest[before], np.minimum(after, len(starts) - 1)])
        distances = np.maximum(np.maximum(starts[options] - at, at - ends[options]), 0)
        nearest = np.take_along_axis(options, distances.argmin(axis=0)[None], axis=0)[0]
        return np.where(distances.min(axis=0) <= FARTHEST_GENE, names[nearest], "")

    @cached_property
    def _genes_by_name(self) -> dict[str, tuple[str, int, int, int]]:
        rows = [] if self.space.genes is None else self.space.genes[["gene", "chromosome", "start", "end"]].to_numpy()
        return {row[0].upper(): tuple(row) for row in rows if row[1] in self.chromosomes}

    def genes_named(self, names: Sequence[str]) -> list[tuple[str, int, int, int]]:
        """Name, chromosome, start and end of those that are known."""
        return [self._genes_by_name[name.upper()] for name in names if name.upper() in self._genes_by_name]

    def name(self, snp: int) -> str:
        (gene,) = self.nearest_genes(np.array([snp]))
        return self.space.snp[snp] + (gene and f", near {gene}")

    def tips(self, snps: np.ndarray, values: np.ndarray) -> list[str]:
        """`values` is by feature."""
        space = self.space
        columns = space.snp[snps], space.chromosome[snps].tolist(), space.position[snps].tolist(), space.ld_block[snps]
        return [
            f"{snp} · {chromosome_name(chromosome)}:{position:,} · LD block {block}"
            f"{gene and ' · near ' + gene} · {value:+.3g}"
            for snp, chromosome, position, block, gene, value in zip(
                *columns, self.nearest_genes(snps), space.by_snp(values, snps).tolist(), strict=True
            )
        ]

    def find(self, text: str) -> int:
        """The index of the SNP with this ID, or of the one nearest the middle of this gene."""
        text = text.strip()
        for _, chromosome, start, end in self.genes_named([text]):
            return int(np.abs(self.x - self.place(np.array(chromosome), np.array((start + end) / 2))).argmin())
        if len(found := np.flatnonzero((self.space.snp == text) | (self.space.snp == text.lower()))):
            return int(found[0])
        if self.space.genes is None:
            raise InputError(f"No SNP is named {text!r}. {NO_BUILD} In study.toml it is `build`.")
        raise InputError(unknown("gene or SNP", text, self._genes_by_name).partition(" The choices")[0])

    def loci(self, values: np.ndarray, candidates: Sequence[str] = (), most: int = MOST_LOCI) -> pd.DataFrame:
        """Selected features that lie close together, strongest first. `values` is by feature."""
        space, sizes = self.space, np.abs(values)
        # Where nearly everything is selected, only the strongest stand apart as loci.
        floor = np.partition(sizes, -4 * most)[-4 * most] if np.count_nonzero(sizes) > 4 * most else 0
        snps = np.flatnonzero(((sizes > 0) & (sizes >= floor))[space.feature])
        gaps = np.diff(locus(space.chromosome[snps], space.position[snps])) > LOCUS_GAP
        parts = sorted(
            np.split(snps, np.flatnonzero(gaps) + 1) if len(snps) else [],
            key=lambda part: -sizes[space.feature[part]].max(),
        )
        known, rows = self.genes_named(candidates), []
        for part in parts[:most]:
            features = space.feature[part]
            strongest = part[features == features[sizes[features].argmax()]]
            lead = strongest[len(strongest) // 2]
            chromosome, (start, end) = int(space.chromosome[lead]), space.position[part[[0, -1]]].tolist()
            inside = [name for name, on, first, last in known if on == chromosome and first <= end and start <= last]
            rows.append(
                (
                    space.snp[lead],
                    chromosome,
                    start,
                    end,
                    len(part),
                    space.by_snp(values, lead),
                    ", ".join(inside),
                    lead,
                )
            )
        table = pd.DataFrame(
            rows, columns=["snp", "chromosome", "start", "end", "n_snps", "weight", "candidate", "lead"]
        )
        table.insert(0, "gene", self.nearest_genes(table["lead"].to_numpy(int)))
        return table


def locus_name(row: pd.Series) -> str:
    return row.candidate or row.gene or row.snp


def locus_grid(loci: pd.DataFrame, quantity: str = "Weight") -> Grid:
    rows = []
    for row in loci.itertuples():
        span = f"{row.start:,}–{row.end:,}" if row.end > row.start else f"{row.start:,}"
        position = f"{chromosome_name(row.chromosome)}:{span}"
        rows.append([row.gene, row.candidate, row.snp, position, f"{row.n_snps:,}", number(row.weight, 3)])
    return Grid(["Nearest gene", "Candidate", "Lead SNP", "Position", "SNPs", quantity], rows)


def changed_loci(before: pd.DataFrame, after: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The names of the loci gained, and of those lost."""

    def only(these: pd.DataFrame, others: pd.DataFrame) -> list[str]:
        chromosome, start, end = (others[name].to_numpy() for name in ("chromosome", "start", "end"))
        return [
            locus_name(row)
            for row in these.itertuples()
            if not (
                (chromosome == row.chromosome) & (start <= row.end + LOCUS_GAP) & (row.start <= end + LOCUS_GAP)
            ).any()
        ]

    return only(after, before), only(before, after)
