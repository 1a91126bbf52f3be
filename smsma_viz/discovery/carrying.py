"""A [model] table carried from one set-up to another, so that it names only what the new one has."""

from collections.abc import Mapping

from smsma_viz.core.records import Record
from smsma_viz.model.settings import PER_BLOCK_OF, SIDES

Place = tuple[str, str]
"""A block's side and name."""

MUS = ("mu_xz", "mu_yz")
OF_THE_DESIGN = (*MUS, "deflation", "lambda_x_super", "lambda_y_super", "screen_x", "screen_y")
"""These mean something else once a side, or the outcome, comes or goes."""
NAMING_FEATURES = ("forced", "start")
SUPERVISING = {"outcome", "diagnosis", "time"}


def carried(model: Record, old: Record, new: Record, moves: Mapping[Place, Place]) -> Record:
    """What was stated for the study.toml tables `old`, for those in `new`. `moves` says where each block went.

    What was chosen from the old data is left out, to be chosen again.
    """
    if _data(old) == _data(new):
        return model
    stated = without_choices(model)
    if _design(old) != _design(new):
        stated = {key: value for key, value in stated.items() if key not in OF_THE_DESIGN}
    for kind in PER_BLOCK_OF["x"]:
        by_side = {side: stated.pop(f"{kind}_{side}", None) for side in SIDES}
        for (side, name), (new_side, new_name) in moves.items():
            setting = by_side[side]  # type: ignore[index]
            value = setting.get(name) if isinstance(setting, Mapping) else setting
            has_those_features = kind not in NAMING_FEATURES or old[side][name] == new[new_side][new_name]
            if value is not None and has_those_features and kind in PER_BLOCK_OF[new_side]:
                stated.setdefault(f"{kind}_{new_side}", {})[new_name] = value
    return stated


def without_choices(model: Record) -> Record:
    stated = dict(model)
    marks = stated.pop("chosen", {})
    for key, mark in marks.items() if isinstance(marks, Mapping) else ():
        if isinstance(mark, Mapping) and isinstance(stated.get(key), Mapping):
            stated[key] = {block: value for block, value in stated[key].items() if block not in mark}
        else:
            for each in MUS if key in MUS else [key]:  # Either mu, if stated, would stop the other's choice.
                stated.pop(each, None)
    return stated


def _data(document: Record) -> Record:
    return {key: value for key, value in document.items() if key not in ("title", "display")}


def _design(document: Record) -> list[bool]:
    return [bool(document["x"]), bool(document["y"]), bool(SUPERVISING & document.get("clinical", {}).keys())]
