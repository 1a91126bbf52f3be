"""study.toml, read and written. A block's keys are its class's parameters, so they are stated once."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_type_hints

import tomli_w
from pydantic import ConfigDict, TypeAdapter, ValidationError

from smsma_viz.core.confinement import confine
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.records import Record, atomic
from smsma_viz.modalities.columns.table import Table, as_list
from smsma_viz.modalities.registry import KINDS, source_type
from smsma_viz.modalities.source import Source
from smsma_viz.study.clinical import Roles, blaming
from smsma_viz.tables.grid import read_utf8

MOST_BYTES = 5_000_000
TOP_LEVEL: dict[str, Any] = {"title": str, "synthetic": bool, "incomplete": str, "leave_out": list[str]}
TOP_LEVEL |= dict.fromkeys(["clinical", "x", "y", "model", "display"], dict)
DISPLAY = {"atlas": str, "atlas_names": str, "background": str, "candidate_genes": list[str]}
LISTS = (*Table.list_keys, "covariates", "leave_out", "candidate_genes")
PATHS: Mapping[str, Sequence[str]] = dict.fromkeys(["path", "atlas", "atlas_names", "background"], ())
"""As `Source.list_keys` and `Source.path_keys`, for the tables that are not blocks."""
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
        raise InputError(f"[{key}] needs exactly one of {', '.join(KINDS)} or columns.{guess}", key)
    [kind] = kinds
    make = source_type(kind)
    hints = _parameters(make)
    hints[kind] = hints.pop("path")
    options = _checked(table, hints, key, folder, root, {kind: (), **make.path_keys}, make.list_keys)
    with blaming(key, f"[{key}]: "):
        source = make(options.pop(kind), **options)
        if root is not None:
            confine(source.files(), root)
    return source


def _checked(
    table: Record,
    hints: Mapping[str, Any],
    section: str,
    folder: Path,
    root: Path | None,
    paths: Mapping[str, Sequence[str]] = PATHS,
    lists: Sequence[str] = LISTS,
) -> Record:
    """The table's values, of the right types, with paths made absolute."""
    values, faults = {}, []
    for name, value in table.items():
        key = f"{section}.{name}" if section else name
        try:
            if name not in hints:
                raise InputError(unknown("key", name, hints))
            given = as_list(value) if name in lists and isinstance(value, str | int) else value
            values[name] = _typed(name, given, hints[name], numbers_are_text=name not in ("outcome", "where", *paths))
            if name in KINDS and isinstance(value, list):
                values[name] = [_path(each, folder, root) for each in values[name]]
            elif name in paths and isinstance(values[name], str):
                word = values[name].strip().lower()
                values[name] = word if word in paths[name] else _path(values[name], folder, root)
        except InputError as error:
            faults.append(InputError(f"[{section}]: {error}" if section else str(error), key))
    if faults:
        raise InputError("\n".join(map(str, faults[:20])), faults[0].field)
    return values


def _typed(name: str, value: object, hint: Any, numbers_are_text: bool) -> Any:
    if name in ("case", "control", "event_value") and isinstance(value, bool):
        return value
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=numbers_are_text, allow_inf_nan=False)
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


def clinical_table(clinical: Table | None, roles: Roles) -> Record:
    if clinical is None:
        return {} if roles.ancestry is None else {"ancestry": roles.ancestry}
    options = clinical.options()
    reading = {name: value for name, value in options.items() if name not in (Table.key, "columns", "exclude")}
    return {"path": options[Table.key]} | reading | asdict(roles) | {"covariates": roles.covariates or None}


def study_text(document: Record, folder: Path | None) -> str:
    """From the tables of a study.toml, with paths as `Path`."""
    return tomli_w.dumps(_plain({name: value for name, value in document.items() if value}, folder))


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
