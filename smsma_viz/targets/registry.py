"""Every kind of target, by the name that its saved records carry."""

from smsma_viz.core.errors import unknown
from smsma_viz.core.records import Record
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.continuous import Continuous
from smsma_viz.targets.groups import Groups
from smsma_viz.targets.survival import Survival
from smsma_viz.targets.target import Metrics, Readout, Target

KINDS: dict[str, type[Target]] = {kind.readout.kind: kind for kind in (Binary, Continuous, Groups, Survival)}


def readout_from_record(record: Record) -> Readout:
    return _kind_of(record).readout.from_record(record)


def metrics_from_record(record: Record) -> Metrics:
    return _kind_of(record).metrics.from_record(record)


def _kind_of(record: Record) -> type[Target]:
    if record.get("kind") not in KINDS:
        raise ValueError(unknown("kind of target", record.get("kind"), KINDS))
    return KINDS[record["kind"]]
