"""A slider that stays under the hand: what the server said of an earlier move never pulls it back."""

from typing import Any

import param
from panel.custom import JSComponent

from smsma_viz.ui.kit.elements import FONT
from smsma_viz.views.palette import PRIMARY

THUMB = f"appearance: none; width: 13px; height: 13px; border: 0; border-radius: 50%; background: {PRIMARY};"
CSS = f"""
label {{ {FONT} display: block; font-size: 13px; font-weight: 500; line-height: 1.35; }}
b {{ white-space: nowrap; }}
i {{ float: right; font-size: 11px; font-style: normal; padding: 1px 7px; border-radius: 9px; background: #e3edf4; }}
i:empty {{ display: none; }}
input {{ appearance: none; display: block; width: 100%; height: 18px; margin: 0; cursor: pointer;
  background: linear-gradient(to right, {PRIMARY} var(--filled), #aac3d4 0) center / 100% 2px no-repeat; }}
input::-webkit-slider-thumb {{ {THUMB} }}
input::-moz-range-thumb {{ {THUMB} }}
"""


class Slider(JSComponent):
    """Shows `value` in full, with at least as many decimals as `step` has, or with `percent` as a percentage."""

    label = param.String()
    symbol = param.String(doc="Its name in the papers and the manual, which is shown on hover with its meaning.")
    meaning = param.String()
    value = param.Number(0)
    start = param.Number(0)
    end = param.Number(1)
    step = param.Number(0.01)
    percent = param.Boolean(False)
    stops = param.List(doc="The whole numbers at its notches, from left to right, in place of even steps.")
    prefix = param.String(doc="What stands before the value.")
    tag = param.String(doc="A word about the value, at the right.")
    answered = param.Integer(0, doc="The count of the page's moves that `value` takes into account.")

    _stylesheets = [CSS]
    _esm = """
    export function render({model}) {
      const label = document.createElement("label"), figure = document.createElement("b")
      const input = Object.assign(document.createElement("input"), {type: "range"})
      input.ariaLabel = model.symbol ? `${model.label} (${model.symbol})` : model.label
      label.title = [model.symbol, model.meaning].filter(Boolean).join(": ")
      const tag = document.createElement("i"), stops = model.stops
      label.append(tag, `${model.label}: `, figure, input)
      const digits = Math.max(0, -Math.floor(Math.log10(model.step) + 1e-9))
      let moves = model.answered, first = null
      const written = value => {
        if (model.percent) return `${Math.round(100 * value)}%`
        return value.toLocaleString("en", {minimumFractionDigits: digits, maximumFractionDigits: digits + 6})
      }
      const caption = value => {
        input.ariaValueText = figure.textContent = model.prefix + written(value)
        input.style.setProperty("--filled", `${100 * (input.value - input.min) / (input.max - input.min)}%`)
      }
      const show = () => {
        tag.textContent = model.tag
        if (model.answered < moves) return
        const gaps = stops.map(stop => Math.abs(stop - model.value))
        const even = {min: model.start, max: model.end, step: model.step, value: model.value}
        const notched = {min: 0, max: stops.length - 1, value: gaps.indexOf(Math.min(...gaps))}
        Object.assign(input, stops.length ? notched : even)
        caption(model.value)
      }
      input.onpointerdown = input.onfocus = () => { first = null }
      input.oninput = () => {
        const value = stops.length ? stops[input.value] : input.valueAsNumber
        caption(value)
        model.send_msg([value, ++moves, first ??= moves])
      }
      // Deferred, so that a value and its count, which arrive one after the other, are read together.
      model.on(["value", "end", "tag", "answered"], () => queueMicrotask(show))
      show()
      return label
    }"""

    def __init__(self, label: str, end: float, step: float, start: float = 0, **options: Any) -> None:
        sizing = {} if "width" in options else {"sizing_mode": "stretch_width"}
        super().__init__(
            label=label, start=start, end=end, step=step, **{"margin": 0, "value": start} | sizing | options
        )
        self.gesture = ""
        """The same for all the moves of one drag, or of one run of keys."""

    def _handle_msg(self, move: list[float]) -> None:
        """A message is neither echoed nor delayed, as a changed property would be."""
        value, count, first = move
        if count > self.answered:
            value = min(max(value, self.start), self.end)
            self.gesture = f"{self.name} {first}"
            self.param.update(value=value, answered=count)
