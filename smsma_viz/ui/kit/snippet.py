"""A button that copies some code."""

from typing import Any

import param
from panel.custom import JSComponent

from smsma_viz.ui.kit.elements import FONT
from smsma_viz.views.palette import PRIMARY

CSS = f"""
button {{ {FONT} color: {PRIMARY}; font-size: 13px; font-weight: 500; padding: 4px 5px; border: 0; background: none;
  cursor: pointer; }}
pre {{ margin: 0; padding: 6px; font-size: 11px; background: #f2f6f9; white-space: pre-wrap; user-select: all; }}
"""


class Snippet(JSComponent):
    """It shows the code too, as a page that is not served securely may not write to the clipboard."""

    label = param.String()
    text = param.String()

    _stylesheets = [CSS]
    _esm = """
    export function render({model}) {
      const [box, button, code] = ["div", "button", "pre"].map(tag => document.createElement(tag))
      const close = () => {
        button.textContent = model.label
        code.hidden = true
      }
      button.onclick = async () => {
        if (!code.hidden) return close()
        Object.assign(code, {textContent: model.text, hidden: false})
        await navigator.clipboard?.writeText(model.text).then(() => { button.textContent = "Copied" }, () => {})
      }
      model.on("text", close)
      close()
      box.append(button, code)
      return box
    }"""

    def __init__(self, label: str, **options: Any) -> None:
        super().__init__(label=label, margin=0, sizing_mode="stretch_width", **options)
