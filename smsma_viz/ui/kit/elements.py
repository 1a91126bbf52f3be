"""Text and tables. They set the DOM's text, so users' words stay text and nothing is laid out again."""

from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from smsma_viz.views import palette
from smsma_viz.views.chart import Grid

FONT = f"font-family: Roboto, Helvetica, Arial, sans-serif; color: {palette.INK};"
TEXT_CSS = f"""
div {{ {FONT} font-size: 13px; line-height: 1.4; white-space: pre-line; overflow-wrap: anywhere; }}
.title {{ font-size: 14px; font-weight: 600; }}
.hint {{ font-size: 12px; line-height: 1.3; color: {palette.MUTED}; }}
.title, .line, .film, .brand, .subtitle {{ white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }}
.line {{ font-size: 12px; color: {palette.MUTED}; }}
.film {{ color: #fff; font-weight: 600; }}
.brand {{ color: #fff; font-size: 15px; font-weight: 600; line-height: 1.25; }}
.subtitle {{ color: #d5e5f0; font-size: 12px; line-height: 1.25; }}
.headline {{ font-size: 19px; font-weight: 500; line-height: 1.35; }}
.figure {{ font-size: 32px; line-height: 1.15; font-weight: 500; color: {palette.PRIMARY}; }}
.error, .warning, .success {{ padding: 7px 12px; border-radius: 6px; max-height: 220px; overflow-y: auto; }}
.success {{ background: #e9f5ec; color: #1b5e2b; }}
.error {{ background: #fdeded; color: #8a1c1c; }}
.warning {{ background: #fff5e2; color: #6b4400; }}
"""
TABLE_CSS = f"""
div {{ {FONT} font-size: 13px; overflow: auto; }}
table {{ width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }}
thead {{ position: sticky; top: 0; background: #fff; }}
th {{ font-weight: 500; color: {palette.MUTED}; font-size: 12px; }}
th, td {{ padding: 3px 8px; text-align: right; vertical-align: bottom; }}
th[colspan] {{ text-align: center; color: {palette.INK}; padding-bottom: 0; }}
th[colspan]:not(:empty) span {{ display: block; border-bottom: 1px solid {palette.FAINT}; }}
.words {{ text-align: left; }}
thead th, td.words:first-child, .prose td {{ white-space: pre-line; }}
.prose td {{ vertical-align: top; }}
td {{ border-top: 1px solid #e9edf0; }}
tr.faded td {{ color: #8d979f; }}
tr[tabindex] {{ cursor: pointer; }}
tr[tabindex]:hover {{ background: #f2f6f9; }}
tr[tabindex][aria-selected=true] {{ background: #dcebf5; font-weight: 600; }}
"""


class Text(JSComponent):
    """`kind` is a class of `TEXT_CSS`. While it is empty it takes no room, unless it is a "line"."""

    text = param.String()
    kind = param.String()

    _stylesheets = [TEXT_CSS]
    _esm = """
    export function render({model, view}) {
      const box = document.createElement("div"), roles = {error: "alert", title: "heading"}
      const show = () => {
        Object.assign(box, {className: model.kind, textContent: model.text, role: roles[model.kind] ?? null})
        view.el.style.display = model.text || model.kind === "line" ? "" : "none"
      }
      model.on(["text", "kind"], show)
      show()
      return box
    }"""

    def __init__(self, text: str = "", kind: str = "", **layout: Any) -> None:
        super().__init__(text=text, kind=kind, **{"margin": 0, "sizing_mode": "stretch_width"} | layout)


class TextTable(JSComponent):
    """Shows a `Grid`. A click or Enter on a row calls `on_pick` with its number."""

    content = param.Dict({"header": [], "rows": [], "groups": [], "faded": []})
    selected = param.Integer(-1)
    pickable = param.Boolean(False)
    n_words = param.Integer(1, doc="The leading columns that hold words, which align left.")
    prose = param.Boolean(False, doc="Whether every column holds words, which may wrap.")
    tallest = param.Integer(300)
    others = param.Integer(0, doc="The pixels of the window's height to leave to the rest of the page.")

    _stylesheets = [TABLE_CSS]
    _esm = """
    export function render({model}) {
      const box = document.createElement("div"), table = box.appendChild(document.createElement("table"))
      box.style.maxHeight = `min(${model.tallest}px, max(170px, 100vh - ${model.others}px))`
      table.classList.toggle("prose", model.prose)
      const fill = (row, tag, cells) => cells.forEach((text, column) => {
        const cell = row.appendChild(document.createElement(tag))
        cell.textContent = text
        if (model.prose || column < model.n_words) cell.className = "words"
      })
      const mark = () => [...table.tBodies[0].rows].forEach((row, n) => { row.ariaSelected = n === model.selected })
      const show = () => {
        table.replaceChildren()
        const {header, rows, groups, faded} = model.content, head = table.createTHead(), body = table.createTBody()
        const above = head.insertRow()
        for (const [title, span] of groups) {
          const cell = above.appendChild(document.createElement("th"))
          cell.colSpan = span
          if (title) cell.appendChild(document.createElement("span")).textContent = title
        }
        fill(head.insertRow(), "th", header)
        rows.forEach((cells, n) => {
          const row = body.insertRow()
          fill(row, "td", cells)
          row.classList.toggle("faded", faded.includes(n))
          if (!model.pickable) return
          row.tabIndex = 0
          row.onclick = () => model.send_msg(n)
          row.onkeydown = event => event.key === "Enter" && row.click()
        })
        mark()
      }
      model.on(["content", "n_words"], show)
      model.on("selected", mark)
      show()
      return box
    }"""

    def __init__(self, name: str = "table", on_pick: Callable[[int], object] | None = None, **options: Any) -> None:
        super().__init__(css_classes=[name], pickable=bool(on_pick), margin=0, sizing_mode="stretch_width", **options)
        self._on_pick = on_pick

    def _handle_msg(self, row: int) -> None:
        if self._on_pick:
            self._on_pick(row)

    def show(self, grid: Grid | None) -> None:
        grid = grid or Grid([], [])
        groups = list(map(list, grid.groups))
        self.content = {"header": grid.header, "rows": grid.rows, "groups": groups, "faded": grid.faded}
