"""The default fit beside scikit-learn's tuned ridge and elastic net, on public data, with nothing stated.

    python -m benchmarks.scoreboard FOLDER [WORD ...]

FOLDER holds the data sets that docs/validation.md names. All three methods get the same folds, features and adjustment.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, RidgeCV
from sklearn.model_selection import GroupKFold

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.readouts import targets_at
from smsma_viz.evaluation.resampling import folds, without

PEERS = ("ridge", "elastic net")


def studies(data: Path) -> Iterator[tuple[str, sv.Study]]:
    def table(name: str, **options: object) -> sv.Table:
        return sv.Table(data / name, **options)

    fcon = table("fcon1000/fcon1000.csv", exclude=["age", "sex", "site"])
    yield "fcon1000, age", sv.Study(y=fcon, clinical=fcon.origin, outcome="age", site=False)
    yield "fcon1000, age within sites", sv.Study(y=fcon, clinical=fcon.origin, outcome="age")
    yield "fcon1000, sex", sv.Study(y=fcon, clinical=fcon.origin, diagnosis="sex", site=False)
    files = {"left": "lh.aparc_table_thickness", "right": "rh.aparc_table_thickness", "aseg": "aseg_table"}
    abide = {name: table(f"abide_freesurfer/{file}.tsv") for name, file in files.items()}
    people = table("abide_freesurfer/participants.csv")
    for site, within in ((False, ""), (None, " within sites")):
        yield f"ABIDE, age{within}", sv.Study(y=abide, clinical=people, outcome="age", site=site)
        yield f"ABIDE, autism{within}", sv.Study(y=abide, clinical=people, diagnosis="autism", site=site)
    yield "ABIDE, IQ within sites", sv.Study(y=abide, clinical=people, outcome="fiq")
    mice = [table(f"nutrimouse/{name}.csv") for name in ("gene", "lipid", "design")]
    yield "nutrimouse, genotype", sv.Study(*mice, diagnosis="genotype", case="ppar")
    rats = [table(f"liver_toxicity/{name}.csv") for name in ("gene", "clinic", "treatment")]
    yield "liver, dose", sv.Study(*rats, diagnosis="Dose.Group", case_at_least=1500)
    mirna, mrna, protein, subtype = (
        table(f"breast_tcga/train_{n}.csv") for n in ("mirna", "mrna", "protein", "subtype")
    )
    for case in ("LumA", "Her2"):
        study = sv.Study(mirna, {"mrna": mrna, "protein": protein}, subtype, diagnosis="subtype", case=case)
        yield f"breast, {case}", study
    tracts = {"rcst": ["rcst_*"]}, {"cca": ["cca_*"]}, table("dti_ms_tracts/DTI_fa.csv")
    yield "DTI, multiple sclerosis", sv.Study(*tracts, diagnosis="case")
    yield "DTI, PASAT", sv.Study(*tracts, outcome="pasat")
    rna, patients = (table(f"tcga_acc_survival/{name}.csv") for name in ("RNASeq2GeneNorm", "clinical"))
    yield "adrenal cancer, death", sv.Study(y=rna, clinical=patients, diagnosis="event")
    lesions = sv.Images(data / "soop_stroke/lesions/bwsrsub-{subject}_lesion.nii.gz")
    yield "stroke, NIHSS", sv.Study(y=lesions, clinical=data / "soop_stroke/participants.tsv", outcome="nihss")


def peers(result: sv.Result) -> list[float]:
    """Each peer's AUC or r, on the folds that `sv.evaluate` uses."""
    problem = result.live("The scoreboard").problem
    name, everyone = next(iter(problem.targets)), problem.rows
    predicted, actual = np.zeros((len(PEERS), len(everyone))), np.zeros(len(everyone))
    for rows in folds(problem, 10, np.random.default_rng(0)):
        sample = without(problem, rows).whole(scale=True)
        scaled = sample.side(problem.main_side).items()
        chunks = (x.scaler().chunks(problem.stores([block])[block], everyone, sample.columns) for block, x in scaled)
        features = np.vstack([chunk for each in chunks for _, chunk in each]).T
        response, groups = targets_at(sample, sample.rows)[name].working_response(), problem.groups[sample.rows]
        inner = list(GroupKFold(5).split(response, groups=groups))
        ridge = RidgeCV(np.logspace(-1, 6, 22), cv=inner if len(set(groups)) < len(groups) else None)
        net = ElasticNetCV(alphas=20, eps=0.01, cv=inner, tol=1e-3, max_iter=300, selection="random", random_state=0)
        volume = sample.columns[:, ~sample.design.is_covariate]  # of lesions, which the features are without
        from_volume = volume @ (volume[sample.rows].T @ response)
        for peer, model in zip(predicted, (ridge, net), strict=True):
            model.fit(features[sample.rows], response - from_volume[sample.rows])
            peer[rows] = model.predict(features[rows]) + from_volume[rows]
        actual[rows] = targets_at(sample, rows)[name].values
    return [type(problem.targets[name])(actual).statistic(each) for each in predicted]


def main(data: Path, words: list[str]) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"| Data | Subjects | Measure | Ours | {' | '.join(PEERS)} | Lead |\n|---|---|---|---|---|---|---|")
    for name, study in studies(data):
        if not words or any(word in name for word in words):
            result = sv.fit(study, progress=silent)
            ours, theirs = sv.evaluate(result, progress=silent).model.headline[result.model.main_side], peers(result)
            figures = pd.Series([ours.estimate.value, *theirs]).map("{:.3f}".format)
            row = [
                name,
                f"{result.about.n_subjects:,}",
                ours.label,
                *figures,
                f"{ours.estimate.value - max(theirs):+.3f}",
            ]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
