"""python -m docs.screenshots: remake the manual's pictures of the dashboard, on the synthetic sample."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from smsma_viz.simulate.sample import write_sample
from tests.browser import chromium, opened, served, slide
from tests.studies import pick

PICTURES = Path(__file__).parent / "img"


def walk_through(page, folder: Path) -> None:
    def shoot(name: str, once_shown: str = "") -> None:
        if once_shown:
            page.get_by_text(once_shown).locator("visible=true").first.wait_for(timeout=300_000)
        page.mouse.move(150, 930)
        page.wait_for_timeout(2500)
        picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
        picture.save(PICTURES / f"{name}.webp", quality=88)

    def go(name: str) -> None:
        page.get_by_role("tab", name=name).click()

    def press(name: str) -> None:
        page.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()

    shoot("overview", "Held out: 10-fold")
    go("Brain")
    shoot("brain", "Peaks (mm)")
    go("Genome")
    page.locator(".loci tbody tr", has_text="APOE").first.click()
    shoot("genome", "Around ")
    go("Subjects")
    shoot("subjects", "Everyone")
    go("Evidence")
    press("Run the tests")
    shoot("evidence", "of bootstraps")
    go("Patient")
    page.get_by_label("mri image file").fill(f"mri/{min((folder / 'mri').iterdir()).name}")
    page.get_by_label("AGE", exact=True).fill("74")
    pick(page, "SEX", "Female")
    press("Score the patient")
    shoot("patient", "Probability of AD:")
    go("Export")
    shoot("export")
    go("Compare")
    press("Pin this fit")
    slide(page, "μ YZ", 0.1)
    shoot("compare", "Pinned: ")
    go("Tune")
    press("Tune")
    page.get_by_text("is at the dotted line").wait_for(timeout=300_000)
    press("Fill in the landscape")
    page.wait_for_timeout(2000)
    page.get_by_role("button", name="Cancel").locator("visible=true").wait_for(state="hidden", timeout=300_000)
    shoot("tune")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chromium() as browser:
        study = write_sample(Path(folder), "small")
        with served(study) as url, opened(browser, url) as page:
            walk_through(page, study.parent)
