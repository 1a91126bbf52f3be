"""Vertex data: its files and meshes, its basis, and a planted patch."""

import zlib

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.modalities.surfaces import basis, fsaverage
from smsma_viz.modalities.surfaces.fsaverage import N_VERTICES
from smsma_viz.modalities.surfaces.icosahedra import refine
from smsma_viz.modalities.surfaces.vertex_file import FIRST_FACES, on_fsaverage5
from smsma_viz.views.scene import Scene
from tests.modalities.brains import coloured_captions, save_mgh, write_surfaces
from tests.studies import IDS, N

SMOOTH = 2.5 + np.sin(fsaverage.points("sphere") / 40).prod(axis=1)
FREESURFER_FACES = {3: 0xB74FA92, 4: 0x778DA473, 6: 0x8D054D2C, 7: 0xF920A900}
"""CRC-32 of the faces of FreeSurfer's ic3.tri to ic7.tri, as little-endian int32."""


def features(source):
    return source.reduce(source.labels(), silent).values


@pytest.mark.parametrize("level", FREESURFER_FACES)
def test_the_meshes_are_numbered_as_freesurfer_s(level):
    mesh = fsaverage.refinement(level) if level > 5 else refine(np.array(FIRST_FACES), level, children_together=True)
    assert zlib.crc32(mesh.faces.astype("<i4").tobytes()) == FREESURFER_FACES[level]


def test_every_format_and_resolution_gives_the_same_features(tmp_path):
    for hemisphere, letter, values in zip(("lh", "rh"), "LR", np.split(np.float32(SMOOTH), 2), strict=True):
        save_mgh(tmp_path / f"a_{hemisphere}.mgz", values)
        nib.freesurfer.write_morph_data(tmp_path / f"a_{hemisphere}.thickness", values)
        nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(values)]).to_filename(tmp_path / f"a_hemi-{letter}.shape.gii")
        save_mgh(tmp_path / f"a_{hemisphere}.fine.mgh", fsaverage.refinement(7).spread(values))
        save_mgh(tmp_path / f"a_{hemisphere}.coarse.mgh", values[:2562])
        save_mgh(tmp_path / f"a_{hemisphere}.gaps.mgh", np.where(np.arange(N_VERTICES) % 50, values, np.nan))
        save_mgh(tmp_path / f"{hemisphere}.all.mgh", np.column_stack([2 * values, values]))
    first, *others = (
        features(sv.Surfaces(tmp_path / f"{{subject}}_{name}.{ending}", spacing=20))
        for name, endings in (("{hemi}", "mgz thickness fine.mgh coarse.mgh gaps.mgh"), ("hemi-{hemi}", "shape.gii"))
        for ending in endings.split()
    )
    stacked = features(sv.Surfaces(tmp_path / "{hemi}.all.mgh", spacing=20, subjects=["b", "a"]))[:, 1:]
    for each in (*others, stacked):
        np.testing.assert_allclose(each, first, rtol=0.005)


def test_fsaverage3_is_read_in_freesurfer_s_own_order():
    """Its first vertices are the icosahedron's corners, in another order than fsaverage5's."""
    sphere = fsaverage.points("sphere")[:N_VERTICES]
    corners = sphere[[0, 2, 3, 4, 5, 1, 7, 8, 9, 10, 6, 11]]
    placed = refine(np.array(FIRST_FACES), 3, children_together=True).interpolation @ corners
    assert np.corrcoef(on_fsaverage5(placed[:, 0]), sphere[:, 0])[0, 1] > 0.99


def test_knots_are_even_and_distances_follow_the_cortex():
    knots, cortex = basis.spread_knots(20.0), basis.cortex()
    far = basis.distances(knots, 40)
    assert far.min(axis=0)[cortex].max() < 20 <= np.sort(far[:, knots], axis=1)[:, 1].min()
    touched = basis.basis_matrix(knots, 20).toarray() > 0
    assert not touched[~cortex].any() and not touched[N_VERTICES:, knots < N_VERTICES].any()
    straight = np.linalg.norm(fsaverage.middle()[knots, None] - fsaverage.middle(), axis=2)
    assert (far >= straight - 1e-3).all() and (far[straight < 8] > 20).any()  # across a sulcus


def test_a_patch_on_the_left_is_found_named_and_drawn_there(tmp_path):
    centre = np.linalg.norm(fsaverage.middle() - [-55, -40, 38], axis=1).argmin()
    patch, score = basis.distances(centre, 15) < 15, np.random.default_rng(5).normal(size=N)
    write_surfaces(tmp_path, -0.3 * np.outer(score, patch))
    (tmp_path / IDS[0] / "surf" / "rh.thickness.fsaverage5.mgh").unlink()
    source = sv.Surfaces(tmp_path / "{subject}/surf/{hemi}.thickness.fsaverage5.mgh")
    study = sv.Study(y={"thickness": source}, outcome=pd.Series(score, IDS))
    assert "right hemisphere" in study.cohort().dropped[IDS[0]]
    result = sv.fit(study, n_components=1, keep_y=20, mu_yz=1.0)
    best = sv.regions(result, "thickness").iloc[0]
    assert (best["region"], best["side"], best["sign"]) == ("Supramarginal", "left", "−") and best["p_corrected"] < 0.01
    assert 0.5 < 100 * best["size_cm2"] / fsaverage.vertex_areas()[patch].sum() < 2
    sv.scan(result)
    drawn = Scene(result, 1, "weights", ()).maps["thickness"]
    assert coloured_captions(drawn) == ["Left, lateral"] and drawn.tested.edge(drawn.anatomy.plates(140)[0][0]).any()
    left = result.brain_map("thickness").data.parts["left"]
    result.space("thickness").save_map(drawn.values, False, tmp_path / "map")
    np.testing.assert_array_equal(nib.load(tmp_path / "map_hemi-L.func.gii").agg_data(), left)
    assert patch[left.argmin()]


def test_every_faulty_file_is_named(tmp_path):
    write_surfaces(tmp_path, subjects=IDS[:3])
    save_mgh(tmp_path / "001/surf/lh.thickness.fsaverage5.mgh", np.ones(130_001))
    (tmp_path / "002/surf/rh.thickness.fsaverage5.mgh").write_bytes(b"cut short")
    with pytest.raises(sv.InputError, match=r"(?s)001.*130,001 values.*mris_preproc.*002.surf.rh"):
        features(sv.Surfaces(tmp_path / "{subject}/surf/{hemi}.thickness.fsaverage5.mgh"))
