"""A study while it is being set up: plain choices that may not yet make sense, and what they come to."""

import copy
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.records import Record
from smsma_viz.discovery.carrying import Place, carried
from smsma_viz.discovery.roles import groupings, levels
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.modalities.finder import Outline
from smsma_viz.modalities.registry import KINDS, finder_type, source_type
from smsma_viz.modalities.source import Source
from smsma_viz.study.account import Account
from smsma_viz.study.assembly import check_memory
from smsma_viz.study.clinical import blaming
from smsma_viz.study.config import study_arguments
from smsma_viz.study.study import Study

NO_MODALITY = "Add at least one modality. It can be images, genotypes, a table of measurements or a table's columns."


@dataclass(eq=False)
class DraftBlock:
    """One block. `table` is its table in study.toml, with absolute paths as text."""

    name: str
    side: str
    table: Record
    origin: Place | None = None
    """Where the draft's `model` knows it."""

    @property
    def source(self) -> str:
        return source_of(self.table)

    @property
    def kind(self) -> str:
        return kind_of(self.table)

    @property
    def is_genetic(self) -> bool:
        return self.kind in KINDS and source_type(self.kind).is_genetic

    @property
    def pattern(self) -> str:
        """Empty unless its kind names files by a pattern."""
        return self.table[self.kind] if self.kind in KINDS and finder_type(self.kind).by_pattern else ""

    @property
    def key(self) -> str:
        """The field that its errors name."""
        return f"{self.side}.{self.name}"


@dataclass(eq=False)
class Draft:
    folder: Path
    """Where its study.toml belongs."""
    modalities: list[DraftBlock] = field(default_factory=list)
    clinical: Record = field(default_factory=dict)
    rest: Record = field(default_factory=dict)
    """The other keys of study.toml, such as the title."""
    preset: str = ""
    notes: list[str] = field(default_factory=list)
    """What else the folder holds. The account shows them."""
    model: Record = field(default_factory=dict)
    """A [model] table, which was made for the tables in `modelled`."""
    modelled: Record = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, folder: Path | None = None) -> "Draft":
        """The choices that made `study`. Its folder is by default the deepest that holds its data."""
        rest = tomllib.loads(study.toml_text())
        clinical, model = rest.pop("clinical", {}), rest.pop("model", {})
        modalities = [DraftBlock(name, side, table) for side in "xy" for name, table in rest.pop(side, {}).items()]
        if folder is None:
            paths = [os.path.realpath(source.files()[0].parent) for source in study.sources()]
            patterns = [re.split(r"[*{]", each.pattern)[0] for each in modalities if each.pattern]
            folder = Path(common_folder([*paths, *(str(Path(f"{start}_").parent) for start in patterns)]))
        draft = cls(folder, modalities, clinical, rest)
        draft.take_model(model)
        return draft

    def take_model(self, model: Record) -> None:
        """These settings belong to the set-up as it stands, and follow its later changes."""
        self.model, self.modelled = model, copy.deepcopy(self._set_up())
        for each in self.modalities:
            each.origin = each.side, each.name

    def model_table(self) -> Record:
        moves = {each.origin: (each.side, each.name) for each in self.modalities if each.origin}
        return carried(self.model, self.modelled, self._set_up(), moves) if self.model else {}

    def free_name(self, wanted: str) -> str:
        taken = {modality.name.casefold() for modality in self.modalities}
        names = [wanted, *(f"{wanted}_{number}" for number in range(2, len(taken) + 2))]
        return next(name for name in names if name.casefold() not in taken)

    def document(self) -> Record:
        """The tables of its study.toml."""
        names = [modality.name for modality in self.modalities]
        if repeated := [modality for modality in self.modalities if names.count(modality.name) > 1]:
            raise InputError(f"Two modalities are named {repeated[0].name!r}. Rename one.", repeated[-1].key)
        return self._set_up() | {"model": self.model_table()}

    def _set_up(self) -> Record:
        sides = {side: {each.name: each.table for each in self.modalities if each.side == side} for side in "xy"}
        return self.rest | sides | ({"clinical": self.clinical} if self.clinical else {})

    def toml_text(self) -> str:
        """Its study.toml, even if that has yet to be mended."""
        return Study(**study_arguments(self.document(), self.folder)).toml_text(self.folder)


@dataclass(frozen=True, eq=False)
class Review:
    """What a draft comes to: a study and its account, or an error."""

    columns: dict[str, Outline] = field(default_factory=dict)
    """By the field of each source: ``"clinical"``, or a block's key."""
    study: Study | None = None
    account: Account | None = None
    error: InputError | None = None


def kind_of(table: Record) -> str:
    """The key that says where a block comes from: a kind's, or ``"columns"`` for those of the clinical table."""
    return next(kind for kind in [*KINDS, "columns"] if kind in table)


def source_of(table: Record) -> str:
    """The files, or columns, that a block's table names."""
    kind = kind_of(table)
    variant = table.get(finder_type(kind).variant) if kind in KINDS else None
    return ", ".join(as_list(table[kind])) + (f" · {variant}" if variant else "")


def review(draft: Draft, roots: Sequence[Path]) -> Review:
    """Match the subjects, from names and headers alone. Every file must lie under one of `roots`."""
    columns: dict[str, Outline] = {}
    try:
        for each in draft.modalities:
            if each.pattern:  # before any name is listed
                with blaming(each.key):
                    _confine([Path(each.pattern)], roots)
        arguments = study_arguments(draft.document(), draft.folder)
        sources = {"clinical": arguments.get("clinical")}
        sources |= {each.key: arguments[each.side][each.name] for each in draft.modalities}
        for key, source in sources.items():
            if isinstance(source, Source):
                with blaming(key):
                    _confine(source.files(), roots)
                columns[key] = finder_type(source.key)().outline(source)
        if not draft.modalities:
            raise InputError("\n".join([NO_MODALITY, *draft.notes]), "blocks")
        if empty := [each for each in draft.modalities if each.table.get("columns") == []]:
            raise InputError("Choose its columns.", empty[0].key)
        study = Study(**arguments)
        matching = study.matching()
        check_memory(matching)
        unstated = [] if "diagnosis" in draft.clinical else groupings(matching.clinical.frame)[:1]
        study.notes = draft.notes + [
            f"{name} may be the diagnosis, with the values {listing(levels(matching.clinical.frame[name]))}. "
            "To use it, state `diagnosis`, and with `case` which value marks a case."
            for name in unstated
        ]
        return Review(columns, study, study.account(read=False))
    except InputError as error:
        return Review(columns, error=error)


def common_folder(folders: Sequence[str]) -> str:
    """The deepest folder that holds all those on the first one's drive: Windows has none above two drives."""
    drives = [os.path.splitdrive(folder)[0].casefold() for folder in folders]
    return os.path.commonpath([folder for folder, drive in zip(folders, drives, strict=True) if drive == drives[0]])


def _confine(paths: list[Path], roots: Sequence[Path]) -> None:
    first, *others = roots
    confine([path for path in paths if not any(is_under(path, other) for other in others)], first)
