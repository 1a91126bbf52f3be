import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.genotypes.genes import gene_table, read_gene_table
from smsma_viz.modalities.volumes.atlas import cerebra, mni_template, read_atlas, read_volume


@pytest.mark.parametrize(("build", "start"), [("GRCh37", 45_409_011), ("GRCh38", 44_905_791)])
def test_shipped_genes(build, start):
    genes = gene_table(build)
    assert list(genes) == ["gene", "chromosome", "start", "end"]
    assert genes[genes.gene == "APOE"][["chromosome", "start"]].to_numpy().tolist() == [[19, start]]
    assert 19_000 < len(genes) < 21_000
    assert genes.sort_values(["chromosome", "start"], kind="stable").index.is_monotonic_increasing


def test_no_genes_ship_for_build_36():
    with pytest.raises(InputError, match="your own gene table"):
        gene_table("NCBI36")


GENE_FILES = {
    "plain.csv": "gene,chromosome,start,end\nNA,X,5001,6000\nAPOE,19,1001,2000\n",
    "excel.csv": "\ufeffMy genes;;;\r\n Gene ;CHR;Start;Stop\r\nAPOE;chr19;1.001;2.000\r\n;;;\r\nNA;23;5001;6000\r\n",
    "biomart.txt": "Gene start (bp)\tGene end (bp)\tChromosome/scaffold name\tGene name\n"
    "1001\t2000\t19\tAPOE\n5001\t6000\tX\tNA\n1\t9\tKI270713.1\tPATCH\n1\t9\t1\t\n",
    "glist-hg18": "19 1001 2000 APOE\nX  5001 6000 NA\n",
    "genes.bed": "# genes\nchr19\t1000\t2000\tAPOE\t0\t+\nchrX\t5000\t6000\tNA\t0\t-\n",
    "ucsc.tsv": "#name\tchrom\ttxStart\ttxEnd\tname2\nNM_1\tchr19\t1000\t2000\tAPOE\nNM_2\tchrX\t5000\t6000\tNA\n",
}


@pytest.mark.parametrize("name", GENE_FILES)
def test_a_users_genes_in_any_usual_form(tmp_path, name):
    (tmp_path / name).write_bytes(GENE_FILES[name].encode())
    assert read_gene_table(tmp_path / name).to_numpy().tolist() == [["APOE", 19, 1001, 2000], ["NA", 23, 5001, 6000]]


def test_faulty_gene_lines_are_all_named(tmp_path):
    path = tmp_path / "genes.csv"
    with pytest.raises(InputError, match="Cannot find"):
        read_gene_table(path)
    path.write_text("gene,chr,start,end\nA,1,45.4,50\nB,1,1,2\nC,1,9,3\nD,1\n")
    with pytest.raises(InputError, match="genes.csv .* line 2, 4, 5"):
        read_gene_table(path)


def test_cerebra_names_landmarks_on_the_right_side():
    atlas = cerebra()
    labels = atlas.labels_at([[-30, -20, -15], [30, -20, -15], [-25, 2, 0], [11, -18, 8], [0, 0, 500], [np.nan, 0, 0]])
    assert [(atlas.side(label), atlas.name(label)) for label in labels] == [
        ("left", "Hippocampus"),
        ("right", "Hippocampus"),
        ("left", "Putamen"),
        ("right", "Thalamus"),
        ("", ""),
        ("", ""),
    ]
    x = atlas.affine[0, 3] + np.arange(len(atlas.labels))
    assert {atlas.side(label) for label in np.unique(atlas.labels[x < -8])} == {"", "left"}
    assert {atlas.side(label) for label in np.unique(atlas.labels[x > 8])} == {"", "right"}
    assert set(atlas.regions) == set(range(1, 103))
    assert atlas.labels_at([-30, -20, -15]) == labels[0]


@pytest.fixture
def radiological_labels(tmp_path):
    labels = np.zeros((6, 3, 3), np.int16)
    labels[0], labels[3], labels[5] = 2002, 7, 1001
    affine = np.diag([-2.0, 2, 2, 1])
    affine[0, 3] = 5
    nib.Nifti1Image(labels, affine).to_filename(tmp_path / "atlas.nii.gz")
    return tmp_path / "atlas.nii.gz"


@pytest.mark.parametrize(
    "names",
    [
        "label,name,side\n1001,Insula,L\n2002,Insula,Right\n",
        "name\tindex\nInsula_L\t1001\nInsula_R\t2002\n",
        "index,label\n1001,Left Insula\n2002,Right Insula\n",
        "# A colour table\n1001  Left-Insula   1 2 3 0\n2002  Right-Insula  1 2 3 0\n",
    ],
)
def test_a_users_atlas(radiological_labels, tmp_path, names):
    (tmp_path / "names.txt").write_text(names)
    atlas = read_atlas(radiological_labels, tmp_path / "names.txt")
    found = [(atlas.side(label), atlas.name(label)) for label in atlas.labels_at([[-5, 0, 0], [5, 0, 0], [-1, 0, 0]])]
    assert found == [("left", "Insula"), ("right", "Insula"), ("", "Region 7")]


def test_faulty_atlases_are_refused(radiological_labels, tmp_path):
    (tmp_path / "names.csv").write_text("label,name\n1,A\n1,B\nx,C\n")
    with pytest.raises(InputError, match="line 3, 4"):
        read_atlas(radiological_labels, tmp_path / "names.csv")
    nib.Nifti1Image(np.full((3, 3, 3), 0.5, np.float32), np.eye(4)).to_filename(tmp_path / "smooth.nii")
    with pytest.raises(InputError, match="nearest neighbour"):
        read_atlas(tmp_path / "smooth.nii")


def test_a_background_comes_in_ras_order(radiological_labels):
    volume, affine = read_volume(radiological_labels)
    expected = nib.as_closest_canonical(nib.load(radiological_labels))
    np.testing.assert_array_equal(volume, expected.get_fdata())
    np.testing.assert_array_equal(affine, expected.affine)


def test_the_template_is_nilearns_without_importing_it():
    from nilearn.datasets import load_mni152_template

    (volume, affine), expected = mni_template(), load_mni152_template()
    np.testing.assert_array_equal(affine, expected.affine)
    np.testing.assert_allclose(volume[::3] / 255, expected.get_fdata()[::3], atol=0.005)
    check = "import sys, smsma_viz.modalities.volumes.atlas as a; a.mni_template(); sys.exit('nilearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
