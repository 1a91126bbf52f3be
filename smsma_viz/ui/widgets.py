"""Single live views for notebooks, as ``sv.widgets``.

Each takes a study, a result, a `State`, or another widget or dashboard, whose state it then shares.
"""

from typing import Any

import panel as pn
import panel_material_ui as mui

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.study.study import Study
from smsma_viz.ui import brain, controls, look, overview, parts
from smsma_viz.ui.access import refusal
from smsma_viz.ui.elements import Text
from smsma_viz.ui.notebook import in_notebook
from smsma_viz.ui.state import State
from smsma_viz.ui.view import Screen, View

__all__ = ["ROC", "Brain", "Controls", "Manhattan", "State", "Table", "Weights"]


class Embedded(pn.viewable.Viewer):
    """Builds its views anew wherever it is displayed, as a Bokeh figure can live in one page only."""

    def __init__(self, source: "Study | Result | State | Embedded | None", **settings: Any) -> None:
        super().__init__()
        shared = source.state if isinstance(source, Embedded) else source
        self.state: State | None = shared if isinstance(shared, State | None) else State(shared, **settings)
        if isinstance(shared, State) and settings:
            shared.update(**settings)

    @property
    def result(self) -> Result:
        """The fit on show, once it has caught up with the sliders."""
        if self.state is None:
            raise InputError("No study is open yet.")
        return self.state.wait()

    def __panel__(self) -> Any:
        if reason := refusal():
            return pn.pane.Str(reason)
        # A Material column cannot take new plots once it is shown, so it holds a plain one.
        self._fill(frame := look.stack(gap=0))
        themed = mui.Column(frame, sizing_mode="stretch_width", margin=0, theme_config=look.THEME)
        return in_notebook(themed) if pn.state.curdoc is None else themed

    def _fill(self, frame: Any) -> None:
        raise NotImplementedError


class Framed(View):
    """Views side by side, under any error."""

    def __init__(self, state: State, views: list[View]) -> None:
        super().__init__(state)
        self._error = Text(kind="error")
        self.layout = look.stack(self._error, parts.cards(*map(self.add, views)), gap=0)

    def refresh(self) -> None:
        self._error.text = self.state.error
        super().refresh()


class Widget(Embedded):
    _needs: str | None = None

    def __init__(self, source: Study | Result | State | Embedded, **settings: Any) -> None:
        super().__init__(source, **settings)
        if not self.result.blocks(self._needs):
            raise InputError(f"This study has no block of {self._needs}.")

    def _fill(self, frame: Any) -> None:
        assert self.state is not None
        view = Framed(self.state, self._views(self.state))
        Screen(view, frame)
        frame.append(view.layout)

    def _views(self, state: State) -> list[View]:
        raise NotImplementedError


class Controls(Widget):
    """The sliders."""

    def _views(self, state: State) -> list[View]:
        view = controls.Controls(state)
        view.layout.param.update(max_width=340, margin=10)
        return [view]


class Brain(Widget):
    """The paired maps. ``state.look`` and ``state.layer`` say how they are drawn."""

    _needs = "images"

    def _views(self, state: State) -> list[View]:
        return [brain.Brain(state)]


class Manhattan(Widget):
    """SNP weights along the genome."""

    _needs = "genotypes"

    def _views(self, state: State) -> list[View]:
        return [overview.Manhattan(state, block) for block in state.result.blocks("genotypes")]


class Weights(Widget):
    """The largest weights of each table block."""

    _needs = "columns"

    def _views(self, state: State) -> list[View]:
        return [overview.Weights(state, block) for block in state.result.blocks("columns")]


class Table(Widget):
    """The component table; a click on a row picks the component."""

    def _views(self, state: State) -> list[View]:
        return [overview.Components(state)]


class ROC(Widget):
    """Held-out ROC curves, which follow in the background."""

    def _views(self, state: State) -> list[View]:
        view = overview.Roc(state)
        view.layout.styles |= {"max-width": "440px"}
        return [view]
