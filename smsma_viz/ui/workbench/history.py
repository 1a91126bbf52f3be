"""The settings that Undo goes back to."""

from collections import deque
from time import monotonic

from smsma_viz.model.settings import Settings

ONE_GESTURE = 0.8  # seconds; changes by one control this close together are undone as one
MOST_STEPS = 200


class History:
    def __init__(self) -> None:
        self.steps: deque[Settings] = deque(maxlen=MOST_STEPS)
        self._control, self._when = "", 0.0

    def record(self, before: Settings, control: str) -> None:
        if not control or control != self._control or monotonic() - self._when > ONE_GESTURE:
            self.steps.append(before)
        self._control, self._when = control, monotonic()

    def back(self) -> Settings:
        self._control = ""
        return self.steps.pop()
