"""Every kind of target, by the name that its saved records carry."""

from smsma_viz.core.records import Record
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.continuous import Continuous
from smsma_viz.targets.target import Metrics, Readout, Target

KINDS: dict[str, type[Target]] = {kind.readout.kind: kind for kind in (Binary, Continuous)}


def readout_from_record(record: Record) -> Readout:
    return KINDS[record["kind"]].readout.from_record(record)


def metrics_from_record(record: Record) -> Metrics:
    return KINDS[record["kind"]].metrics.from_record(record)
