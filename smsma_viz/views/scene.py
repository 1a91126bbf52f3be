"""Every view of one study's results, behind one object that the dashboard and the figures share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from smsma_viz.analysis.live import OnDemand
from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.scan import give_scan, with_quick_scan
from smsma_viz.analysis.solution import Solution
from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.space import PictureName, Space
from smsma_viz.targets.target import AGAINST
from smsma_viz.views.brain import Anatomy, BrainMap, direction, why_empty
from smsma_viz.views.chart import Chart, message, shorten
from smsma_viz.views.genome import Focus, Genome, candidate_genes, with_scan
from smsma_viz.views.manhattan import Track, manhattan
from smsma_viz.views.overlay import Overlay
from smsma_viz.views.regional import regional
from smsma_viz.views.weights import LONGEST_NAME

NO_T = "A t map needs a scan against an outcome or a diagnosis, which this result lacks."


def shown_as(result: Solution, picture: PictureName) -> list[str]:
    """The blocks whose kind asks for this picture."""
    return [name for name, space in result.spaces.items() if space.picture == picture]


def require_shown_as(result: Result, picture: PictureName, block: str | None = None) -> list[str]:
    """`shown_as`, or only `block`; an error if there is none."""
    blocks = shown_as(result, picture)
    if picture == "weights" and (block or not blocks):  # Named regions and edges can also be drawn as bars.
        blocks = [name for name, space in result.spaces.items() if name in blocks or (space.anatomy and space.names)]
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


def feature_chart(space: Space, values: np.ndarray, layer: str) -> Chart:
    """For a block that has no picture of its own."""
    return resolve_name(space.chart)(space, values, layer)


class Backdrop:
    """What a study's pictures are drawn on. It does not depend on the fit, so it is kept with the study."""

    def __init__(self, result: Solution) -> None:
        display = result.details.display
        self.anatomies = {name: Anatomy.of(result.space(name), display) for name in shown_as(result, "brain")}
        self.genomes = {name: Genome(result.space(name)) for name in shown_as(result, "manhattan")}
        self._overlays: dict[str, Overlay] = {}

    def overlay(self, result: Solution, component: Component = 1) -> Overlay | None:
        """Of the result's scan, if it has one. The latest is kept."""
        if not (found := result.findings.scan):
            return None
        contrast = str(component) if AGAINST in str(component) and component in found.outcomes else ""
        if not ((overlay := self._overlays.get(contrast)) and overlay.found is found):
            overlay = Overlay(found, result.spaces, self.anatomies, self.genomes, result.about.outcome_name, contrast)
            self._overlays[contrast] = overlay
        return overlay


@lru_cache(1)
def _saved_backdrop(result: Solution) -> Backdrop:
    return Backdrop(result)


def backdrop(result: Solution) -> Backdrop:
    if result.origin is None:
        return _saved_backdrop(result)
    return result.origin.workspace.shared("backdrop", lambda: Backdrop(result))


def _values(result: Result, component: Component, layer: str, overlay: Overlay | None, block: str) -> np.ndarray:
    if layer != "t":
        return result.feature_values(block, component, layer)
    if block in shown_as(result, "manhattan"):
        return result.feature_values(block, component, "weights")
    if not (overlay and overlay.target):
        raise InputError(NO_T)
    return np.nan_to_num(overlay.outcome[block]["t"].to_numpy())


class Scene:
    """One component and layer of one result, with its scan if it has one by now.

    The layer ``"t"`` is the scan's, against the outcome. Genotypes keep their weights in it, as their plot has both.
    """

    def __init__(self, result: Result, component: Component, layer: str, candidates: Sequence[str]) -> None:
        self.result, self.component, self.layer, self.candidates = result, component, layer, candidates
        self.backdrop = backdrop(result)
        self.overlay = self.backdrop.overlay(result, component)
        self.fit_layer = "weights" if layer == "t" else layer
        self.values = OnDemand(partial(_values, result, component, layer, self.overlay))
        """By block, a value per feature."""

    @cached_property
    def maps(self) -> dict[str, BrainMap]:
        return {name: self._map(name, anatomy) for name, anatomy in self.backdrop.anatomies.items()}

    def _map(self, block: str, anatomy: Anatomy) -> BrainMap:
        if self.overlay and self.layer == "t":
            drawn = BrainMap.of_t(anatomy, self.values[block], direction(self.result, self.overlay.target))
        else:
            drawn = BrainMap.of(self.result, anatomy, block, self.component, self.layer)
        return replace(drawn, tested=self.overlay.tested.get(block)) if self.overlay else drawn

    def track(self, block: str) -> Track | None:
        return self.overlay.tracks.get(block) if self.overlay else None

    @cached_property
    def manhattans(self) -> dict[str, tuple[Chart, np.ndarray]]:
        return {
            name: manhattan(
                genome, self.values[name], self.fit_layer, self.candidates, self.track(name), self.empty_note(name)
            )
            for name, genome in self.backdrop.genomes.items()
        }

    def empty_note(self, block: str) -> str:
        """What to say in place of the block's picture or table; ``""`` if it has something to show."""
        return "" if self.values[block].any() else why_empty(self.component)

    def prepare(self) -> None:
        """Do the slow part of drawing now, on this thread."""
        _ = [each.largest for each in self.maps.values()], self.manhattans

    def bars(self, block: str) -> Chart:
        if note := self.empty_note(block):
            return message(note)
        chart = feature_chart(self.result.space(block), self.values[block], self.layer)
        if not (self.overlay and self.overlay.target):
            return chart
        passing = {shorten(name, LONGEST_NAME) for name in self.overlay.hits_of(block)["name"]}
        labels = [replace(each, bold=True) if each.text in passing else each for each in chart.labels]
        key = "bold passes the scan" if passing else "none passes the scan"
        return replace(chart, labels=labels, x=replace(chart.x, label=f"{chart.x.label}; {key}"))

    def loci(self, block: str) -> pd.DataFrame:
        genome = self.backdrop.genomes[block]
        loci = genome.loci(self.values[block], self.candidates)
        if self.overlay and (track := self.track(block)):
            return with_scan(genome, loci, self.overlay.hits_of(block), track.p_corrected)
        return loci

    def find(self, block: str, text: str) -> Focus:
        """A SNP by its ID, or a gene's strongest."""
        genome, track = self.backdrop.genomes[block], self.track(block)
        return Focus(
            block, *genome.find(text, track.log_p if track else np.abs(self.values[block])[genome.space.feature])
        )

    def regional(self, locus: Focus) -> Chart:
        block, origin = locus.block, self.result.origin
        features = None
        if origin:
            genotypes, rows = origin.cohort.blocks[block], origin.problem.rows
            features = genotypes.values, rows[genotypes.has[rows]]
        genome = self.backdrop.genomes[block]
        return regional(genome, self.values[block], self.fit_layer, locus, features, self.track(block))


def scene_with_scan(
    result: Result, component: Component, layer: str, candidates: Sequence[str] | None = None, whole: bool = True
) -> Scene:
    """For print, which waits for the `whole` scan or its quick part. The dashboard draws without it meanwhile."""
    if whole:
        give_scan(result)
    candidates = candidate_genes(result) if candidates is None else candidates
    return Scene(with_quick_scan(result), component, layer, candidates)
