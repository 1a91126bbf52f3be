"""A study: named blocks on two sides, and what is known of their subjects."""

import copy
import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.modalities.columns.matrix import Matrix
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.modalities.source import FEWEST_SUBJECTS, Source
from smsma_viz.modalities.space import Space
from smsma_viz.study.account import Account, make_account
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.study.assembly import assemble
from smsma_viz.study.clinical import Roles, blaming, gather_values
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.composite import Levels, outcome_weights
from smsma_viz.study.confounding import check_ancestry, controlled, controlled_as_before, widest_genotypes
from smsma_viz.study.incomplete import DROP, KEEP, keeps
from smsma_viz.study.leaving_out import left_out
from smsma_viz.study.matching import (
    Matching,
    NamedSource,
    carried_covariates,
    check_enough,
    check_variation,
    match_subjects,
)
from smsma_viz.study.subgroup import checked_where

LONGEST_NAME = 80

PathLike = str | os.PathLike[str]


class Study:
    """Blocks of data on the same subjects. Making one reads no file.

    Parameters
    ----------
    x, y
        Blocks by name, or one bare block; one side may be absent. A block is `Images`, `Genotypes`, `Table`,
        a list of clinical columns (``"cca_*"`` names several), a DataFrame indexed by subject, or an array of
        subjects x features. Arrays have no IDs, so either all blocks are arrays or none is.
    clinical
        A `Table`, its path, or a DataFrame indexed by subject.
    outcome
        A column; a weight for each of several columns; or a list of columns, whose weights are learned from the
        diagnosis in every fit. By default the diagnosis.
    outcome_weights_from
        ``"others"`` learns a list's weights once, from the table's subjects who are not analysed.
    change_per_year
        Makes the outcome its slope per year, over a person's visits from the analysed one on. It names the column
        of the visits' dates or times, or is True to find that.
    diagnosis, case, case_at_least, control
        The column of groups, and its value or values that mark a case (or the least number that does).
        With `control`, other values are left out of the ROC; without it they are controls.
        With three or more values and no `case`, all the groups are told apart.
    levels
        Which three or more groups to tell apart, in their order. By default all, from the healthy to the ill.
    time, event, event_value
        The column of the time to an event or to the last contact, the column that says which it was, and its value
        that marks the event, unless that is plain (1, yes, true, dead).
    covariates
        Columns that are regressed out of every block and the outcome; also a square, ``"AGE^2"``, or a product,
        ``"AGE:SEX"``.
    groups
        A column, such as the family, whose subjects stay together in folds. A person's visits always do.
    site
        The column of the centre or scanner, whose levels are adjusted for. By default it is recognised by its name;
        False adjusts for none.
    ancestry
        How many ancestry components of the genotypes to adjust for. By default, as many as they show.
    where
        Keeps those who have one of these values in each of these columns, as in ``{"DX": ["MCI"]}``.
    incomplete
        ``"keep"`` also analyses those who lack some of the blocks, from the ones that they have.
    leave_out
        Subjects not to analyse, by the IDs that `subjects` gives.
    title, synthetic, model, display
        As in study.toml.

    Notes
    -----
    Without a clinical table, `outcome`, `diagnosis`, `time`, `event`, `covariates`, `site` and `groups` may be
    values: arrays in row order beside array blocks, or else pandas objects indexed by subject.
    """

    def __init__(
        self,
        x: Any = None,
        y: Any = None,
        clinical: Table | pd.DataFrame | PathLike | None = None,
        *,
        outcome: Any = None,
        outcome_weights_from: str | None = None,
        change_per_year: str | bool | None = None,
        diagnosis: Any = None,
        levels: Sequence[str | float] | None = None,
        case: Levels | None = None,
        case_at_least: float | None = None,
        control: Levels | None = None,
        time: Any = None,
        event: Any = None,
        event_value: Levels | None = None,
        covariates: Any = None,
        groups: Any = None,
        site: Any = None,
        ancestry: int | None = None,
        where: Mapping[str, Levels] | None = None,
        incomplete: str = DROP,
        leave_out: Sequence[str] = (),
        title: str = "",
        synthetic: bool = False,
        model: Mapping[str, Any] | None = None,
        display: Mapping[str, Any] | None = None,
    ) -> None:
        self.x, self.y = _side("x", x), _side("y", y)
        _check_names([*self.x, *self.y])
        n_rows = _array_rows(self.x | self.y, has_table=clinical is not None)
        table = clinical if clinical is None or isinstance(clinical, Table) else Table(clinical)
        given = {"outcome": outcome, "diagnosis": diagnosis, "covariates": covariates, "groups": groups, "site": site}
        self.clinical, names = gather_values(table, given | {"time": time, "event": event}, n_rows)
        self.roles = Roles(
            **names,
            outcome_weights_from=outcome_weights_from,
            change_per_year=change_per_year,
            levels=None if levels is None else as_list(levels),
            event_value=event_value,
            case=case,
            case_at_least=case_at_least,
            control=control,
            ancestry=ancestry,
            where=checked_where(where),
        )
        self.title, self.synthetic = title, synthetic
        self.model, self.display = dict(model or {}), dict(display or {})
        self.notes: list[str] = []  # what a proposal passed over
        self.leave_out, self.keeps_incomplete = as_list(leave_out), keeps(incomplete)
        self._forget()

    def _forget(self) -> None:
        self.stamps: dict[Path, tuple[int, int]] = {}
        """The size and time of each file, as they were when the subjects were matched."""
        self._matching: Matching | None = None
        self._cohort: Cohort | None = None
        self._weights: dict[str, float] | None = None
        self._matching_lock, self._cohort_lock = threading.Lock(), threading.Lock()

    @classmethod
    def from_toml(cls, path: PathLike, root: PathLike | None = None) -> "Study":
        """Open a study.toml. With `root`, every file that it names must lie under that folder, links followed."""
        from smsma_viz.study.config import read_study

        return cls(**read_study(Path(path), None if root is None else Path(root)))

    def toml_text(self, relative_to: PathLike | None = None, model: Mapping[str, Any] | None = None) -> str:
        """This study as study.toml, for a file in the folder `relative_to`; `model` replaces its [model] table."""
        from smsma_viz.study.config import clinical_table, study_text

        document = {
            "title": self.title,
            "synthetic": self.synthetic,
            "incomplete": KEEP if self.keeps_incomplete else None,
            "leave_out": self.leave_out,
            "clinical": clinical_table(self.clinical, self.roles),
        }
        for side, blocks in (("x", self.x), ("y", self.y)):
            document[side] = {
                name: {"columns": each} if isinstance(each, list) else each.options() for name, each in blocks.items()
            }
        document |= {"model": dict(self.model if model is None else model), "display": self.display}
        return study_text(document, None if relative_to is None else Path(relative_to))

    def to_toml(self, path: PathLike, model: Mapping[str, Any] | None = None, overwrite: bool = False) -> Path:
        """Save this study as study.toml. A different file of that name is replaced only with `overwrite`."""
        from smsma_viz.study.config import write_study

        return write_study(self.toml_text(Path(path).parent, model), Path(path), overwrite)

    def sources(self) -> list[Source]:
        return [each for each in (self.clinical, *self.x.values(), *self.y.values()) if isinstance(each, Source)]

    def files(self) -> list[Path]:
        return [path for source in self.sources() for path in source.files()]

    def leaving_out(self, subjects: Sequence[str]) -> "Study":
        """The same study with these as its `leave_out`."""
        other = copy.copy(self)
        other.leave_out = as_list(subjects)
        other._forget()
        return other

    def matching(self) -> Matching:
        """Who matched across the sources and who is left out. Quick: it reads tables, names and headers only."""
        with self._matching_lock:
            if self._matching is None:
                matching = match_subjects(self._blocks(), self.clinical, self.roles, keep=self.keeps_incomplete)
                matching = left_out(matching, self.leave_out)
                check_enough(matching.subjects, matching.dropped, FEWEST_SUBJECTS)
                check_variation(matching.clinical, matching.subjects)
                check_ancestry(self._blocks(), self.roles.ancestry)
                self._matching, self.stamps = matching, {path: _stamp(path) for path in self.files() if path.exists()}
            return self._matching

    def cohort(self, progress: Progress | None = None) -> Cohort:
        """The reduced, aligned data. The first call reads the files, or the cache; later calls are free."""
        with self._cohort_lock:
            if self._cohort is None:
                with reporting(progress) as report:
                    self._cohort = self._read(report)
            return self._cohort

    @property
    def subjects(self) -> list[str]:
        """The subjects analysed, in the order of every result."""
        return list(self.cohort().subjects)

    def ld_blocks(self, name: str) -> pd.DataFrame:
        """A row per SNP kept in a block of genotypes: its place, its ``ld_block``, and its ``feature`` and ``sign``."""
        genetic = [block.name for block in self._blocks() if block.source.is_genetic]
        if name not in genetic:
            raise InputError(unknown("block of genotypes", name, genetic))
        return self.cohort().blocks[name].space.ld_blocks()  # type: ignore[attr-defined]

    def account(self, progress: Progress | None = None, read: bool = True) -> Account:
        """Who matched and by which rule, who was left out and why, QC counts and demographics.

        With ``read=False`` nothing slow runs, and QC counts appear only if the study is already read.
        """
        cohort = self.cohort(progress) if read else self._cohort
        label = " (synthetic data)" if self.synthetic and "synthetic" not in self.title.lower() else ""
        return make_account(self.title + label, self.roles, self.notes, self.matching(), cohort, self._weights)

    def project(
        self,
        spaces: Mapping[str, Space],
        covariates: Adjustment | None = None,
        progress: Progress | None = None,
        keep: bool = False,
    ) -> Cohort:
        """These subjects in the features of an earlier study, for the blocks that both have.

        `covariates` is that study's `Cohort.covariate_space`. Subjects need no outcome and no diagnosis;
        the cohort has an outcome if anybody has one. `keep` is as ``incomplete="keep"``.
        """
        blocks = [block for block in self._blocks() if block.name in spaces]
        if not blocks:
            raise InputError(
                f"The new study's blocks ({listing(self.x | self.y)}) include none of the model's "
                f"({listing(spaces)}). Give them the same names."
            )
        adjustment = covariates or Adjustment([])
        needed = adjustment.stated
        carried = carried_covariates(blocks, self.clinical, needed)
        if tabled := [name for name in needed if name not in carried]:
            self._check_covariates(tabled)
        genotypes = widest_genotypes(self._blocks()) if adjustment.ancestry else None
        if genotypes and genotypes.name not in spaces:
            blocks.append(genotypes)
        matched = match_subjects(
            blocks, self.clinical, replace(self.roles, covariates=needed), False, keep or self.keeps_incomplete
        )
        matched = left_out(matched, self.leave_out)
        check_enough(matched.subjects, matched.dropped, 1)
        matching = replace(matched, matches={name: match for name, match in matched.matches.items() if name in spaces})
        with reporting(progress) as report:
            cohort = assemble(matching, 1, report, dict(spaces))
            match = matched.matches[genotypes.name] if genotypes else None
            return controlled_as_before(cohort, matching, match, adjustment, report)

    def __repr__(self) -> str:
        return f"Study(x={list(self.x)}, y={list(self.y)})"

    def _repr_html_(self) -> str:
        try:
            return self.account(read=False).html()
        except InputError:
            return f"<p>{escape(repr(self))} cannot be read as it stands; <code>study.account()</code> says why.</p>"

    def _blocks(self) -> list[NamedSource]:
        if self.clinical is not None:
            with blaming("clinical"):
                self.clinical.labels()
        blocks = []
        for side, sources in (("x", self.x), ("y", self.y)):
            for name, source in sources.items():
                if isinstance(source, list):
                    if self.clinical is None:
                        raise InputError(f"Block {name!r} names columns, but there is no clinical table.", "clinical")
                    source = self.clinical.choosing(source)
                forced = self.model.get(f"forced_{side}")
                source = source.keeping(forced.get(name) if isinstance(forced, Mapping) else forced)
                blocks.append(NamedSource(name, side, source))
        return blocks

    def _read(self, progress: Progress) -> Cohort:
        matching = self.matching()
        cohort = assemble(matching, FEWEST_SUBJECTS, progress)
        check_variation(matching.clinical, subjects := cohort.subjects)
        if self.roles.outcome_weights_from and "outcome" in cohort.targets:
            self._weights = self._weights_from_others(matching, cohort)
            cohort = replace(cohort, targets=replace(matching.clinical, weights=self._weights).targets(subjects))
        return controlled(cohort, matching, self.roles.ancestry, progress)

    def _weights_from_others(self, matching: Matching, cohort: Cohort) -> dict[str, float]:
        roles, rows = self.roles, matching.clinical.frame.index
        assert matching.table is not None and roles.diagnosis is not None
        groups = pd.Series(matching.groups, index=rows)
        return outcome_weights(
            matching.table,
            list(matching.clinical.items.columns),
            roles.diagnosis,
            roles.case,
            exclude=rows[groups.isin(groups[cohort.subjects])],
            control=roles.control,
            case_at_least=roles.case_at_least,
        )

    def _check_covariates(self, needed: list[str]) -> None:
        try:
            if self.clinical is None:
                raise InputError("The new study has no clinical table.")
            self.clinical.find(needed)
        except InputError as error:
            raise InputError(
                f"The model adjusts for {listing(needed)}, so new subjects need them too. {error}",
                "clinical.covariates",
            ) from None


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _side(side: str, given: Any) -> dict[str, Source | list[str]]:
    if given is None:
        return {}
    if isinstance(given, list | tuple) and any(
        isinstance(b, Source) or len(getattr(b, "shape", ())) > 1 for b in given
    ):
        raise InputError(f'{side} is a list of blocks. Name them in a dict, as in {{"genes": a, "lipids": b}}.', side)
    sources = {}
    for name, block in (given if isinstance(given, Mapping) else {side: given}).items():
        with blaming(f"{side}.{name}", f"Block {name!r}: "):
            sources[str(name)] = _source(block)
    return sources


def _source(block: Any) -> Source | list[str]:
    if isinstance(block, Source):
        return block
    if isinstance(block, pd.DataFrame | pd.Series):
        return Table(pd.DataFrame(block))
    if isinstance(block, Sequence | pd.Index) and not isinstance(block, str) and all(isinstance(n, str) for n in block):
        return list(block)
    return Matrix(block)


def _check_names(names: list[str]) -> None:
    if not names:
        raise InputError("A study needs at least one block, under x or y.", "blocks")
    folded = [name.casefold() for name in names]
    if repeated := [name for name in names if folded.count(name.casefold()) > 1]:
        raise InputError(f"Each block needs a name of its own, on either side: {listing(repeated)}.", "blocks")
    if odd := [name for name in names if not name.strip() or len(name) > LONGEST_NAME or re.search(r"[\0-\x1f]", name)]:
        raise InputError(f"A block's name takes 1 to {LONGEST_NAME} characters: {listing(map(repr, odd))}.", "blocks")


def _array_rows(sources: dict[str, Source | list[str]], has_table: bool) -> int | None:
    """The number of rows, if the blocks are arrays."""
    rows = {name: len(each.labels()) for name, each in sources.items() if isinstance(each, Source) and not each.has_ids}
    if not rows:
        return None
    if len(rows) < len(sources) or has_table:
        raise InputError(
            f"{listing(rows)} is an array without subject IDs, and subjects are never matched by row order. "
            "Make it a DataFrame indexed by subject, or give everything as arrays."
        )
    if len(set(rows.values())) > 1:
        raise InputError(f"The arrays differ in rows: {listing(f'{name} {count:,}' for name, count in rows.items())}.")
    return next(iter(rows.values()))
