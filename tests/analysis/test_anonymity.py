"""What is written without scores gives no small group's values. Most tests change those values, or try to read them."""

import zipfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import smsma_viz as sv
from smsma_viz.analysis.anonymity import anonymous
from smsma_viz.analysis.workspace import covariates_of
from smsma_viz.core.privacy import LEAST_GROUP, people_of, rare_features, singled_out
from smsma_viz.study.demographics import demographics
from tests.analysis.studies import study_of, tables

N = 60


def shared(result, folder):
    return sv.load(sv.save(result, folder / "shared.smsma", scores=False, overwrite=True))


def first(count, value=1.0, others=0.0):
    return np.where(np.arange(N) < count, value, others)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 3))
def test_rare_features_are_those_that_counting_finds(seed, visits):
    rng = np.random.default_rng(seed)
    people = rng.permutation(np.repeat(np.arange(20), visits))
    shares = rng.uniform(0, 1, (2, 30, 1)) ** 3
    values = np.where(rng.random((30, len(people))) < shares[0] / 3, rng.normal(size=(30, len(people))), 7.0)
    values[:10][rng.random((10, len(people))) < shares[1, :10] / 3] = np.nan
    expected = [0 < len(set(people[(row != 7) & ~np.isnan(row)])) < LEAST_GROUP for row in values]
    assert list(rare_features(values, np.arange(len(people)), people)) == expected


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 8), st.integers(1, 3))
def test_a_level_is_singled_out_in_any_coding_exactly_if_it_is_small(seed, size, visits):
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(100), visits)
    level = np.where(people < size, 0, 1 + people % 2)
    columns = np.column_stack([level == 1, level == 2, rng.normal(size=len(people))]) @ rng.normal(size=(3, 3))
    assert list(singled_out(columns, people)) == list((level == 0) & (size < LEAST_GROUP))


def test_a_large_group_is_many_people():
    assert len(set(people_of(np.r_[[0] * 3, [1] * 40]))) == 41


@pytest.mark.parametrize("column", [first(1), first(4), first(1, "Aarau", "Bern"), first(1, 500.0, np.arange(N) % 3)])
def test_slopes_and_design_owe_nothing_to_those_singled_out(column, tmp_path):
    x, y, clinical = tables()
    clinical["flag"] = column
    study = study_of(x, y, clinical, covariates=["age", "flag"])
    result = sv.fit(study, n_components=2)
    model, others = shared(result, tmp_path).model, column != column[0]
    design = model.design.columns(covariates_of(study.cohort()))[others]
    assert_allclose(design.mean(axis=0), 0, atol=1e-9)
    assert_allclose(design.T @ design, np.eye(model.design.rank), atol=1e-9)
    scaler = model.blocks["d"].scaler
    assert_allclose(scaler.slopes, y["d"].to_numpy()[others][:, scaler.features].T @ design, atol=1e-8)
    assert_allclose(model.outcome.slopes, clinical["score"].to_numpy()[others] @ design, atol=1e-8)
    ranges = shared(result, tmp_path).details.ranges.covariates
    assert_allclose(ranges.centre, model.design.mean[ranges.features])
    ordinary = study_of(x, y, clinical, others, covariates=["age", "flag"])
    before, after = (each.predict(ordinary)["probability"] for each in (result, shared(result, tmp_path)))
    assert (before - after).abs().mean() < 0.03


def test_a_sites_only_measurement_is_not_its_slope():
    x, y, clinical = tables()
    y["d"].iloc[3::3, 0] = np.nan
    scalers = []
    for value in (1.0, 2.0):
        y["d"].iloc[0, 0] = value
        result = sv.fit(study_of(x, y, clinical.rename(columns={"site": "diet"}), covariates=["diet"]), lambda_y=0)
        scalers.append(anonymous(result).model.blocks["d"].scaler)
    for name in ("centre", "slopes", "inverse_scale"):
        assert_allclose(*(getattr(scaler, name)[0] for scaler in scalers))


def test_rare_features_and_levels_are_left_out(tmp_path):
    x, y, clinical = tables()
    common = np.resize(["b", "c", "c", "c"], N)
    y["d"] = y["d"].assign(drug=first(2, 40.0), test=first(3, np.arange(N), np.nan), cause=first(1, "ALS", common))
    result = sv.fit(study_of(x, y, clinical), lambda_y=0, n_components=2)
    sv.stability(result, 3)
    loaded = shared(result, tmp_path)
    for layer in ("weights", "loadings", "stability"):
        values = pd.Series(loaded.feature_values("d", 1, layer), loaded.space("d").names)
        assert list(values.index[values == 0]) == ["drug", "test", "cause=b"]
    assert "ALS" not in str(loaded.space("d").levels) and "3 of the features of d" in loaded.notes[-1]
    assert list(loaded.model.blocks["d"].scaler.features[-2:]) == list(loaded.space("d").find(["d29", "cause=c"]))


def test_small_sites_and_levels_are_not_named_and_everyone_is_still_scored(tmp_path):
    x, y, clinical = tables()
    clinical = clinical.assign(site=first(2, "Zurich", clinical.site), diet=first(1, "vegan", ["fish", "meat"] * 30))
    study = study_of(x, y, clinical, covariates=["diet"])
    result = sv.fit(study, n_components=2)
    loaded = shared(result, tmp_path)
    text = zipfile.ZipFile(tmp_path / "shared.smsma").read("record.json")
    assert b"north" in text and b"Zurich" not in text and b"vegan" not in text
    change = (loaded.predict(study)["probability"] - result.predict(study)["probability"]).abs()
    assert change.notna().all() and change[2:].mean() < 0.03
    with pytest.raises(sv.InputError, match="never saw"):
        loaded.predict(study_of(x, y, clinical.replace("meat", "beef"), covariates=["diet"]))


@pytest.mark.parametrize(("site", "likeness"), [(False, 0.99), ("site", 0.9)])
def test_a_component_of_one_outlier_is_not_their_data(site, likeness):
    x, y, clinical = tables()
    y["d"].iloc[0] *= 300
    result = sv.fit(study_of(x, y, clinical, site=site), n_components=1, scale=False)
    assert abs(np.corrcoef(result.details.loadings["d"][:, 0], y["d"].iloc[0])[0, 1]) > likeness
    hidden = anonymous(result)
    assert not any(hidden.details.loadings[name].any() or hidden.model.blocks[name].weights.any() for name in x | y)
    assert result.confounds()["y_1"].isna().all() == (not site)  # Harmonised, the score itself is of many people.


def test_no_lesion_shows_in_the_mean_image(tmp_path):
    x, _, clinical = tables(n=30)
    volumes = np.zeros((30, 6, 6, 6), np.uint8)
    volumes[:, :3] = np.random.default_rng(0).random((30, 3, 6, 6)) < 0.4
    volumes[0, 5, 5, 5] = 1
    for name, volume in zip([*clinical.index, "../mask"], [*volumes, np.ones_like(volumes[0])], strict=True):
        (tmp_path / "scans").mkdir(exist_ok=True)
        nib.Nifti1Image(volume, np.eye(4)).to_filename(tmp_path / "scans" / f"{name}.nii")
    lesions = sv.Images(tmp_path / "scans" / "{subject}.nii", mask=tmp_path / "mask.nii", spacing=0)
    result = sv.fit(sv.Study(x, {"lesions": lesions}, clinical, outcome="score"), lambda_y=0, n_components=1)
    loaded = shared(result, tmp_path)
    assert result.brain_map("lesions").dataobj[5, 5, 5] and not loaded.brain_map("lesions").dataobj[5, 5, 5]
    assert np.ptp(loaded.space("lesions").mean_image[3:]) == 0


@pytest.mark.parametrize("test_size", [0.12, 0.3])
def test_every_step_and_bin_holds_five_people(test_size, tmp_path):
    result = sv.fit(study_of(*tables()), test_size=test_size, n_components=1)
    sv.evaluate(result, 3)
    sv.reveal(result)
    loaded = shared(result, tmp_path)
    assert loaded.findings.evaluation.auc == result.findings.evaluation.auc
    for evaluation in (loaded.findings.evaluation, loaded.findings.test):
        assert evaluation.model.curves
        for curve in evaluation.model.curves.values():
            for sizes in (np.diff(curve.cases + curve.controls, prepend=0), curve.calibration[:, 2]):
                assert sizes.min() >= LEAST_GROUP and sizes.sum() == evaluation.n_subjects
            assert_allclose(curve.calibration[:, 1] @ curve.calibration[:, 2], curve.cases[-1])


def test_confounds_leave_out_small_groups():
    x, y, clinical = tables()
    clinical = clinical.assign(
        few=first(4), five=first(5), rare=first(1, "yes", "no"), mixed=first(1, "x", clinical.site)
    )
    table = sv.fit(study_of(x, y, clinical), n_components=1).confounds()
    assert {"five", "mixed"} <= set(table.index) and not {"few", "rare"} & set(table.index)


def test_a_model_of_a_few_people_is_refused(tmp_path):
    x, y, clinical = tables()
    for changed, reason in (({"dx": first(3, "ill", "well")}, "cases"), ({"score": first(2)}, "outcome")):
        with pytest.raises(sv.InputError, match=reason):
            shared(sv.fit(study_of(x, y, clinical.assign(**changed)), n_components=1), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_saved_result_drops_its_scores_only_if_its_model_gives_nobody_away(tmp_path):
    x, y, clinical = tables()
    fits = {size: sv.fit(study_of(x, y, clinical.assign(flag=first(size)), covariates=["flag"])) for size in (20, 1)}
    plain, flagged = (sv.load(sv.save(result, tmp_path / f"{size}.smsma")) for size, result in fits.items())
    assert shared(plain, tmp_path).people is None
    with pytest.raises(sv.InputError, match="Fit the study again"):
        shared(flagged, tmp_path)


def test_demographics_hide_small_cells_and_their_complements():
    x, y, clinical = tables()
    clinical = clinical.assign(
        dx=first(30, "ill", "well"),
        sex=np.r_[["F"] * 2, ["M"] * 40, ["F"] * 18],
        handedness=first(1, "both", np.resize(["left", "right", "right"], N)),
        age=first(34, clinical.age, np.nan),
    )
    study = study_of(x, y, clinical)
    rows = {row[0]: row[1:] for row in demographics(study.matching(), study.subjects)[1]}
    assert rows["sex: F"] == ["hidden", "18 (60%)"] and rows["sex: M"] == ["hidden", "12 (40%)"]
    assert [rows[f"handedness: {level}"][0] for level in ("left", "right", "other")] == ["hidden", "20 (67%)", "hidden"]
    assert rows["age, mean (SD)"][1] == "hidden" != rows["age, mean (SD)"][0]
