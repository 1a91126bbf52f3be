"""The brain maps with their crosshairs, and the choice of what they show."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import panel_material_ui as mui

from smsma_viz.targets.target import AGAINST
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, icons
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import palette
from smsma_viz.views.brain import BrainMap, Look, Picture, Position, picture
from smsma_viz.views.chart import coordinates
from smsma_viz.views.components import component_name
from smsma_viz.views.scene import NO_T

HEIGHT = 250
TALLER_APART, TALLER_MOSAIC = 1.8, 1.25
FRAME = {"border": f"1px solid {kit.LINE}", "border-radius": "8px", "padding": "6px 8px 2px"} | kit.share(280)
STEPS = {
    "ArrowLeft": (-1, 0, 0),
    "ArrowRight": (1, 0, 0),
    "ArrowDown": (0, -1, 0),
    "ArrowUp": (0, 1, 0),
    "PageDown": (0, 0, -1),
    "PageUp": (0, 0, 1),
}
GUIDE = "Click a map to move its crosshair. Then the wheel, the arrows and Page Up or Down move it too."
LAYERS = {
    "weights": "Weights: what the model uses.",
    "loadings": "Loadings: the pattern that moves with the score, selected or not.",
    "stability": "Stability: how often each part is selected in bootstraps.",
    "t": "t map: each place by itself against the outcome. No slider changes it.",
}


class Crosshairs(Protocol):
    def crosshair(self, block: str, maps: dict[str, BrainMap]) -> Position: ...

    def move_crosshair(self, block: str, position: Position) -> None: ...


class Films(Part[State]):
    """A picture of each image block that `maps` has. Without `crosshairs` of their own, they have the state's."""

    def __init__(
        self,
        state: State,
        maps: Callable[[], dict[str, BrainMap]],
        height: int | str = HEIGHT,
        crosshairs: Crosshairs | None = None,
        is_swapped: Callable[[], bool] = bool,
    ) -> None:
        super().__init__(state)
        self._is_swapped = is_swapped
        self._maps, self._height, self._crosshairs = maps, height, state if crosshairs is None else crosshairs
        self.layout = kit.row(*map(self._film, state.images), gap=8)

    @classmethod
    def live(cls, state: State, height: int | str) -> "Films":
        """Of the fit on show."""
        return cls(state, lambda: state.scene.maps, height, is_swapped=lambda: state.orientation.follow(state.scene))

    def _film(self, block: str) -> Any:
        state, maps, crosshairs, canvas = self.state, self._maps, self._crosshairs, Canvas(self._height, "brain", True)
        title = Text(block, "film")
        shown: Picture | None = None

        def show(brain_map: BrainMap, position: Position, look: Look, is_swapped: bool) -> None:
            nonlocal shown
            look = replace(look, swapped=is_swapped)
            shown, background = picture(brain_map, position, look), palette.BACKGROUNDS[look.background]
            canvas.stretch((TALLER_APART if look.apart else 1) * (TALLER_MOSAIC if look.style == "mosaic" else 1))
            canvas.back(background)
            canvas.show(shown.chart)
            frame.styles, title.kind = FRAME | {"background": background}, "film" if look.is_dark else "title"
            place = [f"{coordinates(position)} mm", brain_map.anatomy.place_name(position)]
            title.text = block if brain_map.is_empty else " · ".join(filter(None, [block, *place]))

        def inputs() -> tuple[BrainMap, Position, Look, bool] | None:
            if block not in maps():
                return None
            return maps()[block], crosshairs.crosshair(block, maps()), state.look, self._is_swapped()

        def go_to(voxel: np.ndarray) -> None:
            anatomy = maps()[block].anatomy
            crosshairs.move_crosshair(block, anatomy.position(np.clip(voxel, 0, anatomy.shape - 1)))

        def step(voxels: Any) -> None:
            go_to(maps()[block].anatomy.voxel(crosshairs.crosshair(block, maps())) + voxels)

        def click(x: float, y: float) -> None:
            if shown and (tile := shown.tile_at(x, y)):
                go_to(np.rint(tile.voxel(x, y)))

        def scroll(x: float, y: float, slices: int) -> None:
            if shown and (tile := shown.tile_at(x, y)):
                step(slices * np.eye(3, dtype=int)[tile.axis])

        canvas.on_click(click, drag=True)
        canvas.on_scroll(scroll)
        keys = kit.Keys(f"Map of {block}. {GUIDE}", {key: partial(step, voxels) for key, voxels in STEPS.items()})
        frame = kit.stack(keys, title, canvas, gap=0, styles=FRAME | {"background": palette.FILM})
        self.follow(inputs, show)
        return self.bind(frame, visible=lambda: block in maps())


class Picker(Part[State]):
    """Which component the views show."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.layout = kit.choice({"1": 1})
        self.bind(self.layout, state.choose, options=self._options, value=lambda: state.scene.component)
        if contrasts := {name: name for name in state.result.summed_components if AGAINST in name}:
            menu = kit.field(mui.Select, "", 150, options={"Other contrasts": ""} | contrasts)
            self.bind(menu, lambda name: name and state.choose(name), value=lambda: "")
            self.layout = kit.filler(kit.toolbar(self.layout, menu), 460)

    def _options(self) -> dict[str, Any]:
        scene = self.state.scene
        summed = [
            name for name in (*list(scene.result.summed_components)[:1], scene.component) if isinstance(name, str)
        ]
        later = {str(k): k for k in range(2, max(self.state.n_components, scene.result.n_components) + 1)}
        return {component_name(name): name for name in summed} | {"Component 1": 1} | later


class LayerChoice(Part[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        t_map = {"t map": "t"} if state.has_outcome else {}
        layers = kit.choice({name.capitalize(): name for name in LAYERS if name != "t"} | t_map)
        self.bind(layers, lambda name: state.param.update(layer=name), value=lambda: state.layer)
        self.layout = kit.toolbar(layers, self.bind(kit.filler(Text(kind="line"), 200), text=self._hint))

    def _hint(self) -> str:
        if self.state.layer == self.state.scene.layer:
            return LAYERS[self.state.layer]
        if self.state.layer == "t":
            return f"Showing weights. {self.state.scanner.status(self.state.result) or NO_T}"
        return "Showing weights: run the Evidence page for these settings first."


def peak_button(state: State) -> Any:
    return kit.button("Jump to peak", lambda: state.param.update(positions={}), icon=icons.TARGET, size="small")


class BrainCard(Part[State]):
    def __init__(self, state: State, height: int = HEIGHT) -> None:
        super().__init__(state)
        link = kit.switch("Link crosshairs")
        self.bind(
            link,
            lambda value: state.param.update(linked=value),
            value=lambda: state.linked,
            visible=lambda: len(state.images) > 1,
        )
        peak = peak_button(state)
        in_mni = all(each.space.in_mni for each in state.scene.backdrop.anatomies.values())
        hint = kit.filler(Text("Coordinates are in MNI space." if in_mni else "", "line"))
        films = self.add(Films.live(state, height))
        self.layout = kit.card(kit.toolbar(self.add(Picker(state)), hint, link, peak), films, basis=560, grow=2)
