"""Seeing and clearing the cache."""

import asyncio
from functools import partial

from smsma_viz.core.errors import InputError
from smsma_viz.study import cache
from smsma_viz.study.account import Section
from smsma_viz.ui import look
from smsma_viz.ui.data.flow import start
from smsma_viz.ui.jobs import explained

MOST_ROWS = 10
PURPOSE = "Loaded images and genotypes are kept on this machine, so that a study reopens in seconds."


class CacheView:
    def __init__(self) -> None:
        self._listing = look.html(look.paragraph(PURPOSE))
        self._clear = look.button("Clear the cache", partial(start, self._update, True), "outlined", visible=False)
        fold = look.Fold("Cache", look.card(self._listing, self._clear), on_open=partial(start, self._update, False))
        self.layout = look.stack(fold.button, fold.body, gap=8)

    async def _update(self, clear: bool) -> None:
        try:
            freed = await asyncio.to_thread(explained, cache.clear) if clear else None
            entries = await asyncio.to_thread(explained, cache.entries)
        except InputError as error:
            look.show(self._listing, look.paragraph(str(error), "error"))
            return
        total = _size(sum(entry.size for entry in entries))
        state = f"The cache holds {look.counted(len(entries), 'item')}, {total}" if entries else "The cache is empty"
        rows = [[each.kind.capitalize(), _size(each.size), f"{each.written:%Y-%m-%d %H:%M}"] for each in entries]
        freeing = "" if freed is None else f"; {_size(freed)} freed"
        look.show(
            self._listing,
            look.heading(state + freeing, f"{PURPOSE} Clearing {cache.folder()} removes none of your own files.", 3)
            + look.table(Section("", ["Newest items", "Size", "Written"], rows[:MOST_ROWS])),
        )
        self._clear.visible = bool(entries)


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 1e5 else f"{n_bytes / 1e3:.0f} kB"
