"""Which loci and regions are real."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.analysis import scan_tables
from smsma_viz.analysis.held_out import check_count
from smsma_viz.analysis.live import OnDemand
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.scan_data import ScanData
from smsma_viz.core.errors import InputError, counted, unknown
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.evaluation.scan.records import Links, Marginals, Scanned
from smsma_viz.evaluation.scan.run import target_samples
from smsma_viz.evaluation.scan.tails import LEVEL
from smsma_viz.modalities.space import Space
from smsma_viz.study.study import Study
from smsma_viz.targets.target import AGAINST

Feature = str | int
"""A SNP's ID or a column's name; or the number of its row in `Scan.links` or `Scan.outcome`."""


def scan(study: Study | Result, seed: int = 0, progress: Progress | None = None) -> "Scan":
    """Test every SNP or X column against the whole of Y, and every feature against the outcome and the diagnosis.

    The p-values are family-wise corrected across all blocks, and allow for covariates, ancestry, sites and relatives.
    No model setting matters, but a test set is left out. The scan is kept, so a second call is free.

    Parameters
    ----------
    study : Study or Result
        A result keeps the scan among its findings, which `save` writes. A loaded one gives the scan that it holds.
    seed : int
        Of the shuffles.
    progress : callable, optional
        Told of each step; by default, bars on standard error.
    """
    check_count("seed", seed, 0)
    if not isinstance(study, Study | Result):
        raise InputError(f"Expected a Study or a Result, not {type(study).__name__}.")
    with reporting(progress) as report:
        if isinstance(study, Study):
            study.cohort(report)
            data = ScanData(study, study.model.get("test_size") or 0.0)
            return Scan(data.scanned(int(seed), report), data.workspace.spaces, data)
        if study.origin or not (study.findings.scan and study.findings.scan.seed == seed):
            live = study.live("A scan")
            study.ledger.show(scan=ScanData(live.study, live.test_size).scanned(int(seed), report))
    found = scan_of(study)
    assert found is not None
    return found


def give_scan(result: Result, progress: Progress | None = None) -> None:
    """For a picture: add the usual scan to the result's findings, unless it has one, or its study allows none."""
    if (live := result.origin) and not result.findings.scan:
        with suppress(InputError), reporting(progress) as report:
            result.ledger.offer("scan", ScanData(live.study, live.test_size).scanned(0, report))


def with_quick_scan(result: Result) -> Result:
    """For a picture that shows no test of a SNP, nor of X against Y: the result, or a copy with the rest of a scan."""
    if (live := result.origin) and not result.findings.scan:
        result = result.unexamined()
        with suppress(InputError), reporting(None) as report:
            result.ledger.show(scan=ScanData(live.study, live.test_size).quick_part(report))
    return result


def scan_of(result: Result) -> "Scan | None":
    """The scan among a result's findings, if any. Nothing is computed."""
    live, found = result.origin, result.findings.scan
    data = None if live is None else ScanData(live.study, live.test_size)
    return None if found is None else Scan(found, result.spaces, data)


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """What `scan` returns. Effects are ordinary least-squares slopes, in the data's units, with 95% intervals."""

    found: Scanned
    spaces: dict[str, Space]
    data: ScanData | None
    """None if this came from a file."""

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each Y feature or peak that a locus moves, the locus's lead X feature for it."""
        return scan_tables.hit_table(self.found, self._described, "pairs")

    @cached_property
    def loci(self) -> pd.DataFrame:
        """A row per locus that passes, with the Y feature that its lead moves most, if any one bears it out."""
        return scan_tables.hit_table(self.found, self._described, "loci")

    def links(self, block: str) -> pd.DataFrame:
        """A row per SNP or column of an X block: its ``p`` against the whole of Y, and ``p_corrected``."""
        found = self.links_of(block)
        return self._described[block].assign(p=10 ** -found.log_p.astype(float), p_corrected=found.p_corrected)

    def outcome(self, block: str, target: str | None = None) -> pd.DataFrame:
        """A row per SNP, knot or column, against the outcome. `target`: ``"diagnosis"``, ``"AD against CN"``."""
        found = self.marginals_of(block, target)
        columns = scan_tables.effect_columns(found.effects)
        return self._described[block].assign(**columns, p_corrected=found.p_corrected)

    def effects(self, block: str, snp: Feature, x_block: str | None = None) -> pd.DataFrame:
        """One SNP's or X column's effect on each feature of a block. Its p is not corrected."""
        data = self._live()
        effects = data.against(self._known(block), data.x_row(*self.locate(snp, x_block)), is_cause=True)
        return self._described[block].assign(**scan_tables.effect_columns(effects))

    def brain_map(
        self, block: str, snp: Feature | None = None, target: str | None = None, x_block: str | None = None
    ) -> Any:
        """The t map of the outcome, or of one SNP or X column, in the form of `Result.brain_map`'s loadings."""
        space = self.spaces[self._known(block, "brain")]
        t = self.marginals_of(block, target).effects.t if snp is None else self.effects(block, snp, x_block)["t"]
        return space.brain_map(np.nan_to_num(np.asarray(t)), True)

    def passing(self, block: str, target: str | None = None) -> np.ndarray:
        """For each row of `outcome`, whether it passes."""
        return self.marginals_of(block, target).p_corrected <= LEVEL

    def by_genotype(self, snp: Feature, block: str, feature: Feature, x_block: str | None = None) -> pd.DataFrame:
        """One feature's adjusted mean and its interval by copies of the minor allele. Groups under five are merged."""
        data, (x_block, row) = self._live(), self.locate(snp, x_block)
        if data.block(x_block).position is None:
            raise InputError(f"{snp} is not a SNP, so it has no genotypes.")
        values = data.x_row(*self.locate(feature, block))
        return scan_tables.genotype_table(data.x_row(x_block, row)[0], values, data.sample)

    def summary_statistics(
        self, x_block: str, block: str | None = None, feature: Feature | None = None
    ) -> pd.DataFrame:
        """Each SNP's or X column's effect on one feature of a block; or, with `feature` alone, on that target."""
        data = self._live()
        if block is None:
            comparison = target_samples(data.problem)[self._target(None if feature is None else str(feature))]
            values, sample = comparison.values, comparison.sample
        else:
            values, sample = data.x_row(*self.locate(feature or 0, block)), data.sample
        effects = data.against(self._known(x_block), values, False, sample)
        n = effects.df + len(sample.nuisance) + 1
        return self._described[x_block].assign(**scan_tables.effect_columns(effects), n=n)

    def gwas(self, x_block: str, block: str | None = None, feature: Feature | None = None) -> pd.DataFrame:
        """`summary_statistics` of the tested SNPs, in the columns that LocusZoom and FUMA recognise."""
        if self.spaces[self._known(x_block)].picture != "manhattan":
            raise InputError(f"{x_block} is not a block of SNPs.")
        return scan_tables.for_upload(self.summary_statistics(x_block, block, feature))

    def qq(self, block: str) -> pd.DataFrame:
        """``expected`` and ``observed`` -log10 p of `links`, with a 95% band; thinned where points would overlap."""
        return scan_tables.qq_table(self.links_of(block).log_p)

    def inflation(self, block: str) -> float:
        """The genomic inflation factor of `links`. It is near 1 unless confounding is left, or most SNPs matter."""
        return scan_tables.inflation(self.links_of(block).log_p)

    def links_of(self, block: str) -> Links:
        """`links` as bare arrays, with the corrected line."""
        if block not in self.found.links:
            raise InputError(unknown("X block that was scanned against Y", block, self.found.links))
        return self.found.links[block]

    def marginals_of(self, block: str, target: str | None = None) -> Marginals:
        """`outcome` as bare arrays."""
        return self.found.outcomes[self._target(target)][self._known(block)]

    def locate(self, feature: Feature, block: str | None = None) -> tuple[str, int]:
        """The block and the row of a SNP or column. Without `block`, it is looked for among X's."""
        blocks = [self._known(block)] if block else [name for name in self.spaces if name not in self.found.y_blocks]
        if isinstance(feature, str):
            places = [(name, row) for name in blocks for row in scan_tables.rows_named(self._described[name], feature)]
        else:
            places = [(name, int(feature)) for name in blocks if feature in range(len(self._described[name]))]
        if not places:
            raise InputError(f"{feature!r} is not among the SNPs or features of {', '.join(blocks) or 'X'}.")
        if places[1:]:
            raise InputError(f"{feature!r} stands for {len(places)} features. Give the row's number, and its block.")
        return places[0]

    def sentences(self) -> Iterator[str]:
        """How many pass."""
        for name, links in self.found.links.items():
            is_genetic = self.spaces[name].picture == "manhattan"
            passing = counted(len(links.loci.x), *(("locus", "loci") if is_genetic else ("feature",)))
            inflation = f" (inflation factor {self.inflation(name):.2f})" if is_genetic else ""
            yield f"Linked to {' or '.join(self.found.y_blocks)}: {passing} of {name}{inflation}."
        for target, blocks in self.found.outcomes.items():
            counts = (
                f"{self.passing(name, target).sum():,} of {len(found.p_corrected):,} in {name}"
                for name, found in blocks.items()
            )
            what = target if AGAINST in target else f"the {target}"
            yield f"Linked to {what}: {', '.join(counts)}."

    def __repr__(self) -> str:
        return "\n".join([f"Scan of {self.found.n_subjects:,} subjects, at 5% family-wise error.", *self.sentences()])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
        return lines + self.loci.to_html(float_format="{:.3g}".format, na_rep="", max_rows=20)

    @cached_property
    def _described(self) -> dict[str, pd.DataFrame]:
        spaces = self.spaces
        return OnDemand(lambda name: spaces[name].describe(np.zeros((spaces[name].n_features, 0)), []))

    def _known(self, block: str, picture: str | None = None) -> str:
        if block not in (choices := [name for name, space in self.spaces.items() if picture in (None, space.picture)]):
            raise InputError(unknown("block of images" if picture else "block", block, choices))
        return block

    def _target(self, target: str | None) -> str:
        if not (targets := list(self.found.outcomes)):
            raise InputError("The study has no outcome or diagnosis that enough subjects differ in.")
        if target not in (None, "outcome", *targets):
            raise InputError(unknown("target", target, targets))
        return str(target) if target in targets else targets[-1]

    def _live(self) -> ScanData:
        if self.data is None:
            raise InputError("This needs the study's data, which a saved file does not hold. Scan the study again.")
        return self.data
