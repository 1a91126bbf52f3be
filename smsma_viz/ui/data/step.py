"""The Data step as one component: three pages under a stepper."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as mui

from smsma_viz.core.records import Record
from smsma_viz.study.study import Study
from smsma_viz.ui import look
from smsma_viz.ui.data.files import FilesPage
from smsma_viz.ui.data.flow import FILES, QUALITY, SETUP, Flow, start
from smsma_viz.ui.data.quality import QualityPage
from smsma_viz.ui.data.saving import Saver
from smsma_viz.ui.data.setup import SetupPage
from smsma_viz.ui.data.subjects import MatchingCard
from smsma_viz.ui.data.summary import SummaryCard

STEPS = ["Choose the files", "Confirm the set-up", "Check the quality"]
WIDEST = 1160
SCROLL_INTO_VIEW = 'Bokeh.index.find_one(cb_obj)?.el.scrollIntoView({block: "nearest"})'


class DataStep(pn.viewable.Viewer):
    """From a folder to a loaded study, with clicks alone. Make one for each browser tab.

    Parameters
    ----------
    root
        The data folder. Browsing, and every path of a study file, stays under it.
    on_study
        Called on the event loop with the loaded study, when the user presses "Show the maps".
    study
        The study that is open now. Its quality page is shown first.
    model
        Gives the model's settings, to save with the study that is open.
    """

    def __init__(
        self,
        root: Path,
        on_study: Callable[[Study], None],
        study: Study | None = None,
        model: Callable[[], dict] | None = None,
    ) -> None:
        super().__init__()
        self._on_study, self._open_study, self._model = on_study, study, model
        self._flow = flow = Flow(Path(root), self._refresh, self._tick)
        self._setup: SetupPage | None = None
        self._served = pn.state.curdoc is not None and pn.state.curdoc.session_context is not None
        if self._served:
            pn.state.on_session_destroyed(lambda _: flow.close())

    def __panel__(self) -> mui.Column:
        return self._layout

    @cached_property
    def _layout(self) -> mui.Column:
        """Nothing is built or read until the step is shown."""
        self._stepper = mui.StepperMenu(items=STEPS, non_linear=True, sizing_mode="stretch_width", max_width=720)
        self._top = look.stack(styles={"scroll-margin-top": "80px"})
        self._top.jscallback(tags=SCROLL_INTO_VIEW)
        self._stepper.on_click(self._step_clicked)
        self._main = look.stack(styles=look.share(560, 1000))
        self._side = look.stack(styles=look.share(300) | {"position": "sticky", "top": "16px"})
        page = look.stack(
            self._top,
            look.row(self._main, self._side, gap=16),
            styles={"max-width": f"{WIDEST}px", "width": "100%", "margin": "0 auto", "padding": "16px 20px 40px"},
        )
        if self._open_study is None:
            self._refresh()
        elif self._served:
            start(self._flow.adopt, self._open_study)
        else:  # a notebook loses what is sent before the page is drawn, so finish first
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, self._flow.adopt(self._open_study)).result()
        return mui.Column(page, theme_config=look.THEME, sizing_mode="stretch_width", styles={"background": look.PAGE})

    @cached_property
    def _files(self) -> FilesPage:
        return FilesPage(self._flow)

    @cached_property
    def _matching(self) -> MatchingCard:
        return MatchingCard(self._flow, self._refresh, self._served)

    @cached_property
    def _quality(self) -> QualityPage:
        return QualityPage(self._flow, self._matching)

    @cached_property
    def _summary(self) -> SummaryCard:
        return SummaryCard(self._flow, Saver(self._flow, self._settings), self._hand_over)

    def _refresh(self) -> None:
        flow = self._flow
        with pn.io.hold():
            reachable = [True, flow.draft is not None, flow.report is not None]
            items = [{"label": label, "disabled": not ready} for label, ready in zip(STEPS, reachable, strict=True)]
            self._stepper.param.update(items=items, active=flow.page)
            if flow.page != QUALITY or flow.report is not None:
                look.fill(self._top, self._stepper)
            if flow.page == FILES:
                self._files.refresh()
                main, side = self._files.layout, self._files.side
            else:
                page = self._setup_page() if flow.page == SETUP else self._quality
                page.refresh()
                self._summary.refresh()
                main, side = page.layout, self._summary.layout
            look.fill(self._main, main)
            look.fill(self._side, side)
            self._top.tags = [flow.page]  # a new page starts at its top

    def _tick(self) -> None:
        (self._files if self._flow.page == FILES else self._summary).activity.refresh()

    def _setup_page(self) -> SetupPage:
        assert self._flow.draft is not None
        if self._setup is None or self._setup.draft is not self._flow.draft:
            self._setup = SetupPage(self._flow, self._flow.draft, self._matching)
        return self._setup

    def _step_clicked(self, item: dict[str, Any]) -> None:
        if not item["disabled"]:
            start(self._flow.turn_to, STEPS.index(item["label"]))

    def _hand_over(self, study: Study) -> None:
        self._open_study = study
        self._on_study(study)

    def _settings(self, study: Study) -> Record | None:
        """The sliders may name blocks, so they are saved only with a study that has those of the open one."""
        shown = self._open_study
        same = shown is None or (list(shown.x), list(shown.y)) == (list(study.x), list(study.y))
        return self._model() if self._model and same else None
