"""Ways to group SNPs, which come in genome order, into LD blocks.

Each gives a label for every SNP, equal within a block, and `ALONE` for a SNP outside every block.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.genotypes.formats.plink_text import read_blocks
from smsma_viz.modalities.genotypes.formats.variants import Variants, locus

ALONE = -1


def number_blocks(labels: np.ndarray) -> np.ndarray:
    """Indices, in the order of each block's first SNP. A SNP outside every block is a block of one."""
    return pd.factorize(np.where(labels == ALONE, -1 - np.arange(len(labels)), labels))[0].astype(np.int32)


def listed_blocks(variants: Variants, path: Path) -> np.ndarray:
    """A SNP belongs to the block that names it and spans its position, as IDs alone can repeat."""
    blocks, loci, names = read_blocks(path), variants.locus, variants.snp.tolist()
    labels = [ALONE] * len(names)
    spans = zip(loci.searchsorted(blocks.start).tolist(), loci.searchsorted(blocks.end, "right").tolist(), strict=True)
    named: set[str] = set()
    for block, (start, stop) in enumerate(spans):
        members = set(blocks.snps[block].split("|"))
        named |= members
        for row in range(start, stop):
            if names[row] in members:
                labels[row] = block
    placed = len(labels) - labels.count(ALONE)
    elsewhere = sum(label == ALONE and name != "." and name in named for label, name in zip(labels, names, strict=True))
    if elsewhere > placed or (not placed and any(loci.searchsorted(blocks.end) > loci.searchsorted(blocks.start) + 1)):
        raise InputError(
            f"{path} does not fit these genotypes: {placed:,} of their SNPs are in its blocks, and it has "
            f"{elsewhere:,} at other positions. Make it from the same SNP IDs and genome build, or leave out ld_blocks."
        )
    return np.array(labels)


def gene_blocks(variants: Variants, genes: pd.DataFrame) -> np.ndarray:
    """Where genes overlap, a SNP belongs to the shortest."""
    loci, labels = variants.locus, np.full(len(variants), ALONE)
    starts = loci.searchsorted(locus(genes["chromosome"], genes["start"]))
    stops = loci.searchsorted(locus(genes["chromosome"], genes["end"]), "right")
    for gene in np.lexsort((genes["start"], genes["start"].astype(int) - genes["end"])):
        labels[starts[gene] : stops[gene]] = gene
    return labels
