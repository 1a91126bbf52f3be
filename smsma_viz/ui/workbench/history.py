"""The requests that Undo goes back to."""

from collections import deque

from smsma_viz.ui.workbench.request import Request

MOST_STEPS = 200


class History:
    def __init__(self) -> None:
        self.steps: deque[Request] = deque(maxlen=MOST_STEPS)
        self._gesture = ""

    def record(self, before: Request, gesture: str) -> None:
        """The moves of one gesture, such as a drag, are undone as one."""
        if not gesture or gesture != self._gesture:
            self.steps.append(before)
        self._gesture = gesture

    def back(self) -> Request:
        self._gesture = ""
        return self.steps.pop()
