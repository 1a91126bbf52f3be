"""`.smsma` files: a result that reopens without its data. docs/files.md describes the format."""

import os
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from smsma_viz.analysis.archive_checks import check_shapes
from smsma_viz.analysis.records import About, Details, Evaluation, Findings, People
from smsma_viz.analysis.result import Result, check_result
from smsma_viz.core.errors import InputError
from smsma_viz.core.records import read_record, write_record
from smsma_viz.evaluation.held_out import Performance
from smsma_viz.evaluation.metrics import Curve
from smsma_viz.evaluation.readout import Readout
from smsma_viz.model.fitted import Model
from smsma_viz.model.settings import Settings
from smsma_viz.model.summary import Summary
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.study.cache import space_from_record

FORMAT, VERSION = "smsma", 1
ALL_SUBSETS_UP_TO = 8  # blocks a side; past that, a file scores from all of them, all but one, or one
CUTOFF_STEPS = 20

PathLike = str | os.PathLike[str]


@with_config(ConfigDict(arbitrary_types_allowed=True))
@dataclass(frozen=True)
class Stored:
    """The file's fields are those of these classes: changing one needs a new VERSION and a migration."""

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
        The file holds each subject's ID, scores, diagnosis and outcome unless this is False.
    overwrite : bool
        Replace a file of that name.
    """
    check_result(result)
    path = Path(path).expanduser()
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass overwrite=True to replace it.")
    people, findings = result.people if scores else None, result.findings
    if people is None:
        findings = replace(findings, evaluation=_blurred(findings.evaluation), test=_blurred(findings.test))
    details = Details(
        result.n_tried,
        result.n_tried_with_test_set,
        {name: result.all_loadings(name).astype(np.float32, copy=False) for name in result.blocks()},
        result.all_nested_scores() if people else {},
    )
    stored = Stored(
        result.settings,
        result.about,
        result.model,
        result.summary,
        {name: (space.kind, space.to_record()) for name, space in result.spaces.items()},
        result.covariate_space.to_record() if result.covariate_space else None,
        people,
        details,
        findings,
        {result.subset_key(names): result.readout(names) for names in _subsets(result.model)},
    )
    header = {"format": FORMAT, "version": VERSION, "holds_subject_scores": people is not None}
    try:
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
            stored.details,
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


def _subsets(model: Model) -> list[list[str]]:
    subsets = []
    for names in map(model.names, model.sides):
        most = len(names)
        sizes = range(1, most + 1) if most <= ALL_SUBSETS_UP_TO else (1, most - 1, most)
        subsets += [list(subset) for size in sizes for subset in combinations(names, size)]
    return subsets


def _blurred(evaluation: Evaluation | None) -> Evaluation | None:
    """With each ROC curve at round cut-offs only: at full detail, its cut-offs are people's probabilities."""

    def curve_of(curve: Curve) -> Curve:
        cutoffs = np.floor(curve.cutoffs * CUTOFF_STEPS) / CUTOFF_STEPS
        last = np.r_[np.diff(cutoffs) < 0, True]
        return replace(curve, cutoffs=cutoffs[last], cases=curve.cases[last], controls=curve.controls[last])

    def blur(performance: Performance) -> Performance:
        return replace(performance, curves={name: curve_of(curve) for name, curve in performance.curves.items()})

    if evaluation is None:
        return None
    baselines = blur(evaluation.baselines) if evaluation.baselines else None
    return replace(evaluation, model=blur(evaluation.model), baselines=baselines)
