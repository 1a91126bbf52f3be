"""The account of a study that the command, the notebook and the dashboard all give."""

from collections import defaultdict
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from textwrap import wrap

from smsma_viz.core.errors import counted, listing
from smsma_viz.study.clinical import Roles
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.demographics import demographics
from smsma_viz.study.incomplete import who_has_what
from smsma_viz.study.matching import Match, Matching

MOST_LISTED = 200
LINE_WIDTH, NARROWEST_WRAPPED, GAP = 118, 40, "  "
STYLE = (
    "<style>.smsma-account table{border-collapse:collapse;margin:2px 0 14px}"
    ".smsma-account h4{margin:10px 0 2px}.smsma-account p{margin:2px 0}"
    ".smsma-account th,.smsma-account td{text-align:left;vertical-align:top;padding:3px 18px 3px 0;"
    "border-bottom:1px solid #8883;overflow-wrap:break-word}</style>"
)


@dataclass(frozen=True)
class Section:
    """A small table of text."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        rows = [
            ["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in [self.header, *self.rows]
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        # The widest columns give way, until a line fits.
        while sum(widths) + len(GAP) * len(widths) > LINE_WIDTH and max(widths) > NARROWEST_WRAPPED:
            widths[widths.index(max(widths))] -= 1
        lines = [self.title]
        for row in rows:
            wrapped = (wrap(cell, width or 1, break_on_hyphens=False) for cell, width in zip(row, widths, strict=True))
            lines += [GAP + GAP.join(map(str.ljust, cells, widths)) for cells in zip_longest(*wrapped, fillvalue="")]
        return "\n".join(map(str.rstrip, lines))

    def html(self) -> str:
        rows = [("th", self.header), *(("td", row) for row in self.rows)]
        body = "".join(
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>" for tag, row in rows
        )
        return f"<h4>{escape(self.title)}</h4><table>{body}</table>"


@dataclass(frozen=True)
class BlockAccount:
    name: str
    side: str
    kind: str
    rule: str
    """How its IDs were matched."""
    n_found: int
    n_matched: int
    n_features: int | None
    """None until the study is read."""
    counts: dict[str, int]
    example: str
    """One pair of IDs that shows the rule."""
    strangers: list[str]
    """Its IDs that belong to no subject of the study."""
    unusual: list[str]
    """Subjects whose data are unlike the rest. They are kept."""


@dataclass(frozen=True, repr=False)
class Account:
    """Plain values. Subject IDs appear in `text`, `html` and `sections` only with ``subjects=True``."""

    title: str
    n_subjects: int
    summary: list[str]
    reference: str
    table_counts: dict[str, int]
    blocks: list[BlockAccount]
    dropped: dict[str, str]
    """Subjects left out, with all their reasons."""
    unlisted: dict[str, str]
    """Those who have files but no row, and so are left out too."""
    demographics: Section | None
    relatives: list[tuple[str, str, float]]
    who_has_what: Section
    """With no rows if everyone has every block."""

    def sections(self, subjects: bool = False) -> list[Section]:
        found = [
            self.matched(subjects),
            self.who_has_what,
            self.left_out(subjects),
            self.quality(subjects),
            self.demographics,
        ]
        if subjects:
            pairs = [[one, other, f"{kinship:.2f}"] for one, other, kinship in self.relatives[:MOST_LISTED]]
            found.append(Section("Relatives", ["Subject", "With", "Kinship (0.5 is the same person)"], pairs))
        return [section for section in found if section is not None and section.rows]

    def matched(self, subjects: bool = False) -> Section:
        rows = [
            [
                f"{block.name} ({block.side.upper()}, {block.kind})",
                f"{block.n_matched:,} of {block.n_found:,}",
                "" if block.n_features is None else f"{block.n_features:,}",
                block.rule + (f" ({block.example})" if subjects and block.example else ""),
            ]
            for block in self.blocks
        ]
        header = ["Block", "Matched", "Features", "Rule"]
        shown = [0, 1, 2, 3] if any(row[2] for row in rows) else [0, 1, 3]
        return Section(
            f"Matched to {self.reference}", [header[i] for i in shown], [[r[i] for i in shown] for r in rows]
        )

    def left_out(self, subjects: bool = False, most: int = MOST_LISTED) -> Section:
        by_reason = defaultdict(list)
        for subject, reason in [*self.dropped.items(), *self.unlisted.items()]:
            by_reason[reason].append(subject)
        rows = [[reason, f"{len(ids):,}", listing(ids, most)] for reason, ids in by_reason.items()]
        width = 3 if subjects else 2
        return Section("Left out", ["Reason", "Number", "Who"][:width], [row[:width] for row in rows])

    def quality(self, subjects: bool = False) -> Section:
        rows = [[self.reference, what, f"{count:,}"] for what, count in self.table_counts.items()]
        for block in self.blocks:
            rows += [[block.name, what, f"{count:,}"] for what, count in block.counts.items()]
            if block.unusual:
                who = f": {listing(block.unusual, 50)}" if subjects else ""
                rows.append([block.name, "subjects unlike the rest (kept)", f"{len(block.unusual):,}{who}"])
        return Section("Quality control", ["Source", "What", "Number"], rows)

    def text(self, subjects: bool = True) -> str:
        head = "\n".join(filter(None, [self.title, *self.summary]))
        return "\n\n".join([head, *(section.text() for section in self.sections(subjects))])

    def html(self, subjects: bool = False) -> str:
        title = f"<h4>{escape(self.title)}</h4>" if self.title else ""
        lines = "".join(f"<p>{escape(line)}</p>" for line in self.summary)
        sections = "".join(section.html() for section in self.sections(subjects))
        return f'{STYLE}<div class="smsma-account">{title}{lines}{sections}</div>'

    def __repr__(self) -> str:
        return self.text(subjects=False)

    def _repr_html_(self) -> str:
        return self.html()


def make_account(
    title: str,
    roles: Roles,
    notes: list[str],
    matching: Matching,
    cohort: Cohort | None,
    weights: dict[str, float] | None,
) -> Account:
    subjects = cohort.subjects if cohort else matching.subjects
    dropped = cohort.dropped if cohort else matching.dropped
    described = demographics(matching, subjects)
    table_counts = {}
    if matching.table is not None:
        rows, clinical = matching.table.rows, matching.clinical
        used = [name for name in [*clinical.answers, *clinical.covariates] if name in rows.notes]
        table_counts = rows.counts | {
            f"values of {name} {what}": count for name in used for what, count in rows.notes[name].items()
        }
    return Account(
        title,
        len(subjects),
        _summary(roles, matching, subjects, len(dropped) + len(matching.unlisted), weights)
        + _adjustments(roles, matching, cohort)
        + notes,
        matching.reference,
        table_counts,
        [_block(match, cohort) for match in matching.matches.values()],
        dict(dropped),
        matching.unlisted,
        Section("Demographics", *described) if described else None,
        cohort.relatives if cohort else [],
        Section("Who has what", *who_has_what(matching, cohort)),
    )


def _block(match: Match, cohort: Cohort | None) -> BlockAccount:
    block = match.block
    reduced = cohort.blocks[block.name] if cohort else None
    return BlockAccount(
        block.name,
        block.side,
        block.source.key,
        match.rule,
        match.n_labels,
        match.n_labels - len(match.strangers),
        reduced.space.n_features if reduced else None,
        dict(reduced.counts) if reduced else {},
        next((f"{subject} is {label}" for subject, label in match.labels.items() if subject != label), ""),
        match.strangers,
        reduced.unusual() if reduced else [],
    )


def _summary(
    roles: Roles, matching: Matching, subjects: list[str], n_dropped: int, learned: dict[str, float] | None
) -> list[str]:
    clinical = matching.clinical
    rows = clinical.rows(subjects)
    n_people, n_groups = len(set(matching.people[rows])), len(set(matching.groups[rows]))
    visits = n_people < len(subjects)
    count = f"{len(subjects):,} visits of {n_people:,} people" if visits else f"{len(subjects):,} subjects"
    lines = [f"{count} can be analysed" + (f"; {n_dropped:,} left out." if n_dropped else ".")]
    if visits:
        lines.append("A person's visits stay together in folds.")
    if n_groups < n_people:
        lines.append(f"{n_groups:,} groups ({roles.groups}) stay together in folds.")
    weights = learned or clinical.weights
    if not clinical.outcome_name:
        lines += [] if clinical.answers else ["No outcome: the fit is unsupervised."]
    elif weights is None:
        how = "from the subjects who are not analysed" if roles.outcome_weights_from else "in every fit"
        lines.append(f"Outcome: {clinical.outcome_name}, with weights learned {how}.")
    elif isinstance(roles.outcome, list | dict):
        terms = " ".join(f"{'-' if w < 0 else '+'} {abs(w):.3g} × {name}" for name, w in weights.items())
        terms = terms.removeprefix("+ ")
        lines.append(f"Outcome: {terms}" + (", learned from the subjects who are not analysed." if learned else "."))
    else:
        lines.append(f"Outcome: {clinical.outcome_name}.")
    if clinical.timed_by:
        lines.append(f"The change is each person's slope from this visit on, timed by {clinical.timed_by}.")
    for target in filter(None, (clinical.diagnosis, clinical.survival)):
        lines.append(target.take(rows).in_words())
    return lines


def _adjustments(roles: Roles, matching: Matching, cohort: Cohort | None) -> list[str]:
    clinical, stated = matching.clinical, roles.ancestry
    sites = [name for name in clinical.sites if clinical.sites.loc[matching.subjects, name].nunique() > 1]
    names = [*clinical.covariates, *clinical.products, *(f"{name} (site, as categories)" for name in sites)]
    n_components = len(cohort.covariate_space.components) if cohort and cohort.covariate_space else stated
    if n_components:
        names.append(counted(n_components, "ancestry component"))
    lines = [f"Adjusted for: {listing(names)}."] if names else []
    return lines + (cohort.confounding.sentences if cohort else [])
