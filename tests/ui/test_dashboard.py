"""The served dashboard in Chromium, on the synthetic study in sample_data/."""

import re

import pytest
from playwright.sync_api import expect

import smsma_viz as sv
from smsma_viz.views.components import component_grid
from tests.browser import (
    cells,
    changes,
    dashboard,
    drag,
    drawn,
    enter,
    go,
    labels,
    opened,
    place_in,
    press,
    rested,
    shown,
    slide,
    slider,
    slider_value,
    until,
)
from tests.studies import load_study, open_folder, pick, write_messy_folder


@pytest.fixture(scope="module")
def tab(browser, address):
    with opened(browser, address) as page:
        rested(page)
        yield page, cells(page, "components")


@pytest.fixture
def page(tab):
    """The one tab, back on the first screen and the first fit."""
    page, first = tab
    go(page, "Overview")
    page.locator(".findings").wait_for()
    press(page, "Reset")
    until(page, lambda: cells(page, "components") == first)
    press(page, "Diagnosis map")
    shown(page, "snps: diagnosis map")
    rested(page)
    shown(page, "Below: the scan")
    return page


def pictures(page):
    return drawn(page, "brain", "raster", "image")


def four_views(page):
    return [
        pictures(page),
        drawn(page, "manhattan", "points", "y"),
        cells(page, "components"),
        drawn(page, "roc", "lines", "y"),
    ]


def test_the_first_screen_fits_and_shows_what_was_planted(page):
    assert page.evaluate("document.documentElement.scrollHeight") <= 950
    until(page, lambda: {"APOE", "BIN1", "CLU"} <= set(labels(page, "manhattan")))
    assert {"L", "R", "less signal in AD"} <= set(labels(page, "brain"))
    shown(page, "Synthetic data")


def test_every_slider_changes_all_four_views(page):
    moves = {"μ YZ": 0.85, "μ XZ": 0.6, "μ XY": 0.4, "λ snps": 0.2, "λ mri": 0.6, "λ pet": 0.1}
    press(page, "Component 1")  # A summed map stays empty on a side where nothing holds.
    shown(page, "snps: component 1")
    for label, share in moves.items():
        before = four_views(page)
        slide(page, label, share)
        until(page, lambda: all(now != then for now, then in zip(four_views(page), before, strict=True)))  # noqa: B023
        assert sum(slider_value(page, f"μ {each}") for each in ("XY", "YZ", "XZ")) == pytest.approx(1)
    slide(page, "Components", 0.23)
    changes(page, lambda: pictures(page), page.locator(".components tbody tr").nth(2).click)
    shown(page, "snps: component 3")


def test_a_drag_ends_on_its_last_value(page, stated_toml):
    result = sv.fit(sv.Study.from_toml(stated_toml), mu_yz=0.9)
    expected = component_grid(result, 2, True).rows
    drag(page, "μ YZ", 0.5, 0.9)
    until(page, lambda: cells(page, "components") == [cell for row in expected for cell in row])
    assert slider_value(page, "μ YZ") == 0.9
    press(page, "Reset")
    until(page, lambda: slider_value(page, "μ YZ") == 0.5)


def test_a_failed_fit_is_a_message_and_advanced_settings_work(page):
    press(page, "Advanced")
    enter(page, "Always keep", "<img src=x onerror=alert(1)>")
    expect(page.get_by_role("alert").first).to_contain_text("<img src=x onerror=alert(1)>")
    enter(page, "Always keep", "")
    rested(page)
    changes(page, lambda: cells(page, "components"), lambda: pick(page, "Penalty", "SCAD"))
    press(page, "Advanced")


def test_the_brain_is_explored(page):
    def look():
        return pictures(page)

    before = look()
    page.mouse.click(*place_in(page, "brain", 120, 90))
    until(page, lambda: look()[0] != before[0])
    changes(page, look, lambda: page.mouse.wheel(0, 100))
    assert look()[1] == before[1]
    go(page, "Brain")
    (row := page.locator(".regions tbody tr").first).wait_for()
    _, side, sign, *_, peaks = row.locator("td").all_inner_texts()
    region, peak = " ".join(peaks.splitlines()[0].split()).split(" at ")
    assert (side, sign) == ("left", "−") and re.search("Hippocampus|Amygdala|Parahippocampal|Entorhinal", region)
    page.get_by_text("Link crosshairs").click()
    row.click()
    for block in ("mri", "pet"):
        shown(page, f"{block} · {peak} mm · {region}")
    for act in [
        lambda: slide(page, "Hide below", 0.6),
        lambda: slide(page, "Opacity", 0.4),
        page.get_by_text("Radiological").click,
        page.get_by_text("Positive and negative apart").click,
        *(lambda name=name: press(page, name) for name in ("Loadings", "t map", "Weights", "Glass brain", "Mosaic")),
    ]:
        changes(page, look, act)
    page.get_by_text("Positive and negative apart").click()
    press(page, "Slices")


def test_the_genome_is_explored(page):
    (tips,), (x,), (y,) = (drawn(page, "manhattan", "points", column) for column in ("tip", "x", "y"))
    at = next(n for n, tip in enumerate(tips) if "near BIN1" in tip)
    page.mouse.move(*place_in(page, "manhattan", x[at], y[at]))
    shown(page, re.compile(r"LD block \d+ · near BIN1"))
    page.mouse.click(*place_in(page, "manhattan", x[at], y[at]))
    shown(page, re.compile("Around .*, near BIN1"))
    shown(page, re.compile("near BIN1, by itself"))
    until(page, lambda: any(len(each) > 1 for each in drawn(page, "genotype", "points", "y")))
    enter(page, "Find a gene", "apoe")
    until(page, lambda: "TOMM40" in drawn(page, "regional", "boxes", "tip")[0])
    enter(page, "Find a gene", "APOEE")
    shown(page, "Did you mean 'APOE'?")
    page.locator(".loci tbody tr", has_text="CLU").first.click()
    shown(page, re.compile("Around .*, near CLU"))
    shown(page, re.compile("near CLU, by itself"))
    enter(page, "Candidate genes", "MAPT, nonsense")
    until(page, lambda: "MAPT" in labels(page, "manhattan"))
    shown(page, "chromosomes: nonsense")
    press(page, "Fit a component from it")
    shown(page, "held-out figures are optimistic")


def test_subjects_are_selected_and_coloured(page):
    go(page, "Subjects")
    shown(page, "Everyone")
    start = place_in(page, "scores", 0, 0)
    (x,), (y,) = (drawn(page, "scores", "points", column) for column in "xy")
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*place_in(page, "scores", max(x), max(y)), steps=5)
    page.mouse.up()
    shown(page, re.compile(r"\d+ selected"))
    pick(page, "Colour by", "SEX")
    until(page, lambda: "Female" in cells(page, "groups"))


def test_fits_are_compared(page):
    go(page, "Compare")
    press(page, "Pin this fit")
    shown(page, "Pinned: μ 0.5 on mri + pet")
    slide(page, "λ snps", 0.93)
    expect(page.locator(".changes tr", has_text="snps").locator("td").last).to_contain_text(re.compile(r"^[1-9]\d*: "))
    until(page, lambda: len(labels(page, "overlay")) == 4)  # two fits, from either side
    press(page, "Compare μ = 0, 0.2, 0.5 and 0.8")
    until(page, lambda: "μ = 0.8:" in "".join(labels(page, "mu-overlay")))
    slide(page, "Components", 0)
    shown(page, "The μ were compared for other settings")


def test_tuning_and_the_landscape_move_the_sliders(page):
    slide(page, "Components", 0)
    go(page, "Tune")
    pick(page, "Choose by", "BIC")
    press(page, "Tune")
    shown(page, "is at the dotted line")
    shown(page, "mri: λ")
    press(page, "Fill in the landscape")
    until(page, lambda: sum(map(bool, labels(page, "landscape"))) == 20)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    page.mouse.click(*place_in(page, "landscape", 3.5, 0.5))
    until(page, lambda: slider_value(page, "μ YZ") == 0.8)
    shown(page, "This search was made for other settings")
    expect(page.get_by_text("The landscape was filled in").locator("visible=true")).to_have_count(0)


def test_the_evidence_page_reaches_a_verdict(page):
    go(page, "Evidence")
    shown(page, "has not yet been tested against chance")
    pick(page, "Set aside", "20% of the subjects")
    shown(page, "16 set aside")
    pick(page, "Permutations", "4999")
    press(page, "Run the tests")
    press(page, "Cancel")
    for label, wanted in [("Permutations", "199"), ("Bootstraps", "50")]:
        pick(page, label, wanted)
    press(page, "Run the tests")
    shown(page, "Evidence that mri + pet can predict AD against CN, and of a link")
    shown(page, "Ridge regression")
    shown(page, "of bootstraps")
    changes(page, lambda: cells(page, "confusion"), lambda: slide(page, "Call a case", 0.05))
    press(page, "Reveal")
    shown(page, "On the test set of 16")
    go(page, "Genome")
    shown(page, "Below: the scan")
    press(page, "Component 1")
    shown(page, "snps: component 1")
    changes(page, lambda: drawn(page, "manhattan", "points", "y"), lambda: press(page, "Stability"))
    press(page, "Weights")
    go(page, "Evidence")
    pick(page, "Set aside", "Nobody")
    expect(page.get_by_text("16 set aside")).to_be_hidden()


def test_a_download_reopens(page, browser, tmp_path):
    slide(page, "Components", 0.23)
    expect(page.locator(".components tbody tr")).to_have_count(3)
    go(page, "Export")
    with page.expect_download() as download:
        press(page, "Saved result")
    download.value.save_as(path := tmp_path / "run.smsma")
    assert (result := sv.load(path)).n_components == 3
    auc = result.findings.evaluation.model.headline["y"].estimate.value
    with dashboard(path) as url, opened(browser, url) as saved:
        shown(saved, "It holds each subject's scores")
        until(saved, lambda: f"AUC {auc:.2f}" in "".join(labels(saved, "roc")))
        texts = {"Brain": "Peaks (mm)", "Genome": "Lead SNP", "Subjects": "Everyone", "Evidence": "Called AD"}
        for name, text in texts.items():
            go(saved, name)
            shown(saved, text)


def test_an_empty_dashboard_gets_from_a_messy_folder_to_maps_by_clicks(browser, tmp_path):
    write_messy_folder(tmp_path / "clinic")
    with dashboard(tmp_path) as url, opened(browser, url) as page:
        open_folder(page, "clinic")
        load_study(page)
        press(page, "Show the maps")
        shown(page, "Values marked “chosen” come from the data")
        shown(page, "22 subjects")
        until(page, lambda: len(pictures(page)) == 2 and cells(page, "components"))
        press(page, "Component 1")  # These scans are noise, so the summed map is empty.
        shown(page, "snps: component 1")
        changes(page, lambda: pictures(page), lambda: slide(page, "λ grey_matter", 0.7))


def test_rbf_spls_is_a_mode_of_its_own(browser, stated_toml):
    (study := stated_toml.with_name("columns.toml")).write_text(
        '[clinical]\npath = "clinical.csv"\nid = "PTID"\ndiagnosis = "DX"\ncase = "AD"\n'
        '[x.clinic]\ncolumns = ["CDRSB", "ADAS13", "MMSE", "AGE"]\n'
        '[y.mri]\nimages = "mri/smwc1{subject}.nii.gz"\nspacing = 2\n'
        "[model]\nn_components = 2\nmu_yz = 0.5\nkeep_x = 3\nkeep_y = 100\n"
    )
    with dashboard(study) as url, opened(browser, url) as page:
        rested(page)
        assert "MMSE" in labels(page, "weights")
        press(page, "RBF-sPLS")
        until(page, lambda: len(drawn(page, "gallery", "raster", "image")) == 2)
        shown(page, "cumulative Q2")
        expect(slider(page, "μ YZ")).to_be_hidden()
        shown(page, "RBF-sPLS uses no outcome")
