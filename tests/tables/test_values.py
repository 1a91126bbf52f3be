"""Codes, encodings, labels and margins: the values that a table really holds."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz import InputError, Table
from smsma_viz.core.progress import silent
from smsma_viz.study.composite import code_diagnosis, numeric_items
from smsma_viz.tables.grid import read_text

BODY = "".join(f"s{i},{70 + i}.5,{'AD' if i % 2 else 'CN'}\n" for i in range(1, 7))
CLEAN = "id,age,dx\n" + BODY
MMSE = [30, 29, 28, 28, 27, 26, 24, 21, 19]
Z = [-2.1, -1.3, -0.6, -0.2, 0.1, 0.4, 0.9, 1.7]


@pytest.fixture
def table(tmp_path):
    def write(text, name="t.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Table(tmp_path / name, **options)

    return write


def one_column(cells):
    return "id,a\n" + "".join(f"s{i},{cell}\n" for i, cell in enumerate(cells))


def assert_clean(table):
    assert table.labels() == [f"s{i}" for i in range(1, 7)]
    expected = [[70.5 + i, "AD" if i % 2 else "CN"] for i in range(1, 7)]
    assert table.rows.frame[table.features()].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("true", "codes"),
    [
        (MMSE, [-9999, 999, 99, -9, -4, -1]),
        ([85, 99, 104, 110, 125, 141], [999, 888, -9999]),
        ([-100, -99, -9, -4, -1, 40, 88, 99, 100], [-9999]),
        (Z, [-9, -9, 99]),
        ([0, 1, 0, 1, 1], [9, -9, -4]),
        ([0, 1, 2, 3, 5, 8], [-4, -4, -4, -1]),
        ([3100, 5200, 6400, 7000, 8800], [-1]),
        ([6, -1, 5, 0, 7, -1, 4, -2, 8, 1, 5, -4], []),
        ([-1, 0, 1, 2, 3, 4], []),
        ([-1, 1, 1, -1, 1], []),
        ([-1, 0, 0, 0, -1], []),
        ([*Z, -1, -4], []),
        ([61, 66, 70, 72, 88, 99], []),
        ([420, 510, 640, 700, 999], []),
        ([1, 2, 3, 4, 9], []),
        ([999], []),
        ([-4], []),
    ],
)
def test_a_customary_code_is_missing_only_far_from_the_other_values(table, true, codes):
    frame = pd.DataFrame({"a": true + codes}).rename(index="s{}".format)
    for read in (table(one_column(true + codes)), table(one_column([*true, *codes, "n/a"])), Table(frame)):
        assert read.rows.frame.a.dropna().tolist() == true
        assert sum(read.rows.notes.get("a", {}).values()) == len(codes)
    assert frame.a.tolist() == true + codes


@given(st.integers(-30, 5), st.integers(6, 130), st.randoms(use_true_random=False))
def test_a_score_without_gaps_loses_nothing(low, high, random):
    scores = random.sample(range(low, high), high - low)
    assert Table(pd.DataFrame({"a": scores})).rows.frame.a.tolist() == scores


def test_codes_are_counted_and_can_be_kept(table):
    text = one_column([*MMSE, -9999, -9999, 7])
    read = table(text, missing=[7])
    assert read.reduce(read.labels(), silent).counts["values coded -9999, read as missing"] == 2
    assert read.rows.frame.a.count() == len(MMSE)
    kept = table(text, keep_codes="*")
    assert kept.rows.frame.a.min() == -9999 and kept.options()["keep_codes"] == ["*"]


def test_codes_among_levels(table):
    assert table(one_column(["R", "L", -9999, -9999, -9999])).rows.frame.a.dropna().tolist() == ["R", "L"]
    assert table(one_column([1, 2, 3, 99, -9]), categorical="a").rows.frame.a.dropna().tolist() == ["1", "2", "3", "99"]


def test_a_plink_status_of_0_or_minus_9_is_no_control(table):
    rows = zip([1, 2, 1, 2, -9, 0, 1, 2], [0, 0, 0, 1, 1, 2, 0, 1], strict=True)
    read = table("FID IID AD e4\n" + "".join(f"f p{i} {status} {e4}\n" for i, (status, e4) in enumerate(rows)))
    np.testing.assert_array_equal(code_diagnosis(read.rows.frame.AD, 2)[0], [0, 1, 0, 1, np.nan, np.nan, 0, 1])
    assert read.rows.frame.e4.count() == 8


def test_plinks_leading_columns_are_no_features(table):
    assert table("FID IID PAT MAT SEX PHENOTYPE rs1_A\nf a 0 0 1 2 0\nf b 0 0 2 1 1\n").features() == ["rs1_A"]
    read = table("0 p1 0.1 -0.2\n0 p2 -0.3 0.4\n", "pca.eigenvec")
    assert read.labels() == ["p1", "p2"] and read.features() == ["column 3", "column 4"]


@pytest.mark.parametrize("word", ["Aβ42", "ε4", "≥65", "北京"])
@pytest.mark.parametrize("rows", [2, 30])
def test_utf8_stays_as_typed(table, word, rows):
    read = table(f"id,{word}\n" + "".join(f"s{i},{word if i % 2 else 'other'}\n" for i in range(rows)))
    assert set(read.rows.frame[read.find([word])[0]]) == {word, "other"}


@pytest.mark.parametrize(("encoding", "word"), [("cp932", "上海"), ("gbk", "北京"), ("cp1251", "Москва")])
def test_other_scripts_are_not_garbled(table, encoding, word):
    with pytest.raises(InputError, match="t.csv.*Save it as UTF-8"):
        table(one_column([word] * 20), encoding=encoding).labels()


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "Memory clinic\n" + BODY,
        "Subject,Clinic,Clinic\n" + CLEAN,
        ",clinic,clinic\n,age,dx\nid,,\n" + BODY,
        "id,age,dx\n,years,\n" + BODY,
        "id,age,dx\nSubject,Age at scan,Diagnosis\ntext,numeric,text\n" + BODY,
        CLEAN + "Mean,-3,\nSD,1.9,\nn = 6,,\nConfidential,,\n,,checked by the office\n",
        CLEAN.replace("s4", "Mean (SD),72.5 (1.0),\ns4"),
        "".join(f"{line},{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_margins_are_no_data(table, text):
    assert_clean(table(text))


def test_nobody_is_taken_for_a_margin(table):
    assert table("id,a\nAB,not done\nSD,2\nN,3\nJK,4\nMean,3\nSE,1\n").labels() == ["AB", "SD", "N", "JK"]
    assert table("id,a\nPilot,n/a\ns1,70\ns2,71\n").labels() == ["Pilot", "s1", "s2"]
    assert table("Caltech_01,89+\nNYU_02,25\n").labels() == ["Caltech_01", "NYU_02"]
    assert table("AB,1.5,AD\nCD,2.5,CN\nEF,3.5,AD\n").labels() == ["AB", "CD", "EF"]
    assert table(",dx\ns1,AD\ns2,CN\n").features() == ["dx"]
    assert table("Unnamed: 0,0,1\ns1,5,6\ns2,7,8\n").features() == ["0", "1"]
    assert table("id,a,,\ns1,5,6,x\ns2,7,8,y\n").find(["a"]) == ["a"]
    assert table("id,2019,2020\n1,5,6\n2,7,8\n").features() == ["2019", "2020"]
    read = table("id,age,dx\n" + "".join(f"p{i}\n" for i in range(70)) + BODY)
    assert len(read.labels()) == 76 and read.rows.frame.age.count() == 6


def test_a_pasted_copy_of_the_ids_is_no_feature(table):
    assert table("lh.area,lh_a,rh.area,rh_a\n101,5,101,6\n102,7,102,8\n").features() == ["lh_a", "rh_a"]


def test_tables_pasted_in_different_orders_are_refused(table):
    with pytest.raises(InputError, match="differ on line 2"):
        table("id,a,id,b\ns1,1,s2,5\ns2,2,s1,6\n").labels()


def test_a_workbook_as_a_clinic_keeps_it(tmp_path):
    cells = [1.234, "78,4", 82.7, "not done", 5]
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame([["Study", "Memory"], ["Year", 2024], ["Version", 2]]).to_excel(book, index=False, header=False)
        words = pd.DataFrame({"name": ["id", "a"], "type": ["text", "number"], "unit": ["none", "years"]})
        words.to_excel(book, sheet_name="Variables", index=False)
        pd.DataFrame({"a": cells, "b": 1}).rename(index="s{}".format).to_excel(book, sheet_name="Patients")
    read = Table(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(read.rows.frame[read.find(["a"])[0]], [1.234, 78.4, 82.7, np.nan, 5])
    assert read.rows.notes["a"] == {"read as missing: 'not done' (line 5)": 1}


def test_bands_are_levels(table):
    assert table(one_column(["<65", "≥65"])).rows.frame.a.tolist() == ["<65", "≥65"]


def test_gzip(tmp_path):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress((CLEAN + "\n" * 1000).encode()))
    assert_clean(Table(path))
    with pytest.raises(InputError, match="unpacks to more"):
        read_text(path, 500)
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(InputError, match="Cannot unpack"):
        Table(path).labels()


@pytest.mark.parametrize("measure", ["nominal", "ordinal", "scale", "stata"])
def test_labels_decide_who_is_a_case(tmp_path, measure):
    frame = pd.DataFrame({"id": list("abcd"), "dx": [0, 1, 1, 7], "stage": [2, 0, 1, 1]})
    labels = {"dx": {0: "AD", 1: "Control", 7: "Unknown"}, "stage": {0: "none", 1: "mild", 2: "severe"}}
    path = str(tmp_path / ("t.dta" if measure == "stata" else "t.sav"))
    if measure == "stata":
        pyreadstat.write_dta(frame, path, variable_value_labels=labels)
    else:
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, variable_measure=dict.fromkeys(labels, measure))
    read = Table(path)

    def coded(name, **which):
        return code_diagnosis(read.rows.frame[name], labels=read.rows.value_labels[name], **which)[0]

    with pytest.raises(InputError, match="marks a case: AD, Control"):
        coded("dx")
    for case in ("AD", 0):
        np.testing.assert_array_equal(coded("dx", case=case), [1, 0, 0, np.nan])
    for which in ({"case": "severe"}, {"case": 2}, {"case_at_least": 2}):
        assert coded("stage", **which).tolist() == [1, 0, 0, 0]
    assert numeric_items(read, ["stage"]).stage.tolist() == [2, 0, 1, 1]
