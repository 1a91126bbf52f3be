"""The progress of a job with a way to stop it, or why it failed."""

import panel_material_ui as mui

from smsma_viz.ui.kit.elements import Text
from smsma_viz.ui.kit.fields import button
from smsma_viz.ui.kit.frames import filler, share, stack, toolbar
from smsma_viz.ui.kit.jobs import step_words
from smsma_viz.ui.kit.part import Observed, Part


class JobBar(Part[Observed]):
    def __init__(self, state: Observed, name: str, shows_error: bool = True) -> None:
        super().__init__(state)
        jobs, self._step, self._error = state.jobs, filler(Text(kind="hint"), 160), Text(kind="error")
        self._bar = mui.LinearProgress(variant="indeterminate", value=0, margin=0, styles=share(160))
        self.follow(lambda: jobs[name].latest if name in jobs else None, self._show)
        running = toolbar(self._bar, self._step, button("Cancel", lambda: jobs.cancel(name), size="small"))
        self.bind(running, visible=lambda: jobs.is_running(name))
        self.bind(self._error, text=lambda: jobs.error(name) if shows_error else "")
        self.layout = self.bind(stack(running, self._error), visible=lambda: running.visible or bool(self._error.text))

    def _show(self, step: str, done: int, total: int) -> None:
        percent = 100 * done // max(total, 1)
        self.sync(self._bar, variant="determinate" if total else "indeterminate", value=percent)
        self._step.text = step_words(step, done, total)
