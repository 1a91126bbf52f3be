"""The theme, and the ways to put things together. A member that is None is left out."""

from typing import Any

import panel as pn
import panel_material_ui as mui

from smsma_viz.ui.compat.column_layout import NO_SCROLL_BUTTON, Boundary
from smsma_viz.ui.compat.keyboard import KeyboardMenus
from smsma_viz.ui.kit.elements import Text
from smsma_viz.views.palette import PRIMARY, SKY

PAGE, LINE = "#f4f6f8", "#dfe4e9"
FOCUS_RING = {"outline": f"2px solid {SKY}", "outlineOffset": "-2px"}
THEME = {
    "palette": {"primary": {"main": PRIMARY}},
    "shape": {"borderRadius": 6},
    "typography": {"fontSize": 13, "button": {"textTransform": "none", "fontSize": "14px"}},
    "components": {
        "MuiButton": {"styleOverrides": {"sizeSmall": {"fontSize": "13px"}, "sizeLarge": {"fontSize": "15px"}}},
        "MuiFormHelperText": {"styleOverrides": {"root": {"fontSize": "12px", "lineHeight": 1.4, "margin": "4px 0 0"}}},
        "MuiButtonBase": {"styleOverrides": {"root": {"&.Mui-focusVisible": FOCUS_RING}}},
        "MuiStepLabel": {"styleOverrides": {"label": {"fontSize": "14px"}}},
    },
}
CARD = {"background": "#fff", "border": f"1px solid {LINE}", "border-radius": "8px", "padding": "8px 12px"}
AS_TALL_AS_ITS_ROW = ":host { align-self: stretch !important; height: auto !important; }"


def themed(frame: pn.Column) -> mui.Column:
    """A Material column cannot take new plots once it is shown, so it holds a plain one."""
    return mui.Column(
        stack(KeyboardMenus(visible=False), frame, gap=0), sizing_mode="stretch_width", margin=0, theme_config=THEME
    )


def stack(*objects: Any, gap: int = 14, styles: dict[str, str] | None = None, **options: Any) -> pn.Column:
    options |= {"styles": {"gap": f"{gap}px"} | (styles or {}), "stylesheets": [NO_SCROLL_BUTTON]}
    return pn.Column(*_present(objects), sizing_mode="stretch_width", **options)


def row(*objects: Any, gap: int = 12, align: str = "flex-start") -> pn.FlexBox:
    """Side by side, and wrapped where the page is narrow."""
    return pn.FlexBox(*_present(objects), gap=f"{gap}px", align_items=align, sizing_mode="stretch_width")


def toolbar(*objects: Any, gap: int = 12) -> pn.FlexBox:
    return row(*objects, gap=gap, align="center")


def share(basis: int, grow: int = 1) -> dict[str, str]:
    """Styles for a member of a `row` that is `basis` pixels wide and takes `grow` parts of what is left."""
    return {"flex": f"{grow} 1 {basis}px", "min-width": "0", "max-width": "100%"}


def filler(member: Any, basis: int = 120) -> Any:
    """The member, made to take what room its row has left."""
    member.styles = member.styles | share(basis)
    return member


def heading(title: str, hint: str = "") -> Any:
    return stack(Text(title, "title"), Text(hint, "hint"), gap=2) if hint else Text(title, "title")


def card(*objects: Any, basis: int | None = None, grow: int = 1, gap: int = 6) -> pn.Column:
    """With a `basis` it shares a row; without, it takes the whole width."""
    frame = stack(Boundary(visible=False), *objects, gap=gap, styles=CARD | (share(basis, grow) if basis else {}))
    frame.stylesheets = [*frame.stylesheets, AS_TALL_AS_ITS_ROW]
    return frame


def page(*members: Any) -> pn.Column:
    """One below the other; a list is a row of cards."""
    filled = [each for each in members if not isinstance(each, list) or _present(each)]
    rows = (row(*each, gap=8, align="stretch") if isinstance(each, list) else each for each in filled)
    return stack(Boundary(visible=False), *rows, gap=8)


def fill(layout: pn.layout.ListLike, *objects: Any) -> None:
    """Set a layout's members, if they differ: replacing them would close an open menu.

    A Material widget misses a change that arrives while it is first drawn, so add it only once its state is known.
    """
    if list(map(id, layout.objects)) != list(map(id, objects)):
        layout.objects = list(objects)
    layout.visible = bool(objects)


def _present(objects: tuple | list) -> list[Any]:
    return [each for each in objects if each is not None]
