import json
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import smsma_viz as sv
from smsma_viz.cli import main
from smsma_viz.figures.folder import staged
from tests.analysis.studies import tables, write_study


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def summary_of(*arguments):
    done = run(*arguments)
    assert done.exit_code == 0, done.output
    return json.loads((arguments[arguments.index("--out") + 1] / "summary.json").read_text())


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


@pytest.fixture(scope="module")
def toml(tmp_path_factory):
    """In a read-only folder, which stops everyone but root; so the folder is also checked for changes."""
    path = write_study(tmp_path_factory.mktemp("cli") / "Données de l'étude [1]")
    before = listing(path.parent)
    for each in before:
        each.chmod(0o555)
    yield path
    for each in before:
        each.chmod(0o755)
    assert listing(path.parent) == before


@pytest.fixture(scope="module")
def out(toml):
    folder = toml.parents[1] / "résultats finaux"
    summary_of("fit", toml, "--out", folder, "--set", "mu_yz=0.8", "--set", "test_size=0.25")
    return folder


@pytest.fixture
def table_toml(tmp_path):
    x, y, clinical = tables()
    pd.concat([clinical, x["b"], y["d"]], axis=1).to_csv(tmp_path / "all.csv", index_label="id")
    columns = {"x": {"b": list(x["b"])}, "y": {"d": list(y["d"])}}
    study = sv.Study(**columns, clinical=tmp_path / "all.csv", diagnosis="dx", case="ill", model={"n_components": 1})
    return study.to_toml(tmp_path / "study.toml")


def test_fit_writes_what_the_library_gives(toml, out):
    result = sv.fit(sv.Study.from_toml(toml), mu_yz=0.8, test_size=0.25)
    summary, evaluation = json.loads((out / "summary.json").read_text()), sv.evaluate(result)
    assert summary["n_subjects"] == 18 and summary["settings"] == result.settings.to_dict()
    assert summary["n_features"] == {name: space.n_features for name, space in result.spaces.items()}
    assert summary["auc"] == pytest.approx(evaluation.auc)
    assert summary["outcome_r"] == pytest.approx(evaluation.outcome_r)
    assert_frame_equal(pd.read_csv(out / "scores.csv", index_col="subject"), result.scores, atol=1e-6)
    maps = [f"maps/mri_{name}.nii.gz" for name in ("component1", "component2", "diagnosis")]
    for name in ["components.csv", "weights/snps.csv", "weights/mri.csv", "report.html", "run.smsma", *maps]:
        assert name in summary["files"] and (out / name).is_file()


def test_a_new_results_folder_is_private(out):
    assert out.stat().st_mode & 0o077 == 0


def test_the_exported_study_toml_reruns_it(out):
    rerun, first = sv.fit(sv.Study.from_toml(out / "study.toml")), sv.load(out / "run.smsma")
    assert rerun.settings == first.settings
    assert_frame_equal(rerun.scores, first.scores)


def test_tune(table_toml, tmp_path):
    options = ["--folds", 2, "--no-scores", "--permutations", 9, "--bootstraps", 2, "--set", 'deflation="regression"']
    summary = summary_of("tune", table_toml, "--out", tmp_path / "out", *options)
    assert summary["protocol"]["tuned"] and summary["n_settings_tried"] > 1
    assert summary["p_values"]["outcome"] == 0.1
    assert summary["q2"] == list(sv.load(tmp_path / "out" / "run.smsma").findings.evaluation.q2)
    assert {"tuning.csv", "figures/tuning.png", "confounds.csv", "stability/b.csv"} <= set(summary["files"])
    assert "scores.csv" not in summary["files"]


def test_evidence(table_toml, tmp_path):
    options = ["--permutations", 19, "--bootstraps", 5, "--by", "site", "--set", "test_size=0.2", "--reveal"]
    summary = summary_of("evidence", table_toml, "--out", tmp_path / "out", *options)
    assert summary["p_values"] == {"outcome": 0.05, "association": [0.05]}
    assert summary["verdict"].startswith("Evidence that d can predict ill")
    assert summary["test_set"]["auc"] and "stability/b.csv" in summary["files"]


def test_predict_validates_only_on_those_not_fitted(toml, out, tmp_path):
    printed = run("predict", out / "run.smsma", toml)
    assert printed.stdout.startswith(
        "subject,x_1,x_2,y_1,y_2,probability,outcome,combined_probability,combined_outcome\nSUBJ001,"
    )
    assert "fitted on 18 of them" in printed.stderr and "not been revealed" in printed.stderr
    assert len(printed.stdout.splitlines()) == 1 + 18 and "Evaluation" not in printed.stderr
    assert "Evaluation of 6 subjects" in run("predict", out / "run.smsma", toml, "--reveal").stderr
    to_file = ["predict", out / "run.smsma", toml, "--out", tmp_path / "new" / "scores.csv"]
    assert [run(*to_file).exit_code, run(*to_file).exit_code, run(*to_file, "--overwrite").exit_code] == [0, 1, 0]
    assert to_file[-1].read_text() == printed.stdout


def test_check_says_who_was_left_out_and_the_cache_can_be_cleared(tmp_path, monkeypatch):
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / "cache"))
    toml = write_study(tmp_path / "data")
    (toml.parent / "mri" / "SUBJ007.nii").unlink()
    assert "SUBJ007" in run("check", toml, "--quick").stdout and ": 0 entries" in run("cache").stdout
    assert run("check", toml).exit_code == 0 and ": 3 entries" in run("cache").stdout
    (mine := tmp_path / "cache" / "mine.txt").write_text("mine")
    (tmp_path / "cache" / ".partial-killed").write_text("half")
    assert ": 0 entries" in run("cache", "--clear").stdout and list(mine.parent.iterdir()) == [mine]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_traceback_and_no_half_written_entry(toml, tmp_path, monkeypatch, number):
    def interrupted(*_, **__):
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt:
            raise ImportError("as a C extension reports it") from None

    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path))
    monkeypatch.setattr("numpy.lib.format.write_array", interrupted)
    before = signal.signal(number, signal.default_int_handler)  # A background job starts with Ctrl-C ignored.
    done = run("fit", toml, "--out", tmp_path / "out")
    assert signal.signal(number, before) is signal.default_int_handler
    assert done.exit_code == 1 and "Aborted!" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.toml --out new", "absent.toml"),
        ("fit all.csv --out new", "not valid TOML"),
        ("fit study.toml --out .", "never replaced"),
        ("fit study.toml --out all.csv/new", "not a folder"),
        ("fit study.toml --out new --set mu_zy=1", "Did you mean 'mu_yz'"),
        ("fit study.toml --out new --set penalty=scad", "KEY=VALUE"),
        ("fit study.toml --out new --set keep_x.c=3", "Unknown block"),
        ("fit study.toml --out new --set test_size=2", "test_size"),
        ("fit study.toml --out new --by place", "Unknown column"),
        ("fit study.toml --out new --reveal", "--reveal needs a test set"),
        ("fit study.toml --out new --no-scores --subjects-in-report", "cannot list the subjects"),
        ("tune study.toml --out new --criterion aic", "Unknown criterion 'aic'"),
        ("predict all.csv study.toml", "not a file that smsma_viz wrote"),
        ("predict absent.smsma study.toml", "Cannot read"),
        ("check all.csv", "not valid TOML"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(table_toml, monkeypatch, line, message):
    monkeypatch.chdir(table_toml.parent)
    done = run(*line.split())
    assert done.exit_code != 0 and message in done.stderr
    assert sorted(path.name for path in table_toml.parent.iterdir()) == ["all.csv", "study.toml"]


@pytest.mark.parametrize("setting", ["keep_y.pet = 3", "test_size = 2", "forced_x = ['rs0']"])
def test_check_refuses_settings_that_fit_would(toml, tmp_path, setting):
    copy = shutil.copytree(toml.parent, tmp_path / "copy", copy_function=shutil.copyfile) / toml.name
    copy.write_text(f"{toml.read_text()}{setting}\n")
    checked = run("check", copy)
    assert checked.exit_code == 1
    assert checked.stderr.splitlines()[-1] == run("fit", copy, "--out", tmp_path / "new").stderr.splitlines()[-1]


def test_the_real_command_shows_no_traceback_when_numba_can_write_nowhere(table_toml, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    command = [sys.executable, "-m", "smsma_viz", "fit", table_toml, "--out", tmp_path / "results"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and done.stderr.startswith("Error: ") and "NUMBA_CACHE_DIR" in done.stderr


def test_a_cache_that_cannot_be_written_is_named(toml, monkeypatch, caplog):
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(toml / "cache"))
    assert run("check", toml).exit_code == 0 and "Cannot write to the cache" in caplog.text
    done = run("serve")
    assert done.exit_code == 1 and str(toml) in done.stderr


def test_output_is_utf8_whatever_the_code_page(tmp_path):
    done = CliRunner(charset="cp1252").invoke(main, ["cache"], env={"SMSMA_VIZ_CACHE": str(tmp_path / "研究")})
    assert "研究".encode() in done.stdout_bytes


def test_a_file_that_is_open_elsewhere_stops_all_replacement(tmp_path, monkeypatch):
    def rename_on_windows(path, target):
        if path.name == "open.csv":
            raise PermissionError(13, "In use", path, None, target)

    for name in (names := ("closed.csv", "open.csv")):
        (tmp_path / name).write_text("old")
    monkeypatch.setattr("pathlib.Path.rename", rename_on_windows)
    with pytest.raises(sv.InputError, match="open.csv: In use"), staged(tmp_path) as scratch:
        for name in names:
            (scratch / name).write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_the_library_loads_no_plotting_library():
    code = (
        "import sys, smsma_viz as sv; sv.Study, sv.Images, sv.Genotypes, sv.SMSMA, sv.fit, sv.evidence, sv.save;"
        "print(*{'matplotlib', 'bokeh', 'holoviews', 'panel'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
