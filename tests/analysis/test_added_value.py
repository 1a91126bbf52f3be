"""Covariates and blocks predict together, and the ladder says what each adds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from smsma_viz.views.ladder import ladder_grid

N = 240


def people(n=N, seed=0):
    """Age, PET and a gene each add to the illness. The MRI only follows age."""
    rng, ids = np.random.default_rng(seed), [f"p{seed}_{k}" for k in range(n)]
    age, brain, gene = rng.normal(size=(3, n, 1))
    score = (age + brain + gene + 0.5 * rng.normal(size=(n, 1)))[:, 0]
    causes = {"pet": brain + age, "mri": age, "genes": gene}
    blocks = {name: pd.DataFrame(each + rng.normal(size=(n, 8)), ids) for name, each in causes.items()}
    columns = {"age": 70 + 8 * age[:, 0], "score": score, "dx": np.where(score > 0, "AD", "CN")}
    return blocks, pd.DataFrame(columns, ids)


def study_of(blocks, clinical, **roles):
    x, y = ({name: blocks[name] for name in names if name in blocks} for names in (["genes"], ["pet", "mri"]))
    roles = {"diagnosis": "dx", "case": "AD", "outcome": "score", "covariates": ["age"]} | roles
    return sv.Study(x or None, y or None, clinical, **roles)


@pytest.fixture(scope="module")
def result():
    fitted = sv.fit(study_of(*people()), n_components=3)
    sv.evaluate(fitted, 5, baselines=True)
    return fitted


def test_the_ladder_finds_what_was_planted(result):
    evaluation = result.findings.compared
    auc, gains = evaluation.table.auc, evaluation.gains.set_index(["measure", "predictor", "against"])
    assert auc["combined"] > auc["covariates + pet + mri"] > auc["covariates"] > 0.7
    last = gains.loc["auc"].loc["combined"].set_index("adds")
    assert min(last.low["pet"], last.low["genes"]) > 0 and last.low["mri"] <= 0 <= last.high["mri"]
    for (measure, predictor, against), difference in gains.difference.items():
        figures = evaluation.table[measure].clip(lower={"auc": 0.5, "r": 0}[measure])
        assert difference == pytest.approx(figures[predictor] - figures[against])
    assert ("auc", "y", "ridge") in gains.index
    verdict = str(judge(result))
    assert "Adding pet + mri raises the AUC of age alone" in verdict and "could be spared: mri" in verdict
    assert ladder_grid(result, evaluation).rows[-1][0] == "Everything together"


def test_the_held_out_predictions_give_the_table(result):
    found, table = result.findings.compared.predictions, result.findings.compared.table
    assert list(found.index) == result.people.subjects and set(found.fold) == {1, 2, 3, 4, 5}
    for row, prefix in {"y": "", "x": "x_", "covariates": "covariates_", "combined": "combined_"}.items():
        assert roc_auc_score(found.actual_diagnosis, found[f"{prefix}probability"]) == pytest.approx(table.auc[row])
    assert found.combined_outcome.corr(found.actual_outcome) == pytest.approx(table.r["combined"], abs=0.01)


def test_the_combined_prediction_rivals_a_regression_on_everything_and_is_calibrated(result):
    (blocks, clinical), (new_blocks, new) = people(), people(2000, 1)
    predicted = result.predict(study_of(new_blocks, new)).dropna()
    peer = LinearRegression().fit(np.column_stack([*blocks.values(), clinical.age]), clinical.score)
    theirs = pd.Series(peer.predict(np.column_stack([*new_blocks.values(), new.age])), new.index)
    assert (predicted.combined_outcome - new.score).std() < 1.05 * (theirs - new.score).std()
    fifths = pd.qcut(predicted.combined_probability, 5)
    shares = predicted.assign(ill=new.dx == "AD").groupby(fifths, observed=True)[["combined_probability", "ill"]].mean()
    assert_allclose(shares.combined_probability, shares.ill, atol=0.1)


def test_a_prevalence_moves_the_odds_by_bayes_rule(result):
    study = study_of(*people(10, 2))
    plain, rare = result.predict(study), result.predict(study, prevalence=0.1)
    shift = logit(0.1) - logit(result.about.n_cases / N)
    for column in ("probability", "combined_probability"):
        assert_allclose(logit(rare[column]), logit(plain[column]) + shift, atol=1e-5)
    assert_allclose(rare.combined_outcome, plain.combined_outcome)
    with pytest.raises(sv.InputError, match="between 0 and 1"):
        result.predict(study, prevalence=15)


def test_a_prevalence_replaces_the_share_of_cases_that_a_site_recruited():
    blocks, clinical = people()
    clinical["site"] = np.where(clinical.score + np.random.default_rng(0).normal(0, 2, N) > 0, "ward", "town")
    noise = {"mri": blocks["mri"].sample(frac=1, random_state=0).set_axis(clinical.index)}
    fitted = sv.fit(study_of(noise, clinical))
    ward, town = (study_of(noise, clinical.assign(site=site)) for site in ("ward", "town"))
    assert (fitted.predict(ward).combined_probability > fitted.predict(town).combined_probability).all()
    assert_allclose(*(fitted.predict(each, prevalence=0.2).combined_probability for each in (ward, town)))


@pytest.mark.parametrize("scores", [True, False])
def test_a_file_keeps_the_ladder_and_combines_any_blocks(result, scores, tmp_path):
    loaded, (blocks, clinical) = sv.load(sv.save(result, tmp_path / "a.smsma", scores)), people(10, 2)
    saved, live = loaded.findings.compared, result.findings.compared
    pd.testing.assert_frame_equal(saved.gains, live.gains)
    study = study_of({name: blocks[name] for name in ("genes", "pet")}, clinical)
    pd.testing.assert_frame_equal(loaded.predict(study), result.predict(study))
    if scores:
        pd.testing.assert_frame_equal(saved.predictions, live.predictions)
    else:
        with pytest.raises(sv.InputError, match="with its scores"):
            _ = saved.predictions


def test_a_shared_combination_owes_nothing_to_someone_whom_a_covariate_singles_out(tmp_path):
    blocks, clinical = people(60)
    clinical["hand"] = ["both", *["left", "right"] * 29, "left"]
    study = study_of(blocks, clinical, covariates=["age", "hand"])
    shared = sv.load(sv.save(sv.fit(study, n_components=2), tmp_path / "a.smsma", scores=False))
    assert len(shared.predictors(["pet"], covariates=True)["outcome"].given) == shared.model.design.rank == 2


def test_a_simple_study_stays_simple():
    blocks, clinical = people(60)
    study = study_of({"pet": blocks["pet"]}, clinical, covariates=None)
    fitted = sv.fit(study)
    with pytest.raises(sv.InputError, match="baselines=True"):
        _ = sv.evaluate(fitted, 3).gains
    assert ladder_grid(fitted, sv.evaluate(fitted, 3, baselines=True)) is None
    assert not fitted.predict(study).filter(like="combined").columns.size
