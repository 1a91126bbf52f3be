"""Connectivity matrices: their files, their regions, and BTBR's missing corpus callosum."""

import numpy as np
import pandas as pd
import pytest

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.modalities.connectomes.nodes import Nodes
from smsma_viz.views.brain import Anatomy, BrainMap, Look
from tests.modalities.brains import N_NODES, correlations, write_matrices

MATRIX, NAMES = correlations(0), [f"area {letter}" for letter in "abcdefghijkl"]
FORMS = {
    "spaces": lambda path: np.savetxt(path, MATRIX, "%g", "  ", " \n", "made by a tool"),
    "triangle": lambda path: np.savetxt(path, np.triu(MATRIX, 1), "%g", ","),
    "names": lambda path: pd.DataFrame(MATRIX, NAMES, NAMES).to_csv(path, sep="\t"),
    "shuffled": lambda path: pd.DataFrame(MATRIX, NAMES, NAMES).iloc[::-1, ::-1].to_csv(path),
    "header": lambda path: pd.DataFrame(MATRIX, columns=NAMES).to_csv(path, index=False),
    "numbered": lambda path: pd.DataFrame(MATRIX).to_csv(path),
    "commas": lambda path: pd.DataFrame(MATRIX).to_csv(path, sep=";", decimal=",", header=False, index=False),
    "no diagonal": lambda path: pd.DataFrame(MATRIX).mask(np.eye(12) > 0).to_csv(path, header=False, index=False),
}


def reduced(source):
    return source.reduce(source.labels(), silent)


@pytest.mark.parametrize("form", FORMS)
def test_a_matrix_is_read_however_it_is_written(tmp_path, form):
    FORMS["names"](tmp_path / "a.txt")
    FORMS[form](tmp_path / "b.txt")
    block = reduced(sv.Connectomes(tmp_path / "{subject}.txt"))
    expected = np.arctanh(MATRIX[np.triu_indices(N_NODES, 1)])
    np.testing.assert_allclose(block.values.T, [expected, expected], atol=1e-6)


def test_every_faulty_matrix_is_named(tmp_path):
    for name, matrix in {"a": MATRIX, "b": MATRIX, "c": MATRIX[:8, :8], "d": MATRIX[:7]}.items():
        np.save(tmp_path / name, matrix)
    with pytest.raises(sv.InputError, match=r"(?s)c\.npy has 8 regions.*d\.npy holds 7 x 12"):
        reduced(sv.Connectomes(tmp_path / "{subject}.npy"))


@pytest.mark.parametrize("first", ["#N/A,0.5,0.2,0.1\n", ""])
def test_a_lost_row_never_shifts_the_matrix(tmp_path, first):
    (tmp_path / "a.csv").write_text(first + "0.5,1,0.3,0.4\n0.2,0.3,1,0.6\n0.1,0.4,0.6,1\n")
    with pytest.raises(sv.InputError, match="#N/A" if first else "3 x 4"):
        reduced(sv.Connectomes(tmp_path / "{subject}.csv"))


def test_an_edge_is_drawn_between_its_regions_and_named_under_the_pointer(tmp_path):
    write_matrices(tmp_path)
    space = reduced(sv.Connectomes(tmp_path / "fc/{subject}.csv", regions=tmp_path / "atlas.csv")).space
    drawn = BrainMap.of_t(Anatomy.of(space, {}), 1.0 * (np.array(space.names) == "c (left) – d (right)"), "")
    assert drawn.table(0.25)["networks"].tolist() == ["motor (left) – visual (right)"]
    chart = drawn.chart(Look())
    assert chart.lines[0].x[0] < chart.lines[0].x[1] and set(chart.points.tips) == {"c (left)", "d (right)"}
    rows, columns = chart.hover.zones[:2]
    up, across = ((np.argwhere(chart.rasters[0].rgba[:, : rows.width, 0] > 200).T + 0.5) * N_NODES / rows.width).astype(
        int
    )
    pointed = {chart.hover.tips[tip] for tip in [*rows.numbers[up, 0], *columns.numbers[0, across]]}
    assert pointed == {"c (left)", "d (right)"}


def test_regions_listed_once_are_paired_by_their_strengths():
    nodes = Nodes.named(["a", "b", "c"])
    assert nodes.on_both_sides(np.array([1, 5, 9, 1, 5, 9])).labels[:2] == ["a (left)", "b (left)"]
    assert nodes.on_both_sides(np.array([1, 1, 5, 5, 9, 9])).labels[:2] == ["a (left)", "a (right)"]


def test_btbr_mice_lack_links_between_the_hemispheres(public_data):
    proposed = sv.propose(public_data / "mouse_connectomes")
    study = sv.Study(y=proposed.y, clinical=proposed.clinical, diagnosis="genotype", case="BTBR")
    result = sv.fit(study, n_components=1, keep_y=1000, mu_yz=1.0)
    weights = result.brain_map("connectivity").to_numpy()
    across, within = weights[:166, 166:].sum(), (weights[:166, :166].sum() + weights[166:, 166:].sum()) / 2
    assert across < -5 * abs(within)
