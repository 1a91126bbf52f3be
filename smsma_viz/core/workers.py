"""Work shared out to threads, or to the workers of an active Dask client."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Answer = TypeVar("Answer")

MOST_THREADS = 8

# Weak, so that the workers drop a value when this process does.
_SENT: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def n_threads(most: int = MOST_THREADS) -> int:
    from joblib import cpu_count

    return max(1, min(cpu_count(), most, MOST_THREADS))


class Workers:
    """The active Dask client's workers or, without one, up to `most_threads` threads."""

    def __init__(self, most_threads: int = MOST_THREADS) -> None:
        try:  # Dask is optional and slow to import, and whoever made a client has imported it.
            self._client = sys.modules["distributed"].default_client()
        except (KeyError, ValueError):
            self._client = None
        self.are_remote = self._client is not None
        self.count = max(1, sum(self._client.nthreads().values())) if self.are_remote else n_threads(most_threads)

    def map(self, task: Callable[..., Answer], items: Iterable[Any], *shared: Any) -> Iterator[Answer]:
        """``task(item, *shared)`` for each item, in order. A shared value must not change: it is sent only once.

        One with a ``remake`` is not sent at all where a worker can call that for a copy, which the others then take.
        """
        from joblib import Parallel, delayed, parallel_config

        arguments = [self._sent(each) if self.are_remote and each is not None else each for each in shared]
        with parallel_config("dask", n_jobs=-1) if self.are_remote else parallel_config("threading", n_jobs=self.count):
            return Parallel(return_as="generator")(delayed(task)(item, *arguments) for item in items)

    def _sent(self, value: object) -> Any:
        future = _SENT.get(value)
        if future is None or future.client is not self._client or future.status != "finished":
            remake = getattr(value, "remake", None)
            future = self._client.submit(remake, pure=False) if remake else None
            if future is None or future.exception():
                (future,) = self._client.scatter([value], broadcast=True, hash=False)
            _SENT[value] = future
        return future
