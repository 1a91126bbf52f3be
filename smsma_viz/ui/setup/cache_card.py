"""Seeing and clearing the cache."""

from functools import partial

from smsma_viz.core.errors import InputError, counted
from smsma_viz.study import cache
from smsma_viz.ui import kit
from smsma_viz.views.chart import Grid

MOST_ROWS = 10
PURPOSE = "Loaded images and genotypes are kept on this machine, so that a study reopens in seconds."


class CacheCard:
    def __init__(self) -> None:
        self._title, self._listing = kit.Text(), kit.TextTable(tallest=400)
        self._clear = kit.button("Clear the cache", partial(kit.soon, self._update, True), "outlined", visible=False)
        hint = kit.Text(f"{PURPOSE} Clearing {cache.folder()} removes none of your own files.", "hint")
        card = kit.card(self._title, hint, self._listing, self._clear)
        fold = kit.Fold("Cache", card, on_open=partial(kit.soon, self._update, False))
        self.layout = kit.stack(fold.button, fold.body, gap=8)

    async def _update(self, clear: bool) -> None:
        try:
            freeing = f"; {_size(await kit.off_loop(cache.clear))} freed" if clear else ""
            entries = await kit.off_loop(cache.entries)
        except InputError as error:
            self._title.param.update(text=str(error), kind="error")
            return
        total = _size(sum(entry.size for entry in entries))
        holds = f"The cache holds {counted(len(entries), 'item')}, {total}" if entries else "The cache is empty"
        rows = [[each.kind.capitalize(), _size(each.size), f"{each.written:%Y-%m-%d %H:%M}"] for each in entries]
        self._title.param.update(text=holds + freeing, kind="title")
        self._listing.show(Grid(["Newest items", "Size", "Written"], rows[:MOST_ROWS]) if rows else None)
        self._clear.visible = bool(entries)


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 1e5 else f"{n_bytes / 1e3:.0f} kB"
