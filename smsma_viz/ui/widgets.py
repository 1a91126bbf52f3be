"""Single live views for notebooks, as ``sv.widgets``.

Each takes a study, a result, a `State`, or another widget or dashboard, whose state it then shares.
"""

from typing import Any

import panel as pn

from smsma_viz.analysis.result import Result
from smsma_viz.core.errors import InputError
from smsma_viz.modalities.space import PictureName
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.access import refusal
from smsma_viz.ui.compat.notebook import Output, is_notebook
from smsma_viz.ui.kit.lifeline import KernelLifeline, ServerLifeline
from smsma_viz.ui.workbench.genome_page import GenomeCard
from smsma_viz.ui.workbench.maps import BrainCard
from smsma_viz.ui.workbench.overview import ComponentsCard, RocCard, WeightsCard
from smsma_viz.ui.workbench.scan_cards import ScanPage
from smsma_viz.ui.workbench.sidebar import Sidebar
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.scene import require_shown_as

__all__ = ["ROC", "Brain", "Controls", "Loci", "Manhattan", "State", "Table", "Weights"]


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
        return self.display()

    def display(self, *besides: Any) -> Any:
        """A new display of it, with any components that take no room."""
        if reason := refusal():
            return pn.pane.Str(reason)
        self._fill(frame := kit.stack(gap=0))
        if is_notebook():
            return Output(kit.themed(frame), KernelLifeline, lambda: self._fill(frame))
        return kit.themed(kit.stack(ServerLifeline(), frame, *besides, gap=0))

    def _fill(self, frame: Any) -> None:
        """With new views, in place of any that it holds."""
        raise NotImplementedError


class Widget(Embedded):
    """Parts of the workbench side by side, under any error."""

    state: State
    _needs: PictureName | None = None

    def __init__(self, source: Study | Result | State | Embedded, **settings: Any) -> None:
        super().__init__(source, **settings)
        if self._needs:
            require_shown_as(self.result, self._needs)

    def _fill(self, frame: Any) -> None:
        whole = kit.Part(self.state)
        error = whole.bind(kit.Text(kind="error"), text=lambda: self.state.error)
        page = kit.stack(error, kit.row(*map(whole.add, self._parts()), gap=10, align="stretch"), gap=8)
        kit.Painter(whole, frame)
        frame.objects = [page]

    def _parts(self) -> list[kit.Part]:
        raise NotImplementedError


class Controls(Widget):
    """The sliders."""

    def _parts(self) -> list[kit.Part]:
        sliders = Sidebar(self.state)
        sliders.layout.param.update(max_width=340, margin=10)
        return [sliders]


class Brain(Widget):
    """The paired maps. ``state.look`` and ``state.layer`` say how they are drawn."""

    _needs = "brain"

    def _parts(self) -> list[kit.Part]:
        return [BrainCard(self.state)]


class Manhattan(Widget):
    """SNP weights along the genome, over the scan's p-values. A click picks the locus that `Loci` shows."""

    _needs = "manhattan"

    def _parts(self) -> list[kit.Part]:
        return [GenomeCard(self.state, block) for block in self.state.genotypes]


class Loci(Widget):
    """The loci, regions and features that pass the scan, and the picked one's own effects."""

    def _parts(self) -> list[kit.Part]:
        return [ScanPage(self.state)]


class Weights(Widget):
    """The largest weights of each block that has no picture of its own."""

    _needs = "weights"

    def _parts(self) -> list[kit.Part]:
        return [WeightsCard(self.state, block) for block in require_shown_as(self.state.result, "weights")]


class Table(Widget):
    """The component table; a click on a row picks the component."""

    def _parts(self) -> list[kit.Part]:
        return [ComponentsCard(self.state)]


class ROC(Widget):
    """Held-out ROC curves, which follow in the background."""

    def _parts(self) -> list[kit.Part]:
        card = RocCard(self.state)
        card.layout.styles |= {"max-width": "440px"}
        return [card]
