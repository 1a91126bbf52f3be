"""Settings for a study: the user's, then study.toml's, and for the rest a mark that the data are to choose."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from smsma_viz.evaluation.choice import starting_values
from smsma_viz.model.problem import Problem
from smsma_viz.model.settings import CHOOSABLE, SIDES, Settings

USUAL_COMPONENTS = 5
"""Where there is nothing to choose by: RBF-sPLS, which has its own tuning, and one side with no outcome."""


def layered(stored: Mapping[str, Any], given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The two tables, the winning one first, without their empty values. What is `given` is not a choice."""
    first, second = ({key: value for key, value in each.items() if value is not None} for each in (given, stored))
    marks = dict(second.pop("chosen", {}))
    for key, value in first.items():
        if isinstance(value, Mapping) and isinstance(marks.get(key), Mapping):
            marks[key] = {block: count for block, count in marks[key].items() if block not in value}
        else:
            marks.pop(key, None)
    return [first, second | {"chosen": marks}]


def open_settings(problem: Problem, layers: list[dict[str, Any]]) -> tuple[Settings, Mapping[str, Any]]:
    """Settings in which all that is not stated is marked, at its starting value; and the marks of earlier choices."""
    stated = {key: value for key, value in (layers[1] | layers[0]).items() if key != "test_size"}
    stated.setdefault("balance", True)
    stated.setdefault("deflation", "joint" if stated["balance"] else "canonical")
    settings = Settings.from_dict(stated)
    for side in SIDES:
        if not problem.side(side):
            settings.check_absent(side)
    keys = [f"{kind}_{side}" for kind in ("lambda", "keep") for side in SIDES]
    sparsities = [Settings(**{key: layer[key] for key in keys if key in layer}) for layer in layers]
    settings = replace(settings, lambda_x=None, lambda_y=None, keep_x=None, keep_y=None, chosen=None)
    for side in SIDES:
        blocks = problem.side(side)
        for sparsity in sparsities:
            sparsity.check_blocks(side, blocks)
        for name in blocks:
            pairs = [(kind, each.of(kind, side, name)) for each in sparsities for kind in ("keep", "lambda")]
            if pair := next((pair for pair in pairs if pair[1] is not None), None):
                settings = settings.with_sparsity(side, blocks, name, *pair)
            else:
                settings = settings.choosing_kept(side, {name: problem.usual[name]})
    if "n_components" not in stated:
        settings = settings.choosing(n_components=1)
    is_rbf_spls = settings.deflation == "regression"
    if problem.targets and not is_rbf_spls and not stated.keys() & {"mu_xz", "mu_yz"}:
        settings = settings.choosing(**{f"mu_{problem.main_side}z": 0.0})
    settings = starting_values(problem, settings)
    if is_rbf_spls or not (problem.targets or (problem.x and problem.y)):
        widths = [sum(store.n_features for store in side.values()) for side in (problem.x, problem.y) if side]
        most = stated.get("n_components", min(USUAL_COMPONENTS, settings.n_components, *widths))
        settings = replace(settings, n_components=most, chosen=None)
    return Settings.from_dict(settings.to_dict()), stated["chosen"]


def reopened(problem: Problem, settings: Settings) -> Settings:
    """These settings with all that the data can choose marked again, at its starting value."""
    unstated = {*CHOOSABLE, "lambda_x", "lambda_y", "chosen"}
    stated = {key: value for key, value in settings.to_dict().items() if key not in unstated}
    return open_settings(problem, layered({}, stated))[0]
