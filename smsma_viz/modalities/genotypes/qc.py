"""Quality control of people and SNPs, one chunk of the file at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from smsma_viz.core.compiled import compiled
from smsma_viz.core.errors import InputError
from smsma_viz.modalities.genotypes.build import BuildEvidence
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.reader import Chunk
from smsma_viz.modalities.genotypes.formats.variants import LAST_AUTOSOME, Variants

PSEUDOAUTOSOMAL = 25
SLACK = 1e-12  # a rate that equals its threshold passes, whichever way it was rounded

VariantFilter = Callable[[Variants], np.ndarray]
"""Marks the variants that are wanted."""


@dataclass(frozen=True)
class Thresholds:
    min_subject_call_rate: float = 0.95
    min_snp_call_rate: float = 0.95
    min_maf: float = 0.05
    min_hwe_p: float = 0.001
    autosomes_only: bool = True
    min_imputation_r2: float = 0.3
    passed_filter_only: bool = True

    def __post_init__(self) -> None:
        faults = []
        for name in ("min_subject_call_rate", "min_snp_call_rate", "min_maf", "min_hwe_p", "min_imputation_r2"):
            value, top = getattr(self, name), 0.5 if name == "min_maf" else 1
            if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= top:
                faults.append(f"{name} must be a number from 0 to {top}, not {value!r}.")
        faults += [
            f"{name} must be true or false, not {value!r}."
            for name in ("autosomes_only", "passed_filter_only")
            if not isinstance(value := getattr(self, name), bool)
        ]
        if faults:
            raise InputError(" ".join(faults))

    def poor_sites(self, variants: Variants) -> dict[str, np.ndarray]:
        """The sites that the file itself marks as unreliable, by reason."""
        return {
            "SNPs that failed the file's FILTER": variants.filtered & self.passed_filter_only,
            f"SNPs with imputation R2 < {self.min_imputation_r2:g}": (
                below(variants.imputation_r2.clip(0), self.min_imputation_r2)
            ),
        }

    @property
    def too_rare(self) -> str:
        return f"SNPs with minor allele frequency < {self.min_maf:g}"


class FileSurvey:
    """Passes chunks on, and notes what the whole file shows, whichever of its SNPs are used."""

    def __init__(self, chunks: Iterable[Chunk], n_people: int, header: Iterable[str], thresholds: Thresholds) -> None:
        self._chunks, self._missing, self._n_snps = chunks, np.zeros(n_people, np.int64), 0
        self.thresholds, self.build = thresholds, BuildEvidence(header)

    def __iter__(self) -> Iterator[Chunk]:
        for variants, copies in self._chunks:
            # Women have no Y, so a call rate that took in every chromosome would count against them.
            rated = variants.placed & (variants.chromosome <= LAST_AUTOSOME) & ~variants.multiallelic
            rated &= ~np.any(list(self.thresholds.poor_sites(variants).values()), axis=0)
            self._missing += (copies[rated & (copies.min(axis=1) < 0)] < 0).sum(axis=0, dtype=np.int32)
            self._n_snps += int(rated.sum())
            self.build.note(variants, copies)
            yield variants, copies

    @property
    def call_rate(self) -> np.ndarray:
        return 1 - self._missing / max(self._n_snps, 1)


@dataclass(frozen=True, eq=False)
class Failed:
    """Watched SNPs that did not pass, with their minor allele counted."""

    variants: Variants
    calls: Calls
    reason: np.ndarray
    only_rare: np.ndarray
    """They vary, and missed nothing but the frequency limit."""


@dataclass(frozen=True, eq=False)
class Passed:
    """The SNPs that pass, in genome order, with their minor allele counted."""

    variants: Variants
    calls: Calls
    counts: dict[str, int]
    failed: Failed | None = None


def screen(
    chunks: Iterable[Chunk],
    thresholds: Thresholds,
    wanted: VariantFilter | None = None,
    watched: VariantFilter | None = None,
) -> Passed:
    """Filter the SNPs. Only those that pass, or are `watched`, are ever held, at two bits a call."""
    counts: Counter[str] = Counter()
    kept_variants, failures = [], []
    kept_bits = bytearray()  # It grows in place, where joining a list would hold everything twice.
    for variants, copies in chunks:
        calls = Calls.pack(copies)
        none, one, two = tally = calls.tally()
        called, counted = none + one + two, one + 2 * two
        minor = np.minimum(counted, 2 * called - counted)
        autosomal = variants.chromosome <= LAST_AUTOSOME
        diploid = autosomal | (variants.chromosome == PSEUDOAUTOSOMAL)
        asked = wanted(variants) if wanted else np.ones(len(variants), bool)
        faults = {
            "SNPs with no chromosome or position": ~variants.placed,
            "SNPs on X, Y or MT": ~autosomal & thresholds.autosomes_only,
            "Multiallelic sites": variants.multiallelic,
            "SNPs not asked for": ~asked,
            **thresholds.poor_sites(variants),
            f"SNPs with call rate < {thresholds.min_snp_call_rate:g}": (
                below(called / calls.n_people, thresholds.min_snp_call_rate) | (called == 0)
            ),
            thresholds.too_rare: (below(minor / np.maximum(2 * called, 1), thresholds.min_maf) | (minor == 0)),
            f"SNPs with Hardy-Weinberg p < {thresholds.min_hwe_p:g}": (
                diploid & (hardy_weinberg_p(tally) < thresholds.min_hwe_p)
            ),
        }
        counts["SNPs read"] += len(variants)
        keep = np.ones(len(variants), bool)
        for reason, faulty in faults.items():
            counts[reason] += int(np.count_nonzero(keep & faulty))
            keep &= ~faulty

        # At a frequency of exactly one half the alphabet decides, so that the file's coding never does.
        swap, tied = counted > called, np.flatnonzero(counted == called)
        swap[tied] = variants.counted[tied] > variants.other[tied]
        calls.count_other_allele(swap)
        minor_allele = np.where(swap, variants.other, variants.counted)
        major_allele = np.where(swap, variants.counted, variants.other)
        variants = replace(variants, counted=minor_allele, other=major_allele)
        kept_variants.append(variants[keep])
        kept_bits += calls.bits[keep].tobytes()
        if watched and len(rows := np.flatnonzero(watched(variants) & asked & ~keep)):
            failures.append((variants[rows], calls.bits[rows], *_why(faults, rows, minor[rows] > 0, thresholds)))

    failed = None
    if failures:
        sites, *arrays = zip(*failures, strict=True)
        bits, reasons, only_rare = map(np.concatenate, arrays)
        failed = Failed(Variants.join(sites), Calls(bits, calls.n_people), reasons, only_rare)
    bits = np.frombuffer(kept_bits, np.uint64).reshape(-1, *calls.bits.shape[1:])
    variants, calls = Variants.join(kept_variants), Calls(bits, calls.n_people)
    del kept_variants, kept_bits, bits
    order = genome_order(variants, calls)
    counts["SNPs listed twice"] = len(variants) - len(order)
    if not np.array_equal(order, np.arange(len(variants))):
        variants, calls = variants[order], calls[order]
    return Passed(variants, calls, {key: n for key, n in counts.items() if n}, failed)


def _why(
    faults: dict[str, np.ndarray], rows: np.ndarray, varies: np.ndarray, thresholds: Thresholds
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first fault other than being rare, and whether it has none."""
    others = {reason: faulty[rows] for reason, faulty in faults.items() if reason != thresholds.too_rare}
    others["SNPs that do not vary"] = ~varies
    reasons = np.select(list(others.values()), list(others), thresholds.too_rare)
    return reasons, reasons == thresholds.too_rare


def below(rate: np.ndarray, threshold: float) -> np.ndarray:
    return rate < threshold - SLACK


def medians(calls: Calls) -> np.ndarray:
    """Each SNP's median number of copies, among the people who are called."""
    none, one, two = calls.tally()
    called = none + one + two
    middles = [(rank >= none).astype(np.float32) + (rank >= none + one) for rank in ((called - 1) // 2, called // 2)]
    return (middles[0] + middles[1]) / 2


def genome_order(variants: Variants, calls: Calls) -> np.ndarray:
    """Rows by chromosome, position and alleles. Of a variant listed twice, the better-called row stays."""
    loci = variants.locus
    order = np.argsort(loci, kind="stable")
    same = np.diff(loci[order]) == 0
    slots = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
    rows = order[slots]
    called = calls[rows].tally().sum(axis=0)
    ranked = sorted(
        ((loci[row], *sorted((variants.counted[row], variants.other[row]))), -n, row)
        for row, n in zip(rows, called, strict=True)
    )
    order[slots] = [row for _, _, row in ranked]
    return np.delete(order, [slots[i] for i in range(1, len(ranked)) if ranked[i][0] == ranked[i - 1][0]])


@compiled()
def hardy_weinberg_p(tally: np.ndarray) -> np.ndarray:
    """The exact test of Wigginton, Cutler and Abecasis (2005), for a 3 x SNPs tally of 0, 1 and 2 copies.

    Given the allele counts, p is the chance of a number of heterozygotes no likelier than the one seen.
    """
    p = np.empty(tally.shape[1])
    for snp in range(len(p)):
        # Chances are relative to that of the tally seen, and are summed outward from it in both directions.
        no_likelier = total = 1.0
        for step in (-2.0, 2.0):
            none, one, two = float(tally[0, snp]), float(tally[1, snp]), float(tally[2, snp])
            chance = 1.0
            while 1e-18 < chance < 1e280:
                if step < 0:
                    chance *= one * (one - 1) / (4 * (none + 1) * (two + 1))
                else:
                    chance *= 4 * none * two / ((one + 1) * (one + 2))
                none, one, two = none - step / 2, one + step, two - step / 2
                total += chance
                if chance <= 1 + 1e-9:
                    no_likelier += chance
        p[snp] = no_likelier / total
    return p
