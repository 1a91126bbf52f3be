"""Everything about a result, as files in one folder."""

import gc
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from smsma_viz.analysis.archive import PathLike, save
from smsma_viz.analysis.fitting import model_table
from smsma_viz.analysis.held_out import evaluate
from smsma_viz.analysis.result import Component, Live, Result, check_result
from smsma_viz.analysis.tables import feature_table
from smsma_viz.analysis.tuning import trial_table
from smsma_viz.analysis.verdict import judge
from smsma_viz.core.errors import InputError
from smsma_viz.core.memory import release_freed_memory
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.figures import plot
from smsma_viz.figures.files import as_text, csv_text, file_stems, refuse_taken, staged
from smsma_viz.figures.places import loci
from smsma_viz.figures.report import DRAWERS, report_html
from smsma_viz.model.threads import serial_blas
from smsma_viz.views.brain import Look
from smsma_viz.views.components import first_component
from smsma_viz.views.genome import candidate_genes
from smsma_viz.views.regions import region_table
from smsma_viz.views.scene import Scene

CONTENTS = (
    *("summary.json", "components.csv", "scores.csv", "evaluation.csv", "tuning.csv", "genes.txt", "report.html"),
    *("confounds.csv", "run.smsma", "study.toml", "weights", "stability", "maps", "regions", "loci", "figures"),
)
FIGURE_NAMES = {"images": "brain", "genotypes": "manhattan", "columns": "weights"}
FORMATS = ("png", "svg", "pdf")
SCRATCH = ".partial-export-"


def export(
    result: Result,
    folder: PathLike,
    *,
    scores: bool = True,
    subjects_in_report: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write the tables, maps, figures, report, run.smsma and the study.toml that reruns it. docs/files.md lists them.

    The result is cross-validated first, unless it has been. With ``scores=False`` no file holds a subject's values.
    """
    check_result(result)
    folder = Path(folder).expanduser()
    check_privacy(scores, subjects_in_report)
    check_folder(folder, overwrite)
    earlier = _earlier_files(folder)
    for killed in folder.glob(f"{SCRATCH}*"):  # Hidden, and it may hold scores that this export leaves out.
        shutil.rmtree(killed, ignore_errors=True)
    with reporting(progress) as report, staged(folder, SCRATCH) as scratch, serial_blas():
        if result.findings.evaluation is None and isinstance(result.origin, Live):
            evaluate(result, progress=report)
        steps = [
            partial(_write_figures, result, scratch),  # First, as it needs the most memory.
            partial(save, result, scratch / "run.smsma", scores),
            partial(_write_tables, result, scratch, scores),
            *(partial(_write_component, result, scratch, each) for each in _components(result)),
            lambda: _write(scratch / "report.html", report_html(result, subjects_in_report)),
        ]
        for done, step in enumerate(steps):
            report("Writing the results", done, len(steps))
            release_freed_memory()
            step()  # type: ignore[operator]
        with suppress(InputError):  # A study of arrays or DataFrames has no files to name.
            _write(scratch / "study.toml", study_toml(result, folder))
        written = sorted(path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file())
        _write(scratch / "summary.json", json.dumps(summary(result) | {"files": written}, indent=2) + "\n")
    for name in earlier - set(written):
        (folder / name).unlink(missing_ok=True)
    return folder


def check_privacy(scores: bool, subjects_in_report: bool) -> None:
    if subjects_in_report and not scores:
        raise InputError("The report cannot list the subjects when no file may hold their scores. Ask for one of them.")


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse, before any slow work, a folder that the results cannot go to."""
    if (folder / "study.toml").exists() and "study.toml" not in _earlier_files(folder):
        raise InputError(f"{folder} holds a study.toml of your own, which is never replaced. Choose another folder.")
    if not overwrite:
        refuse_taken(folder / name for name in CONTENTS)
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write to {folder}: {nearest} is not a folder that you may write in.")


def study_toml(result: Result, folder: Path | None) -> str:
    return result.live("Writing study.toml").study.toml_text(folder, model_table(result))


def summary(result: Result) -> dict[str, Any]:
    findings = result.findings
    evaluation, permutations = findings.evaluation, findings.permutations
    return {
        "version": version("smsma-viz"),
        "synthetic": result.about.synthetic,
        "n_subjects": result.about.n_subjects,
        "n_features": {name: space.n_features for name, space in result.spaces.items()},
        "n_components": result.n_components,
        "auc": evaluation.auc if evaluation else {},
        "auc_interval": evaluation.auc_interval if evaluation else {},
        "outcome_r": evaluation.outcome_r if evaluation else {},
        "q2": None if evaluation is None or evaluation.q2 is None else evaluation.q2.tolist(),
        "protocol": evaluation and evaluation.protocol and asdict(evaluation.protocol),
        "p_values": permutations
        and {"outcome": permutations.outcome, "association": permutations.association.tolist()},
        "test_set": findings.test and {"auc": findings.test.auc, "outcome_r": findings.test.outcome_r},
        "verdict": judge(result).headline,
        "n_settings_tried": result.n_tried,
        "notes": result.notes,
        "settings": result.settings.to_dict(),
    }


def _earlier_files(folder: Path) -> set[str]:
    """What an earlier export wrote here, so that none of it outlives its replacement."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = set(json.loads((folder / "summary.json").read_bytes())["files"])
        present = (path for name in CONTENTS for path in (folder / name, *(folder / name).glob("*")) if path.is_file())
        return listed & {path.relative_to(folder).as_posix() for path in present}
    return set()


def _components(result: Result) -> list[Component]:
    return [*range(1, result.n_components + 1), *result.summed_components]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _tables(result: Result, scores: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    findings = result.findings
    yield "components.csv", result.components
    if scores and result.people:
        yield "scores.csv", result.scores
    if isinstance(result.origin, Live) and len(confounds := result.confounds()):
        yield "confounds.csv", confounds
    if findings.evaluation:
        yield "evaluation.csv", findings.evaluation.table
    if findings.tuning:
        yield "tuning.csv", trial_table(findings.tuning)
    for block, stem in file_stems(result.blocks()).items():
        for layer in ("weights", "stability")[: 1 + bool(findings.selection)]:
            yield f"{layer}/{stem}.csv", feature_table(result, block, layer, all_snps=False)


def _write_tables(result: Result, folder: Path, scores: bool) -> None:
    for name, table in _tables(result, scores):
        _write(folder / name, csv_text(table))
    genes: list[str] = []
    for block in result.blocks("genotypes"):
        scene = Scene(result, first_component(result), "weights", ())
        genes += list(scene.loci(block)["gene"])
    if any(genes):
        _write(folder / "genes.txt", "".join(f"{as_text(gene)}\n" for gene in dict.fromkeys(genes) if gene))


def _write_component(result: Result, folder: Path, component: Component) -> None:
    scene, stems = Scene(result, component, "weights", candidate_genes(result)), file_stems(result.blocks())
    suffix = component if isinstance(component, str) else f"component{component}"
    for block, brain_map in scene.maps.items():
        name = f"{stems[block]}_{suffix}"
        _write(folder / "regions" / f"{name}.csv", csv_text(region_table(brain_map, Look.threshold)))
        (folder / "maps").mkdir(exist_ok=True)
        result.space(block).to_image(brain_map.volume).to_filename(folder / "maps" / f"{name}.nii.gz")
        if result.findings.selection:
            result.brain_map(block, component, "stability").to_filename(folder / "maps" / f"{name}_stability.nii.gz")
    for block in result.blocks("genotypes"):
        _write(folder / "loci" / f"{stems[block]}_{suffix}.csv", csv_text(loci(result, block, component)))


def _write_figures(result: Result, folder: Path) -> None:
    figures = {FIGURE_NAMES[kind]: draw(result) for kind, draw in DRAWERS.items() if result.blocks(kind)}  # type: ignore[operator]
    if result.findings.evaluation:
        figures["roc"] = plot.roc(result)
    if result.findings.tuning:
        figures["tuning"] = plot.tuning(result)
    (folder / "figures").mkdir()
    for name, figure in figures.items():
        for extension in FORMATS:
            figure.savefig(folder / "figures" / f"{name}.{extension}", dpi=300)
            gc.collect(1)  # Each saving leaves its pixels in a cycle.
