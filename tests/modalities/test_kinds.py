"""Every registered kind of block, and one from outside the package, does all that a study asks of it."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.figures.report import report_html
from smsma_viz.modalities.registry import KINDS, source_type, space_from_record
from smsma_viz.study import cache
from smsma_viz.ui.kit import Text
from smsma_viz.ui.setup.draft_page import DraftPage
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.matching_card import MatchingCard
from smsma_viz.ui.workbench.shell import Workbench
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.chart import message
from smsma_viz.views.scene import Scene
from tests.modalities import toy
from tests.modalities.brains import write_matrices, write_surfaces, write_thickness_tables
from tests.studies import IDS, N, clinical_frame, write_genotypes, write_images
from tests.views.test_pages import visit

VALUES = np.random.default_rng(3).normal(size=(N, 5))


def write_audiograms(folder):
    (folder / "ears").mkdir()
    for subject, tones in zip(IDS, VALUES, strict=True):
        np.savetxt(folder / "ears" / f"{subject}.tones", tones)


WRITERS = {
    "images": lambda folder: write_images(folder, "mri/{}.nii"),
    "genotypes": lambda folder: write_genotypes(folder / "cohort.bed"),
    "table": lambda folder: pd.DataFrame(VALUES, clinical_frame().index, list("abcde")).to_csv(folder / "lipids.csv"),
    "regional": write_thickness_tables,
    "surfaces": write_surfaces,
    "connectomes": write_matrices,
    "audiograms": write_audiograms,
}
every_kind = pytest.mark.parametrize("key", [*KINDS, "audiograms"])


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "audiograms", toy.KIND)


def proposed(key, folder):
    """The study.toml that is proposed for a folder with a clinical table and one block."""
    clinical_frame().to_csv(folder / "clinical.csv")
    WRITERS[key](folder)
    return sv.propose(folder).to_toml(folder / "study.toml")


def fitted(toml):
    result = sv.fit(sv.Study.from_toml(toml), n_components=1)
    [(name, space)] = result.spaces.items()
    return result, name, space


@every_kind
def test_it_is_found_fitted_saved_and_scores_people(key, tmp_path):
    result, name, space = fitted(toml := proposed(key, tmp_path))
    assert result.blocks(KINDS[key].name) == [name] and isinstance(space, source_type(key).space_type)
    study = sv.Study.from_toml(toml)
    assert study.account().blocks[0].kind == key
    sv.save(result, tmp_path / "run.smsma")
    loaded = sv.load(tmp_path / "run.smsma")
    assert len(loaded.predict(study)) == N
    pd.testing.assert_frame_equal(loaded.predict(study), result.predict(study))
    pd.testing.assert_frame_equal(loaded.weights(name), result.weights(name))


@every_kind
def test_a_second_read_comes_from_the_cache(key, tmp_path, monkeypatch):
    toml, kind, reads = proposed(key, tmp_path), source_type(key), []
    reduce = kind.reduce
    monkeypatch.setattr(kind, "reduce", lambda *arguments: reads.append(1) or reduce(*arguments))
    [first], [second] = (sv.Study.from_toml(toml).cohort().blocks.values() for _ in range(2))
    np.testing.assert_array_equal(first.values, second.values)
    assert len(reads) == (1 if kind.is_cached else 2)


@every_kind
def test_the_report_and_the_dashboard_show_it_in_its_own_words(key, tmp_path):
    result, name, space = fitted(proposed(key, tmp_path))
    page = report_html(result)
    assert space.in_words() in unescape(page) and "data:image/png" in page
    assert ("table columns" in page) == (key == "table")
    workbench = Workbench(State(result), tmp_path, Text)
    shown = "\n".join(text for each in workbench._makers for text in visit(workbench, each))
    assert f"of {space.n_features:,} {space.unit}" in shown and "went wrong" not in shown
    assert [*workbench.state.images, *workbench.state.genotypes, *workbench.state.tables] == [name]

    flow = Flow(tmp_path)
    with ThreadPoolExecutor(1) as thread:  # Playwright may run a loop in this one
        thread.submit(asyncio.run, flow.open(tmp_path)).result()
    DraftPage(flow, flow.draft, MatchingCard(flow)).refresh()
    assert [block.kind for block in flow.draft.modalities] == [key] and flow.review.error is None


def own_chart(space, values, layer):
    return message(f"{len(values)} {space.unit}")


def test_a_kind_gets_bars_unless_it_draws_itself(tmp_path, monkeypatch):
    result, name, space = fitted(proposed("audiograms", tmp_path))
    scene = Scene(result, 1, "weights", ())
    assert {label.text for label in scene.bars(name).labels} == set(space.names)
    monkeypatch.setattr(toy.ToneSpace, "chart", f"{__name__}:own_chart")
    assert [label.text for label in scene.bars(name).labels] == ["5 tones"]


def test_new_people_of_another_kind_are_refused(tmp_path):
    result, name, _ = fitted(proposed("audiograms", tmp_path))
    with pytest.raises(sv.InputError, match="fitted on audiograms here, not on table"):
        result.predict(sv.Study(x={name: ["BMI"]}, clinical=clinical_frame()))


def test_a_saved_kind_that_is_unknown_is_named():
    with pytest.raises(sv.InputError, match="surfaces of the future"):
        space_from_record("surfaces of the future", {})


def test_editing_a_kind_outside_the_package_renews_its_cache(tmp_path, monkeypatch):
    code = tmp_path / "my_kind.py"
    code.write_text("from tests.modalities.toy import Audiograms\nclass Mine(Audiograms): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / "cache"))
    write_audiograms(tmp_path)

    def n_entries():
        sv.Study(x=import_module("my_kind").Mine(tmp_path / "ears")).cohort()
        return len(cache.entries())

    assert [n_entries(), n_entries()] == [1, 1]
    code.write_text(code.read_text() + "# edited\n")
    assert n_entries() == 2


def test_a_study_of_tables_loads_no_other_kind(tmp_path):
    code = "import sys, smsma_viz as sv; sv.Study.from_toml(sys.argv[1]).account(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, proposed("table", tmp_path)], text=True).split()
    assert "pandas" in modules and not {"nibabel", "bed_reader"} & set(modules)
