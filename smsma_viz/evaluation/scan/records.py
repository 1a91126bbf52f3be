"""What a scan found. Nothing here is one subject's, or rests on a small group."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from smsma_viz.core.records import Record
from smsma_viz.evaluation.scan.sample import Effects

UNPLACED = -1


@dataclass(frozen=True)
class Hits:
    """Pairs of an X and a Y feature, the strongest locus first."""

    locus: np.ndarray
    x: np.ndarray
    y: np.ndarray
    """Among Y's blocks, one after another; `UNPLACED` for a locus that no single feature bears out."""
    p_corrected: np.ndarray
    p_feature: np.ndarray
    """Of the Y feature's own effect, corrected for all of Y's features but for this X feature alone."""
    effects: Effects


@dataclass(frozen=True)
class Links:
    """One X block against the whole of Y. The arrays have an entry per feature, NaN if it was not tested."""

    log_p: np.ndarray
    """-log10 p, allowing for all of Y but for no other X feature."""
    p_corrected: np.ndarray
    line: float
    """The `log_p` at which `p_corrected` is 0.05."""
    loci: Hits
    pairs: Hits


@dataclass(frozen=True)
class Marginals:
    """One block against one target."""

    effects: Effects
    p_corrected: np.ndarray
    line: float
    """The -log10 p of t at which `p_corrected` is 0.05."""


@dataclass(frozen=True)
class Scanned:
    seed: int
    n_subjects: int
    y_blocks: list[str]
    links: dict[str, Links]
    """By X block; empty unless the study has both sides."""
    outcomes: dict[str, dict[str, Marginals]]
    """By target, the one that supervises last, and then by block."""

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The inverse of `dataclasses.asdict`."""

        def with_effects(kind: type, part: Record) -> Any:
            return kind(**part | {"effects": Effects(**part["effects"])})

        links = {
            name: Links(**each | {kind: with_effects(Hits, each[kind]) for kind in ("loci", "pairs")})
            for name, each in record["links"].items()
        }
        outcomes = {
            target: {name: with_effects(Marginals, each) for name, each in blocks.items()}
            for target, blocks in record["outcomes"].items()
        }
        return cls(record["seed"], record["n_subjects"], record["y_blocks"], links, outcomes)
