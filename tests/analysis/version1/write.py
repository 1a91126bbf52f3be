"""Writes this folder's .smsma files and what each must give, from synthetic data. Run it with release c8ccdb2."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import smsma_viz as sv
from tests.analysis.studies import study_of, tables
from tests.studies import write_genotypes, write_images


def studies(folder):
    clinical = tables()[2]
    write_images(folder, "{}.nii", list(clinical.index))
    write_genotypes(folder / "cohort.bed", list(clinical.index))
    x, y = {"snps": sv.Genotypes(folder / "cohort.bed")}, {"mri": sv.Images(f"{folder}/{{subject}}.nii")}
    clinical["hand"] = np.resize(["left", "right"], len(clinical))
    roles = {"outcome": "score", "diagnosis": "dx", "case": "ill", "covariates": ["age", "site", "hand"], "ancestry": 2}
    return {
        "imaging": sv.Study(x, y, clinical, **roles),
        "tables": study_of(*tables(), covariates=["age", "site"]),
    }


def figures(result):
    """A number from every finding."""
    found = result.findings
    return {
        "components": result.components.to_numpy().tolist(),
        "evaluation": found.evaluation.table.to_numpy().tolist(),
        "q2": None if found.evaluation.q2 is None else found.evaluation.q2.tolist(),
        "test": found.test and found.test.table.to_numpy().tolist(),
        "p": found.permutations and [found.permutations.outcome, *found.permutations.association],
        "selection": found.selection and [float(each.sum()) for each in found.selection.frequency.values()],
        "tuning": found.tuning and [found.tuning.value, *(trial.level for trial in found.tuning.trials[1:])],
        "loadings": [
            float(result.loadings(block).filter(like="component").abs().sum().sum()) for block in result.spaces
        ],
        "n_tried": [result.n_tried, result.n_tried_with_test_set],
    }


if __name__ == "__main__":
    out, made = Path(sys.argv[1]), studies(Path(tempfile.mkdtemp()))
    imaging = sv.tune(made["imaging"], vary=["lambda"], n_components=2, n_nested=2, test_size=0.3)
    sv.evidence(imaging, n_permutations=9, n_bootstraps=3, n_folds=2)
    sv.reveal(imaging)
    unrevealed = sv.fit(made["tables"], n_components=2, deflation="regression", mu_yz=0, test_size=0.3)
    sv.evaluate(unrevealed, by="site")
    expected = {}
    for name, result in (("imaging", imaging), ("tables", unrevealed)):
        for suffix, scores in (("_no_scores", False), ("", True)):
            loaded = sv.load(sv.save(result, out / f"{name}{suffix}.smsma", scores, overwrite=True))
        expected[name] = figures(loaded)
        loaded.predict(made[name]).to_csv(out / f"{name}.csv", float_format="%.7g")
    (out / "figures.json").write_text(json.dumps(expected) + "\n")
