"""One HTML file that can be handed over: it loads nothing, and names nobody unless asked."""

import json
import platform
from base64 import b64encode
from datetime import date
from importlib.metadata import version
from io import BytesIO
from typing import Any

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from smsma_viz.analysis.result import Component, Result
from smsma_viz.analysis.scan import give_scan
from smsma_viz.analysis.verdict import judge
from smsma_viz.figures import plot
from smsma_viz.figures.render import stacked
from smsma_viz.targets.multinomial import THE_REST
from smsma_viz.views import breakdown, components, ladder, methods, performance
from smsma_viz.views.brain import Look
from smsma_viz.views.chart import Grid, number
from smsma_viz.views.genome import locus_grid
from smsma_viz.views.hits import INFLATION, hit_grid, hit_title
from smsma_viz.views.scene import backdrop, empty_map_notes, scene_with_scan, shown_as

LIBRARIES = ("smsma-viz", "numpy", "scipy", "numba", "pandas", "nibabel")
ROWS, SCAN_ROWS = 10, 20
MOST_COMPONENTS = 10


def report_html(result: Result, subjects: bool = False) -> str:
    """`subjects` adds a table of IDs and scores."""
    give_scan(result)
    findings, first = result.findings, components.first_component(result)
    evaluation = findings.evaluation
    figures, tables = [], {}
    if evaluation:
        figures = [plot.roc(result), *further_figures(result).values()]
        tables[f"Held out: {evaluation.protocol}"] = performance.predictor_grid(result, evaluation)
        further = performance.further(result, performance.FURTHER_GRIDS)
        tables |= {title: grid for title, view in further.items() if (grid := view(evaluation))}
        tables |= {title: grid for title, (_, view) in breakdown.GRIDS.items() if (grid := view(evaluation))}
    if (compared := findings.compared) and not (evaluation and evaluation.baselines):
        tables[f"With baselines: {compared.protocol}"] = performance.predictor_grid(result, compared)
    if added := ladder.ladder_grid(result, compared):
        tables[ladder.TITLE] = added
    if findings.test:
        tables["Test set"] = performance.predictor_grid(result, findings.test)
    tables["By component"] = performance.link_grid(result)
    others: list[Component] = [name for name in result.summed_components if name.endswith(THE_REST)]
    others += [k for k in range(1, min(result.n_components, MOST_COMPONENTS) + 1) if k != first]
    page = Environment(loader=PackageLoader("smsma_viz", "figures"), autoescape=True).get_template("report.html")
    return page.render(
        about=result.about,
        line=components.study_line(result),
        today=date.today().isoformat(),
        verdict=judge(result),
        notes=[*result.notes, *empty_map_notes(result)],
        evidence={"figures": list(map(_embedded, figures)), "tables": tables},
        components=components.component_grid(result),
        descriptive=components.footnote(result),
        first=_first_section(result, first),
        scan=_scan_section(result),
        stability=findings.selection and _section(result, first, "stability"),
        others=[_section(result, k, "weights") for k in others],
        counts=_counts(result),
        methods=methods.methods(result),
        citations=methods.citations(result),
        settings=json.dumps(result.settings.to_dict(), ensure_ascii=False),
        versions=", ".join([*(f"{name} {version(name)}" for name in LIBRARIES), f"Python {platform.python_version()}"]),
        scores=_scores(result) if subjects else None,
    )


def further_figures(result: Result) -> dict[str, Figure]:
    """By title: what the latest evaluation shows beside its first chart."""
    evaluation, views = result.findings.evaluation, performance.further(result, performance.FURTHER_CHARTS)
    charts = {title: evaluation and view(evaluation) for title, view in views.items()}
    return {title: stacked({title: chart}, *plot.SQUARE) for title, chart in charts.items() if chart}


def _first_section(result: Result, component: Component) -> dict[str, Any]:
    """A part for each block: its weights, then its pattern, then their tables."""
    weights, pattern = (scene_with_scan(result, component, layer) for layer in ("weights", "loadings"))
    layers, parts = {"weights": weights, "pattern": pattern}, []
    for picture, draw in plot.DRAWERS.items():
        for name in shown_as(result, picture):
            # The pattern of a genome is mostly LD and chance, so it is left to the dashboard.
            scenes = [weights] if picture == "manhattan" or pattern.empty_note(name) else [weights, pattern]
            figures = [_embedded(draw(result, component, name, layer=scene.layer)) for scene in scenes]
            tables = {}
            if picture == "brain":
                for title, scene in layers.items():
                    table = scene.maps[name].table(Look.threshold)
                    tables[f"{name}: clusters of the {title}"] = scene.maps[name].anatomy.grid(table, ROWS)
            elif picture == "manhattan":
                tables[f"{name}: loci"] = locus_grid(weights.loci(name).head(ROWS))
            parts.append({"title": name, "figures": figures, "tables": tables})
    atlases = {each.note for each in weights.backdrop.anatomies.values() if each.note}
    return {"title": components.component_name(component), "parts": parts, "atlases": sorted(atlases)}


def _scan_section(result: Result) -> dict[str, Any] | None:
    """What passes; then the t maps, and the QQ plot."""
    if (overlay := backdrop(result).overlay(result)) is None or not (overlay.found.links or overlay.target):
        return None
    found = {overlay.y_name: overlay.linked} if overlay.found.links else {}
    found |= {overlay.target_name: overlay.for_outcome} if overlay.target else {}
    return {
        "title": "Scan",
        "figures": [_embedded(plot.brain(result, layer="t"))] if overlay.tested else [],
        "tables": {hit_title(hits, name, SCAN_ROWS): hit_grid(hits, SCAN_ROWS) for name, hits in found.items()},
        "qq": _embedded(plot.qq(result)) if overlay.tracks else "",
        "inflation": INFLATION,
    }


def _section(result: Result, component: Component, layer: str) -> dict[str, Any]:
    images = [_embedded(figure, 100) for figure in plot.pictures(result, component, layer).values()]
    return {"title": components.component_name(component), "figures": images, "tables": {}}


def _embedded(figure: Figure, dpi: int = 150) -> str:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + b64encode(buffer.getvalue()).decode()


def _counts(result: Result) -> Grid:
    about = result.about
    unit = "Visits" if about.n_people else "Subjects"
    rows = [["", "People analysed", f"{about.n_people:,}"]] if about.n_people else []
    rows += [["", f"{unit} analysed", f"{about.n_subjects:,}"], ["", f"{unit} left out", f"{about.n_left_out:,}"]]
    for name, space in result.spaces.items():
        rows += [
            [name, what, f"{count:,}"]
            for what, count in (about.counts.get(name, {}) | {"Features": space.n_features}).items()
        ]
    return Grid(["Block", "What", "Count"], rows)


def _scores(result: Result) -> Grid:
    scores = result.scores
    rows = [[subject, *map(number, row)] for subject, row in zip(scores.index, scores.to_numpy(), strict=True)]
    return Grid(["Subject", *scores.columns], rows)
