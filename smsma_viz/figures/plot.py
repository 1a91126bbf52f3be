"""matplotlib figures of a result, as ``sv.plot``. By default they draw the diagnosis or outcome map, or else 1."""

from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.result import Component, Result, check_result
from smsma_viz.analysis.tuning import criterion_profiles
from smsma_viz.core.errors import InputError
from smsma_viz.figures.render import films, stacked
from smsma_viz.modalities.space import PictureName
from smsma_viz.views import performance
from smsma_viz.views.brain import Look, picture
from smsma_viz.views.components import component_name, first_component
from smsma_viz.views.exploratory import profile
from smsma_viz.views.genome import candidate_genes
from smsma_viz.views.scene import Scene, require_shown_as, shown_as

__all__ = ["brain", "calibration", "manhattan", "regional", "roc", "tuning", "weights"]

LAYER_TITLES = {"weights": "", "loadings": ", pattern", "stability": ", stability"}


def brain(
    result: Result,
    component: Component | None = None,
    block: str | None = None,
    *,
    layer: str = "weights",
    position: Sequence[float] | None = None,
    style: str = "slices",
    threshold: float = Look.threshold,
    opacity: float = Look.opacity,
    radiological: bool = False,
    apart: bool = False,
) -> Figure:
    """The composite functions of every image block, or of one.

    Parameters
    ----------
    layer : {"weights", "loadings", "stability"}
    position : (x, y, z), optional
        Where to slice, in millimetres; by default each block through its own peak.
    style : {"slices", "mosaic", "glass"}
    threshold, opacity : float
        From 0 to 1. The threshold is a share of the map's peak.
    radiological : bool
        Draw the patient's left on the right.
    apart : bool
        Draw the positive part above the negative part.
    """
    look = Look(style, threshold, opacity, radiological, apart)
    scene, titles = _scene(result, component, layer, block, "brain")
    charts = {}
    for name, title in titles.items():
        brain_map = scene.maps[name]
        at = brain_map.peak if position is None else tuple(position)
        charts[title] = picture(brain_map, at, look, crosshair=False).chart
    return films(charts)


def manhattan(
    result: Result,
    component: Component | None = None,
    block: str | None = None,
    *,
    layer: str = "weights",
    candidates: Sequence[str] | None = None,
) -> Figure:
    """SNP weights along the genome, with the top loci and the `candidates` genes marked."""
    scene, titles = _scene(result, component, layer, block, "manhattan", candidates)
    return stacked({title: scene.manhattans[name][0] for name, title in titles.items()}, 9, 3)


def regional(result: Result, near: str, component: Component | None = None, block: str | None = None) -> Figure:
    """The SNPs, LD and genes `near` a gene or an rs ID."""
    scene, titles = _scene(result, component, "weights", block, "manhattan")
    genomes = scene.backdrop.genomes
    return stacked({title: scene.regional(name, genomes[name].find(near)) for name, title in titles.items()}, 8, 4)


def weights(
    result: Result, component: Component | None = None, block: str | None = None, *, layer: str = "weights"
) -> Figure:
    """The largest weights of each block that has no picture of its own, by name."""
    scene, titles = _scene(result, component, layer, block, "weights")
    return stacked({title: scene.bars(name) for name, title in titles.items()}, 6, 3)


DRAWERS: dict[PictureName, Callable[..., Figure]] = {"brain": brain, "manhattan": manhattan, "weights": weights}


def pictures(result: Result, component: Component | None = None, layer: str = "weights") -> dict[str, Figure]:
    """Every picture that the result's blocks ask for."""
    return {name: draw(result, component, layer=layer) for name, draw in DRAWERS.items() if shown_as(result, name)}


def roc(result: Result) -> Figure:
    """Held-out ROC curves, with any baselines; with no diagnosis, the outcome against its prediction."""
    check_result(result)
    chart = performance.headline_chart(result, any_evaluation(result), baselines=True)
    return stacked({performance.title(result): chart}, 4.8, 4.6)


def calibration(result: Result) -> Figure:
    """The share of cases against the held-out probability."""
    check_result(result)
    curve = (any_evaluation(result)).model.curves.get(result.model.main_side)
    if curve is None:
        raise InputError("A calibration curve needs a diagnosis.")
    return stacked({"Calibration": performance.calibration(curve)}, 4.8, 4.6)


def tuning(result: Result) -> Figure:
    """The criterion of each trial, against what was varied. The dashed line is the value at the choice."""
    check_result(result)
    if (searched := result.findings.tuning) is None:
        raise InputError("This result was not tuned. Use the result of sv.tune.")
    return stacked({title: profile(searched, trials) for title, trials in criterion_profiles(searched).items()}, 6.5, 3)


def _scene(
    result: Result,
    component: Component | None,
    layer: str,
    block: str | None,
    picture: PictureName,
    candidates: Sequence[str] | None = None,
) -> tuple[Scene, dict[str, str]]:
    """The scene, and a title for each block to draw."""
    check_result(result)
    blocks = require_shown_as(result, picture, block)
    component = first_component(result) if component is None else component
    scene = Scene(result, component, layer, candidate_genes(result) if candidates is None else candidates)
    note = LAYER_TITLES[layer] + (" (synthetic data)" if result.about.synthetic else "")
    return scene, {name: f"{name}: {component_name(component).lower()}{note}" for name in blocks}
