import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed, to_bed
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.cross_decomposition import PLSRegression

import smsma_viz as sv
from tests.analysis.studies import study_of, tables, write_study
from tests.arrays import factor_blocks

X, Y, CLINICAL = tables()


def test_arrays_give_the_estimators_fit_in_row_order():
    x, y, z = factor_blocks(0)
    chosen = {"n_components": 3, "mu_yz": 0.2, "keep_x": 7, "lambda_y": 0.05}
    result, model = sv.fit(sv.Study(x, y, outcome=z), balance=False, **chosen), sv.SMSMA(**chosen).fit(x, y, z)
    assert list(result.scores) == ["x_1", "x_2", "x_3", "y_1", "y_2", "y_3"]
    assert_allclose(result.scores, np.c_[model.x_scores_, model.y_scores_], atol=1e-9)
    assert_allclose(result.weights("a").filter(like="component_"), model.x_weights_["a"], atol=1e-9)
    assert_allclose(result.loadings("c").filter(like="component_"), model.y_loadings_["c"], atol=1e-9)


def test_dataframes_are_matched_by_index_and_the_default_is_supervised():
    result = sv.fit(study_of(X, Y, CLINICAL))
    assert result.settings.balance and result.settings.mu_yz >= 0.5
    assert (result.components["nonzero_a"] == result.settings.keep_x["a"]).all()
    shuffled = sv.fit(study_of({"a": X["a"].iloc[::-1], "b": X["b"]}, Y, CLINICAL.sample(frac=1, random_state=0)))
    assert_frame_equal(shuffled.scores.sort_index(), result.scores, atol=1e-6)
    assert sv.evaluate(shuffled).auc == pytest.approx(sv.evaluate(result).auc)


@pytest.mark.parametrize("sides", ["xy", "x", "y"])
@pytest.mark.parametrize("roles", [(), ("outcome",), ("diagnosis",)], ids=str)
def test_every_kind_of_study_has_defaults(sides, roles):
    x, y, z = factor_blocks(0)
    values = {"outcome": z, "diagnosis": (z > 0).astype(int)}
    blocks = {side: {"x": x, "y": y}[side] for side in sides}
    result = sv.fit(sv.Study(**blocks, **{role: values[role] for role in roles}), n_components=2)
    evaluation = sv.evaluate(result, n_folds=3)
    assert result.settings.supervised == bool(roles)
    assert list(result.scores) == [f"{side}_{k}" for side in sides for k in (1, 2)]
    assert list(evaluation.auc) == list(sides) * ("diagnosis" in roles)
    assert list(evaluation.outcome_r) == list(sides) * bool(roles)
    assert all(r > 0.5 for r in evaluation.outcome_r.values())


def test_one_table_can_hold_the_whole_study():
    table = pd.concat([CLINICAL, X["a"], Y["c"]], axis=1)
    columns = {"x": {"first": list(X["a"])}, "y": {"second": list(Y["c"])}}
    result = sv.fit(sv.Study(**columns, clinical=table, outcome="score"), keep_x=2, forced_x=["a39"])
    weights = result.weights("first").set_index("feature")["component_1"]
    assert weights["a39"] != 0 and np.count_nonzero(weights) == 3


def test_arguments_outrank_the_studys_settings_block_by_block():
    study = study_of(X, Y, CLINICAL, model={"n_components": 2, "keep_x": 4, "mu_yz": 0.2})
    settings = sv.fit(study, lambda_x={"b": 0.1}).settings
    assert (settings.n_components, settings.mu_yz, settings.keep_x, settings.lambda_x) == (2, 0.2, {"a": 4}, {"b": 0.1})
    assert sv.fit(study, settings).settings == settings
    with pytest.raises(sv.InputError, match="Did you mean 'mu_yz'"):
        sv.fit(study, mu_zy=0.5)


def test_an_earlier_fit_changes_no_later_one():
    study = study_of(X, Y, CLINICAL)
    sv.fit(study, mu_yz=0.9, keep_x=1, screen_y=5)
    assert_frame_equal(sv.fit(study).scores, sv.fit(study_of(X, Y, CLINICAL)).scores, check_exact=True)


def test_covariates_are_regressed_out_of_blocks_and_outcome():
    x, y, z = factor_blocks(0)
    design = np.c_[np.ones(len(z)), z + np.random.default_rng(1).standard_normal(len(z))]

    def residual(values):
        return values - design @ np.linalg.lstsq(design, values)[0]

    adjusted = sv.fit(sv.Study(x["a"], y["c"], outcome=z, covariates=design[:, 1]))
    by_hand = sv.fit(sv.Study(residual(x["a"]), residual(y["c"]), outcome=residual(z)))
    assert_frame_equal(adjusted.scores, by_hand.scores, atol=1e-5)
    assert_allclose(adjusted.confounds().loc["covariates"], 0, atol=1e-9)


def test_allele_coding_and_axis_storage_change_nothing(tmp_path):
    first = write_study(tmp_path / "first")
    second = shutil.copytree(first.parent, tmp_path / "second")
    with open_bed(first.with_name("cohort.bed")) as bed:
        calls, properties = bed.read(), dict(bed.properties)
    properties |= {"allele_1": properties["allele_2"], "allele_2": properties["allele_1"]}
    to_bed(second / "cohort.bed", 2 - calls, properties)
    for path in (first.parent / "mri").iterdir():
        nib.load(path).as_reoriented([[2, -1], [0, -1], [1, 1]]).to_filename(second / "mri" / path.name)
    one, other = (sv.fit(sv.Study.from_toml(path)) for path in (first, second / "study.toml"))
    assert_frame_equal(other.scores, one.scores, atol=1e-4)
    assert_frame_equal(other.weights("snps"), one.weights("snps"), atol=1e-5)
    stored = other.brain_map("mri")
    assert_allclose(stored.affine, nib.load(second / "mri" / path.name).affine)
    assert_allclose(nib.as_closest_canonical(stored).get_fdata(), one.brain_map("mri").get_fdata(), atol=1e-5)


@pytest.mark.parametrize("most", [12, 45])
def test_clusters_find_planted_groups(monkeypatch, most):
    monkeypatch.setattr("smsma_viz.analysis.tables.MOST_CLUSTERED", most)
    group = np.arange(45) % 3
    rng = np.random.default_rng(0)
    values = 3 * rng.standard_normal((3, 10))[group] + rng.standard_normal((45, 10))
    result = sv.fit(sv.Study(values), n_components=2)
    assert_array_equal(pd.factorize(result.clusters(3))[0], group)
    with pytest.raises(sv.InputError, match="from 1 to 45"):
        result.clusters(46)


def test_a_float32_dataframe_stays_float32_and_is_left_alone():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3), np.float32), [f"S{i}" for i in range(30)])
    frame.iloc[:2, 0], frame.iloc[2, 1] = 9999, -7.1
    before = frame.copy()
    values = sv.Study(sv.Table(frame, missing=[-7.1])).cohort().blocks["x"].values
    assert values.dtype == np.float32
    assert_array_equal(values.T, before.mask((before > 1) | (before < 0)))
    assert_frame_equal(frame, before)


def test_changing_a_dataframe_leaves_the_study_as_it_was_read():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3), np.float32), [f"S{i:02}" for i in range(30)])
    study, before = sv.Study(frame), frame.copy()
    study.cohort()
    frame.iloc[0, 0] = 5
    assert_array_equal(study.cohort().blocks["x"].values.T, before)


def test_rbf_spls_predicts_the_image_block_as_pls_does(tmp_path):
    folder = write_study(tmp_path).parent
    columns, images = ["AGE", "BMI", "ADAS"], sv.Images(folder / "mri" / "{subject}.nii")
    study = sv.Study(columns, images, folder / "clinical.csv")
    result = sv.fit(study, n_components=2, deflation="regression", lambda_y=0)
    x, y = (block.values.T.astype(float) for block in study.cohort().blocks.values())
    assert result.settings.is_rbf_spls
    assert_allclose(result.predict_features(study, "y"), PLSRegression(2, tol=1e-14).fit(x, y).predict(x), rtol=1e-5)


def test_q2_follows_its_definition():
    x, y = X["b"].to_numpy(), Y["d"].to_numpy()
    result = sv.fit(sv.Study(x, y), n_components=2, deflation="regression", lambda_x=0, lambda_y=0)

    def squares(k, train, test):
        predicted = PLSRegression(k, tol=1e-14).fit(x[train], y[train]).predict(x[test]) if k else y[train].mean(axis=0)
        return (((y[test] - predicted) / y[train].std(axis=0, ddof=1)) ** 2).sum()

    rows = np.arange(len(x))
    ratios = [sum(squares(k, rows != i, rows == i) for i in rows) / squares(k - 1, rows, rows) for k in (1, 2)]
    assert_allclose(sv.evaluate(result, n_folds=len(x)).q2, 1 - np.cumprod(ratios), atol=1e-5)


@pytest.mark.parametrize(("sides", "side", "mu"), [((X, {}), "x", "mu_yz"), (({}, Y), "y", "mu_xz")])
def test_the_pull_on_a_lone_sides_copy_counts_in_its_share(sides, side, mu):
    study = study_of(*sides, CLINICAL)
    shares = [sv.fit(study, balance=True, **{mu: value}).summary.outcome_share[side][0] for value in (0, 0.8)]
    assert shares == pytest.approx([0, 0.8])


def test_regression_deflation_with_x_undriven_stops_before_it_repeats():
    result = sv.fit(study_of(X, Y, CLINICAL), n_components=2, deflation="regression", mu_yz=1)
    assert result.n_components == 1 and "Stopped after 1 of 2" in result.notes[0]


def test_mistakes_get_their_remedy():
    with pytest.raises(sv.InputError, match="Did you mean 'test_size'"):
        sv.fit(study_of(X, Y, CLINICAL), testsize=0.2)
    for blocks in ([X["a"].to_numpy()] * 2, list(X.values()), [sv.Genotypes("a.bed")]):
        with pytest.raises(sv.InputError, match="in a dict"):
            sv.Study(x=blocks)
