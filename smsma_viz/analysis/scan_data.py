"""A study as the scan reads it, which is SNP by SNP, and the scans that are kept of it."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from smsma_viz.analysis.turns import shared_in_turn
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.progress import Progress, silent
from smsma_viz.evaluation.scan.loci import Block
from smsma_viz.evaluation.scan.records import Scanned
from smsma_viz.evaluation.scan.run import run_scan
from smsma_viz.evaluation.scan.sample import Effects, ScanSample, chunks
from smsma_viz.model.problem import Problem
from smsma_viz.study import cache
from smsma_viz.study.clinical import blaming
from smsma_viz.study.incomplete import PaddedSingles
from smsma_viz.study.study import Study


@dataclass(frozen=True, eq=False)
class ScanData:
    study: Study
    test_size: float

    @property
    def workspace(self) -> Workspace:
        return Workspace.of(self.study.cohort())

    @property
    def problem(self) -> Problem:
        return self.workspace.problem(self.test_size)

    @cached_property
    def sample(self) -> ScanSample:
        return ScanSample.of(self.problem)

    def block(self, name: str, progress: Progress = silent) -> Block:
        def read() -> Block:
            cohort, match = self.study.cohort(), self.study.matching().matches[name]
            reduced = cohort.blocks[name]
            labels = [match.labels[subject] for subject in compress(cohort.subjects, reduced.has)]
            with blaming(match.block.key):
                singles = match.block.source.singles(labels, reduced.space, progress)
            if singles is None:
                return Block(reduced.values, reduced.values, is_smooth=not reduced.space.can_name_features)
            if reduced.lacking is not None:
                singles = PaddedSingles(singles, reduced.has)
            return Block(singles, singles.with_gaps(), False, *singles.places)

        return self.workspace.shared(f"scanned block {name}", read)

    def scanned(self, seed: int, progress: Progress) -> Scanned:
        """From this session's memory, else from the cache, else anew."""

        def compute() -> Scanned:
            blocks = {name: self.block(name, progress) for name in self.workspace.spaces}
            return run_scan(self.problem, blocks, seed, progress)

        def remembered() -> Scanned:
            sources = {name: match.block.source for name, match in self.study.matching().matches.items()}
            # As elsewhere, a study of tables alone leaves nothing in the cache.
            if not (cached := [name for name, source in sources.items() if source.is_cached]):
                return compute()
            largest = max(cached, key=lambda name: self.workspace.spaces[name].n_features)
            digest = hashlib.sha256()
            for each in self._inputs(largest):
                digest.update(np.ascontiguousarray(each).data if isinstance(each, np.ndarray) else repr(each).encode())
            return cache.remembered(
                "scan", sources[largest], [digest.hexdigest(), str(seed)], compute, asdict, Scanned.from_record
            )

        return shared_in_turn(self.workspace, f"scan {self.test_size} {seed}", remembered, progress, "Scanning")

    def quick_part(self, progress: Progress) -> Scanned:
        """Of the usual scan: every block but the SNPs against the targets."""

        def compute() -> Scanned:
            names = [name for name, space in self.workspace.spaces.items() if space.picture != "manhattan"]
            blocks = {name: self.block(name, progress) for name in names}
            return run_scan(self.problem, blocks, 0, progress, whole=False)

        return self.workspace.shared(f"quick scan {self.test_size}", compute)

    def x_row(self, block: str, row: int) -> np.ndarray:
        return self.sample.read(self.block(block).measured, [row])

    def against(self, block: str, one: np.ndarray, is_cause: bool, sample: ScanSample | None = None) -> Effects:
        """Each feature of the block with one row of values, which `is_cause` or else the response."""
        sample, measured = sample or self.sample, self.block(block).measured
        rows = (sample.read(measured, chunk) for chunk in chunks(len(measured)))
        return Effects.join([sample.effects(one, each) if is_cause else sample.effects(each, one) for each in rows])

    def _inputs(self, keyed: str) -> Iterator[Any]:
        """All that a scan depends on, but for the files and options of the block that keys the cache."""
        cohort, problem = self.study.cohort(), self.problem
        yield from (list(cohort.x), list(cohort.y), problem.rows, problem.covariates, problem.groups)
        yield from problem.pedigree or ()
        yield self.study.matching().matches[keyed].labels
        yield cohort.subjects
        for name, target in problem.targets.items():
            yield from chain.from_iterable(target.comparisons(name, problem.rows).items())
        for name, block in cohort.blocks.items():
            yield from (name, block.values.shape)
            if name != keyed:
                yield from (block.values[chunk] for chunk in chunks(len(block.values)))
