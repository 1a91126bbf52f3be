"""The keyboard and the wheel, for a picture."""

from collections.abc import Callable

import param
from panel.custom import JSComponent

from smsma_viz.views.palette import SKY


class Keys(JSComponent):
    """Lets the column that holds it take the focus. Until it has, the wheel scrolls the page and not the picture."""

    label = param.String()
    keys = param.List()

    _esm = f"""
    export function render({{model, view}}) {{
      const frame = view.parent.el, focused = () => frame.matches(":focus-within")
      Object.assign(frame, {{tabIndex: 0, role: "application", ariaLabel: model.label}})
      frame.addEventListener("focusin", () => frame.style.outline = "2px solid {SKY}")
      frame.addEventListener("focusout", () => frame.style.outline = "")
      frame.addEventListener("pointerdown", () => frame.focus({{preventScroll: true}}), true)
      frame.addEventListener("wheel", event => focused() || event.stopPropagation(), {{capture: true, passive: true}})
      frame.addEventListener("keydown", event => {{
        if (event.key === "Escape") event.composedPath()[0].blur()
        if (!model.keys.includes(event.key) || event.ctrlKey || event.metaKey || event.altKey) return
        event.preventDefault()
        model.send_msg(event.key)
      }})
    }}"""

    def __init__(self, label: str, actions: dict[str, Callable[[], object]]) -> None:
        super().__init__(label=label, keys=list(actions), visible=False)
        self._actions = actions

    def _handle_msg(self, key: str) -> None:
        self._actions[key]()
