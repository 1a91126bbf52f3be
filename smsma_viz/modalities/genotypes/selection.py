"""Restriction to named SNPs, genes and regions."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.genotypes.build import LANDMARKS, landmark_locus
from smsma_viz.modalities.genotypes.formats.variants import LAST_POSITION, Variants, chromosome_code, locus

REGION = re.compile(r"(?P<chromosome>\w+?)(?::(?P<start>\d[\d,]{0,14})(?:[-–](?P<end>\d[\d,]{0,14}))?)?")
SNP_ID = re.compile(r"rs\d+|\w+:\d+[:_].+", re.IGNORECASE)
MOST_NAMED = 1_000  # a longer list is a panel, such as HapMap's, and not SNPs chosen one by one
HEADINGS = {"snp", "snps", "rsid", "id", "gene", "genes", "region", "regions"}


def list_items(text: str) -> list[str]:
    """The entries of a list that is typed or saved, but for comments and a heading. A number keeps its commas."""
    items = re.findall(r"(?:(?<=\d),(?=\d{3}(?!\d))|[^\s,;\"'])+", re.sub("#.*", "", text))
    return items[1:] if items and items[0].lower() in HEADINGS else items


class Restriction:
    """Marks the variants that any of `items` names, and remembers which items it has met.

    An item is a SNP ID, a gene, a chromosome, a position (``19:45411941``) or a region (``chr19:1,000-2,000``).
    """

    def __init__(self, items: Sequence[str], genes: pd.DataFrame | None, build: str | None = None) -> None:
        spans = {item: _region(item) for item in items}
        regions = [span for span in spans.values() if span]
        self._names = set(map(snp_name, items))
        self._unmet = {item for item, span in spans.items() if not span and not SNP_ID.fullmatch(item)}
        self._has_genes = genes is not None
        if genes is not None:
            symbols = genes["gene"].str.upper()
            chosen = genes[symbols.isin([item.upper() for item in self._unmet])]
            regions += chosen[["chromosome", "start", "end"]].itertuples(index=False, name=None)
            known = set(symbols)
            self._unmet = {item for item in self._unmet if item.upper() not in known}
        self._absent_ids = {name for name in self._names if SNP_ID.fullmatch(name)}
        self._landmarks = {landmark_locus(snp, build): snp for snp in self._names & LANDMARKS.keys() if build}
        chromosome, start, end = np.array(regions, np.int64).reshape(-1, 3).T
        self._starts, self._ends = np.sort(locus(chromosome, start)), np.sort(locus(chromosome, end))

    @property
    def needs_build(self) -> bool:
        """Whether an item may be a gene, or is a well-known SNP, which a file without IDs shows by position."""
        return bool((self._unmet and not self._has_genes) or self._names & LANDMARKS.keys())

    @property
    def snps(self) -> set[str]:
        """The items that may name one SNP, unless they are too many to have been chosen one by one."""
        return self._names if len(self._names) <= MOST_NAMED else set()

    def __call__(self, variants: Variants) -> np.ndarray:
        named = np.fromiter(map(self._names.__contains__, variants.snp), bool, len(variants))
        self._unmet.difference_update(variants.snp[named])
        self._absent_ids.difference_update(variants.snp[named])
        loci = variants.locus
        well_known = np.isin(loci, list(self._landmarks))
        self._absent_ids.difference_update(self._landmarks[at] for at in loci[well_known].tolist())
        return named | well_known | (self._starts.searchsorted(loci, "right") > self._ends.searchsorted(loci))

    def counts(self) -> dict[str, int]:
        """Once every variant has been seen. No array has every SNP, so those are counted; other names are refused."""
        if self._unmet:
            remedy = "Check the spelling." if self._has_genes else "To name genes, set build, or give a table as genes."
            raise InputError(f"restrict: no SNP, gene or region is called {listing(sorted(self._unmet))}. {remedy}")
        absent = sorted(self._absent_ids)
        return {f"SNPs asked for but not in the file: {listing(absent)}": len(absent)} if absent else {}


def snp_name(item: str) -> str:
    return re.sub(r"(?i)^rs(?=\d+$)", "rs", item)


def single_locus(item: str) -> int | None:
    """Of an item such as ``19:45411941``."""
    match _region(item):
        case (chromosome, start, end) if start == end:
            return int(locus(np.array(chromosome), np.array(start)))
    return None


def _region(item: str) -> tuple[int, int, int] | None:
    match = REGION.fullmatch(item)
    if not match or not (chromosome := chromosome_code(match["chromosome"])):
        return None
    if not match["start"]:
        return chromosome, 0, LAST_POSITION
    start, end = sorted(int(text.replace(",", "")) for text in (match["start"], match["end"] or match["start"]))
    return chromosome, min(start, LAST_POSITION), min(end, LAST_POSITION)
