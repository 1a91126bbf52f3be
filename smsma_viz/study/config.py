"""study.toml, read and written. A block's keys are its class's parameters, so they are stated once."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import tomli_w
from pydantic import ConfigDict, TypeAdapter, ValidationError

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.records import Record, atomic
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.modalities.source import Source
from smsma_viz.study.clinical import Roles, blaming
from smsma_viz.tables.grid import read_utf8

if TYPE_CHECKING:
    from smsma_viz.study.study import Study

MOST_BYTES = 5_000_000
KINDS = {"images": "Images", "genotypes": "Genotypes", "table": "Table"}
TOP_LEVEL = {"title": str, "synthetic": bool} | dict.fromkeys(["clinical", "x", "y", "model", "display"], dict)
DISPLAY = {"atlas": str, "atlas_names": str, "background": str, "candidate_genes": list[str]}
LISTS = {"columns", "exclude", "missing", "categorical", "keep_codes", "covariates", "candidate_genes"}
PATHS = {
    "path",
    "mask",
    "normalise",
    "subjects",
    "ld_blocks",
    "genes",
    "restrict",
    "atlas",
    "atlas_names",
    "background",
}
WORDS = {"normalise": ["global"], "ld_blocks": ["gabriel", "snp", "gene"]}
"""Values of those keys that are not paths."""
NO_BREAK_SPACE = re.compile(r"""(?P<quoted>"[^"\n]*"|'[^'\n]*')|\xa0""")  # as text copied from a web page has
TOML_HINT = "Text needs straight quotation marks, decimals a point, and paths forward slashes."


def read_document(path: Path, root: Path | None = None) -> Record:
    """The file's tables as they stand, unchecked."""
    confine([path], root)
    text = re.sub(r"\r\n?", "\n", read_utf8(path, MOST_BYTES))
    try:
        return tomllib.loads(NO_BREAK_SPACE.sub(lambda match: match["quoted"] or " ", text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {TOML_HINT}") from error


def read_study(path: Path, root: Path | None) -> Record:
    """The arguments of `Study`."""
    document = read_document(path.expanduser(), root)
    try:
        return study_arguments(document, path.expanduser().absolute().parent, root)
    except InputError as error:
        raise InputError(f"{path}: {error}", error.field) from error.__cause__


def study_arguments(document: Record, folder: Path, root: Path | None = None) -> Record:
    """The arguments of `Study` from the tables of a study.toml in `folder`; an error lists every faulty table."""
    arguments = _checked(document, TOP_LEVEL, "", folder, root)
    faults = []
    tables = [("clinical", ""), ("display", ""), *((side, name) for side in "xy" for name in arguments.get(side, {}))]
    for section, name in tables:
        key = f"{section}.{name}" if name else section
        try:
            if section in "xy":
                arguments[section] = arguments[section] | {name: _block(document[section][name], key, folder, root)}
            elif section == "display":
                arguments[section] = _checked(document.get(section, {}), DISPLAY, key, folder, root)
            elif section in document:
                arguments |= _clinical(document[section], folder, root)
        except InputError as error:
            faults.append(error)
    if faults:
        raise InputError("\n".join(map(str, faults[:20])), faults[0].field)
    return arguments


def confine(paths: list[Path], root: Path | None) -> None:
    """Refuse paths that lead out of `root`, by themselves or through a link."""
    if outside := [path for path in paths if root is not None and not is_under(path, root)]:
        raise InputError(f"{listing(outside, 3)} lies outside the data folder {root}. Move or copy it there.")


def is_under(path: Path, root: Path) -> bool:
    # Drives first: resolving a Windows network path would contact its host.
    inside = Path(os.path.realpath(root))
    is_near = path.absolute().drive.lower() in (root.absolute().drive.lower(), inside.drive.lower())
    return is_near and Path(os.path.realpath(path)).is_relative_to(inside)


def _parameters(kind: type) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind.__init__).items() if name != "return"}  # type: ignore[misc]


def _clinical(table: Record, folder: Path, root: Path | None) -> Record:
    reading = {name: hint for name, hint in _parameters(Table).items() if name not in ("columns", "exclude")}
    values = _checked(table, reading | get_type_hints(Roles), "clinical", folder, root)
    if values.keys() == {"ancestry"}:
        return values
    if not isinstance(values.get("path"), Path):
        raise InputError('[clinical] needs the table\'s file, as in path = "clinical.csv".', "clinical.path")
    with blaming("clinical"):
        clinical = Table(**{name: values.pop(name) for name in reading if name in values})
    return values | {"clinical": clinical}


def _block(table: object, key: str, folder: Path, root: Path | None) -> Source | list[str]:
    if not isinstance(table, dict):
        raise InputError(f"{key} must be a table of its own, with a name: [{key[0]}.NAME].", key)
    kinds = [kind for kind in KINDS if kind in table]
    if not kinds and "columns" in table:
        return _checked(table, {"columns": list[str]}, key, folder, root)["columns"]
    if len(kinds) != 1:
        guess = f" {unknown('key', next(iter(table)), [*KINDS, 'columns'])}" if table and not kinds else ""
        raise InputError(f"[{key}] needs exactly one of images, genotypes, table or columns.{guess}", key)
    [kind] = kinds
    make = getattr(import_module("smsma_viz"), KINDS[kind])
    hints = _parameters(make)
    hints[kind] = hints.pop("path")
    options = _checked(table, hints, key, folder, root)
    with blaming(key, f"[{key}]: "):
        source = make(options.pop(kind), **options)
        if root is not None:
            confine(source.files(), root)
    return source


def _checked(table: Record, hints: Mapping[str, Any], section: str, folder: Path, root: Path | None) -> Record:
    """The table's values, of the right types, with paths made absolute."""
    values, faults = {}, []
    for name, value in table.items():
        key = f"{section}.{name}" if section else name
        try:
            if name not in hints:
                raise InputError(unknown("key", name, hints))
            values[name] = _typed(
                name, as_list(value) if name in LISTS and isinstance(value, str | int) else value, hints[name]
            )
            if name == "genotypes" and isinstance(value, list):
                values[name] = [_path(each, folder, root) for each in values[name]]
            elif name in PATHS | KINDS.keys() and isinstance(values[name], str):
                word = values[name].strip().lower()
                values[name] = word if word in WORDS.get(name, []) else _path(values[name], folder, root)
        except InputError as error:
            faults.append(InputError(f"[{section}]: {error}" if section else str(error), key))
    if faults:
        raise InputError("\n".join(map(str, faults[:20])), faults[0].field)
    return values


def _typed(name: str, value: object, hint: Any) -> Any:
    if name in ("case", "control") and isinstance(value, bool):
        return value
    config = ConfigDict(
        arbitrary_types_allowed=True, coerce_numbers_to_str=name not in ("outcome", *PATHS, *KINDS), allow_inf_nan=False
    )
    try:
        return TypeAdapter(hint, config=config).validate_python(value)
    except ValidationError as error:
        forms = {"str": "text", "int": "a whole number", "flo": "a number", "fin": "a number", "boo": "true or false"}
        forms |= {"lis": "a list", "seq": "a list", "dic": "a table"}
        expected = dict.fromkeys(forms[e["type"][:3]] for e in error.errors() if e["type"][:3] in forms)
        raise InputError(f"{name} = {value!r:.80} is not what it takes: {' or '.join(expected) or 'a list'}.") from None


def _path(text: str, folder: Path, root: Path | None) -> Path:
    if not text.strip() or re.search(r"[\0-\x1f]", text) or len(text) > 1000:
        raise InputError(f"{text!r:.80} is not a path. Write it with forward slashes.")
    path = folder / os.path.expanduser(text.strip().replace("\\", "/"))  # noqa: PTH111 (Path's raises for ~nobody)
    if root is not None and re.search(r"[*{].*\.\.(/|$)", path.as_posix()):
        raise InputError(f"{text} steps up with .. after a wildcard. Name the folder directly.")
    confine([path], root)
    return path


def study_document(study: "Study", model: Mapping[str, Any] | None = None) -> Record:
    """The tables of the study's study.toml, with paths as `Path`."""
    document: Record = {"title": study.title, "synthetic": study.synthetic}
    if study.clinical is not None:
        options = study.clinical.options()
        roles = asdict(study.roles)
        roles |= {"covariates": roles["covariates"] or None}
        reading = {name: value for name, value in options.items() if name not in ("table", "columns", "exclude")}
        document["clinical"] = {"path": options["table"]} | reading | roles
    elif study.roles.ancestry is not None:
        document["clinical"] = {"ancestry": study.roles.ancestry}
    for side, blocks in (("x", study.x), ("y", study.y)):
        document[side] = {
            name: {"columns": block} if isinstance(block, list) else block.options() for name, block in blocks.items()
        }
    document |= {"model": dict(study.model if model is None else model), "display": study.display}
    return {name: value for name, value in document.items() if value}


def study_text(study: "Study", folder: Path | None, model: Mapping[str, Any] | None) -> str:
    return tomli_w.dumps(_plain(study_document(study, model), folder))


def write_study(text: str, path: Path, overwrite: bool) -> Path:
    try:
        if path.exists() and not overwrite and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists already. Choose another name, or pass overwrite=True.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch:
            scratch.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from error
    return path


def _plain(value: Any, folder: Path | None) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _plain(item, folder) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item, folder) for item in value]
    if isinstance(value, Path):
        path = Path(os.path.realpath(value.parent)) / value.name
        # Links are followed first, as .. leads to the parent of a link's target.
        if folder is not None and path.drive == folder.resolve().drive:
            path = Path(os.path.relpath(path, folder.resolve()))
        return path.as_posix()
    return value.tolist() if hasattr(value, "tolist") else value
