"""Icons as SVG, because an offline notebook has no icon font."""

from urllib.parse import quote


def _drawn(path: str) -> str:
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#000" stroke-width="2" '
        f'stroke-linecap="round" stroke-linejoin="round"><path d="{path}"/></svg>'
    )


def as_mask(icon: str) -> str:
    """A CSS mask, for widgets that take only the font's icons."""
    return f'url("data:image/svg+xml,{quote(icon)}") center / contain no-repeat'


DOWN = _drawn("M7 10l5 5 5-5")
UP = _drawn("M7 14l5-5 5 5")
ONWARD = _drawn("M4 12h16M14 6l6 6-6 6")
PLUS = _drawn("M12 5v14M5 12h14")
DOWNLOAD = _drawn("M12 4v11M7 10l5 5 5-5M5 20h14")
FOLDER = _drawn("M3 5h7l2 3h9v11H3z")
DOCUMENT = _drawn("M6 3h8l5 5v13H6zM10 12h5M10 16h5")
UNDO = _drawn("M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3")
RESET = _drawn("M4 5v5h5M4.5 10A8 8 0 1 1 5 16")
TARGET = _drawn("M12 2v5M12 17v5M2 12h5M17 12h5M12 5a7 7 0 1 0 0 14a7 7 0 1 0 0-14")
