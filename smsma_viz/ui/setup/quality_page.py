"""The quality page: what was read, to be looked at before the maps are."""

from typing import Any

from smsma_viz.core.errors import counted
from smsma_viz.study.account import BlockAccount
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.inspection import ImageCheck, Inspection
from smsma_viz.ui.setup.matching_card import MatchingCard
from smsma_viz.views.chart import Grid, capitalised


class QualityPage(Part[Flow]):
    def __init__(self, flow: Flow, matching: MatchingCard) -> None:
        super().__init__(flow)
        self._cards = kit.stack(gap=10)
        self.follow(lambda: (flow.inspection, matching.ids.value) if flow.inspection else None, self._show)
        self.layout = kit.page(self._cards, self.add(matching))

    def _show(self, found: Inspection, named: bool) -> None:
        blocks = sorted(found.account.blocks, key=lambda block: block.name not in found.images)
        cards = [_block_card(block, found.images.get(block.name), named) for block in blocks]
        if people := found.account.demographics:
            cards.append(kit.card(kit.heading("Demographics"), _table(Grid(people.header, people.rows))))
        self._cards.objects = cards


def _table(grid: Grid) -> TextTable:
    table = TextTable(tallest=900)
    table.show(grid)
    return table


def _block_card(block: BlockAccount, images: ImageCheck | None, named: bool) -> Any:
    about = f"{block.kind.capitalize()} on side {block.side.upper()} · {counted(block.n_features or 0, 'feature')}"
    rows = [[capitalised(what), f"{count:,}"] for what, count in block.counts.items()]
    counts = _table(Grid(["What was read", "Number"], rows)) if len(rows) > 1 else None
    return kit.card(kit.heading(block.name, about), *(_image_parts(images, block, named) if images else []), counts)


def _image_parts(images: ImageCheck, block: BlockAccount, named: bool) -> list[Any]:
    space, canvas = images.space, Canvas(210, "coverage", film=True)
    canvas.show(images.picture)
    parts = [canvas, Text(images.legend, "hint")]
    if block.unusual:
        verdict = f"Unlike the rest: {counted(len(block.unusual), 'subject')}, kept in the study. {space.remedy}"
        return [*parts, Text(verdict, "warning"), _table(images.unusual) if named else None]
    return [*parts, Text(f"No {space.item} is unlike the rest.", "success")] if space.compares_subjects else parts
