"""Gives each of a study's rows its entry in a source: first the person, then the visit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.tables.evidence import INDEX, Agreement, Reading, rank_fits
from smsma_viz.tables.families import joined
from smsma_viz.tables.ids import LOOSE
from smsma_viz.tables.key_columns import is_counter_name
from smsma_viz.tables.visits import serving, visit_key


@dataclass(frozen=True, eq=False)
class Link:
    fit: Agreement
    rule: str
    entries: dict[int, int]
    """For each row that has one, the position of its entry."""


def link(
    ours: Sequence[Reading], theirs: Sequence[Reading], labels: Sequence[str], stated: tuple[bool, bool]
) -> Link | None:
    """Pair by the best-supported readings, or return None if no ID is shared.

    `labels` name the source's entries in messages. `stated` says for each side whether the user named its ID column.
    """
    if not (ranked := rank_fits(ours, theirs)):
        return None
    fit = _choose(ranked, stated)
    if fit.pairing.clash:
        raise InputError(fit.pairing.clash)
    people = [(fit.ours.entries[i], fit.theirs.entries[j]) for i, j in sorted(fit.pairing.pairs)]
    columns = [each.column for each in (fit.ours, fit.theirs) if not each.usual]
    rule = fit.pairing.rule + "".join(f", in column {column}" for column in columns)
    if fit.ours.visits and fit.theirs.visits:
        entries, note = _by_visit(people, fit.ours.visits, fit.theirs.visits, labels)
        if entries:
            return Link(fit, rule + note, entries)
    if crowded := [entries for _, entries in people if len(entries) > 1]:
        raise InputError(_no_visit_to_choose_by(crowded, fit, labels))
    if fit.ours.visits and fit.theirs.visits:
        rule += ", though no visit is named alike"
    found = {row: entries[0] for rows, entries in people for row in rows}
    return Link(fit, rule + ("; one entry serves all of a person's visits" if len(found) > len(people) else ""), found)


def person_codes(people: Sequence[str], families: pd.Series | None = None) -> np.ndarray:
    """A code per row, shared by the rows of one person and by all who are linked through a family."""
    codes = pd.factorize(np.array(people, dtype=object))[0]
    if families is None:
        return codes
    family = pd.factorize(families)[0]
    members = np.flatnonzero(family >= 0)
    founders = members[np.unique(family[members], return_index=True)[1]]
    return pd.factorize(joined(codes, np.column_stack([members, founders[family[members]]])))[0]


def _choose(ranked: list[Agreement], stated: tuple[bool, bool]) -> Agreement:
    allowed = [fit for fit in ranked if (fit.ours.usual or not stated[0]) and (fit.theirs.usual or not stated[1])]
    best = ranked[0]
    sure = best.pairing.looseness < LOOSE and not best.ours.counts_rows
    if not allowed or (sure and allowed[0].pairing.looseness == LOOSE and allowed[0].contradicts(best)):
        raise InputError(
            f"Its IDs are matched by {_columns(best)} ({best.pairing.rule}), and not by the column that `id` names. "
            "Correct `id`, or leave it out."
        )
    if allowed[0] is best and (tied := [fit for fit in allowed if fit.tied]):
        raise InputError(
            f"Its IDs match {_columns(best)} and {_columns(tied[0])} equally well, but these give its entries to "
            "different people. Name the right column with `id`."
        )
    fit = allowed[0]
    for reading, named in zip((fit.ours, fit.theirs), stated, strict=True):
        if fit.pairing.looseness == LOOSE and not named and _only_counts(reading):
            raise InputError(
                f"Only a running number ({reading.column}) resembles the IDs, and it may just count the rows. Add a "
                "column of IDs or, if these numbers are the IDs, name their column with `id`."
            )
    return fit


def _only_counts(reading: Reading) -> bool:
    """Whether the IDs are row numbers by their name too, or are those that pandas gives by default."""
    return reading.counts_rows and (
        "0" in reading.ids if reading.column == INDEX else is_counter_name(reading.column or "")
    )


def _columns(fit: Agreement) -> str:
    named = [each.column for each in (fit.ours, fit.theirs) if each.column not in (None, INDEX)]
    return " with ".join(f"column {column!r}" for column in named) or "the index"


def _by_visit(
    people: list[tuple[list[int], list[int]]], ours: Sequence[str], theirs: Sequence[str], labels: Sequence[str]
) -> tuple[dict[int, int], str]:
    """Each row's entry of the like visit, and the words for that; none if the two sides name no visit alike."""
    found: dict[int, int] = {}
    crowded = defaultdict(list)
    for rows, entries in people:
        for row, fitting in zip(rows, serving([ours[i] for i in rows], [theirs[j] for j in entries]), strict=True):
            if fitting:
                found[row] = entries[fitting[0]]
            if len(fitting) > 1:
                crowded[" and ".join(sorted(labels[entries[at]] for at in fitting))].append(row)
    if crowded:
        raise InputError(
            f"Some entries cannot be told apart, as they are of one person and visit: {listing(sorted(crowded))}. "
            "Narrow the file pattern, or remove the extra ones."
        )
    named = {(visit_key(ours[row]), visit_key(theirs[entry])) for row, entry in found.items()}
    named = {keys for keys in named if all(keys)}
    if not named:
        return {}, ""
    stand_in = any(one != other for one, other in named)
    return found, ", and the same visit" + (" (screening serves for baseline)" if stand_in else "")


def _no_visit_to_choose_by(crowded: list[list[int]], fit: Agreement, labels: Sequence[str]) -> str:
    who = listing(
        f"{fit.theirs.ids[entries[0]]} fits {' and '.join(sorted(labels[entry] for entry in entries)[:3])}"
        for entries in crowded
    )
    visits = f"none is of the table's visits ({listing(sorted(set(fit.ours.visits)))})" if fit.ours.visits else ""
    return (
        f"Some people have several entries that cannot be told apart, as {visits or 'the table names no visits'}: "
        f"{who}. Keep one visit, with `visit` or in the file pattern, or name the visits the same way in both."
    )
