"""Widgets bound to the draft: each shows a choice, edits it, and shows that choice's error."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.ui import look
from smsma_viz.ui.data.flow import Flow

MOST_OPTIONS = 400
MANY_OPTIONS = 14
NOTHING = ""
# One height for every kind of field.
MENU = {"&& .MuiSelect-select": {"minHeight": "24px", "lineHeight": "24px", "py": "8px"}}
CHIPS = MENU | {"& .MuiChip-root": {"height": "24px", "border": 0, "bgcolor": "#e3edf4", "fontSize": "13px"}}
LABEL_AT_REST = "label[data-shrink=false] { transform: translate(14px, 10px) !important; }"
TYPED = {"& input": {"height": "24px", "py": "8px"}}


def choices(names: Iterable[str], current: Any, nothing: str | None = None) -> dict[str, Any]:
    """A menu's parameters. What is chosen is always on it, even if the table has lost that column."""
    return labelled({name: name for name in names}, current, nothing)


def labelled(
    options: Mapping[str, Any], current: Any, nothing: str | None = None, label: Callable[[Any], str] = str
) -> dict[str, Any]:
    """As `choices`, for options by label; `label` names a choice that is not among them."""
    shown = ({nothing: NOTHING} if nothing else {}) | dict(list(options.items())[:MOST_OPTIONS])
    value = NOTHING if current is None else current
    shown |= {label(each): each for each in as_list(value) if each not in shown.values()}
    return {"options": shown, "value": value, "searchable": len(shown) > MANY_OPTIONS}


def put(table: Record, key: str, value: Any) -> None:
    """Set a key of study.toml; an empty choice removes it."""
    if value in (None, NOTHING, []):
        table.pop(key, None)
    else:
        table[key] = value


class Form:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._bound: list[tuple[Any, Callable[[], dict[str, Any]], str | None]] = []
        self._showing = self.shows_error = False

    def bind(
        self, widget: Any, state: Callable[[], dict[str, Any]], edit: Callable[[Any], None], field: str | None = None
    ) -> Any:
        """`state` gives the widget's parameters, `edit` takes a new value, and `field` is the key of its errors."""

        def changed(event: Any) -> None:
            if not self._showing:
                edit(event.new)
                self._flow.edited()

        widget.param.watch(changed, "value")
        self._bound.append((widget, state, field))
        return widget

    def refresh(self) -> None:
        self._showing, self.shows_error = True, False
        try:
            for widget, state, field in self._bound:
                values = state()
                if field:
                    error = self._flow.error_at(field)
                    values |= {"error_state": bool(error), "helper_text": error or values.get("helper_text", "")}
                    self.shows_error |= bool(error) and values.get("visible", True)
                widget.param.update({name: new for name, new in values.items() if getattr(widget, name) != new})
        finally:
            self._showing = False


def select(label: str, width: int = 200, grow: int = 1) -> mui.Select:
    return mui.Select(label=label, size="small", sx=MENU, **_placed(width, grow))


def several(label: str, width: int = 200, grow: int = 1) -> mui.MultiChoice:
    menu = mui.MultiChoice(label=label, solid=False, sx=CHIPS, stylesheets=[LABEL_AT_REST], **_placed(width, grow))

    def close(_: Any) -> None:
        # A short menu drops the item just picked, and with it the focus that Escape needs.
        menu.dropdown_open = menu.dropdown_open and menu.searchable

    menu.param.watch(close, "value")
    return menu


def text(label: str, width: int = 200, grow: int = 1, **options: Any) -> mui.TextInput:
    return mui.TextInput(label=label, size="small", sx=TYPED, **_placed(width, grow), **options)


def as_number(typed: str) -> float | str:
    """A typed number, with a point or a comma. Other text is passed on, for the review to refuse beside its field."""
    try:
        return float(typed.replace(",", ".").replace("−", "-"))
    except ValueError:
        return typed.strip()


def check(label: str) -> mui.Checkbox:
    return mui.Checkbox(label=label, size="small", margin=0)


def _placed(width: int, grow: int) -> dict[str, Any]:
    return {"width": None, "margin": (4, 0, 0, 0), "styles": look.share(width, grow)}
