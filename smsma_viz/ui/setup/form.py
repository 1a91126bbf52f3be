"""Fields that edit one table of the draft: each shows a key of study.toml, changes it, and shows its error."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.records import Record
from smsma_viz.modalities.columns.table import as_list
from smsma_viz.tables.grid import cell_text
from smsma_viz.ui import kit
from smsma_viz.ui.setup.flow import Flow

MOST_OPTIONS, MANY_OPTIONS = 400, 14
NOTHING = ""
LABEL_AT_REST = "label[data-shrink=false] { transform: translate(14px, 10px) !important; }"

Options = Callable[[], Mapping[str, Any] | Iterable[str]]
"""Gives the choices by their labels, or names that are their own labels."""


class Form(kit.Part[Flow]):
    """With a `section` of study.toml, errors are shown at their keys' fields, in place of the `hints`.

    A field takes a `width` and `grow`, an `edit` in place of setting its key, and what else `bind` takes.
    """

    def __init__(self, flow: Flow, table: Callable[[], Record], section: str = "", hints: Record | None = None) -> None:
        super().__init__(flow)
        self._table, self._section, self._hints = table, section, hints or {}
        self.fields: list[Any] = []

    @property
    def table(self) -> Record:
        return self._table()

    def put(self, key: str, value: Any) -> None:
        """An empty choice removes the key."""
        if value in (None, NOTHING, []):
            self.table.pop(key, None)
        else:
            self.table[key] = value

    def edits(self, widget: Any, edit: Callable[[Any], object], **shows: Any) -> Any:
        def edited(value: Any) -> None:
            edit(value)
            self.state.edited()

        return self.bind(widget, edited, **shows)

    def text(self, label: str, key: str, parse: Callable[[str], Any] = str.strip, **more: Any) -> Any:
        usual: Record = {
            "value": lambda: cell_text(self.table.get(key, "")),
            "edit": lambda text: self.put(key, parse(text)),
        }
        return self._field(mui.TextInput, label, key, **usual | more)

    def number(self, label: str, key: str, **more: Any) -> Any:
        """For a key that must stay, even when its field is emptied."""
        return self.text(label, key, edit=lambda typed: self.table.update({key: as_number(typed)}), **more)

    def menu(self, label: str, key: str, options: Options, nothing: str = "", **more: Any) -> Any:
        """`nothing` is the label for an absent key."""
        return self._menu(
            mui.Select, label, key, options, nothing, **{"value": lambda: self.table.get(key, NOTHING)} | more
        )

    def several(self, label: str, key: str, options: Options, **more: Any) -> Any:
        more = {"value": lambda: as_list(self.table.get(key, []))} | more
        menu = self._menu(mui.MultiChoice, label, key, options, "", **more)
        menu.param.update(solid=False, stylesheets=[LABEL_AT_REST])
        # A short menu drops the item just picked, and with it the focus that Escape needs.
        menu.param.watch(lambda _: menu.param.update(dropdown_open=menu.dropdown_open and menu.searchable), "value")
        return menu

    def _menu(self, kind: type, label: str, key: str, options: Options, nothing: str, value: Any, **more: Any) -> Any:
        def offered() -> dict[str, Any]:
            """What is chosen is always among them, even if the table has lost that column."""
            found = options()
            pairs = list(found.items()) if isinstance(found, Mapping) else [(name, name) for name in found]
            shown = ({nothing: NOTHING} if nothing else {}) | dict(pairs[:MOST_OPTIONS])
            return shown | {self.state.short(each): each for each in as_list(value()) if each not in shown.values()}

        menu = self._field(kind, label, key, options=offered, value=value, **more)
        return self.bind(menu, searchable=lambda: len(menu.options) > MANY_OPTIONS)

    def _field(self, kind: type, label: str, key: str, width: int = 170, grow: int = 1, **more: Any) -> Any:
        def error() -> str:
            return self.state.error_at(f"{self._section}.{key}") if self._section else ""

        hint = self._hints.get(key, "")
        self.fields.append(widget := kit.field(kind, label, width, grow))
        more = {"edit": lambda value: self.put(key, value)} | more
        return self.edits(widget, error_state=lambda: bool(error()), helper_text=lambda: error() or hint, **more)


def as_number(typed: str) -> float | str:
    """A typed number, with a point or a comma. Other text is passed on, for the review to refuse beside its field."""
    try:
        return float(typed.replace(",", ".").replace("−", "-"))
    except ValueError:
        return typed.strip()
