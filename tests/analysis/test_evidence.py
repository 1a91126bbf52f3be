import json

import numpy as np
import pytest

import smsma_viz as sv
from smsma_viz.analysis import held_out
from tests.analysis.studies import study_of, tables
from tests.arrays import factor_blocks


def noise_study(seed, strength=0):
    x, y, _ = factor_blocks(seed, strength=strength)
    z = np.random.default_rng([seed, 1]).standard_normal(60)
    return sv.Study(x, y, outcome=z, diagnosis=(z > np.median(z)).astype(int))


def test_a_noise_outcome_averages_an_auc_of_one_half():
    results = [sv.fit(noise_study(seed), n_components=2, mu_yz=0.8) for seed in range(30)]
    areas = np.array([sv.evaluate(result, n_folds=5).auc["y"] for result in results])
    assert abs(areas.mean() - 0.5) < 3 * areas.std(ddof=1) / len(areas) ** 0.5
    assert np.mean([result.summary.outcome_correlation["y"][0] for result in results]) > 0.4


def test_noise_gives_no_evidence():
    found = sv.evidence(sv.fit(noise_study(0), n_components=2), n_permutations=59, n_bootstraps=5)
    assert found.verdict.headline.startswith("No evidence")
    assert not any(claim.holds for claim in found.verdict.claims)


def test_the_samples_planted_effects_are_found(sample, sample_toml):
    result = sv.fit(sample, n_components=2)
    found = sv.evidence(result, n_permutations=59, n_bootstraps=20)
    assert found.verdict.headline == (
        "Evidence that mri + pet can predict AD against CN, and of a link between snps and mri + pet."
    )
    assert 0.85 <= found.evaluation.auc["y"] <= 0.97
    snps = found.stability.frequency["snps"]
    for locus in json.loads(sample_toml.with_name("planted.json").read_text())["loci"]:
        near = (snps["chromosome"] == locus["chromosome"]) & ((snps["position"] - locus["position"]).abs() < 100_000)
        assert snps.loc[near, "any"].max() >= 0.6, locus["name"]


def test_a_seed_fixes_the_p_values():
    result = sv.fit(noise_study(0), n_components=1)
    first, again, other = (sv.permutation_test(result, 39, seed).p_values for seed in (0, 0, 1))
    assert first == again != other


def test_sites_are_left_out_in_turn():
    result = sv.fit(study_of(*tables(), covariates=["age"]), n_components=2)
    found = sv.evaluate(result, by="site", baselines=True)
    assert str(found.protocol) == "leaving out each site in turn"
    assert list(found.table.index[[0, 1, 2, 3, 4, -1]]) == ["x", "y", "covariates", "unsupervised", "ridge", "combined"]
    with pytest.raises(sv.InputError, match="Did you mean 'site'"):
        sv.evaluate(result, by="sites")


@pytest.mark.parametrize("criterion", ["bic", "reconstruction", "q2", "auc", "outcome_r"])
def test_tuning_returns_a_fit_of_its_choice(criterion):
    x, y, clinical = tables()
    study = study_of({"a": x["a"]}, {"d": y["d"]}, clinical)
    tuned = sv.tune(study, criterion, n_components=2, n_folds=3)
    assert tuned.settings == tuned.findings.tuning.settings
    assert tuned.scores.equals(sv.fit(study, tuned.settings).scores)
    assert tuned.n_tried >= len(tuned.findings.tuning.trials) > 1


def test_a_tuned_models_auc_comes_from_tuning_inside_each_fold(monkeypatch):
    tuned = sv.tune(study_of(*tables()), "auc", ["mu"], n_components=2, n_folds=3)
    seen, search = [], held_out.search_settings
    monkeypatch.setattr(held_out, "search_settings", lambda *given: seen.append(given[0].rows) or search(*given))
    found = sv.evaluate(tuned, n_folds=4)
    assert found.protocol.tuned and found.auc["y"] > 0.75
    assert len(seen) == 4 and (np.bincount(np.concatenate(seen)) == 3).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "aic"}, "Unknown criterion"),
        ({"vary": ["eta"]}, "Unknown setting"),
        ({"criterion": "auc", "n_folds": 0}, "n_folds"),
        ({"criterion": "auc", "mu_grid": [20, 50]}, "mu_grid"),
    ],
)
def test_bad_tuning_options_are_named(options, message):
    with pytest.raises(sv.InputError, match=message):
        sv.tune(noise_study(0), **options)


def test_a_tuned_models_q2_comes_from_tuning_inside_each_fold(monkeypatch):
    study = study_of(*tables())
    tuned = sv.tune(study, vary=["lambda"], n_components=2, deflation="regression")
    other = sv.fit(study, n_components=1, deflation="regression", keep_x=1)
    monkeypatch.setattr(held_out, "search_settings", lambda *_: other)
    found = sv.evaluate(tuned, n_folds=3)
    assert len(found.q2) == 2 and found.q2[0] == pytest.approx(sv.evaluate(other, n_folds=3).q2[0])
    assert f"Cumulative Q2, by component: {found.q2[0]:.3f}, " in repr(found)


def test_the_protocol_records_the_folds_that_were_made():
    result = sv.fit(study_of(*tables(n=15)), n_components=1)
    found = sv.evaluate(result, n_folds=600)
    assert found.protocol.n_folds == 15 and sv.evaluate(result, n_folds=600) is found
    assert sv.evaluate(result, by="site").protocol.n_folds == 3


def test_a_constant_side_leaves_the_unsupervised_baseline_at_chance():
    x, y, clinical = tables()
    found = sv.evidence(sv.fit(study_of({"a": x["a"] * 0}, y, clinical), n_components=1), 9, 2, 3).evaluation
    assert found.table.loc["unsupervised", "auc"] == 0.5 < found.auc["y"]
