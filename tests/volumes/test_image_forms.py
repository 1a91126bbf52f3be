"""Images as users really have them give the clean result, or a message that names the file."""

import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.modalities.volumes.basis import RadialBasis
from smsma_viz.modalities.volumes.image_file import open_image
from smsma_viz.modalities.volumes.image_space import ImageSpace
from smsma_viz.modalities.volumes.images import Images
from tests.images import AFFINE, BRAIN, SHAPE, brains, reduce, write

VOLUMES = brains()
LAS = [[0, -1], [1, 1], [2, 1]]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return reduce(write(tmp_path_factory.mktemp("clean"), VOLUMES))


def assert_same(reduced, clean):
    assert reduced.labels == clean.labels
    np.testing.assert_array_equal(reduced.space.mask, clean.space.mask)
    np.testing.assert_allclose(reduced.values, clean.values, rtol=1e-6)


def test_clean_files_give_the_basis_applied_to_each(clean):
    basis = RadialBasis(BRAIN, 4)
    np.testing.assert_array_equal(clean.values.T, [basis.reduce(volume) for volume in VOLUMES.values()])
    assert clean.values.dtype == np.float32 and clean.values.flags.c_contiguous
    np.testing.assert_allclose(clean.space.mean_image, np.mean(list(VOLUMES.values()), axis=0), rtol=1e-6)


def big_endian(volume):
    return nib.Nifti1Image(volume, AFFINE, nib.Nifti1Header(endianness=">"), dtype=np.float32)


def scaled_integers(volume):
    image = nib.Nifti1Image((volume * 64 - 100).astype(np.int16), AFFINE)
    image.header.set_slope_inter(1 / 64, 100 / 64)
    return image


def qform_only(volume):
    image = nib.Nifti1Image(volume, None)
    image.set_qform(AFFINE, 1)
    return image


def other_qform(volume):
    image = nib.Nifti1Image(volume, AFFINE)
    image.set_qform(nib.affines.from_matvec(2 * np.eye(3), [40, 3, -9]), 1)
    return image


def in_unit(unit, per_mm):
    def make(volume):
        image = nib.Nifti1Image(volume, np.diag([per_mm, per_mm, per_mm, 1]) @ AFFINE)
        image.header.set_xyzt_units(unit, "sec")
        return image

    return make


def plain(volume):
    return nib.Nifti1Image(volume, AFFINE)


FORMS = {
    "uncompressed": (".nii", plain),
    "upper-case ending": (".NII.GZ", plain),
    "NIfTI-2": (".nii.gz", lambda volume: nib.Nifti2Image(volume, AFFINE)),
    "big-endian": (".nii", big_endian),
    "NIfTI pair": (".img", lambda volume: nib.Nifti1Pair(volume, AFFINE)),
    "compressed pair": (".img.gz", lambda volume: nib.Nifti1Pair(volume, AFFINE)),
    "SPM Analyze": (".hdr", lambda volume: nib.Spm2AnalyzeImage(volume, AFFINE)),
    "mgz": (".mgz", lambda volume: nib.MGHImage(volume, AFFINE)),
    "float64": (".nii", lambda volume: plain(volume.astype(float))),
    "trailing axis": (".nii.gz", lambda volume: plain(volume[..., None])),
    "scale slope": (".nii.gz", scaled_integers),
    "NaN background": (".nii.gz", lambda volume: plain(np.where(BRAIN, volume, np.nan))),
    "rounded affine": (
        ".nii",
        lambda volume: nib.Nifti1Image(volume, AFFINE + np.pad(np.full((3, 4), 1e-4), [(0, 1), (0, 0)])),
    ),
    "qform only": (".nii", qform_only),
    "the sform wins": (".nii", other_qform),
    "metres": (".nii", in_unit("meter", 0.001)),
    "microns": (".nii", in_unit("micron", 1000)),
    "millimetres coded as metres": (".nii", in_unit("meter", 1)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("changed", [2, 6], ids=["some", "all"])
def test_forms_of_file(tmp_path, clean, form, changed):
    for place, (subject, volume) in enumerate(VOLUMES.items()):
        ending, make = FORMS[form] if place < changed else (".nii.gz", plain)
        make(volume).to_filename(tmp_path / f"{subject}{ending}")
    reduced = reduce(tmp_path / "{subject}.*")
    assert_same(reduced, clean)
    exported = reduced.space.to_image(reduced.space.mean_image)
    assert (exported.get_data_dtype(), exported.shape) == (np.float32, SHAPE)
    np.testing.assert_allclose(exported.affine, AFFINE, atol=1e-3)


@given(
    orders=st.lists(
        st.tuples(st.permutations(range(3)), st.tuples(*[st.sampled_from([1, -1])] * 3)), min_size=2, max_size=2
    ),
    subjects=st.permutations(list(VOLUMES)),
)
def test_storage_order_and_subject_order_change_nothing(tmp_path_factory, clean, orders, subjects):
    folder = tmp_path_factory.mktemp("turned")
    for place, (subject, volume) in enumerate(VOLUMES.items()):
        plain(volume).as_reoriented(np.transpose(orders[place > 3])).to_filename(folder / f"{subject}.nii")
    reduced = Images(folder / "{subject}.nii").reduce(subjects, silent)
    assert reduced.labels == subjects
    np.testing.assert_array_equal(reduced.values[:, np.argsort(subjects)], clean.values)
    np.testing.assert_array_equal(reduced.space.affine, AFFINE)

    exported, commonest = reduced.space.to_image(VOLUMES["001"]), nib.load(folder / "001.nii")
    np.testing.assert_array_equal(exported.affine, commonest.affine)
    np.testing.assert_array_equal(exported.get_fdata(), commonest.get_fdata())


def test_left_stays_left(tmp_path):
    for subject, volume in VOLUMES.items():
        plain(volume).as_reoriented(LAS).to_filename(tmp_path / f"{subject}.nii")
    reduced = reduce(tmp_path / "{subject}.nii", spacing=2)
    weights = np.zeros(reduced.space.n_features)
    weights[np.argmax(reduced.values[:, 0] / reduced.space.basis.reduce(BRAIN))] = 1
    assert reduced.space.describe(weights[:, None], ["w"]).query("w > 0").x_mm.item() < -8
    exported = reduced.space.to_image(reduced.space.volume(weights))
    assert nib.aff2axcodes(exported.affine) == ("L", "A", "S")
    assert nib.affines.apply_affine(exported.affine, np.argwhere(exported.get_fdata()))[:, 0].max() < 5


def test_a_shifted_qform_is_counted(tmp_path, clean):
    pattern = write(tmp_path, VOLUMES)
    other_qform(VOLUMES["002"]).to_filename(tmp_path / "002.nii.gz")
    agreeing = plain(VOLUMES["003"])
    agreeing.set_qform(AFFINE, 1)
    agreeing.to_filename(tmp_path / "003.nii.gz")
    assert [count for what, count in reduce(pattern).counts.items() if "qform" in what] == [1]
    assert not any("qform" in what for what in clean.counts)


@pytest.mark.parametrize("offset", [0, 348])
def test_voxels_never_start_inside_the_header(tmp_path, offset):
    content = bytearray(plain(VOLUMES["001"]).to_bytes())
    content[108:112] = np.float32(offset).tobytes()
    (tmp_path / "001.nii").write_bytes(content)
    np.testing.assert_array_equal(open_image(tmp_path / "001.nii").read(), VOLUMES["001"])


def test_a_model_saved_with_its_grid_in_metres_still_takes_such_files(tmp_path, clean):
    image = in_unit("meter", 0.001)(VOLUMES["001"])
    image.to_filename(tmp_path / "001.nii")
    saved = ImageSpace.from_record(clean.space.to_record() | {"affine": image.affine})
    projected = Images(tmp_path / "{subject}.nii").project(["001"], saved, silent)
    np.testing.assert_array_equal(projected.values[:, 0], clean.values[:, 0])


@pytest.mark.parametrize(
    ("ending", "image"),
    [
        (".mgh", nib.MGHImage(np.ones((642, 1, 1), np.float32), np.eye(4))),
        (".nii.gz", plain(np.ones((6827, 1, 6), np.float32))),
        (".shape.gii", nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(np.ones(642, np.float32))])),
    ],
)
def test_surface_data_is_named_and_never_read_as_a_volume(tmp_path, ending, image):
    image.to_filename(tmp_path / f"001{ending}")
    with pytest.raises(InputError, match="is surface data"):
        reduce(tmp_path / f"{{subject}}{ending}")


def test_opposite_handedness_is_refused(tmp_path):
    pattern = write(tmp_path, VOLUMES)
    image = plain(VOLUMES["002"])
    image.set_qform(np.diag([-1, 1, 1, 1]) @ AFFINE, 1)
    image.to_filename(tmp_path / "002.nii.gz")
    with pytest.raises(InputError, match="002.nii.gz .* left and right"):
        reduce(pattern)


def test_plain_analyze_is_radiological_and_a_missing_half_is_named(tmp_path, clean):
    for subject, volume in VOLUMES.items():
        nib.AnalyzeImage(volume[::-1], AFFINE).to_filename(tmp_path / f"{subject}.img")
    reduced = reduce(tmp_path / "{subject}.img")
    assert_same(reduced, clean)
    assert reduced.counts["images with no stated orientation, read as radiological"] == 6
    assert len(Images(tmp_path / "{subject}.hdr").files()) == 12
    (tmp_path / "002.img").unlink()
    (tmp_path / "004.hdr").unlink()
    with pytest.raises(InputError, match="(?s)002.img is missing.*004.hdr is missing"):
        reduce(tmp_path / "{subject}.img")


def test_a_file_that_lost_its_orientation_is_not_mirrored(tmp_path):
    pattern = write(tmp_path, VOLUMES)
    bare = nib.Nifti1Image(VOLUMES["003"], None)
    bare.header.set_zooms((2, 2, 2))
    bare.to_filename(tmp_path / "003.nii.gz")
    with pytest.raises(InputError, match="003.nii.gz does not say which side is left"):
        reduce(pattern)


@pytest.mark.parametrize("name", ["all.nii", "all.nii.gz", "all.mgz"])
def test_one_4d_file(tmp_path, clean, name):
    nib.save(plain(np.stack(list(VOLUMES.values()), axis=-1)), tmp_path / name)
    (tmp_path / "ids.txt").write_text("\r\n".join(VOLUMES) + "\r\n\r\n", "utf-16")
    assert_same(reduce(tmp_path / name, subjects=tmp_path / "ids.txt"), clean)
    some = Images(tmp_path / name, subjects=list(VOLUMES)).reduce(["005", "001", "004"], silent)
    np.testing.assert_array_equal(some.values, clean.values[:, [4, 0, 3]])


def test_faults_of_a_4d_file(tmp_path):
    path = tmp_path / "all.nii.gz"
    plain(np.stack(list(VOLUMES.values()), axis=-1)).to_filename(path)
    for subjects, message in [("abcde", "6 volumes, but 5 subjects"), ("abcdea", "repeat: a"), (None, "list of IDs")]:
        with pytest.raises(InputError, match=message):
            reduce(path, subjects=subjects and list(subjects))
    with pytest.raises(InputError, match="6 volumes, where one"):
        reduce(tmp_path / "{subject}.nii.gz")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="all.nii.gz is truncated"):
        reduce(path, subjects=list(VOLUMES))


def test_2d_slices(tmp_path):
    slices = {subject: volume[:, :, 8] for subject, volume in VOLUMES.items()}
    reduced = reduce(write(tmp_path, slices), spacing=2)
    basis = RadialBasis(BRAIN[:, :, 8], 2)
    np.testing.assert_array_equal(reduced.values[:, 0], basis.reduce(slices["001"]))
    assert reduced.space.mask.shape == (18, 21, 1) and not reduced.space.in_mni
    exported = reduced.space.to_image(reduced.space.volume(reduced.values[:, 0]))
    np.testing.assert_array_equal(exported.get_fdata(), basis.expand(reduced.values[:, 0]))


@pytest.mark.parametrize("given_mask", [False, True])
def test_nan_inside_the_mask_is_counted_and_does_not_spread(tmp_path, given_mask):
    holed, zeroed = VOLUMES["002"].copy(), VOLUMES["002"].copy()
    holed[8, 9:12, 8], zeroed[8, 9:12, 8] = [np.nan, np.nan, np.inf], 0
    plain(np.where(BRAIN, 1, np.nan)).as_reoriented(LAS).to_filename(tmp_path / "mask.nii")
    reduced = reduce(write(tmp_path, VOLUMES | {"002": holed}), mask=tmp_path / "mask.nii" if given_mask else None)
    assert_same(reduced, reduce(write(tmp_path, {"002": zeroed})))
    assert reduced.quality["missing_voxels"].tolist() == [0, 3, 0, 0, 0, 0]
    assert np.isfinite(reduced.space.mean_image).all()


def test_every_offender_is_listed_at_once(tmp_path):
    pattern = write(tmp_path, brains(10))
    write(tmp_path, {"001": VOLUMES["001"][1:]})
    write(tmp_path, {"002": VOLUMES["002"]}, affine=nib.affines.from_matvec(2 * np.eye(3), [-16, -20, -15]))
    whole = (tmp_path / "003.nii.gz").read_bytes()
    (tmp_path / "003.nii.gz").write_bytes(whole[:-200])
    (tmp_path / "004.nii.gz").write_bytes(b"")
    (tmp_path / "005.nii.gz").write_bytes(b"<html>Please log in</html>")
    (tmp_path / "006.nii.gz").write_bytes(whole[:-8] + bytes(8))
    with pytest.raises(InputError) as error:
        reduce(pattern)
    assert [subject for subject in brains(10) if f"{subject}.nii.gz" in str(error.value)] == list(VOLUMES)
    assert "resample = true" in str(error.value)


def test_blank_images_are_refused(tmp_path):
    blanks = {"002": np.zeros(SHAPE, np.float32), "005": np.full(SHAPE, np.nan, np.float32)}
    with pytest.raises(InputError, match="(?s)subject 002.*subject 005"):
        reduce(write(tmp_path, VOLUMES | blanks))


def test_resampling_only_on_request(tmp_path, clean):
    from nilearn.image import resample_img

    pattern = write(tmp_path, VOLUMES)
    fine = nib.affines.from_matvec(np.eye(3), [-21, -24, -19])
    for name, volume, interpolation in [("003.nii.gz", VOLUMES["003"], "linear"), ("mask.nii", BRAIN * 1.0, "nearest")]:
        resample_img(plain(volume), fine, (44, 50, 40), interpolation).to_filename(tmp_path / name)
    with pytest.raises(InputError, match="003.nii.gz has 44 x 50 x 40"):
        reduce(pattern)
    with pytest.raises(InputError, match="mask.nii has 44 x 50 x 40"):
        Images(pattern, mask=tmp_path / "mask.nii").reduce(["001", "002"], silent)
    reduced = reduce(pattern, mask=tmp_path / "mask.nii", resample=True)
    assert_same(reduced, clean)
    assert reduced.counts["images resampled"] == 1


@pytest.mark.parametrize(
    "shape", [(30_000, 30_000, 30_000), (400, 400, 400), (90, 90, 90, 30_000), (18, -21, 16), (18, 0, 16)]
)
@pytest.mark.parametrize("name", ["huge.nii", "huge.nii.gz"])
def test_absurd_headers_are_refused_before_allocation(tmp_path, shape, name):
    header = plain(VOLUMES["001"]).header
    header["dim"][: len(shape) + 1] = [len(shape), *shape]
    header["vox_offset"] = 352
    content = header.binaryblock + bytes(1000)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    tracemalloc.start()
    with pytest.raises(InputError, match=name):
        open_image(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@given(changes=st.dictionaries(st.integers(0, 351), st.integers(0, 255), min_size=1, max_size=30))
def test_a_damaged_header_is_read_or_refused(tmp_path_factory, changes):
    content = bytearray(plain(VOLUMES["001"]).to_bytes())
    for place, byte in changes.items():
        content[place] = byte
    path = tmp_path_factory.mktemp("damaged") / "001.nii"
    path.write_bytes(content)
    try:
        assert np.isfinite(reduce(path.with_name("{subject}.nii")).values).all()
    except InputError as error:
        assert "001.nii" in str(error) or "mask" in str(error) or "No voxel" in str(error)


def test_nibabels_own_files_read_as_nibabel_reads_them(public_data):
    paths = sorted((public_data / "format_tests" / "nibabel").iterdir())
    assert len(paths) >= 6
    for path in paths:
        file, expected = open_image(path), nib.as_closest_canonical(nib.load(path))
        last = expected.get_fdata().reshape(*expected.shape[:3], -1)[..., -1]
        drawn = set(np.unique(last)) == {0, 255}
        np.testing.assert_allclose(file.read(file.n_volumes - 1), last / 255 if drawn else last, rtol=1e-6)
        np.testing.assert_allclose(file.grid.affine, expected.affine, atol=1e-5)
