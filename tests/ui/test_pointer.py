"""Names under the pointer, in a real browser."""

import pandas as pd

import smsma_viz as sv
from smsma_viz.views.scene import Scene
from tests.browser import dashboard, opened, place_in
from tests.modalities.brains import write_matrices, write_thickness_tables
from tests.studies import clinical_frame


def test_the_pointer_names_regions_as_plain_text(browser, tmp_path):
    clinical_frame().to_csv(tmp_path / "clinical.csv")
    write_thickness_tables(tmp_path)
    write_matrices(tmp_path)
    pd.read_csv(tmp_path / "atlas.csv").replace("a", "<b>a</b>").to_csv(tmp_path / "atlas.csv", index=False)
    sv.save(result := sv.fit(sv.propose(tmp_path), n_components=1), tmp_path / "run.smsma")
    assert list(Scene(result, 1, "weights", ()).maps) == ["thickness", "connectivity"]
    with dashboard(tmp_path / "run.smsma") as address, opened(browser, address) as page:
        page.get_by_text("connectivity", exact=True).first.wait_for()
        # Left, lateral is at the top left of four views; a matrix's first row is at its top.
        for number, place, name in (
            (0, (12, 160), "Rostral middle frontal (left)"),
            (1, (100, 165), "<b>a</b> (left)"),
        ):
            page.mouse.move(*place_in(page, "brain", *place, number), steps=3)
            page.get_by_text(name).wait_for()
