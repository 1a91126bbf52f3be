"""Ancestry as the principal components of LD-pruned SNPs (Patterson, Price and Reich 2006)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.variants import Variants
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.modalities.genotypes.ld_pairs import prune

MOST_SNPS = 50_000
PANEL = 2000  # unrelated people, among whom the components are counted
MOST_FOUND = 20
PEOPLE_PER_COMPONENT = 5
REPLICATED = 4  # standard errors
CHUNK_VALUES = 2**23
# The MHC and two inversions, wide enough for every build. Their LD outlasts pruning and makes its own components.
LONG_RANGE_LD = ((6, 25_000_000, 35_000_000), (8, 7_000_000, 13_000_000), (17, 40_000_000, 47_000_000))


@dataclass(frozen=True, eq=False)
class AncestryAxes:
    """What places a person on the components. It holds no value of any one subject."""

    snps: GenotypeSpace
    """One feature a SNP, with its mean as the fill."""
    loadings: np.ndarray
    """SNPs x components, for centred counts of the minor allele."""

    @classmethod
    def learn(
        cls, variants: Variants, calls: Calls, families: np.ndarray, n_components: int | None, progress: Progress
    ) -> Self | None:
        """Axes on which the scores have a standard deviation near 1, from pruned SNPs in genome order.

        `families` holds a code for each person. Without `n_components`, there are as many axes as the genotypes
        show, and None stands for no axis at all.
        """
        mean = _mean(calls)
        unrelated = np.unique(families, return_index=True)[1]
        panel = unrelated[np.linspace(0, len(unrelated) - 1, min(len(unrelated), PANEL)).round().astype(int)]
        halves = _relationships(calls, mean, panel, progress)
        if n_components is None:
            n_components = _count_components(*halves)
        if not n_components:
            return None
        if n_components > (most := min(len(mean), len(panel) - 1)):
            raise InputError(
                f"{len(panel):,} unrelated subjects and {len(mean):,} LD-pruned SNPs give at most {most} ancestry "
                f"components, not {n_components}. Ask for fewer."
            )
        sizes, vectors = _leading(halves[0] + halves[1], n_components)
        if sizes[-1] < 1e-5 * sizes[0]:
            raise InputError(f"These genotypes do not vary in {n_components} directions. Ask for fewer components.")
        scores = np.zeros((calls.n_people, n_components))
        scores[panel] = vectors
        loadings, scores = _power_step(calls, mean, scores)
        if len(panel) < calls.n_people:
            # People who had no part in the axes would lie too near the centre. A family counts as one person.
            loadings, scores = _power_step(calls, mean, scores / np.bincount(families)[families, None])
        loadings /= scores.std(axis=0, ddof=1)
        loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(n_components)])
        snps = GenotypeSpace.of(variants, np.arange(len(mean), dtype=np.int32), mean, frequency=mean / 2)
        return cls(snps, loadings.astype(np.float32))

    def scores(self, calls: Calls) -> np.ndarray:
        """People x components, from calls at `snps`."""
        scores = np.zeros((calls.n_people, self.loadings.shape[1]))
        for part, centred in _centred(calls, self.snps.fill):
            scores += centred.T @ self.loadings[part]
        # Absent SNPs add nothing, which would draw everyone toward the centre.
        return scores / np.maximum(1 - calls.missing_by_person() / len(self.loadings), 1e-9)[:, None]

    def to_record(self) -> Record:
        return {"snps": self.snps.to_record(), "loadings": self.loadings}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        snps, loadings = record.get("snps"), record.get("loadings")
        if isinstance(snps, dict) and isinstance(loadings, np.ndarray) and loadings.dtype == np.float32:
            space = GenotypeSpace.from_record(snps)
            if loadings.ndim == 2 and len(loadings) == len(space.position) and np.isfinite(loadings).all():
                return cls(space, loadings)
        raise InputError("The saved ancestry components are damaged. Fit and save the model again.")


def pruned(variants: Variants, calls: Calls) -> np.ndarray:
    """The rows of SNPs in little LD with those kept before them, thinned evenly to `MOST_SNPS`."""
    usable = np.ones(len(variants), bool)
    for chromosome, start, end in LONG_RANGE_LD:
        usable &= (variants.chromosome != chromosome) | (variants.position < start) | (variants.position > end)
    rows = prune(calls.bits, calls.n_people, variants.locus, np.flatnonzero(usable))
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_SNPS)).round().astype(int)]


def relationship_of(calls: Calls, people: np.ndarray, progress: Progress) -> np.ndarray:
    """The genetic relationship matrix of some people, with about 1 on its diagonal."""
    return np.add(*_relationships(calls, _mean(calls), people, progress)) / len(calls.bits)


def _mean(calls: Calls) -> np.ndarray:
    tally = calls.tally()
    return ((tally[1] + 2 * tally[2]) / tally.sum(axis=0)).astype(np.float32)


def _relationships(calls: Calls, mean: np.ndarray, panel: np.ndarray, progress: Progress) -> list[np.ndarray]:
    """The panel's genetic relationship matrix in each half of the genome."""
    halves, middle = [], len(mean) // 2
    for half in (slice(0, middle), slice(middle, len(mean))):
        relationship = np.zeros((len(panel), len(panel)), np.float32)
        for part, centred in _centred(calls[half], mean[half]):
            progress("Finding ancestry components", half.start + part.start, len(mean))
            chosen = centred[:, panel]
            chosen -= chosen.mean(axis=1, keepdims=True)
            chosen /= np.sqrt(_variance(mean[half][part]))[:, None]
            relationship += chosen.T @ chosen
        halves.append(relationship)
    return halves


def _count_components(one: np.ndarray, other: np.ndarray) -> int:
    """How many leading components of each half of the genome the other half bears out.

    Ancestry shows all along the genome. LD, which fools a test of the eigenvalues, does not.
    """
    most = min(MOST_FOUND, len(one) // PEOPLE_PER_COMPONENT)
    if not most:
        return 0
    noise = (one - other)[np.triu_indices(len(one), 1)].std()  # that of v' G v, for any unit v
    support = (_support(_leading(one, most)[1], other) + _support(_leading(other, most)[1], one)) / 2
    return int(np.cumprod(support > REPLICATED * noise).sum())


def _support(vectors: np.ndarray, relationship: np.ndarray) -> np.ndarray:
    """For each vector, how alike different people are along it, beyond the vectors before it."""
    # People differ in heterozygosity, which both halves show, so what each one shares with themself is taken out.
    products = relationship @ vectors.astype(np.float32)
    among = vectors.T @ products
    support = np.zeros(vectors.shape[1])
    for k, vector in enumerate(vectors.T):
        earlier = vectors[:, :k]
        own = relationship.diagonal() - (earlier * (2 * products[:, :k] - earlier @ among[:k, :k])).sum(axis=1)
        leverage = 1 / len(vector) + (earlier**2).sum(axis=1)
        support[k] = among[k, k] - vector**2 @ (own / np.maximum(1 - leverage, 1e-3))
    return support


def _leading(relationship: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, and their vectors as columns."""
    from scipy.linalg import eigh

    sizes, vectors = eigh(relationship, subset_by_index=[len(relationship) - count, len(relationship) - 1])
    return sizes[::-1], vectors[:, ::-1].astype(float)


def _power_step(calls: Calls, mean: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The loadings that these scores give, and the scores that those give."""
    loadings, renewed = np.zeros((len(mean), scores.shape[1])), np.zeros(scores.shape)
    for part, centred in _centred(calls, mean):
        loadings[part] = centred @ scores.astype(np.float32) / _variance(mean[part])[:, None]
        renewed += centred.T @ loadings[part].astype(np.float32)
    # Without this, every later component would drift toward the first.
    apart = np.linalg.inv(np.linalg.qr(renewed, mode="r"))
    return loadings @ apart, renewed @ apart


def _variance(mean: np.ndarray) -> np.ndarray:
    return mean * (1 - mean / 2)


def _centred(calls: Calls, mean: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    step = max(CHUNK_VALUES // calls.n_people, 1)
    for start in range(0, len(mean), step):
        part = slice(start, start + step)
        copies = calls[part].copies(mean[part])
        copies -= mean[part, None]
        yield part, copies
