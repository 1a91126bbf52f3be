"""Three or more groups, from the table to a saved file."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_ind
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score

import smsma_viz as sv
from smsma_viz.analysis.scan import give_scan
from smsma_viz.targets.groups import Groups
from smsma_viz.targets.newton import PRIOR_SD
from smsma_viz.views.patient import statement
from smsma_viz.views.scene import Scene

NAMES = ("CN", "MCI", "AD")
IDS = [f"P{number:03}" for number in range(150)]
CODES = np.arange(150) % 3
# MCI lies off the line from CN to AD, so that no single score tells all three apart.
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 20)), IDS).add_prefix("v")
FEATURES.iloc[:, :3] += 1.5 * (CODES[:, None] == 2)
FEATURES.iloc[:, 3:6] += 1.5 * (CODES[:, None] == 1)
CLINICAL = pd.DataFrame({"DX": np.array(NAMES)[CODES], "MMSE": 28 - 2 * FEATURES.v0 - CODES}, IDS)


def study_of(rows=slice(90), clinical=CLINICAL, **roles):
    return sv.Study(y={"scan": FEATURES.iloc[rows]}, clinical=clinical, **{"diagnosis": "DX"} | roles)


@pytest.fixture(scope="module")
def result():
    return sv.fit(study_of())


def test_probabilities_and_metrics_match_scikit_learn():
    predictors, target = FEATURES.to_numpy()[:, 1:5], Groups(CODES * 1.0, "DX", NAMES)
    readout, standard = target.learn(predictors), predictors / predictors.std(axis=0, ddof=1)
    shares = LogisticRegression(C=PRIOR_SD**2, tol=1e-10).fit(standard, CODES).predict_proba(standard)
    assert_allclose(pd.DataFrame(readout.columns(predictors, None, None)).iloc[:, :3], shares, atol=1e-4)
    found = target.measure(np.log(shares)[None], CODES[None], np.arange(150), True)
    assert found.estimate.value == pytest.approx(roc_auc_score(CODES, shares, multi_class="ovr"))
    assert found.curves["MCI"].auc.value == pytest.approx(roc_auc_score(CODES == 1, shares[:, 1]))
    assert_allclose(found.counts, confusion_matrix(CODES, shares.argmax(axis=1)))


@pytest.mark.parametrize("roles", [{}, {"outcome": "MMSE"}])
def test_every_group_is_told_apart(roles):
    predicted = sv.fit(study_of(**roles)).predict(sv.Study(y={"scan": FEATURES.iloc[90:]}))
    assert_allclose(predicted[[f"probability_{name}" for name in NAMES]].sum(axis=1), 1)
    assert (predicted.predicted == CLINICAL.DX.iloc[90:]).groupby(CLINICAL.DX).mean().min() >= 0.7


def test_any_contrast_has_a_map(result):
    weights = result.weights("scan").set_index("feature")
    assert set(weights["AD against CN"].nlargest(3).index) == {"v0", "v1", "v2"}
    assert set(weights["MCI against CN"].nlargest(3).index) == {"v3", "v4", "v5"}
    assert_allclose(result.feature_values("scan", "AD or MCI against CN"), -weights["CN against the rest"])
    with pytest.raises(sv.InputError, match="AD against CN"):
        result.feature_values("scan", "AD against AD")


def test_contributions_add_up_to_the_odds_of_the_two_likeliest_groups(result):
    new = study_of(slice(90, None))
    found, shares = result.contributions(new, "P092"), result.predict(new).loc["P092"].filter(like="probability")
    first, second = shares.astype(float).nlargest(2)
    assert found.baseline + found.features["scan"].sum() == pytest.approx(np.log(first / second))
    assert f"probability_{found.leaning.toward}" == shares.astype(float).idxmax()


def test_a_second_cohort_may_lack_a_group_and_spell_the_others_its_own_way(result):
    whole = sv.validate(result, study_of(slice(90, None))).confusion["y"]
    without = CLINICAL[CLINICAL.DX != "CN"].assign(DX=CLINICAL.DX.str.lower())
    part = sv.validate(result, study_of(slice(90, None), without)).confusion["y"]
    assert_allclose(part.loc[["MCI", "AD"]], whole.loc[["MCI", "AD"]])


def test_groups_are_those_of_the_analysed_or_those_listed():
    clinical = CLINICAL.assign(DX=CLINICAL.DX.mask(np.arange(150) >= 140, "FTD"))
    assert study_of(clinical=clinical).cohort().targets["diagnosis"].levels == NAMES
    listed = study_of(slice(None), clinical, levels=["ad", "CN", "MCI"])
    assert listed.cohort().targets["diagnosis"].levels == ("AD", "CN", "MCI")
    assert listed.cohort().dropped["P140"] == "in none of the chosen groups of DX"
    with pytest.raises(sv.InputError, match="only P140 with DX = FTD"):
        study_of(slice(141), clinical).matching()


def test_a_folder_goes_from_its_proposal_to_a_report(tmp_path):
    unscanned = pd.DataFrame({"DX": "SMC"}, [f"Q{number}" for number in range(10)])
    names = CLINICAL[["DX"]].replace("AD", "../<AD>")
    pd.concat([names, unscanned]).to_csv(tmp_path / "clinical.csv", index_label="id")
    FEATURES.to_csv(tmp_path / "scan.csv", index_label="id")
    study = sv.Study.from_toml(sv.propose(tmp_path).to_toml(tmp_path / "study.toml"))
    assert study.roles.levels == ["CN", "MCI", "../<AD>"]
    folder = sv.export(sv.fit(study), tmp_path / "out", scores=False)
    report = (folder / "report.html").read_text()
    assert "Confusion matrix" in report and "50 ../&lt;AD&gt;" in report and "<AD>" not in report
    assert pd.read_csv(folder / "confusion.csv", index_col=0).sum(axis=1).tolist() == [50, 50, 50]
    assert json.loads((folder / "summary.json").read_text())["auc"]["x"] > 0.9


def test_breast_cancer_subtypes(public_data):
    folder = public_data / "breast_tcga"

    def study(part):
        x, y = ({name: sv.Table(folder / f"{part}_{name}.csv")} for name in ("mirna", "mrna"))
        return sv.Study(x, y, folder / f"{part}_subtype.csv", diagnosis="subtype")

    assert np.trace(sv.validate(sv.fit(study("train")), study("test")).confusion["y"]) >= 66


def test_the_scan_compares_each_pair_of_groups():
    found = sv.scan(study_of(slice(None))).outcome("scan", target="MCI against CN")
    assert_allclose(found.t, ttest_ind(FEATURES[CODES == 1], FEATURES[CODES == 0]).statistic, rtol=1e-4)


def test_a_contrasts_map_is_marked_with_its_own_scan(result):
    give_scan(result)
    passing = Scene(result, "MCI against CN", "weights", ()).overlay.hits_of("scan")["name"]
    assert set(passing) == {"v3", "v4", "v5"}


def test_the_patient_page_words_each_probability(result):
    row = pd.Series({"probability_CN": 0.002, "probability_MCI": 0.3, "probability_AD": 0.698})
    assert statement(result, row) == "Probabilities: CN under 1%, MCI 30%, AD 70%"
