"""Saving and loading."""

import os
from pathlib import Path

from pydantic import ValidationError

from smsma_viz.analysis.anonymity import anonymous, is_shareable
from smsma_viz.analysis.detached import details_of
from smsma_viz.analysis.ledger import Ledger
from smsma_viz.analysis.live import subset_key
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.archive.migrations import migrated
from smsma_viz.archive.parts import Sizes, built, require
from smsma_viz.archive.schema import FORMAT, VERSION, File
from smsma_viz.core.errors import InputError
from smsma_viz.core.records import read_record, remove_leftovers, write_record

PathLike = str | os.PathLike[str]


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
    worked_out = {"details": details_of(result), "findings": result.findings, "shareable": is_shareable(result)}
    file = File.model_validate(vars(result) | worked_out, context=Sizes(is_saving=True))
    header = {"format": FORMAT, "version": VERSION, "holds_subject_scores": result.people is not None}
    try:
        remove_leftovers(path)
        write_record(path, header | file.model_dump(by_alias=True), compress=True)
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
        parts = built(File.model_validate(migrated(record), context=Sizes(is_saving=False)))
        result = Result(ledger=Ledger(parts.pop("findings")), **parts)
        _check_sides(result)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} is damaged, at {place}: {error.errors()[0]['msg']}.") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return result


def _check_sides(result: Result) -> None:
    """What the schema cannot say: that each side of the model has its entries."""
    model, summary = result.model, result.summary
    require(model.n_components, "it has no components.")
    by_side = [summary.bic, summary.outcome_share, summary.outcome_correlation]
    if result.people:
        by_side += [result.people.scores, result.details.nested_scores]
    for side in model.sides:
        has_readout = subset_key(model, model.names(side)) in result.details.readouts
        require(has_readout and all(side in each for each in by_side), f"part of {side.upper()} is missing.")
