"""The Patient page, without a browser."""

import numpy as np
import pandas as pd
import panel_material_ui as mui
import pytest

import smsma_viz as sv
from smsma_viz.ui.kit import Text
from smsma_viz.ui.workbench.patient_page import PatientPage
from smsma_viz.ui.workbench.state import State


def test_an_unknown_site_is_told_and_a_wrong_age_is_refused(sample_toml):
    folder = sample_toml.parent
    clinical = pd.read_csv(folder / "clinical.csv", index_col="PTID").assign(SITE=["north", "south"] * 40)
    scans = {"mri": sv.Images(folder / "mri/smwc1{subject}.nii.gz", spacing=4)}
    study = sv.Study(y=scans, clinical=clinical, diagnosis="DX", case="AD", covariates=["AGE"])
    page = PatientPage(state := State(study, n_components=1), folder)
    fields = {each.label: each for kind in (mui.TextInput, mui.Select, mui.Button) for each in page.layout.select(kind)}
    assert list(fields["SITE"].options) == ["Another, or unknown", "north", "south"]

    def scored(age, site):
        fields["mri image file"].value, fields["AGE"].value, fields["SITE"].value = "mri/smwc1SIM001.nii.gz", age, site
        fields["Score the patient"].clicks += 1
        state.jobs["patients"].outcome.result(60)
        page.refresh()
        return "\n".join(each.text for each in page.layout.select(Text))

    unknown, known, refused = scored("72", ""), scored("72", "north"), scored("7.52", "north")
    assert "Probability of AD" in unknown and "average" in unknown
    assert "Probability of AD" in known and "average" not in known
    assert "from mri alone" in known and "from mri, AGE, SITE together" in known
    fields["Your clinic's share of AD (%)"].value = "0,0000001 %"
    assert "Probability of AD: 1% from mri alone" in scored("72", "north")
    assert "No score" in refused and "AGE" in refused and "Probability of AD" not in refused


def test_a_predicted_outcome_is_explained_too():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), list(map(str, range(40))), list("abc"))
    study = sv.Study(y=table, outcome=(3 * table.a + table.b).rename("NIHSS"))
    result = sv.fit(study, n_components=1, mu_yz=1, keep_y=2)
    sums = [result.contributions(study, subject).features["y"].sum() for subject in table.index[:5]]
    assert np.corrcoef(sums, result.predict(study)["outcome"][:5])[0, 1] == pytest.approx(1)
