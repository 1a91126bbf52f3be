"""With incomplete = "keep", each block learns from those who have it, and lacking one predicts nothing."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import smsma_viz as sv
from smsma_viz.views.methods import methods
from tests.analysis.test_added_value import N, people, study_of


def with_gaps(blocks, clinical, seed=0):
    """Most cases had PET, and few controls; the genes are missing at random."""
    chance = np.random.default_rng(seed).random((2, len(clinical)))
    has = {"pet": chance[0] < np.where(clinical.dx == "AD", 0.8, 0.25), "genes": chance[1] < 0.7}
    return {name: block[has[name]] if name in has else block for name, block in blocks.items()}, clinical


@pytest.fixture(scope="module")
def data():
    return with_gaps(*people())


@pytest.fixture(scope="module")
def result(data):
    return sv.fit(study_of(*data, incomplete="keep"))


def test_everyone_is_kept_and_the_account_says_who_has_what(data, result):
    complete = data[0]["pet"].index.intersection(data[0]["genes"].index)
    assert result.about.n_subjects == N and "lack pet" in methods(result)
    assert set(result.scores.x_1.dropna().index) == set(data[0]["genes"].index)
    for study, n_analysed in ((result.origin.study, N), (study_of(*data), len(complete))):
        table = study.account().who_has_what
        assert table.header == ["Have", "Subjects", "Analysed", "AD", "CN"] and table.rows[0][1] == str(len(complete))
        assert [sum(int(row[n]) for row in table.rows) for n in (1, 2)] == [N, n_analysed]
    assert not study_of(*people(30)).account().who_has_what.rows


def test_a_block_learns_from_those_who_have_it(data):
    blocks, clinical = data
    settings = {"n_components": 1, "mu_yz": 1, "keep_y": 5}
    kept = study_of({name: blocks[name] for name in ("pet", "mri")}, clinical, incomplete="keep")
    weights = [sv.fit(each, **settings).weights("pet") for each in (kept, study_of({"pet": blocks["pet"]}, clinical))]
    assert_allclose(weights[0].component_1, weights[1].component_1, atol=1e-6)


def test_each_person_is_scored_from_what_they_have(result, tmp_path):
    blocks, clinical = with_gaps(*people(40, 3))
    loaded = sv.load(sv.save(result, tmp_path / "a.smsma", scores=False))
    mixed = loaded.predict(study_of(blocks, clinical))
    assert len(mixed) == 40 and mixed.x_1.isna().sum() == 40 - len(blocks["genes"])
    only_mri = clinical.index.difference(blocks["pet"].index.union(blocks["genes"].index))
    for subjects, names in ((only_mri, ["mri"]), (blocks["pet"].index.intersection(blocks["genes"].index), blocks)):
        alone = result.predict(study_of({name: blocks[name] for name in names}, clinical.loc[subjects]))
        assert_allclose(mixed.loc[alone.index, alone.columns], alone, atol=1e-8)
    assert list(result.contributions(study_of(blocks, clinical), only_mri[0]).features) == ["mri"]
    assert sv.validate(loaded, study_of(blocks, clinical)).auc["x"] > 0.6


def test_lacking_a_scan_predicts_nothing_though_it_follows_the_diagnosis(result):
    blocks, clinical = people(1500, 4)
    everyone = result.predict(study_of(blocks, clinical)).combined_probability
    without = result.predict(study_of({name: blocks[name] for name in ("genes", "mri")}, clinical)).combined_probability
    assert_allclose([everyone.mean(), without.mean()], (clinical.dx == "AD").mean(), atol=0.06)


def test_noise_with_telling_gaps_stays_at_chance(data):
    blocks, clinical = data
    rng = np.random.default_rng(1)
    noise = {name: pd.DataFrame(rng.normal(size=(len(each), 40)), each.index) for name, each in blocks.items()}
    assert roc_auc_score(clinical.dx == "AD", clinical.index.isin(noise["pet"].index)) > 0.7
    fitted = sv.fit(study_of(noise, clinical, covariates=None, incomplete="keep"))
    evaluation = sv.evaluate(fitted, 5, baselines=True)
    assert (evaluation.table.auc - 0.5).abs().max() < 0.1
    assert evaluation.gains.set_index("adds").subjects["pet"].max() == len(noise["pet"])


def test_a_blank_row_is_a_block_that_is_lacked_and_the_key_survives_study_toml(data, tmp_path):
    blocks, clinical = data
    clinical.join(blocks["pet"].add_prefix("pet")).join(blocks["mri"].add_prefix("mri")).to_csv(tmp_path / "t.csv")
    columns = {"pet": ["pet*"], "mri": ["mri*"]}
    study = sv.Study(y=columns, clinical=tmp_path / "t.csv", outcome="score", incomplete="keep")
    opened = sv.Study.from_toml(study.to_toml(tmp_path / "study.toml"))
    assert opened.cohort().y["pet"].has.sum() == len(blocks["pet"])


def test_faults_are_named(data):
    blocks, clinical = data
    with pytest.raises(sv.InputError, match='"drop" or "keep"'):
        study_of(blocks, clinical, incomplete=True)
    with pytest.raises(sv.InputError, match="Only 4 of the subjects have pet"):
        study_of(blocks | {"pet": blocks["pet"][:4]}, clinical, incomplete="keep").cohort()


def test_the_chance_of_an_event_does_not_follow_who_was_scanned(data):
    blocks, clinical = data
    days = np.random.default_rng(0).exponential(1000 * np.exp(-clinical.score / 2))
    followed = clinical.assign(days=np.minimum(days, 2000), event=(days < 2000).astype(int))
    roles = {"diagnosis": None, "case": None, "outcome": None, "time": "days", "event": "event", "incomplete": "keep"}
    fitted = sv.fit(study_of(blocks, followed, **roles))
    predicted = fitted.predict(fitted.origin.study).filter(like="probability_within")
    assert len(predicted.columns) and predicted.notna().all(axis=None)
    first = predicted.filter(like="combined").iloc[:, 0]
    assert first.mean() == pytest.approx((days / 365.25 < fitted.headline.horizons[0]).mean(), abs=0.05)


def test_images_and_genotypes_may_be_lacked_from_proposal_to_report(sample_toml, tmp_path):
    folder = shutil.copytree(sample_toml.parent, tmp_path / "clinic", ignore=shutil.ignore_patterns("*.toml", "mri"))
    for path in sorted((folder / "pet").iterdir())[::3]:
        path.unlink()
    family = next(folder.rglob("*.fam"))
    lines = family.read_text().splitlines()
    family.write_text("\n".join(line.replace("SIM", "OTHER") if n % 4 == 1 else line for n, line in enumerate(lines)))
    study = sv.propose(folder)
    assert 'incomplete = "keep"' in study.toml_text()
    fitted = sv.fit(study, n_components=2)
    assert fitted.about.n_subjects > max(block.has.sum() for block in study.cohort().blocks.values())
    assert sv.scan(fitted).outcome("pet").t.notna().any()
    assert "lack pet" in methods(sv.load(sv.save(fitted, tmp_path / "a.smsma", scores=False)))


def test_confounds_are_among_those_who_have_the_side(data):
    blocks, clinical = data
    clinical = clinical.assign(first_gene=blocks["genes"].iloc[:, 0].reindex(clinical.index).fillna(9.0))
    result = sv.fit(study_of(blocks, clinical, incomplete="keep"), n_components=1, keep_x=1.0)
    expected = result.scores.x_1.corr(clinical.first_gene)
    assert_allclose(result.confounds().loc["first_gene", "x_1"], expected, atol=1e-6)
