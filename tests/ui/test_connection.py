"""A served page that is reloaded, duplicated, left, cut off and misused, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser import dashboard, opened, rested, slider, slider_value, until

NOTE_SOCKETS = """
window.sockets = []
window.WebSocket = class extends WebSocket {
  constructor(...given) { sockets.push(super(...given)) }
}"""


@pytest.fixture(scope="module")
def address(small_toml):
    """Its pages are light, and these tests load many."""
    with dashboard(small_toml) as url:
        yield url


def move(page, mu):
    slider(page, "μ YZ").fill(str(mu))


def has_its_work(page):
    expect(page.get_by_text("Pinned: μ 0.3")).to_be_visible()
    return slider_value(page, "μ YZ") == 0.7


def test_work_survives_a_duplicate_two_reloads_and_back(browser, address):
    with opened(browser, address) as page:
        move(page, 0.3)
        page.get_by_role("tab", name="Compare").click()
        page.get_by_role("button", name="Pin this fit").click()
        page.get_by_text("Pinned: μ 0.3").wait_for()
        move(page, 0.7)
        page.get_by_text("Live: μ 0.7").wait_for()
        twin = page.context.new_page()
        twin.goto(address)
        assert slider_value(twin, "μ YZ") == 0.5  # A new tab shares nothing.
        twin.goto(page.url)
        assert has_its_work(twin)
        move(twin, 0.1)
        twin.get_by_text("Live: μ 0.1").wait_for()
        twin.close()
        page.reload(wait_until="domcontentloaded")
        page.reload()
        assert has_its_work(page)
        page.goto("about:blank")
        page.go_back()
        assert has_its_work(page)
        page.get_by_role("button", name="Undo").click()
        until(page, lambda: slider_value(page, "μ YZ") == 0.3)


def test_a_page_that_is_cut_off_says_so_and_comes_back(browser, address):
    with opened(browser, "about:blank") as page:
        page.add_init_script(NOTE_SOCKETS)
        page.goto(address)
        move(page, 0.3)
        expect(page.get_by_role("button", name="Undo")).to_be_enabled()
        rail = slider(page, "μ YZ").bounding_box()
        handle = slider(page, "μ YZ").element_handle()
        page.context.set_offline(True)
        page.evaluate("sockets.forEach(each => each.close())")
        expect(page.get_by_role("alert").first).to_contain_text("Disconnected from the server")
        page.mouse.click(rail["x"] + 0.9 * rail["width"], rail["y"] + 10)
        assert handle.input_value() == "0.3"
        with page.expect_navigation():
            page.context.set_offline(False)
        assert slider_value(page, "μ YZ") == 0.3
        expect(page.get_by_text("Disconnected")).to_have_count(0)


def test_a_drag_that_pauses_is_one_step_and_an_error_is_in_sight_until_the_next(browser, address):
    with opened(browser, address, (1366, 450)) as page:
        rested(page)
        rail = slider(page, "μ YZ").bounding_box()
        page.mouse.move(rail["x"] + rail["width"] / 2, y := rail["y"] + 10)
        page.mouse.down()
        for share in (0.7, 0.9):
            page.mouse.move(rail["x"] + share * rail["width"], y)
            until(page, lambda: slider_value(page, "μ XY") < 1.05 - share)  # noqa: B023
            rested(page)
        page.mouse.up()
        page.get_by_role("button", name="Undo").click()
        until(page, lambda: slider_value(page, "μ YZ") == 0.5)
        page.get_by_role("button", name="Advanced").click()
        (forced := page.get_by_label("Always keep").last).fill("absent")
        forced.press("Enter")
        error = page.get_by_role("alert").filter(has_text="absent")
        expect(error).to_be_in_viewport()
        page.get_by_role("button", name="Undo").click()
        expect(error).to_have_count(0)
