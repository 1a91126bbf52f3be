"""A real Chromium for tests and screenshots."""

import asyncio
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from tempfile import mkdtemp
from threading import Thread
from time import monotonic, sleep
from urllib.parse import urlsplit

from playwright.sync_api import Error, expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = int(os.environ.get("PATIENCE", 60_000))  # milliseconds; a first run compiles the solver
THUMB = 13  # pixels
LOCAL = r"(http|ws)://(127\.0\.0\.1|localhost)[:/]|data:|blob:"
FIGURES = "(window.Bokeh?.documents ?? []).flatMap(doc => [...doc.all_models]).filter(each => each.name === figure)"
VIEWS = f"{FIGURES}.map(plot => Bokeh.index.find_one(plot)).filter(view => view?.el.checkVisibility())"
DRAWN = f"""([figure, part, column]) => {VIEWS}.map(({{model: plot}}) => {{
    const {{data}} = plot.renderers.find(each => each.data_source.name === part).data_source
    const values = [...data[column]].filter((_, row) => data.text?.[row] !== null)
    return part === "raster" ? values.map(image => image.reduce((sum, pixel) => (sum * 31 + pixel) % 1e9, 0)) : values
}})"""
PLACE = f"""([figure, number, x, y]) => {{
    const view = {VIEWS}[number]
    if (!view?.has_finished()) return null
    view.el.scrollIntoView({{block: "nearest"}})
    const box = view.el.getBoundingClientRect()
    return [box.x + view.frame.x_scale.compute(x), box.y + view.frame.y_scale.compute(y)]
}}"""

expect.set_options(timeout=PATIENCE)


def chromium_path():
    """A system Chromium, or None for the one that Playwright installs."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@cache
def has_chromium():
    """Without a system Chromium, Playwright is asked to fetch its own, once."""
    if chromium_path():
        return True
    with suppress(subprocess.TimeoutExpired):
        install = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
        subprocess.run(install, capture_output=True, timeout=120)
    with suppress(Error), chromium():
        return True
    return False


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def running(command, pattern, **options):
    """Start a server, and yield the first match of `pattern` in what it prints."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    try:
        printed = []
        for line in process.stdout:
            printed.append(line)
            if found := re.search(pattern, line):
                break
        else:
            raise AssertionError("".join(printed))
        # Drained, so that the server never blocks on its log, and a failing test shows it.
        Thread(target=lambda: sys.stderr.writelines(process.stdout), daemon=True).start()
        yield found.group()
    finally:
        process.terminate()
        process.wait(30)


def launched(*arguments, **options):
    """`smsma-viz serve`, as its address, which at first shows only progress."""
    command = [sys.executable, "-m", "smsma_viz", "serve", *map(str, arguments), "--no-browser", "--port", "0"]
    return running(command, r"http://\S+", **options)


@contextmanager
def served(*arguments):
    """`launched`, once the dashboard answers."""
    with launched(*arguments) as address:
        parts, deadline, status = urlsplit(address), monotonic() + 2 * PATIENCE / 1000, None
        while status != 204:
            assert monotonic() < deadline, "the server never got there"
            sleep(0.1)
            with suppress(OSError), closing(HTTPConnection(parts.netloc)) as connection:
                connection.request("GET", f"/progress?{parts.query}")
                status = connection.getresponse().status
        yield address


@contextmanager
def hosted(make):
    """The address of the page that `make` builds, served from a thread, which spares a new process its imports."""
    from panel.io.server import get_server
    from tornado.ioloop import IOLoop

    started = Future()

    async def serve():
        loop, stopped = IOLoop.current(), asyncio.Event()
        server = get_server(lambda: make(), port=0, address="127.0.0.1", loop=loop)
        server.start()
        started.set_result((server.port, lambda: loop.add_callback(stopped.set)))
        await stopped.wait()
        server.stop()

    thread = Thread(target=lambda: asyncio.run(serve()), daemon=True)
    thread.start()
    port, stop = started.result(PATIENCE / 1000)
    try:
        yield f"http://localhost:{port}/"
    finally:
        stop()
        thread.join(PATIENCE / 1000)


def dashboard(source):
    """`hosted`, with the pages that `smsma-viz serve` makes of this source."""
    from smsma_viz.core.progress import silent
    from smsma_viz.ui.opening import open_source
    from smsma_viz.ui.served import Tabs

    return hosted(Tabs(*open_source(source, None, silent)).page)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def jupyter_lab(folder, cells):
    """JupyterLab with a notebook of these cells, as the notebook's address."""
    code = [
        {"cell_type": "code", "source": cell, "metadata": {}, "outputs": [], "execution_count": None} for cell in cells
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    (folder / "trial.ipynb").write_text(
        json.dumps({"cells": code, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4})
    )
    port, token = free_port(), secrets.token_hex(8)
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
        *(f"--IdentityProvider.token={token}", "--expose-app-in-browser", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    private = {f"JUPYTER_{what}_DIR": str(folder / f".{what}") for what in ("CONFIG", "RUNTIME", "DATA")}
    with running(command, "is running at", cwd=folder, env=os.environ | private):
        yield f"http://127.0.0.1:{port}/lab/tree/trial.ipynb?token={token}"


def run_all_cells(page):
    page.locator(".jp-Notebook .jp-Cell").first.wait_for()
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'")
    page.evaluate("""async () => {
        await jupyterapp.commands.execute("application:toggle-left-area")
        await jupyterapp.commands.execute("notebook:run-all-cells")
    }""")


@contextmanager
def opened(browser, address, size=(1500, 950)):
    """A page that must raise no script error and ask nothing of another host."""
    context = browser.new_context(viewport={"width": size[0], "height": size[1]})
    page, faults = context.new_page(), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(re.sub(r"\?v=\w+", "", error.stack)[:1500]))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: re.match(LOCAL, sent.url) or faults.append(sent.url))
    try:
        page.goto(address)
        yield page
        assert not faults, faults
    except Exception:
        print(portrait(page), *faults, sep="\n")
        raise
    finally:
        context.close()


def portrait(page):
    page.screenshot(path=(picture := Path(mkdtemp(prefix="smsma-viz-")) / "failure.png"))
    return f"The page as it failed: {picture}"


def go(page, name):
    page.get_by_role("tab", name=name).click()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()


def enter(page, label, text):
    (field := page.get_by_label(label).locator("visible=true").first).fill(text)
    field.press("Enter")


def shown(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()


def rested(page):
    shown(page, "Held out: 10-fold")


def cells(page, name):
    return page.locator(f".{name} td").all_inner_texts()


def labels(page, figure):
    return [text for each in drawn(page, figure, "labels", "text") for text in each]


def changes(page, look, act):
    before = look()
    act()
    until(page, lambda: look() != before)


def drawn(page, figure, part, column):
    """One column of a source, from every figure of that name on show. An image comes as a checksum."""
    return page.evaluate(DRAWN, [figure, part, column])


def until(page, condition):
    """Wait for `condition()` to be true, and return it."""
    deadline = monotonic() + PATIENCE / 1000
    while not (value := condition()):
        assert monotonic() < deadline, "the page never got there"
        page.wait_for_timeout(100)
    return value


def slider(page, label):
    return page.get_by_role("slider", name=label).first


def slide(page, label, share):
    """Click a slider's rail at a share of its length."""
    box = (rail := slider(page, label)).bounding_box()
    rail.click(position={"x": THUMB / 2 + share * (box["width"] - THUMB), "y": box["height"] / 2})


def drag(page, label, first, last):
    """Press a slider at one share of its length, and release it at another."""
    box = slider(page, label).bounding_box()
    x, y = [box["x"] + THUMB / 2 + share * (box["width"] - THUMB) for share in (first, last)], box["y"] + 10
    page.mouse.move(x[0], y)
    page.mouse.down()
    page.mouse.move(x[1], y, steps=25)
    page.mouse.up()


def slider_value(page, label):
    return float(slider(page, label).input_value())


def place_in(page, figure, x, y, number=0):
    """Where a point of a figure's data lies on the page, once the figure is drawn and scrolled into sight."""
    return until(page, lambda: page.evaluate(PLACE, [figure, number, x, y]))
