"""Who is in every source, found from names and headers alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import compress
from typing import cast

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.source import Source
from smsma_viz.study.clinical import Clinical, Roles, blaming, read_clinical
from smsma_viz.study.diagnosis import check_groups, without_empty_groups
from smsma_viz.study.terms import check_terms, split_terms
from smsma_viz.tables.evidence import Reading
from smsma_viz.tables.ids import Ids, weigh_ids
from smsma_viz.tables.key_columns import is_running_number
from smsma_viz.tables.links import link, person_codes
from smsma_viz.targets.groups import Groups


@dataclass(frozen=True, eq=False)
class NamedSource:
    name: str
    side: str
    source: Source

    @property
    def key(self) -> str:
        """Its table in study.toml."""
        return f"{self.side}.{self.name}"


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """How one block's labels were paired with the study's subjects."""

    block: NamedSource
    rule: str
    n_labels: int
    labels: dict[str, str]
    """The block's label for each subject that it has."""
    strangers: list[str]
    """Labels that belong to no subject."""
    other_visits: set[str] = field(default_factory=set)
    """Those of them whose person is in the study, at another visit."""
    reading: Reading | None = None
    """Which of the study's IDs were matched, if any had to be."""


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """The subjects that can be analysed, before any block is reduced."""

    reference: str
    """The table or block whose IDs name the subjects."""
    subjects: list[str]
    dropped: dict[str, str]
    """The reference's other rows, each with all its reasons."""
    matches: dict[str, Match]
    clinical: Clinical
    groups: np.ndarray
    """A code per row of `clinical`, shared by those who must stay together: a person's rows, and a family."""
    people: np.ndarray
    """A code per row of `clinical`, shared by one person's rows."""
    unlisted: dict[str, str]
    """Those who have files but no row, with the reason."""
    table: Table | None
    """The clinical table, keyed by the column that matched."""
    lacking: dict[str, list[str]]
    """The blocks that each row lacks, for the rows that have some block and all else that is needed."""
    keeps_incomplete: bool

    def people_among(self, subjects: list[str]) -> np.ndarray:
        return self.people[self.clinical.rows(subjects)]

    def __repr__(self) -> str:
        return f"<Matching: {len(self.subjects):,} subjects, {len(self.dropped):,} left out>"


def match_subjects(
    blocks: list[NamedSource], table: Table | None, roles: Roles, training: bool = True, keep: bool = False
) -> Matching:
    """Match the blocks to the clinical table, or else to one of themselves. New subjects need no outcome.

    With `keep`, it is enough to be in one block.
    """
    for block in blocks:
        with blaming(block.key):
            block.source.labels()
    first = max(blocks, key=lambda block: block.source.lists_visits())
    reference, name = (table, table.name) if table else (first.source, first.name)
    rows, readings = reference.labels(), reference.readings()
    columns = [*(table.rows.frame if table else ()), *(name for each in blocks for name in each.source.covariates())]
    with blaming("clinical.covariates"):
        covariates, products = split_terms(roles.covariates, columns)
    carriers = carried_covariates(blocks, table, covariates)
    tabled = replace(roles, covariates=[name for name in covariates if name not in carriers])
    clinical = replace(read_clinical(table, tabled, rows, strict=training), products=products)
    matches = {}
    for block in blocks:
        with blaming(block.key, f"Block {block.name!r}: "):
            matches[block.name] = _match(block, reference, readings, name)
    if table and (column := _true_id_column(table, matches.values())):
        with blaming("clinical"):
            rekeyed = table.keyed_by(column)
            blocks = [_following(block, table, rekeyed) for block in blocks]
            rekeyed.labels()
        return match_subjects(blocks, rekeyed, roles, training, keep)

    for covariate, names in carriers.items():
        found = (pd.Series(matches[n].labels).map(matches[n].block.source.covariates()[covariate]) for n in names)
        values = reduce(pd.Series.combine_first, found)
        added = {covariate: values.reindex(clinical.frame.index)}
        clinical = replace(
            clinical, frame=clinical.frame.assign(**added), covariates=clinical.covariates.assign(**added)
        )
    present = {name: set(match.labels) for name, match in matches.items()}
    for match in matches.values():
        block = match.block
        with blaming(block.key, f"Block {block.name!r}: "):
            if training and (cells := block.source.cells(list(match.labels.values()))) is not None:
                clinical.refuse_leak(cells.set_axis(list(match.labels)), "this block")
                present[block.name] -= set(compress(match.labels, cells.isna().all(axis=1)))
    lacking, dropped, incomplete = clinical.lacking(need_outcome=training), {}, {}
    for row in rows:
        absent = [match.block.name for match in matches.values() if row not in match.labels]
        reasons = [f"not in {listing(absent)}"] if absent and (not keep or len(absent) == len(matches)) else []
        # That someone without a block lacks its covariates too goes without saying.
        implied = tuple(
            f"no value for {name} " for name, names in carriers.items() if reasons and {*names} <= {*absent}
        )
        if reasons := reasons + [reason for reason in lacking.get(row, []) if not reason.startswith(implied)]:
            dropped[row] = "; ".join(reasons)
        lacks = [name for name in matches if row not in present[name]]
        if 0 < len(lacks) < len(matches) and not lacking.get(row):
            incomplete[row] = lacks
    if training and roles.levels is None and isinstance(clinical.diagnosis, Groups):
        analysed = clinical.rows([row for row in rows if row not in dropped])
        clinical = replace(clinical, diagnosis=without_empty_groups(clinical.diagnosis, analysed))
    people = readings[0].ids
    return Matching(
        name,
        [row for row in rows if row not in dropped],
        dropped,
        matches,
        clinical,
        person_codes(people, clinical.groups),
        person_codes(people),
        _unlisted(matches.values(), name),
        table,
        incomplete,
        keep,
    )


def carried_covariates(blocks: list[NamedSource], table: Table | None, wanted: list[str]) -> dict[str, list[str]]:
    """The blocks that have each of these covariates, for those that the clinical table lacks."""
    lacking = [name for name in wanted if table is None or name not in table.rows.frame]
    found = {name: [block.name for block in blocks if name in block.source.covariates()] for name in lacking}
    return {name: names for name, names in found.items() if names}


def _match(block: NamedSource, reference: Source, readings: list[Reading], reference_name: str) -> Match:
    source, rows, labels = block.source, reference.labels(), block.source.labels()
    if not source.has_ids or source.shares_rows(reference):
        rule = "identical IDs" if source.has_ids else "row order, as all blocks are arrays"
        return Match(block, rule, len(labels), dict(zip(rows, labels, strict=True)), [])
    stated = reference.id is not None, source.id is not None
    try:
        found = link(readings, source.readings(readings[0].visits or []), labels, stated)
    except InputError as error:
        raise InputError(f"it cannot be matched to {reference_name}. {error}") from None
    if found is None:
        raise InputError(
            f"none of its IDs ({listing(labels, 3)}) matches one in {reference_name} "
            f"({listing(dict.fromkeys(readings[0].ids), 3)}). Check the ID column and the file pattern."
        )
    ours, theirs = found.fit.ours, found.fit.theirs
    if theirs.column and not theirs.usual:
        return _match(replace(block, source=source.keyed_by(theirs.column)), reference, readings, reference_name)
    used = set(found.entries.values())
    unused = [entry for entry in range(len(labels)) if entry not in used]
    return Match(
        block,
        found.rule,
        len(labels),
        {rows[row]: labels[found.entries[row]] for row in sorted(found.entries)},
        [labels[entry] for entry in unused],
        {labels[entry] for entry in unused if entry in found.fit.rows_of},
        ours,
    )


def _true_id_column(table: Table, matches: Iterable[Match]) -> str | None:
    """The column by which all blocks were matched, if it should name the subjects in place of the table's own."""
    used = {match.reading for match in matches if match.reading}
    if len(used) != 1 or len(set(table.rows.people)) < len(table.rows.people):
        return None
    [reading] = used
    loses_nobody = all(reading.ids) or is_running_number(table.rows.people)
    return reading.column if not reading.usual and loses_nobody else None


def _following(block: NamedSource, old: Table, new: Table) -> NamedSource:
    """A block of clinical columns follows the table to its new ID column."""
    if old.shares_rows(block.source):
        return replace(block, source=new.choosing(cast(Table, block.source).features()))
    return block


def _unlisted(matches: Iterable[Match], reference_name: str) -> dict[str, str]:
    """Each entry that has no row, once however many blocks have it and however they spell it."""
    homes: dict[str, list[str]] = {}
    known = set()
    for match in matches:
        earlier, labels = sorted(homes), sorted(match.strangers)
        pairing = weigh_ids(Ids(earlier), [Ids(labels)])
        same = {} if pairing.clash else {labels[j]: earlier[i] for i, j in pairing.pairs}
        for label in labels:
            homes.setdefault(same.get(label, label), []).append(match.block.name)
        known |= match.other_visits
    lacks, absent = f"{reference_name} lacks this visit", f"not in {reference_name}"
    return {label: f"in {listing(names)}, but {lacks if label in known else absent}" for label, names in homes.items()}


def check_enough(subjects: list[str], dropped: dict[str, str], fewest: int) -> None:
    if len(subjects) < fewest:
        reasons = listing(f"{count:,} {reason}" for reason, count in Counter(dropped.values()).most_common())
        raise InputError(
            f"Only {len(subjects)} subjects have all that the study needs, and it takes at least {fewest}."
            + (f" Left out: {reasons}." if dropped else "")
        )


def check_variation(clinical: Clinical, subjects: list[str]) -> None:
    """Stop where the subjects leave nothing to predict, or a square or a product of covariates has no meaning."""
    check_terms(clinical.products, clinical.covariates.loc[subjects])
    if clinical.diagnosis:
        check_groups(clinical.diagnosis.take(clinical.rows(subjects)), subjects)
    if clinical.survival and not (survival := clinical.survival.take(clinical.rows(subjects))).is_enough():
        raise InputError(
            f"{survival.event.sum():,.0f} of the {len(subjects):,} subjects who can be analysed had the event, but it "
            f"takes {survival.needs}. Each person's first row must hold the whole follow-up.",
            "clinical.event",
        )
    if clinical.outcome_name and (clinical.items.loc[subjects].nunique() < 2).all():
        raise InputError(
            f"The outcome ({clinical.outcome_name}) is the same for every subject. Choose one that varies.",
            "clinical.outcome",
        )
