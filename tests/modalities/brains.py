"""Synthetic files of the cortex and the connectome, for the subjects of tests.studies."""

import nibabel as nib
import numpy as np
import pandas as pd

from smsma_viz.modalities.surfaces.desikan import REGIONS
from smsma_viz.modalities.surfaces.fsaverage import N_VERTICES
from smsma_viz.views.brain import Look
from tests.studies import IDS, N

N_NODES = 12


def thickness_table(hemisphere, seed=0):
    values = np.linspace(2, 3, len(REGIONS)) + np.random.default_rng(seed).normal(0, 0.05, (N, len(REGIONS)))
    frame = pd.DataFrame(values.round(3), IDS, [f"{hemisphere}_{name}_thickness" for name in REGIONS])
    frame[f"{hemisphere}_MeanThickness_thickness"] = frame.mean(axis=1).round(3)
    return frame.assign(eTIV=np.linspace(1.2e6, 1.7e6, N).round()).rename_axis(f"{hemisphere}.aparc.thickness")


def write_thickness_tables(folder):
    for seed, hemisphere in enumerate(("lh", "rh")):
        thickness_table(hemisphere, seed).to_csv(folder / f"{hemisphere}.thickness.tsv", sep="\t")


def save_mgh(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.MGHImage(np.float32(values)[:, None, None], np.eye(4)).to_filename(path)


def write_surfaces(folder, added=0, subjects=IDS):
    """`added` is subjects x vertices."""
    maps = np.random.default_rng(1).normal(2.5, 0.3, (len(subjects), 2 * N_VERTICES)) + added
    for subject, both in zip(subjects, maps, strict=True):
        for hemisphere, values in zip(("lh", "rh"), np.split(both, 2), strict=True):
            save_mgh(folder / subject / "surf" / f"{hemisphere}.thickness.fsaverage5.mgh", values)


def correlations(seed):
    return np.corrcoef(np.random.default_rng(seed).normal(size=(N_NODES, 60))).round(4)


def write_matrices(folder):
    (folder / "fc").mkdir()
    for seed, subject in enumerate(IDS):
        np.savetxt(folder / "fc" / f"{subject}.csv", correlations(seed), "%g", ",")
    x, y, z = np.random.default_rng(0).uniform([10, -80, -10], [50, 50, 50], (N_NODES, 3)).T
    columns = {"name": list("abcdefghijkl"), "network": ["visual", "default", "motor"] * 4}
    pd.DataFrame(columns | {"x": x * np.tile([-1, 1], 6), "y": y, "z": z}).to_csv(folder / "atlas.csv", index=False)


def coloured_captions(brain_map):
    """The views in which a map has colour, the most first."""
    chart = brain_map.chart(Look())
    pixels = chart.rasters[0].rgba.astype(int)
    counts = [(np.abs(view[..., 0] - view[..., 2]) > 40).sum() for view in np.array_split(pixels, 4, axis=1)]
    return [chart.labels[view].text for view in np.argsort(counts)[::-1] if counts[view]]
