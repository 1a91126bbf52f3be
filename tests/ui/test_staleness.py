"""Work that ends late, is outdated or is compared: each case that once misled."""

from dataclasses import replace
from threading import Event

import numpy as np
import pytest

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from smsma_viz.ui.kit import Text
from smsma_viz.ui.workbench.evidence_page import site_like
from smsma_viz.ui.workbench.export_page import ExportPage
from smsma_viz.ui.workbench.overview import RocCard
from smsma_viz.ui.workbench.state import State
from smsma_viz.ui.workbench.tune_page import cell_settings
from smsma_viz.ui.workbench.work import Sweep, Tuning
from smsma_viz.views.comparison import Orientation, changes_grid, partner
from smsma_viz.views.controls import count_stops
from smsma_viz.views.performance import link_grid
from smsma_viz.views.scene import Scene
from tests.arrays import factor_blocks
from tests.studies import clinical_frame


@pytest.fixture
def state():
    x, y, z = factor_blocks(0, widths=(8, 6, 12, 6), strength=2)
    return State(sv.Study(x=x, y=y, outcome=z), n_components=2)


def finished(state, name):
    state.jobs[name].outcome.result(60)
    return state.wait()


def test_the_landscape_outlasts_a_click_on_it_but_no_other_change(state):
    state.works["landscape"] = Sweep(cell_settings, "Filling", result=state.result)
    cells = cell_settings(state.result)
    assert not any(cell.chosen for cell in cells)
    state.ask(cells[3])
    assert state.wait() and not state.is_outdated("landscape")
    assert state.update(n_components=1) and state.is_outdated("landscape")
    state.return_to("landscape")
    assert state.wait() and not state.is_outdated("landscape")
    assert state.update(test_size=0.2) and state.is_outdated("landscape") and not state.can_return_to("landscape")


def test_a_search_that_ends_leaves_a_test_set_that_was_chosen_meanwhile(state):
    started, release = Event(), Event()

    class Slow(Tuning):
        def run(self, result, progress):
            started.set()
            release.wait(60)
            return super().run(result, progress)

    state.start("tune", Slow("bic"))
    assert started.wait(60)
    state.set_aside(0.2)
    release.set()
    result = finished(state, "tune")
    assert result.about.n_set_aside == 12 and result.findings.tuning is None and state.is_outdated("tune")


def test_a_tuned_fit_stays_tuned_through_undo_and_names_no_tested_component(state):
    state.start("tune", Tuning("bic"))
    tuned = finished(state, "tune")
    state.update(mu_yz=0.11)
    state.fitter.kept.clear()
    state.undo()
    assert state.wait().findings.tuning is tuned.findings.tuning is not None
    sv.permutation_test(tuned, 59)
    (claim,) = (claim for claim in judge(tuned).claims if claim.text.startswith("The link"))
    assert claim.holds and "in component" not in claim.text and "corrected" not in link_grid(tuned).header


def test_a_late_roc_leaves_the_tests_in_place(state):
    state.listen(lambda: None)
    compared = sv.evaluate(state.result, 3, baselines=True)
    assert finished(state, "roc").findings.evaluation is compared


def test_the_roc_of_other_settings_says_so(state):
    def status():
        card.refresh()
        return card.layout.select(Text)[-1].text

    sv.evaluate(state.result, 3)
    state.rested()
    card = RocCard(state)
    assert status().startswith("Held out: 3-fold")
    state.update(mu_yz=0.3)
    assert status().startswith("Out of date")


def test_a_download_waits_for_the_refit(state, tmp_path):
    page = ExportPage(state)
    state.ask(replace(state.settings, mu_yz=0.25))
    (tmp_path / "run.smsma").write_bytes(page._saved())
    assert sv.load(tmp_path / "run.smsma").settings.mu_yz == 0.25


def test_an_error_goes_with_the_next_action_and_outdates_nothing(state):
    state.examine("evidence", lambda result, _: sv.evidence(result, 0))
    assert state.jobs["evidence"].outcome.exception(60) and state.jobs.error("evidence")
    state.fail(sv.InputError("No."))
    assert not state.is_behind
    state.update(mu_yz=0.3)
    assert not state.error and not state.jobs.error("evidence")


def test_a_test_set_that_does_not_confirm_has_the_last_word():
    x, y, z = factor_blocks(0, 100, strength=2)
    result = sv.fit(sv.Study(x=x, y=y, outcome=z), n_components=1, test_size=0.3)
    sv.permutation_test(result, 39, n_components=0)
    sv.reveal(result)
    assert judge(result).headline.startswith("Evidence that")
    others = {name: values + 0.01 for name, values in y.items()}
    result.ledger.show(test=sv.validate(result, sv.Study(y=others, outcome=-z)))
    assert "cannot be shown to predict" in judge(result).headline


@pytest.mark.parametrize(("before", "is_warned"), [("nothing", False), ("tests", True), ("a move", True)])
def test_a_test_set_is_untouched_only_if_it_was_set_aside_first(state, before, is_warned):
    if before == "tests":
        sv.permutation_test(state.result, 3, n_components=0)
    if before == "a move":
        state.update(mu_yz=0.3)
    state.update(test_size=0.3)
    sv.reveal(result := state.update(mu_yz=0.3))
    assert ("not untouched" in str(judge(result))) == is_warned


def test_what_is_predicted_cannot_be_held_out():
    clinical = clinical_frame().assign(ILL=lambda frame: frame["DX"] == "AD")
    assert site_like(sv.fit(sv.Study(["AGE"], ["MMSE"], clinical, diagnosis="DX", case="AD"))) == ["SEX"]


def test_each_notch_of_a_count_keeps_fewer():
    stops = count_stops(13_710)
    assert (stops[0], stops[-1]) == (13_710, 1) and (np.diff(stops) < 0).all()


def test_components_that_trade_places_lose_nothing(state):
    result = state.update(keep_x=3, keep_y=3)
    blocks = {
        name: replace(block, weights=block.weights[:, ::-1], super_weights=block.super_weights[::-1])
        for name, block in result.model.blocks.items()
    }
    traded = replace(result, model=replace(result.model, blocks=blocks))
    assert partner(result, 1, traded) == 2
    live, same, other = Scene(result, 1, "weights", ()), *(Scene(traded, k, "weights", ()) for k in (2, 1))
    assert {cell for row in changes_grid(same, live, 0.25).rows for cell in row[1:]} == {"none"}
    assert {cell for row in changes_grid(other, live, 0.25).rows for cell in row[1:]} != {"none"}


def test_a_component_whose_sign_turns_keeps_its_colours(sample):
    result = sv.fit(sample, n_components=1, mu_yz=0.5, keep_x=20, keep_y=500)
    first, turned, back = (Scene(result, 1, "weights", ()) for _ in range(3))
    turned.values = {name: -first.values[name] for name in result.spaces}
    orientation = Orientation()
    assert [orientation.follow(scene) for scene in (first, turned, turned, back)] == [False, True, True, False]
