"""The maps as a figure for a paper: its colours, its slices, and its file."""

import re
from io import BytesIO
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.components import component_words

DPI = 300
MENUS = {
    "background": ("Background", {"Black": "black", "White": "white"}),
    "colour_map": (
        "Colours",
        {"Cold to hot": "cold_hot", "Blue to red": "blue_red", "Purple to green": "purple_green"},
    ),
    "axis": ("Mosaic", {"Axial": "z", "Coronal": "y", "Sagittal": "x"}),
}


class FigureOptions(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        slices = kit.field(mui.TextInput, "Slices (mm)", 160, placeholder="-20, -10, 0, 30")
        self.bind(slices, self._cut, value=lambda: ", ".join(f"{at:g}" for at in state.look.slices))
        files = [self._download(kind) for kind in ("png", "pdf")]
        fold = kit.Fold("Make a figure", kit.toolbar(*map(self._menu, MENUS), slices, *files, gap=8))
        self.layout = kit.stack(fold.button, fold.body, gap=0)

    def _menu(self, name: str) -> Any:
        state, (label, options) = self.state, MENUS[name]
        menu = kit.field(mui.Select, label, 140, options=options)
        return self.bind(menu, lambda value: state.restyle(**{name: value}), value=lambda: getattr(state.look, name))

    def _cut(self, typed: str) -> None:
        try:
            slices = tuple(float(word) for word in re.findall(r"[^\s,;]+", typed.replace("−", "-")))
        except ValueError:
            raise InputError("“Slices” takes numbers of millimetres, such as -20, -10, 0.") from None
        self.state.restyle(slices=slices, style="mosaic")

    def _download(self, kind: str) -> Any:
        def make() -> bytes:
            from smsma_viz.figures.render import films  # matplotlib is slow to import

            state, scene, file = self.state, self.state.scene, BytesIO()
            what = component_words(scene.component) + (" (synthetic data)" if scene.result.about.synthetic else "")
            charts = {
                f"{block}: {what}": each.chart(state.look, state.crosshair(block, scene.maps))
                for block, each in scene.maps.items()
            }
            films(charts, background=state.look.background).savefig(file, format=kind, dpi=DPI)
            return file.getvalue()

        button = kit.download(kind.upper(), f"maps.{kind}", make, self.state.fail)
        button.width = 90
        return button
