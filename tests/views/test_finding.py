"""The sentence on the first screen claims only what held-out subjects show."""

import numpy as np
import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.ui.kit.glossary import TERMS, terms_in
from smsma_viz.views.brain import Look
from smsma_viz.views.components import first_component
from smsma_viz.views.finding import finding
from smsma_viz.views.scene import Scene
from smsma_viz.views.weights import bars

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(60, 4)), [f"s{n}" for n in range(60)], list("abcd"))


def sentence(outcome):
    result = sv.fit(sv.Study(y={"blood": TABLE}, outcome=outcome.rename("MMSE")), n_components=1, mu_yz=1, keep_y=1)
    return finding(Scene(result, first_component(result), "weights", ()), sv.evaluate(result))


def test_a_true_predictor_is_named_and_noise_is_not():
    noise = pd.Series(RANDOM.normal(size=60), TABLE.index)
    found, chance = sentence(TABLE.c + 0.3 * noise), sentence(noise)
    assert "blood can predict MMSE, with r 0.9" in found and found.endswith("led by c.")
    assert "cannot be shown to predict MMSE" in chance and "led by" not in chance


def test_terms_are_found_once_and_only_as_words():
    found = terms_in("Held-out AUC of sauce, by super weights; AUC")
    assert found == [("Held-out", TERMS["held out"]), ("AUC", TERMS["AUC"]), ("super weights", TERMS["super weight"])]


def test_long_names_lose_only_the_words_that_all_share():
    chart = bars(["lh_rostralmiddlefrontal_thickness", "lh_rostralcingulate_thickness"], np.array([2.0, 1.0]), "")
    assert [label.text for label in chart.labels] == ["rostralmiddlefrontal", "rostralcingulate"]


@pytest.mark.parametrize("option", [{"background": "pink"}, {"colour_map": "jet"}, {"slices": (np.nan,)}])
def test_a_look_that_cannot_be_drawn_is_refused(option):
    with pytest.raises(sv.InputError):
        Look(**option)


def test_a_word_that_only_looks_like_a_term_is_left_alone():
    assert terms_in("6'cı AUC") == [("AUC", TERMS["AUC"])]
