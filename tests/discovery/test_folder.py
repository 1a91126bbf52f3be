"""`sv.propose` and `smsma-viz check FOLDER`, on synthetic folders."""

import ntpath
import os
from itertools import product

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import smsma_viz as sv
from smsma_viz.cli import main
from smsma_viz.discovery.draft import common_folder
from smsma_viz.discovery.roles import guess_roles
from tests.studies import IDS, N, clinical_frame, write_genotypes, write_images


@pytest.fixture
def folder(tmp_path):
    clinical_frame().to_csv(tmp_path / "clinical.csv")
    return tmp_path


def checked(folder):
    return CliRunner().invoke(main, ["check", str(folder), "--quick"])


def test_check_prints_a_study_file_that_gives_the_proposal(folder):
    write_images(folder, "mwp1{}.nii", IDS[1:])
    write_images(folder, "mwp2{}.nii")
    printed = checked(folder).stdout
    (folder / "study.toml").write_text(printed[: printed.index(f"\n{folder.name}\n")])
    study = sv.Study.from_toml(folder / "study.toml")
    assert study.toml_text() == sv.propose(folder).toml_text()
    assert (list(study.x), list(study.y), study.roles.covariates) == ([], ["grey_matter"], ["AGE", "SEX"])
    assert f"{N - 1} subjects" in printed and f"mwp2{{subject}}.nii ({N} subjects)" in printed
    with pytest.raises(sv.InputError, match="is not a folder"):
        sv.propose(folder / "clinical.csv")


@pytest.mark.parametrize("name", ["calls_c{0}_b0_v2", "cohort.{0}", "{0}", "chr{0}/imputed_{0}", "chunk{1}"])
def test_chromosome_files_make_one_set(folder, name):
    paths = {
        folder / f"{name.format(chromosome, place)}.bed": chromosome for place, chromosome in enumerate([1, 2, 21])
    }
    for path, chromosome in paths.items():
        write_genotypes(path, chromosome=chromosome)
    assert {path for path in sv.propose(folder).x["snps"].files() if path.suffix == ".bed"} == set(paths)


def test_versions_of_the_genotypes_stay_apart(folder):
    for version in (1, 2):
        for chromosome in (1, 2):
            write_genotypes(folder / f"v{version}_c{chromosome}.bed", chromosome=chromosome)
    assert {path.stem for path in sv.propose(folder).x["snps"].files()} == {"v1_c1", "v1_c2"}


@pytest.mark.parametrize(
    ("files", "named", "command"),
    [
        (["a.ped", "a.map"], "a.ped", "plink2 --pedmap a"),
        (["a.bgen", "a.sample"], "a.bgen", "plink2 --bgen a.bgen"),
        (["a.bim", "a.fam"], "a.bed", "plink2 --bed"),
        (["a.bed"], "a.bim", "plink2 --bed"),
    ],
)
def test_genotypes_that_cannot_be_read_are_named(folder, files, named, command):
    write_images(folder, "mwp1{}.nii")
    for name in files:
        (folder / name).write_bytes(b"\x6c\x1b\x01")
    output = checked(folder).output
    assert named in output and command in output
    write_genotypes(folder / "a.bed")
    assert "plink2" not in checked(folder).output


@pytest.mark.parametrize("ending", [".mgh", ".shape.gii"])
def test_surfaces_that_are_not_on_fsaverage_are_named_and_never_proposed(folder, ending):
    values = np.ones(700, np.float32)
    gifti = nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(values)])
    for subject, side in product(IDS[:4], ("lh", "rh")):
        image = nib.MGHImage(values[:, None, None], np.eye(4)) if ending == ".mgh" else gifti
        nib.save(image, folder / f"{subject}.{side}.thickness{ending}")
    with pytest.raises(sv.InputError, match=r"lh\.thickness.* fits no fsaverage mesh.*mris_preproc"):
        sv.propose(folder)
    write_images(folder, "mwp1{}.nii")
    study = sv.propose(folder)
    assert list(study.y) == ["grey_matter"] and "fits no fsaverage" in " ".join(study.notes)


def test_the_most_processed_images_of_a_mixed_folder_are_proposed(tmp_path):
    frame = clinical_frame().rename(index="PAT{}".format)
    frame.to_csv(tmp_path / "clinical.csv")
    for prefix in ("", "w", "sw"):
        write_images(tmp_path, f"pet/{prefix}{{}}.nii", frame.index[:8])
    assert [images.path.name for images in sv.propose(tmp_path).y.values()] == ["sw{subject}.nii"]


def test_a_table_s_clinical_columns_are_no_features(folder):
    measures = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 12)), IDS).rename_axis("id")
    measures.add_prefix("lh_").assign(site=np.arange(N) % 2, age=np.arange(N)).to_csv(folder / "lh.aparc.table.csv")
    measures.add_prefix("protein").to_csv(folder / "plasma.csv")
    study = sv.propose(folder)
    assert (list(study.x), list(study.y)) == (["plasma"], ["lh_aparc"])
    assert study.y["lh_aparc"].features() == [f"lh_{n}" for n in range(12)]


def scans_of(study, block="grey_matter"):
    return study.matching().matches[block].labels


def test_neither_a_running_number_nor_an_age_is_the_id(tmp_path):
    frame = clinical_frame().rename(index="SIM{}".format).iloc[::-1].rename_axis("Scan code").reset_index()
    frame.assign(AGE=np.roll(np.arange(1, N + 1), 5)).set_axis(range(1, N + 1)).rename_axis("No.").to_csv(
        tmp_path / "clinical.csv"
    )
    write_images(tmp_path, "mwp1SIM{}.nii")
    study = sv.propose(tmp_path)
    assert study.clinical.id == "Scan code" and scans_of(study) == {f"SIM{n}": f"SIM{n}" for n in IDS}


def test_two_columns_that_fit_the_scans_alike_are_asked_about(tmp_path):
    frame = clinical_frame().rename(index="P{}".format)
    frame.assign(scan_id=np.roll(frame.index, 1)).to_csv(tmp_path / "clinical.csv")
    write_images(tmp_path, "mwp1P{}.nii")
    with pytest.raises(sv.InputError, match=r"PTID.*scan_id|scan_id.*PTID"):
        sv.propose(tmp_path)


def test_ids_of_several_words_are_taken_whole(tmp_path):
    names = [f"ST1_0{n}_MR1" for n in IDS[:-2]] + [f"ST1_0{n}_MR2" for n in IDS[:2]]
    clinical_frame().set_axis(pd.Index(names, name="ID")).to_csv(tmp_path / "clinical.csv")
    write_images(tmp_path, "mwp1{}.nii", names)
    assert set(scans_of(sv.propose(tmp_path)).values()) == set(names[:-2])


def write_visits(folder, visits, column="session"):
    frames = [clinical_frame().assign(**{column: visit}) for visit in visits]
    pd.concat(frames).to_csv(folder / "clinical.csv")


def test_the_first_visit_is_first_in_time(tmp_path):
    write_visits(tmp_path, ["final_visit_arm_1", "screening_arm_1", "followup_arm_1"], "redcap_event_name")
    write_images(tmp_path, "mwp1{}.nii")
    assert sv.propose(tmp_path).clinical.visit == "screening_arm_1"


def test_the_first_session_is_first_in_time(tmp_path):
    write_visits(tmp_path, ["post", "pre"])
    for session in ("post", "pre"):
        write_images(tmp_path, f"mwp1sub-{{}}_ses-{session}.nii")
    study = sv.propose(tmp_path)
    assert (study.clinical.visit, study.y["grey_matter"].path.name) == ("pre", "mwp1sub-{subject}_ses-pre.nii")


def test_each_scan_gets_the_row_of_its_own_session(tmp_path):
    write_visits(tmp_path, ["ses-1", "ses-2"])
    for session in (1, 2):
        write_images(tmp_path, f"sub-{{0}}/ses-{session}/sub-{{0}}_ses-{session}_GM.nii", IDS[session - 1 :: 2])
    scans = scans_of(sv.propose(tmp_path))
    assert len(scans) == N and all(row == scan for row, scan in scans.items())


def test_a_faulty_age_is_asked_about_and_an_unclear_diagnosis_is_named(tmp_path):
    frame = clinical_frame().assign(DX=np.arange(N) % 2 + 1).astype({"AGE": object})
    frame.to_csv(tmp_path / "clinical.csv")
    write_images(tmp_path, "mwp1{}.nii")
    assert "DX may be the diagnosis" in sv.propose(tmp_path).account(read=False).text()
    frame.loc["003", "AGE"] = "about seventy"
    frame.to_csv(tmp_path / "clinical.csv")
    with pytest.raises(sv.InputError, match=r"AGE.*about seventy"):
        sv.propose(tmp_path)


def test_tables_of_one_subject_each_are_named_and_not_read(folder):
    for subject in IDS:
        (folder / f"matrix_{subject}.csv").write_text("0,1\n1,0\n")
    with pytest.raises(sv.InputError, match=rf"matrix_001.csv.* and {N - 2} more, which seem to hold one subject each"):
        sv.propose(folder)


CODES = np.arange(N) % 2 + 1.0
SCORE = np.arange(N) % 7.0


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"DX_GROUP": CODES}, {}),
        ({"FID": IDS, "PHENO": np.where(SCORE, CODES, 0)}, {"diagnosis": "PHENO", "case": ["2"], "control": ["1"]}),
        ({"DX_GROUP": CODES, "ADOS": np.where(CODES == 1, SCORE, np.nan)}, {"diagnosis": "DX_GROUP", "case": ["1"]}),
        ({"DX_GROUP": CODES, "MMSE": np.where((CODES == 1) | (SCORE < 3), SCORE, np.nan)}, {}),
        ({"DX_GROUP": CODES, "MMSE": SCORE}, {"outcome": "MMSE"}),
        ({"vital_status": CODES - 1, "age_group": CODES - 1, "age_onset": SCORE}, {}),
    ],
)
def test_roles_are_guessed_only_where_the_table_shows_them(columns, expected):
    assert guess_roles(pd.DataFrame(columns)) == expected


def test_a_study_on_two_windows_drives_has_a_folder(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        folder = common_folder([r"C:\study\tables", r"D:\scans", r"\\server\share\pet", r"c:\study\genotypes"])
    assert folder == r"C:\study"
