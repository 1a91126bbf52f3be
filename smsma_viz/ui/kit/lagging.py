"""A value that is too slow to keep up with a drag."""

from collections.abc import Callable
from typing import Generic, TypeVar

from smsma_viz.core.progress import Progress
from smsma_viz.ui.kit.part import Part

QUIET_SECONDS = 0.15

Value = TypeVar("Value")


class Lagging(Generic[Value]):
    """It is worked out by a job once its inputs rest, and knows which inputs it came from."""

    def __init__(self, part: Part, inputs: Callable[[], tuple], compute: Callable[..., Value]) -> None:
        self._inputs = inputs
        self._latest: tuple[tuple, Value | None] = (), None

        def start(*given: object) -> None:
            def work(progress: Progress) -> None:
                value = compute(*given)
                progress("Done", 1, 1)  # A later job may have taken this one's place.
                self._latest = given, value

            part.state.jobs.start(f"lagging {id(self)}", work, QUIET_SECONDS)

        part.follow(inputs, start)

    @property
    def value(self) -> Value | None:
        return self._latest[1]

    def is_behind(self) -> bool:
        return self._latest[0] != self._inputs()
