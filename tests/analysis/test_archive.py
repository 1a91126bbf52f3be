import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from tests.analysis.studies import write_study
from tests.analysis.version1.write import figures, studies

VERSION_1 = Path(__file__).with_name("version1")


@pytest.fixture(scope="module")
def toml(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def result(toml):
    result = sv.tune(sv.Study.from_toml(toml), vary=["lambda"], n_nested=2, test_size=0.3)
    sv.evidence(result, n_permutations=3, n_bootstraps=3, n_folds=2)
    sv.reveal(result)
    return result


@pytest.fixture
def saved(result, tmp_path):
    return sv.save(result, tmp_path / "run.smsma")


def test_a_file_shows_and_predicts_without_its_data_or_cache(tmp_path, monkeypatch, toml):
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / "gone" / "cache"))
    fitted = sv.fit(sv.Study.from_toml(write_study(tmp_path / "gone")))
    sv.save(fitted, tmp_path / "run.smsma")
    shutil.rmtree(tmp_path / "gone")
    loaded, new = sv.load(tmp_path / "run.smsma"), sv.Study.from_toml(toml)
    assert_frame_equal(loaded.predict(new), fitted.predict(new))
    assert_array_equal(loaded.brain_map("mri", "outcome").dataobj, fitted.brain_map("mri", "outcome").dataobj)
    with pytest.raises(sv.InputError, match="needs the study's data"):
        sv.evaluate(loaded)


def test_everything_survives_saving_twice(result, saved):
    loaded = sv.load(sv.save(sv.load(saved), saved.with_name("again.smsma")))
    assert loaded.settings == result.settings and judge(loaded) == judge(result)
    for name in ("components", "scores", "nested_scores"):
        assert_frame_equal(getattr(loaded, name), getattr(result, name))
    for block in result.blocks():
        assert_frame_equal(loaded.weights(block), result.weights(block))
        assert_frame_equal(loaded.loadings(block), result.loadings(block), atol=1e-6)
    assert_frame_equal(sv.evaluate(loaded).table, result.findings.evaluation.table)


def test_unnamed_columns_survive(tmp_path):
    study = sv.Study(pd.DataFrame(np.random.default_rng(0).standard_normal((20, 4))))
    fitted = sv.fit(study)
    assert_frame_equal(sv.load(sv.save(fitted, tmp_path / "run.smsma")).predict(study), fitted.predict(study))


def test_without_scores_a_model_still_refuses_to_validate_on_its_own_study(tmp_path, toml):
    path = sv.save(sv.fit(sv.Study.from_toml(toml)), tmp_path / "run.smsma", scores=False)
    with pytest.raises(sv.InputError, match="fitted on do not count"):
        sv.validate(sv.load(path), sv.Study.from_toml(toml))


def test_without_scores_a_file_holds_nothing_by_subject(result, tmp_path, toml):
    path = sv.save(result, tmp_path / "run.smsma", scores=False)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert not any(b"SUBJ" in content for content in members.values())
    assert json.loads(members.pop("record.json"))["holds_subject_scores"] is False
    assert not any(result.about.n_subjects in np.load(io.BytesIO(each)).shape for each in members.values())
    loaded, new = sv.load(path), sv.Study.from_toml(toml)
    assert_frame_equal(loaded.predict(new), result.predict(new))
    assert sv.evaluate(loaded).auc == result.findings.evaluation.auc
    with pytest.raises(sv.InputError, match="without its per-subject scores"):
        _ = loaded.scores


def test_a_version_1_file_still_opens_and_predicts(toml):
    loaded = sv.load(VERSION_1 / "run.smsma")
    expected = pd.read_csv(VERSION_1 / "predictions.csv", index_col="subject")
    assert_frame_equal(loaded.predict(sv.Study.from_toml(toml)), expected, atol=1e-4)
    assert loaded.findings.tuning and loaded.findings.selection and loaded.findings.test
    assert loaded.brain_map("mri").shape == (14, 16, 14) and "permutation p" in str(judge(loaded))


@pytest.fixture(scope="module")
def released_studies(tmp_path_factory):
    return studies(tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("name", ["imaging", "imaging_no_scores", "tables", "tables_no_scores"])
def test_the_releases_files_open_whole_and_predict_the_same(name, released_studies, tmp_path):
    study, old = name.removesuffix("_no_scores"), sv.load(VERSION_1 / f"{name}.smsma")
    expected = pd.read_csv(VERSION_1 / f"{study}.csv", index_col="subject")
    then = json.loads((VERSION_1 / "figures.json").read_text())[study]
    for loaded in (old, sv.load(sv.save(old, tmp_path / "again.smsma"))):
        predicted = loaded.predict(released_studies[study], reveal=True)
        assert_frame_equal(predicted.loc[expected.index], expected, atol=1e-4)
        for key, now in figures(loaded).items():
            assert_allclose(np.array(now, float), np.array(then[key], float), err_msg=key)
        assert (loaded.people is not None) == (name == study)
        assert (loaded.findings.compared is not None) == (study == "imaging")


def test_a_version_1_file_keeps_its_test_set_unseen(released_studies):
    loaded = sv.load(VERSION_1 / "tables.smsma")
    assert loaded.predict(released_studies["tables"]).index.equals(loaded.scores.index)


def rewrite(path, name, change, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w", method) as archive:
        for each, content in members.items():
            archive.writestr(each, change(content) if each == name else content)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 3, "newer smsma_viz"),
        (["format"], "other", "not a saved"),
        (["settings", "n_components"], 10**400, "damaged"),
        (["model", "blocks", "mri", "weights"], {"$array": "0.npy"}, "damaged"),
        (["model", "blocks"], {}, "damaged"),
        (["spaces", "mri", 0], "movie", "damaged"),
        (["covariate_space", "levels"], {"AGE": [1, None]}, "damaged"),
        (["covariate_space", "ancestry"], [1], "damaged"),
        (["findings", "evaluation", "baselines", "metrics", "outcome", "other"], {}, "baselines"),
        (["details", "readouts"], {}, "is missing"),
        (["findings", "test", "model", "metrics"], {"$array": "0.npy"}, "damaged"),
        (["findings", "selection", "in_any", "mri"], {"$array": "0.npy"}, "at findings.selection.in_any"),
        (["people", "subjects"], ["one"], "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_entry_is_refused_on_opening(saved, place, value, message):
    def change(content):
        node = record = json.loads(content)
        for key in place[:-1]:
            node = node[key]
        node[place[-1]] = value
        return json.dumps(record)

    rewrite(saved, "record.json", change)
    with pytest.raises(sv.InputError, match=message):
        sv.load(saved)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: rewrite(path, "0.npy", lambda content: content.replace(b"{", b"(", 1)),
        lambda path: rewrite(path, "0.npy", lambda content: content.replace(b"'|", b"',", 1)),
        lambda path: rewrite(path, "0.npy", lambda content: content.replace(b"'|i1'", b"'|O' ", 1)),
        lambda path: rewrite(path, "0.npy", bytes, zipfile.ZIP_LZMA),
    ],
    ids=["empty", "cut short", "header brackets", "header type", "pickle", "compression"],
)
def test_damaged_bytes_are_refused(saved, spoil):
    spoil(saved)
    with pytest.raises(sv.InputError, match="damaged"):
        sv.load(saved)


def test_a_file_is_private_and_not_replaced_unasked(result, saved):
    assert os.name == "nt" or saved.stat().st_mode & 0o077 == 0
    with pytest.raises(sv.InputError, match="already exists"):
        sv.save(result, saved, scores=False)
    assert sv.load(saved).people
    assert sv.load(sv.save(result, saved, scores=False, overwrite=True)).people is None


def test_ctrl_c_during_saving_leaves_the_old_file_and_no_other(result, saved, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sv.save(result, saved, overwrite=True)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_death_during_saving_leaves_the_old_file(saved):
    before = saved.read_bytes()
    code = (
        "import os, sys, numpy, smsma_viz as sv; numpy.lib.format.write_array = lambda *a, **k: os._exit(9);"
        "sv.save(sv.load(sys.argv[1]), sys.argv[1], overwrite=True)"
    )
    assert subprocess.run([sys.executable, "-c", code, saved], check=False).returncode == 9
    assert saved.read_bytes() == before
