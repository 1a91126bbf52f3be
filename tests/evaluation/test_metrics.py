import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, pearsonr
from sklearn import metrics as reference

from smsma_viz.targets.continuous import correlation, estimate_correlation
from smsma_viz.targets.logistic import probability
from smsma_viz.targets.roc import auc, roc_curve

seeds = st.integers(0, 10_000)


def tied_risks(seed, n=60):
    rng = np.random.default_rng(seed)
    is_case = rng.permutation(n) < rng.integers(10, n - 10)
    return (is_case + rng.standard_normal(n)).round(1), is_case.astype(float)


@given(seeds)
def test_auc_equals_scikit_learn_with_ties_and_counts(seed):
    risk, is_case = tied_risks(seed)
    counts = np.random.default_rng(seed).integers(0, 4, (3, len(risk)))
    assert auc(risk, is_case)[0] == pytest.approx(reference.roc_auc_score(is_case, risk))
    expected = [reference.roc_auc_score(is_case, risk, sample_weight=each) for each in counts]
    np.testing.assert_allclose(auc(risk, is_case, counts), expected)


def test_auc_is_undefined_with_one_class():
    assert np.isnan(auc(np.arange(4.0), np.ones(4))[0])


@given(seeds, st.sampled_from([0, 0.2, 0.5, 0.9, 1]))
def test_curve_and_confusion_table_equal_scikit_learn(seed, cutoff):
    logit, is_case = tied_risks(seed)
    curve = roc_curve(logit[None], is_case, np.arange(len(logit)))
    false_positives, true_positives, _ = reference.roc_curve(is_case, logit, drop_intermediate=False)
    np.testing.assert_allclose(curve.false_positive_rate, false_positives)
    np.testing.assert_allclose(curve.sensitivity, true_positives)
    table = curve.confusion(cutoff)
    expected = reference.confusion_matrix(is_case, probability(logit) >= cutoff)
    assert [
        [table.true_negative, table.false_positive],
        [table.false_negative, table.true_positive],
    ] == expected.tolist()
    mean_risk, case_share, sizes = curve.calibration.T
    assert sizes.sum() == len(logit)
    assert (mean_risk @ sizes, case_share @ sizes) == pytest.approx((probability(logit).sum(), is_case.sum()))


def test_repeats_are_averaged_and_unknown_diagnoses_left_out():
    first, diagnosis = tied_risks(0)
    logits = np.array([first, first[::-1]])
    diagnosis[:7] = np.nan
    expected = np.mean([reference.roc_auc_score(diagnosis[7:], each[7:]) for each in logits])
    assert roc_curve(logits, diagnosis, np.arange(60)).auc.value == pytest.approx(expected)


@given(seeds)
def test_correlation_equals_that_of_the_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    (a, b), counts = rng.standard_normal((2, 30)) + 1000, rng.integers(0, 4, 30)
    assert correlation(a, b, counts[None])[0] == pytest.approx(pearsonr(a.repeat(counts), b.repeat(counts))[0])


def test_interval_of_a_test_set_correlation_is_close_to_scipys():
    a, noise = np.random.default_rng(0).standard_normal((2, 500))
    found = estimate_correlation(a[None], (a + noise)[None], np.arange(500), cross_validated=False)
    assert (found.low, found.high) == pytest.approx(tuple(pearsonr(a, a + noise).confidence_interval()), abs=0.01)


@pytest.mark.parametrize("shift", [0, 2])
def test_interval_of_a_test_set_covers_the_binormal_auc(shift):
    rng, is_case, true = np.random.default_rng(0), np.arange(60) % 2.0, norm.cdf(shift / 2**0.5)
    logits = shift * is_case + rng.standard_normal((150, 1, 60))
    found = [roc_curve(logit, is_case, np.arange(60), cross_validated=False).auc for logit in logits]
    assert np.mean([each.low <= true <= each.high for each in found]) >= 0.9


def test_cross_validation_widens_the_interval():
    logit, is_case = tied_risks(1)
    wide, narrow = (roc_curve(logit[None], is_case, np.arange(60), folded).auc for folded in (True, False))
    assert wide.low < narrow.low < narrow.value == wide.value < narrow.high < wide.high


def test_copies_of_a_person_do_not_narrow_the_interval():
    logit, is_case = tied_risks(2)
    once = roc_curve(logit[None], is_case, np.arange(60)).auc
    copied = roc_curve(logit.repeat(4)[None], is_case.repeat(4), np.arange(60).repeat(4)).auc
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_perfect_separation_of_a_few_is_not_certain():
    is_case = np.arange(10) % 2.0
    found = roc_curve(is_case[None], is_case, np.arange(10)).auc
    assert found.low < 0.8
    assert found.value == found.high == 1
