"""What Panel needs to work in an offline notebook."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import panel as pn
from panel.custom import JSComponent
from panel.io.notebook import block_comm, load_notebook
from panel_material_ui.base import BUNDLE_PATH, MaterialComponent

SHARED = "window.smsmaMaterialScripts"
LOADER = f"export default (await window.importShim({SHARED})).default"


class NoEcho(JSComponent):
    """Panel's notebook link sends the kernel's own changes back, where a late one undoes a newer slider value."""

    _esm = """
    export function render({view}) {
      for (const link of view.model.document.roots().filter(root => root.type.endsWith("CommManager"))) {
        const send = link._document_changed.bind(link)
        link._document_changed = event => event.sync && send(event)
        link.setv({debounce: 0}, {sync: false})
      }
    }"""


def is_notebook() -> bool:
    return pn.state.curdoc is None and "ipykernel" in sys.modules


class Output(pn.Column):
    """What a cell displays of `frame`. Its lifeline tells it each time that the page has drawn it."""

    def __init__(self, frame: Any, lifeline_of: Callable[..., Any], refill: Callable[[], None]) -> None:
        self._cell, self._refill = _scripts().provide(), refill
        self._waiting: list[Callable[[], object]] | None = []
        super().__init__(NoEcho(margin=0), lifeline_of(self._drawn), frame, sizing_mode="stretch_width")

    def _drawn(self) -> None:
        _scripts().unproven.discard(self._cell)
        waiting, self._waiting = self._waiting, None
        if waiting is None:  # After a reload the page has what the cell first gave, and none of the changes since.
            with sent_together(self):
                self._refill()
        for action in waiting or ():
            action()


def put_off(part: Any, action: Callable[[], object]) -> bool:
    """Whether `action` is to wait until the output that holds `part` is drawn: what is sent before then is lost."""
    views = [pn.state._views[ref] for ref in part._models if ref in pn.state._views]
    for output in (each for root, *_ in views for each in root.select(Output)):
        if (waiting := output._waiting) is not None:
            waiting.append(action)
            return True
    return False


@contextmanager
def sent_together(root: Any) -> Iterator[None]:
    """A notebook would otherwise be sent each change by itself, and none of a plot's."""
    with block_comm():
        yield
    pn.io.push_notebook(root)


class Scripts:
    """Panel's scripts lie in one cell's output, so that the notebook works offline."""

    def __init__(self) -> None:
        pn.extension(inline=True)
        share_material_scripts()
        self._holder, self._runs = _running_cell()[0], dict[str | None, str]()
        self.unproven: set[str | None] = set()
        """The cells whose latest output was never drawn, as happens on a page that lacks the scripts."""

    def provide(self) -> str | None:
        """Put them into the running cell, which is returned, if they were there before or seem to be missing."""
        cell, run = _running_cell()
        if run != self._runs.get(cell, run) and (cell == self._holder or cell in self.unproven):
            load_notebook(inline=True)
            _display_material_scripts()
            self._holder = cell
        self._runs[cell] = run
        self.unproven.add(cell)
        return cell


_scripts = cache(Scripts)


def _running_cell() -> tuple[str | None, str]:
    """Its name, where the notebook gives one, and the name of this run."""
    from IPython.core.getipython import get_ipython

    request = get_ipython().kernel.get_parent()  # type: ignore[union-attr]
    return request["metadata"].get("cellId"), request["header"]["msg_id"]


def _display_material_scripts() -> None:
    from IPython.display import Javascript, display

    source = json.dumps(BUNDLE_PATH.read_text(encoding="utf-8"))
    display(Javascript(f'{SHARED} ??= URL.createObjectURL(new Blob([{source}], {{type: "text/javascript"}}))'))


def share_material_scripts() -> None:
    """Each widget would carry its own 1.4 MB copy, and Jupyter drops the connection when a click sends them back."""
    _display_material_scripts()
    whole = MaterialComponent._get_model

    def light(self: Any, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        model = whole(self, doc, root, parent, comm)
        if comm is not None and model.bundle not in (None, "url"):
            model.esm = LOADER
        return model

    MaterialComponent._get_model = light
