"""The Data step, served alone on loopback and clicked through in Chromium."""

import asyncio
import shutil
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import PureWindowsPath
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from smsma_viz.modalities.volumes.image_space import ImageSpace
from smsma_viz.modalities.volumes.images import Images
from smsma_viz.modalities.volumes.voxel_grid import VoxelGrid
from smsma_viz.study import cache
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.setup.clinical_card import ClinicalCard
from smsma_viz.ui.setup.draft_page import DraftPage
from smsma_viz.ui.setup.files_page import list_folder
from smsma_viz.ui.setup.flow import FILES, SETUP, Flow
from smsma_viz.ui.setup.matching_card import MatchingCard
from smsma_viz.ui.setup.options import ModalityOptions
from smsma_viz.ui.setup.saving import named_beside
from smsma_viz.ui.setup.step import DataStep
from smsma_viz.views.coverage import coverage
from tests.browser import drawn, hosted, opened, press, until
from tests.studies import (
    IDS,
    N,
    click_through_messy_folder,
    clinical_frame,
    load_study,
    open_folder,
    pick,
    write_genotypes,
    write_images,
    write_messy_folder,
)

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def root(tmp_path):
    write_messy_folder(tmp_path / "data" / "clinic")
    return tmp_path / "data"


@contextmanager
def served(browser, root, study=None):
    """A page on the Data step, with the steps that it built and the studies that they handed on."""
    app = SimpleNamespace(studies=[], steps=[])

    def make():
        app.steps.append(DataStep(Flow(root, lambda: {"n_components": 3}), app.studies.append, study))
        return kit.themed(app.steps[-1].layout)

    with hosted(make) as address, opened(browser, address, (1300, 800)) as page:
        yield page, app


def flow_after(root, action, *arguments):
    flow = Flow(root)
    with ThreadPoolExecutor(1) as thread:  # Playwright runs a loop in this one
        thread.submit(asyncio.run, action(flow, *arguments)).result()
    return flow


def test_from_a_messy_folder_to_a_saved_study_with_clicks_alone(browser, root):
    saved = root / "clinic" / "study.toml"
    with served(browser, root) as (page, app):
        click_through_messy_folder(page, "clinic")
        until(page, lambda: app.studies)
        cohort = app.studies[0].cohort()
        assert (len(cohort.subjects), list(cohort.x), list(cohort.y)) == (22, ["snps"], ["grey_matter", "fdg_pet"])
        for text in ("no value for ADAS (outcome)", "SNPs kept", "Age, mean (SD)"):
            expect(page.get_by_text(text)).to_be_visible()
        until(page, lambda: [len(labels) for labels in drawn(page, "coverage", "labels", "text")] == [15, 15])
        expect(page.get_by_text("Check the quality")).to_be_in_viewport()

        saved.write_text("# mine")
        page.get_by_role("button", name="Save the set-up").click()
        press(page, "Save")
        expect(page.get_by_text("study.toml exists already")).to_be_visible()
        assert saved.read_text() == "# mine"
        press(page, "Replace it")
        expect(page.get_by_text("Saved as clinic/study.toml")).to_be_visible()
        assert "model" not in tomllib.loads(saved.read_text())  # The sliders are another study's.
        assert Study.from_toml(saved).subjects == cohort.subjects
        page.get_by_label("File name").fill("../../escaped")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("outside the data folder")

        page.get_by_text("Choose the files").click()
        page.get_by_role("button", name="Cache").click()
        expect(page.get_by_text("The cache holds")).to_be_visible()
        press(page, "Clear the cache")
        expect(page.get_by_text("The cache is empty")).to_be_visible()
        assert not cache.entries()


def test_an_open_study_is_changed_and_errors_keep_the_other_choices(browser, root):
    folder = root / "clinic"
    clinical_frame().assign(**{MARKUP: np.arange(N) % 7}).to_csv(folder / "clinical.csv")
    write_images(folder, "cat12/mri/mwp1sub-{}_T1w.nii", scales=[1] * (N - 1) + [9])
    images = {MARKUP: Images(folder / "cat12/mri/mwp1sub-{subject}_T1w.nii")}
    study = Study(["AGE", "BMI"], images, folder / "clinical.csv", diagnosis="DX", case="AD", title=MARKUP)
    study.cohort()
    with served(browser, root, study) as (page, app):
        expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
        expect(page.get_by_text("Unlike the rest: 1 subject")).to_be_visible()
        expect(page.get_by_role("cell", name="024")).to_be_visible()
        press(page, "Change the set-up")
        pick(page, "Outcome", "BMI")
        rows = page.locator(".modality")
        expect(rows.first.get_by_role("alert")).to_contain_text("BMI is the outcome")
        expect(page.get_by_role("button", name="Load the study")).to_be_disabled()
        press(rows.first, "Remove")
        pick(page, "Outcome", MARKUP)
        expect(page.get_by_text("with weights learned in every fit")).to_be_visible()
        pick(page, "Weights", "As given here")
        page.get_by_label("Weight of BMI").fill("-0,5")
        page.keyboard.press("Tab")
        pick(page, "Controls", "AD")
        expect(page.get_by_text("AD cannot be both case and control")).to_be_visible()
        pick(page, "Diagnosis", "MMSE")

        pick(page, "Images", "cat12/mri/smwp1sub-{subject}_T1w.nii (24)")
        expect(page.get_by_label("Name", exact=True)).to_have_value("grey_matter")
        page.get_by_role("button", name="Options", exact=True).click()
        pick(page, "Space", "MNI")
        pick(page, "Mask", "brain_mask.nii")
        pick(page, "Knot spacing", "3 voxels (12 mm)")
        page.get_by_role("button", name="Add a modality").click()
        page.get_by_text("Genotypes: genetics/cohort.bed (24)").click()
        pick(page, "Genotypes", "genetics/cohort.bed (24)")
        press(rows.first, "X")
        press(rows.last, "Y")
        expect(page.get_by_text("snps (Y, genotypes)")).to_be_visible()
        load_study(page)
        page.get_by_role("button", name="Show the maps").click()
        until(page, lambda: app.studies)
    [changed] = app.studies
    assert (list(changed.x), list(changed.y)) == (["grey_matter"], ["snps"])
    assert (changed.x["grey_matter"].spacing, changed.x["grey_matter"].mask.name) == (3, "brain_mask.nii")
    assert changed.x["grey_matter"].mni is True
    assert changed.roles.outcome == {"BMI": -0.5, MARKUP: 1}
    assert changed.roles.case_at_least == clinical_frame().MMSE.median()


def test_loading_is_cancelled_and_a_damaged_file_is_named(browser, root, monkeypatch):
    stopped = threading.Event()

    def endless(self, labels, progress):
        try:
            while True:
                progress("Reducing images", 1, 4)
                time.sleep(0.02)
        finally:
            stopped.set()

    scan = root / "clinic" / "cat12" / "mri" / "smwp1sub-008_T1w.nii"
    whole = scan.read_bytes()
    scan.write_bytes(whole[:2000])
    with served(browser, root) as (page, app):
        open_folder(page, "clinic")
        with monkeypatch.context() as patch:
            patch.setattr(Images, "reduce", endless)
            press(page, "Load the study")
            expect(page.get_by_text("grey_matter: Reducing images, 25%")).to_be_visible()
            press(page, "Cancel")
            assert stopped.wait(60)
        press(page, "Load the study")
        error = page.locator(".modality").nth(1).get_by_role("alert")
        expect(error).to_contain_text("cat12/mri/smwp1sub-008_T1w.nii is truncated")
        scan.write_bytes(whole)
        page.get_by_role("button", name="Check the files again").click()
        load_study(page)
        assert not app.studies


def test_uploads_are_private(browser, tmp_path):
    (tmp_path / "data").mkdir()
    write_images(tmp_path / "own", "wc1{}.nii")
    write_genotypes(tmp_path / "own" / "cohort.bed")
    clinical_frame().to_csv(tmp_path / "own" / "clinical.csv")
    before = cache.entries()
    with served(browser, tmp_path / "data") as (page, app):
        page.locator("input[type=file]").set_input_files(list((tmp_path / "own").iterdir()))
        load_study(page)
        uploads = app.steps[-1].state.uploads.folder
        assert uploads.stat().st_mode & 0o077 == 0 and cache.entries() == before
        assert "outside the data folder" in flow_after(tmp_path / "data", Flow.open, uploads).notice
        page.get_by_role("button", name="Save the set-up").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download a copy").click()
        download.value.save_as(tmp_path / "own" / "study.toml")
        assert Study.from_toml(tmp_path / "own" / "study.toml").subjects == IDS


def test_browsing_and_study_files_stay_under_the_root(root, tmp_path):
    outside = shutil.copytree(root / "clinic", tmp_path / "outside")
    (outside / "study.toml").write_text('[x.snps]\ngenotypes = "genetics/cohort.bed"')
    (root / "link").symlink_to(outside)
    (root / "linked.toml").symlink_to(outside / "study.toml")
    listing = list_folder(root, root)
    assert (listing.folders, listing.studies) == ([root / "clinic"], [])
    flows = [flow_after(root, Flow.open, root / typed) for typed in ("..", "link", "linked.toml", outside)]
    for path in ("../outside", "link", outside.as_posix()):
        text = f'[x.snps]\ngenotypes = "{path}/genetics/cohort.bed"'.encode()
        flows.append(flow_after(root, Flow.upload, {"a.toml": text}, root))
    flows.append(flow_after(root, Flow.upload, {"a.toml": text, "b.csv": b"id,a\n1,2"}, root))
    for flow in flows:
        assert (flow.page, flow.draft) == (FILES, None) and "outside the data folder" in flow.notice
        flow.close()
    flow = flow_after(root, Flow.upload, {"../../study.toml": (outside / "study.toml").read_bytes()}, root / "clinic")
    assert (flow.page, flow.review.account.n_subjects) == (SETUP, N)
    assert [path.name for path in flow.uploads.folder.iterdir()] == ["study.toml"]
    flow.close()


def test_an_uploaded_table_joins_a_folder_of_scans(tmp_path):
    write_images(tmp_path, "mri/wc1{}.nii")

    async def both(flow):
        await flow.open(tmp_path)
        await flow.upload({"clinical.csv": clinical_frame().to_csv().encode()}, tmp_path, join=True)

    flow = flow_after(tmp_path, both)
    assert "Diagnosis: 12 cases (AD), 12 controls (CN)." in flow.review.account.summary
    flow.close()


def test_a_study_of_data_frames_is_shown_but_not_edited(tmp_path):
    flow = flow_after(tmp_path, Flow.adopt, Study(pd.DataFrame(clinical_frame()[["AGE", "BMI"]])))
    assert flow.draft is None and flow.inspection.account.n_subjects == N


@pytest.mark.parametrize("shape", [(20, 20, 20), (20, 20, 1)])
def test_left_is_drawn_on_the_left(shape):
    mean = np.zeros(shape, np.float32)
    mean[:8] = 1
    affine = nib.affines.from_matvec(np.eye(3), [-10, -10, -10])
    chart = coverage(ImageSpace(VoxelGrid.of(shape, affine), np.ones(shape, bool), mean), None)
    red = chart.rasters[0].rgba[20:220, 20:220, 0]
    assert chart.labels[0].text == "L" and red[:, :50].min() > 127 and red[:, -50:].max() == 0


def test_uploads_on_another_drive_are_named_beside_the_study_file():
    uploads, folder = PureWindowsPath("C:/Temp/upload"), PureWindowsPath("D:/cohort")
    assert named_beside('path = "C:/Temp/upload/a.csv"', uploads, folder) == 'path = "a.csv"'


def test_the_set_up_offers_the_site_ancestry_and_normalisation(root, monkeypatch):
    flow = flow_after(root, Flow.open, root / "clinic")
    monkeypatch.setattr(flow, "edited", lambda: None)
    scans = next(each for each in flow.draft.modalities if each.kind == "images")
    forms = [ClinicalCard(flow, flow.draft), ModalityOptions(flow, flow.draft, scans)]
    for form in [DraftPage(flow, flow.draft, MatchingCard(flow)), *forms]:
        form.refresh()
    menus = {field.label: (field, form.table) for form in forms for field in form.fields}
    for label, key, option, value in [
        ("Site", "site", "(none)", False),
        ("Site", "site", "Sex", "Sex"),
        ("Ancestry components", "ancestry", "None", 0),
        ("Ancestry components", "ancestry", "3", 3),
        ("Divide each image by", "normalise", "Nothing", False),
        ("Divide each image by", "normalise", "Global mean", "global"),
    ]:
        menu, table = menus[label]
        menu.value = menu.options[option]
        assert table[key] == value
        menu.value = next(iter(menu.options.values()))  # automatic
        assert key not in table
