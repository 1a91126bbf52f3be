"""Serving the dashboard to its owner alone."""

import gc
import logging
import secrets
import socket
import warnings
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from time import sleep
from typing import TYPE_CHECKING, Any

from smsma_viz.core.errors import InputError
from smsma_viz.ui.waiting import PROGRESS, waiting_page

if TYPE_CHECKING:
    from smsma_viz.ui.served import Tabs

USUAL_PORT = 5006
LOOPBACK = "127.0.0.1"
BROWSER_SECONDS = 60  # for a browser to start and read the page that leads it here


def launch(
    source: Path | None, root: Path | None, port: int | None, open_browser: bool, announce: Callable[[str], None]
) -> None:
    """Print the address, show progress there while the study is read, and serve until interrupted."""
    token, listener = secrets.token_urlsafe(24), _listen(port)
    port = listener.getsockname()[1]
    address, usual = f"http://{LOOPBACK}:{port}/?token={token}", gc.get_threshold()
    with waiting_page(listener, token) as show:
        announce(
            f"The dashboard is at {address}\nOnly this address opens it, and only on this machine. Ctrl-C stops it."
        )
        if open_browser:
            Thread(target=open_privately, args=(address,), daemon=True).start()
        gc.set_threshold(100_000)  # Imports make a million objects and no garbage.
        from smsma_viz.ui.opening import open_source

        # Beside the reading and fitting, which mostly leave the interpreter free.
        (importing := Thread(target=import_module, args=("panel_material_ui",), daemon=True)).start()
        opened = open_source(source, root, show)
        show("Drawing the page", 0, 0)
        importing.join()
        from smsma_viz.ui.served import Tabs

        tabs = Tabs(*opened)
    server = make_server(tabs, port, token)
    gc.freeze()  # A full collection would stall a slider for 0.2 s.
    gc.set_threshold(*usual)
    server.run_until_shutdown()


def make_server(tabs: "Tabs", port: int, token: str) -> Any:
    from panel.io.server import get_server
    from tornado.web import RequestHandler

    from smsma_viz.ui.access import TokenAuth

    class Ready(RequestHandler):
        def get(self) -> None:
            self.set_header("Cache-Control", "no-store")
            self.set_status(HTTPStatus.NO_CONTENT)

    warnings.filterwarnings("ignore", "reference already known")  # Bokeh, harmlessly, on some clicks
    # Updates to a tab that has just closed.
    logging.getLogger("asyncio").addFilter(lambda record: "WebSocketClosedError" not in record.getMessage())
    options = {"auth_provider": TokenAuth(token), "sign_sessions": True, "secret_key": secrets.token_bytes(32)}
    options |= {"title": "smsma_viz", "extra_patterns": [(PROGRESS, Ready)]}
    origins = [f"{host}:{port}" for host in (LOOPBACK, "localhost")]
    try:
        return get_server(lambda: tabs.page(), port, LOOPBACK, origins, **options)
    except OSError as error:
        raise _refusal(port, error) from error


def _listen(port: int | None) -> socket.socket:
    """On the usual port or any other, unless one is asked for."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise _refusal(port, error) from error


def _refusal(port: int, error: OSError) -> InputError:
    if not port:
        return InputError(f"Cannot listen on this machine: {error.strerror}.")
    return InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.")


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
