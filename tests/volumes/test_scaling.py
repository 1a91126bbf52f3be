"""Which images are normalised by default. The maps are synthetic, with the levels and spreads of real ones."""

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.modalities.volumes.images import Images
from smsma_viz.simulate.raw_pet import raw_pet_study
from smsma_viz.study.study import Study
from tests.images import AFFINE, BRAIN, RADIUS, SHAPE, brains, reduce, write

N = 24
CEREBELLUM = BRAIN & (np.indices(SHAPE)[2] < 6) & (np.indices(SHAPE)[1] < 11)
WHITE = (RADIUS < 0.45) & ~CEREBELLUM
CORTEX = BRAIN & ~WHITE & ~CEREBELLUM
RANKS = np.random.default_rng(0).permutation(np.linspace(0, 1, N))


def noise(rng, size=0.05):
    field = gaussian_filter(rng.standard_normal(SHAPE), 1)
    return size * field / field.std()


def fdg(rng):
    return (CORTEX + 0.9 * CEREBELLUM + 0.5 * WHITE) * (1 + noise(rng))


def amyloid(rng, rank):
    return ((1 + 1.4 * rank) * CORTEX + CEREBELLUM + (1.7 + 0.3 * rank) * WHITE) * (1 + noise(rng))


def grey(rng):
    return (0.7 * (CORTEX | CEREBELLUM) + 0.1 * WHITE) * (1 + noise(rng))


# Each takes a generator and the subject's rank from 0 to 1.
MAPS = {
    "counts": lambda rng, rank: fdg(rng) * 12 * (8778 / 12) ** rank,
    "threefold": lambda rng, rank: fdg(rng) * 4 * 3**rank,
    "becquerels": lambda rng, rank: fdg(rng) * 9000 * 1.4**rank,
    "kilobecquerels": lambda rng, rank: fdg(rng) * 12 * 3**rank,
    "raw amyloid": lambda rng, rank: amyloid(rng, rng.random()) * 2000 * 3**rank,
    "amyloid SUVR": amyloid,
    "amyloid SUVR x 1000": lambda rng, rank: 1000 * amyloid(rng, rank),
    "twofold near 1": lambda rng, rank: fdg(rng) * 2**rank,
    "FDG SUVR": lambda rng, rank: fdg(rng) * (1.1 + 0.4 * rank),
    "Centiloid": lambda rng, rank: BRAIN * (175 * amyloid(rng, rank) - 182),
    "tissue": lambda rng, rank: grey(rng) * (0.9 + 0.2 * rank),
    "modulated": lambda rng, rank: grey(rng) * (0.6 + 0.6 * rank),
    "FA": lambda rng, rank: (0.5 * WHITE + 0.15 * BRAIN) * (1 + noise(rng)) * (0.8 + 0.3 * rank),
    "FA x 10000": lambda rng, rank: 1e4 * MAPS["FA"](rng, rank),
    "Jacobian": lambda rng, rank: 1 + BRAIN * (noise(rng, 0.15) + 0.4 * (rank - 0.5)),
    "blood flow": lambda rng, rank: fdg(rng) * (30 + 45 * rank),
    "contrast": lambda rng, rank: BRAIN * noise(rng, 1 + 9 * rank),
}


def cohort(folder, kind, name="maps/{subject}.nii"):
    rng = np.random.default_rng(1)
    return write(folder, {f"S{at:02}": MAPS[kind](rng, rank).astype(np.float32) for at, rank in enumerate(RANKS)}, name)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("counts", "maps/{subject}.nii"),
        ("threefold", "maps/{subject}.nii"),
        ("becquerels", "sub-{subject}/pet/swrsub-{subject}_pet.nii"),
        ("kilobecquerels", "fdg/{subject}.nii"),
        ("raw amyloid", "av45/{subject}.nii"),
        ("threefold", "vbm/{subject}_fdg.nii"),
    ],
)
def test_raw_pet_is_normalised(tmp_path, kind, name):
    pattern = cohort(tmp_path, kind, name)
    reduced, asked = reduce(pattern, spacing=1), reduce(pattern, spacing=1, normalise="global")
    np.testing.assert_array_equal(reduced.values, asked.values)
    np.testing.assert_array_equal(reduced.space.mean_image, asked.space.mean_image)
    assert reduced.counts["images divided by their global mean, as their scale is arbitrary"] == N


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((kind, "maps/{subject}.nii") for kind in ["tissue", "modulated", "FA", "Jacobian", "contrast"]),
        ("amyloid SUVR", "pet/{subject}.nii"),
        ("FDG SUVR", "pet/{subject}.nii"),
        ("twofold near 1", "suvr/{subject}_pet.nii"),
        ("amyloid SUVR x 1000", "pet/{subject}_SUVR.nii"),
        ("Centiloid", "pet/{subject}_centiloid.nii"),
        ("modulated", "pet_study/smwp1{subject}_T1w.nii"),
        ("FA x 10000", "maps/{subject}_FA.nii"),
        ("blood flow", "maps/{subject}_cbf.nii"),
    ],
)
def test_maps_whose_level_is_the_signal_keep_it(tmp_path, kind, name):
    pattern = cohort(tmp_path, kind, name)
    reduced = reduce(pattern, spacing=1)
    assert reduced.space.normalise is None
    first = nib.load(Images(pattern).files()[0]).get_fdata()
    np.testing.assert_array_equal(reduced.values[:, 0], reduced.space.basis.reduce(first))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("twofold near 1", "pet/{subject}.nii"),
        ("amyloid SUVR x 1000", "pet/{subject}.nii"),
        ("Centiloid", "pet/{subject}.nii"),
        ("blood flow", "maps/{subject}.nii"),
        ("FA x 10000", "maps/{subject}.nii"),
        ("counts", "for_suvr/{subject}.nii"),
    ],
)
def test_what_could_be_either_is_asked_about(tmp_path, kind, name):
    pattern = cohort(tmp_path, kind, name)
    with pytest.raises(InputError, match='(?s)normalise = "global".*normalise = false'):
        reduce(pattern, spacing=1)
    assert [reduce(pattern, normalise=answer).space.normalise for answer in ("global", False)] == ["global", None]


def test_the_header_can_name_the_units(tmp_path):
    pattern = cohort(tmp_path, "twofold near 1")
    for path in Images(pattern).files():
        image = nib.load(path, mmap=False)
        image.header["descrip"] = b"SUVR, pons"
        image.to_filename(path)
    assert reduce(pattern).space.normalise is None


def test_one_image_among_all_can_decide(tmp_path):
    volumes = {subject: 5000 * volume for subject, volume in brains(40).items()}
    assert reduce(write(tmp_path, volumes, "{subject}_pet.nii")).space.normalise is None
    assert reduce(write(tmp_path, {"002": volumes["002"] / 400}, "{subject}_pet.nii")).space.normalise == "global"


@settings(max_examples=10)
@given(scales=st.lists(st.floats(400, 1e6), min_size=4, max_size=4))
def test_the_features_of_raw_pet_do_not_depend_on_the_doses(tmp_path_factory, scales):
    volumes, folder = brains(6), tmp_path_factory.mktemp("doses")
    raw = {subject: volumes[subject] * scale for subject, scale in zip(volumes, [500, 1500, *scales], strict=True)}
    expected = reduce(write(folder, volumes, "{subject}.nii"), normalise="global")
    np.testing.assert_allclose(reduce(write(folder, raw, "pet/{subject}.nii")).values, expected.values, rtol=1e-4)


def test_a_new_subject_is_treated_as_the_training_images_were(tmp_path):
    pattern = cohort(tmp_path, "counts")
    trained = reduce(pattern)
    nib.Nifti1Image(nib.load(tmp_path / "maps/S03.nii").get_fdata() / 70, AFFINE).to_filename(tmp_path / "new.nii")
    new = Images(tmp_path / "{subject}.nii").project(["new"], trained.space, silent)
    np.testing.assert_allclose(new.values[:, 0], trained.values[:, 3], rtol=1e-5)


def test_false_in_a_study_file_means_none(tmp_path):
    cohort(tmp_path, "counts")
    (tmp_path / "a.toml").write_text('[y.pet]\nimages = "maps/{subject}.nii"\nnormalise = false\n')
    Study.from_toml(tmp_path / "a.toml").to_toml(tmp_path / "b.toml")
    assert "left in their own units, as asked" in Study.from_toml(tmp_path / "b.toml").account(silent).text()


def test_the_dose_does_not_reach_the_features_of_the_null_scenario(tmp_path):
    study = raw_pet_study(tmp_path, 100, np.random.default_rng(0))
    block = study.cohort(silent).blocks["pet"]
    with_dose = np.corrcoef(block.quality["global_mean"], block.values)[0, 1:]
    assert abs(with_dose.mean()) < 0.1
    assert "divided by their global mean" in study.account(silent).text()
