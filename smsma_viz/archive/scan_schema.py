"""A scan in the .smsma format."""

from typing import Annotated, Self

from numpy import ndarray
from pydantic import model_validator

from smsma_viz.archive.parts import FilePart, require, shape
from smsma_viz.evaluation.scan import records, sample

Numbers = Annotated[ndarray, shape("...")]
Indices = Annotated[ndarray, shape("...", kinds="i")]


class _Columns(FilePart):
    """Its arrays, and those of its effects, are the columns of one table."""

    @model_validator(mode="after")
    def _equally_long(self) -> Self:
        values = [*dict(self).values(), *dict(getattr(self, "effects", {})).values()]
        require(len({len(each) for each in values if isinstance(each, ndarray)}) == 1, "its columns differ in length")
        return self


class EffectsPart(_Columns):
    builds = sample.Effects
    effect: Numbers
    se: Numbers
    r: Numbers
    df: Numbers


class HitsPart(_Columns):
    builds = records.Hits
    locus: Indices
    x: Indices
    y: Indices
    p_corrected: Numbers
    p_feature: Numbers
    effects: EffectsPart


class LinksPart(_Columns):
    builds = records.Links
    log_p: Numbers
    p_corrected: Numbers
    line: float
    loci: HitsPart
    pairs: HitsPart

    @model_validator(mode="after")
    def _among_features(self) -> Self:
        for hits in (self.loci, self.pairs):
            require(((hits.x >= 0) & (hits.x < len(self.log_p))).all(), "there is no such feature")
        return self


class MarginalsPart(_Columns):
    builds = records.Marginals
    effects: EffectsPart
    p_corrected: Numbers
    line: float


class ScanPart(FilePart):
    builds = records.Scanned
    seed: int
    n_subjects: int
    y_blocks: list[str]
    links: dict[str, LinksPart]
    outcomes: dict[str, dict[str, MarginalsPart]]
