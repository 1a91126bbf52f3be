"""From each older version of the record to the next."""

from smsma_viz.core.records import Record


def _from_version_1(record: Record) -> Record:
    details, findings = record["details"], record["findings"]
    details["readouts"] = {key: _readouts_by_target(old, record) for key, old in record.pop("readouts").items()}
    if (about := record["about"])["n_cases"]:
        about["groups"] = {about["case_name"]: 1, about["control_name"]: 0}
        about["sizes"] = {about["case_name"]: about["n_cases"], about["control_name"]: about["n_controls"]}
    for evaluation in filter(None, (findings["evaluation"], findings["test"])):
        for performance in filter(None, (evaluation["model"], evaluation["baselines"])):
            performance["metrics"] = _metrics_by_target(performance)
    for count in ("n_tried", "n_tried_with_test_set"):
        findings[count] = details.pop(count)
    if (evaluation := findings["evaluation"]) and evaluation["baselines"]:
        findings["compared"] = evaluation
    return record


def _readouts_by_target(old: Record, record: Record) -> Record:
    about, readouts = record["about"], {}
    if old["diagnosis"]:
        name = f"{about['case_name']} against {about['control_name']}"
        readouts["diagnosis"] = {"kind": "binary", "name": name} | old["diagnosis"]
    if record["model"]["outcome"]:
        readouts["outcome"] = {"kind": "continuous", "name": about["outcome_name"], "slopes": old["outcome_slopes"]}
    return readouts


def _metrics_by_target(old: Record) -> Record:
    curves = {name: {"kind": "binary", "estimate": curve["auc"]} | curve for name, curve in old["curves"].items()}
    trends = {
        name: {"kind": "continuous", "estimate": r, "bins": old["trends"][name]} for name, r in old["outcome"].items()
    }
    return {target: found for target, found in (("diagnosis", curves), ("outcome", trends)) if found}


def migrated(record: Record) -> Record:
    """A record of any version as one of the newest."""
    for step in [_from_version_1][record["version"] - 1 :]:
        record = step(record)
    return record
