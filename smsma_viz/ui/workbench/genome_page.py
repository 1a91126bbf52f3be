"""The loci in depth: the Manhattan plot, their tables, a search, and the close-up of one."""

import re
from collections.abc import Callable

import numpy as np
import panel_material_ui as mui

from smsma_viz.core.errors import InputError
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, TextTable
from smsma_viz.ui.workbench.maps import LayerChoice, Picker
from smsma_viz.ui.workbench.scan_cards import ROWS, LocusCard, QqCard, hits_cards, pick, shown_locus
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import Grid, message
from smsma_viz.views.components import component_words
from smsma_viz.views.genome import NO_BUILD, Focus, locus_grid
from smsma_viz.views.scene import Scene

HEIGHT = 270
NEAR = 0.03  # of the plot, for a click to pick a point
ASPECT = 4  # the Manhattan plot's width to its height, roughly
QUANTITY = {"weights": "Weight", "loadings": "Loading", "stability": "Share"}


class GenomeCard(Part[State]):
    def __init__(
        self, state: State, block: str, on_pick: Callable[[], None] = lambda: None, height: int | str = HEIGHT
    ) -> None:
        super().__init__(state)
        self._block, self._on_pick = block, on_pick
        canvas = Canvas(height, "manhattan")
        self.draw(canvas, lambda: (state.scene,), lambda scene: scene.manhattans[block][0])
        canvas.on_click(self._click)
        title = self.bind(kit.heading(block), text=lambda: f"{block}: {component_words(state.scene.component)}")
        self.layout = kit.card(title, self.bind(Text(kind="line"), text=self._guide), canvas, basis=400, grow=8, gap=0)

    def _guide(self) -> str:
        scene = self.state.scene
        if (track := scene.track(self._block)) is None:
            return f"Weights, not p-values. {self.state.scanner.status(scene.result)}"
        names = NO_BUILD if track.genome.space.genes is None else "Click a point to explore it."
        return f"Above: the fit. Below: the scan against {track.against}. {names}"

    def _click(self, x: float, y: float) -> None:
        chart, snps = self.state.scene.manhattans[self._block]
        distances = np.hypot(chart.points.x - x, (chart.points.y - y) / (chart.y.high - chart.y.low) / ASPECT)
        if len(snps) and distances.min() < NEAR:
            pick(self.state, Focus(self._block, int(snps[distances.argmin()])))
            self._on_pick()


class RegionCard(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        self._block = block
        self._search = self.bind(kit.field(mui.TextInput, "Find a gene or rs ID", 200), self._find)
        self._title, self._canvas = kit.filler(kit.heading("Region")), Canvas(HEIGHT - 14, "regional")
        self.follow(lambda: (state.scene, shown_locus(state)), self._show)
        self.layout = kit.card(kit.toolbar(self._title, self._search), self._canvas, basis=420, grow=3, gap=0)

    def _find(self, text: str) -> None:
        try:
            if text.strip():
                pick(self.state, self.state.scene.find(self._block, text))
            self.sync(self._search, error_state=False, helper_text="")
        except InputError as error:
            self.sync(self._search, error_state=True, helper_text=str(error))

    def _show(self, scene: Scene, locus: Focus | None) -> None:
        if locus and locus.block == self._block:
            self._title.text = f"Around {locus.gene or scene.backdrop.genomes[self._block].name(locus.row)}"
            self._canvas.show(scene.regional(locus))
        else:
            self._title.text = "Region"
            self._canvas.show(message("Click a point or a row, or find a gene."))


class LociCard(Part[State]):
    def __init__(self, state: State, block: str) -> None:
        super().__init__(state)
        self._block, self._leads = block, list[int]()
        self._table = TextTable("loci", lambda row: pick(state, Focus(block, self._leads[row])), tallest=280)
        self.follow(lambda: (state.scene,), self._show)
        hint = "Selected is not significant: only those with a corrected p of 0.05 or less pass."
        self.layout = kit.card(kit.heading(f"{block}: the loci that the fit selects", hint), self._table)

    def _show(self, scene: Scene) -> None:
        loci = scene.loci(self._block).head(ROWS)
        grid = locus_grid(loci, QUANTITY[scene.fit_layer])
        self._leads = list(map(int, loci["lead"]))
        self._table.n_words = grid.header.index("SNPs") if grid.rows else 1
        self._table.show(grid if grid.rows else Grid([scene.empty_note(self._block)], []))


class GenomePage(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._candidates = self.bind(kit.field(mui.TextInput, "Candidate genes to mark", 220), self._mark)
        self.follow(lambda: (state.candidates,), self._show_candidates)
        blocks = state.genotypes
        hits, qq = [*map(self.add, hits_cards(state))], [self.add(QqCard(state, block)) for block in blocks]
        self.layout = kit.page(
            kit.toolbar(self.add(Picker(state)), self._candidates, kit.filler(self.add(LayerChoice(state)), 460)),
            *([self.add(GenomeCard(state, block)), self.add(RegionCard(state, block))] for block in blocks),
            self.add(LocusCard(state)) if state.study else None,
            [*hits[:1], *qq],
            hits[1:],
            *(self.add(LociCard(state, block)) for block in blocks),
        )

    def _mark(self, text: str) -> None:
        self.state.candidates = re.findall(r"[^\s,;]+", text)[:ROWS]

    def _show_candidates(self, names: list[str]) -> None:
        genome = self.state.scene.backdrop.genomes[self.state.genotypes[0]]
        absent = [name for name in names if not genome.genes_named([name])]
        note = f"Not found on this study's chromosomes: {', '.join(absent)}" if absent else ""
        self.sync(
            self._candidates, value=", ".join(names), helper_text=NO_BUILD if genome.space.genes is None else note
        )
