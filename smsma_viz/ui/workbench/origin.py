"""How a card owns up to showing work on other settings than the present ones."""

from typing import Any

from smsma_viz.ui import kit
from smsma_viz.ui.kit import JobBar, Part, Text
from smsma_viz.ui.workbench.state import State

OTHER_SETTINGS = "{} for other settings than the present ones."
OTHER_TEST_SET = "{} with other people set aside than now."


class Origin(Part[State]):
    """The progress of the work of this name. Once it is out of date, `views` fade under a way back to its settings.

    `made` opens the sentence that says so, as in "The tests were run".
    """

    def __init__(self, state: State, name: str, made: str, *views: Any) -> None:
        super().__init__(state)

        def why() -> str:
            return (OTHER_SETTINGS if state.can_return_to(name) else OTHER_TEST_SET).format(made)

        back = kit.button("Go back to them", lambda: state.return_to(name), size="small")
        self.bind(back, visible=lambda: state.can_return_to(name))
        note = kit.toolbar(self.bind(Text(sizing_mode=None), text=why), back)
        for view in views:
            self.fade(view, lambda: state.is_outdated(name))
        bar = self.add(JobBar(state, name))
        self.layout = kit.stack(bar, self.bind(note, visible=lambda: state.is_outdated(name)), gap=4)
