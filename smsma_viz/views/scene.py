"""Every view of one study's results, behind one object that the dashboard and the figures share."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.solution import Solution
from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.space import PictureName
from smsma_viz.views import manhattan
from smsma_viz.views.anatomy import Anatomy
from smsma_viz.views.brain import BrainMap, why_empty
from smsma_viz.views.chart import Chart, message
from smsma_viz.views.genome import Genome


def shown_as(result: Solution, picture: PictureName) -> list[str]:
    """The blocks whose kind asks for this picture."""
    return [name for name, space in result.spaces.items() if space.picture == picture]


def require_shown_as(result: Result, picture: PictureName, block: str | None = None) -> list[str]:
    """`shown_as`, or only `block`; an error if there is none."""
    blocks = shown_as(result, picture)
    if not blocks:
        raise InputError(f"This result has no block for a {picture} plot.")
    if block is not None and block not in blocks:
        raise InputError(unknown(f"block for a {picture} plot", block, blocks))
    return blocks if block is None else [block]


def empty_map_notes(result: Result) -> list[str]:
    """For each summed map, the blocks in which it is 0 everywhere."""
    notes = []
    for name in result.summed_components:
        if empty := [block for block in result.blocks() if not result.feature_values(block, name).any()]:
            notes.append(f"Nothing in {listing(empty)} holds out of sample, so the {name} map shows nothing there.")
    return notes


class Backdrop:
    """What a study's pictures are drawn on. It does not depend on the fit, so it is kept with the study."""

    def __init__(self, result: Solution) -> None:
        display = result.details.display
        self.anatomies = {name: Anatomy(result.space(name), display) for name in shown_as(result, "brain")}
        self.genomes = {name: Genome(result.space(name)) for name in shown_as(result, "manhattan")}


@lru_cache(1)
def _saved_backdrop(result: Solution) -> Backdrop:
    return Backdrop(result)


def backdrop(result: Solution) -> Backdrop:
    if result.origin is None:
        return _saved_backdrop(result)
    return result.origin.workspace.shared("backdrop", lambda: Backdrop(result))


class Scene:
    """One component and layer of one result."""

    def __init__(self, result: Result, component: Component, layer: str, candidates: Sequence[str]) -> None:
        self.result, self.component, self.layer, self.candidates = result, component, layer, candidates
        self.backdrop = backdrop(result)
        self.values = {block: result.feature_values(block, component, layer) for block in result.blocks()}
        """By block, a value per feature."""

    @cached_property
    def maps(self) -> dict[str, BrainMap]:
        anatomies = self.backdrop.anatomies.items()
        return {
            name: BrainMap.of(self.result, anatomy, name, self.component, self.layer) for name, anatomy in anatomies
        }

    @cached_property
    def manhattans(self) -> dict[str, tuple[Chart, np.ndarray]]:
        charts = {}
        for name, genome in self.backdrop.genomes.items():
            if note := self.empty_note(name):
                charts[name] = message(note), np.zeros(0, int)
            else:
                charts[name] = manhattan.manhattan(genome, self.values[name], self.layer, self.candidates)
        return charts

    def empty_note(self, block: str) -> str:
        """What to say in place of the block's picture or table; ``""`` if it has something to show."""
        return "" if self.values[block].any() else why_empty(self.component)

    def prepare(self) -> None:
        """Do the slow part of drawing now, on this thread."""
        _ = [each.peak for each in self.maps.values()], self.manhattans

    def bars(self, block: str) -> Chart:
        if note := self.empty_note(block):
            return message(note)
        space = self.result.space(block)
        return resolve_name(space.chart)(space, self.values[block], self.layer)

    def loci(self, block: str) -> pd.DataFrame:
        return self.backdrop.genomes[block].loci(self.values[block], self.candidates)

    def regional(self, block: str, lead: int) -> Chart:
        if note := self.empty_note(block):
            return message(note)
        origin = self.result.origin
        features = (origin.cohort.blocks[block].values, origin.problem.rows) if origin else None
        return manhattan.regional(self.backdrop.genomes[block], self.values[block], self.layer, lead, features)
