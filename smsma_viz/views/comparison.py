"""What one fit shows that another does not."""

import numpy as np

from smsma_viz.analysis.result import Component, Result
from smsma_viz.model.pairing import arrangement
from smsma_viz.views.chart import Grid
from smsma_viz.views.genome import changed_loci
from smsma_viz.views.scene import Scene, shown_as

ALIKE = 0.3  # the cosine from which two components are taken to be one pattern


def partner(result: Result, component: Component, other: Result) -> Component | None:
    """The component of `other` that is this one of `result`, whatever its number there; None if it has none."""
    if isinstance(component, str):
        return component if component in other.summed_components else None
    paired = np.flatnonzero(arrangement(result.model, other.model)[:, component - 1])
    return int(paired[0]) + 1 if len(paired) else None


def changes_grid(before: Scene, after: Scene, threshold: float) -> Grid:
    """By block, every locus, atlas region above the threshold, or column that was gained or lost."""
    changes = {block: changed_loci(before.loci(block), after.loci(block)) for block in after.backdrop.genomes}
    for block, space in after.result.spaces.items():
        if block in after.maps or (block not in changes and space.names):
            was, now = (_names(scene, block, threshold) for scene in (before, after))
            changes[block] = [name for name in now if name not in was], [name for name in was if name not in now]
    rows = [[block, *map(_listed, names)] for block, names in changes.items()]
    return Grid(["", "Gained", "Lost"], rows)


def _names(scene: Scene, block: str, threshold: float) -> dict[str, None]:
    """In order, largest first."""
    if block in scene.maps:
        names = scene.maps[block].anatomy.names(scene.maps[block], threshold)
    else:
        values, known = np.abs(scene.values[block]), scene.result.space(block).names
        names = [known[at] for at in np.argsort(-values, kind="stable")[: np.count_nonzero(values)]]
    return dict.fromkeys(names)


def _listed(names: list[str]) -> str:
    return f"{len(names):,}: {', '.join(names)}" if names else "none"


class Orientation:
    """A component's sign is arbitrary, and may turn between two refits. Swapping its colours then keeps them steady."""

    def __init__(self) -> None:
        self._latest: Scene | None = None
        self._is_swapped = False

    def follow(self, scene: Scene) -> bool:
        """`is_swapped`, for the scene that the next ones are to look like."""
        if scene is not self._latest:
            is_same_view = self._latest is not None and self._latest.component == scene.component
            self._latest, self._is_swapped = scene, is_same_view and self.is_swapped(scene)
        return self._is_swapped

    def is_swapped(self, scene: Scene) -> bool:
        if self._latest is None or isinstance(scene.component, str):
            return False
        blocks = shown_as(scene.result, "brain")
        ours, theirs = (np.hstack([0, *(each.values[name] for name in blocks)]) for each in (scene, self._latest))
        product = float(ours @ theirs)
        is_alike = abs(product) > ALIKE * np.linalg.norm(ours) * np.linalg.norm(theirs)
        return bool(is_alike and (product < 0) != self._is_swapped)
