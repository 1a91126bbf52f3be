"""The sample study's genotypes: LD blocks on 22 chromosomes, planted loci, and the faults that QC looks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from smsma_viz.core.progress import Progress
from smsma_viz.simulate.subjects import DISEASE, UNRELATED, Subjects, correlated

# GRCh37, chromosomes 1 to 22.
MEGABASES = (249, 243, 198, 191, 180, 171, 159, 146, 141, 135, 135, 133, 115, 107, 102, 90, 81, 78, 59, 63, 48, 51)
SNP_GAP = 600
"""Base pairs between the SNPs of a block."""
LOCUS_SNPS = 7
MISSING = -127
"""bed-reader's code for a missing call."""


@dataclass(frozen=True)
class Locus:
    """An LD block that follows a hidden factor. `correlation` is that of the liability behind its genotypes."""

    name: str
    factor: str
    chromosome: int
    position: int
    frequency: float
    correlation: float


LOCI = (
    Locus("APOE", DISEASE, 19, 45_411_000, 0.35, 0.86),
    Locus("BIN1", DISEASE, 2, 127_835_000, 0.40, 0.80),
    Locus("CLU", DISEASE, 8, 27_464_000, 0.40, 0.76),
    Locus("unrelated 1", UNRELATED, 5, 104_000_000, 0.40, 0.90),
    Locus("unrelated 2", UNRELATED, 13, 63_000_000, 0.35, 0.85),
)


def write_genotypes(
    path: Path,
    subjects: Subjects,
    n_snps: int,
    rng: np.random.Generator,
    progress: Progress,
    loci: Sequence[Locus] = LOCI,
) -> None:
    """Write a PLINK fileset of about `n_snps` SNPs, of which a little over half remain as features."""
    calls, positions = [], []
    for chromosome, megabases in enumerate(MEGABASES, 1):
        count = round(n_snps * megabases / sum(MEGABASES))
        position, genotypes = _background(count, megabases * 1_000_000, len(subjects.factors), rng)
        for locus in loci:
            if locus.chromosome == chromosome:
                planted = locus.position + SNP_GAP * (np.arange(LOCUS_SNPS) - LOCUS_SNPS // 2)
                clear = np.abs(position - locus.position) > SNP_GAP * LOCUS_SNPS
                position = np.concatenate([position[clear], planted])
                genotypes = np.concatenate([genotypes[clear], _planted(locus, subjects.factors, rng)])
        order = np.argsort(position)
        positions.append(position[order])
        calls.append(genotypes[order])
        progress("Simulating genotypes", chromosome, len(MEGABASES))

    position = np.concatenate(positions)
    pairs = np.array([list("AG"), list("GA"), list("CT"), list("TC"), list("AC"), list("TG")])
    alleles = rng.choice(pairs, len(position))
    properties = {
        "fid": list(subjects.clinical.index),
        "iid": list(subjects.clinical.index),
        "sex": np.where(subjects.clinical["SEX"] == "Male", 1, 2),
        "chromosome": np.repeat(np.arange(1, 23).astype("U2"), [len(part) for part in positions]),
        "sid": [f"sim{number}" for number in range(1, len(position) + 1)],
        "bp_position": position,
        "allele_1": alleles[:, 0],
        "allele_2": alleles[:, 1],
    }
    to_bed(path, np.concatenate(calls).T, properties)


def _background(count: int, length: int, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Positions, and genotypes (SNPs x subjects) that are independent of everything else."""
    sizes = np.where(rng.random(count) < 0.73, 1, 1 + rng.geometric(0.33, count))
    block = np.repeat(np.arange(count), sizes)[:count]
    n_blocks = block[-1] + 1
    position = np.sort(rng.integers(100_000, length - SNP_GAP * count, n_blocks))[block] + SNP_GAP * np.arange(count)

    # A haplotype is one number per block, and carries each allele whose frequency exceeds it: D' is 1 within a block.
    frequency = rng.uniform(0.1, 0.5, n_blocks)[block] * rng.uniform(0.85, 1.15, count)
    fault = rng.random(count)
    rare, poorly_called, no_heterozygotes = fault < 0.015, fault > 0.99, (fault > 0.5) & (fault < 0.503)
    frequency[rare] = 0.015
    haplotypes = rng.integers(256, size=(2, n_blocks, n), dtype=np.uint8)[:, block]
    haplotypes[1, no_heterozygotes] = haplotypes[0, no_heterozygotes]
    genotypes = (haplotypes < (256 * frequency).astype(np.uint8)[:, None]).sum(axis=0, dtype=np.int8)

    genotypes.flat[rng.integers(genotypes.size, size=genotypes.size // 400)] = MISSING
    lost = rng.random((poorly_called.sum(), n)) < 0.15
    genotypes[poorly_called] = np.where(lost, MISSING, genotypes[poorly_called])
    return position, genotypes


def _planted(locus: Locus, factors: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """The locus's genotypes (SNPs x subjects): Hardy-Weinberg proportions, handed out by liability."""
    liability = correlated(factors[locus.factor].to_numpy(), locus.correlation, factors.to_numpy(), rng)
    f = locus.frequency
    carries = liability > np.quantile(liability, [(1 - f) ** 2, 1 - f**2])[:, None]
    haplotypes = np.where(carries, rng.uniform(0, f, carries.shape), rng.uniform(f, 1, carries.shape))
    frequency = f * rng.uniform(0.9, 1.1, LOCUS_SNPS)
    return (haplotypes < frequency[:, None, None]).sum(axis=1, dtype=np.int8)
