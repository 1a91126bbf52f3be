"""A small synthetic cohort on disk, for the tests of studies and of the Data step."""

import nibabel as nib
import numpy as np
import pandas as pd
from bed_reader import to_bed

N = 24
IDS = [f"{n:03}" for n in range(1, N + 1)]


def clinical_frame():
    random = np.random.default_rng(0)
    ill = np.arange(N) % 2
    columns = {
        "DX": np.where(ill, "AD", "CN"),
        "AGE": random.normal(70, 5, N).round(1),
        "SEX": random.choice(["F", "M"], N),
        "MMSE": (28 - 4 * ill + random.normal(0, 2, N)).round(),
        "ADAS": (10 + 8 * ill + random.normal(0, 5, N)).round(1),
        "BMI": random.normal(25, 3, N).round(1),
    }
    return pd.DataFrame(columns, index=pd.Index(IDS, name="PTID"))


def write_images(folder, pattern, ids=IDS, scales=None):
    """Noisy balls, each as bright as its place in `ids`, so that a mix-up shows."""
    random = np.random.default_rng(1)
    ball = np.linalg.norm(np.indices((14, 16, 14)).T - [6.5, 7.5, 6.5], axis=-1).T < 6
    for place, subject in enumerate(ids):
        path = folder / pattern.format(subject)
        path.parent.mkdir(parents=True, exist_ok=True)
        volume = ball * (1 + place / 100 + random.normal(0, 0.005, ball.shape)) * (scales[place] if scales else 1)
        nib.save(nib.Nifti1Image(volume.astype(np.float32), np.diag([4.0, 4, 4, 1])), path)


def write_genotypes(path, ids=IDS, uncalled=(), chromosome=1):
    calls = np.random.default_rng(2).binomial(2, 0.4, (len(ids), 60)).astype(float)
    calls[[ids.index(subject) for subject in uncalled], ::2] = np.nan
    properties = {
        "iid": ids,
        "fid": [f"F{subject}" for subject in ids],
        "chromosome": [str(chromosome)] * 60,
        "bp_position": np.arange(1, 61) * 300_000,
        "allele_1": ["A"] * 60,
        "allele_2": ["G"] * 60,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    to_bed(path, calls, properties)


def write_messy_folder(folder):
    """A synthetic cohort as a clinic might keep it. Of its 24 subjects, 021 has no ADAS and 024 no PET scan."""
    frame = clinical_frame()
    frame.loc["021", "ADAS"] = np.nan
    frame = frame.reset_index().rename(columns={"PTID": "Study code", "DX": "Diagnosis", "AGE": "Age", "SEX": "Sex"})
    frame.insert(0, "No.", range(101, 101 + N))
    frame["Sex"] = [{"F": "Female", "M": "m"}[sex] if row % 5 == 0 else sex for row, sex in enumerate(frame["Sex"])]
    (folder / "Données cliniques").mkdir(parents=True)
    text = "Synthetic memory clinic\r\n\r\n" + frame.to_csv(sep=";", decimal=",", index=False, na_rep="n/a")
    (folder / "Données cliniques" / "visit list (final).csv").write_bytes(text.encode("cp1252"))
    (folder / "Données cliniques" / "~$visit list (final).xlsx").write_bytes(b"lock")
    (folder / "scanners.csv").write_text("site,model\nnorth,A\nsouth,B\n")
    (folder / "notes.txt").write_text("Synthetic data.\nOne scan was repeated because of motion, see the list.\n")
    for prefix in ("mwp1", "mwp2", "smwp1"):
        write_images(folder, f"cat12/mri/{prefix}sub-{{}}_T1w.nii")
    scanned = [*IDS[:-1], "099"]
    write_images(folder, "PET scans/{0}/wfdg_{0}.nii.gz", scanned, list(np.geomspace(12, 8778, N)))
    write_images(folder, "{}.nii", ["brain_mask"])
    write_genotypes(folder / "genetics" / "cohort.bed")
    return folder


def pick(page, label, option, within=None):
    """Click an option in the Data step's menu with this label."""
    (within or page).get_by_role("combobox", name=label).click()
    menu = page.locator("[role=listbox]")
    stays_open = menu.get_attribute("aria-multiselectable") == "true" and menu.get_by_placeholder("Search").count()
    menu.get_by_text(option, exact=True).click()
    if stays_open:
        page.keyboard.press("Escape")
    menu.wait_for(state="detached")


def open_folder(page, name):
    """From the Data step's first page to the set-up that it proposes for a folder in the data folder."""
    page.get_by_role("button", name=name, exact=True).click()
    page.locator(".MuiBreadcrumbs-root").get_by_text(name, exact=True).wait_for()
    page.get_by_role("button", name="Use this folder").click()
    page.get_by_role("heading", name="Modalities").wait_for()


def load_study(page):
    page.get_by_role("button", name="Load the study").click()
    page.get_by_role("button", name="Show the maps").wait_for(timeout=180_000)


def click_through_messy_folder(page, name):
    """From the Data step's first page, through `write_messy_folder(root / name)`, to a press of "Show the maps".

    The study has 22 subjects, `snps` on side X, and `grey_matter` and `fdg_pet` on side Y.
    """
    open_folder(page, name)
    page.get_by_text("subjects can be analysed; 3 left out").wait_for()
    pick(page, "Covariates", "BMI")
    page.get_by_text("Adjusted for: Age, Sex, BMI").wait_for()
    load_study(page)
    page.get_by_role("button", name="Show the maps").click()
