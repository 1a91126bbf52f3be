import pytest

from smsma_viz.core.errors import InputError
from smsma_viz.modalities import patterns
from smsma_viz.modalities.volumes.image_file import IMAGE_FILES
from smsma_viz.modalities.volumes.images import Images


def find_patterns(folder, ids=()):
    return patterns.find_patterns(patterns.list_files(folder), folder, IMAGE_FILES, ids)


def match_pattern(pattern):
    return patterns.match_pattern(pattern, IMAGE_FILES)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "données [2020] (a+b)"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("pattern", "files", "others"),
    [
        ("mwp1{subject}.nii", {"007": "mwp1007.nii", "a_b.c": "mwp1a_b.c.nii"}, ["smwp1007.nii", "mwp2007.nii"]),
        ("{subject}/gm.nii", {"A 1": "A 1/gm.nii"}, ["B/wm.nii"]),
        ("sub-{subject}/*/sub-{subject}_*gm.nii", {"01": "sub-01/anat/sub-01_x_gm.nii"}, ["sub-01/a/sub-02_gm.nii"]),
        ("*_{subject}_*.nii", {"002_S_0619": "ADNI_002_S_0619_MR_I118676.nii"}, []),
        ("{subject}*.nii", {"P01": "P01_2020.nii", "P010": "P010.nii"}, []),
        ("{subject}.*", {"a": "a.nii.gz", "b": "b.hdr"}, ["a.json", "b.img", "._a.nii.gz"]),
        ("{subject}.nii*", {"a.1": "a.1.nii.gz", "a.2": "a.2.nii"}, []),
        ("{subject}.*", {"a.1": "a.1.nii.gz", "a.2": "a.2.nii"}, []),
    ],
)
def test_patterns(folder, pattern, files, others):
    touch(folder, *files.values(), *others)
    assert match_pattern(folder / pattern) == {subject: folder / name for subject, name in files.items()}


def test_a_relative_pattern(folder, monkeypatch):
    touch(folder, "mri/a.nii")
    monkeypatch.chdir(folder)
    assert Images("./mri/{subject}.nii").labels() == ["a"]


def test_two_files_for_one_subject_are_refused(folder):
    touch(folder, "a_v1.nii", "a_v2.nii", "b_v1.nii", "c_v1.nii", "c_v1.nii.gz")
    with pytest.raises(InputError, match=r"a \(.*a_v1.nii, .*a_v2.nii\), c \("):
        match_pattern(folder / "{subject}_v*")
    with pytest.raises(InputError, match="No image matches"):
        match_pattern(folder / "x{subject}.nii")


@pytest.mark.parametrize(
    ("patterns", "subjects"),
    [
        (["mwp1{subject}.nii", "mwp2{subject}.nii", "smwp1{subject}.nii"], ["101", "102", "211"]),
        (["mri/mwp1{subject}.nii", "mri/mwp2{subject}.nii"], ["ann", "bo", "cy"]),
        (["{subject}_gm.nii.gz", "{subject}_wm.nii.gz"], ["A1", "A2", "B7"]),
        (["{subject}/pet.nii", "{subject}/t1/gm.nii"], ["p-1", "p-2", "q-3"]),
        (["sub-{subject}/ses-01/sub-{subject}_gm.nii", "sub-{subject}/ses-02/sub-{subject}_gm.nii"], ["01", "02"]),
        (["smwc1{subject}.nii", "pet/{subject}.hdr"], ["002_S_0619", "011_S_4105"]),
        (["bwsrsub-{subject}_lesion.nii.gz"], ["1", "1000"]),
    ],
)
def test_a_mixed_folder_is_grouped(folder, patterns, subjects):
    touch(folder, "templates/mask.nii", "notes.txt", *(each.format(subject=s) for each in patterns for s in subjects))
    found = find_patterns(folder)
    assert found == {folder / pattern: len(subjects) for pattern in patterns}
    assert all(list(match_pattern(pattern)) == subjects for pattern in found)


def test_an_adni_download_is_one_set(folder):
    touch(
        folder,
        "002_S_0619/2006-06-01_20_04_45.0/I118676/wADNI_002_S_0619_MR_20081001115218896_S15145_I118676.nii",
        "011_S_4105/2011-07-11_09_14_02.0/I45108/wADNI_011_S_4105_MR_20110712110000001_S9001_I45108.nii",
    )
    (pattern,) = find_patterns(folder)
    assert list(match_pattern(pattern)) == ["002_S_0619", "011_S_4105"]


BIDS = "sub-{0}/ses-{1}/anat/sub-{0}_ses-{1}{2}_space-MNI_label-{3}_probseg.nii.gz"
STEPS = ["MPR__GradWarp__B1_Correction__N3__Scaled", "MPR-R__GradWarp__N3__Scaled_2", "MPR____N3__Scaled", "MT1__N3m"]


@pytest.mark.parametrize(
    "name",
    [
        lambda n, tissue: BIDS.format(f"{n:02}", f"d{129 + 31 * n:04}", "", tissue),
        lambda n, tissue: BIDS.format(f"{n:02}", "01", "_run-2" if n < 2 else "", tissue),
        lambda n, tissue: BIDS.format(f"{n:02}", f"d{n // 2}", f"_run-{n}" if n % 3 else "", tissue),
        lambda n, tissue: f"{tissue}/wADNI_002_S_060{n}_MR_{STEPS[n % 4]}_Br_2007041112540{n}_S1510{n}_I4860{n}.nii",
        lambda n, tissue: f"002_S_060{n}/{STEPS[n % 4]}/2006-06-0{n + 1}/I4860{n}/{tissue}.nii",
        lambda n, tissue: f"OAS1_000{n}_MR1_mpr_n{3 + n % 2}_anon_{tissue}.nii",
        lambda n, tissue: f"{['patients', 'controls'][n % 2]}/{tissue}/P{n}.nii",
    ],
    ids=["sessions", "runs", "both", "ADNI names", "ADNI folders", "OASIS", "groups"],
)
def test_names_that_vary_beyond_the_id_make_one_set_for_each_map(folder, name):
    maps = [{folder / name(n, tissue) for n in range(8)} for tissue in ("GM", "WM")]
    touch(folder, *maps[0], *maps[1])
    found = find_patterns(folder, [f"OAS1_000{n}_MR1" for n in range(8)])
    assert [set(match_pattern(pattern).values()) for pattern in found] == maps


def test_a_second_run_of_some_people_is_asked_about(folder):
    runs = [("a", "_run-1"), ("a", "_run-2"), *((subject, "") for subject in "bcdefghijk")]
    touch(folder, *(BIDS.format(subject, "01", run, "GM") for subject, run in runs))
    (pattern,) = find_patterns(folder)
    with pytest.raises(InputError, match=r"more than one image for a subject: a \("):
        match_pattern(pattern)


def test_folders_join_only_if_they_hold_different_people(folder):
    touch(folder, "a/AD1.nii", "a/AD2.nii", "b/CN1.nii", "b/CN2.nii")
    assert find_patterns(folder) == {folder / "a/{subject}.nii": 2, folder / "b/{subject}.nii": 2}
    assert find_patterns(folder, ["AD1", "AD2", "CN1", "CN2"]) == {folder / "*/{subject}.nii": 4}


def test_rejected_scans_join_no_set(folder):
    touch(folder, "good/P1.nii", "good/P2.nii", "good/P3.nii", "failed_qc/P4.nii", "failed_qc/P5.nii")
    assert find_patterns(folder) == {folder / "good/{subject}.nii": 3, folder / "failed_qc/{subject}.nii": 2}


@pytest.mark.parametrize("prefix", ["w", "sw", "swr", "wm", "wj", "s8w", ""])
@pytest.mark.parametrize("stem", ["PAT", "pat", "rat", "wm"])
def test_spm_s_prefix_is_no_part_of_the_id(folder, prefix, stem):
    ids = [f"{stem}{n:03}" for n in range(3)]
    touch(folder, *(f"{prefix}{subject}.nii" for subject in ids))
    assert find_patterns(folder, ids) == {folder / f"{prefix}{{subject}}.nii": 3}


def test_a_bare_folder_offers_its_patterns(folder):
    touch(folder, "mwp1a.nii", "mwp1b.nii.gz", "mwp2a.nii", "mwp2b.nii")
    with pytest.raises(InputError, match=r"mwp1\{subject\}\.\* \(2 images\), .*mwp2\{subject\}.nii \(2 images\)"):
        Images(folder).labels()
