"""From what a folder holds to a proposed study. Each guess is a choice that the user sees and can change."""

import copy
import re
from dataclasses import replace
from pathlib import Path

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Progress, silent
from smsma_viz.core.records import Record
from smsma_viz.discovery import roles as guess
from smsma_viz.discovery.analysed_groups import settle_groups
from smsma_viz.discovery.contents import Contents, TableFile
from smsma_viz.discovery.draft import Draft, DraftBlock, kind_of, review, source_of
from smsma_viz.discovery.table_blocks import column_blocks, is_of_brain, measurements
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.modalities.finder import Offer
from smsma_viz.modalities.patterns import ADNI_ID, ANY_FILE, SUBJECT, files_by_subject, session_of
from smsma_viz.modalities.registry import source_type
from smsma_viz.study.incomplete import FEWEST_WITH_A_BLOCK, KEEP, is_worth_keeping
from smsma_viz.tables.grid import name_key
from smsma_viz.tables.rows import Rows
from smsma_viz.tables.sites import site_columns
from smsma_viz.tables.visits import first_visit, visit_key

PRESETS = {"": "No preset", "adni": "ADNI export", "bids": "BIDS derivatives"}
ADNI_OUTCOME = {"CDRSB": 3.17, "ADAS13": 0.11, "MMSE": -0.57}
"""The composite of Kawaguchi and Yamashita (2017)."""
CLINICAL_FILE = re.compile(r"clinic|klini|participants|pheno|demogr|adnimerge|subjects|patient|design", re.IGNORECASE)
NOTHING_FOUND = (
    "No images, genotypes or tables were found here. Images need to be NIfTI, Analyze or MGH files, one for "
    "each subject; convert DICOM files and normalise them first."
)
MOST_NAMED = 5
LONGEST_PROPOSED = 40
MOST_TABLE_BLOCKS = 8


def propose(folder: Path, contents: Contents, preset: str | None = None, progress: Progress = silent) -> Draft:
    """The likeliest study: each kind proposes its own blocks, on its usual side.

    `preset` is one of `PRESETS`; by default it is recognised from the files.
    """
    if not (contents.sets or contents.tables):
        raise InputError("\n".join(contents.notes) or NOTHING_FOUND)
    progress("Choosing the clinical table", 0, 0)
    preset = recognise(contents) if preset is None else preset
    draft = Draft(folder, rest={"title": folder.name}, preset=preset, notes=list(contents.notes))
    table = max(contents.tables, key=lambda each: _clinical_merit(each, contents, preset), default=None)
    if table is not None:
        draft.clinical = propose_clinical(table, contents, preset)
    people = _people(draft, contents)
    offers = _chosen(folder, contents, people, preset)
    for kind, finder in contents.finders.items():
        own = [offer for offer in offers if kind_of(offer.table) == kind]
        if table is not None and (covariates := finder.covariates(own, table.header)):
            draft.clinical["covariates"] = [*draft.clinical.get("covariates", []), *covariates]
    for offer in offers:
        draft.modalities.append(propose_modality(draft, offer, contents))
    if others := [_name(offer, folder) for found in contents.sets.values() for offer in found if offer not in offers]:
        draft.notes.append(f"Also in the folder: {listing(others, MOST_NAMED)}.")
    if rows := _rows(draft.clinical):
        if not any(_is_scan(each.kind) for each in draft.modalities):
            _add_tables(draft, rows, contents, people)
        _follow_session(draft)
        settle_groups(draft)
    if len(draft.modalities) > 1:
        keeping = replace(draft, rest=draft.rest | {"incomplete": KEEP})
        if (study := review(keeping, [folder]).study) and is_worth_keeping(study.matching()):
            return keeping
    return draft


def extended(draft: Draft, before: Contents, now: Contents) -> Draft:
    """The draft with every choice kept, and with what would be proposed of the files that are new or mended."""
    draft, fresh = copy.deepcopy(draft), propose(draft.folder, now, draft.preset or None)
    readable = {table.path.as_posix() for table in before.tables if table.header}
    known = readable | {source_of(offer.table) for offers in before.sets.values() for offer in offers}
    has_roles = bool(draft.clinical.keys() & {"diagnosis", "outcome", "covariates"})
    takes_table = bool(fresh.clinical) and not has_roles and fresh.clinical["path"] not in known
    if takes_table:
        draft.clinical = fresh.clinical
    for block in fresh.modalities:
        is_new = takes_table if block.kind == "columns" else block.source not in known
        if is_new and block.source not in [each.source for each in draft.modalities]:
            block.name = draft.free_name(block.name)
            draft.modalities.append(block)
    draft.notes = fresh.notes
    return draft


def recognise(contents: Contents) -> str:
    """The preset that the files call for."""
    firsts = (ids[0] for table in contents.tables for ids in table.keys.values() if ids)
    if any(re.fullmatch(ADNI_ID, first) for first in firsts):
        return "adni"
    paths = (str(offer.table[key]) for key, offers in contents.sets.items() for offer in offers)
    return "bids" if any(re.search(r"/sub-\{subject\}[_/]", path) for path in paths) else ""


def propose_clinical(table: TableFile, contents: Contents, preset: str) -> Record:
    """The [clinical] table for this file."""
    clinical: Record = {"path": table.path.as_posix()}
    if column := guess.guess_id(table, _sources(table, contents))[0]:
        clinical["id"] = column
    rows = _rows(clinical)
    # A scan belongs to one visit, so only a study of tables keeps them all.
    has_scans = any(map(_is_scan, contents.sets))
    if rows and rows.visits and len(set(rows.people)) < len(rows.people) and (has_scans or preset == "adni"):
        clinical["visit"] = first_visit(rows.visits, rows.people, rows.frame)
        rows = _rows(clinical)
    if rows is None:
        return clinical
    # A column with a faulty cell keeps its role, and the review names the cell: to drop age would change the result.
    clinical |= guess.guess_roles(rows.frame)
    if preset == "adni" and set(ADNI_OUTCOME) <= set(rows.frame.select_dtypes("number")):
        clinical["outcome"] = dict(ADNI_OUTCOME)
    return clinical


def propose_modality(draft: Draft, offer: Offer, contents: Contents) -> DraftBlock:
    """A block for the draft, with a free name, its usual side and options that suit it."""
    kind = kind_of(offer.table)
    if kind not in contents.finders:
        return DraftBlock(draft.free_name("clinical"), "x", dict(offer.table))
    if kind == Table.key and (found := contents.table_at(offer.table[kind])):
        offer = _table_offer(found, _people(draft, contents))
    finder = contents.finders[kind]
    name, table = finder.block(offer, draft.folder)
    return DraftBlock(draft.free_name(name[:LONGEST_PROPOSED] or kind), finder.side, table)


def _chosen(folder: Path, contents: Contents, people: list[str], preset: str) -> list[Offer]:
    """Two kinds that give a block one name hold one measure. That of more people is taken, or else the later kind."""
    by_name: dict[str, Offer] = {}
    for finder in contents.finders.values():
        for offer in finder.choose(folder, people, preset):
            rival = by_name.get(name := finder.block(offer, folder)[0])
            if rival is None or offer.n_among(people) >= rival.n_among(people):
                by_name[name] = offer
    return list(by_name.values())


def _is_scan(kind: str) -> bool:
    return not (source_type(kind).is_genetic or issubclass(source_type(kind), Table))


def _name(offer: Offer, folder: Path) -> str:
    kind = kind_of(offer.table)
    first = source_of(offer.table | {kind: as_list(offer.table[kind])[:1]})
    return f"{first.removeprefix(f'{folder.as_posix()}/')} ({offer.n_subjects:,} subjects)"


def _people(draft: Draft, contents: Contents) -> list[str]:
    """The IDs of the clinical table."""
    table = contents.table_at(draft.clinical.get("path", ""))
    return table.ids(draft.clinical.get("id")) if table else []


def _table_offer(table: TableFile, people: list[str]) -> Offer:
    """A table as a block, with the column that holds these people's IDs, and without its clinical columns."""
    block: Record = {"table": table.path.as_posix()}
    column = guess.guess_id(table, [[people]] if people else [])[0]
    if column is not None:
        block["id"] = column
    if measurements(table) and (rows := _rows(block | {"path": block["table"]})):
        texts = [name for name in rows.frame.select_dtypes(exclude="number") if name != rows.visit_column]
        if others := [*guess.role_columns(list(rows.frame)), *site_columns(rows.frame), *texts]:
            block["exclude"] = list(dict.fromkeys(others))
    return Offer(block, [table.ids(column)])


def _sources(table: TableFile, contents: Contents) -> list[list[list[str]]]:
    """The IDs that a clinical table should have: those of the scans and genotypes, or else of the other tables."""
    offers = [offer for finder in contents.finders.values() for offer in finder.offers[: finder.n_consulted]]
    scanned = [offer.spellings for offer in offers if offer.spellings]
    return scanned or [[each.ids()] for each in contents.tables[:8] if each.keys and each != table]


def _clinical_merit(table: TableFile, contents: Contents, preset: str) -> tuple[int, ...]:
    n_paired = guess.guess_id(table, _sources(table, contents))[1]
    scores, ages = (guess.named(table.header, words) for words in (guess.OUTCOMES, guess.AGES))
    roles = sum(map(bool, (guess.diagnosis_columns(table.header), scores, ages)))
    standard = name_key(table.path.stem).startswith({"adni": "adnimerge", "bids": "participants"}.get(preset, "\0"))
    fits = n_paired > 0 or not contents.sets
    usual_name = bool(CLINICAL_FILE.search(table.path.name))
    describes = n_paired > 0 and not measurements(table)
    return bool(table.header) and fits, standard, roles, describes, usual_name, n_paired, -len(table.header)


def _rows(clinical: Record) -> Rows | None:
    options = {key: clinical[key] for key in ("id", "visit") if key in clinical}
    try:
        return Table(clinical["path"], **options).rows if clinical else None
    except InputError:  # the review names what is at fault
        return None


def _add_tables(draft: Draft, rows: Rows, contents: Contents, people: list[str]) -> None:
    """Runs of columns and tables of measurements. Genotypes, or else the widest that is not of the brain, are X."""
    blocks = [
        (DraftBlock(name, "y", {"columns": patterns}), find_columns(patterns, rows.frame))
        for name, patterns in column_blocks(rows.frame).items()
    ]
    taken = {column for offers in contents.sets.values() for offer in offers for column in offer.columns}
    blocks = [(block, columns) for block, columns in blocks if taken.isdisjoint(columns)]
    own = contents.table_at(draft.clinical["path"])
    # A table of nothing but measurements is a block itself, even if it also lists the subjects.
    whole = own and not blocks and not guess.role_columns(own.header)
    tables = [table for table in contents.tables if measurements(table) and (table is not own or whole)]
    tables = [table for table in tables if 2 * len(taken.intersection(table.header)) < len(measurements(table))]
    offers = [_table_offer(table, people) for table in tables]
    counts = [offer.n_among(people) for offer in offers]
    for table, offer, n_paired in zip(tables, offers, counts, strict=True):
        if 2 * n_paired <= min(len(people), offer.n_subjects):
            continue
        if n_paired >= min(FEWEST_WITH_A_BLOCK, max(counts)) and len(blocks) < MOST_TABLE_BLOCKS:
            blocks.append((block := propose_modality(draft, offer, contents), measurements(table)))
            if used := [column for column in table.header if column in taken]:
                block.table["exclude"] = [*block.table.get("exclude", []), *used]
        else:
            draft.notes.append(f"Also in the folder: {table.path.name} ({n_paired:,} subjects).")
    has_brain = any(not each.is_genetic for each in draft.modalities)
    has_brain |= any(is_of_brain(columns) for _, columns in blocks)
    for modality, columns in sorted(blocks, key=lambda block: -len(block[1])):
        faces_brain = has_brain and not any(each.is_genetic for each in draft.modalities)
        modality.side = "x" if not is_of_brain(columns) and (faces_brain or not draft.modalities) else "y"
        modality.name = draft.free_name(modality.name)
        draft.modalities.append(modality)


def _follow_session(draft: Draft) -> None:
    """Pair BIDS images with the table's rows of their own session, which need not be the first."""
    sets = [each for each in draft.modalities if session_of(each.pattern)]
    every = _rows({key: value for key, value in draft.clinical.items() if key != "visit"}) if sets else None
    if "visit" not in draft.clinical or every is None:
        return
    visits = {visit_key(visit): visit for visit in every.visits or []}
    for block in sets:
        folders, _, name = block.pattern.rpartition("/")
        by_scan = f"{folders.replace(SUBJECT, '*')}/{name.replace(f'{SUBJECT}_ses-*', SUBJECT)}"
        if (session := visit_key(session_of(block.pattern))) in visits:
            draft.clinical["visit"] = visits[session]
        elif any(visit_key(session_of(label)) in visits for label in files_by_subject(Path(by_scan), ANY_FILE)):
            block.table[block.kind] = by_scan  # Each name now gives its person and its session.
            draft.clinical.pop("visit", None)
        else:
            draft.notes.append(f"No visit in the table is named as the session of {name}: check `visit`.")
