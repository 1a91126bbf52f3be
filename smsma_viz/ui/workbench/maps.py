"""The brain maps with their crosshairs, and the choice of what they show."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, cast

import numpy as np
import panel_material_ui as mui

from smsma_viz.targets.target import AGAINST
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Canvas, Part, Text, icons
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import palette
from smsma_viz.views.anatomy import SliceAnatomy
from smsma_viz.views.brain import BrainMap, Look, Position
from smsma_viz.views.chart import coordinates
from smsma_viz.views.components import component_name
from smsma_viz.views.scene import NO_T
from smsma_viz.views.slices import Picture, VolumeMap, picture

HEIGHT, NARROW_FILM, WIDE_FILM = 250, 200, 700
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
    """A picture of each brain block that `maps` has. Without `crosshairs` of their own, they have the state's.

    If `spacious`, a block that is not sliced has a row to itself.
    """

    def __init__(
        self,
        state: State,
        maps: Callable[[], dict[str, BrainMap]],
        height: int | str = HEIGHT,
        crosshairs: Crosshairs | None = None,
        is_swapped: Callable[[], bool] = bool,
        spacious: bool = False,
    ) -> None:
        super().__init__(state)
        self._is_swapped = is_swapped
        self._maps, self._height, self._crosshairs = maps, height, state if crosshairs is None else crosshairs
        self._narrow = len(state.images) > 1 and not spacious
        films = (self._film(block) if block in sliced(state) else self._still(block) for block in state.images)
        self.layout = kit.row(*films, gap=8)

    def _still(self, block: str) -> Any:
        maps, canvas, title = self._maps, Canvas(self._height, "brain", True), Text(block, "film")
        frame = kit.stack(title, canvas, gap=0)

        def show(brain_map: BrainMap, look: Look, is_swapped: bool) -> None:
            canvas.stretch(TALLER_APART if look.apart else 1)
            canvas.show(brain_map.chart(replace(look, swapped=is_swapped), narrow=self._narrow))
            _dress(frame, title, canvas, look, FRAME | kit.share(NARROW_FILM if self._narrow else WIDE_FILM))

        self.follow(lambda: (maps()[block], self.state.look, self._is_swapped()) if block in maps() else None, show)
        return self.bind(frame, visible=lambda: block in maps())

    @classmethod
    def live(cls, state: State, height: int | str, spacious: bool = False) -> "Films":
        """Of the fit on show."""
        return cls(
            state, lambda: state.scene.maps, height, None, lambda: state.orientation.follow(state.scene), spacious
        )

    def _film(self, block: str) -> Any:
        state, maps, crosshairs, canvas = self.state, self._maps, self._crosshairs, Canvas(self._height, "brain", True)
        title, anatomy = Text(block, "film"), cast(SliceAnatomy, state.scene.backdrop.anatomies[block])
        shown: Picture | None = None

        def show(brain_map: VolumeMap, position: Position, look: Look, is_swapped: bool) -> None:
            nonlocal shown
            shown = picture(brain_map, position, replace(look, swapped=is_swapped))
            canvas.stretch((TALLER_APART if look.apart else 1) * (TALLER_MOSAIC if look.style == "mosaic" else 1))
            canvas.show(shown.chart)
            _dress(frame, title, canvas, look, FRAME)
            place = [f"{coordinates(position)} mm", anatomy.place_name(position)]
            title.text = block if brain_map.is_empty else " · ".join(filter(None, [block, *place]))

        def inputs() -> tuple[BrainMap, Position, Look, bool] | None:
            if block not in maps():
                return None
            return maps()[block], crosshairs.crosshair(block, maps()), state.look, self._is_swapped()

        def go_to(voxel: np.ndarray) -> None:
            crosshairs.move_crosshair(block, anatomy.position(np.clip(voxel, 0, anatomy.shape - 1)))

        def step(voxels: Any) -> None:
            go_to(anatomy.voxel(crosshairs.crosshair(block, maps())) + voxels)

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


def sliced(state: State) -> list[str]:
    """The blocks that have a crosshair."""
    return [block for block, anatomy in state.scene.backdrop.anatomies.items() if anatomy.is_sliced]


def _dress(frame: Any, title: Text, canvas: Canvas, look: Look, styles: dict[str, str]) -> None:
    canvas.back(background := palette.BACKGROUNDS[look.background])
    frame.styles, title.kind = styles | {"background": background}, "film" if look.is_dark else "title"


class Picker(Part[State]):
    """Which component the views show."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.layout = kit.choice({"1": 1})
        self.bind(self.layout, state.choose, options=self._options, value=lambda: state.scene.component)
        if contrasts := {name: name for name in state.result.summed_components if AGAINST in name}:
            menu = kit.field(mui.Select, "", 150, options={"Other contrasts": ""} | contrasts)
            self.bind(menu, lambda name: state.choose(name) if name else None, value=lambda: "")
            self.layout = kit.filler(kit.toolbar(self.layout, menu), 560)

    def _options(self) -> dict[str, Any]:
        scene = self.state.scene
        summed = [
            name for name in (*list(scene.result.summed_components)[:1], scene.component) if isinstance(name, str)
        ]
        if AGAINST in str(scene.component):  # The menu leads back to the first.
            summed = summed[-1:]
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
    button = kit.button("Jump to peak", lambda: state.param.update(positions={}), icon=icons.TARGET, size="small")
    return button if sliced(state) else None


class BrainCard(Part[State]):
    def __init__(self, state: State, height: int = HEIGHT) -> None:
        super().__init__(state)
        link = kit.switch("Link crosshairs")
        self.bind(
            link,
            lambda value: state.param.update(linked=value),
            value=lambda: state.linked,
            visible=lambda: len(sliced(state)) > 1,
        )
        peak = peak_button(state)
        in_mni = sliced(state) and all(state.result.space(block).in_mni for block in sliced(state))
        hint = kit.filler(Text("Coordinates are in MNI space." if in_mni else "", "line"))
        films = self.add(Films.live(state, height, spacious=True))
        self.layout = kit.card(kit.toolbar(self.add(Picker(state)), hint, link, peak), films, basis=560, grow=2)
