import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz import InputError, Study
from smsma_viz.study.config import read_document
from tests.studies import clinical_frame, write_genotypes, write_images

TOML = """\
title = "Étude"
synthetic = true

[clinical]
path = "clinical.csv"
id = "PTID"
outcome = { MMSE = -0.57, ADAS = 0.11 }
diagnosis = "DX"
case = "AD"
covariates = ["SEX"]
missing = [-1, -4]

[x.snps]
genotypes = "g.bed"
ld_blocks = "snp"

[x.body]
columns = ["AGE", "B*"]

[y.mri]
images = "mri/{subject}.nii"
spacing = 3
normalise = "global"

[y.lab]
table = "lab.csv"

[model]
mu_yz = 0.2

[display]
background = "mri/001.nii"
candidate_genes = ["APOE"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("études") / "my data"
    write_images(folder, "mri/{}.nii")
    write_genotypes(folder / "g.bed")
    clinical_frame().to_csv(folder / "clinical.csv")
    (clinical_frame()[["AGE"]] ** 2).add_prefix("lab_").to_csv(folder / "lab.csv")
    return folder


def opened(folder, text=TOML, root=None, encoding="utf-8"):
    (folder / "study.toml").write_bytes(text.encode(encoding))
    return Study.from_toml(folder / "study.toml", root)


def test_a_study_survives_saving_elsewhere(folder, tmp_path):
    study = opened(folder, root=folder)
    again = Study.from_toml(
        study.to_toml(tmp_path / "out" / "copy.toml", model={"mu_yz": np.float64(0.5), "eta": None})
    )
    assert (again.title, again.synthetic, again.model, study.model) == ("Étude", True, {"mu_yz": 0.5}, {"mu_yz": 0.2})
    assert again.display["background"].samefile(folder / "mri/001.nii") and again.roles == study.roles
    for name, block in study.cohort().blocks.items():
        np.testing.assert_array_equal(again.cohort().blocks[name].values, block.values)
    assert 'images = "mri/{subject}.nii"' in study.toml_text(folder)


def test_saving_does_not_overwrite_unasked(folder, tmp_path):
    (tmp_path / "study.toml").write_text("# mine")
    with pytest.raises(InputError, match="exists already"):
        opened(folder).to_toml(tmp_path / "study.toml")
    assert (tmp_path / "study.toml").read_text() == "# mine"


def test_as_typed_on_windows(folder):
    text = TOML.replace('"mri/{subject}.nii"', r"'mri\{subject}.nii'").replace('["SEX"]', '"SEX"').replace("\n", "\r\n")
    assert opened(folder, text, encoding="utf-8-sig").toml_text(folder) == opened(folder).toml_text(folder)


def test_a_study_file_is_utf8(folder):
    assert opened(folder, TOML.replace("Étude", "Aβ42")).title == "Aβ42"
    with pytest.raises(InputError, match="not UTF-8"):
        opened(folder, encoding="cp1252")


@pytest.mark.parametrize(
    ("old", "new", "message", "field"),
    [
        ("covariates", "covariats", "Did you mean 'covariates'", "clinical.covariats"),
        ("[model]", "[modle]", "Did you mean 'model'", "modle"),
        ("images =", "image =", "Did you mean 'images'", "y.mri"),
        ("spacing = 3", 'spacing = "wide"', "a whole number", "y.mri.spacing"),
        ("[x.body]", "[x]", r"\[x.NAME\]", "x.columns"),
        ('path = "clinical.csv"', "", "needs the table's file", "clinical.path"),
        ('"lab.csv"', r'"data\table.csv"', "forward slashes", "y.lab.table"),
        ('"AD"', "AD", "line 9", None),
    ],
)
def test_mistakes_name_the_file_and_the_key(folder, old, new, message, field):
    with pytest.raises(InputError, match=f"study.toml.*{message}") as caught:
        opened(folder, TOML.replace(old, new))
    assert caught.value.field == field


def test_every_faulty_table_is_listed(folder):
    with pytest.raises(InputError, match="(?s)'cas'.*'spaceing'"):
        opened(folder, TOML.replace("case =", "cas =").replace("spacing", "spaceing"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("clinical.csv", "../outside/clinical.csv"),
        ("lab.csv", "linked/clinical.csv"),
        ("mri/{subject}", "link*/{subject}"),
        ('"global"', '"../outside/001.nii"'),
        ('"snp"', '"../outside/clinical.csv"'),
        ('"g.bed"', '["g.bed", "../outside/g.bed"]'),
        ("mri/001.nii", "linked/001.nii"),
    ],
)
def test_paths_stay_under_the_root(folder, old, new):
    outside = folder.parent / "outside"
    if not outside.exists():
        write_images(outside, "{}.nii", ["001"])
        clinical_frame().to_csv(outside / "clinical.csv")
        (folder / "linked").symlink_to(outside)
    with pytest.raises(InputError, match="outside the data folder"):
        opened(folder, TOML.replace(old, new), root=folder)


VALUES = st.recursive(
    st.booleans() | st.integers(-5, 10**12) | st.floats() | st.sampled_from(["", "*", ".", "AGE", "DX", "mri", "~x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["AGE", "columns"]), inner, max_size=2),
    max_leaves=3,
)
KEYS = {
    "clinical": "path id outcome diagnosis case case_at_least control covariates groups ancestry visit visit_column "
    "site missing categorical decimal sheet outcome_weights_from",
    "x": "snps body",
    "x.snps": "genotypes ld_blocks build genes restrict min_maf",
    "x.body": "columns",
    "y.mri": "images mask spacing normalise subjects",
    "y.lab": "table columns exclude id",
    "display": "atlas candidate_genes",
}


@given(st.sampled_from([(table, key) for table, keys in KEYS.items() for key in keys.split()]), VALUES)
def test_any_value_is_taken_or_refused(folder, place, value):
    opened(folder)
    table = document = read_document(folder / "study.toml")
    for name in place[0].split("."):
        table = table[name]
    table[place[1]] = value
    try:
        assert opened(folder, tomli_w.dumps(document), root=folder).account(read=False).n_subjects > 2
    except InputError as error:
        assert str(error)


def test_nothing_is_written_beside_the_data(folder):
    study = opened(folder, TOML.replace("spacing = 3", "spacing = 2").replace('"snp"', '"gabriel"'))
    before = {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
    assert len(study.subjects) == 24
    assert before == {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_no_break_spaces_count_as_spaces_outside_quotation_marks(folder):
    study = opened(folder, TOML.replace(" = ", "\xa0=\xa0").replace("Étude", "Étude\xa01"))
    assert study.title == "Étude\xa01" and study.roles == opened(folder).roles


@pytest.mark.parametrize(
    ("old", "new"), [("g.bed", "g" * 300), ("mri/{subject}", "m" * 300), ("spacing = 3", "spacing = " + "9" * 5000)]
)
def test_overlong_names_and_numbers_are_refused(folder, old, new):
    with pytest.raises(InputError):
        opened(folder, TOML.replace(old, new)).matching()
