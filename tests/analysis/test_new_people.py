"""Who gets a score, who is refused, and who is known from the model's own study."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import smsma_viz as sv
from smsma_viz.analysis.prediction import Scored
from smsma_viz.analysis.ranges import Yardstick
from tests.analysis.studies import study_of, tables, write_study

X, Y, CLINICAL = tables(n=100)
OLD, NEW = slice(60), slice(60, None)


@pytest.fixture(scope="module")
def result():
    return sv.fit(study_of(X, Y, CLINICAL, OLD, covariates=["age"]))


@pytest.fixture(scope="module")
def sample_result(sample):
    return sv.fit(sample)


def blank_half(scans):
    pet = scans["pet"].copy()
    pet[: len(pet) // 2] = 0
    return {"pet": pet}


@pytest.mark.parametrize(
    ("spoil", "age", "fault"),
    [
        (lambda scans: {}, 75.2, None),
        (lambda scans: {"pet": scans["mri"]}, 75.2, "The pet scan"),
        (lambda scans: {}, 7.52, "AGE is 7.52"),
        (blank_half, 75.2, "The pet scan"),
        (lambda scans: {"mri": np.random.default_rng(0).random(scans["mri"].shape)}, 75.2, "The mri scan"),
    ],
    ids=["sound", "MRI as PET", "age", "half blank", "noise"],
)
def test_a_faulty_patient_gets_no_probability(sample_result, sample_toml, tmp_path, spoil, age, fault):
    files = {"mri": "mri/smwc1SIM001.nii.gz", "pet": "pet/SIM001.nii.gz"}
    images = {name: nib.load(sample_toml.parent / file) for name, file in files.items()}
    scans = {name: image.get_fdata(dtype=np.float32) for name, image in images.items()}
    for name, scan in (scans | spoil(scans)).items():
        nib.save(nib.Nifti1Image(scan, images[name].affine), tmp_path / f"{name}.nii")
    blocks = {name: sv.Images(tmp_path / f"{name}.nii", subjects=["new"]) for name in scans}
    table = sample_result.predict(sv.Study(y=blocks, clinical=pd.DataFrame({"AGE": age, "SEX": "M"}, ["new"])))
    if fault:
        assert table.loc["new"].isna().all() and fault in table.attrs["refused"]["new"]
    else:
        assert table.notna().all(axis=None) and not table.attrs["refused"]


def test_the_others_of_a_batch_are_scored_as_ever(result):
    y = Y | {"c": Y["c"].copy()}
    y["c"].loc["P070"] *= 1000
    spoiled = study_of(X, y, CLINICAL, NEW)
    table, sound = result.predict(spoiled), result.predict(study_of(X, Y, CLINICAL, NEW))
    assert list(table.attrs["refused"]) == ["P070"] and table.loc["P070"].isna().all()
    assert_frame_equal(table.drop("P070"), sound.drop("P070"))
    assert np.flatnonzero(np.isnan(result.predict_features(spoiled, "d")).any(axis=1)).tolist() == [10]
    with pytest.raises(sv.InputError, match="The c block is far unlike"):
        result.contributions(spoiled, "P070")
    found = sv.validate(result, spoiled)
    assert found.n_subjects == 39 and "The 1 whose data lie far outside" in repr(found)
    account = " ".join(Scored.of(result, spoiled, None).account(subjects=True))
    assert "Scored 39 people" in account and "P070: The c block" in account


def test_one_wild_cell_is_named(result):
    column = result.weights("c").set_index("feature")["component_1"].abs().idxmax()
    y = {"c": Y["c"].copy()}
    y["c"].loc["P070", column] = 40 * Y["c"][column].std().round()
    assert f"{column} is " in result.predict(study_of({}, y, CLINICAL, NEW)).attrs["refused"]["P070"]


def test_a_rare_flag_or_a_skewed_covariate_is_no_fault():
    rng = np.random.default_rng(0)
    x, y, clinical = tables(n=600)
    clinical = clinical.assign(rare=np.arange(600) % 50 == 0, rarer=np.arange(600) % 299 == 0).astype(
        {"rare": float, "rarer": float}
    )
    clinical["crp"] = rng.lognormal(size=600)
    fitted = sv.fit(study_of(x, y, clinical, slice(300), covariates=["rare", "rarer", "crp"]))
    refused = fitted.predict(study_of(x, y, clinical, slice(300, None))).attrs["refused"]
    assert len(refused) < 6 and not any("rare" in fault for fault in refused.values())


@given(st.integers(0, 1000), st.integers(0, 4))
def test_a_feature_that_few_people_have_is_not_summarised(seed, n_with):
    values = np.random.default_rng(seed).normal(size=(3, 30))
    values[0, n_with:], values[1, n_with:] = 0, np.nan
    assert Yardstick.learn(values, np.arange(3), np.arange(30), np.arange(30)).features.tolist() == [2]


@pytest.mark.parametrize("scores", [True, False])
def test_a_saved_model_refuses_the_same_people(result, tmp_path, scores):
    clinical = CLINICAL.copy()
    clinical.loc["P070", "age"] = 7.52
    loaded, new = sv.load(sv.save(result, tmp_path / "run.smsma", scores)), study_of(X, Y, clinical, NEW)
    assert loaded.predict(new).attrs["refused"] == result.predict(new).attrs["refused"] != {}
    assert (loaded.details.roster is not None) == scores


def test_a_model_that_withholds_a_rare_value_says_so(tmp_path):
    clinical = CLINICAL.assign(hand=["both", *np.resize(["left", "right"], 99)])
    fitted = sv.fit(study_of(X, Y, clinical, OLD, covariates=["hand"]))
    loaded, new = sv.load(sv.save(fitted, tmp_path / "run.smsma", scores=False)), study_of(X, Y, clinical, NEW)
    assert ["rare values of hand" in " ".join(each.predict(new).attrs["notes"]) for each in (fitted, loaded)] == [0, 1]


def test_a_fit_learns_no_ranges_until_they_are_needed():
    assert "ranges" not in vars(sv.fit(study_of(X, Y, CLINICAL, OLD)).origin)


def test_a_validation_names_the_blocks_that_it_used(result):
    found = sv.validate(result, study_of({}, {"d": Y["d"]}, CLINICAL, NEW))
    assert found.table.loc["y", "blocks"] == "d" and "also has a, b, c" in repr(found)


def test_a_misnamed_block_is_refused_but_a_spare_one_is_not(result):
    with pytest.raises(sv.InputError, match=r"'D'. Did you mean 'd'"):
        result.predict(study_of({}, {"c": Y["c"], "D": Y["d"]}, CLINICAL, NEW))
    assert result.predict(study_of(X, Y | {"e": Y["d"]}, CLINICAL, NEW)).attrs["blocks"] == ["c", "d"]


def test_genotypes_may_be_spare_but_not_misnamed(tmp_path):
    study = sv.Study.from_toml(write_study(tmp_path))
    new = sv.Study({"dna": study.x["snps"]}, study.y, study.clinical)
    with pytest.raises(sv.InputError, match="Unknown block 'dna'"):
        sv.fit(study).predict(new)
    two_scans = sv.Study(y=study.y | {"other": study.y["mri"]}, clinical=study.clinical, outcome="MMSE")
    assert sv.fit(two_scans).predict(new).attrs["blocks"] == ["mri"]


@pytest.mark.parametrize(("ill", "well"), [("ill", "well"), (1, 2)])
def test_a_contrary_case_is_refused(ill, well):
    clinical = CLINICAL.assign(dx=CLINICAL["dx"].map({"ill": ill, "well": well}))
    fitted = sv.fit(study_of(X, Y, clinical, OLD, case=ill))
    with pytest.raises(sv.InputError, match="but this study's cases are"):
        sv.validate(fitted, study_of(X, Y, clinical, NEW, case=well))
    renamed = CLINICAL.assign(dx=CLINICAL["dx"].map({"ill": "patient", "well": "healthy"}))
    assert "a case is patient" in repr(sv.validate(fitted, study_of(X, Y, renamed, NEW, case="patient")))


@pytest.mark.parametrize("sides", [(X, Y), ({}, {"d": Y["d"]})], ids=["all", "one block"])
def test_known_people_among_new_ones_are_told_apart(sides, tmp_path):
    fitted = sv.fit(study_of(X, Y, CLINICAL, OLD), test_size=0.3)
    trained, aside = fitted.scores.index[0], CLINICAL.index[OLD].difference(fitted.scores.index)[0]
    mixed = study_of(*sides, CLINICAL, CLINICAL.index.isin([trained, aside, *CLINICAL.index[NEW]]))
    for model in (fitted, sv.load(sv.save(fitted, tmp_path / "run.smsma"))):
        table = model.predict(mixed)
        assert len(table) == 41 and list(table.attrs["dropped"]) == [aside]
        assert sv.validate(model, mixed).n_subjects == 40


def test_one_unchanged_block_is_enough_to_know_a_person(result):
    mixed = study_of(X, Y | {"c": 1.1 * Y["c"]}, CLINICAL, slice(50, None))
    assert sv.validate(result, mixed).n_subjects == 40


def test_an_unknown_site_is_no_fault_and_is_noted():
    fitted = sv.fit(study_of(X, Y, CLINICAL, OLD, site="site"))
    table = fitted.predict(study_of(X, Y, CLINICAL.assign(site="east"), NEW))
    assert table.notna().all(axis=None) and "site" in " ".join(table.attrs["notes"])


def test_a_distant_ancestry_is_refused_in_plain_words(tmp_path):
    study = sv.Study.from_toml(write_study(tmp_path))
    fitted = sv.fit(sv.Study(study.x, study.y, study.clinical, outcome="MMSE", ancestry=2))
    cohort = fitted.origin.cohort
    moved = replace(cohort, covariates=cohort.covariates + 20 * cohort.covariates.std())
    refused = Scored(fitted, moved, np.arange(1)).refused
    assert list(refused.values()) == ["This person's ancestry is far from that of the study's subjects."]


def test_a_file_without_a_roster_withholds_only_from_what_looks_like_its_study(tmp_path):
    study = study_of(X, Y, CLINICAL, OLD)
    fitted = sv.fit(study, test_size=0.3)
    loaded = sv.load(sv.save(fitted, tmp_path / "run.smsma"))
    loaded = replace(loaded, details=replace(loaded.details, roster=None, ranges=None))
    mixed = study_of(X, Y, CLINICAL, CLINICAL.index.isin([fitted.scores.index[0], *CLINICAL.index[NEW]]))
    assert len(loaded.predict(mixed)) == 41 and sv.validate(loaded, mixed).n_subjects == 40
    assert loaded.predict(study).index.equals(fitted.scores.index)
