"""Widgets in real JupyterLab, offline."""

import json
from pathlib import Path

import pytest

from tests.browser import FIGURES, drag, drawn, jupyter_lab, opened, run_all_cells, slide, slider, slider_value, until


def test_a_slider_repaints_every_view_that_shares_its_state(browser, tmp_path, stated_toml):
    cells = [
        f"import smsma_viz as sv\ncontrols = sv.widgets.Controls(sv.Study.from_toml({str(stated_toml)!r}))\ncontrols",
        "for name in ('Brain', 'Manhattan', 'Table', 'ROC'):\n    display(getattr(sv.widgets, name)(controls))",
        f"sv.explore(controls, {str(stated_toml.parent)!r})",
        "print('mu is', controls.result.settings.mu_yz)",
    ]
    with jupyter_lab(tmp_path, cells) as address, opened(browser, address, (1500, 3200)) as page:
        run_all_cells(page)
        page.get_by_text("mu is 0.5").wait_for()
        until(page, lambda: page.get_by_text("Held out: 10-fold").count() == 2)

        def views():
            parts = [("brain", "raster", "image"), ("manhattan", "points", "y"), ("roc", "lines", "y")]
            return [
                *(each for part in parts for each in drawn(page, *part)),
                page.locator(".components td").all_inner_texts(),
            ]

        before = views()
        assert len(before) == 9
        drag(page, "μ YZ", 0.5, 0.9)
        until(page, lambda: all(now != then for now, then in zip(views(), before, strict=True)))
        page.locator(".jp-Cell .cm-content").last.click()
        page.keyboard.press("Control+Enter")
        page.get_by_text("mu is 0.9").wait_for()
        page.get_by_role("tab", name="Subjects").click()
        page.get_by_text("Everyone").wait_for()
        assert "SIM001" not in page.evaluate("JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON())")
        page.get_by_role("tab", name="Data").click()
        page.get_by_role("button", name="Change the set-up").click()
        page.get_by_role("heading", name="Modalities").wait_for()


def test_the_first_display_is_whole_and_outlives_a_reload_but_not_its_kernel(browser, tmp_path, small_toml):
    cells = [f"import smsma_viz as sv\nsv.explore(sv.Study.from_toml({str(small_toml)!r}))"]

    def command(name):
        page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)

    def roc():
        page.get_by_text("Held out: 10-fold").wait_for()
        return drawn(page, "roc", "lines", "y")[-1]

    def move(mu):
        roc()
        page.get_by_text("Disconnected").wait_for(state="hidden")  # A slow kernel locks the page for a while.
        slider(page, "μ YZ").fill(mu)
        until(page, lambda: slider_value(page, "μ XY") + float(mu) == 1)

    with jupyter_lab(tmp_path, cells) as address, opened(browser, address, (1500, 1200)) as page:
        run_all_cells(page)
        assert roc() and page.evaluate(f"figure => {FIGURES}[0].below[0].visible", "roc")
        command("notebook:run-all-cells")
        page.get_by_text("[2]:").first.wait_for()
        move("0.1")
        command("docmanager:save")
        page.reload()
        until(page, lambda: slider_value(page, "μ YZ") == 0.1)
        move("0.9")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        slide(page, "μ YZ", 0.5)
        page.get_by_text("Disconnected from the kernel").wait_for()


@pytest.mark.slow
def test_the_tour_runs(tmp_path, monkeypatch, sample):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("smsma_viz.simulate.sample.sample_study", lambda: sample)
    notebook = json.loads((Path(__file__).parents[2] / "apps" / "tour.ipynb").read_text(encoding="utf-8"))
    names = {}
    for cell in notebook["cells"]:
        assert not cell.get("outputs")
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert (tmp_path / "tour" / "report.html").exists()
