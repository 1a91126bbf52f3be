"""Who may see a served page."""

import hmac
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import panel as pn
from bokeh.server.auth_provider import AuthProvider
from tornado.web import HTTPError
from tornado.websocket import WebSocketHandler

from smsma_viz.ui.waiting import NEEDS_TOKEN

NEEDS_LOGIN = "This dashboard answers only on its own machine. To serve it to a network, set up a login first."
NOT_LOGGED_IN = "Log in to see this dashboard."


def is_loopback(address: str | None) -> bool:
    try:
        parsed = ip_address(address or "")
    except ValueError:
        return False
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def is_local(request: Any) -> bool:
    """Whether a request comes from this machine and names it, which a rebound DNS name or a proxy does not."""
    try:
        host = urlsplit(f"//{request.host}").hostname
    except ValueError:
        return False
    return is_loopback(request.remote_ip) and (host == "localhost" or is_loopback(host))


def refusal() -> str | None:
    """Why the page that is being built must stay empty, if it must. A notebook has its own login."""
    context = pn.state.curdoc and pn.state.curdoc.session_context
    if context is None or context.server_context is None:  # Jupyter's preview has a session, but no server of ours.
        return None
    if pn.config.basic_auth or pn.config.oauth_provider:
        return NOT_LOGGED_IN if pn.state.user in (None, "guest") else None
    return None if context.request is not None and is_local(context.request) else NEEDS_LOGIN


class TokenAuth(AuthProvider):
    """The page needs the token in its address. Its websocket needs a signed session, which only the page holds."""

    def __init__(self, token: str) -> None:
        self._token = token
        super().__init__()

    @property
    def login_url(self) -> str:
        return "/"

    @property
    def get_user(self) -> Any:
        return self._admit

    def _admit(self, handler: Any) -> str:
        given = handler.get_query_argument("token", "")
        has_proof = isinstance(handler, WebSocketHandler) or hmac.compare_digest(given.encode(), self._token.encode())
        if not (has_proof and is_local(handler.request)):
            raise HTTPError(403, reason=NEEDS_TOKEN)
        handler.set_header("Cache-Control", "no-store")  # Back must not bring up a session that has ended.
        return "owner"
