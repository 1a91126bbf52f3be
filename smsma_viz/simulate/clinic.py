"""The second sample: a synthetic memory clinic with three groups, conversions, gaps and sites."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from smsma_viz.core.progress import Progress
from smsma_viz.core.records import Record
from smsma_viz.simulate.brains import PATTERNS, write_images
from smsma_viz.simulate.genomes import LOCI, write_genotypes
from smsma_viz.simulate.subjects import DISEASE, UNRELATED, Subjects, correlated

N_PEOPLE = 400
GROUPS = {"CN": 0.3, "MCI": 0.45, "AD": 0.25}
HAS_PET = {"CN": 0.35, "MCI": 0.55, "AD": 0.65}
SITES = {"North": 0.35, "South": 0.3, "East": 0.2, "West": 0.15}
STRETCH = {"North": 0.8, "South": 1.0, "East": 1.25, "West": 1.6}
"""Of each scanner's noise."""
# Correlations with the hidden disease.
WITH_AGE, WITH_SYMPTOMS = 0.25, 0.8
WITH_SCANS = {"mri": 0.8, "pet": 0.85}
CLINIC_LOCI = tuple(
    replace(locus, frequency=frequency, correlation=correlation)
    for locus, frequency, correlation in zip(LOCI, (0.25, 0.4, 0.4), (0.45, 0.06, 0.05), strict=False)
)
CONVERSIONS_A_YEAR, HAZARD_RATIO = 0.12, 3.0  # at the average, and per standard deviation of the disease
YEARS_FOLLOWED = (1, 6)

STUDY = """\
# Paths are relative to this file.
title = "Synthetic memory clinic: {title}"
synthetic = true  # remove this line in a study of your own
incomplete = "keep"  # about half have no PET

[clinical]
path = "clinical.csv"
id = "PTID"
{question}
covariates = ["AGE", "SEX"]
site = "SITE"

[x.snps]
genotypes = "cohort.bed"
build = "GRCh37"

[y.mri]
images = "{mri}"
spacing = {spacing}  # voxels between knots

[y.pet]
images = "{pet}"
spacing = {spacing}
normalise = "cerebellum"
"""
QUESTIONS = {
    "conversion.toml": ("conversion from MCI", 'where = { DX = ["MCI"] }\ntime = "YEARS"\nevent = "CONVERTED"'),
    "study.toml": ("three groups", 'diagnosis = "DX"'),
}


def draw_clinic(rng: np.random.Generator) -> Subjects:
    n, index = N_PEOPLE, pd.Index([f"SIM{number:03}" for number in range(1, N_PEOPLE + 1)], name="PTID")
    age, female = rng.normal(73, 7, n).clip(55, 90).round(1), rng.random(n) < 0.5
    covariates = np.column_stack([age, female])
    disease = correlated((age - age.mean()) / age.std(), WITH_AGE, covariates, rng)
    symptoms = correlated(disease, WITH_SYMPTOMS, covariates, rng)
    diagnosis = pd.qcut(symptoms, np.cumsum([0, *GROUPS.values()]), list(GROUPS)).astype(str)
    onset = rng.exponential(1 / (CONVERSIONS_A_YEAR * HAZARD_RATIO**disease))
    followed = rng.uniform(*YEARS_FOLLOWED, n)
    clinical = pd.DataFrame(
        {
            "DX": diagnosis,
            "AGE": age,
            "SEX": np.where(female, "Female", "Male"),
            "SITE": rng.choice(list(SITES), n, p=list(SITES.values())),
            "MMSE": (26.8 - 2.3 * symptoms + rng.normal(0, 1.3, n)).clip(0, 30).round().astype(int),
            "YEARS": np.ceil(2 * np.minimum(onset, followed)) / 2,
            "CONVERTED": np.where(onset <= followed, "yes", "no"),
        },
        index,
    )
    clinical.loc[diagnosis != "MCI", ["YEARS", "CONVERTED"]] = np.nan
    return Subjects(pd.DataFrame({DISEASE: disease, UNRELATED: rng.normal(0, 0.5, n)}, index), clinical)


def write_clinic(
    folder: Path, voxel_mm: float, spacing: int, n_snps: int, rng: np.random.Generator, progress: Progress
) -> tuple[Subjects, Record]:
    """The scans, genotypes and study files. It returns the subjects, and what was planted."""
    subjects = draw_clinic(rng)
    factors, clinical = subjects.factors, subjects.clinical
    write_genotypes(folder / "cohort.bed", subjects, n_snps, rng, progress, CLINIC_LOCI)
    has = {"mri": np.ones(N_PEOPLE, bool), "pet": rng.random(N_PEOPLE) < clinical["DX"].map(HAS_PET).to_numpy()}
    for block, r in WITH_SCANS.items():
        # Each scan sees the disease with an error of its own, so each can add to the other.
        seen = factors.assign(**{DISEASE: correlated(factors[DISEASE].to_numpy(), r, factors.to_numpy(), rng)})
        write_images(folder, Subjects(seen[has[block]], clinical), voxel_mm, rng, progress, [block], STRETCH)
    for name, (title, question) in QUESTIONS.items():
        text = STUDY.format(title=title, question=question, spacing=spacing, **PATTERNS)
        (folder / name).write_text(text, encoding="utf-8")
    return subjects, {"loci": [asdict(locus) for locus in CLINIC_LOCI], "noise_by_site": STRETCH}
