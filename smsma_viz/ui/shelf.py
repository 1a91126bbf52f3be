"""What is kept of a tab that has closed: its choices and findings, but no fit, and none of its own study's data."""

from smsma_viz.core.progress import Progress
from smsma_viz.study.study import Study
from smsma_viz.ui.dashboard import Dashboard
from smsma_viz.ui.workbench.state import State


class Shelved:
    """It empties a dashboard that has a study open. A study that `is_shared` stays in memory for other tabs anyway."""

    def __init__(self, dashboard: Dashboard, is_shared: bool) -> None:
        state, self._is_shared = dashboard.state, is_shared
        assert state and state.study
        self._study, self._stamps = self._stand_in(state.study), state.study.stamps
        self._snapshot, self._emptied = state.snapshot().shelved(self._study), dashboard
        dashboard.exchange(state.study, self._study)
        dashboard.state = None

    def _stand_in(self, study: Study) -> Study:
        return study if self._is_shared else study.leaving_out(study.leave_out)  # which is a copy that has read nothing

    def refitted(self, progress: Progress) -> State:
        """This reads and fits again."""
        with self._emptied.reading(study := self._stand_in(self._study)):
            study.cohort(progress)
            progress("Fitting", 0, 0)
            return State.restored(self._snapshot.refitted(study, study.stamps == self._stamps))

    def dashboard(self, state: State) -> Dashboard:
        assert state.study
        dashboard = self._emptied.with_state(state)
        dashboard.exchange(self._study, state.study)
        return dashboard

    def close(self) -> None:
        self._emptied.close()
