"""Text and tables. They set the DOM's text, so users' words stay text and nothing is laid out again."""

from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from smsma_viz.ui.kit.glossary import ABBR, EXPLAIN, terms_in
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
.finding {{ font-size: 14px; font-weight: 500; line-height: 1.3; }}
{ABBR}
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
{ABBR}
:host(.components) :is(th, td) {{ padding-inline: 5px; }}
th, td {{ padding: 3px 8px; text-align: right; vertical-align: bottom; }}
th[colspan] {{ text-align: center; color: {palette.INK}; padding-bottom: 0; }}
th[colspan]:not(:empty) span {{ display: block; border-bottom: 1px solid {palette.FAINT}; }}
.words {{ text-align: left; }}
thead th, td.words:first-child, .prose td {{ white-space: pre-line; }}
.prose td {{ vertical-align: top; }}
td {{ border-top: 1px solid #e9edf0; }}
tr.faded td {{ color: #8d979f; }}
tr[tabindex] {{ cursor: pointer; }}
tr[tabindex]:focus-visible {{ outline: 2px solid {palette.SKY}; outline-offset: -2px; }}
tr[tabindex]:hover {{ background: #f2f6f9; }}
tr[tabindex][aria-selected=true] {{ background: #dcebf5; font-weight: 600; }}
"""
EXPLAINED = ("", "title", "hint", "line", "finding", "headline")


class Text(JSComponent):
    """`kind` is a class of `TEXT_CSS`. While it is empty it takes no room, unless it is a "line"."""

    text = param.String()
    kind = param.String()
    terms = param.List()

    _stylesheets = [TEXT_CSS]
    _esm = (
        EXPLAIN
        + """
    export function render({model, view}) {
      const box = document.createElement("div"), roles = {error: "alert", title: "heading"}
      const show = () => {
        Object.assign(box, {className: model.kind, role: roles[model.kind] ?? null})
        explain(box, model.text, model.terms)
        view.el.style.display = model.text || model.kind === "line" ? "" : "none"
      }
      box.onmouseenter = () => { box.title = box.scrollWidth > box.clientWidth ? model.text : "" }
      model.on(["text", "kind", "terms"], show)
      show()
      return box
    }"""
    )

    def __init__(self, text: str = "", kind: str = "", **layout: Any) -> None:
        super().__init__(text=text, kind=kind, **{"margin": 0, "sizing_mode": "stretch_width"} | layout)

    @param.depends("text", "kind", watch=True, on_init=True)
    def _find_terms(self) -> None:
        self.terms = terms_in(self.text) if self.kind in EXPLAINED else []


class TextTable(JSComponent):
    """Shows a `Grid`. A click or Enter on a row calls `on_pick` with its number; the arrows move between rows."""

    content = param.Dict({"header": [], "rows": [], "groups": [], "faded": [], "terms": {}})
    selected = param.Integer(-1)
    pickable = param.Boolean(False)
    n_words = param.Integer(1, doc="The leading columns that hold words, which align left.")
    prose = param.Boolean(False, doc="Whether every column holds words, which may wrap.")
    tallest = param.ClassSelector(default=300, class_=(int, str), doc="In pixels, or as CSS.")
    others = param.Integer(0, doc="The pixels of the window's height to leave to the rest of the page.")

    _stylesheets = [TABLE_CSS]
    _esm = (
        EXPLAIN
        + """
    export function render({model}) {
      const box = document.createElement("div"), table = box.appendChild(document.createElement("table"))
      const tallest = typeof model.tallest === "number" ? `${model.tallest}px` : model.tallest
      box.style.maxHeight = `min(${tallest}, max(170px, 100vh - ${model.others}px))`
      const write = (cell, text) => explain(cell, text, new Map(Object.entries(model.content.terms)).get(text) ?? [])
      table.classList.toggle("prose", model.prose)
      const fill = (row, tag, cells) => cells.forEach((text, column) => {
        const cell = row.appendChild(document.createElement(tag))
        tag === "th" ? write(cell, text) : cell.textContent = text
        if (model.prose || column < model.n_words) cell.className = "words"
      })
      const mark = () => [...table.tBodies[0].rows].forEach((row, n) => { row.ariaSelected = n === model.selected })
      const show = () => {
        const focused = [...table.tBodies[0]?.rows ?? []].findIndex(row => row.matches(":focus"))
        table.replaceChildren()
        const {header, rows, groups, faded} = model.content, head = table.createTHead(), body = table.createTBody()
        const above = head.insertRow()
        for (const [title, span] of groups) {
          const cell = above.appendChild(document.createElement("th"))
          cell.colSpan = span
          if (title) write(cell.appendChild(document.createElement("span")), title)
        }
        fill(head.insertRow(), "th", header)
        rows.forEach((cells, n) => {
          const row = body.insertRow()
          fill(row, "td", cells)
          row.classList.toggle("faded", faded.includes(n))
          if (!model.pickable) return
          row.tabIndex = n ? -1 : 0
          row.onclick = () => model.send_msg(n)
          row.onkeydown = event => {
            const next = {ArrowDown: row.nextSibling, ArrowUp: row.previousSibling}[event.key]
            if (!next && !["Enter", " "].includes(event.key)) return
            event.preventDefault()
            next ? next.focus() : row.click()
          }
        })
        if (focused >= 0) (body.rows[focused] ?? body.rows[0])?.focus({preventScroll: true})
        mark()
      }
      model.on(["content", "n_words"], show)
      model.on("selected", mark)
      show()
      return box
    }"""
    )

    def __init__(self, name: str = "table", on_pick: Callable[[int], object] | None = None, **options: Any) -> None:
        super().__init__(css_classes=[name], pickable=bool(on_pick), margin=0, sizing_mode="stretch_width", **options)
        self._on_pick = on_pick

    def _handle_msg(self, row: int) -> None:
        if self._on_pick:
            self._on_pick(row)

    def show(self, grid: Grid | None) -> None:
        grid = grid or Grid([], [])
        groups = list(map(list, grid.groups))
        terms = {text: terms_in(text) for text in [*grid.header, *(title for title, _ in grid.groups)]}
        self.content = {"header": grid.header, "rows": grid.rows, "groups": groups, "faded": grid.faded, "terms": terms}
