"""Bindings and jobs, without a browser."""

from threading import Event

import numpy as np
import pytest

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled
from smsma_viz.ui.kit import Observed, Part, Slider


def test_only_the_user_s_edits_reach_the_state():
    part, edits = Part(Observed()), []
    slider = part.bind(Slider("a", 1, 0.1), edits.append, value=lambda: 0.5)
    part.refresh()
    assert (slider.value, edits) == (0.5, [])
    slider.value = 0.7
    assert edits == [0.7]


def test_a_picture_is_redrawn_only_for_new_inputs():
    part, drawn, array = Part(Observed()), [], np.zeros(2)
    inputs = iter([("a", array), ("a", array), None, ("a", array), ("a", array.copy()), ("b", array)])
    part.follow(lambda: next(inputs), lambda name, _: drawn.append(name))
    for _ in range(6):
        part.refresh()
    assert drawn == ["a", "a", "b"]


def test_a_job_ends_at_once_when_another_takes_its_name():
    jobs, release = Observed().jobs, Event()
    first = jobs.start("work", lambda _: release.wait(30))
    second = jobs.start("work", lambda _: 7)
    assert isinstance(first.outcome.exception(0), Cancelled) and second.outcome.result(30) == 7
    release.set()


def test_any_failure_of_a_job_is_a_message(tmp_path):
    jobs = Observed().jobs
    with pytest.raises(InputError):
        jobs.start("work", lambda _: (tmp_path / "absent").read_text()).outcome.result(30)
    assert "absent" in jobs.error("work") and not jobs.is_running("work")
