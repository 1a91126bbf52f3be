"""Each made-up block holds its owner's number, and the table holds it as `who`, so a wrong pair shows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smsma_viz import InputError, Study, Table

N = 20
NUMBERS = np.arange(1, N + 1)
SHUFFLED = np.roll(NUMBERS, 7)[::-1]
PEOPLE = [f"P{number:02}" for number in NUMBERS]


def block(labels, owners=0.5):
    return pd.DataFrame({"owner": np.asarray(owners) + np.full(len(labels), 0.5)}, index=list(labels))


def matching(clinical, source, **roles):
    return Study(y={"b": source}, clinical=clinical, **roles).matching()


def rightly_paired(found):
    """How many rows have an entry; each must be their own."""
    match = found.matches["b"]
    owners = match.block.source.rows.frame.owner[list(match.labels.values())] - 0.5
    assert owners.tolist() == found.clinical.frame.who[list(match.labels)].sub(0.25).tolist()
    return len(owners)


@pytest.fixture
def saved(tmp_path):
    def save(columns, name="clinical.csv"):
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def visits_of(*names, column="visit"):
    rows = [{"id": person, column: visit} for person in PEOPLE for visit in names]
    return pd.DataFrame(rows).assign(who=np.arange(len(rows)) + 0.25)


@pytest.mark.parametrize("counter", ["No.", "ID"])
@pytest.mark.parametrize("column", ["Scan code", "Probandenkennung"])
def test_a_running_number_does_not_pair_people_with_others_scans(saved, counter, column):
    table = saved({counter: NUMBERS, column: [f"PAT{n}" for n in SHUFFLED], "who": SHUFFLED + 0.25, "x": NUMBERS / 7})
    study = Study(x=["x"], y={"b": block([f"pat{n:03}" for n in NUMBERS], NUMBERS)}, clinical=table)
    assert rightly_paired(study.matching()) == N
    assert study.subjects == [f"PAT{n}" for n in SHUFFLED]
    np.testing.assert_allclose(study.cohort().x["x"].values[0], NUMBERS / 7)


def test_a_block_with_a_running_number_is_matched_by_its_ids(saved):
    clinical = saved({"id": NUMBERS + 100, "who": NUMBERS + 0.25})
    labs = saved({"id": NUMBERS, "Study code": SHUFFLED + 100, "owner": SHUFFLED + 0.5}, "labs.csv")
    found = matching(clinical, Table(labs))
    assert rightly_paired(found) == N and found.matches["b"].block.source.features() == ["owner"]


def test_each_block_is_matched_by_the_column_that_names_its_entries(saved):
    table = saved({"subject": PEOPLE, "Sample ID": [f"DNA{n}" for n in SHUFFLED], "who": NUMBERS + 0.25})
    found = Study(x=block(PEOPLE), y={"b": block([f"DNA{n}" for n in SHUFFLED], NUMBERS)}, clinical=table).matching()
    assert rightly_paired(found) == N and found.subjects == PEOPLE and "Sample ID" in found.matches["b"].rule


@pytest.mark.parametrize("rival", [SHUFFLED, [f"S{n}" for n in SHUFFLED]])
def test_a_tie_between_columns_is_asked_about(saved, rival):
    table = saved({"ID": NUMBERS, "Scan ID": rival, "who": SHUFFLED + 0.25})
    with pytest.raises(InputError, match="'Scan ID'.*equally well.*`id`"):
        matching(table, block(NUMBERS, NUMBERS))
    assert rightly_paired(matching(Table(table, id="Scan ID"), block(NUMBERS, NUMBERS))) == N


def test_a_running_number_does_not_win_where_the_true_ids_collide_or_few_were_scanned(saved):
    grouped = saved({"ID": NUMBERS, "Code": [f"{group}{n}" for group in ("AD", "CN") for n in range(10)]})
    with pytest.raises(InputError, match="equally well"):
        matching(grouped, block(range(10)))
    table = saved({"ID": NUMBERS, "Code": [f"P{n + 10}" for n in SHUFFLED], "who": SHUFFLED + 10.25})
    assert rightly_paired(matching(table, block([f"w_P{n}_T1" for n in NUMBERS], NUMBERS))) == 10


def test_a_stated_column_does_not_pair_loosely_against_one_that_matches_exactly(saved):
    table = saved({"No": NUMBERS, "Code": [f"P{n:02}" for n in SHUFFLED]})
    with pytest.raises(InputError, match="column 'Code'"):
        matching(Table(table, id="No"), block(PEOPLE))


def test_a_running_number_alone_is_not_found_inside_names_unless_stated(saved):
    table = saved({"No.": NUMBERS, "who": NUMBERS + 0.25})
    with pytest.raises(InputError, match=r"running number \(No.\).*`id`"):
        matching(table, block(PEOPLE, NUMBERS))
    assert rightly_paired(matching(Table(table, id="No."), block(PEOPLE, NUMBERS))) == N


def test_an_age_is_no_id(saved):
    table = saved({"id": PEOPLE, "Age": NUMBERS + 40, "points": NUMBERS + 50})
    with pytest.raises(InputError, match="none of its IDs"):
        matching(table, block(NUMBERS + 40))


def test_a_measure_that_happens_to_be_among_many_numbered_files_is_no_rival(saved):
    table = saved({"id": NUMBERS * 3, "volume": SHUFFLED * 5, "who": NUMBERS * 3 + 0.25})
    assert rightly_paired(matching(table, block(range(200), range(200)))) == N


def test_placeholders_are_nobody(saved):
    ids = [*PEOPLE, "withdrawn", "withdrawn"]
    found = matching(
        saved({"id": ids, "who": np.arange(1, N + 3) + 0.25}), block([*PEOPLE, "withdrawn"], [*NUMBERS, 0])
    )
    assert rightly_paired(found) == N and found.table.rows.counts == {"rows without a subject ID": 2}


@pytest.mark.parametrize("again", ["P05", "p5"])
def test_a_person_entered_twice_is_refused(saved, again):
    dates = pd.date_range("2020-01-01", periods=N + 1)
    with pytest.raises(InputError, match=f"(more than once|twice).*{again}"):
        matching(saved({"id": [*PEOPLE, again], "date": dates}), block(PEOPLE))


def test_iids_that_repeat_across_families(saved):
    table = saved({"FID": np.repeat(list("ABCDE"), 4), "IID": [1, 2, 3, 4] * 5, "who": NUMBERS + 0.25})
    found = matching(table, block([f"{family}_{n}" for family in "ABCDE" for n in range(1, 5)], NUMBERS))
    assert rightly_paired(found) == N == len(set(found.people))


@pytest.mark.parametrize(
    ("visits", "spelled"),
    [
        ([1, 2], ["{}_MR1", "{}_MR2"]),
        ([1, 2], ["{}_1", "{}_2"]),
        (["V1", "V2"], ["sub-{}_ses-01_T1w", "sub-{}_ses-02_T1w"]),
        (["bl", "m06"], ["{}_sc", "{}_m06"]),
        (["bl", "m12"], ["sub-{}_ses-M000", "sub-{}_ses-M012"]),
        (["baseline_arm_1", "6_months_arm_1"], ["{}", "{}_m06"]),
        (["pre", "post"], ["smwc1_{}_pre", "smwc1_{}_post"]),
    ],
)
def test_like_visits_pair(saved, visits, spelled):
    labels = [form.format(person) for person in PEOPLE for form in spelled]
    found = matching(saved(visits_of(*visits)), block(labels, np.arange(2 * N))[::-1])
    assert rightly_paired(found) == 2 * N and len(set(found.groups)) == N


def test_a_scans_own_name_outranks_its_visit_number(saved):
    table = visits_of(2, 3).assign(**{"MRI ID": [f"{person}_MR{n}" for person in PEOPLE for n in (1, 2)]})
    assert rightly_paired(matching(saved(table), block(table["MRI ID"], np.arange(2 * N)))) == 2 * N


def test_several_entries_and_no_visit_to_choose_by(saved):
    labels = [f"{person}_ses-{n}" for person in PEOPLE for n in (1, 2)]
    with pytest.raises(InputError, match="P01 fits P01_ses-1 and P01_ses-2"):
        matching(saved({"id": PEOPLE, "x": 1}), block(labels))
    with pytest.raises(InputError, match=r"table's visits \(bl, m06\)"):
        matching(saved(visits_of("bl", "m06")), block(labels))


def test_a_blank_visit_drops_nobody(saved):
    table = visits_of("bl", "m06")
    table.loc[[1, 3], "visit"] = ""
    assert len(matching(saved(table), block(PEOPLE)).subjects) == 2 * N


def test_a_column_that_only_sounds_like_a_visit(saved):
    assert Table(saved({"ID": PEOPLE, "SES": NUMBERS % 5})).features() == ["SES"]
    assert Table(saved(visits_of(1, 2, column="Visit").assign(SES=3))).rows.visit_column == "Visit"
    assert Table(saved(visits_of(1, 2, column="ses"))).rows.visit_column == "ses"


def test_values_recorded_once_are_carried_and_those_that_change_are_not(saved):
    table = visits_of("screening", "m06").assign(sex=["F", None] * N, mmse=[30, None] + [29, 27] * (N - 1))
    frame = Table(saved(table), visit="M6").rows.frame
    assert frame.sex.tolist() == ["F"] * N and frame.mmse.isna().tolist() == [True] + [False] * (N - 1)


def test_repeating_forms_are_joined_to_their_record(saved):
    form, instance = "redcap_repeat_instrument", "redcap_repeat_instance"
    rows = [{"record_id": person, form: "drugs", instance: n, "dose": n} for person in PEOPLE for n in (1, 2)]
    rows += [{"record_id": person, form: "mri", instance: 1, "volume": n / 3} for n, person in enumerate(PEOPLE)]
    path = saved(rows + [{"record_id": person, "score": n} for n, person in enumerate(PEOPLE)])
    frame = Table(path).rows.frame
    assert frame.index.tolist() == PEOPLE and frame.score.tolist() == list(range(N))
    np.testing.assert_allclose(frame.volume, frame.score / 3)
    with pytest.raises(InputError, match=f"dose.*{instance}"):
        Table(path).find(["dose"])
    assert Table(path, visit_column=instance, visit=2).rows.frame.dose.tolist() == [2] * N


@pytest.mark.parametrize("stated", [None, "Scan ID"])
@pytest.mark.parametrize("column", ["Subject ID", "patient"])
def test_rows_keyed_by_scan_stay_with_their_person(saved, column, stated):
    scans = [f"I{7000 + n}" for n in range(2 * N)]
    table = Table(saved({"Scan ID": scans, column: PEOPLE * 2, "who": np.arange(2 * N) + 0.25}), id=stated)
    found = Study(x=block(PEOPLE), y={"b": block(scans, np.arange(2 * N))}, clinical=table).matching()
    assert rightly_paired(found) == len(found.subjects) == 2 * N
    assert found.groups.tolist() == found.people.tolist() == [*range(N), *range(N)]


def test_names_that_only_seem_to_end_in_a_visit(saved):
    members = [f"F{family}_M0{member}" for family in range(5) for member in range(1, 5)]
    assert len(set(matching(None, block(members)).groups)) == N
    names = [f"{person}_Scaled_2" if person == "P01" else f"{person}_Scaled" for person in PEOPLE]
    assert len(matching(saved(visits_of(1, 2)), block(names)).subjects) == 2 * N


def test_one_arm_of_a_redcap_event_can_be_chosen(saved):
    events = [f"baseline_arm_{1 + n % 2}" for n in NUMBERS]
    path = saved({"record_id": PEOPLE, "redcap_event_name": events})
    assert [len(Table(path, visit=visit).labels()) for visit in ("baseline_arm_1", "baseline")] == [N // 2, N]


def test_sites_families_and_diagnoses_are_not_people(saved):
    ids = [f"UCL_MR{n:02}" for n in NUMBERS]
    table = saved({"id": ids, "site_id": NUMBERS % 7, "family_id": NUMBERS // 2, "patient": NUMBERS % 2})
    assert len(set(matching(table, block(ids)).groups)) == N


def test_everyone_is_listed_once_with_every_reason(saved):
    table = saved({"id": PEOPLE, "score": [None, *NUMBERS[1:]]})
    blocks = {"mri": block([*PEOPLE[1:], "P77"]), "pet": block([f"{p}_pet" for p in [*PEOPLE[2:], "P77", "P88"]])}
    found = Study(y=blocks, clinical=table, outcome="score").matching()
    assert found.dropped == {"P01": "not in mri, pet; no value for score (outcome)", "P02": "not in pet"}
    assert found.unlisted == {
        "P77": "in mri, pet, but not in clinical.csv",
        "P88_pet": "in pet, but not in clinical.csv",
    }
    assert len(found.subjects) + len(found.dropped) + len(found.unlisted) == N + 2


def outcome(rows, entries):
    """The pairs, checked to be right, or None if the study was refused."""
    try:
        found = matching(rows, entries)
    except InputError:
        return None
    rightly_paired(found)
    return set(found.matches["b"].labels.values())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 40), min_size=12, max_size=30, unique=True),
    st.sampled_from(["sim{}", "SIM-{:03}", "sub-{:02}", "{:04}"]),
    st.sampled_from(["sim{:03}", "{}", "sub-{:03}", "mwp1sim{}_T1"]),
    st.sampled_from(["No.", "ID"]),
    st.randoms(),
)
def test_no_running_number_or_withdrawal_pairs_two_people(numbers, left, right, counter, random):
    listed, scanned = np.array(numbers[2:]), np.array(numbers[:-2])
    rows = pd.DataFrame(
        {counter: range(1, len(listed) + 1), "Study code": map(left.format, listed), "who": listed + 0.25}
    )
    rows = rows.set_index(counter, drop=False).rename_axis(None)
    entries = block(list(map(right.format, scanned)), scanned)
    paired = outcome(rows, entries)
    assert paired in (None, set(map(right.format, numbers[2:-2])))
    seed = random.randrange(100)
    assert paired == outcome(rows.sample(frac=1, random_state=seed), entries.sample(frac=1, random_state=seed))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(*[st.sets(st.tuples(st.integers(0, 7), st.integers(0, 2)), max_size=10)] * 2, st.randoms())
def test_visits_pair_only_with_their_like_in_any_order(missed, unscanned, random):
    def table(absent, baseline):
        kept = [(p, v) for p in range(N) for v in range(3) if (p, v) not in absent]
        random.shuffle(kept)
        visits = [[random.choice(baseline), "m06", "m12"][v] for _, v in kept]
        return pd.DataFrame({"VISCODE": visits, "n": [3 * p + v for p, v in kept]}, [PEOPLE[p] for p, _ in kept])

    rows, entries = table(missed, ["bl"]), table(unscanned, ["bl", "sc"])
    found = matching(rows.assign(who=rows.n + 0.25), entries.assign(owner=entries.pop("n") + 0.5))
    assert rightly_paired(found) == 3 * N - len(missed | unscanned)
    assert len(found.unlisted) == len(missed - unscanned)
