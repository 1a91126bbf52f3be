import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.analysis.workspace import Workspace
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, silent
from smsma_viz.simulate import clinic, sample
from smsma_viz.simulate.sample import write_sample

COMMITTED = Path(__file__).parents[2] / "sample_data"


@pytest.fixture(scope="module")
def planted():
    return json.loads((COMMITTED / "planted.json").read_text())


@pytest.fixture(scope="module")
def study():
    return sv.Study.from_toml(COMMITTED / "study.toml")


@pytest.fixture(scope="module")
def result(study):
    return sv.fit(study, progress=silent)


def files(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def test_the_committed_sample_is_small_and_is_what_the_generator_writes(tmp_path):
    write_sample(tmp_path, "tiny", progress=silent)
    assert files(tmp_path) == files(COMMITTED)
    assert sum((COMMITTED / name).stat().st_size for name in files(COMMITTED)) < 5_000_000
    for name in ("study.toml", "README.md", "clinical.csv", "cohort.bim"):
        assert (tmp_path / name).read_text("utf-8") == (COMMITTED / name).read_text("utf-8")
    fresh, kept = (nib.load(folder / "mri/smwc1SIM001.nii.gz").get_fdata() for folder in (tmp_path, COMMITTED))
    np.testing.assert_allclose(fresh, kept, atol=kept.max() / 250)


def test_the_images_predict_the_diagnosis_about_as_well_as_in_the_paper(result):
    assert 0.85 <= sv.evaluate(result, progress=silent).auc["y"] <= 0.97


def test_the_diagnosis_map_shows_the_diseased_regions_and_not_the_others(result, planted):
    for region in planted["regions"]:
        image = result.brain_map(region["block"], "diagnosis")
        voxel = np.rint(nib.affines.apply_affine(np.linalg.inv(image.affine), region["centre"])).astype(int)
        relative = image.get_fdata()[tuple(voxel)] / np.abs(image.get_fdata()).max()
        assert relative < -0.4 if region["factor"] == "disease" else abs(relative) < 0.3, region["name"]


def test_the_diseases_loci_are_the_three_highest_peaks(result, planted):
    ranked = result.weights("snps").sort_values("diagnosis", key=abs, ascending=False)
    top = ranked.drop_duplicates("chromosome").head(3)
    loci = {str(locus["chromosome"]): locus["position"] for locus in planted["loci"] if locus["factor"] == "disease"}
    assert set(top["chromosome"].astype(str)) == set(loci)
    assert (top["position"] - top["chromosome"].astype(str).map(loci)).abs().max() < 5000


@pytest.mark.parametrize(("mu_yz", "factor"), [(0, "unrelated"), (0.8, "disease")])
def test_supervision_changes_the_first_component(study, planted, mu_yz, factor):
    scores = sv.fit(study, mu_yz=mu_yz, progress=silent).scores
    assert abs(scores["y_1"].corr(pd.Series(planted["factors"][factor]))) > 0.9


def test_the_permutation_test_finds_both_patterns(result):
    found = sv.permutation_test(result, 19, n_components=2, progress=silent)
    assert [found.outcome, *found.association] == [1 / 20] * 3


def test_the_cached_sample_is_written_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path))
    monkeypatch.setitem(sample.SIZES, "small", sample.Size(20, 12, 1, 500))
    steps = []
    assert sv.sample_study(lambda step, done, total: steps.append(step)).synthetic
    assert len(list(tmp_path.glob("sample-*/study.toml"))) == 1
    written = len(steps)
    sv.sample_study(lambda step, done, total: steps.append(step))
    assert len(steps) == written > 0


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "clinical.csv").write_text("mine")
    with pytest.raises(InputError, match="already holds clinical.csv"):
        write_sample(tmp_path, "tiny")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_interruption_leaves_nothing(tmp_path):
    def cancel(step, done, total):
        if "images" in step:
            raise Cancelled

    with pytest.raises(Cancelled):
        write_sample(tmp_path, "tiny", progress=cancel)
    assert not list(tmp_path.iterdir())


def test_a_wrong_size_or_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'paper'"):
        write_sample(tmp_path, "papers")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write to"):
        write_sample(tmp_path / "file", "tiny")


def test_the_clinic_has_groups_gaps_sites_and_conversions(tmp_path, monkeypatch):
    monkeypatch.setitem(sample.SIZES, "tiny", sample.Size(80, 12, 1, 500))
    monkeypatch.setattr(clinic, "N_PEOPLE", 100)
    study = sv.Study.from_toml(write_sample(tmp_path, "tiny", progress=silent, design="clinic"))
    matching = study.matching()
    assert study.synthetic and "Synthetic" in (tmp_path / "README.md").read_text("utf-8")
    assert matching.clinical.diagnosis.counts() == {"CN": 30, "MCI": 45, "AD": 25}
    assert 30 < len(matching.lacking) < 70 and matching.clinical.sites["SITE"].nunique() == 4
    followed = sv.Study.from_toml(tmp_path / "conversion.toml").matching()
    assert len(followed.subjects) == 45 and followed.clinical.survival
    scaled = Workspace.of(study.cohort(silent)).everyone.whole(True)
    north, west = np.median(scaled.y["mri"].harmony.gains, axis=0)[[1, 3]]
    assert north / west > 1.4 and scaled.x["snps"].scaler().harmony is None
