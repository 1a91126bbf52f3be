from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, silent
from smsma_viz.evaluation.resampling import folds, group_codes, resample, set_aside
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.intervals import bootstrap_counts
from tests.arrays import as_problem

seeds = st.integers(0, 10_000)


def grouped(seed, n=70, width=2):
    rng = np.random.default_rng(seed)
    groups = 3 * rng.integers(30, size=n)
    return as_problem({"a": rng.standard_normal((n, width))}, {}, diagnosis=groups % 2.0, groups=groups)


@given(seeds, st.integers(2, 50))
def test_folds_hold_everyone_out_once_and_keep_groups_whole(seed, n_folds):
    problem = replace(grouped(seed), rows=np.arange(5, 70))
    held_out = folds(problem, n_folds, np.random.default_rng(seed))
    assert sorted(np.concatenate(held_out)) == list(problem.rows)
    assert sum(len(set(problem.groups[rows])) for rows in held_out) == len(set(problem.groups[problem.rows]))


def test_folds_are_stratified():
    diagnosis = (np.random.default_rng(0).permutation(70) < 20).astype(float)
    problem = replace(grouped(0), targets={"diagnosis": Binary(diagnosis)}, groups=None)
    assert {(len(rows), diagnosis[rows].sum()) for rows in folds(problem, 10, np.random.default_rng(0))} == {(7, 2)}


def test_one_group_cannot_be_folded():
    with pytest.raises(InputError, match="one group"):
        folds(replace(grouped(0), groups=np.zeros(70, int)), 5, np.random.default_rng(0))


@given(seeds)
def test_a_test_set_shares_no_group_with_the_rest(seed):
    problem = grouped(seed)
    test = set_aside(problem, 0.25)
    assert len(set(problem.groups[test])) == len(set(problem.groups)) // 4
    assert not set(problem.groups[test]) & set(np.delete(problem.groups, test))


@given(seeds)
def test_bootstraps_draw_whole_groups(seed):
    codes = group_codes(grouped(seed))
    counts = bootstrap_counts(codes, 20, np.random.default_rng(seed))
    by_group = counts[:, np.unique(codes, return_index=True)[1]]
    np.testing.assert_array_equal(counts, by_group[:, codes])
    assert (by_group.sum(axis=1) == codes.max() + 1).all()
    assert by_group.max() > 1


@pytest.mark.parametrize("width", [2, 5000], ids=["serial", "threads"])
def test_answers_come_in_order_and_progress_can_cancel(width):
    problem, started = grouped(0, width=width), []
    assert list(resample(lambda _, plan: -plan, problem, range(30), "step", silent)) == list(range(0, -30, -1))

    def cancel(step, done, total):
        if len(started) >= 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        list(resample(lambda _, plan: started.append(plan), problem, range(1000), "step", cancel))
    assert len(started) < 100
