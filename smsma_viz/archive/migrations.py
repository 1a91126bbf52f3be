"""From each older version of the record to the next."""

from smsma_viz.core.records import Record


def _from_version_1(record: Record) -> Record:
    details, findings = record["details"], record["findings"]
    details["readouts"] = record.pop("readouts")
    for count in ("n_tried", "n_tried_with_test_set"):
        findings[count] = details.pop(count)
    if (evaluation := findings["evaluation"]) and evaluation["baselines"]:
        findings["compared"] = evaluation
    return record


def migrated(record: Record) -> Record:
    """A record of any version as one of the newest."""
    for step in [_from_version_1][record["version"] - 1 :]:
        record = step(record)
    return record
