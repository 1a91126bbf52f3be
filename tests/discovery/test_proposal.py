"""Proposed studies for synthetic folders in the layouts that users have, and for public data."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled
from smsma_viz.discovery.contents import scan
from smsma_viz.discovery.draft import Draft, DraftBlock, review
from smsma_viz.discovery.proposal import ADNI_OUTCOME, propose
from smsma_viz.discovery.roles import guess_classes, guess_roles
from smsma_viz.discovery.table_blocks import families
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.study.study import Study
from tests.studies import IDS, N, clinical_frame, write_genotypes, write_images, write_messy_folder


def proposed(folder, root=None, preset=None):
    root = root or folder
    draft = propose(folder, scan(folder, root), preset)
    return draft, review(draft, [root])


def sources(draft):
    return {
        each.key: str(next(iter(each.table.values()))).removeprefix(f"{draft.folder}/") for each in draft.modalities
    }


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    return write_messy_folder(tmp_path_factory.mktemp("messy"))


def test_a_messy_folder_gives_a_study_that_needs_no_edit(messy):
    draft, reviewed = proposed(messy)
    assert sources(draft) == {
        "x.snps": "genetics/cohort.bed",
        "y.grey_matter": "cat12/mri/smwp1sub-{subject}_T1w.nii",
        "y.fdg_pet": "PET scans/{subject}/wfdg_{subject}.nii.gz",
    }
    assert [each.table.get("normalise") for each in draft.modalities] == [None, None, None]
    assert draft.clinical == {
        "path": f"{messy}/Données cliniques/visit list (final).csv",
        "id": "Study code",
        "diagnosis": "Diagnosis",
        "case": ["AD"],
        "outcome": "ADAS",
        "covariates": ["Age", "Sex"],
    }
    assert reviewed.account.dropped == {"021": "no value for ADAS (outcome)", "024": "not in fdg_pet"}


def test_what_is_not_proposed_is_still_on_offer(messy):
    findings = scan(messy, messy)
    assert [offer.n_subjects for offer in findings.sets["images"]] == [N] * 4
    assert [path.name for path in findings.finders["images"].extras] == ["brain_mask.nii"]
    assert [table.path.name for table in findings.tables] == ["scanners.csv", "visit list (final).csv"]


def test_a_draft_survives_study_toml(messy, tmp_path):
    draft, reviewed = proposed(messy)
    reopened = Draft.of(Study.from_toml(reviewed.study.to_toml(tmp_path / "study.toml")))
    assert reopened.document() == draft.document()
    assert reopened.folder == messy


def test_an_adni_export(tmp_path):
    ids = [f"002_S_{600 + n:04}" for n in range(N)]
    frame = clinical_frame().rename(columns={"SEX": "PTGENDER", "ADAS": "ADAS13", "DX": "DX_bl"})
    frame = frame.assign(RID=range(600, 600 + N), PTID=ids, CDRSB=np.arange(N) % 5)
    frame.loc["003", "MMSE"] = -4
    visits = pd.concat([frame.assign(VISCODE="m06"), frame.assign(VISCODE="bl")])
    visits.to_csv(tmp_path / "ADNIMERGE_01Jan2024.csv", index=False)
    frame[["PTID", "DX_bl", "AGE", "MMSE"]].to_csv(tmp_path / "clinical_extract.csv", index=False)
    for n, subject in enumerate(ids):
        write_images(
            tmp_path, f"ADNI/{{0}}/2006-06-{n + 1:02}/smwc1ADNI_{{0}}_MR_S{15145 + n}_I{48616 + n}.nii", [subject]
        )
    draft, reviewed = proposed(tmp_path)
    assert draft.preset == "adni"
    assert draft.clinical["path"].endswith("ADNIMERGE_01Jan2024.csv")
    assert [draft.clinical[key] for key in ("id", "visit", "outcome")] == ["PTID", "bl", ADNI_OUTCOME]
    assert reviewed.account.dropped == {"002_S_0602": "no value for MMSE (outcome)"}
    assert proposed(tmp_path, preset="")[0].clinical["outcome"] != ADNI_OUTCOME


def test_bids_derivatives_use_the_participants_above_them(tmp_path):
    frame = clinical_frame().rename(index="sub-{}".format).rename_axis("participant_id")
    frame.to_csv(tmp_path / "participants.tsv", sep="\t")
    folder = tmp_path / "derivatives" / "fmriprep"
    mni = "space-MNI152NLin2009cAsym"
    for name in ("label-GM_probseg", f"{mni}_label-GM_probseg", f"{mni}_label-WM_probseg", f"{mni}_desc-brain_mask"):
        write_images(folder, f"sub-{{0}}/anat/sub-{{0}}_{name}.nii.gz")
    draft, reviewed = proposed(folder, tmp_path)
    assert draft.preset == "bids"
    assert sources(draft) == {
        "y.grey_matter": f"sub-{{subject}}/anat/sub-{{subject}}_{mni}_label-GM_probseg.nii.gz",
    }
    assert reviewed.account.n_subjects == N and draft.clinical["covariates"] == ["AGE", "SEX"]
    assert not proposed(folder)[0].clinical, "the table lies outside this root"


def test_the_visit_is_that_of_the_images(tmp_path):
    frame = clinical_frame()
    pd.concat([frame.assign(session="ses-1"), frame.assign(session="ses-2")]).to_csv(tmp_path / "clinical.csv")
    write_images(tmp_path, "sub-{0}/ses-2/sub-{0}_ses-2_pet.nii")
    draft, reviewed = proposed(tmp_path)
    assert draft.clinical["visit"] == "ses-2"
    assert reviewed.columns["clinical"].visits == ["ses-1", "ses-2"]


def test_chromosome_files_and_a_4d_series(tmp_path):
    for chromosome in (1, 2, 22):
        write_genotypes(tmp_path / f"cohort_chr{chromosome}.bed", chromosome=chromosome)
    (tmp_path / "regions.bed").write_text("chr1\t1\t100\n")
    volumes = np.random.default_rng(0).uniform(1, 2, (6, 6, 6, N)).astype(np.float32)
    nib.save(nib.Nifti1Image(volumes, np.diag([2.0, 2, 2, 1])), tmp_path / "all_FA.nii.gz")
    (tmp_path / "order.txt").write_text("\n".join(IDS))
    draft, reviewed = proposed(tmp_path)
    assert sources(draft) == {"x.snps": "cohort_chr{chromosome}.bed", "y.fa": "all_FA.nii.gz"}
    assert draft.modalities[1].table["spacing"] == 3
    assert reviewed.account.n_subjects == N


def test_nothing_outside_the_root_is_used(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    write_images(outside, "{}.nii", IDS[:4])
    clinical_frame().to_csv(outside / "clinical.csv")
    root.mkdir()
    for path in outside.iterdir():
        (root / path.name).symlink_to(path)
    (root / "link").symlink_to(outside)
    findings = scan(root, root)
    assert not findings.tables and not findings.sets
    with pytest.raises(InputError, match="outside the data folder"):
        proposed(root)
    typed = Draft(root, [DraftBlock("mri", "y", {"images": f"{root}/link/"})])
    assert "outside the data folder" in str(review(typed, [root]).error)
    with pytest.raises(InputError, match="outside the data folder"):
        scan(root / "link", root)


def test_a_faulty_table_still_offers_its_header(messy):
    draft = proposed(messy)[0]
    draft.clinical["id"] = "Sex"
    reviewed = review(draft, [messy])
    assert reviewed.error.field == "clinical"
    assert "Study code" in reviewed.columns["clinical"].header


def test_an_empty_folder_and_a_cancelled_search(tmp_path):
    def cancel(step, done, total):
        raise Cancelled

    with pytest.raises(InputError, match="No images, genotypes or tables"):
        proposed(tmp_path)
    with pytest.raises(Cancelled):
        scan(tmp_path, tmp_path, cancel)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["CN", "MCI", "Dementia"], {"case": ["Dementia"], "control": ["CN"]}),
        (["Healthy", "Epilepsy"], {"case": ["Epilepsy"]}),
        (["yes", "no"], {"case": ["yes"]}),
        ([0.0, 1.0], {"case": ["1"]}),
        ([1.0, 2.0], {}),
        (["left", "right"], {}),
        (np.arange(21.0), {"case_at_least": 10}),
    ],
)
def test_classes_are_guessed_only_where_their_names_tell(cells, expected):
    assert guess_classes(pd.Series(cells)) == expected


def test_roles_that_would_lose_subjects_are_not_guessed():
    frame = clinical_frame()
    frame.loc[frame.DX == "CN", "ADAS"] = np.nan
    frame.loc[:"008", "AGE"] = np.nan
    assert guess_roles(frame) == {"diagnosis": "DX", "case": ["AD"], "outcome": "MMSE", "covariates": ["SEX"]}


@given(st.lists(st.text("aAb_ [*?.", min_size=1, max_size=3), max_size=4), st.lists(st.text("ab_1", max_size=4)))
def test_a_family_names_exactly_its_columns(stems, others):
    columns = list(dict.fromkeys([*(f"{stem}{n}" for stem in stems for n in range(6)), *others]))
    found = families(columns)
    assert found == {pattern: len(find_columns([pattern], columns)) for pattern in found}


@pytest.mark.parametrize(
    ("name", "blocks", "n_subjects"),
    [
        ("soop_stroke", ["y.lesions"], 944),
        ("dti_ms_tracts", ["x.cca", "y.rcst"], 382),
        ("nutrimouse", ["x.gene", "y.lipid"], 40),
        ("fcon1000", ["y.subcortical_volume", "y.thickness"], 1078),
        ("geuvadis_chr22", ["x.snps", "y.expression"], 358),
        ("kg_eur_chr17_22", ["x.snps"], 379),
    ],
)
def test_public_data(public_data, name, blocks, n_subjects):
    draft, reviewed = proposed(public_data / name)
    assert (list(sources(draft)), reviewed.account.n_subjects) == (blocks, n_subjects)


def test_abide_s_original_files_give_everyone(public_data, tmp_path):
    for path in (public_data / "abide_freesurfer").iterdir():
        if path.name != "participants.csv":
            shutil.copyfile(path, tmp_path / path.name)
    draft, reviewed = proposed(tmp_path)
    assert (reviewed.account.n_subjects, [each.side for each in draft.modalities]) == (1035, ["y"] * 3)
    assert "outcome" not in draft.clinical and draft.clinical["covariates"] == ["AGE_AT_SCAN", "SEX", "head size"]
    matching = reviewed.study.matching()
    autism = pd.read_csv(public_data / "abide_freesurfer" / "participants.csv", index_col="id").autism
    scans = [matching.matches["subcortical_volume"].labels[subject] for subject in matching.subjects]
    assert list(matching.clinical.targets(matching.subjects)["diagnosis"].values) == list(autism[scans])
