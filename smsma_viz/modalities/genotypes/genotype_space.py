"""The SNPs behind a genotype block's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.records import Record
from smsma_viz.modalities.genotypes.build import BUILDS, LANDMARKS, landmark_locus
from smsma_viz.modalities.genotypes.formats.variants import LAST_CHROMOSOME, Variants, locus
from smsma_viz.modalities.space import Space

NUMBERS = {
    "chromosome": np.int8,
    "position": np.int32,
    "ld_block": np.int32,
    "feature": np.int32,
    "sign": np.int8,
    "fill": np.float32,
}
TEXTS = ("snp", "minor_allele", "major_allele")
GENE_NUMBERS = ("chromosome", "start", "end")
NEWLINE = ord("\n")
FEATURES_KEPT = 25
GENE_FLANKS = (0, 20_000, 250_000)  # base pairs


class Gene(NamedTuple):
    name: str
    chromosome: int
    start: int
    end: int


@dataclass(frozen=True, eq=False, repr=False)
class GenotypeSpace(Space):
    """Arrays with an entry for each kept SNP, in genome order. A feature is the mean allele count of its SNPs.

    Attributes
    ----------
    chromosome : ndarray
        1 to 22, then 23 for X, 24 for Y, 25 for XY and 26 for MT.
    position : ndarray
        In base pairs.
    ld_block : ndarray
        The index of the SNP's LD block.
    feature : ndarray
        The index of the SNP's feature, which is all or part of its LD block.
    sign : ndarray
        1 where that feature counts the SNP's minor allele, and -1 where it counts the major.
    fill : ndarray
        What stands in for a missing call: the median of the subjects that the space was learned from.
    texts : dict
        `snp`, `minor_allele` and `major_allele` as lines of UTF-8, which are decoded on first use.
    build : {"GRCh37", "GRCh38", "NCBI36", None}
    own_genes : DataFrame or None
        The user's gene table.
    frequency : ndarray or None
        Of the minor allele, to two decimals. A saved model may lack it.
    """

    kind, unit, picture = "genotypes", "LD features", "manhattan"
    remedy = "Check the sample, its build and its alleles."
    is_harmonised = False

    chromosome: np.ndarray
    position: np.ndarray
    ld_block: np.ndarray
    feature: np.ndarray
    sign: np.ndarray
    fill: np.ndarray
    texts: dict[str, np.ndarray]
    build: str | None = None
    own_genes: pd.DataFrame | None = None
    frequency: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        variants: Variants,
        ld_block: np.ndarray,
        fill: np.ndarray,
        build: str | None = None,
        own_genes: pd.DataFrame | None = None,
        frequency: np.ndarray | None = None,
    ) -> Self:
        """From variants whose counted allele is the minor one, with each block's plain mean as a feature."""
        texts = dict(zip(TEXTS, map(_encode, (variants.snp, variants.counted, variants.other)), strict=True))
        rounded = None if frequency is None else frequency.round(2).astype(np.float32)
        sites, sign = (variants.chromosome, variants.position), np.ones(len(ld_block), np.int8)
        return cls(*sites, ld_block, ld_block, sign, fill, texts, build, own_genes, rounded)

    @cached_property
    def snp(self) -> np.ndarray:
        """IDs as the file has them, so they can repeat or be ``"."``."""
        return _decode(self.texts["snp"]).astype(np.dtypes.StringDType())  # a quarter of the memory of objects

    @cached_property
    def minor_allele(self) -> np.ndarray:
        return _decode(self.texts["minor_allele"])

    @cached_property
    def major_allele(self) -> np.ndarray:
        return _decode(self.texts["major_allele"])

    @cached_property
    def genes(self) -> pd.DataFrame | None:
        """Columns gene, chromosome, start and end: the user's table, or else the one for the build, if any."""
        return genes_for(self.build, self.own_genes)

    @cached_property
    def _genes_by_name(self) -> dict[str, Gene]:
        rows = [] if self.genes is None else self.genes[["gene", *GENE_NUMBERS]].to_numpy()
        return {row[0].upper(): Gene(*row) for row in rows}

    def gene(self, name: str) -> Gene | None:
        """In any case of letters."""
        return self._genes_by_name.get(name.upper())

    def snps_of(self, gene: Gene) -> np.ndarray:
        """The SNPs within a gene or, for want of any, those within the narrowest flank that has some."""
        snps = np.flatnonzero(self.chromosome == gene.chromosome)
        distances = np.maximum(gene.start - self.position[snps], self.position[snps] - gene.end)
        for flank in GENE_FLANKS:
            if len(near := snps[distances <= flank]):
                return near
        raise InputError(
            f"{gene.name} is on chromosome {gene.chromosome}, at {gene.start / 1e6:.2f} Mb, and no SNP that passed "
            f"quality control lies within {GENE_FLANKS[-1] // 1000} kb of it."
        )

    @cached_property
    def n_features(self) -> int:  # type: ignore[override]
        return int(self.feature.max()) + 1

    def __repr__(self) -> str:
        return f"GenotypeSpace({len(self.position):,} SNPs, {self.n_features:,} LD features, build {self.build})"

    def ld_blocks(self, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """A row for each SNP: chromosome, position, snp, ld_block, feature and sign."""
        names = ("chromosome", "position", "snp", "ld_block", "feature", "sign")
        columns = {name: getattr(self, name)[rows] for name in names}
        return pd.DataFrame(columns | {"snp": columns["snp"].astype(object)})

    def by_snp(self, values: np.ndarray, rows: np.ndarray | slice | int = slice(None)) -> np.ndarray:
        """Values by feature, on the first axis, as they apply to the minor allele of these SNPs."""
        return (values[self.feature[rows]].T * self.sign[rows]).T + 0.0  # or a 0 would be written as -0

    def usual_kept(self, predicts: bool = False) -> int:
        return min(FEATURES_KEPT, self.n_features)

    def in_words(self) -> str:
        snps = f"{len(self.position):,} SNPs that passed quality control"
        blocks = f"{self.ld_block.max() + 1:,} LD blocks, from {snps}"
        if np.array_equal(self.feature, self.ld_block) and (self.sign > 0).all():
            return f"the mean minor-allele counts of {blocks}"
        return f"{self.n_features:,} means of correlated SNPs' allele counts, aligned in sign, within {blocks}"

    def citations(self) -> list[str]:
        return [] if self.genes is None else ["Default gene positions: Ensembl release 100."]

    def describe_briefly(self, weights: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
        return self.describe(weights, columns, np.flatnonzero(np.count_nonzero(weights, axis=1)[self.feature]))

    def describe(
        self, weights: np.ndarray, columns: Sequence[str], rows: np.ndarray | slice = slice(None)
    ) -> pd.DataFrame:
        snps = self.ld_blocks(rows).drop(columns=["feature", "sign"])
        snps = snps.assign(minor_allele=self.minor_allele[rows], major_allele=self.major_allele[rows])
        return pd.concat([snps, pd.DataFrame(self.by_snp(weights, rows), columns=list(columns))], axis=1)

    def find(self, names: Sequence[str]) -> np.ndarray:
        """The feature of each SNP, and all the features of each gene."""
        rows = np.flatnonzero(pd.Index(self.snp.tolist(), dtype=object).isin(names))
        features: dict[str, set[int]] = {name: set() for name in names}
        for row in rows:
            features[self.snp[row]].add(int(self.feature[row]))
        for name in LANDMARKS.keys() & names:
            if self.build and not features[name]:  # imputed files name SNPs by position
                at = locus(self.chromosome, self.position) == landmark_locus(name, self.build)
                features[name].update(self.feature[at].tolist())
        genes = {name: gene for name in names if not features[name] and (gene := self.gene(name))}
        for name, gene in genes.items():
            features[name].update(self.feature[self.snps_of(gene)].tolist())
        if absent := [name for name, found in features.items() if not found]:
            raise InputError(
                f"Not among the genes, or the SNPs that passed quality control: {listing(absent)}. Check the IDs. "
                "List SNPs under "
                "the block's always_keep: rare ones are then kept, and the account says why the others fail."
            )
        if repeated := [name for name, found in features.items() if len(found) > 1 and name not in genes]:
            raise InputError(f"SNPs of several features share the IDs {listing(repeated)}. Name another SNP instead.")
        return np.array([feature for name in names for feature in sorted(features[name])], np.intp)

    def to_record(self) -> Record:
        record: Record = {name: getattr(self, name) for name in NUMBERS} | self.texts
        genes = None
        if self.own_genes is not None:
            genes = {name: self.own_genes[name].to_numpy(np.int64) for name in GENE_NUMBERS}
            genes["gene"] = _encode(self.own_genes["gene"].str.replace("\n", " ").to_numpy(object))
        return record | {"build": self.build, "genes": genes, "frequency": self.frequency}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        n_snps = _size(record, "position")
        record = {"feature": record.get("ld_block"), "sign": np.ones(n_snps, np.int8)} | record  # plain means
        arrays = (_numbers(record, name, kind, n_snps) for name, kind in NUMBERS.items())
        chromosome, position, ld_block, feature, sign, fill = arrays
        _require(n_snps > 0 and 1 <= chromosome.min() <= chromosome.max() <= LAST_CHROMOSOME, "chromosome")
        _require(position.min() > 0 and (np.diff(locus(chromosome, position)) >= 0).all(), "position")
        for name, indices in (("ld_block", ld_block), ("feature", feature)):
            _require(0 <= indices.min() <= indices.max() < n_snps and np.bincount(indices).all(), name)
        _require((np.abs(sign) == 1).all(), "sign")
        _require(((fill >= 0) & (fill <= 2)).all(), "fill")
        build, genes = record.get("build"), record.get("genes")
        _require(build is None or (isinstance(build, str) and build in BUILDS), "build")
        if genes is not None:
            _require(isinstance(genes, dict), "genes")
            n_genes = _size(genes, "start")
            numbers = {name: _numbers(genes, name, np.int64, n_genes) for name in GENE_NUMBERS}
            genes = pd.DataFrame({"gene": _decode(_lines(genes, "gene", n_genes))} | numbers)
        texts = {name: _lines(record, name, n_snps) for name in TEXTS}
        frequency = record.get("frequency")
        if frequency is not None:
            frequency = _numbers(record, "frequency", np.float32, n_snps)
            _require(((frequency >= 0) & (frequency <= 1)).all(), "frequency")
        return cls(chromosome, position, ld_block, feature, sign, fill, texts, build, genes, frequency)


def genes_for(build: str | None, own_genes: pd.DataFrame | None) -> pd.DataFrame | None:
    """The user's genes, or else those that ship for this build."""
    if own_genes is not None or build not in ("GRCh37", "GRCh38"):
        return own_genes
    from smsma_viz.modalities.genotypes.genes import gene_table

    return gene_table(build)


def _encode(texts: np.ndarray) -> np.ndarray:
    return np.frombuffer("\n".join([*texts.tolist(), ""]).encode(), np.uint8)


def _decode(lines: np.ndarray) -> np.ndarray:
    return np.array(lines.tobytes().decode(errors="replace").split("\n")[:-1], object)


def _size(record: Record, name: str) -> int:
    return getattr(record.get(name), "size", 0)


def _numbers(record: Record, name: str, kind: type, length: int) -> np.ndarray:
    values = record.get(name, ())
    _require(isinstance(values, np.ndarray) and values.dtype == kind and values.shape == (length,), name)
    return values


def _lines(record: Record, name: str, count: int) -> np.ndarray:
    lines = _numbers(record, name, np.uint8, _size(record, name))
    _require(np.count_nonzero(lines == NEWLINE) == count, name)
    return lines


def _require(sound: object, name: str) -> None:
    if not sound:
        raise InputError(f"The saved description of the genotypes is damaged, at {name!r}. Fit and save it again.")
