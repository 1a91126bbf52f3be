"""One state's whole screen: a header with the pages, the sliders, and the page that is open."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui import look
from smsma_viz.ui.controls import Controls
from smsma_viz.ui.elements import Boundary, Text
from smsma_viz.ui.jobs import explained
from smsma_viz.ui.overview import Overview
from smsma_viz.ui.state import State
from smsma_viz.ui.view import View
from smsma_viz.views.components import study_line

OVERVIEW, DATA = "Overview", "Data"
TABS = {
    "& .MuiTab-root": {"color": "#d5e5f0", "minWidth": 0, "px": "13px", "minHeight": "50px"},
    "& .MuiTab-root.Mui-selected": {"color": "#fff"},
    "& .MuiTabs-indicator": {"bgcolor": "#fff", "height": "3px"},
    "& .MuiTabs-scrollButtons": {"color": "#fff"},
}


def header(title: str, subtitle: Text, *rest: Any) -> pn.Row:
    names = look.stack(Text(title, "brand"), subtitle, gap=0, styles={"min-width": "140px", "align-self": "center"})
    return pn.Row(
        names,
        *rest,
        height=50,
        sizing_mode="stretch_width",
        styles={"background": look.PRIMARY, "padding": "0 8px 0 18px"},
    )


class Workbench(View):
    """`data_step` builds the Data page."""

    def __init__(self, state: State, root: Path, data_step: Callable[[], Any]) -> None:
        super().__init__(state)
        result, is_live, self._root, self._data_step = state.result, state.study is not None, root, data_step
        offered = {
            OVERVIEW: True,
            "Brain": result.blocks("images"),
            "Genome": result.blocks("genotypes"),
            "Subjects": True,
            "Compare": is_live,
            "Tune": is_live,
            "Evidence": True,
            "Patient": True,
            "Export": True,
            DATA: True,
        }
        self._names = [name for name, is_offered in offered.items() if is_offered]
        self._tabs = mui.TabMenu(
            items=self._names, active=0, margin=0, sx=TABS, variant="scrollable", styles={"min-width": "0"}
        )
        self.on(self._tabs, lambda _: state.changed(), "active")
        self._pages: dict[str, View] = {}
        self._subtitle, self._error, self._notes = Text(kind="subtitle"), Text(kind="error"), Text(kind="warning")
        self._main, self._data = look.stack(gap=0), look.stack()
        sidebar = f"linear-gradient(to right, #fff 299px, {look.LINE} 299px 300px, transparent 300px)"
        self._body = pn.Row(
            pn.Column(
                Boundary(), self.add(Controls(state)), styles={"padding": "14px 20px", "flex": "0 0 300px"}, width=300
            ),
            look.stack(self._error, self._notes, self._main, gap=0, styles={"padding": "10px", "min-width": "0"}),
            sizing_mode="stretch_width",
            styles={"flex": "1 0 auto", "background": sidebar},
        )
        self.layout = [header(result.about.title or "smsma_viz", self._subtitle, self._tabs), self._body, self._data]

    def open(self, name: str) -> None:
        self._tabs.active = self._names.index(name)

    def _page(self, name: str) -> View:
        if name not in self._pages:
            if name == OVERVIEW:
                self._pages[name] = Overview(self.state, lambda: self.open("Genome"))
            else:
                kind = getattr(import_module(f"smsma_viz.ui.pages.{name.lower()}"), f"{name}Page")
                self._pages[name] = kind(self.state, self._root) if name == "Patient" else kind(self.state)
        return self._pages[name]

    def refresh(self) -> None:
        state, name = self.state, self._names[self._tabs.active or 0]
        self._subtitle.text = "Synthetic data · " * state.result.about.synthetic + study_line(state.result)
        self._notes.text = " ".join(state.result.notes)
        self._body.visible, self._data.visible = name != DATA, name == DATA
        if name == DATA:
            self._data.objects = self._data.objects or [self._data_step()]
            return
        fault = state.error and f"{state.error} The views still show the last fit that worked."
        try:
            explained(super().refresh)
            explained(lambda: self._page(name).refresh())
        except InputError as error:  # This page's alone: the fit and the other pages are sound.
            fault = str(error)
        self._error.text = fault
        for each, page in self._pages.items():
            page.layout.visible = each == name
            if page.layout not in self._main.objects:
                self._main.append(page.layout)
