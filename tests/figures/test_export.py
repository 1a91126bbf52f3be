import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path
from subprocess import PIPE
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pytest
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text

import smsma_viz as sv
from smsma_viz.figures.files import file_stems
from smsma_viz.figures.folder import SCRATCH, reserved
from smsma_viz.figures.render import CJK_FONTS
from smsma_viz.figures.report import report_html
from tests.analysis.studies import study_of, tables, write_study

SCRIPT = "<script>$\\x$</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href", "srcset", "action")]

    def handle_data(self, text):
        self.text += text


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def hostile():
    x, y, clinical = tables(n=30)
    ids = {subject: f"={subject}()" for subject in clinical.index}
    x = {"../../escape": x["a"].iloc[:, :4].set_axis(["=1+1", "@SUM(A1)", "-2+3", SCRIPT], axis=1).rename(ids)}
    y = {SCRIPT: y["d"].rename(ids)}
    clinical = clinical.replace("ill", SCRIPT).rename(ids).rename(columns={"age": f"age{SCRIPT}"})
    return sv.fit(study_of(x, y, clinical, case=SCRIPT, covariates=[f"age{SCRIPT}"], title=SCRIPT), n_components=1)


@pytest.fixture(scope="module")
def exported(hostile, tmp_path_factory):
    return sv.export(hostile, tmp_path_factory.mktemp("root") / "deep" / "out")


def test_names_stay_text_in_the_report_and_figures(exported):
    page = Page((exported / "report.html").read_text("utf-8"))
    assert "script" not in page.tags and SCRIPT in page.text
    assert not [node for node in ElementTree.parse(exported / "figures" / "weights.svg").iter() if "script" in node.tag]


def test_no_cell_is_a_formula(exported):
    cells = {cell for path in exported.rglob("*.csv") for row in csv.reader(path.open()) for cell in row}
    assert {"'=1+1", "'@SUM(A1)", "'-2+3", "'=P000()"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_names_stay_inside_the_folder(exported):
    assert all(name.startswith("deep/out/") for name in contents(exported.parents[1]))
    assert (exported / "weights" / "escape.csv").is_file()
    assert list(file_stems(["a/b", "A b", "..", "NUL"]).values()) == ["a_b", "A_b_", "block", "NUL_"]


def test_the_report_loads_nothing_and_names_nobody_unless_asked(hostile, exported):
    page = Page((exported / "report.html").read_text("utf-8"))
    assert page.addresses and all(address.startswith("data:image/png") for address in page.addresses)
    assert not any(word in page.text for word in ("url(", "@import", *hostile.scores.index))
    asked = Page(report_html(hostile, subjects=True))
    assert all(subject in asked.text for subject in hostile.scores.index)


def test_nothing_is_replaced_unasked(hostile, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(sv.InputError, match=r"would replace .*scores\.csv"):
        sv.export(hostile, tmp_path)
    (tmp_path / "study.toml").write_text("mine")
    for overwrite in (False, True):
        with pytest.raises(sv.InputError, match="never replaced"):
            sv.export(hostile, tmp_path, overwrite=overwrite)
    assert contents(tmp_path) == {"scores.csv": b"mine", "study.toml": b"mine"}


def test_exporting_again_without_scores_removes_them_and_nothing_else(hostile, tmp_path):
    sv.export(hostile, tmp_path)
    (tmp_path / "weights" / "notes.txt").write_text("mine")
    (tmp_path / f"{SCRATCH}killed").mkdir()
    (tmp_path / f"{SCRATCH}killed" / "scores.csv").write_text("'=P000(),1.5")
    listed = json.loads((tmp_path / "summary.json").read_text())["files"]
    (tmp_path / "summary.json").write_text(json.dumps({"files": [*listed, "../outside.txt"]}))
    (outside := tmp_path.parent / "outside.txt").write_text("mine")
    found = contents(sv.export(hostile, tmp_path, scores=False, overwrite=True))
    assert "scores.csv" not in found and found["weights/notes.txt"] == outside.read_bytes()
    assert not any(b"=P000()" in content for content in found.values())
    assert sv.load(tmp_path / "run.smsma").people is None


def test_a_report_with_subjects_contradicts_no_scores(hostile, tmp_path):
    with pytest.raises(sv.InputError, match="cannot list the subjects"):
        sv.export(hostile, tmp_path, scores=False, subjects_in_report=True)


def test_ctrl_c_leaves_no_part_of_an_export(hostile, tmp_path):
    def interrupt(step, done, total):
        if step == "Writing the results" and done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sv.export(hostile, tmp_path, progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_the_samples_loci_are_labelled(sample):
    result = sv.fit(sample)
    for figure in (sv.plot.manhattan(result), sv.plot.regional(result, "APOE")):
        assert any("APOE" in text.get_text() for text in figure.axes[0].texts)
    with pytest.raises(sv.InputError, match="no block for a weights plot"):
        sv.plot.weights(result)


def test_regions_and_loci_are_tables(tmp_path):
    result = sv.fit(sv.Study.from_toml(write_study(tmp_path)))
    assert 0 < sv.regions(result, "mri", threshold=0.9)["share"].sum() < sv.regions(result, "mri")["share"].sum() <= 1
    assert "frequency" not in sv.loci(result, "snps")
    frequency = sv.stability(result, 5).frequency["snps"]
    found = sv.loci(result, "snps", 2)
    by_position = frequency.set_index("position")["component_2"]
    assert len(found) == 5 and list(found["frequency"]) == list(by_position[found["start"]])


def test_a_predicted_image_is_in_the_scans_units(tmp_path):
    study = sv.Study.from_toml(write_study(tmp_path))
    result = sv.fit(study, deflation="regression")
    image, scan = result.predict_image(study, "mri", "SUBJ003"), nib.load(tmp_path / "mri" / "SUBJ003.nii")
    inside = image.get_fdata() != 0
    assert image.shape == scan.shape and np.allclose(image.affine, scan.affine)
    assert image.get_fdata()[inside].mean() == pytest.approx(scan.get_fdata()[inside].mean(), rel=0.15)


def test_the_estimator_is_not_taken_for_a_result(tmp_path):
    model = sv.SMSMA()
    calls = [sv.evaluate, sv.reveal, sv.permutation_test, sv.stability, sv.evidence]
    calls += [getattr(sv.plot, name) for name in sv.plot.__all__ if name not in ("regional", "locus")]
    calls += [lambda m, f=f: f(m, tmp_path / "new") for f in (sv.save, sv.export, sv.validate, sv.loci, sv.regions)]
    for call in calls:
        with pytest.raises(sv.InputError, match=r"not SMSMA\. For matrices, use sv\.fit"):
            call(model)


def test_old_scores_go_even_if_no_summary_lists_them(hostile, tmp_path):
    (tmp_path / "scores.csv").write_text("'=P000(),1.5")
    assert "scores.csv" not in contents(sv.export(hostile, tmp_path, scores=False, overwrite=True))


def test_a_folder_takes_one_job_and_a_killed_job_frees_it(hostile, tmp_path):
    code = (
        "import sys, pathlib; from smsma_viz.figures.folder import reserved, staged; out = pathlib.Path(sys.argv[1])\n"
        "with reserved(out, False), staged(out) as scratch:\n"
        "    (scratch / 'scores.csv').write_text('P000'); print(scratch, flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=PIPE, stdout=PIPE, text=True) as job:
        scratch = Path(job.stdout.readline().strip())
        with pytest.raises(sv.InputError, match="Another job"):
            sv.export(hostile, tmp_path, overwrite=True)
        job.kill()
    assert (scratch / "scores.csv").exists() and (os.name == "nt" or scratch.stat().st_mode & 0o077 == 0)
    with reserved(tmp_path, False):
        with reserved(tmp_path, False):
            assert not scratch.exists()
        with ThreadPoolExecutor() as pool, pytest.raises(sv.InputError, match="Another job"):
            pool.submit(sv.export, hostile, tmp_path).result()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not set(CJK_FONTS) & set(get_font_names()), reason="needs a CJK font")
@pytest.mark.filterwarnings("error:Glyph")
def test_figures_draw_cjk_text():
    x, y, clinical = tables(n=30)
    y = {"脳": y["d"].iloc[:, :2].set_axis(["海馬", "年齢"], axis=1)}
    figure = sv.plot.weights(sv.fit(study_of(x, y, clinical), n_components=1, lambda_y=0), 1, block="脳")
    assert any("海馬" in text.get_text() for text in figure.findobj(Text))
    for extension in ("png", "svg", "pdf"):
        figure.savefig(BytesIO(), format=extension)
