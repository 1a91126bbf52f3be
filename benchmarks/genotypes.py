"""Genotype QC, Gabriel blocks and block means, beside PLINK's QC and blocks. Needs plink1.9 and plink2."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Row, fastest
from smsma_viz import Genotypes
from smsma_viz.core.progress import silent
from smsma_viz.modalities.genotypes.formats.bed import HEADER_BYTES
from smsma_viz.simulate.genomes import write_genotypes
from smsma_viz.simulate.sample import SIZES
from smsma_viz.simulate.subjects import draw_subjects

QC_AND_BLOCKS = "--autosome --mind 0.05 --geno 0.05 --maf 0.05 --hwe 0.001 --blocks no-pheno-req"
PAPER = SIZES["paper"]


def rows(folder: Path, plain: float) -> list[Row]:
    bed, copy = folder / "paper" / "cohort.bed", folder / "converted"
    _plink("plink2", "--bfile", bed.with_suffix(""), copy, "--make-pgen --export vcf bgz")
    vcf, pgen = copy.with_suffix(".vcf.gz"), copy.with_suffix(".pgen")
    usual = _reducing(bed)
    plink_bed = _plink("plink1.9", "--bfile", bed.with_suffix(""), folder / "blocks", QC_AND_BLOCKS)
    plink_vcf = _plink("plink1.9", "--vcf", vcf, folder / "blocks", f"--const-fid {QC_AND_BLOCKS}")
    subjects = _tenfold_subjects(folder / "subjects.bed")
    snps = _tenfold_snps(bed, folder / "snps.bed")
    return [
        Row("QC and Gabriel blocks, 550,000 SNPs", usual, plink_bed, "plink1.9", 1),
        Row("QC and Gabriel blocks, from .vcf.gz", _reducing(vcf), plink_vcf, "plink1.9"),
        Row("QC and Gabriel blocks, from .pgen", _reducing(pgen), usual, "from .bed"),
        Row("QC and Gabriel blocks, 1,000 subjects", _reducing(subjects, runs=1), usual, "100 subjects", 12),
        Row("QC and Gabriel blocks, 5,500,000 SNPs", _reducing(snps, runs=1), usual, "550,000 SNPs", 12),
    ]


def _reducing(path: Path, runs: int = 2) -> float:
    source = Genotypes(path)
    return fastest(lambda: source.reduce(source.labels(), silent), runs)


def _plink(program: str, form: str, source: Path, out: Path, options: str) -> float:
    command = [program, form, str(source), "--out", str(out), "--memory", "2000", *options.split()]
    return fastest(lambda: subprocess.run(command, check=True, capture_output=True), 2)


def _tenfold_subjects(bed: Path) -> Path:
    random = np.random.default_rng(1)
    write_genotypes(bed, draw_subjects(10 * PAPER.n_subjects, random), PAPER.n_snps, random, silent)
    return bed


def _tenfold_snps(source: Path, bed: Path) -> Path:
    """Each chromosome holds ten copies of itself at a tenth of the length, so SNPs are ten times as dense."""
    calls = source.read_bytes()
    bed.write_bytes(calls + 9 * calls[HEADER_BYTES:])
    shutil.copyfile(source.with_suffix(".fam"), bed.with_suffix(".fam"))
    columns = ["chromosome", "snp", "cm", "position", "alt", "ref"]
    snps = pd.read_csv(source.with_suffix(".bim"), sep="\t", names=columns)
    length = snps.groupby("chromosome").position.transform("max")
    with bed.with_suffix(".bim").open("w", newline="") as bim:
        for copy in range(10):
            snps.assign(position=(snps.position + copy * length) // 10).to_csv(bim, sep="\t", header=False, index=False)
    return bed
