"""The Data step as one component: three pages under a stepper."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import panel_material_ui as mui

from smsma_viz.analysis.result import Result
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part
from smsma_viz.ui.setup.draft_page import DraftPage
from smsma_viz.ui.setup.files_page import FilesPage
from smsma_viz.ui.setup.flow import FILES, QUALITY, SETUP, Flow
from smsma_viz.ui.setup.matching_card import MatchingCard
from smsma_viz.ui.setup.quality_page import QualityPage
from smsma_viz.ui.setup.saving import Saver
from smsma_viz.ui.setup.summary_card import SummaryCard

STEPS = ["Choose the files", "Confirm the set-up", "Check the quality"]
CENTRED = {"max-width": "1160px", "width": "100%", "margin": "0 auto", "padding": "16px 20px 40px"}
SCROLL_INTO_VIEW = 'Bokeh.index.find_one(cb_obj)?.el.scrollIntoView({block: "nearest"})'


class DataStep(Part[Flow]):
    """From a folder to a loaded study, with clicks alone.

    Parameters
    ----------
    flow
        The choices and uploads, which outlive any one display.
    on_open
        Called on the event loop with the loaded study when the user presses "Show the maps", or with a saved result.
    study
        The study that is open now. Its quality page is shown first.
    """

    def __init__(self, flow: Flow, on_open: Callable[[Study | Result], None], study: Study | None) -> None:
        super().__init__(flow)
        self._files, self._matching = FilesPage(flow, on_open), MatchingCard(flow)
        self._quality = QualityPage(flow, self._matching)
        self._draft_page: DraftPage | None = None
        self._summary = SummaryCard(flow, Saver(flow), on_open)
        self._stepper = mui.StepperMenu(items=STEPS, non_linear=True, sizing_mode="stretch_width", max_width=720)
        self._stepper.on_click(self._step_clicked)
        self._top = kit.stack(styles={"scroll-margin-top": "80px"})
        self._top.jscallback(tags=SCROLL_INTO_VIEW)
        self._main = kit.stack(styles=kit.share(560, 1000))
        self._side = kit.stack(styles=kit.share(300) | {"position": "sticky", "top": "16px"})
        self.layout = kit.stack(self._top, kit.row(self._main, self._side, gap=10), styles=CENTRED)
        study = None if study is flow.shown else study
        if study and kit.is_served():
            flow.page = QUALITY
            kit.soon(flow.adopt, study)
        elif study:  # a notebook loses what is sent before the page is drawn, so finish first
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, flow.adopt(study)).result()
        self.painter = kit.Painter(self, self.layout)

    def refresh(self) -> None:
        flow = self.state
        reachable = [True, flow.draft is not None, flow.inspection is not None]
        items = [{"label": label, "disabled": not ready} for label, ready in zip(STEPS, reachable, strict=True)]
        self.sync(self._stepper, items=items, active=flow.page)
        if flow.page != QUALITY or flow.inspection:
            kit.fill(self._top, self._stepper)
        page = self._page()
        page.refresh()
        self._summary.refresh()
        kit.fill(self._main, page.layout)
        kit.fill(self._side, self._files.side if flow.page == FILES else self._summary.layout)
        self._top.tags = [flow.page]  # a new page starts at its top

    def _page(self) -> Part:
        flow = self.state
        if flow.page != SETUP or flow.draft is None:
            return self._quality if flow.page == QUALITY else self._files
        if self._draft_page is None or self._draft_page.draft is not flow.draft:
            self._draft_page = DraftPage(flow, flow.draft, self._matching)
        return self._draft_page

    def _step_clicked(self, item: dict[str, Any]) -> None:
        if not item["disabled"]:
            kit.soon(self.state.turn_to, STEPS.index(item["label"]))
