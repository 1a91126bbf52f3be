"""The refit loop, without widgets."""

import gc
import shutil
import weakref
from dataclasses import replace
from time import sleep

import numpy as np
import pytest

import smsma_viz as sv
from smsma_viz.core.progress import Cancelled, silent
from smsma_viz.evaluation.choice import chosen_again
from smsma_viz.ui.shelf import Shelved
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


def test_a_closed_tab_lets_go_of_its_data_and_comes_back_with_its_work(small_toml, tmp_path):
    folder = shutil.copytree(small_toml.parent, tmp_path / "study")
    dashboard = sv.explore(sv.Study.from_toml(folder / "study.toml"))
    state, first = dashboard.state, dashboard.state.settings
    state.pinned = state.update(mu_yz=0.3)
    state.examine("pin", lambda result, progress, page=state: sv.evaluate(result, progress=progress))
    state.jobs["pin"].outcome.result()
    scores, found = state.update(mu_yz=0.7).scores, state.pinned.findings.evaluation
    cohort, shelved = weakref.ref(state.study.cohort()), Shelved(dashboard, is_shared=False)
    del state
    assert until_collected(cohort)

    back = shelved.dashboard(shelved.refitted(silent)).state
    assert back.wait().scores.equals(scores) and back.pinned.findings.evaluation is found
    back.undo()
    assert back.wait() is back.pinned is back.works["pin"].result
    back.undo()
    assert back.wait().settings == first
    cohort = weakref.ref(back.study.cohort())
    del back
    assert until_collected(cohort)

    (table := folder / "clinical.csv").write_text("".join(table.read_text().splitlines(True)[:-5]))
    changed = shelved.refitted(silent)
    assert changed.pinned.findings.evaluation is None and not changed.works and changed.settings.mu_yz == 0.7


def until_collected(reference):
    """A thread may still be ending."""
    for _ in range(20):
        gc.collect()
        if reference() is None:
            return True
        sleep(0.1)
    return False
