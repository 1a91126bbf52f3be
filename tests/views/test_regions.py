"""Names for invented blobs at well-known places, and what is shown when nothing holds."""

import json
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smsma_viz as sv
from smsma_viz.modalities.volumes.atlas import Atlas
from smsma_viz.targets.logistic import Logistic
from smsma_viz.ui.workbench.state import State
from smsma_viz.views.gazetteer import Gazetteer, standard_gazetteer
from smsma_viz.views.regions import region_grid, region_table
from tests.analysis.studies import write_study

AFFINE = nib.affines.from_matvec(3 * np.eye(3), [-90, -126, -72])
POINTS = nib.affines.apply_affine(AFFINE, np.moveaxis(np.indices((61, 73, 61)), 0, -1))
HIPPOCAMPUS, PRECUNEUS, CENTRUM_SEMIOVALE, EYE = (-27, -21, -15), (0, -60, 39), (27, -12, 33), (33, 63, -45)


def blob(centre, width):
    return np.exp(-((POINTS - centre) ** 2).sum(axis=-1) / (2 * width**2))


def table(volume, by="cluster", gazetteer=None):
    space = SimpleNamespace(affine=AFFINE, in_mni=True, grid=SimpleNamespace(voxel_size=np.full(3, 3.0)))
    anatomy = SimpleNamespace(space=space, gazetteer=gazetteer or standard_gazetteer())
    return region_table(
        SimpleNamespace(anatomy=anatomy, volume=volume, scale=volume.max(), is_empty=False, tested=None), 0.25, by
    )


def test_a_small_cluster_has_its_regions_name_and_a_large_one_its_lobes():
    small = table(blob(HIPPOCAMPUS, 3)).iloc[0]
    assert (small.region, small.side) == ("Hippocampus", "left")
    large = table(blob(HIPPOCAMPUS, 13) + 0.9 * blob((-57, -36, -6), 13)).iloc[0]
    assert large.size_ml > 80 and large.region == "Temporal lobe" and "Middle temporal" in large.covers
    assert [peak.split(" (")[0][-11:] for peak in large.peaks.split("; ")] == ["Hippocampus", "le temporal"]


@pytest.mark.parametrize("by", ["cluster", "region"])
def test_a_peak_on_the_midline_has_no_side(by):
    found = table(blob(PRECUNEUS, 6), by)
    assert list(found["side"][found["x"] == 0].unique()) == ["midline"] and found["region"][0] == "Precuneus"


def test_a_cluster_across_both_hemispheres_is_bilateral():
    assert list(table(blob((-18, -60, 39), 14) + blob((18, -60, 39), 14))["side"]) == ["bilateral"]


def test_white_matter_is_named_and_what_is_outside_the_brain_comes_last():
    found = table(blob(EYE, 6) + 0.6 * blob(CENTRUM_SEMIOVALE, 4))
    assert found["region"][0].startswith("White matter near ") and found["region"][1].startswith("Unlabelled, closest")
    assert found["share"][1] > found["share"][0]


def test_specks_are_dropped_unless_they_hold_the_peak():
    assert len(table(blob(HIPPOCAMPUS, 6) + 0.5 * blob(PRECUNEUS, 1))) == 1
    assert len(table(blob(HIPPOCAMPUS, 6) + 1.5 * blob(PRECUNEUS, 1))) == 2


def test_a_users_regions_are_not_enlarged():
    labels = (blob(HIPPOCAMPUS, 4) > 0.5).astype(int)
    found = table(blob(HIPPOCAMPUS, 8), "region", Gazetteer(Atlas(labels, AFFINE, {1: ("CA1", "")}), True))
    assert found.set_index("region")["size_ml"]["CA1"] == pytest.approx(labels.sum() * 0.027)


def test_outside_mni_space_only_a_region_gives_a_side():
    atlas = Atlas((blob(HIPPOCAMPUS, 4) > 0.5).astype(int), AFFINE, {1: ("CA1", "left")})
    found = table(blob(HIPPOCAMPUS, 5) + blob(CENTRUM_SEMIOVALE, 6), gazetteer=Gazetteer(atlas, False))
    assert found[["region", "side"]].to_numpy().tolist() == [["CA1", "left"], ["Unlabelled, closest to CA1", ""]]


@given(st.tuples(*[st.floats(-300, 300)] * 3))
def test_every_point_has_a_name_on_its_own_side(point):
    name, side = standard_gazetteer().name_at(np.array(point)).split(" (")
    assert name not in ("", "Unlabelled") and (side == "left)") == (point[0] <= -1)


def test_each_block_opens_at_its_own_peak_until_they_are_linked(sample):
    state = State(sample)
    maps = state.scene.maps
    assert state.crosshair("mri", maps) == maps["mri"].peak != maps["pet"].peak == state.crosshair("pet", maps)
    state.move_crosshair("pet", EYE)
    assert state.crosshair("mri", maps) == maps["mri"].peak
    state.linked = True
    assert state.crosshair("mri", maps) == EYE


def test_with_zero_slopes_everything_says_that_nothing_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(Logistic, "slopes", property(lambda readout: 0 * readout.coefficients))
    result, nothing = sv.fit(sv.Study.from_toml(write_study(tmp_path)), n_components=1), "holds out of sample"
    sv.stability(result, 2)
    for layer in ("weights", "loadings", "stability"):
        for figure in sv.plot.pictures(result, "diagnosis", layer).values():
            for axes in figure.axes:
                assert any(nothing in text.get_text() for text in axes.texts) and all(
                    each.get_offsets()[:, 1].max() <= 0 for each in axes.collections
                )
        found = sv.regions(result, "mri", "diagnosis", layer=layer)
        assert found.empty and nothing in region_grid(found).header[0]
    assert nothing in sv.loci(result, "snps", "diagnosis").attrs["notes"][0]
    folder = sv.export(result, tmp_path / "out")
    assert nothing in (folder / "report.html").read_text("utf-8")
    assert nothing in json.loads((folder / "summary.json").read_text())["notes"][-1]
    for layer in ("", "_loadings"):
        assert pd.read_csv(folder / "regions" / f"mri_diagnosis{layer}.csv").empty
        assert not nib.load(folder / "maps" / f"mri_diagnosis{layer}.nii.gz").get_fdata().any()
        assert nib.load(folder / "maps" / f"mri_component1{layer}.nii.gz").get_fdata().any()
