"""The ways in which a source's entries can be read as people, and which way the evidence supports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from smsma_viz.tables.ids import LOOSE, Ids, Pairing, weigh_ids
from smsma_viz.tables.key_columns import clean_ids, is_counter_name, is_running_number, sounds_like_id
from smsma_viz.tables.rows import Rows
from smsma_viz.tables.visits import positions_of, split_visits

CLOSE = 0.9
"""A reading that pairs this share of the best one's entries does as well."""
FEWEST_BEYOND_CHANCE = 3
INDEX = "index"
"""What stands for the ID column of a DataFrame that has none."""


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to tell whose each entry of a source is: a row of a table, a file, or a sample."""

    ids: Sequence[str]
    """One for each entry, and blank if it has none. A person's entries share theirs."""
    visits: Sequence[str] | None = None
    aliases: Sequence[Sequence[str]] = ()
    column: str | None = None
    usual: bool = True
    """False for a column other than the table's ID column."""
    of_scans: bool = False
    """The IDs name single scans of people who may have several."""

    @cached_property
    def entries(self) -> list[list[int]]:
        """The positions that share each distinct ID, sorted by ID so that no order of rows plays a part."""
        return [positions for text, positions in sorted(positions_of(self.ids).items()) if text]

    @cached_property
    def spellings(self) -> list[Ids]:
        return [Ids([spelling[first] for first, *_ in self.entries]) for spelling in (self.ids, *self.aliases)]

    @cached_property
    def counts_rows(self) -> bool:
        return self.column is not None and is_running_number(self.spellings[0].texts)

    @cached_property
    def only_numbers(self) -> bool:
        return all(part.isdecimal() for parts in self.spellings[0].parts for part in parts)

    @property
    def could_be_a_measure(self) -> bool:
        return not (self.usual or sounds_like_id(self.column or "")) and self.only_numbers

    @property
    def doubtful(self) -> bool:
        """A running number matches any numbered files, so it is evidence only if it is also called an ID."""
        return self.counts_rows and not sounds_like_id(self.column or "")


@dataclass(frozen=True, eq=False)
class Agreement:
    """How a reading of the study's rows pairs with a reading of a source."""

    ours: Reading
    theirs: Reading
    pairing: Pairing
    tied: bool = False
    """It does as well as the best fit, but gives the source's entries to other people."""

    @property
    def column(self) -> str:
        return self.ours.column or ""

    @property
    def counts_rows(self) -> bool:
        return self.ours.counts_rows or self.theirs.counts_rows

    @property
    def looseness(self) -> int:
        """The rule's; but a bare number inside a name is weaker evidence than a whole ID there."""
        bare = self.pairing.looseness == LOOSE and (self.ours.only_numbers or self.theirs.only_numbers)
        return LOOSE + 1 if bare else self.pairing.looseness

    @cached_property
    def rows_of(self) -> dict[int, list[int]]:
        """For each of the source's entries that is paired, the study's rows with its ID."""
        ours, theirs = self.ours.entries, self.theirs.entries
        return {entry: ours[i] for i, j in sorted(self.pairing.pairs) for entry in theirs[j]}

    @cached_property
    def n_paired(self) -> int:
        """How many of the source's entries are paired. Several IDs that fit one count once."""
        return sum(len(self.theirs.entries[j]) for j in set(dict(sorted(self.pairing.pairs)).values()))

    def contradicts(self, other: "Agreement") -> bool:
        shared = self.rows_of.keys() & other.rows_of.keys()
        return not shared or any(set(self.rows_of[entry]).isdisjoint(other.rows_of[entry]) for entry in shared)


def table_readings(rows: Rows) -> list[Reading]:
    """By person and visit, by scan, and by each other column that could be the ID."""
    readings = [Reading(rows.people, rows.visits, column=rows.id_column or INDEX)]
    if rows.scans:
        readings.append(Reading(rows.scans, column=rows.id_column or INDEX, of_scans=True))
    people_repeat = len(set(rows.people)) < len(rows.people)
    for column, ids in rows.other_ids.items():
        present = [text for text in ids if text]
        of_scans = people_repeat and len(set(present)) == len(present)
        readings.append(Reading(ids, None if of_scans else rows.visits, column=column, usual=False, of_scans=of_scans))
    return readings


def name_readings(spellings: Sequence[Sequence[str]], known_visits: Iterable[str] = ()) -> list[Reading]:
    """Names as a person and a visit, if they can be, and as they stand."""
    split = split_visits(spellings[0], known_visits)
    whole = Reading(spellings[0], aliases=spellings[1:], of_scans=split is not None)
    return [whole] if split is None else [Reading(*split), whole]


def rank_fits(ours: Sequence[Reading], theirs: Sequence[Reading]) -> list[Agreement]:
    """The fits that pair at least half as many entries as any other, best first.

    The strictest rule says who is who. Of the fits that agree with it, the best names the very scan, or else
    pairs the most entries, or else comes first in the lists.
    """
    fits = [Agreement(one, other, weigh_ids(one.spellings[0], other.spellings)) for one in ours for other in theirs]
    fits = [fit for fit in fits if _beyond_chance(fit, (ours[0], theirs[0]))]
    # A running number reaches numbered files whoever they are of, so it sets no standard.
    most = max((fit.n_paired for fit in fits if not fit.counts_rows), default=0)
    fits = [fit for fit in fits if 2 * fit.n_paired >= most]
    if not fits:
        return []
    strictest = min(fits, key=_doubt)
    rivals = sorted((fit for fit in fits if fit is not strictest and fit.contradicts(strictest)), key=_doubt)
    agreeing = [fit for fit in fits if fit not in rivals]
    agreeing.sort(key=lambda fit: (_needless_clash(fit, strictest), not _names_the_scan(fit, strictest), -fit.n_paired))
    return agreeing + [replace(fit, tied=_ties(fit, strictest)) for fit in rivals]


def rank_id_columns(
    columns: Mapping[str, Sequence[str]], sources: Sequence[Sequence[Sequence[str]]]
) -> list[Agreement]:
    """A table's candidate ID columns, likeliest first, ranked against the source whose IDs they match best.

    Each source is given as its spellings. Columns that match too little are left out.
    """
    ours = [Reading(clean_ids(ids), column=name, usual=not place) for place, (name, ids) in enumerate(columns.items())]
    rankings = [ranked for spellings in sources if spellings and (ranked := rank_fits(ours, name_readings(spellings)))]
    best: dict[str, Agreement] = {}
    for fit in max(rankings, key=lambda ranked: ranked[0].n_paired, default=[]):
        best.setdefault(fit.column, fit)
    return list(best.values())


def _beyond_chance(fit: Agreement, usual: tuple[Reading, Reading]) -> bool:
    """Some numbers of any column are IDs by chance, so one that was not meant as the ID must match in bulk."""
    others = [reading for reading in (fit.ours, fit.theirs) if not reading.usual]
    if not others:
        return fit.n_paired > 0
    if any(reading.counts_rows and is_counter_name(reading.column or "") for reading in others):
        return False
    paired = len({j for _, j in fit.pairing.pairs})
    fewer, more = sorted([len(fit.ours.entries), len(fit.theirs.entries)])
    lettered = not (fit.ours.only_numbers or fit.theirs.only_numbers)
    needed = 0 if lettered and fit.pairing.looseness < LOOSE else fewer / 4
    for reading, default in zip((fit.ours, fit.theirs), usual, strict=True):
        if reading.could_be_a_measure:  # in doubt between it and a running number, it is better to ask
            needed = max(needed, CLOSE * fewer, 0 if default.counts_rows else more / 2)
    return paired >= max(needed, FEWEST_BEYOND_CHANCE)


def _doubt(fit: Agreement) -> tuple[bool, int, int]:
    return fit.ours.doubtful or fit.theirs.doubtful, fit.looseness, -fit.n_paired


def _needless_clash(fit: Agreement, strictest: Agreement) -> bool:
    """A loose rule's collisions say nothing against a strict one, but a person entered twice does."""
    return bool(fit.pairing.clash) and fit.pairing.looseness == LOOSE and not strictest.pairing.clash


def _names_the_scan(fit: Agreement, strictest: Agreement) -> bool:
    as_strict = fit.pairing.looseness < LOOSE or strictest.pairing.looseness == LOOSE
    return fit.ours.of_scans and as_strict and not fit.ours.counts_rows


def _ties(rival: Agreement, best: Agreement) -> bool:
    if (rival.ours.column, rival.theirs.column) == (best.ours.column, best.theirs.column):
        return False
    if best.ours.could_be_a_measure or best.theirs.could_be_a_measure:
        return True
    if rival.n_paired > 2 * best.n_paired:
        return True
    if _doubt(rival)[0] > _doubt(best)[0]:
        return False
    # That a running number is spelled more like the files' numbers proves little.
    if best.ours.counts_rows > rival.ours.counts_rows or best.theirs.counts_rows > rival.theirs.counts_rows:
        return True
    collides = bool(rival.pairing.clash) and not best.pairing.clash
    return rival.looseness == best.looseness and rival.n_paired >= CLOSE * best.n_paired and not collides
