"""Buttons and inputs in the dashboard's style."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui.kit.frames import fill, share, stack
from smsma_viz.ui.kit.icons import DOWN, DOWNLOAD, UP
from smsma_viz.ui.kit.jobs import off_loop

SWITCH = ".MuiFormControlLabel-root .MuiFormControlLabel-label { font-size: 13px; }"
CHOICE = {"& button": {"py": "2px", "px": "10px", "fontSize": "13px", "whiteSpace": "nowrap"}}
ONE_HEIGHT = {
    "&& .MuiSelect-select": {"minHeight": "24px", "lineHeight": "24px", "py": "8px"},
    "& input": {"height": "24px", "py": "8px"},
    "& .MuiChip-root": {"height": "24px", "border": 0, "bgcolor": "#e3edf4", "fontSize": "13px"},
}


def button(label: str, action: Callable[[], Any], variant: str = "text", **options: Any) -> mui.Button:
    defaults = {"margin": 0, "disable_elevation": True, "icon_size": "18px"}
    return mui.Button(label=label, variant=variant, on_click=lambda _: action(), **defaults | options)


def switch(label: str, value: bool = False) -> mui.Switch:
    return mui.Switch(label=label, value=value, size="small", margin=(0, 0, 0, 6), stylesheets=[SWITCH])


def choice(options: dict[str, Any], **more: Any) -> mui.RadioButtonGroup:
    return mui.RadioButtonGroup(options=options, size="small", variant="outlined", sx=CHOICE, **{"margin": 0} | more)


def field(kind: type, label: str, width: int | None = None, grow: int = 0, **options: Any) -> Any:
    """An input that takes its `share` of a row; with no `width` it fills its column."""
    sizing = {"width": None, "styles": share(width, grow)} if width else {"sizing_mode": "stretch_width"}
    small = {} if kind is mui.MultiChoice else {"size": "small"}  # Its size is a count of rows.
    return kind(label=label, margin=(6, 0, 0, 0), sx=ONE_HEIGHT, **sizing | small | options)


def download(label: str, filename: str, make: Callable[[], bytes], fail: Callable[[InputError], None]) -> Any:
    """A button whose file is made off the event loop, when it is pressed."""

    async def made() -> BytesIO | None:
        offer.loading = True
        try:
            return BytesIO(await off_loop(make))
        except InputError as error:
            fail(error)
            return None
        finally:
            offer.loading = False

    style = {"icon": DOWNLOAD, "variant": "outlined", "size": "small", "margin": 0, "width": 190}
    offer = mui.FileDownload(callback=made, label=label, filename=filename, **style)
    return offer


class Fold:
    """Rare options behind a button. The browser is sent them only once it is open."""

    def __init__(self, label: str, *objects: Any, on_open: Callable[[], None] | None = None) -> None:
        self.objects, self._on_open = objects, on_open
        self.button = button(label, lambda: self.set(not self.body.visible), end_icon=DOWN, size="small")
        self.body = stack(visible=False)

    def set(self, opened: bool) -> None:
        if opened and self._on_open:
            self._on_open()
        fill(self.body, *(self.objects if opened else ()))
        self.button.end_icon = UP if opened else DOWN
