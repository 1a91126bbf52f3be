"""What Panel needs to work in an offline notebook."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import panel as pn
from panel.custom import JSComponent
from panel.io.notebook import block_comm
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


def in_notebook(frame: Any) -> Any:
    """What to display for `frame`."""
    if "ipykernel" not in sys.modules:
        return frame
    _load_scripts()
    return pn.Column(NoEcho(margin=0), frame, sizing_mode="stretch_width")


@contextmanager
def sent_together(root: Any) -> Iterator[None]:
    """A notebook would otherwise be sent each change by itself, and none of a plot's."""
    with block_comm():
        yield
    pn.io.push_notebook(root)


@cache
def _load_scripts() -> None:
    """Put Panel's scripts into the running cell's output, so that the notebook works offline."""
    pn.extension(inline=True)
    share_material_scripts()


def share_material_scripts() -> None:
    """Each widget would carry its own 1.4 MB copy, and Jupyter drops the connection when a click sends them back."""
    from IPython.display import Javascript, display

    source = json.dumps(BUNDLE_PATH.read_text(encoding="utf-8"))
    display(Javascript(f'{SHARED} ??= URL.createObjectURL(new Blob([{source}], {{type: "text/javascript"}}))'))
    whole = MaterialComponent._get_model

    def light(self: Any, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        model = whole(self, doc, root, parent, comm)
        if comm is not None and model.bundle not in (None, "url"):
            model.esm = LOADER
        return model

    MaterialComponent._get_model = light
