"""Subjects whom the user leaves out by name."""

from collections.abc import Sequence
from dataclasses import replace

from smsma_viz.core.errors import InputError, listing
from smsma_viz.study.matching import Matching

REASON = "left out by choice"


def left_out(matching: Matching, subjects: Sequence[str]) -> Matching:
    # A mistyped ID would otherwise keep in the very person who was meant to go.
    if strangers := sorted(set(subjects) - {*matching.subjects, *matching.dropped, *matching.unlisted}):
        raise InputError(
            f"`leave_out` names {listing(strangers)}, but the study has no such subject. Its IDs look like "
            f"{listing(matching.subjects[:3])}.",
            "leave_out",
        )
    chosen = dict.fromkeys(sorted(set(subjects) & set(matching.subjects)), REASON)
    kept = [subject for subject in matching.subjects if subject not in chosen]
    lacking = {subject: names for subject, names in matching.lacking.items() if subject not in subjects}
    return replace(matching, subjects=kept, lacking=lacking, dropped=matching.dropped | chosen)
