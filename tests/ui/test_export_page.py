"""The Export page, without a browser."""

import json
from io import BytesIO
from zipfile import ZipFile

import smsma_viz as sv
from smsma_viz.ui.workbench.export_page import ExportPage
from smsma_viz.ui.workbench.state import State


def test_the_zip_reruns_the_fit_on_show_wherever_it_is_unpacked(small_toml, tmp_path):
    state = State(sv.Study.from_toml(small_toml))
    state.update(n_components=2)
    ZipFile(BytesIO(ExportPage(state)._everything())).extractall(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["n_components"] == sv.fit(sv.Study.from_toml(tmp_path / "study.toml")).n_components == 2
    assert sv.load(tmp_path / "run.smsma").n_components == 2
