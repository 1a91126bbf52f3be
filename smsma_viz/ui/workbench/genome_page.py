"""The loci in depth: a table, a search, and the close-up of one."""

import re

import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, TextTable
from smsma_viz.ui.workbench.maps import LayerChoice, Picker
from smsma_viz.ui.workbench.overview import ManhattanCard
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import Grid, message
from smsma_viz.views.genome import NO_BUILD, Focus, locus_grid
from smsma_viz.views.scene import Scene

ROWS = 100
QUANTITY = {"weights": "Weight", "loadings": "Loading", "stability": "Share"}


class Loci(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        self._block, self._genome, self._leads = block, state.scene.backdrop.genomes[block], list[int]()
        self._table = TextTable("loci", lambda row: state.param.update(locus=(block, self._leads[row])), tallest=372)
        self._search = self.bind(kit.field(mui.TextInput, "Find a gene or rs ID", 220), self._find)
        self._title, self._canvas = kit.filler(kit.heading("Region")), Canvas(340, "regional")
        self.follow(lambda: (state.scene,), self._list)
        self.follow(lambda: (state.scene, state.locus), self._close_up)
        self.layout = [
            kit.card(kit.heading(f"{block}: loci"), self._table, basis=540),
            kit.card(kit.toolbar(self._title, self._search), self._canvas, basis=480),
        ]

    def _find(self, text: str) -> None:
        try:
            if text.strip():
                self.state.locus = (self._block, *self.state.scene.find(self._block, text)[1:])
            self.sync(self._search, error_state=False, helper_text="")
        except InputError as error:
            self.sync(self._search, error_state=True, helper_text=str(error))

    def _list(self, scene: Scene) -> None:
        loci = scene.loci(self._block).head(ROWS)
        grid = locus_grid(loci, QUANTITY[scene.fit_layer]).without_blanks()
        self._leads, self._table.n_words = list(map(int, loci["lead"])), max(len(grid.header) - 2, 0)
        self._table.show(grid if grid.rows else Grid([scene.empty_note(self._block)], []))

    def _close_up(self, scene: Scene, locus: tuple[str, int] | None) -> None:
        lead = locus[1] if locus and locus[0] == self._block else next(iter(self._leads), None)
        self._title.text = "Region" if lead is None else f"Around {self._genome.name(lead)}"
        self._canvas.show(
            message(scene.empty_note(self._block)) if lead is None else scene.regional(Focus(self._block, lead))
        )


class GenomePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._candidates = self.bind(kit.field(mui.TextInput, "Candidate genes to mark"), self._mark)
        self.follow(lambda: (state.candidates,), self._show_candidates)
        rows = [kit.card(self.add(Picker(state)), self.add(LayerChoice(state)), self._candidates)]
        for block in state.genotypes:
            rows += [[self.add(ManhattanCard(state, block))], self.add(Loci(state, block))]
        self.layout = kit.page(*rows)

    def _mark(self, text: str) -> None:
        self.state.candidates = re.findall(r"[^\s,;]+", text)[:ROWS]

    def _show_candidates(self, names: list[str]) -> None:
        genome = self.state.scene.backdrop.genomes[self.state.genotypes[0]]
        absent = [name for name in names if not genome.genes_named([name])]
        note = f"Not found on this study's chromosomes: {', '.join(absent)}" if absent else ""
        self.sync(
            self._candidates, value=", ".join(names), helper_text=NO_BUILD if genome.space.genes is None else note
        )
