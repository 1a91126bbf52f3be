"""The served dashboard in Chromium, on the synthetic study in sample_data/."""

import json
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

import smsma_viz as sv
from smsma_viz.simulate.sample import write_sample
from tests.browser import PATIENCE, drag, drawn, opened, place_in, served, slide, slider, slider_value, until
from tests.studies import click_through_messy_folder, pick, write_messy_folder

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sample_toml):
    return shutil.copytree(sample_toml.parent, tmp_path_factory.mktemp("data") / "étude 1")


@pytest.fixture(scope="module")
def address(folder):
    with served(folder / "study.toml") as url:
        yield url


@pytest.fixture
def page(browser, address):
    with opened(browser, address) as page:
        rested(page)
        shown(page, "Below: the scan")
        yield page


def rested(page):
    expect(page.get_by_text("Held out: 10-fold").first).to_be_visible()


def go(page, name):
    page.get_by_role("tab", name=name).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()


def shown(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()


def cells(page, name):
    return page.locator(f".{name} td").all_inner_texts()


def four_views(page):
    return [
        drawn(page, "brain", "raster", "image"),
        drawn(page, "manhattan", "points", "y"),
        cells(page, "components"),
        drawn(page, "roc", "lines", "y"),
    ]


def changes(page, look, act):
    before = look()
    act()
    until(page, lambda: look() != before)


def test_the_first_screen_fits_and_shows_what_was_planted(page):
    assert page.evaluate("document.documentElement.scrollHeight") <= 950
    assert {"APOE", "BIN1", "CLU"} <= set(drawn(page, "manhattan", "labels", "text")[0])
    assert {"L", "R", "less signal in AD"} <= set(drawn(page, "brain", "labels", "text")[0])
    shown(page, "Synthetic data")
    shown(page, "Values marked “chosen” come from the data")


def test_every_slider_changes_all_four_views(page):
    moves = [
        ("μ YZ", 0.85),
        ("μ XZ", 0.6),
        ("μ XY", 0.4),
        ("λ snps", 0.2),
        ("λ mri", 0.6),
        ("λ pet", 0.1),
        ("Components", 0.12),
    ]
    for label, share in moves:
        before = four_views(page)
        slide(page, label, share)
        until(page, lambda: all(now != then for now, then in zip(four_views(page), before, strict=True)))  # noqa: B023
        assert sum(slider_value(page, f"μ {each}") for each in ("XY", "YZ", "XZ")) == pytest.approx(1)


def test_a_drag_ends_on_its_last_value_and_survives_a_reload(page, sample):
    drag(page, "μ YZ", 0.5, 0.9)
    shown(page, "Out of date")
    mu = slider_value(page, "μ YZ")
    expected = f"{sv.fit(sample, mu_yz=mu).components['estimate'][1]:.2f}"
    until(page, lambda: cells(page, "components")[5] == expected)
    assert 0.9 == mu == slider_value(page, "μ YZ")
    page.reload()
    until(page, lambda: cells(page, "components")[5:6] == [expected])
    rested(page)
    press(page, "Undo")
    until(page, lambda: slider_value(page, "μ YZ") < mu)
    press(page, "Reset")
    until(page, lambda: slider_value(page, "μ YZ") == 0.5)


def test_tabs_do_not_share_their_settings(page, browser, address):
    changes(page, lambda: cells(page, "components"), lambda: slide(page, "μ YZ", 0.1))
    with opened(browser, address) as other:
        rested(other)
        assert slider_value(other, "μ YZ") == 0.5 and cells(other, "components") != cells(page, "components")


def test_a_failed_fit_is_a_message_and_advanced_settings_work(page):
    press(page, "Advanced")
    forced = page.get_by_label("Always keep").first
    forced.fill("<img src=x onerror=alert(1)>")
    forced.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("<img src=x onerror=alert(1)>")
    forced.fill("")
    forced.press("Enter")
    rested(page)
    changes(page, lambda: cells(page, "components"), lambda: pick(page, "Penalty", "SCAD"))


def test_the_brain_is_explored(page):
    def pictures():
        return drawn(page, "brain", "raster", "image")

    changes(page, pictures, page.locator(".components tbody tr").nth(1).click)
    shown(page, "snps: component 2")
    before = pictures()
    page.mouse.click(*place_in(page, "brain", 120, 90))
    until(page, lambda: pictures()[0] != before[0])
    changes(page, pictures, lambda: page.mouse.wheel(0, 100))
    assert pictures()[1] == before[1]
    go(page, "Brain")
    page.get_by_text("Link crosshairs").first.click()
    until(page, lambda: pictures()[-1] != before[1])
    row = page.locator(".regions tbody tr").first
    _, side, sign, _, _, _, peaks = row.locator("td").all_inner_texts() if row.wait_for() is None else ()
    region, peak = " ".join(peaks.splitlines()[0].split()).split(" at ")
    assert (side, sign) == ("left", "−") and re.search("Hippocampus|Amygdala|Parahippocampal|Entorhinal", region)
    row.click()
    shown(page, f"mri · {peak} mm · {region}")
    for act in [
        lambda: slide(page, "Hide below", 0.6),
        lambda: slide(page, "Opacity", 0.4),
        page.get_by_text("Radiological").click,
        page.get_by_text("Positive and negative apart").click,
        *(lambda name=name: press(page, name) for name in ("Loadings", "Glass brain", "Mosaic")),
    ]:
        changes(page, pictures, act)


def test_the_genome_is_explored(page):
    (tips,), (x,), (y,) = (drawn(page, "manhattan", "points", column) for column in ("tip", "x", "y"))
    at = next(n for n, tip in enumerate(tips) if "near BIN1" in tip)
    page.mouse.move(*place_in(page, "manhattan", x[at], y[at]))
    shown(page, re.compile(r"LD block \d+ · near BIN1"))
    page.mouse.click(*place_in(page, "manhattan", x[at], y[at]))
    shown(page, re.compile("Around .*, near BIN1"))
    shown(page, re.compile("near BIN1, by itself"))
    until(page, lambda: len(drawn(page, "genotype", "points", "y")[0]) > 1)
    search = page.get_by_label("Find a gene")
    search.fill("apoe")
    search.press("Enter")
    until(page, lambda: "TOMM40" in drawn(page, "regional", "boxes", "tip")[0])
    search.fill("APOEE")
    search.press("Enter")
    shown(page, "Did you mean 'APOE'?")
    page.locator(".loci tbody tr", has_text="CLU").first.click()
    shown(page, re.compile("Around .*, near CLU"))
    page.get_by_label("Candidate genes").fill("MAPT, nonsense")
    page.get_by_label("Candidate genes").press("Enter")
    until(page, lambda: any("MAPT" in labels for labels in drawn(page, "manhattan", "labels", "text")))
    shown(page, "chromosomes: nonsense")
    press(page, "Fit a component from it")
    shown(page, "held-out figures are optimistic")


def test_subjects_are_selected_and_coloured(page):
    go(page, "Subjects")
    shown(page, "Everyone")
    (x,), (y,) = (drawn(page, "scores", "points", column) for column in "xy")
    page.mouse.move(*place_in(page, "scores", 0, 0))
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
    until(page, lambda: len(drawn(page, "overlay", "labels", "text")[0]) == 2)
    press(page, "Compare μ = 0, 0.2, 0.5 and 0.8")
    until(page, lambda: "μ = 0:" in "".join(drawn(page, "mu-overlay", "labels", "text")[0]))
    slide(page, "Components", 0.12)
    shown(page, "The μ were compared for other settings")


def test_tuning_and_the_landscape_move_the_sliders(page):
    slide(page, "Components", 0.12)
    go(page, "Tune")
    pick(page, "Choose by", "BIC")
    press(page, "Tune")
    shown(page, "is at the dotted line")
    shown(page, "mri: λ")
    press(page, "Fill in the landscape")
    until(page, lambda: sum(map(bool, drawn(page, "landscape", "labels", "text")[0])) >= 2)
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Cancel").locator("visible=true")).to_have_count(0)
    page.mouse.click(*place_in(page, "landscape", 3.5, 0.5))
    until(page, lambda: slider_value(page, "μ YZ") == 0.8)
    shown(page, "Keeps 2 of")
    shown(page, "This search was made for other settings")
    expect(page.get_by_text("The landscape was filled in").locator("visible=true")).to_have_count(0)


def test_the_evidence_page_reaches_a_verdict(page):
    slide(page, "Components", 0.12)
    go(page, "Evidence")
    shown(page, "Not yet tested against chance")
    for label, wanted in [("Set aside", "20% of the subjects"), ("Permutations", "199"), ("Bootstraps", "50")]:
        pick(page, label, wanted)
    shown(page, "16 set aside")
    press(page, "Run the tests")
    shown(page, "Evidence that mri + pet can predict AD against CN, and of a link")
    shown(page, "Ridge regression")
    changes(page, lambda: cells(page, "confusion"), lambda: slide(page, "Call a case", 0.05))
    press(page, "Reveal")
    shown(page, "On the test set of 16")
    shown(page, "of bootstraps")
    go(page, "Genome")
    changes(page, lambda: drawn(page, "manhattan", "points", "y"), lambda: press(page, "Stability"))


def test_new_people_are_scored(page, folder):
    go(page, "Patient")
    scan = page.get_by_label("mri image file")
    scan.fill("../outside.nii.gz")
    page.get_by_label("AGE", exact=True).fill("71,5")
    press(page, "Score the patient")
    shown(page, "lies outside the data folder")
    scan.fill(str(next((folder / "mri").iterdir()).relative_to(folder)))
    pick(page, "SEX", "Female")
    press(page, "Score the patient")
    shown(page, re.compile(r"Probability of AD: \d+%"))
    shown(page, "For research use only")
    assert any("Hippocampus" in name for name in drawn(page, "drivers", "labels", "text")[0])
    second = write_sample(folder / "second", "tiny", seed=1)
    second.write_text(re.sub(r"\[x.snps][^[]*", "", second.read_text()))
    page.get_by_label("Their study.toml").fill("second/study.toml")
    press(page, "Score the cohort")
    until(page, lambda: "mri + pet" in cells(page, "validation"))


def test_downloads_reopen(page, browser, tmp_path):
    slide(page, "Components", 0.12)
    until(page, lambda: page.locator(".components tbody tr").count() == 2)
    go(page, "Export")
    with page.expect_download() as download:
        press(page, "Everything (zip)")
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["n_components"] == sv.fit(sv.Study.from_toml(tmp_path / "study.toml")).n_components == 2
    with served(tmp_path / "run.smsma") as url, opened(browser, url) as saved:
        shown(saved, "It holds each subject's scores")
        until(
            saved,
            lambda: any(
                f"AUC {summary['auc']['y']:.2f}" in text for text in sum(drawn(saved, "roc", "labels", "text"), [])
            ),
        )
        for name, text in [
            ("Brain", "Peaks (mm)"),
            ("Genome", "Lead SNP"),
            ("Subjects", "Everyone"),
            ("Evidence", "Called AD"),
        ]:
            go(saved, name)
            shown(saved, text)
        go(saved, "Export")
        with saved.expect_download() as download:
            press(saved, "Report")
        assert "Methods" in download.value.path().read_text()


def test_an_empty_dashboard_gets_from_a_messy_folder_to_maps_by_clicks(browser, tmp_path):
    write_messy_folder(tmp_path / "clinic")
    with served(tmp_path) as url, opened(browser, url) as page:
        click_through_messy_folder(page, "clinic")
        shown(page, "22 subjects")
        until(page, lambda: len(drawn(page, "brain", "raster", "image")) == 2 and cells(page, "components"))
        press(page, "Component 1")  # These scans are noise, so the summed map is empty.
        shown(page, "snps: component 1")
        changes(page, lambda: drawn(page, "brain", "raster", "image"), lambda: slide(page, "λ grey_matter", 0.7))


def test_rbf_spls_is_a_mode_of_its_own(browser, folder):
    (folder / "columns.toml").write_text(
        '[clinical]\npath = "clinical.csv"\nid = "PTID"\ndiagnosis = "DX"\ncase = "AD"\n'
        '[x.clinic]\ncolumns = ["CDRSB", "ADAS13", "MMSE", "AGE"]\n'
        '[y.mri]\nimages = "mri/smwc1{subject}.nii.gz"\nspacing = 2\n[model]\nn_components = 2\n'
    )
    with served(folder / "columns.toml") as url, opened(browser, url) as page:
        rested(page)
        assert "MMSE" in drawn(page, "weights", "labels", "text")[0]
        press(page, "RBF-sPLS")
        until(page, lambda: len(drawn(page, "gallery", "raster", "image")) == 2)
        shown(page, "Q2")
        expect(slider(page, "μ YZ")).to_be_hidden()
        shown(page, "RBF-sPLS uses no outcome")
