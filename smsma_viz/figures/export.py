"""Everything about a result, as files in one folder."""

import gc
import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from smsma_viz.analysis.anonymity import anonymous, check_shareable
from smsma_viz.analysis.fitting import model_table
from smsma_viz.analysis.held_out import any_evaluation
from smsma_viz.analysis.result import Component, Result, check_result
from smsma_viz.analysis.scan import give_scan, scan_of
from smsma_viz.analysis.tables import feature_table
from smsma_viz.analysis.tuning import trial_table
from smsma_viz.analysis.verdict import judge
from smsma_viz.archive.files import PathLike, save
from smsma_viz.core.errors import InputError
from smsma_viz.core.memory import release_freed_memory
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.core.threads import serial_blas
from smsma_viz.figures import plot
from smsma_viz.figures.files import as_text, csv_text, file_stems
from smsma_viz.figures.folder import reserved, staged
from smsma_viz.figures.places import loci
from smsma_viz.figures.report import report_html
from smsma_viz.figures.scan_files import write_findings, write_summary_statistics
from smsma_viz.study.study import Study
from smsma_viz.views.brain import Look
from smsma_viz.views.components import first_component
from smsma_viz.views.scene import Scene, backdrop, empty_map_notes, shown_as

FORMATS = ("png", "svg", "pdf")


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

    The result is cross-validated and scanned first, unless it has been. With ``scores=False`` nothing
    written describes fewer than five people.
    """
    check_result(result)
    folder = Path(folder).expanduser()
    check_privacy(scores, subjects_in_report)
    if not scores:
        check_shareable(result)
    with reserved(folder, overwrite), reporting(progress) as report, staged(folder) as scratch, serial_blas():
        if result.origin:
            any_evaluation(result, report)
            give_scan(result, report)
            _write_from_study(result, scratch, folder, scores, report)
        result = result.unexamined() if scores else anonymous(result)  # Every file gives the same findings.
        steps = [
            partial(_write_figures, result, scratch),  # First, as it needs the most memory.
            partial(save, result, scratch / "run.smsma", scores),
            partial(_write_tables, result, scratch),
            partial(_write_scan, result, scratch),
            *(partial(_write_component, result, scratch, each) for each in _components(result)),
            lambda: _write(scratch / "report.html", report_html(result, subjects_in_report)),
        ]
        for done, step in enumerate(steps):
            report("Writing the results", done, len(steps))
            release_freed_memory()
            step()  # type: ignore[operator]
        written = sorted(path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file())
        _write(scratch / "summary.json", json.dumps(summary(result) | {"files": written}, indent=2) + "\n")
    return folder


def check_privacy(scores: bool, subjects_in_report: bool) -> None:
    if subjects_in_report and not scores:
        raise InputError("The report cannot list the subjects when no file may hold their scores. Ask for one of them.")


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
        "concordance": evaluation.concordance if evaluation else {},
        "auc_interval": evaluation.auc_interval if evaluation else {},
        "outcome_r": evaluation.outcome_r if evaluation else {},
        "q2": None if evaluation is None or evaluation.q2 is None else evaluation.q2.tolist(),
        "protocol": evaluation and evaluation.protocol and asdict(evaluation.protocol),
        "p_values": permutations
        and {
            "outcome": permutations.outcome,
            "association": [] if findings.tuning else permutations.association.tolist(),
        },
        "test_set": findings.test
        and {name: getattr(findings.test, name) for name in ("auc", "concordance", "outcome_r")},
        "verdict": judge(result).headline,
        "n_settings_tried": result.n_tried,
        "notes": [*result.notes, *empty_map_notes(result)],
        "settings": result.settings.to_dict(),
    }


def _write_from_study(result: Result, scratch: Path, folder: Path, scores: bool, progress: Progress) -> None:
    """The files that a saved result could not give."""
    if len(confounds := result.confounds()):
        _write(scratch / "confounds.csv", csv_text(confounds))
    if found := scan_of(result):
        write_summary_statistics(found, scratch, progress)
    with suppress(InputError):  # A study of arrays or DataFrames has no files to name.
        text = study_toml(result, folder)
        if scores or not _names_people(result.live("Writing study.toml").study, tomllib.loads(text)):
            _write(scratch / "study.toml", text)


def _names_people(study: Study, tables: dict[str, Any]) -> bool:
    """Whether these `tables` of its study.toml list IDs, or keep a value that only a few people have."""
    blocks = (block for side in ("x", "y") for block in tables.get(side, {}).values())
    if study.leave_out or any(isinstance(block.get("subjects"), list) for block in blocks):
        return True
    matching, subjects = study.matching(), study.subjects
    return any(each.names_few(subjects, matching.people_among(subjects)) for each in matching.clinical.conditions)


def _components(result: Result) -> list[Component]:
    return [*range(1, result.n_components + 1), *result.summed_components]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _tables(result: Result) -> Iterator[tuple[str, pd.DataFrame]]:
    findings = result.findings
    yield "components.csv", result.components
    if result.people:
        yield "scores.csv", result.scores
    if findings.evaluation:
        yield "evaluation.csv", findings.evaluation.table
        if confusion := findings.evaluation.confusion:
            yield "confusion.csv", confusion[result.model.main_side]
        if findings.evaluation.by_subgroup:
            yield "subgroups.csv", findings.evaluation.subgroups
        if findings.evaluation.by_variable:
            yield "variables.csv", findings.evaluation.variables
        if findings.evaluation.held_out:
            yield "held-out.csv", findings.evaluation.predictions
    if findings.compared and findings.compared.ladder:
        yield "gains.csv", findings.compared.gains.set_index("predictor")
    if findings.tuning:
        yield "tuning.csv", trial_table(findings.tuning)
    for block, stem in file_stems(result.blocks()).items():
        for layer in ("weights", "stability") if findings.selection else ("weights",):
            yield f"{layer}/{stem}.csv", feature_table(result, block, layer, all_snps=False)


def _write_tables(result: Result, folder: Path) -> None:
    for name, table in _tables(result):
        _write(folder / name, csv_text(table))
    genes: list[str] = []
    for block in shown_as(result, "manhattan"):
        scene = Scene(result, first_component(result), "weights", ())
        genes += list(scene.loci(block)["gene"])
    if any(genes):
        _write(folder / "genes.txt", "".join(f"{as_text(gene)}\n" for gene in dict.fromkeys(genes) if gene))


def _write_component(result: Result, folder: Path, component: Component) -> None:
    stems = file_stems(result.blocks())
    suffix = file_stems(result.summed_components)[component] if isinstance(component, str) else f"component{component}"
    for block, anatomy in backdrop(result).anatomies.items():
        name = f"{stems[block]}_{suffix}"
        (folder / "maps").mkdir(exist_ok=True)
        for layer, stem in (("weights", name), ("loadings", f"{name}_loadings")):
            brain_map = Scene(result, component, layer, ()).maps[block]
            _write(folder / "regions" / f"{stem}.csv", csv_text(brain_map.table(Look.threshold)))
            anatomy.space.save_map(brain_map.values, brain_map.interpolated, folder / "maps" / stem)
        if result.findings.selection:
            stability = result.feature_values(block, component, "stability")
            anatomy.space.save_map(stability, True, folder / "maps" / f"{name}_stability")
    for block in shown_as(result, "manhattan"):
        _write(folder / "loci" / f"{stems[block]}_{suffix}.csv", csv_text(loci(result, block, component)))


def _write_scan(result: Result, folder: Path) -> None:
    found, overlay = scan_of(result), backdrop(result).overlay(result)
    if not (found and overlay):
        return
    write_findings(found, folder)
    if overlay.target:
        _write(folder / "scan" / "outcome.csv", csv_text(overlay.for_outcome.drop(columns=["y_block", "y_row"])))
    stems = file_stems(result.blocks())
    for block, tested in overlay.tested.items():
        tested.anatomy.save_territory(tested.passing, folder / "scan" / f"{stems[block]}_passes")


def _write_figures(result: Result, folder: Path) -> None:
    figures = plot.pictures(result)
    if result.findings.evaluation:
        figures["roc"] = plot.roc(result)
    overlay = backdrop(result).overlay(result)
    if overlay and overlay.tracks:
        figures["qq"] = plot.qq(result)
    if result.findings.tuning:
        figures["tuning"] = plot.tuning(result)
    (folder / "figures").mkdir()
    for name, figure in figures.items():
        for extension in FORMATS:
            figure.savefig(folder / "figures" / f"{name}.{extension}", dpi=300)
            gc.collect(1)  # Each saving leaves its pixels in a cycle.
