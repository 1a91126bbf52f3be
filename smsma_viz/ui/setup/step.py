"""The Data step as one component: three pages under a stepper."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as mui

from smsma_viz.core.records import Record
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
    """From a folder to a loaded study, with clicks alone. Make one for each browser tab.

    Parameters
    ----------
    root
        The data folder. Browsing, and every path of a study file, stays under it.
    on_study
        Called on the event loop with the loaded study, when the user presses "Show the maps".
    study
        The study that is open now. Its quality page is shown first.
    settings
        Gives the [model] table to save with the study that is open.
    """

    def __init__(
        self, root: Path, on_study: Callable[[Study], None], study: Study | None, settings: Callable[[], Record | None]
    ) -> None:
        super().__init__(flow := Flow(root))
        self._on_study, self._open_study, self._open_settings = on_study, study, settings
        self._files, self._matching = FilesPage(flow), MatchingCard(flow)
        self._quality = QualityPage(flow, self._matching)
        self._draft_page: DraftPage | None = None
        self._summary = SummaryCard(flow, Saver(flow, self._settings), self._hand_over)
        self._stepper = mui.StepperMenu(items=STEPS, non_linear=True, sizing_mode="stretch_width", max_width=720)
        self._stepper.on_click(self._step_clicked)
        self._top = kit.stack(styles={"scroll-margin-top": "80px"})
        self._top.jscallback(tags=SCROLL_INTO_VIEW)
        self._main = kit.stack(styles=kit.share(560, 1000))
        self._side = kit.stack(styles=kit.share(300) | {"position": "sticky", "top": "16px"})
        self.layout = kit.stack(self._top, kit.row(self._main, self._side, gap=10), styles=CENTRED)
        if kit.is_served():
            pn.state.on_session_destroyed(lambda _: flow.close())
        if study and kit.is_served():
            flow.page = QUALITY
            kit.soon(flow.adopt, study)
        elif study:  # a notebook loses what is sent before the page is drawn, so finish first
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, flow.adopt(study)).result()
        kit.Painter(self, self.layout)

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

    def _hand_over(self, study: Study) -> None:
        self._open_study = study
        self._on_study(study)

    def _settings(self, study: Study) -> Record | None:
        """The sliders may name blocks, so they are saved only with a study that has those of the open one."""
        shown = self._open_study
        same = shown is None or (list(shown.x), list(shown.y)) == (list(study.x), list(study.y))
        return self._open_settings() if same else None
