"""SNPs that matter one by one: those that the user names, and the two that define APOE."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from smsma_viz.core.errors import listing
from smsma_viz.modalities.genotypes.build import BUILDS, LANDMARKS, landmark_locus
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.variants import Variants
from smsma_viz.modalities.genotypes.qc import Passed, genome_order
from smsma_viz.modalities.genotypes.selection import single_locus

APOE = ("rs429358", "rs7412")
MOST_LISTED = 50


class NamedSnps:
    """Marks the variants that may be among `names`: IDs or positions. A well-known SNP is known by position too."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_user = set(names)
        self._names = self._by_user.union(APOE)
        self._loci = [at for build in BUILDS for at in self._by_locus(build)]

    def __call__(self, variants: Variants) -> np.ndarray:
        by_id = np.fromiter(map(self._names.__contains__, variants.snp), bool, len(variants))
        return by_id | np.isin(variants.locus, self._loci)

    def by_user(self, variants: Variants, build: str | None) -> np.ndarray:
        """Marks the variants that the user named exactly, now that the build is known."""
        marked = self(variants)
        marked[marked] = [name in self._by_user for name in self._names_of(variants[marked], build)]
        return marked

    def readmit(self, passed: Passed, build: str | None) -> Passed:
        """Take back those that were only too rare, and name in the counts each one that failed."""
        if (failed := passed.failed) is None:
            return passed
        names = self._names_of(failed.variants, build)
        settled = {None, *self._names_of(passed.variants[self(passed.variants)], build)}
        fates, back = defaultdict(list), []
        for row in np.argsort(~failed.only_rare, kind="stable"):  # a SNP can have several rows; the best one speaks
            if names[row] in settled:
                continue
            settled.add(names[row])
            fate = "and so left out"
            if failed.only_rare[row]:
                fate = "but kept by name"
                back.append(row)
            fates[f"{failed.reason[row]}, {fate}"].append(names[row])
        counts = passed.counts | {f"{fate}: {listing(snps, MOST_LISTED)}": len(snps) for fate, snps in fates.items()}
        if not back:
            return replace(passed, counts=counts)
        variants = Variants.join([passed.variants, failed.variants[np.array(back)]])
        calls = Calls(np.concatenate([passed.calls.bits, failed.calls.bits[back]]), passed.calls.n_people)
        order = genome_order(variants, calls)
        return Passed(variants[order], calls[order], counts)

    def _names_of(self, variants: Variants, build: str | None) -> list[str | None]:
        by_locus, rows = self._by_locus(build), zip(variants.snp, variants.locus.tolist(), strict=True)
        return [snp if snp in self._names else by_locus.get(at) for snp, at in rows]

    def _by_locus(self, build: str | None) -> dict[int, str]:
        loci = {at: name for name in self._names if (at := single_locus(name))}
        return loci | {landmark_locus(snp, build): snp for snp in self._names & LANDMARKS.keys() if build}
