"""Pairs the IDs of two sources by one rule that can be shown. Row order plays no part."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from smsma_viz.core.errors import InputError, listing

FILLER = {"sub", "subj", "subject", "ses", "session", "visit"}
SHORTEST_DISTINCTIVE = 5

Pairs = set[tuple[int, int]]
"""Positions in the two lists of IDs."""


@dataclass(frozen=True)
class Pairing:
    rule: str
    found: dict[int, int]
    """For each of the study's IDs that has a partner, the partner's position."""


def _parts(label: str) -> list[str]:
    parts = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", label).casefold())
    return [part for part in parts if part not in FILLER] or parts or [label]


def _unpadded(label: str) -> tuple[str, ...]:
    return tuple(part.lstrip("0") or "0" for part in _parts(label))


SAME: list[tuple[str, Callable[[str], Hashable]]] = [
    ("identical IDs", str),
    ("the same ID, apart from case, separators and “sub-”", lambda label: tuple(_parts(label))),
    ("the same ID, apart from case, separators, “sub-” and leading zeros", _unpadded),
]


def pair_ids(ids: Sequence[str], spellings: Sequence[Sequence[str]], visits: bool = False) -> Pairing:
    """Pair the study's `ids` with a source's labels, given in one or more `spellings` of equal length.

    The strictest rule stands unless a looser one keeps all its pairs and adds more. With `visits`, each ID
    ends in its visit, which must be matched too. `InputError` lists IDs that the rule cannot tell apart.
    """
    # Only the first few of many look-alikes are compared, so sorting keeps the files' order from choosing them.
    ours, theirs = (sorted(range(len(each)), key=each.__getitem__) for each in (ids, spellings[0]))
    rule, pairs = _pair([ids[i] for i in ours], [[spelling[j] for j in theirs] for spelling in spellings], visits)
    return Pairing(rule, {ours[i]: theirs[j] for i, j in pairs})


def _pair(ids: Sequence[str], spellings: Sequence[Sequence[str]], visits: bool) -> tuple[str, Pairs]:
    labels = spellings[0]
    rule, pairs = "no ID in common", Pairs()

    def consider(name: str, candidate: Pairs, spelling: int) -> None:
        nonlocal rule, pairs
        gains = all(len({p[side] for p in candidate}) > len({p[side] for p in pairs}) for side in (0, 1))
        if gains and candidate >= pairs:
            rule, pairs = name + (" (with the family ID)" if spelling and not visits else ""), candidate

    for number, spelling in enumerate(spellings):
        for name, key in SAME:
            if len(pairs) < min(len(ids), len(labels)):
                consider(name, _join(map(key, ids), map(key, spelling)), number)
    # These rules could pair strangers among the few IDs left over, so they serve only where the others fail.
    if 2 * len(pairs) < min(len(ids), len(labels)):
        for number, spelling in enumerate(spellings):
            consider("the ID inside a longer name", _inside(ids, spelling), number)
            if not visits:
                consider("the name inside a longer ID", {(i, j) for j, i in _inside(spelling, ids)}, number)
                consider("the same ID, with its separators left out", _run_together(ids, spelling), number)
            if pairs:
                break
    _refuse_collisions(pairs, ids, labels, rule)
    return rule, pairs


def _join(left: Iterable[Hashable], right: Iterable[Hashable]) -> Pairs:
    places: dict[Hashable, list[int]] = defaultdict(list)
    for j, key in enumerate(right):
        if len(places[key]) < 3:  # enough to report a collision
            places[key].append(j)
    return {(i, j) for i, key in enumerate(left) for j in places.get(key, ())}


def _run_together(ids: Sequence[str], labels: Sequence[str]) -> Pairs:
    """BIDS turns 12-345 into sub-12345. IDs that both keep separators, such as 1-11 and 11-1, differ."""
    pairs = _join(("".join(_parts(label)) for label in ids), ("".join(_parts(label)) for label in labels))
    return {(i, j) for i, j in pairs if any("".join(_parts(text)) in text.casefold() for text in (ids[i], labels[j]))}


def _inside(ids: Sequence[str], names: Sequence[str]) -> Pairs:
    """IDs that are whole parts of a name. A short ID such as 1 could be any part, so all must be at one place."""
    places = defaultdict(list)
    for i, label in enumerate(ids):
        places[_unpadded(label)].append(i)
    lengths = {len(parts) for parts in places}
    anywhere = Pairs()
    by_offset: dict[int, Pairs] = defaultdict(set)
    for j, name in enumerate(names):
        parts = _unpadded(name)
        for length in lengths:
            for offset in range(len(parts) - length + 1):
                piece = parts[offset : offset + length]
                for i in places.get(piece, [])[:3]:
                    distinctive = length > 1 and len("".join(_parts(ids[i]))) >= SHORTEST_DISTINCTIVE
                    (anywhere if distinctive else by_offset[offset]).add((i, j))

    def reach(pairs: Pairs) -> int:
        return len({i for i, _ in pairs})

    most = max(map(reach, by_offset.values()), default=0)
    # A part that most names share, such as the 1 of T1, is no ID. Places that do equally well collide.
    best = [pairs for pairs in by_offset.values() if reach(pairs) == most and (most > 1 or len(pairs) == 1)]
    return anywhere.union(*best)


def _refuse_collisions(pairs: Pairs, ids: Sequence[str], labels: Sequence[str], rule: str) -> None:
    clashes = []
    for ones, others, ordered in ((ids, labels, pairs), (labels, ids, {pair[::-1] for pair in pairs})):
        partners = defaultdict(list)
        for one, other in sorted(ordered):
            partners[one].append(others[other])
        clashes += [f"{ones[one]} fits {' and '.join(found[:3])}" for one, found in partners.items() if len(found) > 1]
    if clashes:
        raise InputError(
            f"Some IDs cannot be told apart when matching by {rule}: {listing(clashes)}. Spell the IDs the same way "
            "everywhere, or narrow the file pattern or the visit, so that each subject has one entry."
        )
