"""python -m docs.screenshots: remake the manual's pictures of the dashboard, on the synthetic sample."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from smsma_viz.modalities.surfaces import basis, fsaverage
from smsma_viz.simulate.sample import write_sample
from tests.browser import chromium, go, opened, press, served, slide
from tests.modalities.brains import write_surfaces
from tests.studies import pick

PICTURES = Path(__file__).parent / "img"
LONG = 600_000  # milliseconds, as the tests run at their full size
THINNED = ([-55, -40, 38], [58, -25, -15])  # the centres of two patches of cortex
CORTEX = """
title = "Synthetic study of cortical thickness"
synthetic = true
clinical = {path = "clinical.csv", id = "PTID", diagnosis = "DX", case = "AD"}
y.thickness.surfaces = "{subject}/surf/{hemi}.thickness.fsaverage5.mgh"
"""


def shoot(page, name: str, *once_shown: str) -> None:
    for text in once_shown:
        page.get_by_text(text).locator("visible=true").first.wait_for(timeout=LONG)
    page.get_by_role("button", name="Cancel").first.wait_for(state="hidden", timeout=LONG)
    page.mouse.move(150, 700)
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_timeout(2500)
    picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    picture.save(PICTURES / f"{name}.webp", quality=88)


def walk_through(page, folder: Path) -> None:
    shoot(page, "overview", "Held out: 10-fold", "Below: the scan")
    go(page, "Brain")
    shoot(page, "brain", "Peaks (mm)")
    go(page, "Genome")
    page.locator(".loci tbody tr", has_text="APOE").first.click()
    shoot(page, "genome", "Around ", "APOE, by itself")
    go(page, "Subjects")
    shoot(page, "subjects", "Everyone")
    go(page, "Evidence")
    press(page, "Run the tests")
    shoot(page, "evidence", "of bootstraps")
    go(page, "Patient")
    page.get_by_label("mri image file").fill(f"mri/{min((folder / 'mri').iterdir()).name}")
    page.get_by_label("AGE", exact=True).fill("74")
    pick(page, "SEX", "Female")
    press(page, "Score the patient")
    shoot(page, "patient", "Probability of AD:")
    go(page, "Export")
    shoot(page, "export", "Download the fit")
    go(page, "Compare")
    press(page, "Pin this fit")
    page.get_by_text("Pinned: ").first.wait_for()
    slide(page, "μ YZ", 0.1)
    shoot(page, "compare", "Live: μ 0.1")
    go(page, "Tune")
    press(page, "Tune")
    page.get_by_text("is at the dotted line").wait_for(timeout=LONG)
    press(page, "Fill in the landscape")
    shoot(page, "tune", "Cross-validating each cell")


def write_cortex(folder: Path, n_subjects: int = 80) -> Path:
    """Noise, with two patches that are thinner in the cases."""
    subjects, is_ill = [f"SIM{n:03}" for n in range(n_subjects)], np.arange(n_subjects) % 2
    centres = [np.linalg.norm(fsaverage.middle() - place, axis=1).argmin() for place in THINNED]
    patches = sum(np.clip(1 - basis.distances(centre, 30) / 30, 0, 1) for centre in centres)
    loss = np.random.default_rng(0).normal(0.4 * is_ill, 0.2)  # millimetres
    write_surfaces(folder, -np.outer(loss, patches), subjects)
    pd.DataFrame({"PTID": subjects, "DX": np.where(is_ill, "AD", "CN")}).to_csv(folder / "clinical.csv", index=False)
    (folder / "study.toml").write_text(CORTEX)
    return folder / "study.toml"


def show_cortex(page) -> None:
    page.get_by_text("Held out: 10-fold").wait_for(timeout=LONG)
    go(page, "Brain")
    shoot(page, "cortex", "Supramarginal")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chromium() as browser:
        study = write_sample(Path(folder, "sample"), "small")
        with served(study) as url, opened(browser, url) as page:
            walk_through(page, study.parent)
        with served(write_cortex(Path(folder, "cortex"))) as url, opened(browser, url, (1500, 710)) as page:
            show_cortex(page)
