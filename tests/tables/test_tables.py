"""A table as people save it gives the same values as a clean one, or a message that says why not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz import InputError, Table
from smsma_viz.core.progress import silent
from smsma_viz.tables import grid as tables

CLEAN = "id,Age,Site name\n007,71.5,Zürich\n008,1068.25,Genève\n010,,Zürich\n"
FRAME = pd.DataFrame({"id": ["007", "008", "010"], "Age": [71.5, 1068.25, np.nan]}).assign(
    **{"Site name": ["Zürich", "Genève", "Zürich"]}
)


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return Table(tmp_path / "t.csv", **options)

    return write


def values(table, name):
    return table.rows.frame[table.find([name])[0]].tolist()


def assert_clean(table):
    assert table.labels() == ["007", "008", "010"]
    np.testing.assert_array_equal(values(table, "Age"), [71.5, 1068.25, np.nan])
    assert values(table, "Site name") == ["Zürich", "Genève", "Zürich"]


@pytest.mark.parametrize("id_column", [None, "ID"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace("71.5", "71,5").replace("1068.25", "1.068,25"),
        CLEAN.replace("1068.25", '"1,068.25"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Memory clinic, March export\n\n" + CLEAN,
        "Memory clinic,,\n,,\n" + CLEAN.replace("\n008", "\n,,\n\n008") + "Source: the clinic,,\nTotal,1139.75,\n",
        CLEAN.replace("id,Age,Site name", " ID , AGE ,site_name ").replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN + CLEAN,
    ],
)
def test_ways_to_save_a_table(table, text, id_column):
    assert_clean(table(text, id=id_column))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(table, encoding):
    assert_clean(table(CLEAN, encoding))


def test_excel_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Exported in March"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Memory clinic"
    assert_clean(Table(tmp_path / "t.xlsx"))
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        Table(tmp_path / "t.xlsx", sheet="Dat").labels()


def test_spss_labels_name_groups_but_leave_scales_numeric(tmp_path):
    import pyreadstat

    frame = pd.DataFrame({"id": [1.0, 2.0, 3.0], "dx": [1.0, 2.0, 9.0], "pain": [0.0, 4.0, 7.0]})
    labels = {"dx": {1: "AD", 2: "CN"}, "pain": {0: "none"}}
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), variable_value_labels=labels, missing_ranges={"dx": [9]})
    read = Table(tmp_path / "t.sav")
    assert read.labels() == ["1", "2", "3"]
    assert values(read, "dx")[:2] == ["AD", "CN"] and pd.isna(values(read, "dx")[2])
    assert values(read, "pain") == [0, 4, 7]


@pytest.mark.parametrize("text", ['"","a","b"\n"s1",1,2\n"s2",3,4\n', '"a" "b"\n"s1" 1 2\n"s2" 3 4\n'])
def test_row_names_from_r(table, text):
    assert table(text).rows.frame.to_dict("index") == {"s1": {"a": 1, "b": 2}, "s2": {"a": 3, "b": 4}}


def test_missing_values(table):
    cells = ["n/a", "NA", ".", "-", "", "#N/A", "-1", "-4.0", "5"]
    text = "id,a,b\n" + "".join(f"s{i},{cell},{i - 4}\n" for i, cell in enumerate(cells))
    np.testing.assert_array_equal(values(table(text), "a"), [np.nan] * 6 + [-1, -4, 5])
    coded = table(text, missing=[-1, -4])
    np.testing.assert_array_equal(values(coded, "a"), [np.nan] * 8 + [5])
    np.testing.assert_array_equal(values(coded, "b"), [np.nan, -3, -2, np.nan, 0, 1, 2, 3, 4])


def test_a_minus_beside_a_plus_is_a_level(table):
    assert values(table("id,amyloid\na,+\nb,-\n"), "amyloid") == ["+", "-"]


def test_bounds_stay_numeric_and_are_counted(table):
    read = table("id,a\ns1,89+\ns2,>1700\ns3,<8\ns4,12\n")
    block = read.reduce(read.labels(), silent)
    assert block.values.tolist() == [[89, 1700, 8, 12]]
    assert block.counts["values given as a bound, such as 89+"] == 3


def test_spellings_of_a_level_are_one_level(table):
    read = table("id,sex,site,snp\na,M,x,AA\nb,m,y,Aa\nc,Male,z,aa\nd,F,Y.,AA\ne,female,,AA\nf,M,y,AA\n")
    block = read.reduce(read.labels(), silent)
    assert block.space.names[:3] == ["sex=M", "site=y", "site=z"] and len(block.space.names) == 5
    np.testing.assert_array_equal(block.values[:2], [[1, 1, 1, 0, 0, 1], [0, 1, 0, 1, np.nan, 1]])
    assert block.space.find(["SITE"]).tolist() == [1, 2]


def test_numbers_can_be_codes(table):
    read = table("id,site\na,1\nb,2\nc,3\n", categorical=["site"])
    assert read.reduce(read.labels(), silent).space.names == ["site=2", "site=3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a\ns1,70\ns2,about 71\ns3,72\ns4,7o\ns5,3\n", r"'about 71' \(line 3\), '7o' \(line 5\)"),
        ('id,a\ns1,"1,234"\ns2,987\n', "decimals or thousands"),
        ("id;a\ns1;1.234\ns2;987\n", "decimals or thousands"),
        ("id,a,a\ns1,1,2\ns2,3,4\n", "shares its name"),
        ("id,a,b\ns1,1,2\ns2,3,4,5\ns3,1,2\n", "lines have another number: 3"),
        ('id,a\ns1,"1\ns2,3\n', "line 2: a quotation mark"),
        ("id,a\ns1,1\ns1,2\n", r"s1 \(line 2, line 3\)"),
        ("b,a\n0.5,1\n0.7,2\n", "no column of subject IDs"),
        ("id,a\n", "no rows"),
        ("", "no rows"),
        ("id,aa\ns1,1\n", "Did you mean 'aa'"),
    ],
)
def test_unclear_tables_are_refused_by_name(table, text, message):
    with pytest.raises(InputError, match=f"(?s)t.csv.*{message}"):
        values(table(text), "a")


def test_the_decimal_mark_can_be_stated(table):
    assert values(table("id;a\ns1;1.234\ns2;987\n", decimal=","), "a") == [1234, 987]
    assert values(table("id;a\ns1;1.234\ns2;987\n", decimal="."), "a") == [1.234, 987]


def test_a_faulty_column_matters_only_when_used(table):
    assert values(table("id,a,notes\ns1,1,3\ns2,2,see chart\ns3,3,4\n"), "a") == [1, 2, 3]


def test_the_size_limit(table, monkeypatch):
    monkeypatch.setattr(tables, "MOST_CELLS", 5)
    with pytest.raises(InputError, match="more than 5 cells"):
        table(CLEAN).labels()


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
)
def test_numbers_survive_what_pandas_writes(tmp_path, numbers, form):
    frame = pd.DataFrame({"a": numbers, "b": 0.5}).rename(index="s{}".format).rename_axis("id")
    frame.to_csv(tmp_path / "t.csv", sep=form[0], decimal=form[1])
    assert values(Table(tmp_path / "t.csv"), "a") == numbers


@given(st.text(alphabet='ia1,;.\t\n" -+<é#', max_size=60))
def test_any_text_is_read_or_refused(table, text):
    try:
        read = table(text)
        assert read.reduce(read.labels(), silent).values.shape[1] == len(read.labels())
    except InputError as error:
        assert str(error)
