"""Who gets in: real servers on loopback, and mock requests for other machines."""

import re
import socket
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener, url2pathname

import panel as pn
import psutil
import pytest
from bokeh.document import Document
from bokeh.util.token import generate_jwt_token, generate_session_id
from panel.io.state import set_curdoc
from websocket import WebSocketException, create_connection

import smsma_viz as sv
from smsma_viz.ui import access, launcher
from smsma_viz.ui.opening import READING
from smsma_viz.ui.served import app
from smsma_viz.ui.waiting import waiting_page
from tests.browser import free_port, opened, running

APP = Path(__file__).parents[2] / "apps" / "dashboard.py"


def fetch(url, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers)) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, ""


def pulled(port, path, token, host="127.0.0.1"):
    """The document that the server's websocket gives for a session token."""
    options = {"subprotocols": ["bokeh", token], "origin": f"http://127.0.0.1:{port}", "host": f"{host}:{port}"}
    try:
        socket = create_connection(f"ws://127.0.0.1:{port}{path}/ws", timeout=60, http_no_proxy=["*"], **options)
        if not all(socket.recv() for _ in range(3)):
            return ""
    except (WebSocketException, ConnectionError):
        return ""
    for part in ('{"msgid": "1", "msgtype": "PULL-DOC-REQ"}', "{}", "{}"):
        socket.send(part)
    document = [socket.recv() for _ in range(3)][-1]
    socket.close()
    return document


def session_token(page):
    return re.search(r'"token": ?"([^"]+)"', page).group(1)


def panel_serve(port, source, *options):
    command = [sys.executable, "-m", "panel", "serve", APP, "--address", "127.0.0.1", "--port", str(port)]
    origin = ["--allow-websocket-origin", f"127.0.0.1:{port}"]
    return running([*command, *origin, *options, "--args", source], "Starting Bokeh server with process id")


@pytest.mark.slow
def test_the_launcher_admits_only_its_token_on_loopback(address):
    port, bare = urlsplit(address).port, address.split("?")[0]
    connections = [each for child in psutil.Process().children() for each in child.net_connections()]
    assert {each.laddr.ip for each in connections if each.laddr.port == port} == {"127.0.0.1"}
    status, page = fetch(address)
    assert status == 200 and "80 subjects" in pulled(port, "", session_token(page))
    refused = [
        fetch(bare),
        fetch(address[:-1]),
        fetch(f"{bare}?token=%C3%A9"),
        fetch(address, Host=f"example.org:{port}"),
    ]
    assert [status for status, _ in refused] == [403] * 4
    assert not pulled(port, "", generate_jwt_token(generate_session_id(signed=False), signed=False))


def test_progress_is_shown_to_the_token_alone_until_the_dashboard_takes_the_port(browser):
    listener = socket.create_server(("127.0.0.1", 0))
    bare = f"http://127.0.0.1:{(port := listener.getsockname()[1])}/"
    with opened(browser, "about:blank") as page:
        with waiting_page(listener, "s3cret") as show:
            assert [fetch(bare + rest)[0] for rest in ("", "progress", "progress?token=%C3%A9")] == [403] * 3
            page.goto(f"{bare}?token=s3cret")
            show("<b>mri</b>: Reducing images", 1, 4)
            page.get_by_text("<b>mri</b>: Reducing images").wait_for()
            assert page.get_by_role("progressbar").get_attribute("value") == "0.25"
        socket.create_server(("127.0.0.1", port)).close()
        page.get_by_text("its terminal says why").wait_for()


def test_plain_panel_serve_answers_its_own_machine_only(browser, small_toml):
    with panel_serve(port := free_port(), small_toml):
        url = f"http://127.0.0.1:{port}/dashboard"
        with opened(browser, url) as page:
            page.get_by_text("Held out: 10-fold").wait_for()
        # The first answer does not wait for the study, which could outlast its token.
        assert READING in pulled(port, "/dashboard", session_token(fetch(url)[1]))
        _, page = fetch(url, Host=f"example.org:{port}")
        for token in (session_token(page), generate_jwt_token(generate_session_id())):
            document = pulled(port, "/dashboard", token, "example.org")
            assert "set up a login" in document and READING not in document


def test_a_login_opens_panel_serve(browser, small_toml, tmp_path):
    (users := tmp_path / "users.json").write_text('{"reader": "a long test phrase"}')
    login = ["--basic-auth", users, "--cookie-secret", "for this test only", "--basic-login-template"]
    pages = [APP.with_name("login.html"), "--logout-template", APP.with_name("logout.html")]
    with panel_serve(port := free_port(), small_toml, *login, *pages):
        assert READING not in pulled(port, "/dashboard", generate_jwt_token(generate_session_id()))
        with opened(browser, f"http://127.0.0.1:{port}/dashboard") as page:
            page.get_by_label("User name").fill("reader")
            page.get_by_label("Password").fill("a long test phrase")
            page.get_by_role("button", name="Log in").click()
            page.get_by_text("80 subjects").wait_for()
            page.goto(f"http://127.0.0.1:{port}/logout")
            page.get_by_role("link", name="Log in again").click()
            page.get_by_label("Password").wait_for()


@pytest.mark.parametrize(
    ("client", "host", "is_local"),
    [
        ("127.0.0.1", "localhost:5006", True),
        ("::1", "[::1]:5006", True),
        ("::ffff:127.0.0.1", "127.0.0.1", True),
        ("192.0.2.7", "localhost:5006", False),
        ("127.0.0.1", "example.org", False),
        ("127.0.0.1", "localhost.example.org", False),
        ("127.0.0.1", "[", False),
        (None, "localhost", False),
    ],
)
def test_what_counts_as_local(client, host, is_local):
    assert access.is_local(SimpleNamespace(remote_ip=client, host=host)) is is_local


def test_another_machine_is_shown_nothing(sample, sample_toml):
    request = SimpleNamespace(remote_ip="192.0.2.7", host="localhost:5006", cookies={}, headers={}, arguments={})
    document = Document()
    document._session_context = lambda: SimpleNamespace(request=request, server_context=object())
    with set_curdoc(document):
        pages = [app(str(sample_toml)), sv.explore(sample).__panel__(), sv.widgets.Table(sample).__panel__()]
    assert all(isinstance(page, pn.pane.Str) and page.object == access.NEEDS_LOGIN for page in pages)


def test_the_browser_is_led_by_a_private_page_that_a_snap_can_read(tmp_path, monkeypatch):
    seen = []

    def browse(url):
        page = Path(url2pathname(urlsplit(url).path))
        seen.append((url, page.relative_to(tmp_path).parts, page.parent.stat().st_mode, page.read_text()))

    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(launcher.webbrowser, "open", browse)
    monkeypatch.setattr(launcher, "BROWSER_SECONDS", 0)
    launcher.open_privately("http://127.0.0.1:1/?token=s3cret")
    [(url, parts, mode, text)] = seen
    assert "s3cret" in text and "s3cret" not in url and mode & 0o077 == 0
    assert not any(part.startswith(".") for part in parts) and not list(tmp_path.iterdir())
