"""From a gesture to painted pixels, timed inside Chromium, served and in JupyterLab."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import numpy as np
import psutil

import smsma_viz as sv
from benchmarks.measure import Row, ten_components
from smsma_viz.study import cache
from tests import browser

# A view counts as painted at the animation frame after the one that follows its change.
WATCH = """() => {
    const log = window.paints = {started: 0, maps: [], manhattan: [], table: []}
    const note = name => requestAnimationFrame(() => requestAnimationFrame(() => log[name].push(performance.now())))
    for (const model of Bokeh.documents.flatMap(doc => [...doc.all_models])) {
        const source = part => model.renderers.find(each => each.data_source.name === part).data_source
        if (model.name === "brain") source("raster").properties.data.change.connect(() => note("maps"))
        if (model.name === "weights") source("boxes").properties.data.change.connect(() => note("maps"))
        if (model.name === "manhattan") source("points").properties.data.change.connect(() => note("manhattan"))
        if (model.css_classes?.includes("components")) model.data.properties.content.change.connect(() => note("table"))
    }
    window.onpointerdown = () => Object.assign(log, {started: performance.now(), maps: [], manhattan: [], table: []})
}"""
VIEWS = ("maps", "manhattan", "table")
SCANNED = "Below: the scan"
FREED_SECONDS = 50  # Bokeh ends a closed tab's session within 32 s, and its memory is handed back 10 s later.
MOVES = [
    ("μ YZ", 0.31),
    ("λ mri", 0.3),
    ("λ snps", 0.66),
    ("μ YZ", 0.67),
    ("λ pet", 0.55),
    ("μ XZ", 0.15),
    ("μ YZ", 0.44),
]


def timed(page, act, views=VIEWS) -> tuple[float, float]:
    """Seconds to the first paint of those of these views that change, and to the last."""
    act()
    page.wait_for_function("views => views.some(name => paints[name].length)", arg=list(views), polling=500)
    page.wait_for_timeout(500)
    rest(page)
    log = page.evaluate("paints")
    return tuple((max(log[name][end] for name in views if log[name]) - log["started"]) / 1000 for end in (0, -1))


def rest(page) -> None:
    page.get_by_text("Held out: 10-fold").first.wait_for()


def sliding(page, moves: list[tuple[str, float]] = MOVES) -> tuple[float, float]:
    """No move may leave its slider where it is."""
    times = [timed(page, lambda move=move: browser.slide(page, *move)) for move in moves]
    first, last = zip(*times, strict=True)
    return median(first), median(last)


def dragging(page) -> float:
    """Seconds between repaints."""
    rail = browser.slider(page, "μ YZ").bounding_box()
    level = rail["y"] + rail["height"] / 2
    page.mouse.move(rail["x"] + 0.1 * rail["width"], level)
    page.mouse.down()
    for step in range(70):
        page.mouse.move(rail["x"] + (0.1 + step / 100) * rail["width"], level)
        page.wait_for_timeout(35)
    log = page.evaluate("({...paints, now: performance.now()})")
    page.mouse.up()
    page.wait_for_timeout(500)
    rest(page)
    return (log["now"] - log["started"]) / 1000 / max(len(log["table"]), 1)


def looking(page) -> dict[str, float]:
    def typical(acts) -> float:
        return median(timed(page, act, ["maps"])[0] for act in acts)

    places = [browser.place_in(page, "brain", x, 90) for x in (60, 250, 120, 420, 90)]
    found = {
        "crosshair": typical(lambda at=at: page.mouse.click(*at) for at in places),
        "component": typical(page.locator(".components tbody tr").nth(row).click for row in range(5)),
    }
    page.get_by_role("tab", name="Brain").click()
    page.locator(".regions td").first.wait_for()
    page.evaluate(WATCH)
    times = []
    for share in (0.4, 0.15, 0.6, 0.3, 0.5):
        browser.slide(page, "Hide below", share)
        page.wait_for_timeout(1000)
        times.append(page.evaluate("paints.maps[0] - paints.started") / 1000)
    page.get_by_role("tab", name="Overview").click()
    return found | {"threshold": median(times)}


def interaction(page, where: str, plain: float) -> Iterator[Row]:
    rest(page)
    page.evaluate(WATCH)
    first, last = sliding(page)
    yield Row(f"{where}: slider to painted", first, plain, target=1 / 20)
    yield Row(f"{where}: slider to every component painted", last, 0.35, "0.35 s", 1)
    yield Row(f"{where}: between repaints in a drag", dragging(page), 0.2, "0.2 s", 1)
    for what, seconds in looking(page).items():
        yield Row(f"{where}: {what} to painted", seconds, plain, target=1 / 50)


def server() -> psutil.Process:
    return next(child for child in psutil.Process().children() if "serve" in child.cmdline())


def more_tabs(page, address: str, plain: float) -> Iterator[Row]:
    """Four, each with a fit of its own."""
    process, tabs, costs = server(), [], []
    one = process.memory_info().rss / 1e6
    for move in MOVES[:4]:
        started = np.array([perf_counter(), sum(process.cpu_times()[:2])])
        tabs.append(tab := page.context.new_page())
        tab.goto(address)
        rest(tab)
        costs.append([perf_counter(), sum(process.cpu_times()[:2])] - started)
        tab.evaluate(WATCH)
        timed(tab, partial(browser.slide, tab, *move))
    clock, cpu = np.median(costs, axis=0).tolist()
    yield Row("Another tab, to its ROC painted", clock, plain)
    yield Row("The server's CPU time for it", cpu, plain)
    yield Row("Server memory with five tabs", process.memory_info().rss / 1e6, one, "one tab", unit="MB")
    for tab in tabs:
        tab.close()
    sleep(FREED_SECONDS)
    yield Row(f"{FREED_SECONDS} s after four have closed", process.memory_info().rss / 1e6, one, "one tab", unit="MB")


@contextmanager
def starting(chromium, study: Path, **environment: str):
    """A new server's page, with the seconds until it showed progress, and until its first picture."""
    started = perf_counter()
    with browser.launched(study, env=os.environ | environment) as address, browser.opened(chromium, address) as page:
        page.get_by_role("progressbar").wait_for()
        is_up = perf_counter() - started
        page.locator(".components td").first.wait_for()
        yield page, address, is_up, perf_counter() - started


def a_thousand_moves(study: Path) -> Row:
    """On the dashboard's views without a browser, which would take too long."""
    dashboard, sizes = sv.explore(sv.Study.from_toml(study), n_components=2), []
    dashboard.__panel__().get_root()
    for move in range(1100):
        dashboard.state.update(mu_yz=move / 1200)
        if move in (99, 1099):
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    dashboard.state.jobs.cancel("roc")
    return Row("Memory after 1,000 more slider moves", sizes[1], sizes[0], "after 100", unit="MB")


def rows(folder: Path, plain: float) -> Iterator[Row]:
    study = ten_components(folder)
    cache.clear()
    with browser.chromium() as chromium:
        with starting(chromium, study, NUMBA_CACHE_DIR=str(folder / "fresh-numba")) as (_, _, is_up, seconds):
            yield Row("Command to the page with progress", is_up, plain)
            yield Row("Files to the first picture, first run: compiles", seconds, plain)
        cache.clear()
        with starting(chromium, study) as (page, _, _, seconds):
            yield Row("Files to the first picture, empty cache", seconds, plain, target=4)
            page.evaluate(WATCH)
            yield Row(
                "Slider to every component painted, during the scan", sliding(page, MOVES[:1])[1], 0.35, "0.35 s", 1
            )
            page.get_by_text(SCANNED).first.wait_for()
        with starting(chromium, study) as (page, address, _, seconds):
            yield Row("Files to the first picture, warm cache", seconds, 3, "3 s", 1)
            page.get_by_text(SCANNED).first.wait_for()
            yield from interaction(page, "Served", plain)
            yield from more_tabs(page, address, plain)
        cell = f"import smsma_viz as sv\nsv.explore(sv.Study.from_toml({str(study)!r}))"
        with browser.jupyter_lab(folder, [cell]) as address, browser.opened(chromium, address, (1700, 1400)) as page:
            browser.run_all_cells(page)
            yield from interaction(page, "JupyterLab", plain)
    yield a_thousand_moves(study)
