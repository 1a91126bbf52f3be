"""Says when a page has lost the Python behind it, and stops its controls from moving beside old results."""

from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from smsma_viz.ui.kit.elements import TEXT_CSS

NO_SERVER = (
    "Disconnected from the server, so nothing here will change. This page comes back by itself, with its settings, "
    "once the server answers. If you started the server again, open the new address that it printed."
)
NO_KERNEL = (
    "Disconnected from the kernel, or the kernel is busy, so nothing here will change. "
    "If this stays while no cell is running, run this cell again."
)
CSS = ":host { position: sticky; top: 0; z-index: 20; } .warning { border-radius: 0; font-weight: 500; }"
BANNER = """
function banner(model, view) {
  const box = Object.assign(document.createElement("div"), {className: "warning", role: "alert", hidden: true})
  const setLost = isLost => {
    Object.assign(box, {hidden: !isLost, textContent: isLost ? model.text : ""})
    for (const {el} of view.parent.child_views.filter(each => each !== view)) {
      el.inert = isLost
      el.style.opacity = isLost ? 0.45 : ""
    }
  }
  return [box, setLost]
}
"""


class Lifeline(JSComponent):
    """It watches over the other members of its layout."""

    text = param.String()

    _stylesheets = [TEXT_CSS, CSS]

    def __init__(self, text: str, **values: Any) -> None:
        super().__init__(text=text, margin=0, sizing_mode="stretch_width", **values)


class ServerLifeline(Lifeline):
    _esm = f"""{BANNER}
    export function render({{model, view}}) {{
      const [box, setLost] = banner(model, view), RETRY_MS = 2000
      const retry = async () => {{
        const answer = await fetch(location.href, {{cache: "no-store"}}).catch(() => null)
        answer?.ok ? location.reload() : setTimeout(retry, RETRY_MS)
      }}
      view.model.document.on_event("connection_lost", () => {{
        if (box.hidden) setTimeout(retry, RETRY_MS)
        setLost(true)
      }})
      return box
    }}"""

    def __init__(self) -> None:
        super().__init__(NO_SERVER)


class KernelLifeline(Lifeline):
    """Jupyter tells an output nothing of its kernel, so it asks: when it is drawn, and whenever it is touched.

    `on_drawn` is called once for each time that it is drawn, as after a reload.
    """

    _esm = f"""{BANNER}
    export function render({{model, view}}) {{
      const [box, setLost] = banner(model, view), drawing = Math.random(), PATIENCE_MS = 4000
      let waiting = null
      const ask = () => {{
        if (waiting !== null) return
        waiting = setTimeout(() => {{
          setLost(true)
          waiting = null
          if (box.isConnected) ask()
        }}, PATIENCE_MS)
        model.send_msg(drawing)
      }}
      model.on("msg:custom", () => {{
        clearTimeout(waiting)
        waiting = null
        setLost(false)
      }})
      for (const touch of ["pointerdown", "keydown"]) view.parent.el.addEventListener(touch, ask, true)
      view.root.ready.then(ask)
      return box
    }}"""

    def __init__(self, on_drawn: Callable[[], None]) -> None:
        super().__init__(NO_KERNEL)
        self._on_drawn, self._drawings = on_drawn, set[float]()

    def _handle_msg(self, drawing: float) -> None:
        if drawing not in self._drawings:
            self._drawings.add(drawing)
            self._on_drawn()
        self._send_msg(drawing)
