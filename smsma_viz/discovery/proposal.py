"""From what a folder holds to a proposed study. Each guess is a choice that the user sees and can change."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress, silent
from smsma_viz.core.records import Record
from smsma_viz.discovery import roles as guess
from smsma_viz.discovery.contents import Findings, Offer, TableFile
from smsma_viz.discovery.draft import Draft, Modality, kind_of
from smsma_viz.discovery.image_sets import choose_images, image_name, image_table
from smsma_viz.modalities.columns.table import Table
from smsma_viz.modalities.volumes.pattern import ADNI_ID
from smsma_viz.tables.grid import name_key
from smsma_viz.tables.rows import Rows

PRESETS = {"": "No preset", "adni": "ADNI export", "bids": "BIDS derivatives"}
ADNI_MISSING = [-1, -4]
ADNI_OUTCOME = {"CDRSB": 3.17, "ADAS13": 0.11, "MMSE": -0.57}
"""The composite of Kawaguchi and Yamashita (2017)."""
CLINICAL_FILE = re.compile(r"clinic|klini|participants|pheno|demogr|adnimerge|subjects|patient|design", re.IGNORECASE)
MOST_TABLE_BLOCKS = 4


def propose(
    folder: Path, findings: Findings, roots: Sequence[Path], preset: str | None = None, progress: Progress = silent
) -> Draft:
    """The likeliest study: genotypes or background columns on side X, and images on side Y.

    `preset` is one of `PRESETS`; by default it is recognised from the files.
    """
    if not (findings.images or findings.genotypes or findings.tables):
        raise InputError(
            "No images, genotypes or tables were found here. Images need to be NIfTI, Analyze or MGH files, one for "
            "each subject; convert DICOM files and normalise them first."
        )
    progress("Choosing the clinical table", 0, 0)
    preset = recognise(findings) if preset is None else preset
    draft = Draft(folder, rest={"title": folder.name}, preset=preset)
    table = max(findings.tables, key=lambda each: _clinical_merit(each, findings, preset), default=None)
    if table is not None:
        draft.clinical = propose_clinical(table, findings, preset)
    people = _people(draft, findings)

    def matching(offers: list[Offer]) -> list[Offer]:
        return [offer for offer in offers if guess.overlap(people, offer.spellings)] or offers

    genotypes = sorted(findings.genotypes, key=lambda offer: -guess.overlap(people, offer.spellings))[:1]
    offers = genotypes + choose_images(matching(findings.images), folder, preset == "bids")
    for done, offer in enumerate(offers):
        progress("Comparing the images' scales", done, len(offers))
        draft.modalities.append(propose_modality(draft, offer, findings, roots))
    if table is not None and (rows := _rows(draft.clinical)):
        if not offers:
            _add_tables(draft, rows, findings, people)
        elif not genotypes:
            _add_background(draft, rows)
        _follow_session(draft)
    return draft


def recognise(findings: Findings) -> str:
    """The preset that the files call for."""
    firsts = (ids[0] for table in findings.tables for ids in table.keys.values() if ids)
    if any(re.fullmatch(ADNI_ID, first) for first in firsts):
        return "adni"
    return "bids" if any(re.search(r"/sub-\{subject\}[_/]", each.table["images"]) for each in findings.images) else ""


def propose_clinical(table: TableFile, findings: Findings, preset: str) -> Record:
    """The [clinical] table for this file."""
    clinical: Record = {"path": table.path.as_posix()}
    if column := guess.guess_id(table, _sources(table, findings))[0]:
        clinical["id"] = column
    if preset == "adni":
        clinical["missing"] = list(ADNI_MISSING)
    rows = _rows(clinical)
    # A scan belongs to one visit, so only a study of tables keeps them all.
    if rows and rows.visits and len(set(rows.people)) < len(rows.people) and (findings.images or preset == "adni"):
        clinical["visit"] = guess.guess_baseline(rows.visits)
        rows = _rows(clinical)
    if rows is None:
        return clinical
    usable = rows.frame.drop(columns=list(rows.problems), errors="ignore")
    clinical |= guess.guess_roles(usable)
    if preset == "adni" and set(ADNI_OUTCOME) <= set(usable.select_dtypes("number")):
        clinical["outcome"] = dict(ADNI_OUTCOME)
    return clinical


def propose_modality(draft: Draft, offer: Offer, findings: Findings, roots: Sequence[Path]) -> Modality:
    """A block for the draft, with a free name, its usual side and options that suit it."""
    table, kind = dict(offer.table), kind_of(offer.table)
    if kind == "images":
        return Modality(draft.free_name(image_name(table[kind], draft.folder)), "y", image_table(offer))
    if kind == "genotypes":
        name = "snps"
    elif kind == "table":
        name = Path(table[kind]).stem
        if found := findings.table_at(table[kind]):
            table = _table_offer(found, _people(draft, findings)).table
    else:
        name = table[kind][0].strip("*_.- ") if len(table[kind]) == 1 else ""
    return Modality(draft.free_name(name[:40] or "clinical"), "x", table)


def _people(draft: Draft, findings: Findings) -> list[str]:
    """The IDs of the clinical table."""
    table = findings.table_at(draft.clinical.get("path", ""))
    return table.keys.get(draft.clinical.get("id", ""), []) if table else []


def _table_offer(table: TableFile, people: list[str]) -> Offer:
    """A table as a block, with the column that holds these people's IDs."""
    column = guess.guess_id(table, [[people]] if people else [])[0]
    if column is None:
        return Offer({"table": table.path.as_posix()})
    return Offer({"table": table.path.as_posix(), "id": column}, [table.keys[column]])


def _sources(table: TableFile, findings: Findings) -> list[list[list[str]]]:
    """The IDs that a clinical table should have: those of the scans and genotypes, or else of the other tables."""
    scanned = [offer.spellings for offer in [*findings.genotypes[:2], *findings.images[:4]] if offer.spellings]
    return scanned or [[next(iter(each.keys.values()))] for each in findings.tables[:8] if each.keys and each != table]


def _clinical_merit(table: TableFile, findings: Findings, preset: str) -> tuple[bool, bool, int, bool, int, int]:
    reach = guess.guess_id(table, _sources(table, findings))[1]
    roles = sum(bool(guess.named(table.header, words)) for words in (guess.DIAGNOSES, guess.OUTCOMES, guess.AGES))
    standard = name_key(table.path.stem).startswith({"adni": "adnimerge", "bids": "participants"}.get(preset, "\0"))
    fits = reach > 0 or not (findings.images or findings.genotypes)
    usual_name = bool(CLINICAL_FILE.search(table.path.name))
    return bool(table.header) and fits, standard, roles, usual_name, reach, -len(table.header)


def _rows(clinical: Record) -> Rows | None:
    with suppress(InputError):  # the review names what is at fault
        options = {key: clinical[key] for key in ("id", "visit", "missing") if key in clinical}
        return Table(clinical["path"], **options).rows
    return None


def _add_tables(draft: Draft, rows: Rows, findings: Findings, people: list[str]) -> None:
    """With no scans or genotypes: runs of numbered columns and the other tables, the first on X and the rest on Y."""
    offers = [Offer({"columns": [pattern]}) for pattern in guess.families(rows.frame)]
    others = [_table_offer(each, people) for each in findings.tables if each.path.as_posix() != draft.clinical["path"]]
    offers += [offer for offer in others if 2 * guess.overlap(people, offer.spellings) > len(people)]
    for place, offer in enumerate(offers[:MOST_TABLE_BLOCKS]):
        draft.modalities.append(propose_modality(draft, offer, findings, []))
        draft.modalities[-1].side = "y" if place else "x"


def _add_background(draft: Draft, rows: Rows) -> None:
    """With nothing else to set against the images, age, sex and the like form side X and are no covariates."""
    columns = [name for name in guess.background(rows.frame) if name not in rows.problems]
    if len(columns) > 1:
        draft.modalities.insert(0, Modality(draft.free_name("clinical"), "x", {"columns": columns}))
        draft.clinical.pop("covariates", None)


def _follow_session(draft: Draft) -> None:
    """Where the images are of one BIDS session, take the table's rows of that session."""
    patterns = "/".join(each.table["images"] for each in draft.modalities if each.kind == "images")
    sessions = set(re.findall(r"ses-([^\W_]+)", patterns))
    if "visit" in draft.clinical and len(sessions) == 1:
        session = sessions.pop()
        for visit in (f"ses-{session}", session):
            if _rows(draft.clinical | {"visit": visit}):
                draft.clinical["visit"] = visit
                return
