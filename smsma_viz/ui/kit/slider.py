"""A slider that stays under the hand: what the server said of an earlier move never pulls it back."""

from typing import Any

import param
from panel.custom import JSComponent

from smsma_viz.ui.kit.elements import FONT
from smsma_viz.views.palette import PRIMARY

THUMB = f"appearance: none; width: 13px; height: 13px; border: 0; border-radius: 50%; background: {PRIMARY};"
CSS = f"""
label {{ {FONT} display: block; font-size: 13px; font-weight: 500; line-height: 1.45; white-space: nowrap; }}
input {{ appearance: none; display: block; width: 100%; height: 20px; margin: 0; cursor: pointer;
  background: linear-gradient(to right, {PRIMARY} var(--filled), #aac3d4 0) center / 100% 2px no-repeat; }}
input::-webkit-slider-thumb {{ {THUMB} }}
input::-moz-range-thumb {{ {THUMB} }}
"""


class Slider(JSComponent):
    """Shows `value` to as many decimals as `step` has, or with `percent` as a percentage."""

    label = param.String()
    value = param.Number(0)
    start = param.Number(0)
    end = param.Number(1)
    step = param.Number(0.01)
    percent = param.Boolean(False)
    answered = param.Integer(0, doc="The count of the page's moves that `value` takes into account.")

    _stylesheets = [CSS]
    _esm = """
    export function render({model}) {
      const label = document.createElement("label"), figure = document.createElement("b")
      const input = Object.assign(document.createElement("input"), {type: "range", ariaLabel: model.label})
      label.append(`${model.label}: `, figure, input)
      const digits = Math.max(0, -Math.floor(Math.log10(model.step) + 1e-9))
      let moves = model.answered
      const caption = value => {
        input.ariaValueText = figure.textContent = model.percent ? `${Math.round(100 * value)}%` : value.toFixed(digits)
        input.style.setProperty("--filled", `${100 * (value - model.start) / (model.end - model.start)}%`)
      }
      const show = () => {
        if (model.answered < moves) return
        Object.assign(input, {min: model.start, max: model.end, step: model.step, value: model.value})
        caption(model.value)
      }
      input.oninput = () => {
        caption(input.valueAsNumber)
        model.send_msg([input.valueAsNumber, ++moves])
      }
      // Deferred, so that a value and its count, which arrive one after the other, are read together.
      model.on(["value", "end", "answered"], () => queueMicrotask(show))
      show()
      return label
    }"""

    def __init__(self, label: str, end: float, step: float, start: float = 0, **options: Any) -> None:
        sizing = {} if "width" in options else {"sizing_mode": "stretch_width"}
        super().__init__(
            label=label, start=start, end=end, step=step, **{"margin": 0, "value": start} | sizing | options
        )

    def _handle_msg(self, move: list[float]) -> None:
        """A message is neither echoed nor delayed, as a changed property would be."""
        value, count = move
        if count > self.answered:
            self.param.update(value=min(max(value, self.start), self.end), answered=count)
