"""Changing a set-up loses neither choices, uploads nor sliders, and follows the files on disk."""

import asyncio
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import smsma_viz as sv
from smsma_viz.discovery.draft import Draft, DraftBlock
from smsma_viz.model.settings import SIDES, Settings
from smsma_viz.ui.kit.wording import on_screen
from smsma_viz.ui.setup.flow import QUALITY, SETUP, Flow
from smsma_viz.ui.setup.saving import Saver
from tests.studies import IDS, N, clinical_frame, write_genotypes, write_images

SHEET = clinical_frame().to_csv().encode()
SLIDERS = {
    "n_components": 1,
    "mu_yz": 0.3,
    "keep_y": {"grey_matter": 5},
    "keep_x": {"snps": 7},
    "chosen": {"keep_x": {"snps": 7}},
}


def run(steps):
    with ThreadPoolExecutor(1) as thread:  # Playwright runs a loop in this one
        return thread.submit(asyncio.run, steps()).result()


@pytest.fixture
def folder(tmp_path):
    write_images(tmp_path / "clinic", "mri/wc1{}.nii")
    return tmp_path / "clinic"


async def show(flow):
    await flow.load()
    flow.showing(study := await flow.finish())
    return study


async def edit(flow):
    flow.edited()
    await flow.check()


def test_sliders_follow_a_renamed_modality_and_never_reach_another_study(folder):
    write_genotypes(folder / "cohort.bed")
    (folder / "clinical.csv").write_bytes(SHEET)
    flow = Flow(folder, lambda: SLIDERS)

    async def steps():
        await flow.open(folder)
        await show(flow)
        assert flow.model_table() == SLIDERS
        snps, scans = sorted(flow.draft.modalities, key=lambda each: each.side)
        scans.name = "mri"
        await edit(flow)
        await flow.load()
        fitted = sv.fit(await flow.finish()).settings
        assert (fitted.mu_yz, fitted.keep_y) == (0.3, {"mri": 5}) and list(fitted.chosen) == ["keep_x"]
        flow.draft.modalities.remove(snps)
        await edit(flow)
        await Saver(flow)._save(False)
        assert sv.fit(sv.Study.from_toml(folder / "study.toml")).settings.keep_y == {"mri": 5}
        await flow.open(folder)
        assert flow.model_table() == {}
        await flow.open(folder / "study.toml")
        assert flow.model_table() == {"n_components": 1, "keep_y": {"mri": 5}}

    run(steps)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from("abcd"), st.sampled_from(["x", "y", None])),
        min_size=3,
        max_size=3,
        unique_by=lambda pair: pair[0],
    )
)
def test_each_block_keeps_its_own_sparsity_wherever_it_goes(places):
    blocks = [DraftBlock(name, side, {"columns": [name]}) for name, side in zip("abc", "xyy", strict=True)]
    draft = Draft(None, list(blocks))
    draft.take_model({"lambda_x": 0.1, "keep_y": {"b": 2, "c": 3}})
    for block, (name, side) in zip(blocks, places, strict=True):
        block.name, block.side = name, side
    draft.modalities = [block for block in blocks if block.side]
    found = Settings.from_dict(draft.model_table())
    for side in SIDES:
        found.check_blocks(side, [block.name for block in blocks if block.side == side])
    for block, expected in zip(blocks, [(0.1, None), (None, 2), (None, 3)], strict=True):
        if block.side:
            assert tuple(found.of(kind, block.side, block.name) for kind in ("lambda", "keep")) == expected


def test_uploads_add_up_outlive_a_reload_and_are_saved_with_the_study(folder, tmp_path):
    write_genotypes(tmp_path / "own" / "cohort.bed")
    first = Flow(folder)

    async def steps():
        await first.open(folder)
        first.draft.modalities[0].name = "mine"
        await first.upload({"clinical.csv": SHEET}, folder)
        assert first.draft.clinical["covariates"] == ["AGE", "SEX"]
        first.draft.clinical["covariates"] = ["BMI"]
        for join in (True, False):
            await first.upload({"letter.pdf": b"%PDF"}, folder, join)
            assert first.notice
        await first.upload({path.name: path.read_bytes() for path in (tmp_path / "own").iterdir()}, folder)
        await show(first)
        flow = first.copy(dict)
        first.close()
        await flow.turn_to(SETUP)
        flow.draft.clinical["outcome"] = "MMSE"
        await edit(flow)
        await Saver(flow)._save(False)
        flow.close()
        assert not flow.uploads.folder.exists()

    run(steps)
    saved = sv.Study.from_toml(folder / "study.toml")
    assert (list(saved.x), list(saved.y), saved.subjects) == (["snps"], ["mine"], IDS)
    assert (saved.roles.outcome, saved.roles.covariates) == ("MMSE", ["BMI"])


def test_files_that_are_mended_or_removed_are_noticed(folder):
    (folder / "clinical.csv").write_bytes(b"\0\1\2")
    scans = {path: path.read_bytes() for path in (folder / "mri").iterdir()}
    flow = Flow(folder)

    async def steps():
        for path in scans:
            path.write_bytes(b"not an image")
        await flow.open(folder)
        assert "Not used: mri/wc1{subject}.nii" in flow.findings.notes[0]
        for path, content in {**scans, folder / "clinical.csv": SHEET}.items():
            path.write_bytes(content)
        await flow.look_again()
        assert not flow.findings.notes and flow.draft.clinical["diagnosis"] == "DX"
        study = await show(flow)
        assert list(study.y) == ["grey_matter"] and not study.x and study.roles.covariates == ["AGE", "SEX"]
        assert await flow.finish() is study and flow.page == QUALITY
        (folder / "mri" / "wc1003.nii").unlink()
        assert await flow.finish() is None and "have changed" in flow.news
        assert len((await show(flow)).subjects) == N - 1

    run(steps)


def test_subjects_are_left_out_by_name():
    frame = clinical_frame()
    study = sv.Study(frame[["AGE", "BMI"]], clinical=frame, outcome="MMSE")
    fewer = study.leaving_out(["003"])
    assert study.subjects == IDS and fewer.subjects == [each for each in IDS if each != "003"]
    assert fewer.account().dropped == {"003": "left out by choice"}
    with pytest.raises(sv.InputError, match="names 3, but the study has no such subject"):
        study.leaving_out(["3"]).matching()


def test_those_left_out_are_named_in_no_export_without_scores(tmp_path):
    (tmp_path / "clinical.csv").write_bytes(SHEET)
    study = sv.Study(["AGE", "BMI"], clinical=tmp_path / "clinical.csv", outcome="MMSE", leave_out=["007"])
    result = sv.fit(study, n_components=1, mu_xz=1, keep_x=2)
    assert "007" not in result.predict(study.leaving_out(["007"])).index
    assert not (sv.export(result, tmp_path / "out", scores=False) / "study.toml").exists()


def test_those_left_out_are_saved(folder):
    study = sv.Study(y=sv.Images(folder / "mri/wc1{subject}.nii"), leave_out=["007"])
    assert tomllib.loads(study.toml_text())["leave_out"] == ["007"]
    assert "007" not in sv.Study.from_toml(study.to_toml(folder / "study.toml")).matching().subjects


def test_messages_name_the_fields_on_screen():
    said = "Block 'a': list them under `missing`, as `plink2 --pca` does. n_starts is 0 in beta/eta.csv or 'keep_x'."
    assert on_screen(said) == (
        "Modality 'a': list them under “Codes for a missing value”, as `plink2 --pca` does. “Starts” is 0 in "
        "beta/eta.csv or 'keep_x'."
    )
