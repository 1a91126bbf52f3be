import pandas as pd
import pytest

from smsma_viz.tables.evidence import rank_id_columns
from smsma_viz.tables.visits import first_visit, in_time_order


@pytest.mark.parametrize(
    "order",
    [
        ["sc", "bl", "m06", "y1", "m24", "m108"],
        ["screening_arm_1", "followup_arm_1", "final_visit_arm_1"],
        ["ses-1", "ses-2", "ses-10"],
        ["pre", "post"],
        ["week 6", "3 months"],
    ],
)
def test_names_give_the_order(order):
    assert in_time_order(order[::-1]) == in_time_order(sorted(order)) == order


def test_baseline_is_the_first_visit_where_there_is_one():
    assert first_visit(["m06", "sc", "bl"]) == "bl" and first_visit(["m06", "", "sc"]) == "sc"


@pytest.mark.parametrize("times", [{"exam_date": ["2021-03-01", "2020-01-09"] * 2}, {"age": [71.0, 70, 55, 54]}])
def test_dates_and_ages_outrank_names(times):
    frame = pd.DataFrame({"reaction_time": [1.0, 9, 3, 2]} | times)
    assert in_time_order(["clinic", "home"] * 2, ["a", "a", "b", "b"], frame) == ["home", "clinic"]


def test_columns_are_ranked_by_their_evidence():
    numbers = [*range(8, 21), *range(1, 8)]
    columns = {"ID": [str(n) for n in range(1, 21)], "Code": [f"S{n}" for n in numbers], "Sex": ["F", "M"] * 10}
    ranked = rank_id_columns(columns, [[[f"s{n:03}" for n in range(1, 21)]]])
    assert [(fit.column, fit.n_paired, fit.tied) for fit in ranked] == [("Code", 20, False), ("ID", 20, False)]
