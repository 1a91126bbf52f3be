"""A copy of the answer is found however it is coded, and nothing else is."""

import numpy as np
import pandas as pd
import pytest

from smsma_viz import InputError
from smsma_viz.study.leaks import recodings, refuse_leak

RANDOM = np.random.default_rng(0)
GROUP = pd.Series(RANDOM.permutation(["AD", "CN", "MCI"] * 20), dtype=object)
ILL = (GROUP == "AD").astype(float)
SCORE = pd.Series(RANDOM.normal(size=60))


def test_recodings_of_a_diagnosis():
    copies = {
        "one or two": 2 - ILL,
        "words": ILL.map({0: "no", 1: "yes"}),
        "gaps": ILL.mask(ILL.index % 5 == 0),
        "three numbers": GROUP.map({"AD": 2.0, "CN": 0.0, "MCI": 1.0}),
    }
    others = {"separates": 10 * ILL + SCORE, "patients only": ILL.where(ILL == 1), "name": GROUP.index.astype(str)}
    frame = pd.DataFrame(copies | others | {"subtype": GROUP})
    assert set(recodings(GROUP, frame)) == {*copies, "subtype"}
    assert set(recodings(ILL, frame)) == {"one or two", "words", "gaps", "subtype"}


def test_recodings_of_an_outcome():
    copies = {"affine": 3 - 2 * SCORE, "exp": np.exp(SCORE), "rounded": SCORE.round(1), "cut": (SCORE > 0) * 1.0}
    copies["bands"] = pd.cut(SCORE, [-9, -0.5, 0.5, 9], labels=["low", "middle", "high"]).astype(object)
    frame = pd.DataFrame(copies | {"strong": SCORE + 0.1 * np.random.default_rng(1).normal(size=60)})
    assert set(recodings(SCORE, frame)) == set(copies)


@pytest.mark.parametrize("n", [4, 8, 12])
def test_chance_agreement_in_a_small_sample_is_no_leak(n):
    flags = pd.DataFrame(np.random.default_rng(n).integers(0, 2, (n, 3000)).astype(float))
    answer = pd.Series(np.arange(n) % 2.0)
    assert flags.eq(answer, axis=0).all().any() or flags.ne(answer, axis=0).all().any()
    assert recodings(answer, flags) == []


def test_the_refusal_names_the_columns():
    frame = pd.DataFrame({"DX": SCORE, "group": ILL + 1, "age": SCORE})
    with pytest.raises(InputError, match=r"^DX, group \(which follows dx .* this block"):
        refuse_leak(ILL.to_frame("dx"), frame, "this block")


def test_an_exact_copy_is_found_however_rare_the_cases():
    answer = pd.Series([1.0, 1.0] + [0.0] * 18)
    assert recodings(answer, answer.to_frame("copy")) == ["copy"]
