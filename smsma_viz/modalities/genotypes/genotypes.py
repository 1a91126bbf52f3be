"""Genotypes as a block of a study."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.memory import available_memory, release_freed_memory
from smsma_viz.core.packed import Packed
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.genotypes.build import SAMPLED_PEOPLE, build_name
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.genotypes.genes import read_gene_table
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace, genes_for
from smsma_viz.modalities.genotypes.ld_blocks import ALONE, gene_blocks, listed_blocks, number_blocks
from smsma_viz.modalities.genotypes.named_snps import NamedSnps
from smsma_viz.modalities.genotypes.qc import FileSurvey, Passed, Thresholds, below, medians, screen
from smsma_viz.modalities.genotypes.reading import aligned_to, require_snps, sparsely_called, survey_of
from smsma_viz.modalities.genotypes.selection import Restriction, list_items, snp_name
from smsma_viz.modalities.genotypes.single_snps import SingleSnps
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.tables.grid import read_text

File = str | PathLike[str]

# For each grouping, the features to expect before a file is read: as a share of its variants, and at most.
GROUPINGS = {"gabriel": (0.4, 1_500_000), "snp": (0.8, 6_000_000), "gene": (0.2, 700_000)}
FEW_FEATURES = (0.1, 20_000)
BYTES_PER_VALUE = 0.5  # as `Packed`
LD_FEATURES = ("aligned", "mean")
LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".list", ".snplist", ".in")


class Genotypes(Source):
    """Genotypes, reduced to mean allele counts within LD blocks.

    Parameters
    ----------
    path : path or list of paths
        A PLINK .bed or .pgen fileset, or a .vcf, .vcf.gz or .bcf file. For one per chromosome, give a list, or write
        ``{chromosome}`` where its name stands.
    ld_blocks : {"gabriel", "snp", "gene"} or path
        Gabriel haplotype blocks, one block per SNP, one per gene, or the blocks of a PLINK .blocks.det file.
    ld_features : {"aligned", "mean"}
        Split each block into features whose SNPs are aligned in sign, and each have an r² of at least 0.5 with theirs;
        or take each block's plain mean count of minor alleles, as the 2017 paper does.
    build : {"GRCh37", "GRCh38", "NCBI36"}, optional
        The genome build of the positions. If not given, well-known SNPs or the file's header may show it.
    genes : path, optional
        A table with the columns gene, chromosome, start and end, to use in place of the one for the build.
    restrict : list of str, or path, optional
        SNP IDs, genes and regions (``"19:45,400,000-45,500,000"``) to keep, or a text file that lists them.
    always_keep : list of str, optional
        SNP IDs to keep however rare, as are those named in `restrict` and the two that define APOE.
    min_subject_call_rate, min_snp_call_rate : float
        Subjects, and then SNPs, with a smaller share of calls are left out.
    min_maf, min_hwe_p : float
        SNPs with a smaller minor allele frequency, or Hardy-Weinberg exact p, are left out.
    autosomes_only : bool
        Leave out X, Y, XY and MT.
    min_imputation_r2 : float
        Sites with a smaller R2, DR2 or INFO in the file are left out.
    passed_filter_only : bool
        Leave out sites that failed the file's FILTER.
    """

    key, space_type = "genotypes", GenotypeSpace
    path_keys: ClassVar = {"ld_blocks": list(GROUPINGS), "genes": [], "restrict": []}
    is_genetic = True

    def __init__(
        self,
        path: File | Sequence[File],
        *,
        ld_blocks: File = "gabriel",
        ld_features: str = "aligned",
        build: str | int | None = None,
        genes: File | None = None,
        restrict: File | Sequence[str] | None = None,
        always_keep: str | Sequence[str] | None = None,
        min_subject_call_rate: float = Thresholds.min_subject_call_rate,
        min_snp_call_rate: float = Thresholds.min_snp_call_rate,
        min_maf: float = Thresholds.min_maf,
        min_hwe_p: float = Thresholds.min_hwe_p,
        autosomes_only: bool = Thresholds.autosomes_only,
        min_imputation_r2: float = Thresholds.min_imputation_r2,
        passed_filter_only: bool = Thresholds.passed_filter_only,
    ) -> None:
        self.paths = [
            _path("genotypes", each) for each in (path if isinstance(path, list | tuple) and path else [path])
        ]
        self.ld_blocks = _grouping(ld_blocks)
        if ld_features not in LD_FEATURES:
            raise InputError(unknown("ld_features", ld_features, LD_FEATURES))
        self.ld_features = ld_features
        self.build = None if build is None else build_name(build)
        self.genes = None if genes is None else _path("genes", genes)
        self.restrict = None if restrict is None else _list_or_file(restrict)
        self.always_keep = None if always_keep is None else _items(always_keep)
        self.thresholds = Thresholds(
            min_subject_call_rate,
            min_snp_call_rate,
            min_maf,
            min_hwe_p,
            autosomes_only,
            min_imputation_r2,
            passed_filter_only,
        )

    def __repr__(self) -> str:
        return f"Genotypes({listing(self.paths, 2)})"

    def keeping(self, forced: object) -> Self:
        """The same genotypes, with the SNP IDs among a model's forced features added to `always_keep`."""
        snps = [each for each in forced if isinstance(each, str)] if isinstance(forced, list | tuple) else []
        source = copy(self)
        source.always_keep = list(dict.fromkeys([*(self.always_keep or []), *snps])) or None
        return source

    def labels(self) -> list[str]:
        return Fileset(self.paths).people()[0]

    def aliases(self) -> list[list[str]]:
        return Fileset(self.paths).people()[1:]

    def files(self) -> list[Path]:
        named = [path for path in (self.ld_blocks, self.genes, self.restrict) if isinstance(path, Path)]
        if absent := [path for path in named if not path.is_file()]:
            hint = ' To name genes or SNPs, write restrict = ["APOE", "rs7412"].' if self.restrict in absent else ""
            raise InputError(f"No file at {listing(absent)}. Check the path.{hint}")
        return Fileset(self.paths).files() + named

    def options(self) -> Record:
        options = {
            "genotypes": self.paths[0] if len(self.paths) == 1 else self.paths,
            "ld_blocks": self.ld_blocks,
            "ld_features": self.ld_features,
            "build": self.build,
            "genes": self.genes,
            "restrict": self.restrict,
            "always_keep": self.always_keep,
        } | asdict(self.thresholds)
        defaults = {"ld_blocks": "gabriel", "ld_features": "aligned"} | asdict(Thresholds())
        return {name: value for name, value in options.items() if value != defaults.get(name)}

    def memory(self, n_subjects: int) -> int:
        """Rough, as QC and LD decide the number of features. `reduce` checks the true figure before it allocates."""
        are_few = self.restrict or (self.ld_blocks, self.ld_features) == ("gene", "mean")
        share, most = FEW_FEATURES if are_few else GROUPINGS.get(str(self.ld_blocks), GROUPINGS["gabriel"])
        features = BYTES_PER_VALUE * n_subjects * min(share * Fileset(self.paths).n_variants(), most)
        return int(2 * features)  # and as much again for the calls that they are made from

    def reduce(self, labels: Sequence[str], progress: Progress) -> Reduced:
        fileset = Fileset(self.paths)
        own_genes = None if self.genes is None else read_gene_table(self.genes)
        restriction = self._restriction(fileset, labels, own_genes, progress)
        named = NamedSnps([*map(snp_name, self.always_keep or []), *(restriction.snps if restriction else [])])

        # Few files have a poor sample, so SNPs are screened at once, and only then again without those samples.
        survey = survey_of(fileset, labels, progress, self.thresholds)
        passed = screen(survey, self.thresholds, restriction, named)
        build, shown_by = survey.build.settle(self.build, fileset.name)
        dropped = self._poorly_called(labels, survey)
        kept = _remaining(labels, dropped, fileset)
        labels = [labels[index] for index in kept]
        if dropped:
            del passed
            passed = screen(fileset.chunks(labels, progress, "Reading them again"), self.thresholds, restriction, named)
        passed = named.readmit(passed, build)
        asked = restriction.counts() if restriction else {}

        if self.ld_blocks == "gene":
            passed, block = _within_genes(passed, genes_for(build, own_genes), fileset, named, build)
        require_snps(passed, fileset)
        if isinstance(self.ld_blocks, Path):
            block = listed_blocks(passed.variants, self.ld_blocks)
        elif self.ld_blocks == "gabriel":
            from smsma_viz.modalities.genotypes.gabriel import gabriel_blocks

            block = gabriel_blocks(passed.variants, passed.calls, progress)
        elif self.ld_blocks == "snp":
            block = np.full(len(passed.variants), ALONE)

        calls, block = passed.calls, number_blocks(block)
        space = GenotypeSpace.of(passed.variants, block, medians(calls), build, own_genes, calls.frequencies())
        counts = passed.counts | asked | {"SNPs kept": len(block), "LD blocks": space.n_features}
        if self.ld_features == "aligned" and space.n_features < len(block):
            from smsma_viz.modalities.genotypes.tagging import LEAST_R2, tagging_features

            feature, sign = tagging_features(calls, block, space.fill)
            space = replace(space, feature=feature, sign=sign)
            counts[f"LD features, which tag every SNP at r2 >= {LEAST_R2:g}"] = space.n_features
        counts["Chromosomes"] = len(np.unique(space.chromosome))  # shows when one chromosome's file is absent
        if shown_by:
            counts[f"Chromosomes placed in {build} by {shown_by}"] = counts["Chromosomes"]
        del passed, block  # to make room for the features
        return Reduced(_features(calls, space), space, labels, dropped, counts, {"call_rate": survey.call_rate[kept]})

    def project(self, labels: Sequence[str], space: GenotypeSpace, progress: Progress) -> Reduced:
        fileset = Fileset(self.paths)
        survey = survey_of(fileset, labels, progress, self.thresholds)
        aligned = aligned_to(survey, space, fileset)
        dropped = sparsely_called(labels, aligned.calls) | self._poorly_called(labels, survey)
        kept = _remaining(labels, dropped, fileset)
        values = _features(aligned.calls, space)
        values = values.of_subjects(np.array(kept)) if dropped else values
        quality = {"call_rate": survey.call_rate[kept]}
        return Reduced(values, space, [labels[index] for index in kept], dropped, aligned.counts, quality)

    def singles(self, labels: Sequence[str], space: GenotypeSpace, progress: Progress) -> SingleSnps:
        return SingleSnps.read(Fileset(self.paths), labels, space, self.thresholds, progress)

    def _restriction(
        self, fileset: Fileset, labels: Sequence[str], own_genes: pd.DataFrame | None, progress: Progress
    ) -> Restriction | None:
        if self.restrict is None:
            return None
        items = list_items(read_text(self.restrict)) if isinstance(self.restrict, Path) else self.restrict
        if not items:
            raise InputError("restrict lists nothing. Name SNPs, genes or regions, or leave it out.")
        build = self.build
        if build is None and Restriction(items, own_genes).needs_build:
            survey = survey_of(fileset, labels[:SAMPLED_PEOPLE], progress)
            for _ in survey:
                pass
            build = survey.build.settle(None, fileset.name)[0]
        return Restriction([*items, *(self.always_keep or [])], genes_for(build, own_genes), build)

    def _poorly_called(self, labels: Sequence[str], survey: FileSurvey) -> dict[str, str]:
        rates, least = zip(labels, survey.call_rate, strict=True), self.thresholds.min_subject_call_rate
        return {label: f"call rate {rate:.4g}, below {least:g}" for label, rate in rates if below(rate, least)}


def _path(option: str, given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise InputError(f"{option} must be a path, not {given!r}.")
    return Path(given).expanduser().absolute()


def _grouping(given: object) -> str | Path:
    if not isinstance(given, str) or Path(given).suffix:
        return _path("ld_blocks", given)
    if given.lower() not in GROUPINGS:
        raise InputError(unknown("ld_blocks", given, GROUPINGS) + " A .blocks.det file is a choice too.")
    return given.lower()


def _list_or_file(given: object) -> list[str] | Path:
    if isinstance(given, PathLike) or (isinstance(given, str) and Path(given).suffix.lower() in LIST_SUFFIXES):
        return _path("restrict", given)
    return _items(given)


def _items(given: object) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return list_items(str(given))
    return [str(item).replace(" ", "") for item in given]


def _remaining(labels: Sequence[str], dropped: dict[str, str], fileset: Fileset) -> list[int]:
    kept = [index for index, label in enumerate(labels) if label not in dropped]
    if not kept:
        reasons = listing((f"{label} ({reason})" for label, reason in dropped.items()), 3)
        raise InputError(
            f"No one in {fileset.name} has enough calls: {reasons}. "
            "Remove the SNPs that were not typed in everyone, or lower min_subject_call_rate."
        )
    return kept


def _within_genes(
    passed: Passed, genes: pd.DataFrame | None, fileset: Fileset, named: NamedSnps, build: str | None
) -> tuple[Passed, np.ndarray]:
    if genes is None:
        raise InputError(
            f"Blocks by gene need gene positions, and {fileset.name} is not known to be in GRCh37 or GRCh38. "
            "Set build, or give a table as genes."
        )
    block = gene_blocks(passed.variants, genes)
    inside = (block != ALONE) | named.by_user(passed.variants, build)
    counts = passed.counts | {"SNPs outside every gene": int(np.count_nonzero(~inside))}
    return Passed(passed.variants[inside], passed.calls[inside], counts), block[inside]


def _features(calls: Calls, space: GenotypeSpace) -> Packed:
    """This changes `calls`, to count the allele that each SNP's feature does."""
    release_freed_memory()
    needed, free = BYTES_PER_VALUE * space.n_features * calls.n_people, available_memory()
    if needed > free:
        raise InputError(
            f"{space.n_features:,} LD features by {calls.n_people:,} subjects need {needed / 1e9:,.1f} GB of memory, "
            f'but {free / 1e9:,.1f} GB is free. Use restrict, ld_blocks = "gene", or a larger machine.'
        )
    calls.count_other_allele(space.sign < 0)
    return calls.block_means(space.feature, np.where(space.sign < 0, 2 - space.fill, space.fill))
