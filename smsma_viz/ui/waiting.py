"""The page that shows progress until the dashboard can answer. It needs no library, so it is up at once."""

import hmac
import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

from smsma_viz.core.progress import Progress

NEEDS_TOKEN = "Open the whole address that smsma-viz printed, with its token"
PROGRESS = "/progress"
"""Gives the latest step. Once the dashboard has the port, it gives nothing."""
STOP_SECONDS = 0.02
PAGE = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>smsma_viz</title><link rel="icon" href="data:,">
<style>
  body {{ margin: 0; font: 14px Roboto, Helvetica, Arial, sans-serif; color: #1d2730; background: #f4f6f8; }}
  header {{ padding: 0 18px; font-size: 15px; font-weight: 600; line-height: 44px; color: #fff; background: #1f5f8b; }}
  main {{ width: min(440px, 90vw); margin: 30vh auto 0; }}
  h1 {{ font-size: 19px; font-weight: 500; }}
  progress {{ width: 100%; accent-color: #1f5f8b; }}
</style>
<header>smsma_viz</header>
<main><h1>Opening the dashboard</h1><progress aria-label="Progress"></progress><p role="status">Starting</p></main>
<script>
  const bar = document.querySelector("progress"), words = document.querySelector("p")
  const POLL_MS = 100, MOST_MISSES = 30
  async function ask(misses) {{
    const answer = await fetch("{PROGRESS}" + location.search).catch(() => null)
    if (answer?.status === {HTTPStatus.NO_CONTENT.value}) return location.reload()
    const latest = await answer?.json().catch(() => null)
    if (latest) {{
      const [step, done, total] = latest
      words.textContent = step
      total > 1 ? bar.value = done / total : bar.removeAttribute("value")
    }}
    bar.hidden = misses > MOST_MISSES
    if (bar.hidden) words.textContent = "smsma-viz does not answer. If it has stopped, its terminal says why."
    setTimeout(ask, POLL_MS, latest ? 0 : misses + 1)
  }}
  ask(0)
</script>"""


@contextmanager
def waiting_page(listener: socket.socket, token: str) -> Iterator[Progress]:
    """Answer on this socket with what the `Progress` was last told. Afterwards its port is free."""
    latest = ("Starting", 0, 0)

    def note(step: str, done: int, total: int) -> None:
        nonlocal latest
        latest = step, int(done), int(total)

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            asked = urlsplit(self.path)
            if not hmac.compare_digest(parse_qs(asked.query).get("token", [""])[0].encode(), token.encode()):
                self.send_error(HTTPStatus.FORBIDDEN, NEEDS_TOKEN)
                return
            kind, text = ("application/json", json.dumps(latest)) if asked.path == PROGRESS else ("text/html", PAGE)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object) -> None:
            """Nothing, as each address holds the token."""

    with ThreadingTCPServer(listener.getsockname(), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket, server.daemon_threads = listener, True
        Thread(target=server.serve_forever, args=(STOP_SECONDS,), daemon=True).start()
        try:
            yield note
        finally:
            server.shutdown()
