"""`.smsma` files: a result that reopens without its data. docs/files.md describes the format."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from smsma_viz.analysis.anonymity import Shareable, anonymous, is_shareable
from smsma_viz.analysis.archive_checks import check_shapes
from smsma_viz.analysis.detached import detached
from smsma_viz.analysis.records import About, Details, Findings, People
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.core.errors import InputError
from smsma_viz.core.records import read_record, remove_leftovers, write_record
from smsma_viz.evaluation.readout import Readout
from smsma_viz.modalities.registry import space_from_record
from smsma_viz.model.fitted import Model
from smsma_viz.model.settings import Settings
from smsma_viz.model.summary import Summary
from smsma_viz.study.adjustment import Adjustment

FORMAT, VERSION = "smsma", 1

PathLike = str | os.PathLike[str]


@with_config(ConfigDict(arbitrary_types_allowed=True))
@dataclass(frozen=True)
class Stored:
    """The file's fields are those of these classes: a new one needs a default, and any other change a new VERSION."""

    settings: Settings
    about: About
    model: Model
    summary: Summary
    spaces: dict[str, tuple[str, dict[str, Any]]]
    covariate_space: dict[str, Any] | None
    people: People | None
    details: Details
    findings: Findings
    readouts: dict[str, Readout]
    shareable: bool = False


@cache
def _adapter() -> TypeAdapter[Stored]:
    return TypeAdapter(Stored)


def save(result: Result, path: PathLike, scores: bool = True, overwrite: bool = False) -> Path:
    """Write a result, with any evaluation, test and tuning done on it, to one file that only its owner can read.

    Parameters
    ----------
    result : Result
    path : str or Path
        By custom it ends in ``.smsma``.
    scores : bool
        The file holds each subject's ID, scores, diagnosis and outcome. If this is False, nothing in it describes
        fewer than five people.
    overwrite : bool
        Replace a file of that name.
    """
    check_result(result)
    path = Path(path).expanduser()
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass overwrite=True to replace it.")
    result = result if scores else anonymous(result)
    shareable, result = is_shareable(result), detached(result)
    assert isinstance(result.origin, Details)
    stored = Stored(
        result.settings,
        result.about,
        result.model,
        result.summary,
        {name: (space.kind, space.to_record()) for name, space in result.spaces.items()},
        result.covariate_space.to_record() if result.covariate_space else None,
        result.people,
        result.origin,
        result.findings,
        result.readouts,
        shareable,
    )
    header = {"format": FORMAT, "version": VERSION, "holds_subject_scores": result.people is not None}
    try:
        remove_leftovers(path)
        write_record(path, header | _adapter().dump_python(stored, warnings=False), compress=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def load(path: PathLike) -> Result:
    """Open a file that `save` wrote. It shows its results and scores new people, but cannot be refitted."""
    record = read_record(Path(path).expanduser())
    version = record.get("version")
    if record.get("format") != FORMAT or not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is not a saved smsma_viz result.")
    if version > VERSION:
        raise InputError(
            f"{path} was saved by a newer smsma_viz (format {version}, not {VERSION}). Upgrade to open it."
        )
    try:
        stored = _adapter().validate_python(record)
        result = Result(
            stored.settings,
            stored.about,
            stored.model,
            stored.summary,
            {name: space_from_record(kind, space) for name, (kind, space) in stored.spaces.items()},
            Adjustment.from_record(stored.covariate_space) if stored.covariate_space else None,
            stored.people,
            Shareable(**vars(stored.details)) if stored.shareable else stored.details,
            stored.findings,
            stored.readouts,
        )
        check_shapes(result, stored.details)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} is damaged, at {place}: {error.errors()[0]['msg']}.") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return result
