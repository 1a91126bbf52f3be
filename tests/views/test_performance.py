from types import SimpleNamespace

from smsma_viz.targets.roc import Confusion
from smsma_viz.views.performance import confusion_grid


def test_a_biobank_s_counts_are_written_in_full():
    result = SimpleNamespace(about=SimpleNamespace(case_name="AD", control_name="CN"))
    curve = SimpleNamespace(confusion=lambda cutoff: Confusion(310.5, 40, 1200, 38_456))
    rows = confusion_grid(result, curve, 0.5).rows
    assert [row[1:3] for row in rows] == [["310.5", "40"], ["1,200", "38,456"]]
