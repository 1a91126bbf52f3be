"""Whatever is done, in whatever order, what the dashboard shows at full strength belongs to the present settings."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import smsma_viz as sv
from smsma_viz.analysis.fitting import fit_with
from smsma_viz.core.progress import silent
from smsma_viz.ui.kit import Part, Text
from smsma_viz.ui.workbench.compare_page import mu_settings
from smsma_viz.ui.workbench.origin import Origin
from smsma_viz.ui.workbench.state import State
from smsma_viz.ui.workbench.work import Examination, Sweep, Tuning
from smsma_viz.views.controls import as_python
from tests.arrays import factor_blocks

WORKS = {
    "sweep": partial(Sweep, lambda result: mu_settings(result)[-1:], "Sweeping"),
    "tune": partial(Tuning, "bic"),
    "evidence": partial(Examination, lambda result, progress: sv.evaluate(result, 2, progress=progress)),
}
NAMES = st.sampled_from(list(WORKS))


def study_of(seed):
    x, y, z = factor_blocks(seed, 30, (3, 3, 4, 3), strength=2)
    return sv.Study(x={"a": x["a"]}, y={"c": y["c"]}, outcome=z, model={"n_components": 2, "mu_yz": 0.5})


def held_out_r(evaluation):
    return evaluation.model.outcome["y"].value


class Dashboard(RuleBasedStateMachine):
    """Only `rest` waits, so the other steps fall among the refits and jobs that are under way."""

    def __init__(self):
        super().__init__()
        self.seed, self.test_size, self.state = 0, 0.0, None
        self.show(State(study_of(0)))

    def show(self, state):
        for job in list(self.state.jobs.values()) if self.state else ():
            job.cancel()
        self.state, self.page, self.cards = state, Part(state), {name: Text() for name in WORKS}
        for name, card in self.cards.items():
            self.page.add(Origin(state, name, "It was made", card))

    def teardown(self):
        self.rest()

    @rule(change=st.sampled_from([{"mu_yz": 0.2}, {"mu_yz": 0.8}, {"n_components": 1}, {"n_components": 2}]))
    def move(self, change):
        self.state.ask(replace(self.state.settings, **change))

    @rule(kind=st.sampled_from([("keep", 2), ("lambda", 0.1)]))
    def thin(self, kind):
        self.state.ask(self.state.settings.with_sparsity("y", ["c"], "c", *kind))

    @rule(share=st.sampled_from([0.0, 0.2]))
    def set_aside(self, share):
        self.test_size = share
        self.state.set_aside(share)

    @rule(name=NAMES)
    def start(self, name):
        self.state.start(name, WORKS[name]())

    @rule(name=NAMES)
    def go_back(self, name):
        if name in self.state.works:
            self.state.return_to(name)

    @rule()
    def undo(self):
        self.state.undo()

    @rule()
    def reload(self):
        started = set(self.state.works)
        self.show(self.state.copy())
        assert set(self.state.works) == started

    @rule()
    def change_the_set_up(self):
        self.seed += 1
        study = study_of(self.seed)
        self.show(State(study, test_size=self.test_size))
        assert not self.state.works and self.state.pinned is None

    @rule()
    def rest(self):
        state = self.state
        for job in list(state.jobs.values()):
            job.outcome.exception(60)
        result = state.wait()
        self.page.refresh()
        assert (result.settings, result.origin.test_size) == (state.settings, self.test_size)
        program = {"sv": sv, "study": state.study}
        exec(as_python(state.study, state.settings, self.test_size).partition('"study.toml")')[2], program)
        assert program["result"].settings == result.settings and program["result"].scores.equals(result.scores)
        assert result.findings.tuning is None or result.findings.tuning.settings == result.settings
        for name in state.works:
            if self.cards[name].styles["opacity"] == "1":
                getattr(self, f"check_{name}")(result)

    def fresh(self, settings, n_folds):
        return sv.evaluate(fit_with(self.state.study, settings, self.test_size), n_folds, progress=silent)

    def check_sweep(self, result):
        (shown,) = self.state.swept("sweep")
        expected = self.fresh(replace(result.settings, mu_xz=0.0, mu_yz=0.8), 10)
        assert held_out_r(shown) == pytest.approx(held_out_r(expected))

    def check_tune(self, result):
        assert self.state.works["tune"].result.findings.tuning is result.findings.tuning is not None

    def check_evidence(self, result):
        evaluation = result.findings.evaluation
        assert (evaluation.protocol.n_folds, evaluation.n_subjects) == (2, np.round(30 * (1 - self.test_size)))
        assert evaluation.protocol.tuned == (result.findings.tuning is not None)


def test_nothing_stale_is_shown_at_full_strength():
    run_state_machine_as_test(Dashboard, settings=settings(max_examples=20, stateful_step_count=12))
