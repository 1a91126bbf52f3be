"""The refit loop, without widgets."""

from dataclasses import replace

import numpy as np
import pytest

import smsma_viz as sv
from smsma_viz.core.progress import Cancelled
from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.ui.workbench.state import State
from tests.arrays import factor_blocks


@pytest.fixture
def study():
    x, y, z = factor_blocks(0)
    return sv.Study(x=x, y=y, outcome=z)


def test_a_burst_of_moves_ends_on_the_last_and_is_undone_as_one(study):
    state = State(study)
    for mu in np.linspace(0, 0.9, 50):
        state.ask(replace(state.settings, mu_yz=mu), "yz")
    assert state.wait().scores.equals(sv.fit(study, state.fitter.first.settings, mu_yz=0.9).scores)
    state.undo()
    assert state.wait().settings == state.fitter.first.settings


def test_chosen_values_are_reused_until_the_test_set_changes(study, monkeypatch):
    state, rows = State(study), []
    first = state.settings
    monkeypatch.setattr(
        "smsma_viz.analysis.workspace.chosen_again",
        lambda problem, *rest: rows.append(len(problem.rows)) or chosen_again(problem, *rest),
    )
    moved = state.update(mu_yz=0.3).settings
    assert not rows and moved.chosen == {name: value for name, value in first.chosen.items() if name != "mu_yz"}
    state.set_aside(0.3)
    assert state.wait().settings == sv.fit(study, mu_yz=0.3, test_size=0.3).settings
    assert set(rows) == {state.result.about.n_subjects}
    state.leave_to_the_data()
    assert state.wait().settings == sv.fit(study, test_size=0.3).settings


def test_a_preview_is_the_fit_with_fewer_components(study, monkeypatch):
    monkeypatch.setattr("smsma_viz.ui.workbench.fitter.SLOW_FIT", 0)
    state, previews = State(study, n_components=5), []
    state.listen(lambda: state.fitter.preview and previews.append(state.fitter.preview))
    result = state.update(mu_yz=0.3)
    assert previews[0].scores.equals(sv.fit(study, result.settings, n_components=1).scores)
    assert state.fitter.preview is None and result.n_components == 5


def test_a_failed_fit_keeps_the_last_result(study):
    state = State(study)
    with pytest.raises(sv.InputError, match="absent"):
        state.update(forced_x={"a": ["absent"]})
    assert state.result is state.fitter.first and state.stale


def test_background_work_can_be_stopped_within_a_fit(study):
    result, asked = sv.fit(study), []

    def progress(step, done, total):
        asked.append(done)
        if len(asked) == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        sv.evaluate(result, progress=progress)
    assert asked == [0, 0, 0]
