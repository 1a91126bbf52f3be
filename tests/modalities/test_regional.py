"""Tables of regions, as FreeSurfer and ENIGMA write them, and with an atlas of one's own."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.modalities.regional import names
from smsma_viz.modalities.surfaces import fsaverage
from smsma_viz.views.brain import Anatomy, BrainMap, Look
from smsma_viz.views.plates import WIDE
from tests.modalities.brains import coloured_captions, thickness_table, write_thickness_tables
from tests.studies import IDS, N, clinical_frame, write_images


def reduced(source):
    return source.reduce(source.labels(), silent)


def map_of(space, name):
    return BrainMap.of_t(Anatomy.of(space, {}), 1.0 * (np.array(space.names) == name), "")


@pytest.mark.parametrize(
    ("column", "region"),
    [
        ("rh_precuneus_area", ("Precuneus", "right", "area")),
        ("L_cuneus_thickavg", ("Cuneus", "left", "thickness")),
        ("R_insula_surfavg", ("Insula", "right", "area")),
        ("ctx-lh-insula", ("Insula", "left", "cortical")),
        ("Left.Thalamus.Proper", ("Thalamus", "left", "subcortical")),
        ("Rhippo", ("Hippocampus", "right", "subcortical")),
        ("X3rd.Ventricle", ("Third ventricle", "", "subcortical")),
        ("wm-lh-insula", None),
        ("lh_MeanThickness_thickness", None),
    ],
)
def test_names(column, region):
    assert names.recognise([column]).get(column) == region


def test_one_table_and_two_give_the_same_regions_without_totals(tmp_path):
    left, right = thickness_table("lh"), thickness_table("rh", 1)
    left.iloc[0, 0] = 0
    left.to_csv(tmp_path / "lh.tsv", sep="\t")
    bare = right.rename(columns=lambda name: name.removeprefix("rh_").removesuffix("_thickness"))
    bare[::-1].to_csv(tmp_path / "rh.csv")
    two = reduced(sv.Regional([tmp_path / "lh.tsv", tmp_path / "rh.csv"]))
    one = reduced(sv.Table(left.join(right.drop(columns="eTIV"))))
    assert two.space.names == one.space.names and len(one.space.regions) == one.space.n_features == 68
    np.testing.assert_array_equal(two.values, one.values)
    assert np.argwhere(np.isnan(one.values)).tolist() == [[0, 0]]


def test_a_region_is_drawn_and_named_where_it_lies():
    space = reduced(sv.Table(thickness_table("lh").join(thickness_table("rh").drop(columns="eTIV")))).space
    drawn = map_of(space, "lh_precuneus_thickness")
    assert coloured_captions(drawn)[0] == "Left, medial"
    assert drawn.table(0.25)[["region", "side"]].to_numpy().tolist() == [["Precuneus", "left"]]
    image = space.brain_map(drawn.values, False)
    x, y, z = image.mesh.parts["left"].coordinates[image.data.parts["left"] > 0].mean(axis=0)
    assert -15 < x < 0 and -70 < y < -45 and 25 < z < 50 and not image.data.parts["right"].any()


def test_every_structure_with_a_label_is_in_a_slice_and_on_its_side():
    columns = [f"{side}-{keys[0]}" for side in ("Left", "Right") for keys in names.STRUCTURES.values()]
    columns += [keys[0] for keys in names.MIDLINE_STRUCTURES.values()]
    space = reduced(sv.Table(pd.DataFrame(1.0, IDS, columns))).space
    everything = BrainMap.of_t(Anatomy.of(space, {}), np.ones(len(columns)), "")
    unseen = {name.split()[0] for name in everything.anatomy.unseen(everything, 0)}
    assert unseen == {"Choroid", "Corpus", "CSF", "White-matter"}
    drawn = map_of(space, "Left-hippocampus")
    for radiological in (False, True):
        [zones] = drawn.chart(Look(radiological=radiological)).hover.zones
        across = np.nonzero(zones.numbers == columns.index("Left-hippocampus"))[1] % (zones.width / 4)
        assert (np.median(across) > zones.width / 8) == radiological


def test_head_size_is_proposed_for_volumes_and_comes_with_new_people(tmp_path):
    clinical_frame().to_csv(tmp_path / "clinical.csv")
    write_thickness_tables(tmp_path)
    assert "head size" not in sv.propose(tmp_path).roles.covariates
    random, size = np.random.default_rng(0), np.linspace(1.2e6, 1.7e6, N)
    columns = [side + name for side in "LR" for name in ("thal", "caud", "put", "hippo")]
    volumes = pd.DataFrame(size[:, None] / 300 + random.normal(0, 50, (N, 8)), IDS, columns).assign(ICV=size)
    volumes.rename_axis("SubjID").to_csv(tmp_path / "LandRvolumes.csv")
    study = sv.propose(tmp_path)
    assert list(study.y) == ["thickness", "subcortical_volume"]
    np.testing.assert_allclose(study.cohort().covariates["head size"], size, rtol=1e-6)
    result = sv.fit(study, n_components=1)
    assert abs(np.corrcoef(result.scores["y_1"], size)[0, 1]) < 1e-6

    volumes.rename(columns={"Lhippo": "Left-Hippocampus"}).to_csv(tmp_path / "new.csv")
    old, new = (sv.Regional(tmp_path / name) for name in ("LandRvolumes.csv", "new.csv"))
    scores = [
        result.predict(sv.Study(y={"subcortical_volume": each}, clinical=clinical_frame())) for each in (old, new)
    ]
    pd.testing.assert_frame_equal(*scores)


def test_an_atlas_of_one_s_own_is_saved_with_the_result(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), IDS, ["Front_L", "lh_back", "age"])
    frame.to_csv(tmp_path / "table.csv")
    for hemisphere, half in zip(("lh", "rh"), fsaverage.HEMISPHERES, strict=True):
        labels = (fsaverage.middle()[half, 1] < 0).astype(int)
        colours = np.array([[9, 0, 0, 0], [0, 9, 0, 0]])
        nib.freesurfer.write_annot(tmp_path / f"{hemisphere}.halves.annot", labels, colours, ["front", "back"])
    volume = np.zeros((20, 20, 20), np.int16)
    volume[2:8, 12:18, 5:15], volume[2:8, 2:8, 5:15] = 7, 9
    nib.save(nib.Nifti1Image(volume, nib.affines.from_matvec(6 * np.eye(3), [-60] * 3)), tmp_path / "atlas.nii")
    (tmp_path / "names.txt").write_text("7 Front_L\n9 Back_L\n")
    blocks = {
        "cortex": sv.Regional(tmp_path / "table.csv", atlas=tmp_path / "{hemi}.halves.annot"),
        "volume": sv.Regional(tmp_path / "table.csv", atlas=tmp_path / "atlas.nii", atlas_names=tmp_path / "names.txt"),
    }
    sv.save(sv.fit(sv.Study(y=blocks), n_components=1), tmp_path / "run.smsma")
    for path in [*tmp_path.glob("*.annot"), tmp_path / "atlas.nii"]:
        path.unlink()
    for space in sv.load(tmp_path / "run.smsma").spaces.values():
        drawn = map_of(space, "Front_L")
        assert space.n_features == 2 and not drawn.anatomy.unseen(drawn, 0)
        assert any((plate.zones == 0).any() for plate in drawn.anatomy.plates(WIDE)[0])
    image = space.brain_map(drawn.values, False)
    x, y, _ = nib.affines.apply_affine(image.affine, np.argwhere(image.get_fdata())).mean(axis=0)
    assert (x, y) == (-33, 27)


def test_a_subjects_folder_s_own_volumes_are_not_proposed(tmp_path):
    clinical_frame().to_csv(tmp_path / "clinical.csv")
    write_images(tmp_path, "{}/mri/brain.mgz", IDS[:4])
    for subject in IDS[:4]:
        (tmp_path / subject / "stats").mkdir()
        text = (
            "# Measure ICV, ICV, Intracranial Volume, 1.5e6, mm^3\n# ColHeaders StructName Volume_mm3\nLeft-Caudate 9"
        )
        (tmp_path / subject / "stats" / "aseg.stats").write_text(text)
    assert list(sv.propose(tmp_path).y) == ["subcortical_volume"]


def test_a_subjects_folder_gives_what_its_stats_files_say(public_data, tmp_path):
    folder = public_data / "freesurfer_stats"
    area = sv.Regional(folder, measure="area")
    assert area.labels() == ["subject1", "subject2"] and len(area.features()) == 68
    assert area.cells(["subject1"])["lh_cuneus_area"].item() == 1740
    deep = sv.Regional(folder, measure="subcortical")
    assert deep.cells(deep.labels())["Left-Hippocampus"].tolist() == [4333.5]
    assert deep.covariates()["head size"].item() == pytest.approx(1420434.16)
    (cut := tmp_path / "s1" / "stats" / "aseg.stats").parent.mkdir(parents=True)
    cut.write_bytes((folder / "subject1" / "stats" / "aseg.stats").read_bytes()[:-40])
    with pytest.raises(sv.InputError, match=r"cut short.*aseg\.stats"):
        sv.Regional(tmp_path, measure="subcortical").labels()
