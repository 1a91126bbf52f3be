"""Settings for a study: the user's, then study.toml's, then ones that give a readable picture."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from smsma_viz.model.settings import SIDES, Settings
from smsma_viz.study.cohort import Cohort

N_COMPONENTS = 5
MU = 0.5


def choose_settings(cohort: Cohort, stored: Mapping[str, Any], given: Mapping[str, Any]) -> tuple[Settings, float]:
    """The settings, with every block's sparsity stated, and the share of subjects to set aside."""
    layers = [{key: value for key, value in layer.items() if value is not None} for layer in (given, stored)]
    test_sizes = [layer.pop("test_size") for layer in layers if "test_size" in layer]
    chosen = layers[1] | layers[0]
    sides = dict(zip(SIDES, (cohort.x, cohort.y), strict=True))
    widths = [sum(block.space.n_features for block in blocks.values()) for blocks in sides.values() if blocks]
    chosen.setdefault("n_components", max(min(N_COMPONENTS, *widths, len(cohort.subjects) // 3), 1))
    if cohort.targets and chosen.get("deflation") != "regression" and not chosen.keys() & {"mu_xz", "mu_yz"}:
        chosen["mu_yz" if cohort.y else "mu_xz"] = MU
    settings = Settings.from_dict(chosen)
    for side in SIDES:
        if not sides[side]:
            settings.check_absent(side)

    sparsity_keys = [f"{kind}_{side}" for kind in ("lambda", "keep") for side in SIDES]
    sparsities = [Settings(**{key: layer[key] for key in sparsity_keys if key in layer}) for layer in layers]
    settings = replace(settings, lambda_x=None, lambda_y=None, keep_x=None, keep_y=None)
    for side, blocks in sides.items():
        for sparsity in sparsities:
            sparsity.check_blocks(side, blocks)
        for name, block in blocks.items():
            stated = [(kind, each.of(kind, side, name)) for each in sparsities for kind in ("keep", "lambda")]
            kind, value = next((pair for pair in stated if pair[1] is not None), block.space.usual_sparsity())
            settings = settings.with_sparsity(side, blocks, name, kind, value)
    return Settings.from_dict(settings.to_dict()), test_sizes[0] if test_sizes else 0.0
