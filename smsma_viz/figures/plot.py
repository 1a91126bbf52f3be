"""matplotlib figures of a result, as ``sv.plot``. By default they draw the diagnosis or outcome map, or else 1."""

from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.result import Component, Result, check_result
from smsma_viz.analysis.scan import scan
from smsma_viz.analysis.tuning import criterion_profiles
from smsma_viz.core.errors import InputError
from smsma_viz.figures.render import films, stacked
from smsma_viz.modalities.space import PictureName
from smsma_viz.views import performance
from smsma_viz.views.brain import Look
from smsma_viz.views.components import component_words, first_component
from smsma_viz.views.exploratory import profile
from smsma_viz.views.genome import Focus
from smsma_viz.views.hits import qq_chart
from smsma_viz.views.locus import LocusView
from smsma_viz.views.scene import Scene, require_shown_as, scene_with_scan, shown_as

__all__ = ["brain", "calibration", "locus", "manhattan", "qq", "regional", "roc", "roc_by_time", "tuning", "weights"]

SQUARE = 4.8, 4.6  # inches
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
    background: str = Look.background,
    colour_map: str = Look.colour_map,
    slices: Sequence[float] = (),
    axis: str = Look.axis,
) -> Figure:
    """The composite functions of every image block, or of one.

    Parameters
    ----------
    layer : {"weights", "loadings", "stability", "t"}
        ``"t"`` is the scan's t for the outcome. In every layer, what passes for the outcome is outlined.
    position : (x, y, z), optional
        Where to slice, in millimetres; by default each block through its own peak.
    style : {"slices", "mosaic", "glass"}
    threshold, opacity : float
        From 0 to 1. The threshold is a share of the map's peak.
    radiological : bool
        Draw the patient's left on the right.
    apart : bool
        Draw the positive part above the negative part.
    background : {"black", "white"}
    colour_map : {"cold_hot", "blue_red", "purple_green"}
    slices : list of float, optional
        A mosaic of these slices, in millimetres along `axis`.
    axis : {"z", "y", "x"}
    """
    style = "mosaic" if len(slices) else style
    look = Look(style, threshold, opacity, radiological, apart, background, colour_map, axis, tuple(slices))
    scene, titles = _scene(result, component, layer, block, "brain")
    at = () if position is None else tuple(position)
    charts = {title: scene.maps[name].chart(look, at) for name, title in titles.items()}
    return films(charts, background=background)


def manhattan(
    result: Result,
    component: Component | None = None,
    block: str | None = None,
    *,
    layer: str = "weights",
    candidates: Sequence[str] | None = None,
) -> Figure:
    """SNP weights above the axis and the scan's p-values below. The loci that pass, and `candidates`, are named."""
    scene, titles = _scene(result, component, layer, block, "manhattan", candidates)
    return stacked({title: scene.manhattans[name][0] for name, title in titles.items()}, 9, 3.8)


def regional(result: Result, near: str, component: Component | None = None, block: str | None = None) -> Figure:
    """The scan's p-values, LD and genes `near` a gene or an rs ID."""
    scene, titles = _scene(result, component, "weights", block, "manhattan")
    places = {name: scene.find(name, near) for name in titles}
    return stacked({_title(result, f"{name}: around {near}"): scene.regional(at) for name, at in places.items()}, 8, 4)


def locus(result: Result, name: str, block: str | None = None) -> dict[str, Figure]:
    """What one SNP or X column does by itself; for a gene, its strongest SNP.

    Returns
    -------
    dict
        Those that apply of ``"brain"``, its t maps; ``"weights"``, its t in Y's tables; and ``"genotype"``.
    """
    check_result(result)
    found, scene = (
        scan(result, result.findings.scan.seed if result.findings.scan else 0),
        scene_with_scan(result, 1, "weights"),
    )
    try:
        at = Focus(*found.locate(name, block))
    except InputError:
        if not (blocks := [each for each in shown_as(result, "manhattan") if block in (None, each)]):
            raise
        at = scene.find(blocks[0], name)
    view, figures = LocusView.of(result, at), {}
    titles = {each: _title(result, f"{each}: t for {view.name}") for each in view.maps | view.charts}
    if maps := view.maps.items():
        drawn = {titles[each]: t.chart(Look(), view.positions[each]) for each, t in maps}
        figures["brain"] = films(drawn)
    if view.charts:
        figures["weights"] = stacked({titles[each]: chart for each, chart in view.charts.items()}, 6, 3)
    if view.by_genotype:
        figures["genotype"] = stacked({_title(result, view.feature): view.by_genotype}, 6, 3.4)
    return figures


def qq(result: Result, block: str | None = None) -> Figure:
    """The scan's p-values of the SNPs against those expected by chance, with the inflation factor."""
    scene, titles = _scene(result, None, "weights", block, "manhattan")
    tracks = {name: track for name in titles if (track := scene.track(name))}
    if not tracks:
        raise InputError("A QQ plot needs a scan of the SNPs against Y or an outcome, which this result lacks.")
    charts = {_title(result, f"{name} against {track.against}"): qq_chart(track) for name, track in tracks.items()}
    return stacked(charts, *SQUARE)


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
    """Held-out ROC curves, with any baselines; else Kaplan-Meier curves, or the outcome against its prediction."""
    check_result(result)
    chart = performance.headline_chart(result, any_evaluation(result), baselines=True)
    return stacked({performance.title(result): chart}, *SQUARE)


def calibration(result: Result) -> Figure:
    """The share of cases against the held-out probability."""
    return _further(result, "Calibration", "A calibration curve needs a diagnosis.")


def roc_by_time(result: Result) -> Figure:
    """For the time to an event: held-out ROC curves at up to three round times."""
    return _further(result, "ROC: the event by each time", "ROC curves by time need `time` and `event`.")


def _further(result: Result, title: str, if_absent: str) -> Figure:
    check_result(result)
    view = performance.further(result, performance.FURTHER_CHARTS).get(title)
    if not view or not (chart := view(any_evaluation(result))):
        raise InputError(if_absent)
    return stacked({title: chart}, *SQUARE)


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
    has_x = not set(blocks).isdisjoint(result.model.names("x"))
    has_x_in_bold = picture == "weights" and has_x and result.model.outcome is not None
    scene = scene_with_scan(result, component, layer, candidates, whole=picture == "manhattan" or has_x_in_bold)
    shown = f"{component_words(component)}{LAYER_TITLES[scene.fit_layer]}"
    if scene.overlay and layer == "t" and picture != "manhattan":
        shown = f"t map for {scene.overlay.target_name}"
    return scene, {name: _title(result, f"{name}: {shown}") for name in blocks}


def _title(result: Result, text: str) -> str:
    return f"{text} (synthetic data)" if result.about.synthetic else text
