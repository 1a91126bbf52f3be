import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import smsma_viz as sv
from smsma_viz.analysis import held_out


@pytest.mark.parametrize(
    ("name", "files", "roles", "n_subjects"),
    [
        ("nutrimouse", ["gene", "lipid", "design"], {"diagnosis": "genotype", "case": "ppar"}, 40),
        ("liver_toxicity", ["gene", "clinic", "treatment"], {"diagnosis": "Dose.Group", "case_at_least": 1500}, 64),
    ],
)
def test_table_only_studies(public_data, name, files, roles, n_subjects):
    found = sv.evaluate(sv.fit(sv.Study(*(sv.Table(public_data / name / f"{each}.csv") for each in files), **roles)))
    assert found.n_subjects == n_subjects and found.auc_interval["y"][0] > 0.5


def test_held_out_tumours_are_scored_without_their_proteins(public_data):
    def study(part, y):
        def table(name):
            return sv.Table(public_data / "breast_tcga" / f"{part}_{name}.csv")

        x, y = {"mirna": table("mirna")}, {name: table(name) for name in y}
        return sv.Study(x, y, table("subtype"), diagnosis="subtype", case="LumA")

    result, new = sv.fit(study("train", ["mrna", "protein"])), study("test", ["mrna"])
    predicted, found = result.predict(new), sv.validate(result, new)
    subtype = pd.read_csv(public_data / "breast_tcga" / "test_subtype.csv", index_col=0)["subtype"]
    assert len(predicted) == 70 and predicted.attrs["blocks"] == ["mrna"] and not predicted.attrs["refused"]
    assert found.auc["y"] == pytest.approx(roc_auc_score(subtype[predicted.index] == "LumA", predicted["probability"]))
    assert found.auc_interval["y"][0] > 0.5


def test_few_real_people_of_other_sites_are_refused(public_data):
    table = pd.read_csv(public_data / "fcon1000" / "fcon1000.csv", index_col=0)
    is_old = pd.factorize(table.index.str.split("_sub").str[0])[0] % 2 == 0
    old, new = (
        sv.Study(y=part.filter(like="thickness"), clinical=part[["age", "sex"]], outcome="age")
        for part in (table[is_old], table[~is_old])
    )
    assert sv.fit(old).predict(new)["outcome"].isna().mean() < 0.02


def test_a_persons_visits_share_a_fold(public_data, monkeypatch):
    path = public_data / "dti_ms_tracts" / "DTI_fa.csv"
    study = sv.Study({"rcst": ["rcst_*"]}, {"cca": ["cca_*"]}, path, diagnosis="case")
    folds, predict = [], held_out.predict_fold
    monkeypatch.setattr(held_out, "predict_fold", lambda *given: folds.append(given[1][0]) or predict(*given))
    found = sv.evaluate(sv.fit(study))
    people = pd.Series(study.subjects).str[:4]
    assert len(folds) == 10 and sum(people[rows].nunique() for rows in folds) == pd.read_csv(path)["ID"].nunique()
    assert found.n_subjects == 382 and found.auc_interval["y"][0] > 0.5
