"""A Bokeh figure that is built once, and then shows any chart by changing its sources."""

from collections.abc import Callable, Sequence
from itertools import repeat, zip_longest
from typing import Any

import numpy as np
import panel as pn
from bokeh import events, models
from bokeh.core.properties import value
from bokeh.plotting import figure

from smsma_viz.views import palette
from smsma_viz.views.chart import Axis, Chart, Zones

FONT = "Roboto, Helvetica, Arial, sans-serif"
MARGIN, AXIS_MARGIN = 10, 52
STALE_ALPHA = 0.25
AXIS_STYLE = {
    "axis_label_text_font": FONT,
    "axis_label_text_font_style": "normal",
    "axis_label_text_font_size": "12px",
    "axis_label_text_color": palette.MUTED,
    "axis_label_standoff": 3,
    "major_label_text_font": FONT,
    "major_label_text_font_size": "11px",
    "major_label_text_color": palette.MUTED,
    "major_tick_line_color": palette.FAINT,
    "major_tick_in": 0,
    "major_tick_out": 3,
    "axis_line_color": palette.FAINT,
    "minor_tick_line_color": None,
}
TRUE_TO_SHAPE = """
if (plot.properties.inner_width.is_unset || plot.properties.inner_height.is_unset) return
const {left: [left], right: [right], bottom: [bottom], top: [top]} = frame.data
const unit = Math.max((right - left) / plot.inner_width, (top - bottom) / plot.inner_height)
if (!isFinite(unit)) return
const around = (middle, pixels) => ({start: middle - unit * pixels / 2, end: middle + unit * pixels / 2})
plot.x_range.setv(around((left + right) / 2, plot.inner_width), {sync: false})
plot.y_range.setv(around((bottom + top) / 2, plot.inner_height), {sync: false})
"""
IMAGE = {name: name for name in ("image", "x", "y", "dw", "dh")}
NO_LABEL = {"x": 0, "y": 0, "text": None, "colour": palette.INK, "align": "left", "size": "10px", "style": "normal"}
TIP = "return tips.data.tip[value]"


class Canvas:
    """With `film`, it is dark, has no axes and keeps its pixels square. A `height` is in pixels, or is CSS."""

    def __init__(self, height: int | str, name: str, film: bool = False) -> None:
        bare: dict[str, Any] = {"tools": [], "toolbar_location": None, "x_range": (0, 1), "y_range": (0, 1)}
        self.figure = plot = figure(sizing_mode="stretch_width", name=name, **bare)
        self._height = f"{height}px" if isinstance(height, int) else height
        self._film, self._sent = film, dict[str, object]()
        self._sources = {part: models.ColumnDataSource(data, name=part) for part, data in _columns(Chart()).items()}
        self._rasters = [models.ColumnDataSource(_raster(None), name="raster") for _ in range(2)]
        self._zones = models.ColumnDataSource(_zones(()), name="zones")
        self._tips = models.ColumnDataSource({"tip": []}, name="tips")
        # Unlike `plot.scatter` and the like, `add_glyph` makes no spare glyphs, which a new tab would wait for.
        for source in self._rasters:
            plot.add_glyph(source, models.ImageRGBA(**IMAGE))
        boxes, lines, points, labels = (plot.add_glyph(self._sources[part], glyph) for part, glyph in _glyphs().items())
        self._fading = [(boxes, "fill_alpha"), (lines, "line_alpha"), (points, "fill_alpha"), (labels, "text_alpha")]
        self._hover = models.HoverTool(tooltips="@tip", renderers=[points], limit=3)
        self._boxes, self._points = boxes, points
        plot.add_tools(self._hover)
        plot.grid.visible = False
        self._pane = pn.pane.Bokeh(plot, sizing_mode="stretch_width", margin=0)
        self.stretch(1)
        # Bokeh never clears its outermost pixels. Only a film, which has no tips, can be cut on every side.
        self._restyle({"clip-path": "inset(1px)" if film else "inset(-100vh -100vw -100vh 1px)"})
        if film:
            self._as_film()
        else:
            style_axes(plot)

    def __panel__(self) -> Any:
        return self._pane

    def stretch(self, times: float) -> None:
        self._restyle({"height": f"calc({self._height} * {times})", "flex": "none"})

    def back(self, colour: str) -> None:
        """A film's background."""
        self._restyle({"background": colour})

    def _restyle(self, styles: dict[str, str]) -> None:
        """The pane has no element but the figure's, and hands it its own styles when it is drawn."""
        self._pane.styles = self.figure.styles = self._pane.styles | styles

    def _as_film(self) -> None:
        plot = self.figure
        plot.axis.visible = False
        self.back(palette.FILM)
        # See-through over a dark pane, as in a notebook Material's theme would paint it white.
        plot.update(min_border=0, outline_line_color=None, background_fill_alpha=0, border_fill_alpha=0)
        frame = self._sources["frame"]
        fit = models.CustomJS(args={"plot": plot, "frame": frame}, code=TRUE_TO_SHAPE)
        frame.js_on_change("data", fit)
        plot.js_on_change("inner_width", fit)
        plot.js_on_change("inner_height", fit)
        zones = plot.add_glyph(self._zones, models.Image(global_alpha=0, **IMAGE))
        named = {"@image": models.CustomJSHover(args={"tips": self._tips}, code=TIP)}
        has_tip = {"@image": models.CustomJS(code="export default (args, tool, {value}) => value >= 0")}
        plot.add_tools(models.HoverTool(tooltips="@image{tip}", formatters=named, filters=has_tip, renderers=[zones]))

    def on_click(self, action: Callable[[float, float], object], drag: bool = False) -> None:
        for event in [events.Tap, events.Pan] if drag else [events.Tap]:
            self.figure.on_event(event, lambda at: action(at.x, at.y))

    def on_scroll(self, action: Callable[[float, float, int], object]) -> None:
        # A tool that moves nothing, so that the wheel is not passed on to the page.
        self.figure.add_tools(still := models.WheelZoomTool(speed=0))
        self.figure.toolbar.active_scroll = still
        self.figure.on_event(events.MouseWheel, lambda at: action(at.x, at.y, 1 if at.delta > 0 else -1))

    def on_select(self, action: Callable[[list[int]], object]) -> None:
        """`action` takes the points in a dragged box, or the one that is clicked."""
        box = models.BoxSelectTool(renderers=[self._points])
        self.figure.add_tools(box, models.TapTool(renderers=[self._points]))
        self.figure.toolbar.active_drag = box
        self._sources["points"].selected.on_change("indices", lambda attr, old, new: action(list(new)))

    def select(self, points: list[int]) -> None:
        self._sources["points"].selected.indices = points

    def fade(self, faded: bool) -> None:
        for renderer, alpha in self._fading:
            setattr(renderer.glyph, alpha, STALE_ALPHA if faded else 1.0)

    def show(self, chart: Chart) -> None:
        columns = _columns(chart)
        columns["labels"] = _padded(columns["labels"], len(self._sources["labels"].data["text"]))
        for part, data in columns.items():
            if self._differs(part, data):
                self._sources[part].data = data
        for source, raster in zip_longest(self._rasters, chart.rasters[: len(self._rasters)]):
            if self._differs(source.id, data := _raster(raster)):
                source.data = data
        if self._differs("tips", has_tips := any(box.tip for box in chart.boxes)):
            self._hover.renderers = [self._points, self._boxes] if has_tips else [self._points]
        if self._film:
            for source, data in (
                (self._tips, {"tip": list(chart.hover.tips)}),
                (self._zones, _zones(chart.hover.zones)),
            ):
                if self._differs(source.id, data):
                    source.data = data
            return
        plot = self.figure
        plot.min_border_left = MARGIN if chart.y.ticks == {} else AXIS_MARGIN
        for name, axis, span, (drawn,) in (
            ("x", chart.x, plot.x_range, plot.xaxis),
            ("y", chart.y, plot.y_range, plot.yaxis),
        ):
            span.update(start=axis.low, end=axis.high)
            if self._differs(name, (axis.label, axis.ticks)):
                label_axis(drawn, axis)

    def _differs(self, part: str, data: object) -> bool:
        same = part in self._sent and _equal(self._sent[part], data)
        self._sent[part] = data
        return not same


def _glyphs() -> dict[str, Any]:
    """By source, from back to front."""
    filled = {"fill_color": "colour", "line_color": None}
    font = {"text_font": value(FONT), "text_font_size": "size", "text_font_style": "style", "text_baseline": "middle"}
    return {
        "boxes": models.Quad(left="left", right="right", top="top", bottom="bottom", **filled),
        "lines": models.MultiLine(xs="x", ys="y", line_color="colour", line_width="width", line_dash="dash"),
        "points": models.Scatter(x="x", y="y", size="size", **filled),
        "labels": models.Text(x="x", y="y", text="text", text_color="colour", text_align="align", **font),
    }


def style_axes(plot: Any) -> None:
    plot.update(min_border_left=AXIS_MARGIN, min_border_right=MARGIN, min_border_top=4, outline_line_color=None)
    for axis in plot.axis:
        axis.update(**AXIS_STYLE)
        # Material restyles the axes of later plots, in a size that leaves a low plot no room.
        restore = models.CustomJS(args={"style": AXIS_STYLE}, code="cb_obj.setv(style, {sync: false})")
        axis.js_on_change("axis_label_standoff", restore)


def label_axis(drawn: Any, axis: Axis) -> None:
    ticks = axis.ticks
    drawn.update(
        visible=ticks != {},
        axis_label=models.PlainText(axis.label),
        ticker=models.BasicTicker(desired_num_ticks=4) if ticks is None else models.FixedTicker(ticks=list(ticks)),
        major_label_overrides={at: models.PlainText(text) for at, text in (ticks or {}).items()},
    )


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b)
    if isinstance(a, dict):
        return all(_equal(a[key], b[key]) for key in a)
    if isinstance(a, list) and a and isinstance(a[0], np.ndarray):
        return len(a) == len(b) and all(map(_equal, a, b))
    return a == b


def _fields(records: Sequence[Any], *names: str) -> dict[str, list]:
    return {name: [getattr(record, name) for record in records] for name in names}


def _columns(chart: Chart) -> dict[str, dict[str, Any]]:
    points, lines, labels = chart.points, chart.lines, chart.labels
    return {
        "frame": {"left": [chart.x.low], "right": [chart.x.high], "bottom": [chart.y.low], "top": [chart.y.high]},
        "boxes": _fields(chart.boxes, "left", "right", "bottom", "top", "colour", "tip"),
        "lines": _fields(lines, "colour", "width")
        | {name: [np.asarray(getattr(line, name), float).tolist() for line in lines] for name in "xy"}
        | {"dash": ["dotted" if line.dashed else "solid" for line in lines]},
        "points": {
            "x": np.asarray(points.x, float),
            "y": np.asarray(points.y, float),
            "colour": list(points.colours),
            "tip": list(points.tips),
            "size": np.full(len(points.x), points.size, np.float32),
        },
        "labels": _fields(labels, "x", "y", "text", "colour", "align")
        | {
            "size": [f"{label.size}px" for label in labels],
            "style": ["bold" if label.bold else "normal" for label in labels],
        },
    }


def _padded(labels: dict[str, list], count: int) -> dict[str, list]:
    """Bokeh takes new styles a moment before new texts, and fails if they are fewer. So labels never become fewer."""
    return {name: [*values, *repeat(NO_LABEL[name], count - len(values))] for name, values in labels.items()}


def _zones(zones: Sequence[Zones]) -> dict[str, list]:
    fields = _fields(zones, "numbers", "left", "bottom", "width", "height")
    return dict(zip(IMAGE, fields.values(), strict=True))


def _raster(raster: Any) -> dict[str, list]:
    if raster is None:
        return {name: [] for name in IMAGE}
    image = np.ascontiguousarray(raster.rgba).view(np.uint32)[..., 0]
    return {"image": [image], "x": [raster.left], "y": [raster.bottom], "dw": [raster.width], "dh": [raster.height]}
