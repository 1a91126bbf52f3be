import gc
import weakref
from dataclasses import FrozenInstanceError

import pytest
from pandas.testing import assert_frame_equal

import smsma_viz as sv
from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.verdict import judge
from smsma_viz.figures.report import report_html
from smsma_viz.views.methods import methods
from tests.analysis.studies import study_of, tables


@pytest.fixture
def study():
    return study_of(*tables())


@pytest.fixture
def result(study):
    return sv.fit(study, n_components=2)


def test_neither_a_result_nor_its_findings_can_be_assigned_to(result):
    for holder, name in ((result, "settings"), (result, "findings"), (result.findings, "evaluation")):
        with pytest.raises(FrozenInstanceError):
            setattr(holder, name, None)


def test_a_second_evaluation_keeps_the_baselines(result, tmp_path):
    first = sv.evaluate(result, 3, baselines=True)
    second = sv.evaluate(result, by="site")
    assert result.findings.evaluation is second and result.findings.compared is first
    loaded = sv.load(sv.save(result, tmp_path / "run.smsma"))
    assert_frame_equal(sv.evaluate(loaded, 3, baselines=True).table, first.table)
    assert "By 3-fold cross-validation" in str(judge(loaded)) and "With baselines: 3-fold" in report_html(loaded)
    assert sv.evaluate(result, 3) is first


def test_a_background_evaluation_gives_way_to_one_asked_for_meanwhile(result):
    asked = []

    def meanwhile(*_):
        if not asked:
            asked.append(sv.evaluate(result, 3, baselines=True))

    assert any_evaluation(result, meanwhile) is asked[0] is result.findings.evaluation


def test_each_protocol_keeps_its_own_finding(study):
    result = sv.fit(study, n_components=2, keep_y=10)
    first, permuted = sv.stability(result, 3), sv.permutation_test(result, 3)
    before = first.frequency["c"]
    assert not sv.stability(result, 5).frequency["c"].equals(before)
    assert_frame_equal(first.frequency["c"], before)
    assert sv.permutation_test(result, 4) is not permuted is sv.permutation_test(result, 3)


def test_a_tuned_fit_shares_nothing_with_an_untuned_one_of_equal_settings(study):
    tuned = sv.tune(study, vary=["n_components"], n_components=2)
    plain = sv.fit(study, tuned.settings)
    assert not sv.evaluate(plain, 2).protocol.tuned and plain.findings.tuning is None
    assert tuned.findings.evaluation is None and sv.evaluate(tuned, 2).protocol.tuned


def test_other_fits_change_no_text_but_count_against_a_later_finding(study, result):
    sv.evaluate(result, 2)
    before = methods(result), judge(result)
    sv.evaluate(sv.fit(study, n_components=1), 2)
    assert (methods(result), judge(result)) == before
    sv.permutation_test(result, 3)
    assert result.n_tried == 2


def test_a_test_set_counts_what_saw_it_between_the_fit_and_its_reveal(study):
    first, second = (sv.fit(study, n_components=size, test_size=0.3) for size in (1, 2))
    sv.reveal(second)
    sv.reveal(first)
    assert (second.n_tried_with_test_set, first.n_tried_with_test_set) == (0, 1)


def test_a_study_holds_no_fit_and_nothing_holds_a_study():
    study = study_of(*tables())
    result = sv.fit(study, n_components=1)
    sv.evaluate(result, 2)
    fit, workspace = weakref.ref(result.origin.fit), weakref.ref(result.origin.workspace)
    del result
    gc.collect()
    assert fit() is None and workspace() is not None
    del study
    gc.collect()
    assert workspace() is None
