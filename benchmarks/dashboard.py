"""From a gesture to painted pixels, timed inside Chromium, served and in JupyterLab."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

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
        if (model.name === "manhattan") source("points").properties.data.change.connect(() => note("manhattan"))
        if (model.css_classes?.includes("components")) model.data.properties.content.change.connect(() => note("table"))
    }
    window.onpointerdown = () => Object.assign(log, {started: performance.now(), maps: [], manhattan: [], table: []})
}"""
VIEWS = ("maps", "manhattan", "table")


def timed(page, act, views=VIEWS) -> tuple[float, float]:
    """Seconds to the first paint of all these views, and to the last."""
    act()
    page.wait_for_function("views => views.every(name => paints[name].length)", arg=list(views), polling=200)
    page.wait_for_timeout(500)
    rest(page)
    log = page.evaluate("paints")
    return tuple((max(log[name][end] for name in views) - log["started"]) / 1000 for end in (0, -1))


def rest(page) -> None:
    page.get_by_text("Held out: 10-fold").first.wait_for()


def sliding(page) -> tuple[float, float]:
    moves = [
        ("μ YZ", 0.31),
        ("λ mri", 0.42),
        ("μ YZ", 0.67),
        ("λ pet", 0.18),
        ("μ XZ", 0.15),
        ("λ snps", 0.66),
        ("μ YZ", 0.44),
    ]
    first, last = zip(*(timed(page, lambda move=move: browser.slide(page, *move)) for move in moves), strict=True)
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
    yield Row(f"{where}: slider to the last component painted", last, plain)
    yield Row(f"{where}: between repaints in a drag", dragging(page), 0.2, "0.2 s", 1)
    for what, seconds in looking(page).items():
        yield Row(f"{where}: {what} to painted", seconds, plain, target=1 / 50)


def server_memory() -> float:
    return max(child.memory_info().rss for child in psutil.Process().children() if "serve" in child.cmdline()) / 1e6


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
        for state, target in (("empty", 4), ("warm", 1)):
            started = perf_counter()
            with browser.served(study) as address, browser.opened(chromium, address) as page:
                page.locator(".components td").first.wait_for()
                yield Row(f"Files to the first picture, {state} cache", perf_counter() - started, plain, target=target)
                if state == "warm":
                    yield from interaction(page, "Served", plain)
                    one = server_memory()
                    for _ in range(4):
                        (tab := page.context.new_page()).goto(address)
                        rest(tab)
                    yield Row("Server memory with five tabs", server_memory(), one, "one tab", unit="MB")
        cell = f"import smsma_viz as sv\nsv.explore(sv.Study.from_toml({str(study)!r}))"
        with browser.jupyter_lab(folder, [cell]) as address, browser.opened(chromium, address, (1700, 1400)) as page:
            browser.run_all_cells(page)
            yield from interaction(page, "JupyterLab", plain)
    yield a_thousand_moves(study)
