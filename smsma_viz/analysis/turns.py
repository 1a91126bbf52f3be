"""Slow work that several tabs or threads may want at once, and that only the first should do."""

from collections.abc import Callable
from threading import Lock
from typing import Any

from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.progress import Progress

WAIT_SECONDS = 0.25


def shared_in_turn(workspace: Workspace, name: str, compute: Callable[[], Any], progress: Progress, step: str) -> Any:
    """`Workspace.shared`. Whoever has to wait reports `step` meanwhile, and so can be cancelled."""
    turn = workspace.shared(f"turn for {name}", Lock)
    while not turn.acquire(timeout=WAIT_SECONDS):
        progress(step, 0, 1)
    try:
        return workspace.shared(name, compute)
    finally:
        turn.release()
