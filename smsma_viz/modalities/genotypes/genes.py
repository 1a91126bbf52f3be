"""Gene positions: Ensembl's for two builds, or a user's own."""

import re
from importlib.resources import files
from os import PathLike
from pathlib import Path

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.genotypes.formats.variants import chromosome_code
from smsma_viz.tables.lists import find_column, pick, read_rows

BUILDS = ("GRCh37", "GRCh38")
# As BioMart, the UCSC table browser and people write them, best first, without case or punctuation.
HEADINGS = {
    "gene": ("gene", "genename", "symbol", "genesymbol", "hgncsymbol", "externalgenename", "name2", "name"),
    "chromosome": ("chromosome", "chr", "chrom", "chromosomename", "chromosomescaffoldname", "seqnames"),
    "start": ("start", "genestart", "genestartbp", "startposition", "txstart", "chromstart"),
    "end": ("end", "stop", "geneend", "geneendbp", "endposition", "txend", "chromend"),
}
STARTS_FROM_ZERO = ("txstart", "chromstart")
POSITION = re.compile(r"\d{1,9}|\d{1,3}([,.' ]\d{3}){1,2}")


def gene_table(build: str) -> pd.DataFrame:
    """Protein-coding genes of Ensembl release 100, in genome order.

    Returns
    -------
    DataFrame
        ``gene``, ``chromosome`` (1 to 26, as PLINK numbers them), ``start`` and ``end`` (from 1, inclusive).
        A few names stand at more than one place.
    """
    if build not in BUILDS:
        raise InputError(unknown("genome build", build, BUILDS) + " For another build, give your own gene table.")
    with (files("smsma_viz") / "data" / f"genes_{build}.tsv.gz").open("rb") as stream:
        return pd.read_csv(stream, sep="\t", compression="gzip", keep_default_na=False)


def read_gene_table(path: str | PathLike[str]) -> pd.DataFrame:
    """A user's genes, in the form of `gene_table`. Those with no name or on unplaced contigs are left out.

    The file has the headings gene, chromosome, start and end; or no heading and the order chromosome, start, end,
    gene, as PLINK's gene lists and BED files have.
    """
    path = Path(path)
    rows = read_rows(path)
    for place, (_, cells) in enumerate(rows[:10]):
        headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
        columns = [find_column(headings, names) for names in HEADINGS.values()]
        if min(columns) >= 0:
            rows, from_zero = rows[place + 1 :], headings[columns[2]] in STARTS_FROM_ZERO
            break
    else:
        columns, from_zero = [3, 0, 1, 2], path.suffix.lower() == ".bed"

    genes, faulty = [], []
    for number, cells in rows:
        if cells[0].startswith(("#", "track", "browser")):
            continue
        gene, chromosome, *span = pick(cells, columns)
        ends = [int(re.sub(r"\D", "", text)) for text in span if POSITION.fullmatch(text)]
        if len(ends) < 2 or ends[0] > ends[1]:
            faulty.append(number)
        elif gene and chromosome_code(chromosome):
            genes.append((gene, chromosome_code(chromosome), ends[0] + from_zero, ends[1]))
    if faulty or not genes:
        fault = f"has no start and end, in that order, on line {listing(faulty)}" if faulty else "places no gene"
        raise InputError(f"{path} {fault}. Expected the columns gene, chromosome, start and end, in base pairs.")
    table = pd.DataFrame(genes, columns=list(HEADINGS)).drop_duplicates()
    return table.sort_values(["chromosome", "start", "end", "gene"], ignore_index=True)
