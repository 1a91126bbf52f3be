"""One state's whole screen: a header with the pages, the sliders, and the page that is open."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Text
from smsma_viz.ui.kit.wording import on_screen
from smsma_viz.ui.workbench.brain_page import BrainPage
from smsma_viz.ui.workbench.compare_page import ComparePage
from smsma_viz.ui.workbench.evidence_page import EvidencePage
from smsma_viz.ui.workbench.export_page import ExportPage
from smsma_viz.ui.workbench.genome_page import GenomePage
from smsma_viz.ui.workbench.overview import OverviewPage
from smsma_viz.ui.workbench.patient_page import PatientPage
from smsma_viz.ui.workbench.scan_cards import ScanPage, hits_asked
from smsma_viz.ui.workbench.sidebar import Sidebar
from smsma_viz.ui.workbench.state import State
from smsma_viz.ui.workbench.subjects_page import LeaveOut, SubjectsPage
from smsma_viz.ui.workbench.tune_page import TunePage
from smsma_viz.views.components import study_line
from smsma_viz.views.palette import PRIMARY

DATA = "Data"
BELOW = (0, 0, 8, 0)
IN_SIGHT = {"position": "sticky", "top": "8px", "z-index": "10"}
MAIN = {"padding": "8px", "min-width": "0", "align-self": "stretch", "height": "auto"}  # as tall as the sliders
SIDEBAR = 280
BODY = {
    "flex": "1 0 auto",
    "background": f"linear-gradient(to right, #fff {SIDEBAR - 1}px, {kit.LINE} 0 {SIDEBAR}px, transparent 0)",
}
TABS = {
    "minHeight": "44px",
    "& .MuiTab-root": {"color": "#d5e5f0", "minWidth": 0, "px": "11px", "minHeight": "44px"},
    "& .MuiTab-root.Mui-selected": {"color": "#fff"},
    "& .MuiTabs-indicator": {"bgcolor": "#fff", "height": "3px"},
    "& .MuiTabs-scrollButtons": {"color": "#fff"},
}


def header(title: str, subtitle: Text, *rest: Any) -> pn.Row:
    names = kit.stack(Text(title, "brand"), subtitle, gap=0, styles={"min-width": "140px", "align-self": "center"})
    styles = {"background": PRIMARY, "padding": "0 8px 0 18px"}
    return pn.Row(names, *rest, height=44, sizing_mode="stretch_width", styles=styles)


class Workbench(Part[State]):
    """Each page is built when it is first opened. `data_step` builds the Data page."""

    def __init__(
        self, state: State, root: Path, data_step: Callable[[], Any], leave_out: LeaveOut | None = None
    ) -> None:
        super().__init__(state)
        pages: dict[str, Callable[[State], Part] | None] = {
            "Overview": lambda state: OverviewPage(state, lambda: self.open("Genome")),
            "Brain": BrainPage if state.images else None,
            "Genome": GenomePage if state.genotypes else None,
            "Scan": ScanPage if hits_asked(state) and not state.genotypes else None,
            "Subjects": lambda state: SubjectsPage(state, leave_out),
            "Compare": ComparePage if state.study else None,
            "Tune": TunePage if state.study or state.result.findings.tuning else None,
            "Evidence": EvidencePage,
            "Patient": lambda state: PatientPage(state, root),
            "Export": ExportPage,
        }
        self._makers, self._data_step = {name: make for name, make in pages.items() if make}, data_step
        self._built: dict[str, Part] = {}
        self._tabs = mui.TabMenu(
            items=[*self._makers, DATA], margin=0, sx=TABS, variant="scrollable", styles={"min-width": "0"}
        )
        self._tabs.param.watch(lambda event: self.open(self._tabs.items[event.new or 0]), "active")
        self.bind(self._tabs, active=lambda: self._tabs.items.index(state.page))
        self._error, self._data = Text(kind="error", margin=BELOW, styles=IN_SIGHT), kit.stack()
        self._main = self.fade(kit.stack(gap=0), lambda: bool(state.fitter.error))
        notes = self.bind(Text(kind="warning", margin=BELOW), text=lambda: " ".join(state.result.notes))
        sidebar = kit.page(self.add(Sidebar(state)))
        sidebar.param.update(width=SIDEBAR, sizing_mode=None, styles={"padding": "10px 16px", "flex": "none"})
        main = kit.stack(self._error, notes, self._main, gap=0, styles=MAIN)
        self._body = pn.Row(sidebar, main, sizing_mode="stretch_width", styles=BODY)
        synthetic = "Synthetic data · " if state.result.about.synthetic else ""
        subtitle = self.bind(Text(kind="subtitle"), text=lambda: synthetic + study_line(state.result))
        self.layout = [header(state.result.about.title or "smsma_viz", subtitle, self._tabs), self._body, self._data]

    def open(self, name: str) -> None:
        self.state.dismiss()
        self.state.page = name

    def _refresh_page(self, name: str) -> None:
        super().refresh()
        if name == DATA:
            self._data.objects = self._data.objects or [self._data_step()]
            return
        if name not in self._built:
            self._built[name] = self._makers[name](self.state)
        self._built[name].refresh()

    def refresh(self) -> None:
        state, name = self.state, self.state.page
        fault = f"{state.error} The views still show the last fit that worked." if state.fitter.error else state.error
        try:
            kit.explained(lambda: self._refresh_page(name))
        except InputError as error:  # This page's alone: the fit and the other pages are sound.
            fault = str(error)
        self._error.text, self._body.visible, self._data.visible = on_screen(fault), name != DATA, name == DATA
        for each, page in self._built.items():
            page.layout.visible = each == name
            if page.layout not in self._main.objects:
                self._main.append(page.layout)
