"""Masks, normalisation, quality, new subjects and streaming."""

import tracemalloc

import joblib
import nibabel as nib
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, silent
from smsma_viz.core.records import read_record, write_record
from smsma_viz.modalities.source import Reduced
from smsma_viz.modalities.volumes.image_space import ImageSpace
from smsma_viz.modalities.volumes.images import Images
from smsma_viz.modalities.volumes.voxel_grid import VoxelGrid
from smsma_viz.study.study import Study
from tests.images import AFFINE, BRAIN, RADIUS, SHAPE, brains, reduce, write

VOLUMES = brains()
PET_SCALES = dict(zip(VOLUMES, np.float32([12, 8778, 40, 950, 3000, 100]), strict=True))
PET = {subject: volume * PET_SCALES[subject] for subject, volume in VOLUMES.items()}


def lesions(n):
    rng = np.random.default_rng(1)
    distances = (np.linalg.norm(np.indices(SHAPE).T - rng.integers(4, 13, 3), axis=-1).T for _ in range(n))
    return {f"{subject:03}": (distance < 4).astype(np.uint8) for subject, distance in enumerate(distances)}


def test_the_mask_of_pet_leaves_out_the_scalp_and_noise_at_any_scale(tmp_path):
    rng = np.random.default_rng(0)
    haze = {subject: 0.15 * (RADIUS < 1) + rng.normal(0, 0.03, SHAPE) for subject in VOLUMES}
    space = reduce(write(tmp_path, {s: (VOLUMES[s] + haze[s]) * PET_SCALES[s] for s in VOLUMES})).space
    assert space.content == "intensity"
    np.testing.assert_array_equal(space.mask, BRAIN)


def test_the_mask_of_grey_matter_follows_the_template(tmp_path):
    from nilearn.datasets import load_mni152_gm_template

    template = load_mni152_gm_template().slicer[::4, ::4, ::4]
    grey = template.get_fdata()
    rng = np.random.default_rng(0)
    space = reduce(
        write(tmp_path, {s: grey * rng.uniform(0.8, 1.2, grey.shape) for s in "abcd"}, affine=template.affine)
    ).space
    assert space.mask[grey > 0.35].all() and not space.mask[grey < 0.15].any()
    assert space.in_mni


def test_the_mask_of_signed_contrasts_keeps_voxels_that_average_zero(tmp_path):
    rng = np.random.default_rng(0)
    pattern = write(tmp_path, {s: np.where(BRAIN, rng.normal(size=SHAPE) * PET_SCALES[s], np.nan) for s in VOLUMES})
    space = reduce(pattern).space
    assert space.content == "signed"
    np.testing.assert_array_equal(space.mask, BRAIN)
    with pytest.raises(InputError, match="signed maps"):
        reduce(pattern, normalise="global")


@pytest.mark.parametrize(("n", "needed"), [(8, 2), (45, 5), (130, 10)])
def test_the_mask_of_lesions(tmp_path, n, needed):
    volumes = lesions(n) | {"000": np.zeros(SHAPE, np.uint8)}
    pattern = write(tmp_path, volumes | {"001": volumes["001"] * 255}, "{subject}.nii")
    reduced = reduce(pattern, spacing=1, square_root=False)
    np.testing.assert_array_equal(reduced.space.mask, np.sum(list(volumes.values()), axis=0) >= needed)
    np.testing.assert_array_equal(reduced.values[:, 1], reduced.space.basis.reduce(volumes["001"]))
    assert not reduced.values[:, 0].any() and not reduced.space.mean_image[~reduced.space.mask].any()
    assert Reduced.unusual(reduced) == []


def test_lesion_features_are_square_roots_and_volumes_are_whole(tmp_path):
    volumes = {subject: volume.astype(np.float32) for subject, volume in lesions(12).items()}
    volumes["003"][0, 0, :2] = 1, np.nan
    pattern = write(tmp_path, volumes)
    rooted, plain = reduce(pattern, spacing=2), reduce(pattern, spacing=2, square_root=False)
    np.testing.assert_allclose(rooted.values**2, plain.values, rtol=1e-5)
    np.testing.assert_allclose(rooted.quality["lesion_volume"], [np.nansum(each) * 0.008 for each in volumes.values()])
    images = [each.space.smooth_image(each.values[:, 0]) for each in (rooted, plain)]
    np.testing.assert_allclose(*images, atol=1e-5)
    older = {key: value for key, value in rooted.space.to_record().items() if key != "square_root"}
    for record, expected in ((rooted.space.to_record(), rooted), (older, plain)):
        projected = Images(pattern).project(list(volumes), type(rooted.space).from_record(record), silent)
        np.testing.assert_array_equal(projected.values, expected.values)


def test_smoothed_lesions_are_still_lesions(tmp_path):
    space = reduce(write(tmp_path, {s: gaussian_filter(v * 1.0, 0.8) for s, v in lesions(30).items()})).space
    assert space.mask_rule == "lesioned in at least 3 of 30 subjects"


def test_real_lesions_keep_their_exact_zeros(public_data):
    source = Images(public_data / "soop_stroke" / "lesions" / "bwsrsub-{subject}_lesion.nii.gz")
    reduced = source.reduce(source.labels()[:12], silent)
    stack = np.array([nib.as_closest_canonical(nib.load(path)).dataobj for path in source.files()[:12]]) > 0
    np.testing.assert_array_equal(reduced.space.mask, stack.sum(axis=0) >= 2)
    distance = KDTree(np.argwhere(stack[0] & reduced.space.mask)).query(reduced.space.knots)[0]
    np.testing.assert_array_equal(reduced.values[:, 0] != 0, distance**2 < 191.5)
    assert reduced.space.in_mni


def test_global_normalisation_removes_scale(tmp_path):
    reduced = reduce(write(tmp_path, PET), normalise="global")
    expected = [reduced.space.basis.reduce(volume / volume[BRAIN].mean()) for volume in VOLUMES.values()]
    np.testing.assert_allclose(reduced.values.T, expected, rtol=1e-5)
    np.testing.assert_allclose(reduced.quality["global_mean"], [pet[BRAIN].mean() for pet in PET.values()], rtol=1e-5)


def test_a_reference_region_is_kept_for_new_subjects(tmp_path):
    region = (RADIUS < 0.3).astype(np.uint8)
    write(tmp_path, {"pons": region})
    trained = reduce(write(tmp_path / "old", PET), normalise=tmp_path / "pons.nii.gz", spacing=2)
    expected = trained.space.basis.reduce(PET["002"] / PET["002"][region > 0].mean())
    np.testing.assert_allclose(trained.values[:, 1], expected, rtol=1e-5)

    write_record(tmp_path / "space", trained.space.to_record())
    (tmp_path / "pons.nii.gz").unlink()
    nib.Nifti1Image(PET["002"] * 7, AFFINE).as_reoriented([[1, -1], [0, 1], [2, 1]]).to_filename(tmp_path / "new.nii")
    space = ImageSpace.from_record(read_record(tmp_path / "space"))
    projected = Images(tmp_path / "{subject}.nii").project(["new"], space, silent)
    np.testing.assert_allclose(projected.values[:, 0], expected, rtol=1e-5)


def test_a_reference_region_cut_off_by_the_field_of_view_has_the_mean_of_the_rest(tmp_path):
    region = RADIUS < 0.3
    write(tmp_path, {"pons": region.astype(np.uint8)})
    whole = np.where(region, 50, 100) * BRAIN.astype(np.float32)
    cut = np.where(region & (np.indices(SHAPE)[2] < 8), np.nan, whole)
    reduced = reduce(write(tmp_path / "pet", {"a": whole, "b": cut}), normalise=tmp_path / "pons.nii.gz", spacing=0)
    assert np.median(reduced.values, axis=0).tolist() == [2, 2]


@pytest.mark.parametrize(("background", "outside"), [(1, 0), (1, 0.003), (0.85, 0)])
def test_the_mask_of_jacobians_is_the_brain(tmp_path, background, outside):
    rng = np.random.default_rng(0)
    volumes = {s: background + rng.normal(size=SHAPE) * np.where(BRAIN, 0.1, outside) for s in range(30)}
    space = reduce(write(tmp_path, volumes, "{subject}.nii")).space
    assert np.count_nonzero(space.mask != BRAIN) < 0.01 * BRAIN.sum()
    assert (space.content, space.normalise) == ("intensity", None) and "background of 1" in space.mask_rule


def test_images_that_vary_about_1_everywhere_are_kept_whole(tmp_path):
    rng = np.random.default_rng(0)
    assert reduce(write(tmp_path, {s: rng.normal(1, 0.05, SHAPE) for s in "abcd"})).space.mask.all()


def test_a_region_without_signal_is_refused(tmp_path):
    write(tmp_path, {"air": (RADIUS > 1.2).astype(np.uint8), "none": np.zeros(SHAPE, np.uint8)})
    pattern = write(tmp_path / "pet", PET)
    with pytest.raises(InputError, match="positive mean"):
        reduce(pattern, normalise=tmp_path / "air.nii.gz")
    with pytest.raises(InputError, match="none.nii.gz marks no voxel"):
        reduce(pattern, mask=tmp_path / "none.nii.gz")
    with pytest.raises(InputError, match="normalise must be"):
        Images(pattern, normalise="globl")


def test_new_subjects_get_the_trained_features(tmp_path):
    pattern = write(tmp_path, VOLUMES)
    trained = reduce(pattern, spacing=3)
    source = Images(pattern)
    np.testing.assert_array_equal(source.project(["004"], trained.space, silent).values, trained.values[:, [3]])
    write(tmp_path, {"001": VOLUMES["001"] * 1000, "002": VOLUMES["002"][1:]})
    with pytest.raises(InputError, match="units of the training images"):
        source.project(["001"], trained.space, silent)
    write(tmp_path, {"003": VOLUMES["003"] * 0})
    some = source.project(["001", "003", "004"], trained.space, silent)
    assert some.labels == ["004"] and list(some.dropped) == ["001", "003"]
    np.testing.assert_array_equal(some.values, trained.values[:, [3]])
    with pytest.raises(InputError, match="002.nii.gz has 17 x 21 x 16 .* the model has 18 x 21 x 16"):
        source.project(["002"], trained.space, silent)


@pytest.mark.parametrize(
    "change",
    [
        {"mask": BRAIN[1:]},
        {"mask": BRAIN * 1.0},
        {"mask": np.zeros(SHAPE, bool)},
        {"mean_image": None},
        {"shape": [10**6] * 3},
        {"affine": np.zeros((4, 4))},
        {"spacing": 10**9},
        {"normalise": "region"},
        {"content": "other"},
        {"code": 99},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_damaged_record_is_refused(change):
    record = ImageSpace(VoxelGrid.of(SHAPE, AFFINE), BRAIN, VOLUMES["001"]).to_record()
    assert ImageSpace.from_record(record).n_features
    with pytest.raises(InputError, match="damaged"):
        ImageSpace.from_record(record | change)


def test_subjects_unlike_the_rest(tmp_path):
    volumes = brains(20)
    assert Reduced.unusual(reduce(write(tmp_path, volumes))) == []
    pattern = write(tmp_path, {"004": volumes["004"][::-1], "011": volumes["011"] * 100})
    reduced = reduce(pattern)
    assert Reduced.unusual(reduced) == ["004", "011"]
    assert reduced.quality["similarity"][3] < 0 < 0.99 < reduced.quality["similarity"][10]
    assert Reduced.unusual(reduce(pattern, normalise="global")) == ["004"]


def test_modalities_on_different_grids_have_their_own_bases(tmp_path):
    coarse = {subject: volume[:, :, ::2] for subject, volume in VOLUMES.items()}
    mri, pet = write(tmp_path / "mri", VOLUMES), write(tmp_path / "pet", coarse, affine=AFFINE @ np.diag([1, 1, 2, 1]))
    blocks = Study(x={"mri": Images(mri)}, y={"pet": Images(pet)}).cohort(silent).blocks
    assert (blocks["mri"].space.mask.shape, blocks["pet"].space.mask.shape) == (SHAPE, (18, 21, 8))
    np.testing.assert_array_equal(blocks["pet"].values, reduce(pet).values)


@pytest.mark.parametrize(
    ("shape", "edges", "start", "code", "expected"),
    [
        ((91, 109, 91), (-2, 2, 2), (90, -126, -72), 2, True),
        ((121, 145, 121), (-1.5, 1.5, 1.5), (90, -126, -72), 2, True),
        ((79, 95, 68), (-2, 2, 2), (78, -112, -50), 2, True),
        ((113, 137, 113), (-1.5, 1.5, 1.5), (84, -120, -72), 2, True),
        ((193, 229, 193), (1, 1, 1), (-96, -132, -78), 1, True),
        ((141, 95, 87), (-1, 1, 1), (70, -100, -75), 4, True),
        ((161, 191, 151), (-1, -1, 1), (80, 80, -65), 3, False),
        ((91, 109, 91), (-2, 2, 2), (90, -126, -72), 5, False),
        ((91, 109, 91), (2, 2, 2), (0, 0, 0), 2, False),
        ((91, 109, 91), (2, 2, 2), (0, 0, 0), 4, False),
        ((91, 109, 91), (-2, 2, 2), (90, -108, -90), 0, False),
        ((256, 256, 256), (1, 1, 1), (-128, -128, -128), 1, False),
        ((120, 160, 80), (0.1, 0.1, 0.1), (-6, -8, -4), 2, False),
    ],
)
def test_mni_space_is_told_from_the_grid(shape, edges, start, code, expected):
    assert VoxelGrid.of(shape, nib.affines.from_matvec(np.diag(edges), start), code).looks_like_mni() is expected


def test_images_outside_mni_space_keep_their_mean_as_a_background(tmp_path):
    pattern = write(tmp_path, VOLUMES)
    space = reduce(pattern).space
    assert not space.in_mni and space.mean_image[BRAIN].all()
    assert reduce(pattern, mni=True).space.in_mni


def test_options_rebuild_the_source_and_files_cover_what_it_reads(tmp_path):
    write(tmp_path, {"mask": BRAIN * 1.0, "pons": BRAIN * 1.0})
    source = Images(
        write(tmp_path / "pet", PET), mask=tmp_path / "mask.nii.gz", normalise=tmp_path / "pons.nii.gz", spacing=0
    )
    options = source.options()
    assert Images(options.pop("images"), **options).options() == source.options()
    assert sorted(source.files()) == sorted(tmp_path.rglob("*.nii.gz"))
    assert 0.5 < source.memory(6) / source.reduce(source.labels(), silent).values.nbytes < 2


@pytest.mark.parametrize("series", [False, True])
def test_images_stream(tmp_path, series, monkeypatch):
    monkeypatch.setattr("smsma_viz.core.workers.MOST_THREADS", 2)
    volume = np.ones((48, 48, 48), np.uint8) * 7
    subjects = [str(subject) for subject in range(200)]
    if series:
        write(tmp_path, {"all": np.broadcast_to(volume[..., None], (*volume.shape, 200))})
        source = Images(tmp_path / "all.nii.gz", subjects=subjects, spacing=8)
    else:
        source = Images(write(tmp_path, dict.fromkeys(subjects, volume), "{subject}.nii"), spacing=8)
    source.reduce(subjects[:2], silent)
    tracemalloc.start()
    source.reduce(subjects, silent)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * volume.size * 4 / 5


@pytest.mark.filterwarnings("error")
def test_progress_and_cancelling(tmp_path):
    source = Images(write(tmp_path, brains(60), "{subject}.nii"))
    calls = []
    source.reduce(source.labels(), lambda *call: calls.append(call))
    assert ("Finding the mask", 60, 60) in calls and calls[-1] == ("Reducing images", 60, 60)

    def cancel(step, done, total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        source.reduce(source.labels(), cancel)


def test_a_dask_cluster_gives_the_same_features(tmp_path):
    distributed = pytest.importorskip("distributed")
    pattern = write(tmp_path, brains(24))
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        on_cluster = reduce(pattern)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    np.testing.assert_array_equal(on_cluster.values, reduce(pattern).values)
