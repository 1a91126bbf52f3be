"""People who lack a block: who has what, and blocks with an empty column for each of them."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.privacy import LEAST_GROUP
from smsma_viz.modalities.source import Reduced, Singles
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.matching import Matching

DROP, KEEP = "drop", "keep"
LACKING = "subjects who lack it, and are kept"
FEWEST_WITH_A_BLOCK = 2 * LEAST_GROUP
WORTH_KEEPING = 0.2
"""The share of the subjects that must be at stake for keeping them to be proposed."""


def keeps(incomplete: object) -> bool:
    if incomplete not in (DROP, KEEP):
        raise InputError(f'`incomplete` is "{DROP}" or "{KEEP}", not {incomplete!r}.', "incomplete")
    return incomplete == KEEP


def blank(block: Reduced) -> list[str]:
    """The labels that have a row in a table, but not one value."""
    places = np.flatnonzero(np.isnan(block.values[0]))
    return [block.labels[place] for place in places if np.isnan(block.values[:, place]).all()]


def padded(block: Reduced, subjects: list[str]) -> Reduced:
    """For all these subjects, among whom the block's own are in order."""
    if block.labels == subjects:
        return block
    has = np.isin(subjects, block.labels)
    quality = {name: _spaced(np.asarray(measure, float), has) for name, measure in block.quality.items()}
    counts = block.counts | {LACKING: int((~has).sum())}
    return replace(
        block,
        values=_spaced(block.values[:], has),
        labels=subjects,
        quality=quality,
        counts=counts,
        lacking=~has,
        reread=None,
    )


def _spaced(values: np.ndarray, has: np.ndarray) -> np.ndarray:
    """With NaN along the last axis wherever `has` is False."""
    found = np.full((*values.shape[:-1], len(has)), np.nan, values.dtype)
    found[..., has] = values
    return found


class PaddedSingles(Singles):
    def __init__(self, singles: Singles, has: np.ndarray) -> None:
        self._singles, self._has, self.places = singles, has, singles.places

    def __len__(self) -> int:
        return len(self._singles)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return _spaced(self._singles[rows], self._has)

    def with_gaps(self) -> Self:
        return type(self)(self._singles.with_gaps(), self._has)


def check_each_block(matching: Matching, counts: dict[str, int]) -> None:
    """`counts` are, by block, the subjects who have it."""
    for name, count in counts.items():
        if count < min(FEWEST_WITH_A_BLOCK, max(counts.values())):
            raise InputError(
                f"Only {count} of the subjects have {name}, and it takes {FEWEST_WITH_A_BLOCK} to learn from a block "
                "that others lack. Remove it from the study.",
                matching.matches[name].block.key,
            )


def is_worth_keeping(matching: Matching) -> bool:
    """From a matching that keeps them: whether many lack a block, and each block still has enough."""
    everyone, without = len(matching.subjects), Counter(chain(*matching.lacking.values()))
    is_many = len(matching.lacking) >= WORTH_KEEPING * everyone
    return is_many and everyone - max(without.values()) >= FEWEST_WITH_A_BLOCK


def who_has_what(matching: Matching, cohort: Cohort | None) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each choice of blocks that some have; no rows if everyone has everything."""
    names, lacking = list(matching.matches), dict(matching.lacking)
    subjects = cohort.subjects if cohort else matching.subjects
    if cohort and matching.keeps_incomplete:
        lacking = {
            subject: [name for name in names if not cohort.blocks[name].has[row]]
            for row, subject in enumerate(subjects)
        }
    by_choice: dict[tuple[str, ...], list[str]] = {}
    for subject in dict.fromkeys([*subjects, *lacking]):
        by_choice.setdefault(tuple(lacking.get(subject, ())), []).append(subject)
    clinical, kept, rows = matching.clinical, set(subjects), []
    groups = clinical.diagnosis.listed_groups if clinical.diagnosis else {}
    for lacks, members in sorted(by_choice.items(), key=lambda pair: (len(pair[0]), -len(pair[1]))):
        counts = clinical.diagnosis.take(clinical.rows(members)).counts().values() if clinical.diagnosis else ()
        numbers = (len(members), len(kept.intersection(members)), *counts)
        has = listing([name for name in names if name not in lacks], len(names))
        rows.append([has, *(f"{each:,}" for each in numbers)])
    return ["Have", "Subjects", "Analysed", *groups], rows if any(by_choice) else []


def remark(cohort: Cohort) -> list[str]:
    """For the account and the methods text."""
    lack = [f"{(~block.has).sum():,} lack {name}" for name, block in cohort.blocks.items() if not block.has.all()]
    sentence = (
        f"Incomplete subjects are kept: {listing(lack)}. Each block learns from those who have it, each subject is "
        "scored from what they have, and lacking a block counts for nothing."
    )
    return [sentence] if lack else []
