"""Pairs the IDs of two sources by one rule that can be shown. Row order plays no part."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from smsma_viz.core.errors import listing

FILLER = {"sub", "subj", "subject"}
PART = re.compile(r"\d+|[^\W\d_]+")
SHORTEST_DISTINCTIVE = 5
MOST_LOOK_ALIKES = 3
"""Enough to report a collision."""

Pairs = set[tuple[int, int]]
"""Positions in the two lists of IDs."""


class Ids:
    """IDs in one spelling, taken apart once however many sources they are tried against."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts

    @cached_property
    def parts(self) -> list[tuple[str, ...]]:
        """The runs of digits and of letters in each."""
        found = (PART.findall(unicodedata.normalize("NFKC", text).casefold()) or [text] for text in self.texts)
        return [tuple([part for part in parts if part not in FILLER] or parts) for parts in found]

    @cached_property
    def unpadded(self) -> list[tuple[str, ...]]:
        return [tuple([part.lstrip("0") or "0" for part in parts]) for parts in self.parts]


@dataclass(frozen=True)
class Pairing:
    rule: str
    looseness: int
    """0 for identical IDs, and `LOOSE` where they are not even the same apart from their spelling."""
    pairs: Pairs
    clash: str = ""
    """What to tell the user, if the rule cannot tell some IDs apart."""


SAME: list[tuple[str, Callable[[Ids], Sequence[Hashable]]]] = [
    ("identical IDs", lambda ids: ids.texts),
    ("the same ID, apart from case, separators and “sub-”", lambda ids: ids.parts),
    ("the same ID, apart from case, separators, “sub-” and leading zeros", lambda ids: ids.unpadded),
]
LOOSE = len(SAME)


def weigh_ids(ids: Ids, spellings: Sequence[Ids]) -> Pairing:
    """The pairs of sorted IDs. The strictest rule stands unless a looser one keeps all its pairs and adds more."""
    labels = spellings[0].texts
    most = min(len(ids.texts), len(labels))
    best = Pairing("no ID in common", LOOSE, set())

    def consider(rule: str, looseness: int, pairs: Pairs, spelling: Ids) -> None:
        nonlocal best
        if pairs >= best.pairs and all(_reach(pairs, side) > _reach(best.pairs, side) for side in (0, 1)):
            best = Pairing(rule + ("" if spelling is spellings[0] else " (with the family ID)"), looseness, pairs)

    for spelling in spellings:
        for looseness, (rule, keys) in enumerate(SAME):
            if len(best.pairs) < most:
                consider(rule, looseness, _join(keys(ids), keys(spelling)), spelling)
    # These rules could pair strangers among the few IDs left over, so they serve only where the others fail.
    if 2 * len(best.pairs) < most:
        for spelling in spellings:
            consider("the ID inside a longer name", LOOSE, _inside(ids, spelling), spelling)
            consider("the name inside a longer ID", LOOSE, {(i, j) for j, i in _inside(spelling, ids)}, spelling)
            consider("the same ID, with its separators left out", LOOSE, _run_together(ids, spelling), spelling)
            if best.pairs:
                break
    clash = _entered_twice(best, ids) or _collisions(best, ids.texts, labels)
    return replace(best, clash=clash)


def _reach(pairs: Pairs, side: int = 0) -> int:
    return len({pair[side] for pair in pairs})


def _positions(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    positions: dict[Hashable, list[int]] = defaultdict(list)
    for position, key in enumerate(keys):
        if len(positions[key]) < MOST_LOOK_ALIKES:
            positions[key].append(position)
    return positions


def _join(left: Iterable[Hashable], right: Iterable[Hashable]) -> Pairs:
    positions = _positions(right)
    return {(i, j) for i, key in enumerate(left) for j in positions.get(key, ())}


def _run_together(ids: Ids, labels: Ids) -> Pairs:
    """BIDS turns 12-345 into sub-12345. IDs that both keep separators, such as 1-11 and 11-1, differ."""
    ours, theirs = (["".join(parts) for parts in each.parts] for each in (ids, labels))
    pairs = _join(ours, theirs)
    return {(i, j) for i, j in pairs if any(ours[i] in text.casefold() for text in (ids.texts[i], labels.texts[j]))}


def _inside(ids: Ids, names: Ids) -> Pairs:
    """IDs that are whole parts of a name.

    A long ID of several parts may be anywhere. Any other could be a date or an image number by chance, so all must
    be at one place: as far from the start, as far from the end, or in the only long number of its width.
    """
    positions = _positions(ids.unpadded)
    lengths = set(map(len, ids.unpadded))
    anywhere = Pairs()
    by_place: dict[tuple[str, int], dict[tuple[int, int], str]] = defaultdict(dict)
    for j, (parts, written) in enumerate(zip(names.unpadded, names.parts, strict=True)):
        for length in lengths:
            for start in range(len(parts) - length + 1):
                for i in positions.get(parts[start : start + length], ()):
                    distinctive = sum(map(len, ids.parts[i])) >= SHORTEST_DISTINCTIVE
                    if distinctive and length > 1:
                        anywhere.add((i, j))
                        continue
                    word = parts[start - 1] if start and not distinctive and parts[start - 1].isalpha() else ""
                    by_place["start", start][i, j] = by_place["end", len(parts) - start - length][i, j] = word
                    widths = (len(part) for part in written if part.isdigit())
                    if distinctive and list(widths).count(len(written[start])) == 1:
                        by_place["width", len(written[start])][i, j] = word

    candidates = [_of_a_kind(words) for words in by_place.values()]
    most = max(map(_reach, candidates), default=0)
    # A part that most names share, such as the 1 of T1, is no ID. Places that do equally well collide.
    return anywhere.union(*(pairs for pairs in candidates if _reach(pairs) == most and (most > 1 or len(pairs) == 1)))


def _of_a_kind(words: dict[tuple[int, int], str]) -> Pairs:
    """The pairs, but for a name with a word of its own before the ID: phantom5 among P4 and P6 is not number 5."""
    counts = Counter(words.values())
    usual = {i for (i, _), word in words.items() if counts[word] > 1}
    # One that fits an ID beside another name stays, so that the collision is seen.
    return {pair for pair in words if pair[0] in usual or len(words) == 1}


def _collisions(pairing: Pairing, ids: Sequence[str], labels: Sequence[str]) -> str:
    if _reach(pairing.pairs, 0) == _reach(pairing.pairs, 1) == len(pairing.pairs):
        return ""
    clashes = []
    for ones, others, pairs in ((ids, labels, pairing.pairs), (labels, ids, {pair[::-1] for pair in pairing.pairs})):
        partners = defaultdict(list)
        for one, other in sorted(pairs):
            partners[one].append(others[other])
        clashes += [
            f"{ones[one]} fits {' and '.join(found[:MOST_LOOK_ALIKES])}"
            for one, found in partners.items()
            if len(found) > 1
        ]
    return (
        f"Some IDs cannot be told apart when matching by {pairing.rule}: {listing(clashes)}. Spell the IDs the same "
        "way everywhere, or narrow the file pattern or the visit, so that each subject has one entry."
    )


def _entered_twice(pairing: Pairing, ids: Ids) -> str:
    """Spellings of one ID that do not each have a partner of their own: either row could be the right one."""
    if _reach(pairing.pairs, 0) == _reach(pairing.pairs, 1) == len(ids.texts):
        return ""
    found = dict(sorted(pairing.pairs))
    twice = [
        " and ".join(ids.texts[i] for i in alike)
        for alike in _positions(ids.unpadded).values()
        if 0 < len({found[i] for i in alike if i in found}) < len(alike)
    ]
    if not twice:
        return ""
    return (
        f"Some people seem to be entered twice, as these IDs cannot be told apart: {listing(twice)}. Remove the "
        "extra rows or, if they are different people, give them different IDs."
    )
