"""The synthetic sample study, written as the files that a real one would have."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.core.records import Record
from smsma_viz.simulate.brains import PATTERNS, REGIONS, write_images
from smsma_viz.simulate.clinic import write_clinic
from smsma_viz.simulate.genomes import LOCI, write_genotypes
from smsma_viz.simulate.staging import new_files
from smsma_viz.simulate.subjects import Subjects, draw_subjects
from smsma_viz.study.cache import folder as cache_folder

if TYPE_CHECKING:
    from smsma_viz.study.study import Study


@dataclass(frozen=True)
class Size:
    """`spacing` is in voxels; it keeps the knots about 6 mm apart, as in the 2017 paper."""

    n_subjects: int
    voxel_mm: float
    spacing: int
    n_snps: int


SIZES = {"tiny": Size(80, 5, 1, 5_000), "small": Size(120, 3, 2, 20_000), "paper": Size(100, 1.5, 4, 550_000)}
DESIGNS = {"simple": (), "clinic": ("conversion.toml",)}
"""With the files that each has besides `CONTENTS`."""

# study.toml comes last, so that it is never there without the files it names.
CONTENTS = (
    *PATTERNS,
    "cohort.bed",
    "cohort.bim",
    "cohort.fam",
    "clinical.csv",
    "planted.json",
    "README.md",
    "study.toml",
)

STUDY_TOML = """\
# Paths are relative to this file.
title = "Synthetic Alzheimer's disease study"
synthetic = true  # remove this line in a study of your own

[clinical]
path = "clinical.csv"
id = "PTID"
outcome = {{ CDRSB = 3.17, ADAS13 = 0.11, MMSE = -0.57 }}  # or one column's name
diagnosis = "DX"
case = "AD"
covariates = ["AGE", "SEX"]

[x.snps]
genotypes = "cohort.bed"
build = "GRCh37"

[y.mri]
images = "{mri}"
spacing = {spacing}  # voxels between knots

[y.pet]
images = "{pet}"
spacing = {spacing}
"""


def write_sample(
    folder: str | Path, size: str = "small", seed: int = 0, progress: Progress | None = None, design: str = "simple"
) -> Path:
    """Write a synthetic imaging-genetics study of Alzheimer's disease.

    Parameters
    ----------
    folder
        Where to write. It is made if need be, and nothing in it is overwritten.
    size
        ``"tiny"`` (80 subjects, 5 mm, 5,000 SNPs), ``"small"`` (120, 3 mm, 20,000) or ``"paper"`` (100, 1.5 mm,
        550,000).
    seed
        The same seed gives the same study.
    progress
        Told of each step; by default, bars on standard error.
    design
        ``"simple"`` has cases and controls, and large effects. ``"clinic"`` has 400 people at any size, in three
        groups at four sites, with gaps, a time to conversion (conversion.toml) and effects of a realistic size.

    Returns
    -------
    Path
        The study.toml. Beside it, planted.json lists the effects that an analysis should find.
    """
    if size not in SIZES:
        raise InputError(unknown("sample size", size, SIZES))
    if design not in DESIGNS:
        raise InputError(unknown("sample design", design, DESIGNS))
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    folder = Path(folder).expanduser()
    with new_files(folder, (*DESIGNS[design], *CONTENTS)) as staging, reporting(progress) as report:
        _write(staging, SIZES[size], design, seed, report)
    return folder / "study.toml"


def sample_study(progress: Progress | None = None) -> "Study":
    """The small synthetic study. The first call writes it to the cache folder."""
    from smsma_viz.study.study import Study

    return Study.from_toml(_cached_sample(progress))


def _cached_sample(progress: Progress | None) -> Path:
    cache = cache_folder()
    # Named after the code that writes it, so that an upgrade never opens an outdated sample.
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    home = cache / f"sample-{hashlib.sha256(code).hexdigest()[:12]}"
    if not (home / "study.toml").exists():
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".sample-", dir=cache) as staging:
            written = write_sample(Path(staging, "study"), progress=progress).parent
            try:
                written.rename(home)
            except OSError:
                # Another process finished first, with the same files.
                if not (home / "study.toml").exists():
                    raise
    return home / "study.toml"


def _write_simple(folder: Path, size: Size, rng: np.random.Generator, progress: Progress) -> tuple[Subjects, Record]:
    for_subjects, for_genotypes, for_images = rng.spawn(3)
    subjects = draw_subjects(size.n_subjects, for_subjects)
    write_genotypes(folder / "cohort.bed", subjects, size.n_snps, for_genotypes, progress)
    write_images(folder, subjects, size.voxel_mm, for_images, progress)
    (folder / "study.toml").write_text(STUDY_TOML.format(**PATTERNS, spacing=size.spacing), encoding="utf-8")
    return subjects, {"loci": [asdict(locus) for locus in LOCI]}


def _write(folder: Path, size: Size, design: str, seed: int, progress: Progress) -> None:
    rng = np.random.default_rng(seed)
    if design == "clinic":
        subjects, effects = write_clinic(folder, size.voxel_mm, size.spacing, size.n_snps, rng, progress)
    else:
        subjects, effects = _write_simple(folder, size, rng, progress)
    subjects.clinical.to_csv(folder / "clinical.csv")
    planted = {
        "synthetic": True,
        "seed": seed,
        "asymmetry": "Temporal atrophy is stronger and wider on the left (negative x) than on the right.",
        "units": "Centres and sigmas are MNI millimetres; a change is a fraction per standard deviation of its factor.",
        "regions": [asdict(region) for region in REGIONS],
        "build": "GRCh37",
        **effects,
        "factors": subjects.factors.round(4).to_dict(),
    }
    (folder / "planted.json").write_text(json.dumps(planted, indent=2) + "\n", encoding="utf-8")
    parts = (Path(__file__).with_name(f"{name}_readme.md").read_text(encoding="utf-8") for name in (design, "template"))
    (folder / "README.md").write_text("\n".join(parts), encoding="utf-8")
