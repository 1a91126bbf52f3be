"""Serving the dashboard to its owner alone."""

import gc
import logging
import secrets
import socket
import warnings
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from time import sleep
from typing import TYPE_CHECKING, Any

from smsma_viz.core.errors import InputError

if TYPE_CHECKING:
    from smsma_viz.analysis.result import Result

USUAL_PORT = 5006
LOOPBACK = "127.0.0.1"
BROWSER_SECONDS = 60  # for a browser to start and read the page that leads it here


def launch(
    source: Path | None, root: Path | None, port: int | None, open_browser: bool, announce: Callable[[str], None]
) -> None:
    """Read the study, print the address, and serve until interrupted."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # Imports make a million objects and no garbage.
    from smsma_viz.ui.opening import open_source

    first, root = open_source(source, root)
    token = secrets.token_urlsafe(24)
    server = make_server(first, root, port, token)
    gc.freeze()  # A full collection would stall a slider for 0.2 s.
    gc.set_threshold(*usual)
    address = f"http://{LOOPBACK}:{server.port}/?token={token}"
    announce(f"The dashboard is at {address}\nOnly this address opens it, and only on this machine. Ctrl-C stops it.")
    if open_browser:
        Thread(target=open_privately, args=(address,), daemon=True).start()
    server.run_until_shutdown()


def make_server(first: "Result | None", root: Path, port: int | None, token: str) -> Any:
    from panel.io.server import get_server

    from smsma_viz.ui.access import TokenAuth
    from smsma_viz.ui.served import Tabs

    warnings.filterwarnings("ignore", "reference already known")  # Bokeh, harmlessly, on some clicks
    # Updates to a tab that has just closed.
    logging.getLogger("asyncio").addFilter(lambda record: "WebSocketClosedError" not in record.getMessage())
    tabs = Tabs(first, root)
    options = {"auth_provider": TokenAuth(token), "sign_sessions": True, "secret_key": secrets.token_bytes(32)}
    port = port or _free_port(USUAL_PORT if port is None else 0)
    origins = [f"{host}:{port}" for host in (LOOPBACK, "localhost")]
    try:
        return get_server(lambda: tabs.page(), port, LOOPBACK, origins, title="smsma_viz", **options)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error


def _free_port(preferred: int) -> int:
    try:
        with socket.create_server((LOOPBACK, preferred)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        if not preferred:
            raise InputError(f"Cannot listen on this machine: {error.strerror}.") from error
        return _free_port(0)


def open_privately(address: str) -> None:
    """Through a file that only the owner can read: a browser's command line is visible to every user.

    It lies in plain sight in the home folder, as a snap's browser can read neither /tmp nor hidden folders.
    """
    # If that fails, the address is still printed.
    with suppress(OSError, RuntimeError), TemporaryDirectory(prefix="smsma-viz-opening-", dir=Path.home()) as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', encoding="utf-8")
        webbrowser.open(page.as_uri())
        sleep(BROWSER_SECONDS)
