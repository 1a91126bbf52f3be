"""The dashboard on a laptop's screen, by keyboard, and with a clinician's files."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

import smsma_viz as sv
from smsma_viz.simulate.sample import write_sample
from tests.browser import cells, go, labels, opened, place_in, press, rested, shown, slider, slider_value, until
from tests.studies import load_study, pick

WIDTH, HEIGHT = 1366, 625
SCALES = """
clinical = {path = "clinical.csv", id = "PTID", diagnosis = "DX", case = "AD", outcome = "MMSE"}
y.scales.columns = ["CDRSB", "ADAS13"]
model = {n_components = 1, mu_yz = 0.5, keep_y = 2}
"""


@pytest.fixture(scope="module")
def folder(stated_toml):
    stated_toml.with_name("scales.toml").write_text(SCALES)
    return stated_toml.parent


@pytest.fixture(scope="module")
def page(browser, address, folder):
    """One page for all the tests, which each leave it fit for the next."""
    with opened(browser, address, (WIDTH, HEIGHT)) as page:
        rested(page)
        yield page


def film(page):
    return page.get_by_role("application", name="Map of mri").locator("visible=true").first


def place(page):
    return [int(each.replace("−", "-")) for each in re.findall(r"−?\d+", film(page).get_by_text("mri ·").inner_text())]


def test_the_first_screen_holds_everything_and_says_what_was_found(page):
    sentence = page.locator(".findings")
    expect(sentence).to_contain_text(re.compile(r"mri \+ pet can predict AD against CN, with AUC 0\.9.*Hippocampus"))
    for corner in [place_in(page, "roc", 1, 0), place_in(page, "manhattan", 1, 0)]:
        assert corner[0] < WIDTH and corner[1] < HEIGHT
    for each in [film(page), page.locator(".components tbody tr").last]:
        expect(each).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    expect(sentence.locator("abbr", has_text="AUC")).to_have_attribute("title", re.compile("coin toss"))
    expect(page.get_by_text(re.compile(r"\b[XYZ]{1,2}\b")).locator("visible=true")).to_have_count(0)


def test_the_wheel_scrolls_the_page_until_a_map_has_the_focus(page):
    page.set_viewport_size({"width": WIDTH, "height": 400})
    start = place(page)
    film(page).hover()
    page.mouse.wheel(0, 30)
    until(page, lambda: page.evaluate("scrollY") > 0)
    film(page).focus()
    page.keyboard.press("PageUp")
    until(page, lambda: place(page)[2] > start[2])
    assert place(page)[:2] == start[:2]
    scrolled = page.evaluate("scrollY")
    page.mouse.move(*place_in(page, "brain", 270, 90))  # the coronal slice
    page.mouse.wheel(0, 30)
    until(page, lambda: place(page)[1] != start[1])
    assert page.evaluate("scrollY") == scrolled
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})


def test_the_table_the_tabs_and_the_menus_answer_the_keyboard(page):
    page.locator(".components tbody tr").first.focus()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    shown(page, "snps: component 2")
    page.get_by_role("tab", name="Overview").focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Make a figure").press("Enter")
    page.get_by_role("combobox", name="Background").press("Enter")
    page.get_by_role("menuitem", name="White").wait_for()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.get_by_label("Slices (mm)").fill("-22, 28")
    page.keyboard.press("Enter")
    cuts = ["z = −22", "z = 28"]  # the nearest voxels
    until(page, lambda: [text for text in labels(page, "brain") if " = " in text] == 2 * cuts)
    with page.expect_download() as download:
        page.get_by_role("button", name="PNG").press("Enter")
    picture = Image.open(download.value.path()).convert("RGB")
    assert picture.getpixel((1, picture.height - 2)) == (255, 255, 255)
    press(page, "Slices")


def test_a_patient_is_picked_or_uploaded_and_no_score_lingers(page, folder):
    go(page, "Patient")
    page.get_by_label("mri image file").fill("../outside.nii.gz")
    page.get_by_label("AGE", exact=True).fill("71,5")
    press(page, "Score the patient")
    shown(page, "lies outside the data folder")
    press(page, "Browse")
    for name in ("mri/", "smwc1SIM002.nii.gz"):
        page.get_by_role("cell", name=name, exact=True).click()
    expect(page.get_by_label("mri image file")).to_have_value("mri/smwc1SIM002.nii.gz")
    pick(page, "SEX", "Female")
    press(page, "Score the patient")
    score = page.get_by_text(re.compile(r"Probability of AD: \d+%")).first
    expect(score).to_be_visible()
    shown(page, "For research use only")
    until(page, lambda: "Hippocampus" in "".join(labels(page, "drivers")))
    picked, peak = score.inner_text(), place(page)
    film(page).press("ArrowLeft")
    until(page, lambda: place(page)[0] < peak[0])
    page.locator("input[type=file]").first.set_input_files(folder / "mri" / "smwc1SIM002.nii.gz")
    expect(score).to_be_hidden()
    press(page, "Score the patient")
    expect(score).to_have_text(picked)
    until(page, lambda: place(page) == peak)
    press(page, "Clear")
    expect(score).to_be_hidden()


def test_a_second_cohort_is_scored(page, folder):
    second = write_sample(folder / "second", "tiny", seed=1)
    second.write_text(re.sub(r"\[x.snps][^[]*", "", second.read_text()))
    go(page, "Patient")
    page.get_by_label("Their study.toml").fill("second/study.toml")
    press(page, "Score the cohort")
    until(page, lambda: "mri + pet" in cells(page, "validation"))


def test_a_subject_is_left_out_and_the_set_up_outlives_a_reload(page):
    go(page, "Data")
    page.get_by_text("Choose the files").click()
    page.get_by_role("button", name="scales.toml").click()
    load_study(page)
    page.get_by_role("button", name="Show the maps").click()
    shown(page, "scales: diagnosis map")
    go(page, "Subjects")
    page.get_by_label("Find subjects by ID").fill("sim007")
    page.keyboard.press("Enter")
    expect(page.locator(".selected td").first).to_have_text("SIM007")
    slider(page, "μ YZ").press("ArrowRight")
    press(page, "Leave out of the study")
    shown(page, "You have left out 1 subject: SIM007")
    shown(page, "79 subjects")
    assert slider_value(page, "μ YZ") == 0.51
    go(page, "Data")
    press(page, "Change the set-up")
    expect(page.get_by_label("Subjects to leave out")).to_have_value("SIM007")
    pick(page, "Covariates", "MMSE")
    shown(page, "See the message in red")
    page.reload()
    shown(page, "See the message in red")


def test_a_saved_result_opens_from_the_data_page(page, folder):
    study = sv.Study(["CDRSB", "ADAS13"], clinical=folder / "clinical.csv", diagnosis="DX", case="AD")
    tuned = sv.tune(study, "bic", n_components=1, test_size=0.25)
    sv.reveal(tuned)
    go(page, "Data")
    page.get_by_text("Choose the files").click()
    page.locator("input[type=file]").last.set_input_files(sv.save(tuned, folder / "run.smsma"))
    shown(page, "To move the sliders, open the study itself")
    go(page, "Evidence")
    shown(page, "On the test set of 20")
    go(page, "Tune")
    shown(page, "is at the dotted line")
    go(page, "Export")
    with page.expect_download() as download:
        press(page, "Report")
    assert "Methods" in download.value.path().read_text(encoding="utf-8")
