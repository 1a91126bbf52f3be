"""Where a genotype block's SNPs lie, which genes are near them, and how they group into loci."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.evaluation.scan.tails import LEVEL
from smsma_viz.modalities.genotypes.formats.variants import locus
from smsma_viz.modalities.genotypes.genotype_space import Gene, GenotypeSpace
from smsma_viz.views.chart import EFFECT, EFFECT_HEADER, Grid, effect_cells, number

CHROMOSOME_NAMES = {23: "X", 24: "Y", 25: "XY", 26: "MT"}
LOCUS_GAP = 250_000
FARTHEST_GENE = 1_000_000
MOST_LOCI = 500
NO_BUILD = "Gene names need the genome build: set it under Data, in the genotypes' Options."


def candidate_genes(result: Result) -> list[str]:
    return result.about.candidate_genes or []


def chromosome_name(chromosome: int) -> str:
    return CHROMOSOME_NAMES.get(chromosome, str(chromosome))


class Focus(NamedTuple):
    """A SNP or feature to look at, by its row, and the gene that was searched for, if any."""

    block: str
    row: int
    gene: str = ""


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

    def genes_named(self, names: Sequence[str]) -> list[Gene]:
        """Those that are known, and on the study's chromosomes."""
        return [gene for gene in map(self.space.gene, names) if gene and gene.chromosome in self.chromosomes]

    def name(self, snp: int) -> str:
        (gene,) = self.nearest_genes(np.array([snp]))
        return self.space.snp[snp] + (gene and f", near {gene}")

    def position_text(self, snp: int) -> str:
        return f"{chromosome_name(int(self.space.chromosome[snp]))}:{self.space.position[snp]:,}"

    def tips(self, snps: np.ndarray, figures: Sequence[str]) -> list[str]:
        """Each SNP's names, then its entry in `figures`."""
        space = self.space
        columns = space.snp[snps], space.chromosome[snps].tolist(), space.position[snps].tolist(), space.ld_block[snps]
        return [
            f"{snp} · {chromosome_name(chromosome)}:{position:,} · LD block {block}"
            f"{gene and ' · near ' + gene} · {text}"
            for snp, chromosome, position, block, gene, text in zip(
                *columns, self.nearest_genes(snps), figures, strict=True
            )
        ]

    def value_tips(self, snps: np.ndarray, values: np.ndarray) -> list[str]:
        """`values` is by feature."""
        return self.tips(snps, [f"{value:+.3g}" for value in self.space.by_snp(values, snps).tolist()])

    def find(self, text: str, strength: np.ndarray) -> tuple[int, str]:
        """The index of the SNP with this ID; or of a gene's SNP of most `strength`, with that gene's name."""
        space, text = self.space, text.strip()
        if gene := space.gene(text):
            snps = space.snps_of(gene)
            return int(snps[np.nan_to_num(strength[snps]).argmax()]), gene.name
        if len(found := np.flatnonzero((space.snp == text) | (space.snp == text.lower()))):
            return int(found[0]), ""
        if space.genes is None:
            raise InputError(f"No SNP is named {text!r}. {NO_BUILD} In study.toml it is `build`.")
        raise InputError(unknown("gene or SNP", text, space.genes["gene"].tolist()).partition(" The choices")[0])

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
        words = [row.gene, row.candidate, row.snp, position, getattr(row, "passes_for", "")]
        rows.append([*words, f"{row.n_snps:,}", number(row.weight, 3), *effect_cells(row)])
    header = ["Nearest gene", "Candidate", "Lead SNP", "Position", "Passes for", "SNPs", quantity, *EFFECT_HEADER]
    return Grid(header, rows).without_blanks()


def with_scan(genome: Genome, loci: pd.DataFrame, hits: pd.DataFrame, p_corrected: np.ndarray) -> pd.DataFrame:
    """Each locus with the least p of its own SNPs; if one of them passes, with the nearest of the scan's `hits`."""
    places = locus(genome.space.chromosome, genome.space.position)
    of_hits, figures, rows = places[hits["row"].to_numpy(int)], hits[["row", "against", *EFFECT]].to_numpy(), []
    starts, ends = (locus(loci["chromosome"].to_numpy(), loci[edge].to_numpy()) for edge in ("start", "end"))
    for start, end in zip(starts, ends, strict=True):
        own = np.fmin.reduce(p_corrected[places.searchsorted(start) : places.searchsorted(end, "right")])
        distances = np.maximum(np.maximum(start - of_hits, of_hits - end), 0)
        if len(hits) and distances.min() <= (LOCUS_GAP if own <= LEVEL else 0):
            snp, *found = figures[distances.argmin()]
            rows.append((genome.space.snp[snp], *found))
        else:
            rows.append(("", "", np.nan, np.nan, np.nan, own))
    return loci.join(pd.DataFrame(rows, columns=["scan_snp", "passes_for", *EFFECT]))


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
