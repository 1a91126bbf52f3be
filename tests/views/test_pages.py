"""The dashboard's pages, built and refreshed without a browser."""

import time
from threading import Event

import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled
from smsma_viz.discovery.roles import guess_classes, guess_roles
from smsma_viz.ui.kit import Painter, Part, Text
from smsma_viz.ui.workbench.shell import Workbench
from smsma_viz.ui.workbench.state import State
from smsma_viz.ui.workbench.tune_page import TunePage
from smsma_viz.views import performance
from smsma_viz.views.components import first_component
from smsma_viz.views.subjects import colourings
from tests.studies import clinical_frame

PAGES = ["Overview", "Subjects", "Compare", "Tune", "Evidence", "Patient", "Export"]


def evaluated(**roles):
    result = sv.fit(sv.Study(["AGE", "BMI"], ["MMSE", "SEX"], clinical_frame(), **roles), n_components=2)
    sv.evaluate(result)
    return result


@pytest.fixture(scope="module")
def by_outcome():
    return evaluated(outcome="ADAS")


def visit(workbench, name):
    """The texts on show."""

    def texts(item):
        if isinstance(item, Text):
            return [item.text] if item.visible else []
        return [text for each in getattr(item, "objects", []) if item.visible for text in texts(each)]

    workbench.open(name)
    workbench.refresh()
    return texts(workbench.layout[1])


def test_an_outcome_stands_in_for_a_missing_diagnosis(by_outcome):
    evaluation = by_outcome.findings.evaluation
    assert (first_component(by_outcome), colourings(by_outcome)[0]) == ("outcome", "ADAS")
    assert performance.predictor_grid(by_outcome, evaluation).header == ["Predictor", "r with the outcome (95% CI)"]
    chart = performance.overlay([("Live", "#000", evaluation)], "y")
    assert chart.points.x.tolist() == [evaluation.model.outcome["y"].value]


def test_with_nothing_to_predict_no_card_is_empty(tmp_path):
    workbench = Workbench(State(evaluated()), tmp_path, Text)
    shown = "\n".join(text for name in PAGES for text in visit(workbench, name))
    assert "Link between the sides" in shown
    for absent in ("went wrong", "Held out, from", "simpler predictors", "What each modality contributes"):
        assert absent not in shown


def test_a_page_that_fails_leaves_the_others_alone(by_outcome, tmp_path, monkeypatch):
    def fail(_):
        raise InputError("No landscape.")

    monkeypatch.setattr(TunePage, "refresh", fail)
    workbench = Workbench(state := State(by_outcome), tmp_path, Text)
    assert "No landscape." in visit(workbench, "Tune")
    assert "No landscape." not in visit(workbench, "Overview") and not state.stale


def test_closing_the_last_tab_stops_a_job_quietly(by_outcome, caplog):
    def endless(progress):
        try:
            while True:
                progress("Permuting", 1, 2)
                reported.set()
                time.sleep(0.005)
        finally:
            stopped.set()

    state, reported, stopped = State(by_outcome), Event(), Event()
    first, last = (Painter(Part(state), Text()) for _ in range(2))
    job = state.jobs.start("evidence", endless)
    assert reported.wait(30)
    first.close()
    assert state.jobs.is_running("evidence")
    last.close()
    assert isinstance(job.outcome.exception(30), Cancelled) and stopped.wait(30) and not caplog.records


@pytest.mark.parametrize(
    ("cells", "case", "control"),
    [
        (["Alzheimer's disease", "MCI", "Healthy control"], ["Alzheimer's disease"], ["Healthy control"]),
        (["No dementia", "Dementia"], ["Dementia"], None),
        (["Malade", "Témoin"], ["Malade"], None),
        (["Normal pressure hydrocephalus", "Epilepsy"], None, None),
    ],
)
def test_a_clinic_s_own_words_are_proposed(cells, case, control):
    guessed = guess_classes(pd.Series(cells))
    assert (guessed.get("case"), guessed.get("control")) == (case, control)
    frame = clinical_frame().rename(columns={"BMI": "CDR sum of boxes"})
    assert guess_roles(frame)["outcome"] == "CDR sum of boxes"
