"""One pass over a block, on threads or on the workers of an active Dask client."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from smsma_viz.core.progress import Progress
from smsma_viz.core.workers import Workers

Answer = TypeVar("Answer")

THREADS_FROM = 10**10  # products; less is done before threads would pay


def each_part(
    task: Callable[..., Answer], parts: Sequence[Any], shared: object, products: int, step: str, progress: Progress
) -> list[Answer]:
    """``task(part, shared)`` for each part, in order. `products` says how much work they are in all."""
    answers: list[Answer] = []

    def after_a_check(part: Any, shared: object) -> Answer:
        # Asked on the worker's thread, so that `progress` can hold the scan back as well as cancel it.
        progress(step, len(answers), len(parts))
        return task(part, shared)

    workers = Workers(most_threads=1) if products < THREADS_FROM else Workers()
    for answer in workers.map(task if workers.are_remote else after_a_check, parts, shared):
        answers.append(answer)
        progress(step, len(answers), len(parts))
    return answers
