import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LogisticRegression

from smsma_viz import Genotypes, Images, InputError, Study, Table
from smsma_viz.modalities.genotypes.population import find_population
from smsma_viz.study.composite import outcome_weights
from tests.studies import IDS, N, clinical_frame, write_genotypes, write_images

COLUMNS = {"x": {"body": ["AGE", "BMI"]}}


@pytest.fixture
def frame():
    return clinical_frame()


def visits(frame):
    rows = pd.concat([frame.assign(VISCODE="bl"), frame.iloc[:5].assign(VISCODE="m12", BMI=40.0)])
    return rows.reset_index()


def test_sources_are_matched_by_id_and_the_rest_are_listed(tmp_path, frame):
    write_images(tmp_path, "sub-{}/anat/gm.nii", [str(int(subject)) for subject in IDS[:-1]] + ["99"])
    write_genotypes(tmp_path / "g.bed", IDS[::-1], uncalled=["004"])
    frame.loc["001", "MMSE"] = frame.loc["002", "AGE"] = frame.loc["003", "BMI"] = frame.loc["005", "DX"] = None
    study = Study(
        x={"snps": Genotypes(tmp_path / "g.bed"), "body": ["BMI"]},
        y=Images(tmp_path / "sub-{subject}/anat/gm.nii"),
        clinical=frame,
        outcome={"MMSE": -2, "adas": 1},
        diagnosis="dx",
        case="ad",
        covariates=["AGE", "SEX"],
    )
    assert len(study.matching().subjects) == N - 3
    cohort, account = study.cohort(), study.account()
    assert cohort.subjects == ["003", *IDS[4:-1]]
    assert account.dropped.pop("004").startswith("snps: ")
    assert account.dropped == {
        "001": "no value for MMSE (outcome)",
        "002": "no value for AGE (covariate)",
        "024": "not in y",
    }
    kept = frame.loc[cohort.subjects]
    np.testing.assert_allclose(cohort.targets["outcome"].values, kept.ADAS - 2 * kept.MMSE)
    np.testing.assert_array_equal(cohort.x["body"].values[0], kept.BMI)
    assert np.isnan(cohort.targets["diagnosis"].values[1]) and cohort.targets["diagnosis"].values[2] == 1
    assert list(cohort.covariates) == ["AGE", "SEX=M"]
    assert (np.diff(cohort.y["y"].values.sum(axis=0)) > 0).all()
    assert (np.diff(cohort.y["y"].quality["global_mean"]) > 0).all()
    assert "leading zeros" in account.text() and account.blocks[2].strangers == ["99"]
    assert list(study.ld_blocks("snps")) == ["chromosome", "position", "snp", "ld_block", "feature", "sign"]


def test_only_the_text_for_the_terminal_names_subjects(frame):
    frame = frame.rename(index="patient{}".format, columns={"AGE": "<b>AGE</b>"})
    frame.loc["patient001", "MMSE"] = None
    study = Study(x=["BMI"], clinical=frame, outcome="MMSE", covariates=["<b>AGE</b>"], title="<script>")
    account = study.account()
    assert "patient001" in account.text() and "patient001" in account.html(subjects=True)
    for shown in (study._repr_html_(), account._repr_html_(), repr(account), repr(study.matching())):
        assert "patient0" not in shown
    assert "<b>" not in account.html() and "<script>" not in account.html()
    assert list(account.dropped.values()) == ["no value for MMSE (outcome)"]


def test_demographics_by_diagnosis(frame):
    section = Study(x=["BMI"], clinical=frame, diagnosis="DX", case="AD").account().demographics
    ages = frame.AGE[frame.DX == "AD"]
    assert section.header == ["", "AD", "CN"]
    assert section.rows[1][:2] == ["AGE, mean (SD)", f"{ages.mean():.1f} ({ages.std():.1f})"]


def test_frames_and_series_go_by_their_index(frame):
    cohort = Study(
        x=frame[["AGE"]], y={"b": frame.BMI[::-1]}, outcome=frame.MMSE.sample(frac=1, random_state=0)
    ).cohort()
    kept = frame.loc[cohort.subjects]
    np.testing.assert_array_equal(
        [cohort.x["x"].values[0], cohort.y["b"].values[0], cohort.targets["outcome"].values],
        kept[["AGE", "BMI", "MMSE"]].T,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays_keep_their_order_and_precision(dtype):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(12, 30_000)).astype(dtype), np.r_[np.nan, np.arange(11.0)]
    x[3, 5] = np.nan
    cohort = Study(
        x=x, outcome=z, diagnosis=z > 5, covariates=np.sin(z[:, None] * [2, 3]), groups=list("aabbccddeeff")
    ).cohort()
    block = cohort.x["x"].values
    assert block.dtype == dtype and block.flags.c_contiguous
    np.testing.assert_array_equal(block, x[1:].T)
    np.testing.assert_array_equal(cohort.targets["outcome"].values, z[1:])
    np.testing.assert_array_equal(cohort.targets["diagnosis"].values, z[1:] > 5)
    assert cohort.groups.tolist() == [0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5] and cohort.covariates.shape == (11, 2)


def test_visits_are_grouped_by_person_or_picked(frame):
    every = Study(x=["BMI"], y=frame[["AGE"]], clinical=Table(visits(frame), id="PTID"), outcome="MMSE").cohort()
    assert every.subjects[N] == "001_m12" and every.groups.tolist() == [*range(N), *range(5)]
    np.testing.assert_array_equal(every.y["y"].values[0], every.clinical.AGE)
    one = Study(x=["BMI"], clinical=Table(visits(frame), id="PTID", visit="M12")).cohort()
    assert one.subjects == IDS[:5] and one.groups is None and (one.x["x"].values == 40).all()


def test_images_of_sessions_meet_their_visits(tmp_path, frame):
    write_images(tmp_path, "{}.nii", [f"sub-{subject}_ses-{visit}" for subject in IDS[:4] for visit in ("bl", "m12")])
    images = Images(tmp_path / "{subject}.nii")
    match = Study(y=images, clinical=Table(visits(frame), id="PTID")).matching().matches["y"]
    assert match.labels["002_m12"] == "sub-002_ses-m12" and len(match.labels) == 8
    assert Study(y=images).cohort().groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_families_and_visits_are_joined(frame):
    rows = visits(frame).assign(FAMILY=["a", None, None, *range(N - 3), "a", "a", None, None, None])
    groups = Study(x=["BMI"], clinical=Table(rows, id="PTID", categorical="FAMILY"), groups="FAMILY").cohort().groups
    assert groups[0] == groups[1] == groups[N + 1] != groups[2] == groups[N + 2]


def test_other_levels_are_fitted_but_left_out_of_the_roc(frame):
    frame.loc[IDS[:4], "DX"] = "MCI"
    roles = {"clinical": frame, "diagnosis": "DX", "case": "AD"}
    assert Study(**COLUMNS, **roles).cohort().targets["diagnosis"].values[:4].tolist() == [0] * 4
    assert np.isnan(
        Study(**COLUMNS, **roles, control="CN", outcome="MMSE").cohort().targets["diagnosis"].values[:4]
    ).all()
    assert Study(**COLUMNS, **roles, control="CN").subjects == IDS[4:]
    cut = Study(**COLUMNS, clinical=frame, diagnosis="MMSE", case_at_least=26).cohort()
    np.testing.assert_array_equal(cut.targets["outcome"].values, frame.MMSE >= 26)


def test_a_constant_column_and_a_single_column_work(frame):
    cohort = Study(x=["AGE"], y=["flat"], clinical=frame.assign(flat=1)).cohort()
    assert cohort.x["x"].values.shape == (1, N)
    assert cohort.y["y"].counts["constant or empty columns (weight 0)"] == 1


@pytest.mark.parametrize(
    ("arguments", "message", "field"),
    [
        ({"x": ["AGE", "mmse"], "outcome": "MMSE"}, "MMSE is the outcome", "x.x"),
        ({"x": ["*"], "diagnosis": "DX", "case": "AD"}, "DX is the outcome or the diagnosis", "x.x"),
        ({"x": ["MMSE_bl"], "outcome": {"MMSE": 1, "ADAS": 1}}, "follows MMSE", "x.x"),
        ({"x": clinical_frame()[["ADAS"]], "outcome": "ADAS"}, "ADAS is the outcome", "x.x"),
        ({"outcome": "MMSE", "covariates": ["MMSE"]}, "covariates", "clinical.covariates"),
        ({"outcome": "MMES"}, "Did you mean 'MMSE'", "clinical.outcome"),
        ({"outcome": "SEX"}, "holds text", "clinical.outcome"),
        ({"outcome": "flat"}, "same for every subject", "clinical.outcome"),
        ({"outcome": ["MMSE", "ADAS"]}, "Name the diagnosis", "clinical.outcome"),
        ({"outcome": np.arange(N)}, "never matched by row order", "clinical.outcome"),
        ({"diagnosis": "DX"}, "marks a case: AD, CN", "clinical.case"),
        ({"diagnosis": "DX", "case": "Alzheimer"}, "The choices are: AD, CN", "clinical.case"),
        ({"diagnosis": "rare", "case": "x"}, r"only one case \(x\): 001", "clinical.diagnosis"),
        ({"covariates": ["note"]}, "free text", "clinical.covariates"),
        ({"y": {"Body": ["SEX"]}}, "a name of its own", "blocks"),
        ({"y": np.ones((N, 2))}, "never matched by row order", None),
        ({"y": pd.DataFrame({"a": [1.0]}, index=["nobody"])}, r"none of its IDs \(nobody\)", "y.y"),
        ({"ancestry": 2}, "needs a block of genotypes", "clinical.ancestry"),
    ],
)
def test_refusals_name_the_cause_and_the_field(frame, arguments, message, field):
    frame = frame.assign(MMSE_bl=frame.MMSE, flat=1, rare=["x"] + ["y"] * (N - 1), note=[f"n{i}" for i in IDS])
    with pytest.raises(InputError, match=message) as caught:
        Study(**COLUMNS | arguments, clinical=frame).cohort()
    assert caught.value.field == field


def test_a_study_too_large_for_memory_is_refused_with_the_estimate():
    n_features = psutil.virtual_memory().total // 100
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB"):
        Study(x=np.broadcast_to(1.0, (100, n_features))).cohort()


def test_outcome_weights_come_from_subjects_outside_the_analysis():
    random = np.random.default_rng(0)
    items = pd.DataFrame(random.normal(size=(300, 2)) * [1, 10], columns=["a", "b"]).rename(index="s{}".format)
    table = items.assign(dx=(items.a - items.b / 10 + random.logistic(size=300) > 0).astype(int))
    block = pd.DataFrame({"f": random.normal(size=50)}, index=table.index[:50])
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(items[50:], table.dx[50:]).coef_[0]
    weights = outcome_weights(Table(table), ["a", "b"], "dx", 1, exclude=block.index)
    np.testing.assert_allclose(list(weights.values()), expected, rtol=1e-3)

    roles = {"x": block, "clinical": table, "outcome": ["a", "b"], "diagnosis": "dx"}
    fixed, learned = Study(**roles, outcome_weights_from="others").cohort(), Study(**roles).cohort()
    np.testing.assert_allclose(fixed.targets["outcome"].values, items[:50] @ pd.Series(weights))
    assert fixed.targets["outcome"].values.shape == (50,) and learned.targets["outcome"].values.shape == (50, 2)
    with pytest.raises(InputError, match="0 cases and 0 controls"):
        outcome_weights(Table(table), ["a", "b"], "dx", 1, exclude=table.index)


def test_ancestry_joins_the_covariates(tmp_path, frame):
    write_genotypes(tmp_path / "g.bed", IDS[::-1])
    genotypes = Genotypes(tmp_path / "g.bed")
    cohort = Study(x=genotypes, clinical=frame, covariates="AGE", ancestry=2).cohort()
    assert list(cohort.covariates) == ["AGE", "ancestry_1", "ancestry_2"]
    np.testing.assert_allclose(
        cohort.covariates.iloc[:, 1:], find_population(genotypes, IDS, 2, lambda *_: None).scores, atol=1e-6
    )


def test_new_subjects_get_the_training_features_and_levels(frame):
    frame["ward"] = list("abc") * (N // 3)
    trained = Study(x={"c": ["ward", "BMI"]}, y={"d": ["ADAS"]}, clinical=frame, covariates=["SEX"]).cohort()
    spaces = {name: block.space for name, block in trained.blocks.items()}
    new = pd.DataFrame({"bmi": [20.0], "Ward": ["C"], "sex": ["male"], "MMSE": [np.nan]}, index=["p"])
    cohort = Study(x={"c": ["*"]}, clinical=new, outcome="MMSE").project(spaces, trained.covariate_space)
    assert cohort.x["c"].values.T.tolist() == [[0, 1, 20]] and not cohort.y and not cohort.targets
    assert cohort.covariates.to_dict("list") == {"SEX=M": [1.0]}
    with pytest.raises(InputError, match="holds z, which the model never saw"):
        Study(x={"c": new.assign(Ward="z")}).project(spaces)
    with pytest.raises(InputError, match="adjusts for SEX"):
        Study(x={"c": new}).project(spaces, trained.covariate_space)


@pytest.mark.parametrize(
    ("folder", "clinical", "blocks", "n_subjects"),
    [
        ("nutrimouse", "design", ["gene", "lipid"], 40),
        ("liver_toxicity", "treatment", ["gene", "clinic"], 64),
        ("breast_tcga", "train_subtype", ["train_mrna", "train_mirna", "train_protein"], 150),
    ],
)
def test_public_tables_equal_what_pandas_reads(public_data, folder, clinical, blocks, n_subjects):
    path = {name: public_data / folder / f"{name}.csv" for name in [clinical, *blocks]}
    cohort = Study(x={name: Table(path[name]) for name in blocks}, clinical=path[clinical]).cohort()
    assert len(cohort.subjects) == n_subjects
    for name in blocks:
        np.testing.assert_allclose(cohort.x[name].values.T, pd.read_csv(path[name], index_col=0), rtol=1e-12)


def test_public_visits_and_lesions_match(public_data):
    tracts = Study(x=["cca_*"], y=["rcst_*"], clinical=public_data / "dti_ms_tracts/DTI_fa.csv", diagnosis="case")
    assert len(tracts.subjects) == 382 and len(set(tracts.cohort().groups)) == 142
    folder = public_data / "soop_stroke"
    lesions = Images(folder / "lesions/{subject}.nii.gz")
    matching = Study(x=["age", "sex"], y=lesions, clinical=folder / "participants.tsv", outcome="nihss").matching()
    assert len(matching.subjects) == 944
    assert all(label == f"bwsr{subject}_lesion" for subject, label in matching.matches["y"].labels.items())


def test_a_block_that_loses_subjects_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr("smsma_viz.study.assembly.MOVED_AT_ONCE", 50)
    write_images(tmp_path, "{}.nii")
    write_genotypes(tmp_path / "g.bed", uncalled=["002", "017"])
    images = Images(tmp_path / "{subject}.nii", spacing=2)
    everyone = Study(y=images).cohort().y["y"].values
    values = Study(x=Genotypes(tmp_path / "g.bed"), y=images).cohort().y["y"].values
    np.testing.assert_array_equal(values, np.delete(everyone, [1, 16], axis=1))
    assert values.flags.c_contiguous and values.base.size == everyone.size


def test_a_long_reason_is_wrapped_so_that_the_ids_have_room(frame):
    blocks = {f"a_block_with_a_long_name_{number}": frame[["BMI"]].iloc[2:] for number in range(6)}
    account = Study(x=blocks, clinical=frame).account(read=False)
    lines = account.left_out(subjects=True).text().splitlines()
    assert max(map(len, lines)) <= 120 and lines[2].endswith("001, 002")
    assert all(name in " ".join(lines) for name in blocks)
