import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz import InputError
from smsma_viz.tables.evidence import Reading
from smsma_viz.tables.links import link


def paired(ids, *spellings):
    found = link([Reading(ids)], [Reading(spellings[0], aliases=spellings[1:])], spellings[0], (False, False))
    return ({ids[i]: spellings[0][j] for i, j in found.entries.items()}, found.rule) if found else ({}, "")


@pytest.mark.parametrize(
    ("ids", "labels", "rule"),
    [
        (["007", "7"], ["007", "7"], "identical"),
        (["p_01", "p_02"], ["P-01", "P-02"], "case"),
        (["50772", "50773"], ["sub-0050772", "sub-0050773"], "leading zeros"),
        (["002_S_0619", "002_S_0685"], ["ADNI_002_S_0619_MR_I48617", "w_ADNI_002_S_0685_MR_I40683"], "inside"),
        (["002_S_0619", "002_S_0685"], ["sub-ADNI002S0619", "sub-ADNI002S0685"], "inside"),
        (["sub-573", "sub-57"], ["bwsrsub-573_lesion", "bwsrsub-57_lesion"], "inside"),
        (["1", "2", "25"], ["P001_T1w", "P002_T1w", "P025_T1w"], "inside"),
        (["50001", "50002"], ["NYU_0050001", "UM_1_0050002"], "inside"),
        (["50001", "50002"], ["NYU_0050001_run_1", "UM_1_0050002"], "inside"),
        (["PAT001", "PAT002"], ["1", "2"], "inside a longer ID"),
        (["12-345", "12-346"], ["sub-12345", "sub-12346"], "separators left out"),
    ],
)
def test_rules(ids, labels, rule):
    found, shown = paired(ids, labels[::-1])
    assert found == dict(zip(ids, labels, strict=True))
    assert rule in shown


def test_family_and_individual_ids():
    found, rule = paired(["F1_a", "F2_b"], ["b", "a"], ["F2_b", "F1_a"])
    assert found == {"F1_a": "a", "F2_b": "b"} and "family" in rule


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (["AD01", "AD02"], ["CN01", "CN02"]),
        (["1-11", "2-22"], ["11-1", "22-2"]),
        (["1", "2"], ["P77_T1", "P78_T1"]),
        (["57", "73"], ["573", "5731"]),
    ],
)
def test_strangers_are_not_paired(ids, labels):
    assert paired(ids, labels)[0] == {}


def test_a_loose_rule_does_not_pair_the_leftovers():
    assert "S4" not in paired(["S1", "S2", "S3", "S4"], ["S1", "S2", "S3", "S4_phantom"])[0]


def test_a_missing_persons_number_is_not_found_in_another_name():
    assert "5" not in paired(["4", "5", "6"], ["P4", "phantom5", "P6"])[0]
    assert "48617" not in paired(["48615", "48616", "48617"], ["48615_I1", "48616_I2", "99999_I48617"])[0]


@pytest.mark.parametrize(
    ("ids", "labels", "clash"),
    [
        (["7", "8"], ["007", "07", "008"], "7 fits 007 and 07"),
        (["AD01", "CN01", "AD02"], ["01", "02"], "01 fits AD01 and CN01"),
        (["sub-1", "sub-2"], ["sub-1_ses-a", "sub-1_ses-b", "sub-2_ses-a"], "sub-1 fits sub-1_ses-a and sub-1_ses-b"),
        (["1", "2"], ["1_2", "2_1"], "1 fits"),
    ],
)
def test_collisions_are_refused(ids, labels, clash):
    with pytest.raises(InputError, match=clash):
        paired(ids, labels)


@given(
    st.sets(st.integers(1, 400), min_size=5, max_size=30),
    st.sampled_from(["{}", "sub-{:04}", "S{}"]),
    st.sampled_from(["{}", "sub-{:03}", "smwc1S{}_T1", "S{:05}"]),
    st.randoms(),
)
def test_a_subject_is_only_ever_paired_with_itself(numbers, left, right, random):
    ids, labels = {left.format(n): n for n in sorted(numbers)[1:]}, {right.format(n): n for n in sorted(numbers)[:-1]}
    found, _ = paired(list(ids), random.sample(list(labels), len(labels)))
    assert all(ids[one] == labels[other] for one, other in found.items())
    assert len(found) == len(numbers) - 2


def test_the_order_of_many_look_alikes_plays_no_part():
    def outcome(labels):
        try:
            return paired(["1", "sub-2"], labels)
        except InputError as error:
            return str(error)

    labels = ["1", "sub-1", "sub_1", "ses1", "2"]
    assert outcome(labels) == outcome(labels[::-1])
