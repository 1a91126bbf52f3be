"""Who is in every source, found from names and headers alone."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.source import Source
from smsma_viz.study.clinical import Clinical, Roles, blaming, group_codes, read_clinical
from smsma_viz.tables.ids import pair_ids


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    side: str
    source: Source

    @property
    def key(self) -> str:
        """Its table in study.toml."""
        return f"{self.side}.{self.name}"

    @property
    def kind(self) -> str:
        return type(self.source).__name__.lower()


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """How one block's labels were paired with the study's subjects."""

    block: Block
    rule: str
    n_labels: int
    labels: dict[str, str]
    """The block's label for each subject that it has."""
    strangers: list[str]
    """Labels that belong to no subject."""


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """The subjects that can be analysed, before any block is reduced."""

    reference: str
    """The table or block whose IDs name the subjects."""
    subjects: list[str]
    dropped: dict[str, str]
    matches: dict[str, Match]
    clinical: Clinical
    groups: np.ndarray
    """A code per row of `clinical`."""

    def __repr__(self) -> str:
        return f"<Matching: {len(self.subjects):,} subjects, {len(self.dropped):,} left out>"


def match_subjects(blocks: list[Block], table: Table | None, roles: Roles, training: bool = True) -> Matching:
    """Match the blocks to the clinical table, or else to one of themselves. New subjects need no outcome."""
    labels = {}
    for block in blocks:
        with blaming(block.key):
            labels[block.name] = block.source.labels()
    first = max(blocks, key=lambda block: isinstance(block.source, Table) and block.source.rows.visits is not None)
    reference = table or first.source
    rows = reference.labels()
    people, visits = (reference.rows.people, reference.rows.visits) if isinstance(reference, Table) else (rows, None)
    clinical = read_clinical(table, roles, rows, strict=training)
    reference_name = table.name if table else first.name

    matches = {}
    dropped: dict[str, str] = {}
    for block in blocks:
        with blaming(block.key, f"Block {block.name!r}: "):
            match = matches[block.name] = _match(block, labels[block.name], rows, people, visits)
            if not match.labels:
                raise InputError(
                    f"none of its IDs ({listing(labels[block.name], 3)}) matches one in {reference_name} "
                    f"({listing(dict.fromkeys(people), 3)}). Check the ID column and the file pattern."
                )
            if training and isinstance(block.source, Table):
                frame = block.source.rows.frame.loc[list(match.labels.values()), block.source.features()]
                clinical.refuse_leak(frame.set_axis(list(match.labels)), "this block")
        for row in rows:
            if row not in match.labels:
                dropped.setdefault(row, f"not in {block.name}")
    dropped = clinical.lacking(need_outcome=training) | dropped
    subjects = [row for row in rows if row not in dropped]
    return Matching(reference_name, subjects, dropped, matches, clinical, group_codes(people, clinical.groups))


def _match(block: Block, labels: list[str], rows: list[str], people: list[str], visits: list[str] | None) -> Match:
    if labels == rows:
        rule = "row order, as all blocks are arrays" if block.kind == "matrix" else "identical IDs"
        return Match(block, rule, len(labels), dict(zip(rows, labels, strict=True)), [])
    spellings = [labels, *block.source.aliases()]
    found: dict[str, str] = {}
    if visits is not None and block.kind != "genotypes":  # whose FID_IID would pass for an ID and a visit
        pairing = pair_ids([f"{p}_{v}" for p, v in zip(people, visits, strict=True)], spellings, visits=True)
        found = {rows[row]: labels[place] for row, place in pairing.found.items()}
        rule = f"{pairing.rule}, and the same visit"
    if not found:
        distinct = list(dict.fromkeys(people))
        pairing = pair_ids(distinct, spellings)
        label_of = {distinct[person]: labels[place] for person, place in pairing.found.items()}
        found = {row: label_of[person] for row, person in zip(rows, people, strict=True) if person in label_of}
        rule = pairing.rule + ("; one entry serves all of a person's visits" if len(found) > len(label_of) else "")
    used = set(found.values())
    in_order = {row: found[row] for row in rows if row in found}
    return Match(block, rule, len(labels), in_order, [label for label in labels if label not in used])


def check_enough(subjects: list[str], dropped: dict[str, str], fewest: int) -> None:
    if len(subjects) < fewest:
        reasons = listing(f"{count:,} {reason}" for reason, count in Counter(dropped.values()).most_common())
        raise InputError(
            f"Only {len(subjects)} subjects have all that the study needs, and it takes at least {fewest}."
            + (f" Left out: {reasons}." if dropped else "")
        )


def check_variation(clinical: Clinical, subjects: list[str]) -> None:
    """Stop where the subjects leave nothing to predict."""
    if clinical.diagnosis is not None:
        coded = clinical.diagnosis[subjects]
        for value, role, name in ((1, "case", clinical.case_name), (0, "control", clinical.control_name)):
            members = coded.index[coded == value]
            if len(members) < 2:
                who = f"only one {role} ({name}): {members[0]}" if len(members) else f"no {role}s ({name or 'none'})"
                raise InputError(
                    f"The {len(subjects):,} subjects who can be analysed include {who}. Telling groups apart takes at "
                    "least two of each. Choose another case level, an outcome that both groups have, or no diagnosis.",
                    "clinical.diagnosis",
                )
    if clinical.outcome_name and (clinical.items.loc[subjects].nunique() < 2).all():
        raise InputError(
            f"The outcome ({clinical.outcome_name}) is the same for every subject. Choose one that varies.",
            "clinical.outcome",
        )
