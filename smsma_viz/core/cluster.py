"""The active Dask client, and what has been sent to its workers."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

# Weak, so that the workers drop a value when this process does.
_SENT: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def active_client() -> Any:
    """None if there is none. Dask is optional and slow to import, and whoever made a client has imported it."""
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def sent(client: Any, value: object) -> Any:
    """A future that a task takes in place of `value`, which must not change. Only the first call sends it."""
    future = _SENT.get(value)
    if future is None or future.client is not client or future.status != "finished":
        (future,) = client.scatter([value], broadcast=True, hash=False)
        _SENT[value] = future
    return future
