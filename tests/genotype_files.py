"""Synthetic genotypes with LD, and writers for each format."""

import gzip
import shutil
import subprocess
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from smsma_viz.core.progress import silent
from smsma_viz.modalities.genotypes.genotypes import Genotypes

OTHER_STRAND = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class Panel:
    snps: pd.DataFrame
    """chromosome, position, snp, alt, ref; for a VCF, perhaps filter and info"""
    calls: np.ndarray
    """Copies of alt, SNPs x people; -1 is missing."""
    people: list[str]

    def rows(self, rows):
        return replace(self, snps=self.snps.iloc[rows].reset_index(drop=True), calls=self.calls[rows])

    def columns(self, columns):
        return replace(self, calls=self.calls[:, columns], people=[self.people[i] for i in columns])

    def with_snps(self, **columns):
        return replace(self, snps=self.snps.assign(**columns))

    def recoded(self, where):
        """The other allele counted at these SNPs."""
        calls = np.where(where[:, None] & (self.calls >= 0), 2 - self.calls, self.calls)
        alt, ref = self.snps.alt, self.snps.ref
        return replace(self, calls=calls).with_snps(alt=alt.mask(where, ref), ref=ref.mask(where, alt))

    def restranded(self, where):
        alleles = {name: self.snps[name] for name in ("alt", "ref")}
        return self.with_snps(**{name: a.mask(where, a.str.translate(OTHER_STRAND)) for name, a in alleles.items()})


def simulate(n_people=60, n_snps=300, seed=0, missing=0.005):
    """Three chromosomes. Haplotypes copy a few founders, switching between them now and then."""
    rng = np.random.default_rng(seed)
    founders = rng.random((n_snps, 5)) < rng.uniform(0.15, 0.6, (n_snps, 1))
    segment = np.cumsum(rng.random((n_snps, 2 * n_people)) < rng.choice([0.003, 0.6], (n_snps, 1), p=[0.88, 0.12]), 0)
    copied = np.take_along_axis(rng.integers(5, size=(n_snps + 1, 2 * n_people)), segment, 0)
    haplotypes = np.take_along_axis(founders, copied, 1) ^ (rng.random(copied.shape) < 0.004)
    calls = haplotypes.reshape(n_snps, n_people, 2).sum(axis=2).astype(np.int8)
    calls[rng.random(calls.shape) < missing] = -1
    alleles = rng.permuted(np.tile(list("ACGT"), (n_snps, 1)), axis=1)
    snps = pd.DataFrame(
        {
            "chromosome": np.array(["1", "2", "10"])[np.arange(n_snps) * 3 // n_snps],
            "position": np.cumsum(rng.integers(1, 9000, n_snps)),
            "snp": [f"rs9{row:08}" for row in range(n_snps)],
            "alt": alleles[:, 0],
            "ref": alleles[:, 1],
        }
    )
    return Panel(snps, calls, [f"{person:03}" for person in range(n_people)])


def write_bed(panel, prefix):
    bed, snps = prefix.with_name(f"{prefix.name}.bed"), panel.snps
    to_bed(bed, np.where(panel.calls < 0, -127, panel.calls).astype(np.int8).T.copy(), num_threads=1)
    bim = snps.assign(cm=0)[["chromosome", "snp", "cm", "position", "alt", "ref"]]
    bim.to_csv(bed.with_suffix(".bim"), sep="\t", header=False, index=False)
    bed.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in panel.people), "utf-8")
    return bed


def write_vcf(panel, path, keys="GT", spellings=("0/0", "0/1", "1/1", "./."), header=()):
    """`spellings` are the fields for 0, 1 and 2 copies, and for a missing call."""
    lines = [
        "##fileformat=VCFv4.2",
        *header,
        *(f"##contig=<ID={name}>" for name in panel.snps.chromosome.unique() if f"<ID={name}," not in "".join(header)),
        '##FORMAT=<ID=GP,Number=G,Type=Float,Description="Probabilities">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *panel.people]),
    ]
    for snp, fields in zip(panel.snps.itertuples(), np.array(spellings)[panel.calls], strict=True):
        site = [
            snp.chromosome,
            str(snp.position),
            snp.snp,
            snp.ref,
            snp.alt,
            ".",
            getattr(snp, "filter", "PASS"),
            getattr(snp, "info", "."),
            keys,
        ]
        lines.append("\t".join([*site, *fields]))
    data = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
    return path


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    limits = ["--memory", "700", "--threads", "1"] if program.startswith("plink") else []
    subprocess.run([program, *map(str, arguments), *limits], check=True, capture_output=True)


def reduce(path, **options):
    source = Genotypes(path, **options)
    return source.reduce(source.labels(), silent)


def project(path, space):
    source = Genotypes(path)
    return source.project(source.labels(), space, silent)


def assert_same(ours, expected):
    assert ours.labels == expected.labels
    np.testing.assert_array_equal(ours.values, expected.values)
    for name in ("chromosome", "position", "ld_block", "feature", "sign", "minor_allele", "major_allele", "fill"):
        np.testing.assert_array_equal(getattr(ours.space, name), getattr(expected.space, name))
