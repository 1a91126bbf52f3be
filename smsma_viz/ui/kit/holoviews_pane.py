"""A chart's records drawn by HoloViews, for what is redrawn only when the sliders rest."""

from typing import Any

import panel as pn
from bokeh.models import Text

from smsma_viz.ui.kit.canvas import FONT, label_axis, style_axes
from smsma_viz.views.chart import Chart


class HoloViewsPane:
    def __init__(self, height: int) -> None:
        self._height = height
        self._pane = pn.pane.HoloViews(backend="bokeh", sizing_mode="stretch_width", margin=0, linked_axes=False)

    def __panel__(self) -> Any:
        return self._pane

    def show(self, chart: Chart) -> None:
        import holoviews as hv  # It takes a second, which the first screen need not wait for.
        import holoviews.plotting.bokeh  # noqa: F401  (registers the renderer)

        def styled(element: Any, **options: Any) -> Any:
            return element.opts(backend="bokeh", default_tools=[], **options)

        def restyle(plot: Any, _: Any) -> None:
            style_axes(plot.state)
            plot.state.select({"type": Text}).text_font = {"value": FONT}  # HoloViews would take it for a column
            label_axis(plot.state.xaxis[0], chart.x)
            label_axis(plot.state.yaxis[0], chart.y)

        boxes = [(box.left, box.bottom, box.right, box.top, box.colour, box.tip) for box in chart.boxes]
        points = (chart.points.x, chart.points.y, list(chart.points.colours))
        filled = {"color": "colour", "line_color": None}
        layers = [styled(hv.Rectangles(boxes, vdims=["colour", "tip"]), hover_tooltips="@tip", **filled)]
        for line in chart.lines:
            dash = "dotted" if line.dashed else "solid"
            layers.append(styled(hv.Curve((line.x, line.y)), color=line.colour, line_width=line.width, line_dash=dash))
        layers.append(styled(hv.Points(points, vdims="colour"), size=chart.points.size, **filled))
        for label in chart.labels:
            text = hv.Text(label.x, label.y, label.text, halign=label.align)
            layers.append(styled(text, text_color=label.colour, text_font_size=f"{label.size}px"))
        frame = {"xlim": (chart.x.low, chart.x.high), "ylim": (chart.y.low, chart.y.high), "height": self._height}
        plain = {"title": "", "responsive": True, "toolbar": None, "shared_axes": False}
        self._pane.object = styled(hv.Overlay(layers), hooks=[restyle], **frame, **plain)
