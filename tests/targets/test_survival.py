"""The time to an event. The expected numbers are those of lifelines 0.30.3 and scikit-survival 0.28.0."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import smsma_viz as sv
from smsma_viz.figures.report import report_html
from smsma_viz.targets import cox
from smsma_viz.targets.concordance import concordance, roc_at
from smsma_viz.targets.follow_up import kaplan_meier
from smsma_viz.targets.survival import Survival

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
ONSET, DROPOUT = np.ceil(RNG.exponential(8 * np.exp(-X @ [0.8, -0.5, 0]))), np.ceil(RNG.exponential(12, 120))
TIME, EVENT = np.minimum(ONSET, DROPOUT), (ONSET <= DROPOUT) * 1.0
TARGET, RISK = Survival(np.column_stack([TIME, EVENT])), X[:, 0].round(1)
IDS = [f"P{number:03}" for number in range(120)]
CLINICAL = pd.DataFrame({"months": 6 * TIME, "converted": np.where(EVENT, "yes", "no")}, IDS)


def study_of(clinical=CLINICAL, **roles):
    roles = {"time": "months", "event": "converted"} | roles
    return sv.Study(y={"scan": pd.DataFrame(X, IDS).add_prefix("v")}, clinical=clinical, **roles)


def test_cox_regression_with_tied_times_matches_lifelines(monkeypatch):
    monkeypatch.setattr(cox, "PRIOR_SD", 1e6)
    assert_allclose(TARGET.learn(X).slopes, [0.90337904, -0.92474278, 0.22557153], atol=1e-5)


def test_the_metrics_match_lifelines_and_scikit_survival():
    times = np.array([3, 5, 10])
    assert TARGET.statistic(RISK) == pytest.approx(0.7200238379)
    assert_allclose(kaplan_meier(TIME, EVENT, times), [0.66943867, 0.53620725, 0.37901554])
    curves = [roc_at(each, RISK[None], TIME, EVENT) for each in times]
    assert_allclose([area for area, _ in curves], [0.77784142, 0.72769998, 0.83455961])
    assert_allclose([np.trapezoid(c[:, 2], c[:, 1]) for _, c in curves], [area for area, _ in curves], atol=0.005)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*(st.integers(0, most) for most in (3, 3, 1, 2))), min_size=1, max_size=12))
def test_concordance_counts_each_comparable_pair_as_often_as_it_is_drawn(rows):
    risk, time, event, counts = np.array(rows, float).T
    outlives = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    pairs = np.outer(counts * event, counts) * outlives
    expected = (pairs * (1 + np.sign(risk[:, None] - risk)) / 2).sum() / pairs.sum() if pairs.any() else np.nan
    assert_allclose(concordance(risk, time, event, counts[None]), expected)


def test_predictions_are_calibrated_and_explained():
    result = sv.fit(study := study_of())
    predicted = result.predict(study)
    observed = 1 - kaplan_meier(TIME, EVENT, np.array([4, 10]))
    assert_allclose(predicted[["probability_within_2_years", "probability_within_5_years"]].mean(), observed, atol=0.04)
    found = result.contributions(study, "P003")
    assert found.baseline + found.features["scan"].sum() == pytest.approx(np.log(predicted.risk["P003"]))
    assert result.weights("scan").risk[0] > 0 > result.weights("scan").risk[1]


def test_a_second_cohort_is_judged_on_those_who_were_followed():
    result = sv.fit(study_of(CLINICAL[:60]))
    patchy = CLINICAL[60:].assign(months=CLINICAL.months.mask(np.arange(120) >= 110))
    found = sv.validate(result, study_of(patchy))
    assert found.concordance == sv.validate(result, study_of(CLINICAL[60:110])).concordance
    assert "The 10 who lack what is predicted do not count." in found.notes


def test_without_scores_every_step_of_a_curve_rests_on_five_people(tmp_path):
    result = sv.fit(study_of())
    sv.evaluate(result, n_folds=3)
    found = sv.load(sv.save(result, tmp_path / "run.smsma", False)).findings.evaluation.model.headline["y"]
    leaving, called = -np.diff(found.at_risk), np.diff(found.roc[..., 0])
    assert leaving[np.diff(found.event_free) != 0].min() >= 5
    assert called[np.diff(found.roc[..., 1:], axis=1).any(axis=-1)].min() >= 5


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({}, {"event": None}, "takes two columns"),
        ({"converted": EVENT + 1}, {}, "which value of converted marks the event: 1 and 2|marks the event: 1, 2"),
        ({"converted": 0}, {}, "0 of the 120|marks the event"),
        ({"months": TIME - 2}, {}, "months is negative for P0"),
        ({"months": "2020-01-01"}, {}, "holds text"),
        ({"again": EVENT}, {"covariates": ["again"]}, "follows converted without exception"),
    ],
)
def test_faulty_columns_are_named(columns, roles, message):
    with pytest.raises(sv.InputError, match=message):
        study_of(CLINICAL.assign(**columns), **roles).matching()


def test_arrays_and_other_codes_give_the_same_study():
    coded = study_of(CLINICAL.assign(converted=EVENT + 1), event_value=2).cohort().targets["risk"]
    assert_allclose(coded.values, TARGET.values * [0.5, 1])
    assert_allclose(sv.Study(y=X, time=TIME, event=EVENT > 0).cohort().targets["risk"].values, TARGET.values)


def test_adrenal_cancer_survival(public_data):
    folder = public_data / "tcga_acc_survival"
    roles = sv.propose(folder).roles
    assert (roles.time, roles.event) == ("days", "event")
    rna = sv.Table(folder / "RNASeq2GeneNorm.csv")
    study = sv.Study(y=rna, clinical=folder / "clinical.csv", time="days", event="event")
    assert sv.evaluate(sv.fit(study)).concordance["y"] >= 0.78


def test_a_folder_goes_from_its_proposal_to_a_report(tmp_path):
    CLINICAL.assign(education_years=np.arange(120) % 9).to_csv(tmp_path / "clinical.csv", index_label="id")
    pd.DataFrame(X, IDS).add_prefix("v").to_csv(tmp_path / "scan.csv", index_label="id")
    study = sv.Study.from_toml(sv.propose(tmp_path).to_toml(tmp_path / "study.toml"))
    assert (study.roles.time, study.roles.event) == ("months", "converted")
    sv.evaluate(result := sv.fit(study), n_folds=3)
    report = report_html(result)
    assert "Without the event" in report and f"{EVENT.sum():.0f} with the event" in report
