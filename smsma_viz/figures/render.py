"""Charts and tables on matplotlib figures, which need no pyplot and no screen."""

from collections.abc import Mapping
from io import BytesIO
from unicodedata import east_asian_width

from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from smsma_viz.views import palette
from smsma_viz.views.chart import Chart

POINTS_PER_PIXEL = 0.75
CJK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "WenQuanYi Zen Hei", "IPAexGothic", "NanumGothic"),
    *("Hiragino Sans", "Hiragino Sans GB", "PingFang SC", "Apple SD Gothic Neo", "Arial Unicode MS"),
    *("Yu Gothic", "Microsoft YaHei", "Microsoft JhengHei", "Malgun Gothic"),
)


class PrintFigure(Figure):
    """A figure that shows itself in a notebook, whatever the backend."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", dpi=130)
        return buffer.getvalue()


def draw(axes: Axes, chart: Chart, title: str = "") -> None:
    for raster in chart.rasters:
        extent = (raster.left, raster.left + raster.width, raster.bottom, raster.bottom + raster.height)
        axes.imshow(raster.rgba, origin="lower", extent=extent, aspect="auto", interpolation="bilinear")
    if boxes := chart.boxes:
        shapes = [Rectangle((box.left, box.bottom), box.right - box.left, box.top - box.bottom) for box in boxes]
        axes.add_collection(PatchCollection(shapes, facecolors=[box.colour for box in boxes], linewidths=0))
    for line in chart.lines:
        axes.plot(line.x, line.y, "--" if line.dashed else "-", color=line.colour, lw=line.width * POINTS_PER_PIXEL)
    if len((points := chart.points).x):
        axes.scatter(points.x, points.y, (points.size * POINTS_PER_PIXEL) ** 2, list(points.colours), lw=0, zorder=3)
    for label in chart.labels:
        font = {"size": label.size * POINTS_PER_PIXEL * 0.92, "weight": "bold" if label.bold else "normal"}
        axes.text(label.x, label.y, label.text, font, color=label.colour, ha=label.align, va="center", parse_math=False)
    for name, axis, drawn in (("x", chart.x, axes.xaxis), ("y", chart.y, axes.yaxis)):
        if axis.ticks is not None:
            drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()), parse_math=False)
        drawn.set_label_text(axis.label, size=9, parse_math=False)
        axes.set(**{f"{name}lim": (axis.low, axis.high)})
        axes.spines["bottom" if name == "x" else "left"].set_visible(axis.ticks != {})
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.set_title(title, loc="left", size=10, weight="bold", color=palette.INK, parse_math=False)
    _add_cjk_fonts(axes)


def _add_cjk_fonts(axes: Axes) -> None:
    """matplotlib's own font has no Chinese, Japanese or Korean, and it tries only the fonts that it is given."""
    for text in axes.findobj(Text):
        if {"W", "F", "H"} & set(map(east_asian_width, text.get_text())):
            installed = get_font_names()
            text.set_fontfamily([*text.get_fontfamily(), *(name for name in CJK_FONTS if name in installed)])


def stacked(charts: Mapping[str, Chart], width: float, height: float) -> Figure:
    """Titled charts one above another; the size of each is in inches."""
    figure = PrintFigure((width, height * len(charts)))
    for row, (title, chart) in enumerate(reversed(list(charts.items()))):
        left, bottom, top = 0.68 / width, 0.5 / height, 0.32 / height
        place = (left, (row + bottom) / len(charts), 0.98 - left, (1 - bottom - top) / len(charts))
        draw(figure.add_axes(place), chart, title)
    return figure


def films(charts: Mapping[str, Chart], width: float = 7.0, background: str = "black") -> Figure:
    """Titled brain pictures one above another, true to shape."""
    heights = [width * (chart.y.high - chart.y.low) / (chart.x.high - chart.x.low) for chart in charts.values()]
    heading = 0.3
    top = total = sum(heights) + heading * len(charts)
    figure = PrintFigure((width, total))
    for (title, chart), height in zip(charts.items(), heights, strict=True):
        top -= heading + height
        axes = figure.add_axes((0, top / total, 1, height / total), facecolor=palette.BACKGROUNDS[background])
        draw(axes, chart, f" {title}")
    return figure
