"""python -m tests.installed PYTHON: the package that PYTHON has installed works outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.browser import chromium, drawn, opened, running, slide, until

if __name__ == "__main__":
    command = [sys.argv[1], "-m", "smsma_viz"]
    with TemporaryDirectory() as folder:
        for arguments in ("sample demo --size tiny", "fit demo/study.toml --out results"):
            subprocess.run([*command, *arguments.split()], cwd=folder, check=True)
        assert json.loads(Path(folder, "results", "summary.json").read_text())["auc"]["y"] > 0.7
        server = running([*command, "serve", "--no-browser", "--port", "0"], r"http://\S+", cwd=folder)
        with server as address, chromium() as browser, opened(browser, address) as page:
            page.get_by_text("Held out: 10-fold").wait_for()
            until(page, lambda: "APOE" in drawn(page, "manhattan", "labels", "text")[0])
            before = drawn(page, "brain", "raster", "image")
            slide(page, "μ YZ", 0.8)
            until(page, lambda: drawn(page, "brain", "raster", "image") != before)
    print("The installed package works.")
