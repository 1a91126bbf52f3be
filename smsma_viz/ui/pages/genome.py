"""The loci in depth: a table, a search, and the close-up of one."""

import re

import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui import parts
from smsma_viz.ui.brain import Picker
from smsma_viz.ui.canvas import Canvas
from smsma_viz.ui.elements import Table, Text
from smsma_viz.ui.overview import Manhattan
from smsma_viz.ui.pages.brain import Layer
from smsma_viz.ui.state import State
from smsma_viz.ui.view import View
from smsma_viz.views.chart import message
from smsma_viz.views.genome import NO_BUILD, locus_grid

ROWS = 100
QUANTITY = {"weights": "Weight", "loadings": "Loading", "stability": "Share"}


class Loci(View):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        self._block, self._genome = block, state.scene.backdrop.genomes[block]
        self._table = self.on(Table(pickable=True, tallest=372, css_classes=["loci"]), self._pick, "picked")
        self._search = self.on(parts.field(mui.TextInput, "Find a gene or rs ID", 220), self._find)
        self._title, self._canvas = parts.filler(Text(kind="title")), Canvas(340, "regional")
        self.layout = parts.cards(
            parts.card(Text(f"{block}: loci", "title"), self._table, basis=540),
            parts.card(parts.toolbar(self._title, self._search), self._canvas.pane, basis=480),
        )

    def _pick(self, pick: list[int]) -> None:
        self.state.locus = (self._block, int(self._loci["lead"].iloc[pick[0]]))

    def _find(self, text: str) -> None:
        try:
            if text.strip():
                self.state.locus = (self._block, self._genome.find(text))
            self.sync(self._search, error_state=False, helper_text="")
        except InputError as error:
            self.sync(self._search, error_state=True, helper_text=str(error))

    def refresh(self) -> None:
        scene, locus = self.state.scene, self.state.locus
        if self.is_new("table", scene):
            self._loci = scene.loci(self._block).head(ROWS)
            grid = locus_grid(self._loci, QUANTITY[scene.layer]).without_blanks()
            self._table.n_words = max(len(grid.header) - 2, 0)
            self._table.show(grid)
        lead = locus[1] if locus and locus[0] == self._block else next(iter(self._loci["lead"]), None)
        if self.is_new("region", scene, lead):
            self._title.text = "Region" if lead is None else f"Around {self._genome.name(lead)}"
            self._canvas.show(
                message("No SNP is selected here.") if lead is None else scene.regional(self._block, lead)
            )


class GenomePage(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._candidates = self.on(parts.field(mui.TextInput, "Candidate genes to mark"), self._mark)
        rows = []
        for block in state.result.blocks("genotypes"):
            rows += [parts.cards(self.add(Manhattan(state, block))), self.add(Loci(state, block))]
        self.layout = parts.page(
            parts.cards(parts.card(self.add(Picker(state)), self.add(Layer(state)), self._candidates)), *rows
        )

    def _mark(self, text: str) -> None:
        self.state.candidates = re.findall(r"[^\s,;]+", text)[:ROWS]

    def refresh(self) -> None:
        if self.is_new("candidates", names := self.state.candidates):
            genome = next(iter(self.state.scene.backdrop.genomes.values()))
            absent = [name for name in names if not genome.genes_named([name])]
            note = f"Not found on this study's chromosomes: {', '.join(absent)}" * bool(absent)
            note = NO_BUILD if genome.space.genes is None else note
            self.sync(self._candidates, value=", ".join(names), helper_text=note)
        super().refresh()
